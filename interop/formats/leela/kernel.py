"""The compiled parser for text records.

It takes the forms that programs write and stops before anything else. `text.py` then either
reads that one record the slow way or says what is wrong with it.
"""

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from interop.formats.leela.board import PLANES, STONE_PLANES
from interop.kernels import Bytes, helper, inlined, kernel, readable
from interop.kernels.access import load8, load16, load64, shift_down, store8, store64
from interop.kernels.vectors import decode_hex, differing_bytes

PADDING = 64
"""Zero bytes that must follow the text, and spare bytes that must follow the bits."""

_REFUSED = -1
_SPACE, _TAB, _CR, _LF, _ZERO, _ONE, _POINT, _MINUS, _PLUS, _E = b" \t\r\n01.-+e"
_ZERO_AND_SPACE = int.from_bytes(b"0 ", "little")
_EACH_BYTE = 0x0101010101010101
_POWERS_OF_TEN = np.array([float(10**power) for power in range(70)])
_MAX_DIGITS = 30
_MAX_ERROR = 2.0**-45  # Relative. Each digit costs at most two roundings of 2^-53.


@helper
def _skip_blanks(text: Bytes, at: int) -> int:
    while load8(text, at) == _SPACE or load8(text, at) == _TAB:
        at += 1
    return at


@helper
def _next_line(text: Bytes, at: int) -> tuple[int, int]:
    """Where the next line with content starts, and how many lines end on the way."""
    if load8(text, at) == _LF and load8(text, at + 1) > _SPACE:
        return at + 1, 1
    lines = 0
    while True:
        at = _skip_blanks(text, at)
        if load8(text, at) != _LF and load8(text, at) != _CR:
            return at, lines
        at += 2 if load16(text, at) == _CR | _LF << 8 else 1
        lines += 1


@helper
def _parse_plane(text: Bytes, at: int, points: int, bits: Bytes, first_bit: int) -> bool:
    out, shift = first_bit >> 3, first_bit & 7
    carry = load8(bits, out) & (1 << shift) - 1
    wrong = 0
    for _ in range(points >> 6):
        word, not_hex = decode_hex(text, at)
        store64(bits, out, carry | word << shift)
        carry = shift_down(shift_down(word, 1), 63 - shift)
        at, out, wrong = at + 16, out + 8, wrong | not_hex
    # What is left is 0 to 56 points in hex, and then the last point alone.
    left = points - 1 & 63
    word, not_hex = decode_hex(text, at)
    last = load8(text, at + (left >> 2)) ^ _ZERO
    store64(bits, out, carry | (word & (1 << left) - 1 | last << left) << shift)
    return wrong | not_hex & (1 << (left >> 2)) - 1 == 0 and last <= 1


@helper
def _fill_plane(bits: Bytes, first_bit: int, points: int, value: int) -> None:
    out, shift = first_bit >> 3, first_bit & 7
    store8(bits, out, load8(bits, out) & (1 << shift) - 1 | -value << shift)
    for at in range(out + 1, out + (points >> 3) + 1, 8):
        store64(bits, at, -value)


@helper
def _parse_digits(text: Bytes, at: int, number: float) -> tuple[int, float]:
    while load8(text, at) ^ _ZERO < 10:
        at, number = at + 1, number * 10 + (load8(text, at) ^ _ZERO)
    return at, number


@inlined
def _parse_eight_digits(text: Bytes, at: int, number: float) -> tuple[int, float]:
    """Up to eight digits, without a branch that would be mispredicted at their end."""
    values = load64(text, at) ^ _EACH_BYTE * _ZERO
    count = trailing_zeros((values + _EACH_BYTE * 6 | values) & ~(_EACH_BYTE * 15)) >> 3
    values = values << 32 - 4 * count << 32 - 4 * count
    values = values * 10 + (values >> 8) & 0x00FF00FF00FF00FF
    values = values * 100 + (values >> 16) & 0x0000FFFF0000FFFF
    values = values * 10_000 + (values >> 32) & 0xFFFFFFFF
    return at + count, number * _POWERS_OF_TEN[numba.uint64(count)] + values


