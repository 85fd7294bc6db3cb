"""From blocks of rows to runs of whole sequences, in each of the layouts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from interop.formats.common.declaration import spelled
from interop.formats.csv.table import Rows
from interop.tensors.dtypes import Array

RUN_CELLS = 1 << 17


def runs(blocks: Iterable[Rows], starts: Callable[[Rows], Array]) -> Iterator[Rows]:
    """`starts` says of each row but the first whether it begins another sequence."""
    held: list[Rows] = []
    cells = 0
    for rows in blocks:
        cells += len(rows) * len(rows.columns)
        if cells >= RUN_CELLS:
            cuts = np.flatnonzero(starts(rows)) + 1
            if not cuts.size and held and starts(Rows.joined([held[-1][-1:], rows[:1]]))[0]:
                cuts = np.zeros(1, int)
            if cuts.size:
                yield Rows.joined([*held, rows[: int(cuts[-1])]])
                held, rows = [], rows[int(cuts[-1]) :]
                cells = len(rows) * len(rows.columns)
        held.append(rows)
    yield Rows.joined(held)


def changes(keys: pa.Array) -> Array:
    return np.asarray(pc.not_equal(keys[1:], keys[:-1]))


def with_blank_steps(rows: Rows) -> Rows:
    """Each blank row between two others becomes a row of missing values."""
    if not rows.gaps.any():
        return rows
    spread = rows[np.repeat(np.arange(len(rows)), rows.gaps + 1)]
    is_blank = np.ones(len(spread), bool)
    is_blank[(rows.gaps + 1).cumsum() - 1] = False
    columns = [pc.if_else(is_blank, "" if x.type == "string" else None, x) for x in spread.columns]
    return replace(spread, columns=columns, gaps=np.zeros_like(spread.gaps))


def require_no_gaps(rows: Rows) -> None:
    for row in np.flatnonzero(rows.gaps):
        rows.refuse(
            int(row),
            None,
            "the blank line above it may be a missing value",
            f"give {spelled('blank_rows')} step, skip or split",
        )


def unrolled(rows: Rows, features: list[int], labels: list[int]) -> tuple[Rows, Array]:
    """A row for each value of the `features`, in the first of them; and the row that it is from.

    Missing values at the end of a row are padding.
    """
    values = rows.numbers(features)
    is_step = np.logical_or.accumulate(~np.isnan(values[:, ::-1]), axis=1)[:, ::-1]
    for row in np.flatnonzero(~is_step[:, 0]):
        rows.refuse(int(row), None, "expected the values of a sequence, found none")
    for at in (at for at in labels if at > features[0]):
        cells = rows.columns[at]
        absent = pc.equal(cells, "") if cells.type == "string" else cells.is_null(nan_is_null=True)
        for row in np.flatnonzero(np.asarray(absent)):
            rows.refuse(int(row), None, "it has lost its label, or is shorter", "put labels first")
    origin = np.nonzero(is_step)[0]
    columns = [pa.nulls(len(origin))] * len(rows.columns)
    for at in labels:
        columns[at] = rows.columns[at].take(origin)
    columns[features[0]] = pa.array(values[is_step])
    return replace(replace(rows, columns=[])[origin], columns=columns), origin
