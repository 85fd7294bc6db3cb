"""Cutting and joining batches to a wanted size."""

from collections.abc import Iterable, Iterator

import pyarrow as pa


class Rebatcher:
    """Gives batches of exactly `size` rows, and a shorter last one. Only joining copies."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._held: list[pa.RecordBatch] = []
        self._rows = 0

    def add(self, batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        while batch.num_rows:
            room = self._size - self._rows
            head, batch = batch[:room], batch[room:]
            self._held.append(head)
            self._rows += head.num_rows
            if self._rows == self._size:
                yield from self.flush()

    def flush(self) -> Iterator[pa.RecordBatch]:
        held, self._held, self._rows = self._held, [], 0
        if held:
            yield held[0] if len(held) == 1 else pa.concat_batches(held)


def rebatch(batches: Iterable[pa.RecordBatch], rows: int) -> Iterator[pa.RecordBatch]:
    rebatcher = Rebatcher(rows)
    for batch in batches:
        yield from rebatcher.add(batch)
    yield from rebatcher.flush()
