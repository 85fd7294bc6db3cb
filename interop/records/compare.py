"""Finding every way in which two datasets differ."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from interop.errors import InteropError
from interop.records.dense import Array, to_dense
from interop.records.layout import TEXT_DTYPES, FixedLayout
from interop.records.rebatch import rebatch
from interop.records.table import FixedTable, Progress


@dataclass
class ValueDifference:
    """How many records differ in one column, and the first value that does."""

    column: str
    records: int
    record: int
    index: list[int]
    a: str
    b: str

    def __str__(self) -> str:
        at = f" at {self.index}" if self.index else ""
        return (
            f"{self.column} differs in {self.records:,} of the records, "
            f"first in record {self.record}{at}: {self.a} against {self.b}"
        )


@dataclass
class Comparison:
    records: tuple[int, int] = (0, 0)
    structure: list[str] = field(default_factory=list)
    values: list[ValueDifference] = field(default_factory=list)

    @property
    def equal(self) -> bool:
        return not (self.structure or self.values)


def compare(
    a: FixedTable[Any],
    b: FixedTable[Any],
    atol: float = 0,
    rtol: float = 0,
    progress: Progress | None = None,
) -> Comparison:
    """Compare record by record.

    Without a tolerance, equal means the same bits, so 0.0 differs from -0.0. With one, numbers
    are equal if `|a - b| <= atol + rtol * |b|` or both are NaN. A null equals only a null,
    but an outcome of NaN is one.
    """
    if not (atol >= 0 and rtol >= 0):
        raise InteropError(f"tolerances must be 0 or more, not atol {atol} and rtol {rtol}")
    structure, comparable = _compare_layouts(a.layout, b.layout)
    found: dict[str, ValueDifference] = {}
    rows = min(a.layout.batch_rows, b.layout.batch_rows)
    sides = (a.batches(1, progress), b.batches())
    pairs = zip(*(map(a.layout.as_stored, rebatch(side, rows)) for side in sides), strict=False)
    for number, (batch_a, batch_b) in enumerate(pairs):
        shared = min(batch_a.num_rows, batch_b.num_rows)
        for name in comparable:
            left, right = (to_dense(name, batch[name][:shared]) for batch in (batch_a, batch_b))
            differs = _differs(left, right, atol, rtol)
            if not differs.any():
                continue
            if name not in found:
                first = tuple(map(int, np.unravel_index(differs.argmax(), differs.shape)))
                record, index = number * rows + first[0], list(first[1:])
                found[name] = ValueDifference(
                    name, 0, record, index, _shown(left[first]), _shown(right[first])
                )
            found[name].records += int(differs.reshape(shared, -1).any(axis=1).sum())
    if len(a) != len(b):
        structure.append(f"{a.layout.kind}: {len(a):,} against {len(b):,}")
    return Comparison((len(a), len(b)), structure, sorted(found.values(), key=lambda d: d.record))


def _compare_layouts(a: FixedLayout, b: FixedLayout) -> tuple[list[str], list[str]]:
    """The differences, and the names of the columns whose values can be compared."""
    differences, comparable = a.contrast(b), []
    in_a, in_b = ({column.name: column for column in layout.columns} for layout in (a, b))
    for name in in_a | in_b:
        left, right = in_a.get(name), in_b.get(name)
        if left != right:
            shown = (column.signature if column else "no such column" for column in (left, right))
            differences.append(f"{name}: {' against '.join(shown)}")
        if left and right and left.shape == right.shape:
            text = left.dtype in TEXT_DTYPES or right.dtype in TEXT_DTYPES
            if left == right or not text:
                comparable.append(name)
    return differences, comparable


def _differs(a: Array, b: Array, atol: float, rtol: float) -> Array:
    left, right = np.ma.getdata(a), np.ma.getdata(b)
    if left.dtype == object:
        differs = left != right
    elif atol or rtol or left.dtype != right.dtype:
        differs = ~np.isclose(left, right, rtol, atol, equal_nan=True)
    else:
        differs = left.view(f"u{left.itemsize}") != right.view(f"u{left.itemsize}")
    if np.ma.is_masked(a) or np.ma.is_masked(b):
        null_a, null_b = np.ma.getmaskarray(a), np.ma.getmaskarray(b)
        return np.where(null_a | null_b, null_a != null_b, differs)
    return differs


def _shown(value: Any) -> str:
    if value is np.ma.masked:
        return "null"
    if isinstance(value, str | bytes):
        return repr(value)
    return str(int(value) if isinstance(value, np.bool_) else value)
