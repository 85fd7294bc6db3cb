"""Compiled loops that pick records from a window, turn them and widen them, all in one pass.

Each is compiled for the types that it is first called with. They find the records through *cells*:
for each, the address of its first bit, and that of the byte after the buffer that holds it.
"""

from collections.abc import Callable
from functools import cache

import numba
import numpy as np

from interop.kernels import Bytes, helper, kernel
from interop.kernels.access import load8
from interop.kernels.vectors import (
    LINE_BYTES,
    prefetch,
    split_rows,
    store_square,
    values_between,
    widen_run,
)
from interop.records.dense import Array

MAX_SIDE = 32
OVERREAD = 40
"""The bytes past a record's planes that `boards_kernel` may read."""

_TOUCHED_TOGETHER = 8
_ROWS_AHEAD = 4


@kernel
def locate(pieces: Array, labels: Array, rows: Array, cells: Array, chosen: Array) -> None:
    """Give those rows their cells in every column, and their labels as [3, rows].

    `pieces[p, c]` has the first row of piece p, that row's cell in column c, and a cell's bits.
    """
    for row in rows:
        prefetch(numba.int64(labels[row].ctypes.data))
    for index in range(len(rows)):
        row, found, count = rows[index], 0, len(pieces)
        while count > 1:  # Without a branch, which would be mispredicted half of the time.
            half = count >> 1
            found += half if pieces[numba.uint64(found + half), 0, 0] <= row else 0
            count -= half
        for column in range(len(cells)):
            piece = pieces[found, column]
            cells[column, index, 0] = piece[1] + (row - piece[0]) * piece[3]
            cells[column, index, 1] = piece[2]
        for label in range(len(chosen)):
            chosen[label, index] = labels[row, label]


@helper
def _start(cells: Array, index: int) -> int:
    """The address of that record, or of the last."""
    return cells[numba.uint64(min(index, len(cells) - 1)), 0] >> 3


@helper
def _touch_pages(cells: Array, index: int, size: int) -> None:
    """A random record's page takes long to look up, but several can be looked up at once."""
    if index % _TOUCHED_TOGETHER == 0:
        for later in range(index + 2, index + 2 + _TOUCHED_TOGETHER):
            prefetch(_start(cells, later))
            prefetch(_start(cells, later) + size - 1)


