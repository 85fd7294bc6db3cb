"""Sequences from CSV: a file each, a row each, one long table, or a fixed window of steps."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from pyarrow import fs

from interop.errors import InteropError
from interop.formats.common.declaration import spelled
from interop.formats.csv import grouping, timeline
from interop.formats.csv.builder import Builder
from interop.formats.csv.files import File, find_files
from interop.formats.csv.label_files import read_label_files
from interop.formats.csv.lines import Dialect
from interop.formats.csv.table import ColumnName, Rows, Table
from interop.formats.csv.times import Times
from interop.sequences.dataset import Sequences
from interop.storage.listing import Paths
from interop.tensors.dtypes import Array

_COUNTS = ("nan_values", "missing_steps", "rows_outside_window", "empty_sequences")


def read(
    paths: list[str],
    *,
    num_labels: int | None,
    num_features: int | None,
    label_columns: Sequence[ColumnName] | None,
    label_files: Paths | None,
    label_steps: str | None,
    classes: int | Sequence[str] | None,
    id_column: ColumnName | None,
    id_case: str | None,
    time_column: ColumnName | None,
    ignore_columns: Sequence[ColumnName],
    window: Sequence[int] | None,
    step: str | None,
    date_order: str | None,
    row_per_sequence: bool,
    blank_rows: str | None,
    dtype: object,
    separator: str | None,
    decimal: str | None,
    header: bool | None,
    header_rows: int,
    skip_rows: int,
    charset: str | None,
    filesystem: fs.FileSystem | None,
) -> Sequences:
    dialect = Dialect(
        separator, decimal, header, header_rows, skip_rows, charset, blank_rows, row_per_sequence
    )
    table = Table(find_files(paths, filesystem), dialect)
    id_at, time_at = (None if x is None else table.position(x) for x in (id_column, time_column))
    taken = {id_at, time_at, *map(table.position, _several(ignore_columns))}
    features, labels = _roles(table, taken, num_features, num_labels, label_columns)
    is_split, paired = blank_rows == "split", None
    if label_files is not None:
        if labels or id_at is not None or window is not None or is_split or row_per_sequence:
            raise InteropError("files of labels go with one file per sequence, and no other labels")
        given = [label_files] if isinstance(label_files, str | os.PathLike) else label_files
        paired = find_files(given, filesystem)
    elif not labels and (classes or label_steps):
        raise InteropError(f"there are no labels; say where they are with {spelled('num_labels')}")
    if row_per_sequence and (time_at is not None or window is not None or is_split):
        raise InteropError("a sequence in each row goes with no time column, window or split")
    if is_split and id_at is not None:
        raise InteropError("sequences are parted by blank rows or by an id column, not by both")

    axis, unit = (None, None) if window is None else timeline.axis_of(window, step)
    steps = label_steps or ("sequence" if row_per_sequence else "last" if window else "every")
    numeric = features + (labels if classes is None else [])

    def attempt(is_whole: bool) -> Sequences:
        times = None if time_at is None else Times(time_at, date_order, unit)
        built = Builder(dtype, classes, steps)
        job = _Pass(table, built, features, labels, paired, id_at, id_case, times, axis)
        return job.sequences(numeric, is_whole)

    try:
        return attempt(is_whole=paired is not None)
    except _Scattered:
        pass
    return attempt(is_whole=True)


class _Scattered(Exception):
    """The rows of a sequence do not follow one another, so the table must be held whole."""


@dataclass
class _Pass:
    table: Table
    built: Builder
    features: list[int]
    labels: list[int]
    label_files: list[File] | None
    id_at: int | None
    id_case: str | None
    times: Times | None
    axis: Array | None
    counts: Counter[str] = field(default_factory=Counter)
    finished: set[str] = field(default_factory=set)
    in_file: Counter[int] = field(default_factory=Counter)
    """How many sequences each file has given so far, where it holds several without ids."""

    def sequences(self, numeric: list[int], is_whole: bool) -> Sequences:
        blocks = map(self._without_gaps, self.table.read(numeric))
        runs = [Rows.joined(list(blocks))] if is_whole else grouping.runs(blocks, self._starts)
        sequences = self.built.sequences(self._pieces(runs))
        self.counts.update(nan_values=self.built.nans, missing_labels=self.built.missing_labels)
        sequences.counts = dict.fromkeys(_COUNTS, 0) | +self.counts
        return sequences

    @property
    def _is_split(self) -> bool:
        return self.table.dialect.blank_rows == "split"

    def _without_gaps(self, rows: Rows) -> Rows:
        dialect = self.table.dialect
        if dialect.blank_rows == "step":
            return grouping.with_blank_steps(rows)
        if not dialect.blank_rows and self.table.width == 1:
            grouping.require_no_gaps(rows)
        if not self._is_split:
            self.counts["blank_rows"] += int(rows.gaps.sum())
        return rows

    def _starts(self, rows: Rows) -> Array:
        if self.table.dialect.is_ragged:
            return np.ones(len(rows) - 1, bool)
        if self.id_at is not None:
            return grouping.changes(rows.columns[self.id_at])
        if self._is_split:
            return (np.diff(rows.file_of_row) != 0) | (rows.gaps[1:] > 0)
        return np.diff(timeline.owners_by_file(rows, self.axis is not None)[1]) != 0

    def _owners(self, rows: Rows) -> tuple[list[str], Array]:
        """The names of sequences, and the number of each row's."""
        if self.table.dialect.is_ragged and self.id_at is not None:
            return rows.columns[self.id_at].to_pylist(), np.arange(len(rows))
        if self.table.dialect.is_ragged or self._is_split:
            starts, names = np.append(True, self._starts(rows)), []
            for file in rows.file_of_row[starts].tolist():
                self.in_file[file] += 1
                names.append(f"{rows.files[file].stem}_{self.in_file[file]}")
            return names, starts.cumsum() - 1
        if self.id_at is not None:
            names, owner = timeline.owners_by_id(rows, self.id_at, self.id_case)
            keys = set(map(timeline.folded, names))
        else:
            names, owner = timeline.owners_by_file(rows, self.axis is not None)
            keys = set() if self.axis is None else {names[at] for at in np.unique(owner)}
        if not self.finished.isdisjoint(keys):
            raise _Scattered
        self.finished |= keys
        return names, owner

    def _pieces(self, runs: Iterable[Rows]) -> Iterator[dict[str, pa.Array]]:
        is_by_file = self.id_at is None and not (self._is_split or self.table.dialect.is_ragged)
        named, kept, ends = 0, 0, []
        for rows in runs:
            (names, owner), features = self._owners(rows), self.features
            if self.table.dialect.is_ragged:
                (rows, owner), features = (
                    grouping.unrolled(rows, features, self.labels),
                    features[:1],
                )
            times = self.times.of(rows, owner) if self.times else None
            if self.axis is None:
                line = timeline.in_order(rows, names, owner, times)
            else:
                times = timeline.times_in_names(rows) if times is None else times
                line = timeline.in_window(rows, names, owner, times, self.axis)
                ends += [times.min(), times.max()]
            self.counts["missing_steps"] += int(line.lengths.sum()) - len(line.rows)
            self.counts["rows_outside_window"] += len(rows) - len(line.rows)
            named, kept = len(names) + (0 if is_by_file else named), kept + len(line.ids)
            if line.ids:
                yield self._columns(rows, features, line)
        if not kept and self.axis is not None:
            raise InteropError(
                f"no row is in the window {self.axis[0]} to {self.axis[-1]}; "
                f"the steps go from {min(ends)} to {max(ends)}"
            )
        self.counts["empty_sequences"] = named - kept

    def _columns(
        self, rows: Rows, features: list[int], line: timeline.Timeline
    ) -> dict[str, pa.Array]:
        columns = self.built.features(rows, features, line, masked=self.axis is not None)
        if self.label_files is not None:
            other, paired = read_label_files(self.label_files, self.table.dialect, rows)
            columns |= self.built.labels(other, list(range(len(other.columns))), paired)
            self.built.missing_labels += int(paired.lengths.sum()) - len(paired.rows)
        elif self.labels:
            columns |= self.built.labels(rows, self.labels, line)
        return columns | {"id": pa.array(line.ids, pa.string())}


