"""The records being shuffled, which stay in the Arrow buffers that they were read into."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from interop.kernels.bits import join_rows
from interop.loader import kernel
from interop.records.dense import Array, tensor_array
from interop.records.layout import ARROW_TYPES, Column

Piece = Sequence[pa.Array]
"""For each tensor column, the values of some records end to end."""


class Located(NamedTuple):
    cells: Array
    """[columns, records, 2]: what kernels find the records by, as long as their window is alive."""
    labels: Array
    """[3, records]: the policy's mask, the outcome and its mask."""


class Window:
    def __init__(
        self,
        columns: Sequence[Column],
        pieces: Sequence[Piece],
        labels: Array,
        best_moves: Array | None,
        extras: dict[str, Array],
    ) -> None:
        """The `columns` are the planes or their two parts, and then perhaps the stored policy."""
        self.columns, self._pieces, self._labels = columns, pieces, labels
        self.best_moves, self.extras = best_moves, extras
        widths = [ARROW_TYPES[column.dtype].bit_width for column in columns]
        firsts = accumulate((len(piece[0]) // columns[0].size for piece in pieces), initial=0)
        places = [
            (
                first,
                8 * data.address + values.offset * width,
                data.address + data.size,
                width * size,
            )
            for first, piece in zip(firsts, pieces, strict=False)
            for values, width, size in zip(piece, widths, [c.size for c in columns], strict=True)
            for data in values.buffers()[1:]
        ]
        self._places = np.array(places, np.int64).reshape(-1, len(columns), 4)

    def __len__(self) -> int:
        return len(self._labels)

    def __reduce__(self) -> tuple[Any, ...]:
        """Addresses hold only in this process."""
        return Window, (self.columns, self._pieces, self._labels, self.best_moves, self.extras)

    def locate(self, rows: Array) -> Located:
        cells = np.empty((len(self.columns), len(rows), 2), np.int64)
        labels = np.empty((3, len(rows)), np.float32)
        kernel.locate(self._places, self._labels, rows, cells, labels)
        return Located(cells, labels)

    def only(self, rows: Array) -> "Window":
        """A copy of these rows, which lets the others go."""
        piece = list(map(_end_to_end, self.columns, self.locate(rows).cells))
        best_moves = None if self.best_moves is None else self.best_moves[rows]
        extras = {name: values[rows] for name, values in self.extras.items()}
        return Window(self.columns, [piece], self._labels[rows], best_moves, extras)


def stored_rows(column: Column, cells: Array) -> Array:
    """A copy as [records, values], or for booleans as [records, bytes]."""
    if column.dtype == "bool":
        kernel.copy_bits(
            cells, column.size, rows := np.empty((len(cells), column.cell_bytes), "u1")
        )
    else:
        kernel.copy(cells, rows := np.empty((len(cells), column.size), column.dtype), rows)
    return rows


def _end_to_end(column: Column, cells: Array) -> pa.Array:
    rows = stored_rows(column, cells)
    stored = join_rows(rows, column.size) if column.dtype == "bool" else rows
    return tensor_array(column, len(cells), stored).storage.values