@helper
def _prefetch_bytes(start: int, count: int) -> None:
    for line in range((count + LINE_BYTES - 1) // LINE_BYTES):
        prefetch(start + line * LINE_BYTES)


@helper
def _permute(values: Array, sources: Array, out: Array, start: int, count: int) -> None:
    for at in range(count):
        out[numba.uint64(start + at)] = values[sources[numba.uint64(start + at)]]


@cache
def boards_kernel(planes: int, side: int, count: int) -> Callable[..., None]:
    """For bits on a square board whose symmetries keep rows in line, and a policy of `count`.

    With the sizes as constants, the inner loops are unrolled.
    """
    points = side * side
    size, share = planes * points // 8 + 1, -(-count // planes)

    def expand_boards(
        cells: Array,
        scales: Array,
        moves: Array,
        symmetries: Array,
        plans: Array,
        move_sources: Array,
        spare: Bytes,
        out: Array,
        policy: Array,
    ) -> None:
        """A set bit becomes its plane's value in `scales`, which may have one line for all records.

        A point is set if one of the source's rows, as a word, has one bit set. A symmetry's plan
        has those bits, then room for the rows, then whether they go backwards and whether across.

        Storing the planes mostly waits for memory, so the policy is turned a little after each.
        """
        for index in range(len(cells)):
            _touch_pages(cells, index, size)
            _touch_pages(moves, index, 4 * count)
            bits = values_between(_start(cells, index), cells[index, 1], spare)
            if len(bits) < size + OVERREAD:
                for at in range(len(bits)):
                    spare[at] = bits[at]
                bits = spare
            shares = values_between(_start(moves, index), moves[index, 1], policy)
            scale, turned = scales[min(index, len(scales) - 1)], policy[index]
            plan, sources = plans[symmetries[index]], move_sources[symmetries[index]]
            masks, rows, is_backwards = plan[0], plan[1], plan[2, 0]
            down, across = (masks, rows) if plan[2, 1] else (rows, masks)
            first = cells[index, 0] & 7
            next_bits, next_shares = _start(cells, index + 1), _start(moves, index + 1)
            for plane in range(planes):
                start = min(plane * share, count - share)
                _prefetch_bytes(next_bits + (plane * points >> 3), points >> 3)
                _prefetch_bytes(next_shares + 4 * start, 4 * share)
                if is_backwards:
                    split_rows(rows, bits, first + plane * points, side, -1)
                else:
                    split_rows(rows, bits, first + plane * points, side, 1)
                at = (index * planes + plane) * points
                store_square(out, at, down, across, side, scale[plane])
                _permute(shares, sources, turned, start, share)

    # numba names machine code and its cache after this, and could mix up two of one name.
    expand_boards.__qualname__ = f"expand_boards_{planes}_{side}_{count}"
    return kernel(expand_boards)


@kernel
def gather_bits(cells: Array, symmetries: Array, sources: Array, one: int, out: Array) -> None:
    """Like `gather`, from bits. One that is set becomes `one`."""
    for index in range(len(cells)):
        _touch_pages(cells, index, out.shape[1] >> 3)
        _prefetch_bytes(_start(cells, index + 1), out.shape[1] >> 3)
        bits = values_between(_start(cells, index), cells[index, 1], symmetries)
        first, source, target = cells[index, 0] & 7, sources[symmetries[index]], out[index]
        for at in range(len(source)):
            bit = first + source[numba.uint64(at)]
            target[numba.uint64(at)] = -(load8(bits, bit >> 3) >> (bit & 7) & 1) & one


@kernel
def gather(cells: Array, like: Array, symmetries: Array, sources: Array, out: Array) -> None:
    """`out[i, j]` becomes value `sources[symmetries[i], j]` of record i, which is `like` that."""
    size = out.shape[1] * like.itemsize
    for index in range(len(cells)):
        _touch_pages(cells, index, size)
        _prefetch_bytes(_start(cells, index + 1), size)
        values = values_between(_start(cells, index), cells[index, 1], like)
        _permute(values, sources[symmetries[index]], out[index], 0, out.shape[1])


@kernel
def copy(cells: Array, like: Array, out: Array) -> None:
    """`gather` with every value in its place."""
    size = out.shape[1] * like.itemsize
    for index in range(len(cells)):
        _touch_pages(cells, index, size)
        values = values_between(_start(cells, index), cells[index, 1], like)
        _widen_row(values, _start(cells, index + 1), out[index])


@kernel
def copy_bits(cells: Array, count: int, out: Array) -> None:
    """So many of each record, starting on a byte. What follows them there is arbitrary."""
    for index in range(len(cells)):
        bits = values_between(_start(cells, index), cells[index, 1], out)
        first, target = cells[index, 0] & 7, out[index]
        last = first + count - 1 >> 3
        for at in range(len(target)):
            target[at] = (load8(bits, at) | load8(bits, min(at + 1, last)) << 8) >> first


@kernel
def unmark(policy: Array, legal: Array) -> None:
    """`Training.policy` and `Training.legal` in one pass, and in place."""
    for at in range(len(policy)):
        share = policy[at]
        legal[at] = share >= 0
        policy[at] = share if share >= 0 else np.float32(0)


@helper
def _widen_row(values: Array, later: int, out: Array) -> None:
    """The row at a later address is fetched meanwhile."""
    size = len(out)
    for at in range(0, size - 63, 64):
        widen_run(out, values, at, 64, later)
    for at in range(size & ~63, size - 15, 16):
        widen_run(out, values, at, 16, later)
    for at in range(size & ~15, size):
        widen_run(out, values, at, 1, later)
    prefetch(later + size * values.itemsize - 1)


@kernel
def widen(values: Array, rows: Array, out: Array) -> None:
    """Those rows, in the type of `out`."""
    start, last = numba.int64(values.ctypes.data), len(rows) - 1
    for index in range(len(rows)):
        later = start + rows[min(index + _ROWS_AHEAD, last)] * values.strides[0]
        _widen_row(values[rows[index]], later, out[index])
