"""Sequences from CSV: a file each, one long table, or a fixed window of steps."""

import os
from collections.abc import Sequence

from pyarrow import fs

from interop.errors import InteropError, require_choice
from interop.formats.common.declaration import spelled
from interop.formats.csv import timeline
from interop.formats.csv.builder import Builder
from interop.formats.csv.files import find_files
from interop.formats.csv.label_files import read_label_files
from interop.formats.csv.sheet import Dialect
from interop.formats.csv.table import ColumnName, Table
from interop.sequences.dataset import Sequences
from interop.sequences.layout import Layout
from interop.storage.listing import Paths


def read(
    paths: list[str],
    *,
    num_labels: int | None,
    num_features: int | None,
    label_columns: Sequence[ColumnName] | None,
    label_files: Paths | None,
    label_steps: str | None,
    classes: int | None,
    id_column: ColumnName | None,
    id_case: str | None,
    time_column: ColumnName | None,
    ignore_columns: Sequence[ColumnName],
    window: Sequence[int] | None,
    step: str | None,
    dtype: object,
    separator: str | None,
    decimal: str | None,
    header: bool | None,
    skip_rows: int,
    filesystem: fs.FileSystem | None,
) -> Sequences:
    if not (classes is None or hasattr(classes, "__index__")):
        raise InteropError(f"for sequences, {spelled('classes')} is a number, not {classes!r}")
    dialect = dialect_of(separator, header, skip_rows)
    table = Table(find_files(paths, filesystem), dialect)
    id_at, time_at = (
        None if each is None else table.position(each) for each in (id_column, time_column)
    )
    taken = {id_at, time_at, *map(table.position, _several(ignore_columns))}
    features, labels = _roles(table, taken, num_features, num_labels, label_columns)

    if id_at is None:
        names, owner = timeline.owners_by_file(table, by_prefix=window is not None)
    else:
        names, owner = timeline.owners_by_id(table, id_at, id_case)
    times = (
        None if time_at is None else timeline.times_in_column(table, time_at, bool(window), decimal)
    )
    if window is None:
        line = timeline.in_order(table, names, owner, times)
    else:
        times = timeline.times_in_names(table) if times is None else times
        line = timeline.in_window(table, names, owner, times, timeline.axis_of(window, step))

    built = Builder(dtype, decimal)
    built.add_features(table, features, line, masked=window is not None)
    steps = label_steps or ("every" if window is None else "last")
    require_choice("label_steps", steps, ("every", "last", "sequence"))
    if label_files is not None:
        if labels or id_column is not None or window is not None:
            raise InteropError("files of labels go with one file per sequence, and no other labels")
        given = [label_files] if isinstance(label_files, str | os.PathLike) else label_files
        other, paired = read_label_files(find_files(given, filesystem), dialect, table)
        built.add_labels(other, list(range(len(other.columns))), paired, steps, classes)
        built.missing_labels += int(paired.lengths.sum()) - len(paired.rows)
    elif labels:
        built.add_labels(table, labels, line, steps, classes)
    elif classes or label_steps:
        raise InteropError(f"there are no labels; say where they are with {spelled('num_labels')}")

    sequences = Sequences.holding(Layout(tuple(built.tracks)), [built.columns], line.ids)
    sequences.counts = {
        "nan_values": built.nans,
        "missing_steps": int(line.lengths.sum()) - len(line.rows),
        "rows_outside_window": len(table.lines) - len(line.rows),
        "empty_sequences": len(names) - len(line.ids),
    }
    if built.missing_labels:
        sequences.counts["missing_labels"] = built.missing_labels
    return sequences


def dialect_of(separator: str | None, header: bool | None, skip_rows: int) -> Dialect:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator or "", separator)
    if separator is not None and (len(separator.encode()) != 1 or separator in '\r\n"'):
        raise InteropError(f"expected one character, tab or space as separator, not {separator!r}")
    return Dialect(separator, header, max(skip_rows, 0))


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
    free = [at for at in range(len(table.columns)) if at not in taken]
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
