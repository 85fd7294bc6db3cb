"""Arrow's bit-packed booleans, whose rows start anywhere within a byte."""

import numba

from interop.kernels import Bytes, kernel, load8, load16, load64, readable, store8, store64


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