def _several(columns: Sequence[ColumnName] | int) -> Sequence[ColumnName]:
    if isinstance(columns, str):
        return columns.split(",")
    return [columns] if isinstance(columns, int) else columns


def _roles(
    table: Table,
    taken: set[int | None],
    num_features: int | None,
    num_labels: int | None,
    label_columns: Sequence[ColumnName] | None,
) -> tuple[list[int], list[int]]:
    """The positions of the features and of the labels."""
    free = [at for at in range(table.width) if at not in taken]
    if table.ends_empty and num_labels and num_features is None and label_columns is None:
        raise InteropError(
            f"{table.files[0].path}: every row ends in a separator, which may stand for an empty "
            f"label; if it does not, give {spelled('num_features')} too"
        )
    if label_columns is not None:
        labels = list(map(table.position, _several(label_columns)))
    else:
        count = len(free) - (num_labels or 0) if num_features is None else num_features
        labels = free[max(count, 0) :]
    features = sorted(set(free) - set(labels))
    if (
        not features
        or num_features not in (None, len(features))
        or num_labels not in (None, len(labels))
    ):
        raise InteropError(
            f"{table.files[0].path}: expected {num_features or 'one or more'} features and "
            f"{num_labels or len(labels)} labels in a row, found {len(free)} values"
        )
    for at in features:
        if table.names and not table.names[at]:
            raise InteropError(
                f"{table.files[0].path}: column {at + 1} has no name, like the row numbers that "
                f"pandas and R add; name it, or leave it out with {spelled('ignore_columns')}"
            )
    return features, labels
