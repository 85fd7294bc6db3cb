"""The part of a dataset that is shown, and the larger part that is charted."""

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from interop.errors import InteropError
from interop.view.text import span

if TYPE_CHECKING:
    import pyarrow as pa

    from interop.records.dataset import Records
from interop.records.table import Progress


class Window:
    """Of the stretches of `charts` items, the one that holds `start` is charted. 0 means all."""

    def __init__(self, source: str, noun: str, start: int, count: int, charts: int = 0) -> None:
        self.source, self.noun, self.shown = source, noun, range(start, start + count)
        first = start - start % charts if charts else 0
        self.charted = range(first, first + charts if charts else sys.maxsize)
        self.total: int | None = None

    def show_at_most(self, count: int) -> None:
        self.shown = self.shown[: max(count, 1)]

    def sweep(
        self, batches: Iterable["pa.RecordBatch"], at: int = 0
    ) -> Iterator[tuple["pa.RecordBatch", "pa.RecordBatch"]]:
        """The rows to show and the rows to chart, reading no further than they go.

        `at` is the number of the first row.
        """
        for batch in batches:
            yield _within(self.shown, batch, at), _within(self.charted, batch, at)
            at += batch.num_rows
            if at > max(self.shown.stop, self.charted.stop):
                return
        self.end_at(at)

    def end_at(self, total: int) -> None:
        if self.shown.start >= max(total, 1):
            raise no_such(self.source, self.noun, self.shown.start, total)
        self.total = total
        self.shown, self.charted = (
            range(each.start, min(each.stop, total)) for each in (self.shown, self.charted)
        )

    def scope(self, charts: bool = True) -> str:
        if not self.shown:
            return f"There are no {self.noun}s."
        text = f"The page holds {span(self.noun, self.shown, self.total)}."
        if charts:
            text += f" The charts cover {span(self.noun, self.charted, self.total)}."
        return text if self.total is not None else f"{text} More follow, which were not counted."


def no_such(source: str, noun: str, number: int, total: int) -> InteropError:
    held = f"they are numbered from 0 to {total - 1:,}" if total else f"it has no {noun}s"
    return InteropError(f"{source}: there is no {noun} {number:,}; {held}")


def batches_near(
    records: "Records", wanted: int, progress: "Progress | None" = None
) -> tuple[Iterator["pa.RecordBatch"], int]:
    """Batches from record `wanted` or before it, and the number of their first record.

    Unlike a slice, this does not count the whole dataset, which may mean reading it.
    """
    at = passed = 0
    for part in records.parts:
        if not part.knows_its_length or at + part.rows > wanted:
            break
        at, passed = at + part.rows, passed + 1
    return type(records)(records.layout, records.parts[passed:]).batches(progress=progress), at


def _within(numbers: range, batch: "pa.RecordBatch", at: int) -> "pa.RecordBatch":
    first, stop = (min(max(end - at, 0), len(batch)) for end in (numbers.start, numbers.stop))
    return batch.slice(first, stop - first)
