"""From a table's cells to the streams and masks of sequences, some sequences at a time."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import SupportsIndex

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from interop.errors import InteropError, require_choice, require_positive
from interop.examples.spool import kept
from interop.formats.common.declaration import spelled
from interop.formats.csv.numbers import MISSING, NUMBER, plain
from interop.formats.csv.table import Rows
from interop.formats.csv.timeline import Timeline
from interop.records.layout import MAX_CELL_VALUES, Column
from interop.sequences.dataset import Sequences
from interop.sequences.layout import Layout, Track
from interop.tensors.dtypes import Array, dtype_named

_MAX_VALUES = 2**31
_MASK = "labels_masks_0"
_NO_CLASS = pa.array([word for word in MISSING if word != "none"])


class Builder:
    def __init__(self, dtype: object, classes: int | Sequence[str] | None, steps: str) -> None:
        self._dtype, self._may_round = dtype_named(dtype or "float32").name, dtype is not None
        require_choice("dtype for CSV", self._dtype, ("float16", "float32", "float64"))
        self._names: tuple[str, ...] | None = None
        if isinstance(classes, str | list | tuple):
            self._names = tuple(classes.split(",") if isinstance(classes, str) else classes)
            classes = len(self._names)
        if not (classes is None or isinstance(classes, SupportsIndex)):
            raise InteropError(f"expected {spelled('classes')} to be a number or names: {classes}")
        self._classes, self._steps = None if classes is None else int(classes), steps
        self._tracks: dict[str, Track] = {}
        self._has_masked = self._has_partly_masked = False
        self.nans = self.missing_labels = 0

    def features(
        self, rows: Rows, positions: list[int], line: Timeline, masked: bool
    ) -> dict[str, pa.Array]:
        values = _spread(self._numbers(rows, positions, line.rows)[0], line)
        columns = self._column("features_0", values, line.lengths)
        if masked:
            present = _spread(np.ones(len(line.rows), np.float32), line)
            columns |= self._column("features_masks_0", present, line.lengths)
        return columns

    def labels(self, rows: Rows, positions: list[int], line: Timeline) -> dict[str, pa.Array]:
        if self._classes is None:
            values, missing = self._numbers(rows, positions, line.rows)
        else:
            values = self._one_hot(rows, positions, line.rows, self._classes)
            missing = values.sum(axis=1, keepdims=True) == 0
        self.missing_labels += int(missing.sum())
        values, known = _spread(values, line), _spread(~missing, line)
        if self._steps != "every":
            finals, known = known[line.finals], np.zeros_like(known)
            known[line.finals] = finals
        lengths: Array | None = line.lengths
        if self._steps == "sequence":
            chosen = line.lengths.cumsum() - 1
            chosen[np.searchsorted(chosen, line.finals)] = line.finals
            values, known, lengths = values[chosen], known[chosen], None
        self._has_masked |= not known.all()
        self._has_partly_masked |= bool((known != known[:, :1]).any())
        mask = self._column(_MASK, known.astype(np.float32), lengths)
        return self._column("labels_0", values, lengths) | mask

    def sequences(self, pieces: Iterable[dict[str, pa.Array]]) -> Sequences:
        """The labels' mask is per output only if some piece needs that, and absent if none does."""
        parts = kept(map(pa.record_batch, pieces))
        tracks, extras = dict(self._tracks), (pa.field("id", pa.string()),)
        if self._names:
            tracks["labels_0"] = replace(tracks["labels_0"], classes=self._names)
        full, mask = tracks.pop(_MASK, None), None
        if full and self._has_masked:
            shape = full.cell.shape if self._has_partly_masked else () if full.timed else (1,)
            tracks[_MASK] = mask = Track(Column(_MASK, "float32", shape), full.timed)
        layout = Layout(tuple(tracks.values()), extras=extras)

        def finish(batch: pa.RecordBatch) -> pa.RecordBatch:
            columns = dict(zip(batch.column_names, batch.columns, strict=True))
            if full and mask and mask != full:
                values = full.values(batch)[:, 0].reshape(-1, *mask.cell.shape).copy()
                columns[_MASK] = mask.column(values, full.lengths(batch) if full.timed else None)
            return layout.batch(columns)

        return Sequences(layout, [part.mapped(finish) for part in parts])

    def _column(self, name: str, values: Array, lengths: Array | None) -> dict[str, pa.Array]:
        track = Track(Column(name, values.dtype.name, values.shape[1:]), lengths is not None)
        self._tracks[name] = track
        return {name: track.column(values, lengths)}

    def _numbers(self, rows: Rows, positions: list[int], chosen: Array) -> tuple[Array, Array]:
        """With 0 for what is missing, and where that is."""
        wide = rows.numbers(positions)
        wide = wide if _is_all(chosen, len(rows)) else wide[chosen]
        with np.errstate(over="ignore"):
            values = wide.astype(self._dtype, order="C")
        if nans := np.count_nonzero(missing := np.isnan(values)):
            self.nans += int(nans)
            values[missing] = 0
        if max(float(values.max()), -float(values.min())) < 2**24:
            return values, missing
        lost = np.isinf(values) & ~np.isinf(wide)
        if not self._may_round:  # Decimals round in any type, but a count or a date must not.
            lost |= (values != wide) & (wide == np.round(wide)) & (np.abs(wide) < 2**53)
        for row, column in np.argwhere(lost):
            rows.refuse(
                chosen[row],
                positions[column],
                f"expected a number that {self._dtype} holds",
                f"choose {spelled('dtype')} float64, or float32 to round it",
            )
        return values, missing

    def _one_hot(self, rows: Rows, positions: list[int], chosen: Array, classes: int) -> Array:
        """A missing class is a row of zeros."""
        require_positive("classes", classes)
        if len(positions) != 1:
            raise InteropError(f"classes need one column of labels, and there are {len(positions)}")
        _require_room(len(chosen), classes)
        [at] = positions
        if self._names is None:
            self._names = _class_names(rows, at, classes)
        if self._names:
            cells = rows.columns[at]
            found = pc.index_in(cells, pa.array(self._names)).to_numpy(zero_copy_only=False)
            numbers = np.where(np.isnan(found) & ~np.asarray(_is_missing(cells)), -1, found)
            expected = f"expected one of the classes {', '.join(self._names):.200}"
        else:
            numbers, expected = (
                rows.numbers([at])[:, 0],
                f"expected a class from 0 to {classes - 1}",
            )
        numbers = numbers[chosen]
        encoded = numbers[:, None] == np.arange(classes)
        for row in chosen[~encoded.any(axis=1) & ~np.isnan(numbers)]:
            rows.refuse(row, at, expected)
        self.nans += int(np.isnan(numbers).sum())
        return encoded.astype(self._dtype)


