"""A buffer's writes as lazy records."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from interop.errors import BadRecordError, DamagedFileError, InteropError, attributed_to
from interop.formats.common.buffer.writes import View, Writes
from interop.formats.common.tables import ARROW_DAMAGE
from interop.records.cells import record_checksums
from interop.records.conform import conform
from interop.records.dataset import Records
from interop.records.dense import to_dense
from interop.records.layout import CHECKSUM, PLANE_DTYPES, Layout
from interop.records.parts import Part, Skipped
from interop.records.rebatch import joined
from interop.records.rows import take

_WAY_OUT = "Drop what is damaged with --skip-bad (skip_bad=True)"


class _Run(NamedTuple):
    """Consecutive records that lie in one stored batch."""

    owner: int
    position: int
    size: int
    planes: int
    row: int
    rows: int


def records_of(writes: Writes, skip_bad: bool = False, checksums: bool = True) -> Records:
    reader = Reader(writes, skip_bad, checksums)
    parts = []
    for start, stop in pairwise(reader.cuts()):
        count = None if skip_bad else partial(int, stop - start)
        parts.append(part := Part(writes.folder, partial(reader.read, start, stop), count))
        last = writes.entries[np.searchsorted(writes.starts, stop) - 1]
        part.has_checksums, part.written_ns = True, partial(int, int(last["time"]) * 1000)
    records = Records(writes.layout, parts)
    records.reopen = Opened(writes, skip_bad, checksums)
    return records


@dataclass(frozen=True)
class Opened:
    """Calling it gives the same records in any process, however the buffer has grown."""

    writes: Writes
    skip_bad: bool
    checksums: bool

    def __call__(self) -> Records:
        return records_of(self.writes, self.skip_bad, self.checksums)

    def __reduce__(self) -> tuple[object, ...]:
        folder, view = self.writes.folder, self.writes.view()
        return partial, (_viewed, folder, view, self.skip_bad, self.checksums)


def _viewed(folder: Path, view: View, skip_bad: bool, checksums: bool) -> Records:
    if (writes := Writes.of(folder).viewed(view)) is None:
        raise InteropError(f"{folder}: some of these records have been retired; open it again")
    return records_of(writes, skip_bad, checksums)


class Reader:
    def __init__(self, writes: Writes, skip_bad: bool, checksums: bool) -> None:
        self._writes, self._skip_bad, self._checksums = writes, skip_bad, checksums
        self._layouts = [writes.layout.with_planes(dtype) for dtype in PLANE_DTYPES]
        entries, owners = writes.entries, writes.owners
        follows = (owners[1:] == owners[:-1]) & (np.diff(entries["position"]) == 0)
        follows &= entries["row"][1:] == entries["row"][:-1] + entries["rows"][:-1]
        self._heads = np.flatnonzero(np.append(True, ~follows))[: len(entries)]
        """The first write of each run."""
        self._starts = np.append(writes.starts[self._heads], writes.records)

    def cuts(self) -> list[int]:
        """Where parts start and end. Small runs share one, and only large ones are cut."""
        rows, end = self._writes.layout.batch_rows, self._writes.records
        cuts = [0]
        while (at := cuts[-1]) < end:
            edge = int(self._starts[np.searchsorted(self._starts, at + rows, "right") - 1])
            cuts.append(edge if edge > at else at + rows)
        return cuts

    def read(self, start: int, stop: int) -> Iterator[pa.RecordBatch | Skipped]:
        stored: dict[tuple[int, ...], pa.RecordBatch] = {}
        for planes, runs in groupby(self._runs(start, stop), lambda run: run.planes):
            pieces = []
            for run in runs:
                try:
                    pieces.append(self._piece(run, stored))
                except DamagedFileError as error:
                    if not self._skip_bad:
                        raise DamagedFileError(f"{error}. {_WAY_OUT}") from error
                    yield Skipped(run.rows, str(error))
            # Segments may differ in whether they have checksums, and where.
            for _, alike in groupby(pieces, lambda piece: piece.schema.get_field_index(CHECKSUM)):
                batch = joined(list(alike))
                yield from self._verified(self._layouts[planes], batch, start)
                start += len(batch)

    def _runs(self, start: int, stop: int) -> Iterator[_Run]:
        first = np.searchsorted(self._starts, start, "right") - 1
        end = np.searchsorted(self._starts, stop)
        heads, edges = self._heads[first:end], self._starts[first : end + 1].tolist()
        places = self._writes.entries[heads][["position", "size", "planes", "row"]].tolist()
        owners = self._writes.owners[heads].tolist()
        for owner, (position, size, planes, row), (a, b) in zip(
            owners, places, pairwise(edges), strict=True
        ):
            row += max(start - a, 0)
            yield _Run(owner, position, size, planes, row, min(b, stop) - max(a, start))

    def _piece(self, run: _Run, stored: dict[tuple[int, ...], pa.RecordBatch]) -> pa.RecordBatch:
        segment = self._writes.segments[run.owner]
        try:
            if (batch := stored.get(run[:4])) is None:
                batch = segment.batch(self._layouts[run.planes], run.position, run.size)
                batch.validate(full=True)
                stored[run[:4]] = batch
            if run.row + run.rows > len(batch):
                raise pa.ArrowInvalid(f"its index lists more than its {len(batch):,} records")
        except (InteropError, OSError, EOFError, *ARROW_DAMAGE):
            where = f"{segment.path}: the batch at byte {run.position:,}"
            with attributed_to(where, EOFError, *ARROW_DAMAGE):
                raise
        return batch if run.rows == len(batch) else batch.slice(run.row, run.rows)

    def _verified(
        self, layout: Layout, stored: pa.RecordBatch, first: int
    ) -> Iterator[pa.RecordBatch | Skipped]:
        with attributed_to(self._writes.folder):
            batch = conform(layout, stored)
        if self._checksums and CHECKSUM in stored.schema.names:
            differs = to_dense(CHECKSUM, stored[CHECKSUM]) != record_checksums(layout, batch)
            if (changed := np.ma.filled(differs, False)).any():
                cause = f"its values do not match its checksum. {_WAY_OUT}"
                record = first + int(changed.argmax())
                error = BadRecordError(str(self._writes.folder), record, cause)
                if not self._skip_bad:
                    raise error
                yield Skipped(int(changed.sum()), str(error))
                batch = take(layout, batch, ~changed)
        yield batch
