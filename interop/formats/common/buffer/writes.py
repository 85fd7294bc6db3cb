"""A buffer's writes at one moment, in the order of their times, and views of the newest."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from interop.errors import InteropError, attributed_to
from interop.formats.common.buffer.index import Entries, sound_entries
from interop.formats.common.buffer.marker import read_marker
from interop.formats.common.buffer.segments import Segment, segments_of
from interop.records.layout import PLANE_DTYPES, Layout, widest

View = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Writes:
    folder: Path
    layout: Layout
    segments: list[Segment]
    entries: Entries
    owners: NDArray[np.int64]
    """The number of each entry's segment."""
    skipped: int = 0
    """The records of the first write that do not count."""

    @classmethod
    def of(cls, folder: Path) -> Self:
        return cls.with_copies(folder).distinct()

    @classmethod
    def with_copies(cls, folder: Path) -> Self:
        """A write is there once for each segment that holds it."""
        layout = read_marker(folder)
        with attributed_to(folder):
            segments = segments_of(folder)
            entries, owners = sound_entries(
                [each.index for each in segments],
                [each.content.size for each in segments],
                [each.name for each in segments],
            )
        dtype = widest([layout.planes.dtype, PLANE_DTYPES[entries["planes"].max(initial=0)]])
        order = np.lexsort((entries["writer"], entries["time"]))
        return cls(folder, layout.with_planes(dtype), segments, entries[order], owners[order])

    def __getitem__(self, chosen: Any) -> Self:
        return replace(self, entries=self.entries[chosen], owners=self.owners[chosen], skipped=0)

    def distinct(self) -> Self:
        times, writers = self.entries["time"], self.entries["writer"]
        is_first = np.ones(len(times), bool)
        is_first[1:] = (times[1:] != times[:-1]) | (writers[1:] != writers[:-1])
        return self[is_first]

    def since(self, time: int, writer: int) -> Self:
        times, writers = self.entries["time"], self.entries["writer"]
        return self[(times > time) | ((times == time) & (writers >= writer))]

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        """The number of each write's first record, and then the count of records."""
        return np.append(0, np.cumsum(self.entries["rows"], dtype=np.int64)) - self.skipped

    @property
    def records(self) -> int:
        return int(self.starts[-1])

    def newest(self, records: int) -> Self:
        if records >= self.records:
            return self
        first = self.records - records
        write = int(np.searchsorted(self.starts, first, "right")) - 1
        return replace(self[write:], skipped=first - int(self.starts[write]))

    def view(self) -> View:
        """Plain JSON by which `viewed` finds the same records again."""
        pairs = self.entries[["writer", "time"]].tolist()
        first = [pairs[0][1], f"{pairs[0][0]:016x}", self.skipped] if pairs else None
        writers = {f"{writer:016x}": time for writer, time in sorted(dict(pairs).items())}
        return {"records": self.records, "first": first, "writers": writers}

    def viewed(self, view: View) -> Self | None:
        """None if some of its records have been retired."""
        try:
            if view["first"] is None:
                return self[:0]
            (time, writer, row), records = view["first"], view["records"]
            first, row = (int(time), int(writer, 16)), int(row)
            lasts = {int(writer, 16): int(last) for writer, last in view["writers"].items()}
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise InteropError(f"expected the view of a buffer, found {view!r:.120}") from error
        later = self.since(*first)
        writers, which = np.unique(later.entries["writer"], return_inverse=True)
        limits = np.array([lasts.get(writer, -1) for writer in writers.tolist()], np.float64)
        found = replace(later[later.entries["time"] <= limits[which]], skipped=row)
        is_whole = found.entries[["time", "writer"]][:1].tolist() == [first]
        is_whole = is_whole and 0 <= row < found.entries["rows"][0] and found.records == records
        return found if is_whole else None
