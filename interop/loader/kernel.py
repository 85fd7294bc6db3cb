"""Compiled loops that pick records from a window, turn them and widen them, all in one pass.

Each is compiled for the types that it is first called with.
"""

import numba

from interop.kernels import Bytes, helper, kernel, load8, load64
from interop.kernels.vectors import prefetch, store_where_set
from interop.records.dense import Array

WORD_BITS = 32

_LINE_BYTES = 64
_VALUES_AHEAD = 800
_ROWS_AHEAD, _RUN = 4, 64


@helper
def _prefetch_next(values: Array, rows: Array, index: int) -> None:
    """Rows are drawn at random from a window far larger than the cache."""
    record = values[rows[min(index + 1, len(rows) - 1)]]
    for at in range(0, len(record), _LINE_BYTES // values.itemsize):
        prefetch(record, at)


@helper
def _expand_plane(out: Array, at: int, side: int, down: Array, across: Array, one: int) -> None:
    for row in range(side):
        word = down[row]
        prefetch(out, at + _VALUES_AHEAD)
        prefetch(out, at + _VALUES_AHEAD + side // 2)
        for column in range(0, WORD_BITS, 8):  # A fixed count, so that it is unrolled.
            if column < side:
                store_where_set(out, at + column, word, across, column, one)
        at += side


@kernel
def expand_boards(
    bits: Bytes,
    shape: tuple[int, int, int],
    rows: Array,
    symmetries: Array,
    plans: Array,
    one: int,
    out: Array,
) -> None:
    """For bool planes on square boards up to 32 wide. Writes up to seven values past the end.

    An output point is set if one of the source's rows, as a word, has one bit set. A symmetry only
    decides which row and which bit: `plans[s]` lists the rows, then the bits, and says whether the
    rows vary down the output or across it. The last row of `plans[s]` is scratch space.
    """
    record_bytes, planes, side = shape
    for index in range(len(rows)):
        plan = plans[symmetries[index]]
        source_rows, masks, words, transposed = plan[0], plan[1], plan[3], plan[2, 0]
        down, across = (masks, words) if transposed else (words, masks)
        start = rows[index] * record_bytes
        following = rows[min(index + 1, len(rows) - 1)] * record_bytes
        for plane in range(planes):
            prefetch(bits, following + plane * side * side // 8)
            for row in range(side):
                bit = (plane * side + source_rows[row]) * side
                words[row] = load64(bits, start + (bit >> 3)) >> (bit & 7)
            _expand_plane(out, (index * planes + plane) * side * side, side, down, across, one)


@kernel
def gather_bits(
    bits: Bytes, rows: Array, symmetries: Array, sources: Array, one: int, out: Array
) -> None:
    """Like `gather`, from bits. One that is set becomes `one`."""
    for index in range(len(rows)):
        record, source, target = bits[rows[index]], sources[symmetries[index]], out[index]
        for at in range(len(source)):
            bit = source[numba.uint64(at)]
            target[numba.uint64(at)] = -(load8(record, bit >> 3) >> (bit & 7) & 1) & one


@kernel
def gather(values: Array, rows: Array, symmetries: Array, sources: Array, out: Array) -> None:
    """`out[i, j] = values[rows[i], sources[symmetries[i], j]]`."""
    for index in range(len(rows)):
        _prefetch_next(values, rows, index)
        record, source, target = values[rows[index]], sources[symmetries[index]], out[index]
        for at in range(len(source)):
            target[numba.uint64(at)] = record[source[numba.uint64(at)]]


@kernel
def widen(values: Array, rows: Array, out: Array) -> None:
    """Those rows end to end, in the type of `out`. A later row is fetched meanwhile."""
    size = values.shape[1]
    whole = size - size % _RUN
    for index in range(len(rows)):
        record, target = values[rows[index]], out[index * size :]
        later = values[rows[min(index + _ROWS_AHEAD, len(rows) - 1)]]
        for first in range(0, whole, _RUN):
            for line in range(0, _RUN, _LINE_BYTES // values.itemsize):
                prefetch(later, first + line)
            for at in range(_RUN):  # A fixed count, so that it is unrolled.
                target[numba.uint64(first + at)] = record[numba.uint64(first + at)]
        prefetch(later, whole)
        prefetch(later, size - 1)
        for at in range(whole, size):
            target[numba.uint64(at)] = record[numba.uint64(at)]
