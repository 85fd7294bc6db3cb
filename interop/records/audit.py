"""Values that are well formed, but that a trainer is unlikely to want."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from interop.records.dense import Array, to_dense
from interop.records.layout import FixedLayout, Layout
from interop.records.training import WITHHELD, Training

POLICY_TOLERANCE = 1e-3


@dataclass
class Finding:
    """One kind of doubtful value: how many records have it, and where the first is."""

    problem: str
    column: str
    records: int
    value: float
    record: int
    """In the whole dataset."""
    file: str | None = None
    batch: int | None = None


class Audit:
    def __init__(self) -> None:
        self._findings: dict[tuple[str, str], Finding] = {}
        self._records = 0

    @property
    def findings(self) -> list[Finding]:
        return list(self._findings.values())

    def add(
        self, layout: FixedLayout, batch: pa.RecordBatch, file: str | None, at: int | None
    ) -> None:
        """`at` is the number of the stored batch in `file`."""
        for problem, column, doubtful, values in _doubts(layout, batch):
            if count := int(doubtful.sum()):
                row = int(doubtful.argmax())
                first = Finding(
                    problem, column, 0, float(values[row]), self._records + row, file, at
                )
                self._findings.setdefault((problem, column), first).records += count
        self._records += len(batch)


def _doubts(layout: FixedLayout, batch: pa.RecordBatch) -> Iterator[tuple[str, str, Array, Array]]:
    """For each rule: its name, its column, the rows that break it, and a value for each row."""
    training = Training(layout) if isinstance(layout, Layout) else None
    batch = training.applied(batch) if training else batch
    for column in layout.columns:
        if not column.dtype.startswith("float") or column.name in WITHHELD:
            continue
        name = column.name
        values = np.ma.filled(to_dense(name, batch[name]), 0).reshape(len(batch), -1)
        with np.errstate(invalid="ignore"):
            least, most = values.min(axis=1), values.max(axis=1)
            yield "NaN", name, np.isnan(most), most
            yield (
                "infinity",
                name,
                np.isinf(most) | np.isinf(least),
                np.where(np.isinf(most), most, least),
            )
            if training and name == "policy":
                sums = values.sum(axis=1, dtype=np.float64)
                is_off = training.policy_mask(batch) & (abs(sums - 1) > POLICY_TOLERANCE)
                yield "a negative share", name, least < 0, least
                yield "a sum other than 1", name, is_off, sums
            if training and name == "outcome":
                yield "a value outside -1 to 1", name, abs(most) > 1, most
