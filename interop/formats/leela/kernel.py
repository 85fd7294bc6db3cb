"""The compiled parser for text records.

It takes the forms that programs write and stops before anything else. `text.py` then either
reads that one record the slow way or says what is wrong with it.
"""

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from interop.formats.leela.board import PLANES, STONE_PLANES
from interop.kernels import Bytes, helper, kernel, load8, load16, load64, readable, store8, store32

PADDING = 16
"""Zero bytes that must follow the text, and spare bytes that must follow the bits."""

_REFUSED = -1
_NOT_HEX = 0x100
_SPACE, _TAB, _CR, _LF, _ZERO, _ONE, _POINT, _MINUS, _PLUS, _E = b" \t\r\n01.-+e"
_FOUR_ZEROS = int.from_bytes(b"0 0 0 0 ", "little")
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])


def _hex_pairs() -> NDArray[np.uint16]:
    """From two characters to their eight points, lowest bit first as in Arrow."""
    table = np.full(1 << 16, _NOT_HEX, np.uint16)
    digits = {
        ord(digit): int(f"{int(digit, 16):04b}"[::-1], 2) for digit in "0123456789abcdefABCDEF"
    }
    for first, low in digits.items():
        for second, high in digits.items():
            table[first | second << 8] = low | high << 4
    return table


_HEX_PAIRS = _hex_pairs()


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
def _hex_pair(text: Bytes, at: int) -> int:
    return numba.int64(_HEX_PAIRS[numba.uint64(load16(text, at))])


@helper
def _parse_plane(text: Bytes, at: int, points: int, bits: Bytes, first_bit: int) -> bool:
    out, shift = first_bit >> 3, first_bit & 7
    carry = load8(bits, out) & (1 << shift) - 1
    seen = 0
    for _ in range(points >> 5):
        a, b = _hex_pair(text, at), _hex_pair(text, at + 2)
        c, d = _hex_pair(text, at + 4), _hex_pair(text, at + 6)
        seen |= a | b | c | d
        carry |= (a | b << 8 | c << 16 | d << 24) << shift
        store32(bits, out, carry)
        at, out, carry = at + 8, out + 4, carry >> 32
    for _ in range(points >> 3 & 3):
        a = _hex_pair(text, at)
        seen |= a
        carry |= a << shift
        store8(bits, out, carry)
        at, out, carry = at + 2, out + 1, carry >> 8
    last = load8(text, at) ^ _ZERO
    store8(bits, out, carry | last << shift)
    return seen < _NOT_HEX and last <= 1


@helper
def _fill_plane(bits: Bytes, first_bit: int, points: int, value: int) -> None:
    out, shift = first_bit >> 3, first_bit & 7
    byte = -value & 0xFF
    store8(bits, out, load8(bits, out) & (1 << shift) - 1 | byte << shift)
    for at in range(out + 1, out + (points >> 3) + 1, 4):
        store32(bits, at, -value)


@helper
def _parse_digits(text: Bytes, at: int, number: int) -> tuple[int, int]:
    while load8(text, at) ^ _ZERO < 10:
        at, number = at + 1, number * 10 + (load8(text, at) ^ _ZERO)
    return at, number


@helper
def _parse_share(text: Bytes, start: int) -> tuple[int, float]:
    """A decimal number, if one exact division yields it, and the position after it."""
    at, mantissa = _parse_digits(text, start, 0)
    digits, scale = at - start, 0
    if load8(text, at) == _POINT:
        point = at + 1
        at, mantissa = _parse_digits(text, point, mantissa)
        scale = at - point
        digits += scale
    if load8(text, at) | 0x20 == _E:
        sign, first = load8(text, at + 1), at + 2
        at, exponent = _parse_digits(text, first, 0)
        if (sign != _MINUS and sign != _PLUS) or not 0 < at - first < 4:
            return _REFUSED, 0.0
        scale += exponent if sign == _MINUS else -exponent
    if not (0 < digits < 19 and mantissa < 1 << 53 and 0 <= scale < len(_POWERS_OF_TEN)):
        return _REFUSED, 0.0
    return at, mantissa / _POWERS_OF_TEN[numba.uint64(scale)]


@helper
def _parse_policy(text: Bytes, at: int, policy: NDArray[np.float32]) -> int:
    policy[:] = 0
    count = 0
    while True:
        # Most shares are zero, so step over up to four at a time.
        while load64(text, at) == _FOUR_ZEROS:
            at, count = at + 8, count + 4
        zeros = trailing_zeros(load64(text, at) ^ _FOUR_ZEROS) >> 4
        at, count = at + 2 * zeros, count + zeros
        at = _skip_blanks(text, at)
        if load8(text, at) < _SPACE:
            return at if count == len(policy) else _REFUSED
        at, share = _parse_share(text, at)
        if at == _REFUSED or load8(text, at) > _SPACE or count >= len(policy):
            return _REFUSED
        policy[numba.uint64(count)] = share
        count += 1
        at += load8(text, at) == _SPACE


@helper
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

    Returns the position reached, the next row, and the number of lines that ended.
    """
    record_bits = PLANES * (policy.shape[1] - 1)
    lines = 0
    while row < len(outcome):
        end, ended, result = _parse_record(text, at, bits, row * record_bits, policy[row])
        if end == _REFUSED:
            break
        outcome[row] = result
        at, row, lines = end, row + 1, lines + ended
    return at, row, lines
