"""Arrow's bit-packed booleans, whose rows start anywhere within a byte."""

import numba
import numpy as np
from numpy.typing import NDArray

from interop.kernels import Bytes, kernel, readable
from interop.kernels.access import load8, load16, load64, store8, store64

Indices = NDArray[np.int64]

_SEVEN_BYTES = (1 << 56) - 1


@kernel((readable(numba.uint8), numba.int64, numba.int64, numba.uint8[:, ::1]))
def align_rows(bits: Bytes, first_bit: int, width: int, rows: Bytes) -> None:
    """Copy runs of `width` bits into `rows`, each from a byte boundary and padded with zeros."""
    last = rows.shape[1] - 1
    last_width = width - 8 * last
    for index in range(len(rows)):
        row = rows[index]
        start, shift = divmod(first_bit + index * width, 8)
        at = 0
        while at + 8 <= last:  # A shifted word yields seven whole bytes.
            store64(row, at, load64(bits, start + at) >> shift)
            at += 7
        while at < last:
            store8(row, at, load16(bits, start + at) >> shift)
            at += 1
        pair = load8(bits, start + last)
        if shift + last_width > 8:
            pair |= load8(bits, start + last + 1) << 8
        row[last] = pair >> shift & (1 << last_width) - 1


@kernel((readable(numba.uint8, 2), readable(numba.int64), numba.int64, numba.uint8[::1]))
def _join_rows(rows: Bytes, order: Indices, width: int, bits: Bytes) -> None:
    for index in range(len(order)):
        row = rows[order[index]]
        out, shift = divmod(index * width, 8)
        carry = load8(bits, out) & (1 << shift) - 1
        at = 0
        while at + 8 <= len(row):
            word = (load64(row, at) & _SEVEN_BYTES) << shift | carry
            store64(bits, out + at, word)
            at, carry = at + 7, word >> 56
        while at < len(row):
            pair = load8(row, at) << shift | carry
            store8(bits, out + at, pair)
            at, carry = at + 1, pair >> 8
        store8(bits, out + at, carry)


def join_rows(rows: Bytes, width: int, order: Indices | None = None) -> Bytes:
    """The first `width` bits of each row or of those in `order`, end to end."""
    order = np.arange(len(rows)) if order is None else order
    size = -(-len(order) * width // 8)
    bits = np.empty(size + 2, np.uint8)
    _join_rows(rows, order, width, bits)
    return bits[:size]


@kernel((readable(numba.uint8, 2), numba.uint8[:, :, ::1]))
def pack_interleaved(values: Bytes, rows: Bytes) -> None:
    """From records of 0 and 1 as [points, planes] to [planes, bytes], for eight planes or more."""
    planes = rows.shape[1]
    points = values.shape[1] // planes
    for record in range(len(rows)):
        source, out = values[record], rows[record]
        for group in range(0, planes, 8):
            first = min(group, planes - 8)
            for byte in range(rows.shape[2]):
                # Byte k of the word gathers eight points of the plane `first + k`.
                at, word = 8 * byte * planes + first, 0
                if 8 * byte + 8 <= points:
                    for bit in range(8):
                        word |= load64(source, at + bit * planes) << bit
                else:
                    for bit in range(points - 8 * byte):
                        word |= load64(source, at + bit * planes) << bit
                for plane in range(8):
                    out[numba.uint64(first + plane), numba.uint64(byte)] = word >> 8 * plane