@helper
def _parse_share(text: Bytes, start: int) -> tuple[int, float]:
    """The position after a decimal number, and a value that rounds to the same float32."""
    at, mantissa = _parse_digits(text, start, 0.0)
    digits, scale = at - start, 0
    if load8(text, at) == _POINT:
        point = at + 1
        at, mantissa = _parse_eight_digits(text, point, mantissa)
        at, mantissa = _parse_digits(text, at, mantissa)
        scale = at - point
        digits += scale
    if load8(text, at) | 0x20 == _E:
        sign, first = load8(text, at + 1), at + 2
        at, exponent = _parse_digits(text, first, 0.0)
        if (sign != _MINUS and sign != _PLUS) or not 0 < at - first < 4:
            return _REFUSED, 0.0
        scale += int(exponent if sign == _MINUS else -exponent)
    if not (0 < digits <= _MAX_DIGITS and 0 <= scale < len(_POWERS_OF_TEN)):
        return _REFUSED, 0.0
    share = mantissa / _POWERS_OF_TEN[numba.uint64(scale)]
    if np.float32(share * (1 - _MAX_ERROR)) != np.float32(share * (1 + _MAX_ERROR)):
        return _REFUSED, 0.0
    return at, share


@inlined
def _parse_policy(text: Bytes, at: int, policy: NDArray[np.float32]) -> int:
    policy[:] = 0
    count = 0
    while True:
        # Most shares are zero, so step over up to 32 at a time.
        zeros = trailing_zeros(differing_bytes(text, at, _ZERO_AND_SPACE)) >> 1
        at, count = at + 2 * zeros, count + zeros
        if zeros == 32:
            continue
        at = _skip_blanks(text, at)
        if load8(text, at) < _SPACE:
            return at if count == len(policy) else _REFUSED
        at, share = _parse_share(text, at)
        if at == _REFUSED or load8(text, at) > _SPACE or count >= len(policy):
            return _REFUSED
        policy[numba.uint64(count)] = share
        count += 1
        at += load8(text, at) == _SPACE


@inlined
def _parse_record(
    text: Bytes, at: int, bits: Bytes, first_bit: int, policy: NDArray[np.float32]
) -> tuple[int, int, int]:
    """The position of the line end after the record, the lines before that, and the outcome."""
    points = len(policy) - 1
    at, lines = _next_line(text, at)
    for plane in range(STONE_PLANES):
        end = at + points // 4 + 1
        if end + PADDING > len(text):
            return _REFUSED, 0, 0
        valid = _parse_plane(text, at, points, bits, first_bit + plane * points)
        at, ended = _next_line(text, end)
        if not (valid and ended):
            return _REFUSED, 0, 0
        lines += ended

    white = load8(text, at) ^ _ZERO
    at, ended = _next_line(text, at + 1)
    if white > 1 or not ended:
        return _REFUSED, 0, 0
    lines += ended
    _fill_plane(bits, first_bit + STONE_PLANES * points, points, 1 - white)
    _fill_plane(bits, first_bit + (STONE_PLANES + 1) * points, points, white)

    at = _parse_policy(text, at, policy)
    if at == _REFUSED:
        return _REFUSED, 0, 0
    at, ended = _next_line(text, at)
    lost = numba.int64(load8(text, at) == _MINUS)
    end = _skip_blanks(text, at + lost + 1)
    if not (ended and load8(text, at + lost) == _ONE and load8(text, end) in (_CR, _LF)):
        return _REFUSED, 0, 0
    return end, lines + ended, 1 - 2 * lost


@kernel(
    (
        readable(numba.uint8),
        numba.int64,
        numba.uint8[::1],
        numba.float32[:, ::1],
        numba.float32[::1],
        numba.int64,
    )
)
def parse_records(
    text: Bytes,
    at: int,
    bits: Bytes,
    policy: NDArray[np.float32],
    outcome: NDArray[np.float32],
    row: int,
) -> tuple[int, int, int]:
    """Fill the arrays from `row` on, until they are full or a record is refused.

    Returns the position reached, which is a refused record's first character; the next row; and the
    number of lines that ended.
    """
    record_bits = PLANES * (policy.shape[1] - 1)
    lines = 0
    while row < len(outcome):
        end, ended, result = _parse_record(text, at, bits, row * record_bits, policy[row])
        if end == _REFUSED:
            at, ended = _next_line(text, at)
            return at, row, lines + ended
        outcome[row] = result
        at, row, lines = end, row + 1, lines + ended
    return at, row, lines
