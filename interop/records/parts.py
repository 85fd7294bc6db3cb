"""The pieces that a lazy dataset is read in, and finding a record among them."""

import os
from bisect import bisect_right
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from threading import Lock, local
from typing import Any, NamedTuple, Self

import pyarrow as pa

from interop.errors import InteropError, attributed_to


class Skipped(NamedTuple):
    """What a reader yields in place of bad records that it was told to drop."""

    records: int
    reason: str


def nothing_kept(skipped: int, reason: str) -> InteropError:
    return InteropError(f"no record is left after skipping {skipped:,}; first {reason}")


class Part:
    """Consecutive records that can be read on their own, any number of times, on any thread.

    `count` is for formats that know their length without reading the records, and `made_from`
    for a selection from other parts.
    """

    def __init__(
        self,
        source: object,
        read: Callable[[], Iterable[pa.RecordBatch | Skipped]],
        count: Callable[[], int] | None = None,
        made_from: Sequence["Part"] = (),
    ) -> None:
        self.source, self._made_from = str(source), made_from
        self.opened_with: Sequence[Any] = ()
        """All the files and exports of the call that opened it."""
        self.has_checksums = self.is_stored_batch = False
        self.numbers_games = False
        """Whether its `game` column only counts the games as they come, and so names none."""
        self.written_ns: Callable[[], int] | None = None
        """Tells when its last record was written."""
        self.fetch: Callable[[Collection[str]], pa.RecordBatch] | None = None
        """Gives only those columns, as they are stored, in memory that no file's change affects."""
        self.skipped = 0
        self.first_skip: str | None = None
        self._read, self._count = read, count
        self._rows: int | None = None

    @classmethod
    def holding(cls, batch: pa.RecordBatch) -> Self:
        return cls("memory", lambda: [batch], lambda: batch.num_rows)

    def mapped(self, change: Callable[[pa.RecordBatch], pa.RecordBatch]) -> "Part":
        """The same records, each batch changed."""

        def read() -> Iterator[pa.RecordBatch | Skipped]:
            for item in self._read():
                with attributed_to(self.source):
                    changed = item if isinstance(item, Skipped) else change(item)
                yield changed

        part = Part(self.source, read, self._count, self._made_from)
        part.opened_with, part.numbers_games = self.opened_with, self.numbers_games
        part.written_ns = self.written_ns
        return part

    @property
    def origins(self) -> list["Part"]:
        """The parts that read the files."""
        return [origin for part in self._made_from for origin in part.origins] or [self]

    @property
    def knows_its_length(self) -> bool:
        return self._count is not None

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
    """Random access. Parts are counted only as far as needed, and each thread keeps its place."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self._parts = parts
        self._starts = [0]
        self._lock = Lock()
        self._local = local()

    def count(self, enough: float = float("inf")) -> int:
        """The number of records, or any number above `enough` if there are that many."""
        with self._lock:
            while self._starts[-1] <= enough and len(self._starts) <= len(self._parts):
                self._starts.append(self._starts[-1] + self._parts[len(self._starts) - 1].rows)
            return self._starts[-1]

    def spans(self, blocks: Sequence[range]) -> dict[int, list[slice]]:
        self.count(blocks[-1].stop - 1 if blocks else 0)
        found: dict[int, list[slice]] = {}
        for block in blocks:
            at = block.start
            while at < block.stop:
                part = bisect_right(self._starts, at) - 1
                first, end = self._starts[part], min(self._starts[part + 1], block.stop)
                rows, start = found.setdefault(part, []), at - first
                if rows and rows[-1].stop == start:
                    start = rows.pop().start
                rows.append(slice(start, end - first))
                at = end
        return found

    def seek(self, index: int) -> tuple[int, pa.RecordBatch]:
        """The batch that holds record `index`, after the index of its first record."""
        if not 0 <= index < self.count(index):
            raise IndexError(f"no such record: there are {self.count()}")
        part = bisect_right(self._starts, index) - 1
        # The place is taken out while reading, so that a failure leaves none. A forked process
        # cannot use its parent's, since they would share the position of an open file.
        place: _Place | None = vars(self._local).pop("place", None)
        if not place or (place.process, place.part) != (os.getpid(), part) or index < place.first:
            following = self._parts[part].batches()
            place = _Place(os.getpid(), part, self._starts[part], next(following), following)
        while (end := place.first + place.batch.num_rows) <= index:
            place = place._replace(first=end, batch=next(place.following))
        self._local.place = place
        return place.first, place.batch


class _Place(NamedTuple):
    process: int
    part: int
    first: int
    batch: pa.RecordBatch
    following: Iterator[pa.RecordBatch]
