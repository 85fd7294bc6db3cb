"""Finding the records that were written last."""

from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa

from interop.records.parts import Part


def newest(parts: Sequence[Part], records: int) -> list[Part]:
    """The parts of the last `records`, oldest first. Older parts are not even counted."""
    times = [part.written_ns() for part in parts if part.written_ns]
    if len(times) == len(parts):
        parts = [parts[at] for at in sorted(range(len(parts)), key=times.__getitem__)]
    kept: list[Part] = []
    for part in reversed(parts):
        if not records:
            break
        kept.append(part if part.rows <= records else _tail(part, records))
        records -= kept[-1].rows
    return kept[::-1]


def _tail(part: Part, records: int) -> Part:
    def read() -> Iterator[pa.RecordBatch]:
        skip = part.rows - records
        for batch in part.batches():
            yield batch[max(skip, 0) :]
            skip -= len(batch)

    tail = Part(part.source, read, partial(int, records), [part])
    tail.written_ns = part.written_ns
    return tail
