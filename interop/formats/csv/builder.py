"""From a table's cells to the streams and masks of sequences."""

import math
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from interop.errors import InteropError, require_choice, require_positive
from interop.formats.common.declaration import spelled
from interop.formats.csv import timeline
from interop.formats.csv.table import Table
from interop.records.layout import MAX_CELL_VALUES, Column
from interop.sequences.layout import Track, mask_name
from interop.sequences.ragged import known_mask
from interop.tensors.dtypes import Array, dtype_named

_MAX_VALUES = 2**31


@dataclass
class Builder:
    dtype: object
    decimal: str | None
    tracks: list[Track] = field(default_factory=list)
    columns: dict[str, pa.Array] = field(default_factory=dict)
    nans: int = 0
    missing_labels: int = 0

    def add_features(
        self, table: Table, positions: list[int], line: timeline.Timeline, masked: bool
    ) -> None:
        values = self._spread(self._numbers(table, positions, line.rows)[0], line)
        present = self._spread(np.ones(len(line.rows), np.float32), line)
        self._add("features_0", values, present if masked else None, line.lengths)

    def add_labels(
        self,
        table: Table,
        positions: list[int],
        line: timeline.Timeline,
        steps: str,
        classes: int | None,
    ) -> None:
        if classes is None:
            values, missing = self._numbers(table, positions, line.rows)
        else:
            values = self._one_hot(table, positions, line.rows, classes)
            missing = values.sum(axis=1, keepdims=True) == 0
        self.missing_labels += int(missing.sum())
        values, known = self._spread(values, line), self._spread(~missing, line)
        if steps != "every":
            finals, known = known[line.finals], np.zeros_like(known)
            known[line.finals] = finals
        lengths: Array | None = line.lengths
        if steps == "sequence":
            chosen = line.lengths.cumsum() - 1
            chosen[np.searchsorted(chosen, line.finals)] = line.finals
            values, known, lengths = values[chosen], known[chosen], None
        mask = None if known.all() else known_mask(~known, lengths is not None)
        self._add("labels_0", values, mask, lengths)

    def _add(self, name: str, values: Array, mask: Array | None, lengths: Array | None) -> None:
        for each, array in ((name, values), (mask_name(name), mask)):
            if array is not None:
                track = Track(Column(each, array.dtype.name, array.shape[1:]), lengths is not None)
                self.tracks.append(track)
                self.columns[each] = track.column(array, lengths)

    def _numbers(self, table: Table, positions: list[int], rows: Array) -> tuple[Array, Array]:
        """With 0 for what is missing, and where that is."""
        wide = table.numbers(positions, self.decimal)[rows]
        self.nans += int((missing := np.isnan(wide)).sum())
        wide[missing] = 0
        with np.errstate(over="ignore"):
            values = wide.astype(self._dtype)
        lost = np.isinf(values) & ~np.isinf(wide)
        if self.dtype is None:  # Decimals round in any type, but a count or a date must not.
            lost |= (values != wide) & (wide == np.round(wide)) & (np.abs(wide) < 2**53)
        for row, column in np.argwhere(lost):
            table.refuse(
                rows[row],
                positions[column],
                f"expected a number that {self._dtype} holds",
                f"choose {spelled('dtype')} float64, or float32 to round it",
            )
        return values, missing

    def _one_hot(self, table: Table, positions: list[int], rows: Array, classes: int) -> Array:
        """A missing class is a row of zeros."""
        require_positive("classes", classes)
        if len(positions) != 1:
            raise InteropError(f"classes need one column of labels, and there are {len(positions)}")
        _require_room(len(rows), classes)
        numbers = table.numbers(positions, self.decimal)[rows]
        encoded = numbers == np.arange(classes)
        for row in rows[~encoded.any(axis=1) & ~np.isnan(numbers[:, 0])]:
            table.refuse(row, positions[0], f"expected a class from 0 to {classes - 1}")
        self.nans += int(np.isnan(numbers).sum())
        return encoded.astype(self._dtype)

    @property
    def _dtype(self) -> str:
        name = dtype_named(self.dtype or "float32").name
        require_choice("dtype for CSV", name, ("float16", "float32", "float64"))
        return name

    @staticmethod
    def _spread(values: Array, line: timeline.Timeline) -> Array:
        _require_room(steps := int(line.lengths.sum()), math.prod(values.shape[1:]))
        spread = np.zeros((steps, *values.shape[1:]), values.dtype)
        spread[line.cells] = values
        return spread


def _require_room(steps: int, size: int) -> None:
    if size > MAX_CELL_VALUES:
        raise InteropError(f"a step of {size:,} values passes the limit of {MAX_CELL_VALUES:,}")
    if steps * size >= _MAX_VALUES:
        raise InteropError(f"{steps:,} steps of {size:,} values pass the limit of 2^31; read less")