def _is_missing(cells: pa.Array) -> pa.Array:
    return pc.is_in(pc.utf8_lower(cells), _NO_CLASS)


def _class_names(rows: Rows, column: int, count: int) -> tuple[str, ...]:
    """In sorted order; or none, if the classes are numbers."""
    names: set[str] = set()
    for each in rows.table.read():
        cells = each.columns[column].unique()
        if pc.match_substring_regex(plain(cells), NUMBER).true_count:
            return ()
        names.update(cells.filter(pc.invert(_is_missing(cells))).to_pylist())
        if len(names) > count:
            break
    if len(names) == count:
        return tuple(sorted(names))
    if all(name.lower() in MISSING for name in names):
        return ()
    raise InteropError(
        f"{rows.files[0].path}: expected {count} classes in column {column + 1}, found "
        f"{', '.join(sorted(names)):.200}; mend them, or list all with {spelled('classes')}"
    )


def _is_all(chosen: Array, count: int) -> bool:
    return len(chosen) == count and bool((chosen[1:] > chosen[:-1]).all())


def _spread(values: Array, line: Timeline) -> Array:
    _require_room(steps := int(line.lengths.sum()), math.prod(values.shape[1:]))
    if _is_all(line.cells, steps):
        return values
    spread = np.zeros((steps, *values.shape[1:]), values.dtype)
    spread[line.cells] = values
    return spread


def _require_room(steps: int, size: int) -> None:
    if size > MAX_CELL_VALUES:
        raise InteropError(f"a step of {size:,} values passes the limit of {MAX_CELL_VALUES:,}")
    if steps * size >= _MAX_VALUES:
        raise InteropError(f"{steps:,} steps of {size:,} values pass the limit of 2^31; read less")
