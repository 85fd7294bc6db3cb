"""The batches of a loop from any start. Nothing here remembers how far a loop has come."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any, Self

from interop.errors import InteropError, require_positive
from interop.loader.assemble import Picks
from interop.loader.buckets import Buckets
from interop.loader.feeds import Reader
from interop.loader.order import Order
from interop.loader.progress import Progress, Stage, running
from interop.records.dense import Array
from interop.threads import InOrder, read_ahead

Assemble = Callable[[Sequence[Picks]], Any]

_MOST_EMPTY_EPOCHS = 1000


@dataclass(frozen=True)
class Epochs:
    order: Order
    reader: Reader
    symmetries: Array
    batch_size: int
    drop_last: bool
    repeats: int | None
    threads: int
    buckets: Buckets | None = None
    together: int = 1
    """How many batches are made in one step. For small ones, the step costs more than the work."""

    def for_rank(self, rank: int, world_size: int) -> Self:
        require_positive("world_size", world_size)
        if not 0 <= rank < world_size:
            raise InteropError(f"rank must be from 0 to {world_size - 1}, not {rank}")
        return replace(self, order=replace(self.order, rank=rank, world_size=world_size))

    def with_window(self, blocks: int) -> Self:
        return replace(self, order=replace(self.order, window_blocks=blocks))

    def length(self, progress: Progress) -> int:
        """The batches of the running loop or else the next, from the start of its current epoch."""
        if self.repeats is None:
            raise TypeError("a loader that repeats for ever has no length")
        if progress.stage is Stage.LEFT:
            progress = progress.past_loop(self.repeats)
        return sum(self._batches_in(self.order.share(epoch)) for epoch in self._epochs(progress))

    def state(self, progress: Progress) -> dict[str, Any]:
        order = {name: value for name, value in asdict(self.order).items() if name != "rank"}
        order |= {"batch_size": self.batch_size, "symmetries": self.symmetries.tolist()}
        if self.buckets:
            order |= {"bucket": self.buckets.pool_batches, "drop_last": self.drop_last}
        order["world_size"] = progress.world_size or self.order.world_size
        return {"epoch": progress.epoch, "batch": progress.batch, "order": order}

    def require_order(self, state: Mapping[str, Any], own: Mapping[str, Any] | None = None) -> None:
        own = own or self.state(Progress())["order"]
        for name, value in {"follow": None, "bucket": None, **own}.items():
            if (saved := state["order"].get(name)) != value:
                raise InteropError(
                    f"the state was saved with {name} {saved}, but this loader has {value}, "
                    "so its order differs"
                )

    def batches(
        self, start: Progress, assemble: Assemble, worker: int = 0, workers: int = 1
    ) -> Generator[tuple[Progress, Any], None, None]:
        """Every `workers`-th batch of the loop, each after the progress that taking it makes."""
        skip, empty = (start.batch or 0) + worker, 0
        for epoch in self._epochs(start):
            share = self.order.share(epoch)
            count = self._batches_in(share)
            empty = 0 if count else empty + 1
            if self.repeats is None and empty == _MOST_EMPTY_EPOCHS:
                raise InteropError("an epoch has no batch, so repeating it would never end")
            if skip < count:
                with closing(self._made(epoch, share, skip, assemble, workers)) as made:
                    yield from zip(
                        running(epoch, skip + 1, workers), chain.from_iterable(made), strict=False
                    )
                skip += len(range(skip, count, workers)) * workers
            skip -= count

    def _made(
        self, epoch: int, share: int, first: int, assemble: Assemble, every: int
    ) -> Generator[Iterable[Any], None, None]:
        size, together = self.batch_size, self.together if every == 1 else 1
        with (
            closing(self._picks(epoch, share, first)) as picks,
            # More batches at once would push each other out of the processor's cache.
            closing(InOrder(assemble, self.threads, queued=0)) as pool,
        ):
            for made in pool.map(islice(self._grouped(picks, together), 0, None, every)):
                yield made.apart(size) if len(made) > size else [made]

    def _epochs(self, start: Progress) -> range:
        return range(start.epoch, start.past_loop(self.repeats).epoch)

    def _batches_in(self, records: int) -> int:
        return records // self.batch_size if self.drop_last else -(-records // self.batch_size)

    def _picks(self, epoch: int, share: int, first_batch: int) -> Generator[Picks, None, None]:
        def read() -> Generator[Picks, None, None]:
            skip = first_batch * self.batch_size
            for blocks, rows, indices in self.order.stretches(epoch, share, skip, self.buckets):
                symmetries = self.order.symmetries(epoch, indices, self.symmetries)
                yield Picks(self.reader.read(blocks), rows, indices, symmetries)

        return read_ahead([read()], min(self.threads, 2), items=1)

    def _grouped(self, stretches: Iterable[Picks], together: int) -> Iterator[Sequence[Picks]]:
        """The picks of some whole batches, or of one that straddles windows.

        Nothing here refers to a window once the next is being read, so its memory can serve again.
        """
        begun: list[Picks] = []
        yield from chain.from_iterable(map(partial(self._cut, begun, together), stretches))
        if begun and not self.drop_last:
            yield begun

    def _cut(self, begun: list[Picks], together: int, stretch: Picks) -> Iterator[Sequence[Picks]]:
        """Finishes the batch that is `begun`, and leaves in it what is over after the full ones."""
        (window, rows, indices, symmetries), size = stretch, self.batch_size
        head = -sum(len(picks.rows) for picks in begun) % size
        count, over = divmod(len(rows) - head, size)
        if head:
            begun.append(Picks(window, *(array[:head] for array in stretch[1:])))
            if count < 0:
                begun[-1] = begun[-1].detached()
                return
            yield begun.copy()
            begun.clear()
        end = head + count * size
        for at in range(head, end, together * size):
            taken = slice(at, min(at + together * size, end))
            yield [Picks(window, rows[taken], indices[taken], symmetries[taken])]
        if over:
            begun.append(Picks(window, *(array[-over:] for array in stretch[1:])).detached())
