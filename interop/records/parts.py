"""The pieces that a lazy dataset is read in, and finding a record among them."""

from bisect import bisect_right
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from threading import Lock
from typing import NamedTuple, Self

import pyarrow as pa

from interop.errors import InteropError


class Skipped(NamedTuple):
    """What a reader yields in place of bad records that it was told to drop."""

    records: int
    reason: str


class Part:
    """Consecutive records that can be read on their own, any number of times, on any thread.

    `count` is for formats that know their length without reading the records.
    """

    def __init__(
        self,
        source: object,
        read: Callable[[], Iterable[pa.RecordBatch | Skipped]],
        count: Callable[[], int] | None = None,
    ) -> None:
        self.source = str(source)
        self.skipped = 0
        self.first_skip: str | None = None
        self._read, self._count = read, count
        self._rows: int | None = None

    @classmethod
    def holding(cls, batch: pa.RecordBatch) -> Self:
        return cls("memory", lambda: [batch], lambda: batch.num_rows)

    @property
    def rows(self) -> int:
        if self._rows is None:
            self._rows = self._count() if self._count else sum(map(len, self.batches()))
        return self._rows

    def batches(self) -> Generator[pa.RecordBatch, None, None]:
        rows, skipped, first_skip = 0, 0, None
        for item in self._read():
            if isinstance(item, Skipped):
                skipped += item.records
                first_skip = first_skip or item.reason
            elif item.num_rows:
                rows += item.num_rows
                yield item
        if self._rows not in (None, rows):
            raise InteropError(
                f"{self.source}: it had {self._rows} records and now has {rows}; open it again"
            )
        self._rows, self.skipped, self.first_skip = rows, skipped, first_skip


class Cursor:
    """Random access. Parts are counted only as far as needed, and the last batch is kept."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self._parts = parts
        self._starts = [0]
        self._lock = Lock()
        self._part = self._first = self._end = -1
        self._batch: pa.RecordBatch = None
        self._following: Iterator[pa.RecordBatch] = iter(())

    def count(self, enough: float = float("inf")) -> int:
        """The number of records, or any number above `enough` if there are that many."""
        with self._lock:
            while self._starts[-1] <= enough and len(self._starts) <= len(self._parts):
                self._starts.append(self._starts[-1] + self._parts[len(self._starts) - 1].rows)
            return self._starts[-1]

    def seek(self, index: int) -> tuple[int, pa.RecordBatch]:
        """The batch that holds record `index`, after the index of its first record."""
        if not 0 <= index < self.count(index):
            raise IndexError(f"no such record: there are {self.count()}")
        with self._lock:
            part = bisect_right(self._starts, index) - 1
            if part != self._part or index < self._first:
                self._following = self._parts[part].batches()
                self._end = self._starts[part]
            self._part = -1  # If reading fails, the next call starts afresh.
            while self._end <= index:
                self._batch = next(self._following)
                self._first, self._end = self._end, self._end + self._batch.num_rows
            self._part = part
            return self._first, self._batch
