"""Epochs over a replay buffer's newest records, which are looked up as each one starts."""

from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, Self

from interop.api.buffers import local_buffer
from interop.errors import InteropError
from interop.formats.common.buffer.reader import Opened, records_of
from interop.formats.common.buffer.writes import Writes
from interop.loader.epochs import Assemble, Epochs
from interop.loader.feeds import Reader
from interop.loader.order import Order
from interop.loader.progress import Progress, Stage
from interop.records.dataset import Records
from interop.records.table import Table


def opened_buffer(source: Any) -> Opened:
    """From its folder or its records, but with none of them, so that it keeps no file alive."""
    if not isinstance(source, Table):
        source = records_of(Writes.of(local_buffer(source)))
    if not isinstance(opened := source.reopen, Opened):
        raise InteropError("follow= needs a replay buffer as it was opened; give its folder")
    return replace(opened, writes=replace(opened.writes[:0], segments=[]))


@dataclass(frozen=True)
class Following:
    """Stands in for `Epochs`."""

    settings: Epochs
    """Its count of records and its reader are replaced for each epoch."""
    opened: Opened
    follow: int
    reader_of: Callable[[Records], Reader]

    @property
    def order(self) -> Order:
        return self.settings.order

    @property
    def repeats(self) -> int | None:
        return self.settings.repeats

    def for_rank(self, rank: int, world_size: int) -> Self:
        return replace(self, settings=self.settings.for_rank(rank, world_size))

    def with_window(self, blocks: int) -> Self:
        return replace(self, settings=self.settings.with_window(blocks))

    def length(self, progress: Progress) -> int:
        view = None if progress.stage is Stage.LEFT else progress.view
        records = view["records"] if view else self._now().records
        order = replace(self.order, records=min(records, self.follow))
        return replace(self.settings, order=order).length(progress)

    def state(self, progress: Progress) -> dict[str, Any]:
        state = self.settings.state(progress)
        state["order"] |= {"records": None, "follow": self.follow}
        return state | ({"view": progress.view} if progress.view else {})

    def require_order(self, state: Mapping[str, Any]) -> None:
        self.settings.require_order(state, self.state(Progress())["order"])

    def batches(
        self, start: Progress, assemble: Assemble, worker: int = 0, workers: int = 1
    ) -> Generator[tuple[Progress, Any], None, None]:
        skip, view = (start.batch or 0) + worker, start.view
        for epoch in range(start.epoch, start.past_loop(self.repeats).epoch):
            writes = self._now().viewed(view) if view else self._newest()
            view = None
            if writes is None:  # Some of the epoch's records have been retired.
                skip = worker
                continue
            epochs, seen = self._over(writes), writes.view()
            first = Progress(Stage.LOADED, epoch, skip)
            with closing(epochs.batches(first, assemble, 0, workers)) as batches:
                for progress, batch in batches:
                    yield progress._replace(view=seen), batch
                    skip += workers
            if not (count := epochs.length(first)) and self.repeats is None:
                raise InteropError("an epoch has no batch, so repeating it would never end")
            skip -= count

    def _now(self) -> Writes:
        return Writes.of(self.opened.writes.folder)

    def _newest(self) -> Writes:
        writes = self._now().newest(self.follow)
        if not writes.records:
            raise InteropError(f"{writes.folder}: it has no records yet; wait for a first game")
        if self.order.world_size > 1 and writes.records < self.follow:
            raise InteropError(
                f"{writes.folder}: it has {writes.records:,} records, and ranks get equal shares "
                f"only once it has the {self.follow:,} that they follow; wait, or follow fewer"
            )
        return writes

    def _over(self, writes: Writes) -> Epochs:
        first = self.opened.writes.layout
        if writes.layout.with_planes(first.planes.dtype) != first:
            raise InteropError(f"{writes.folder}: it is now another buffer; make a new loader")
        reader = self.reader_of(records := replace(self.opened, writes=writes)())
        order = replace(self.order, records=len(records))
        return replace(self.settings, order=order, reader=reader, repeats=1)
