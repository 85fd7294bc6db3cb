"""`Loader`."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict
from itertools import count, islice
from typing import Any

from numpy.typing import DTypeLike

from interop.errors import InteropError, require_choice, require_positive
from interop.loader.assemble import Assembler, Picks
from interop.loader.batch import Batch
from interop.loader.order import BLOCK, Order
from interop.loader.seekable import seekable
from interop.loader.symmetries import allowed_symmetries
from interop.loader.window import Window, WindowReader
from interop.records.dataset import Records
from interop.records.draws import require_share
from interop.records.training import LEGAL, Training
from interop.threads import InOrder, read_ahead

Assemble = Callable[[Sequence[Picks]], Batch]


class Loader:
    """Batches for training. Each `for` loop runs `repeats` epochs, and the next loop goes on.

    The same records and arguments give the same batches, whatever the files and `threads`.
    `docs/loader.md` describes every argument.
    """

    def __init__(
        self,
        records: Records,
        batch_size: int,
        shuffle: bool = True,
        symmetries: bool | Sequence[str] | None = None,
        seed: int = 0,
        threads: int = 1,
        *,
        sample: float = 1.0,
        repeats: int | None = 1,
        drop_last: bool = False,
        window: int | None = 65_536,
        dtype: DTypeLike = "float32",
        layout: str = "nchw",
        policy: str = "distribution",
        columns: Sequence[str] = (),
        rank: int = 0,
        world_size: int = 1,
    ) -> None:
        counts = {"batch_size": batch_size, "threads": threads, "world_size": world_size}
        for name, value in (counts | {"repeats": repeats, "window": window}).items():
            require_positive(name, 1 if value is None else value)
        require_share("sample", sample)
        require_choice("policy", policy, ("distribution", "argmax"))
        if not 0 <= rank < world_size:
            raise InteropError(f"rank must be from 0 to {world_size - 1}, not {rank}")

        self.records = records = seekable(records, threads)
        self._columns = [columns] if isinstance(columns, str) else list(columns)
        if Training(records.layout).has_marks:  # Then the legal moves come unasked.
            self._columns = [name for name in self._columns if name != LEGAL]
        for name in self._columns:
            require_choice("extra column", name, tuple(c.name for c in records.layout.extras))
        self._allowed = allowed_symmetries(records.layout, symmetries)
        self.assembler = Assembler(
            records.layout, dtype, layout.lower(), policy == "argmax", threads
        )
        self._reader = WindowReader(records, self._columns, policy == "argmax", threads)
        blocks = -(-(window or len(records) or 1) // BLOCK) if shuffle else 1
        self._order = Order(
            len(records), int(seed), bool(shuffle), sample, blocks, rank, world_size
        )
        self._batch_size, self._drop_last = batch_size, drop_last
        self._repeats, self._threads = repeats, threads
        self._whole: Window | None = None
        self._epoch = self._batch = 0
        self._resuming = False

    def __iter__(self) -> Iterator[Batch]:
        return self.batches(self.assembler.expanded)

    def __len__(self) -> int:
        """The batches that a loop from the start of the current epoch gives."""
        if self._repeats is None:
            raise TypeError("a loader that repeats for ever has no length")
        return sum(self._batches_in(self._order.share(epoch)) for epoch in self._epochs())

    def set_epoch(self, epoch: int) -> None:
        """Have the next loop start this epoch, unless it is to resume within it."""
        if epoch < 0:
            raise InteropError(f"epochs count from 0, found {epoch}")
        if not (self._resuming and epoch == self._epoch):
            self._epoch, self._batch = epoch, 0

    def state_dict(self) -> dict[str, Any]:
        """The position after the last batch handed out, as plain JSON values."""
        return {"epoch": self._epoch, "batch": self._batch, "order": self._settings()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Have the next loop go on from there. Any rank's state serves every rank."""
        for name, value in self._settings().items():
            if (saved := state["order"].get(name)) != value:
                raise InteropError(
                    f"the state was saved with {name} {saved}, but this loader has {value}, "
                    "so its order differs"
                )
        self._epoch, self._batch, self._resuming = state["epoch"], state["batch"], True

    def batches(self, assemble: Assemble, worker: int = 0, workers: int = 1) -> Iterator[Batch]:
        """Every `workers`-th batch of the loop. `interop.pytorch` builds on this."""
        if not self._resuming:
            self._batch = 0
        self._resuming = False
        for epoch in self._epochs():
            share, first = self._order.share(epoch), self._batch
            if self._repeats is None and not self._batches_in(
                len(self.records) // self._order.world_size
            ):
                raise InteropError("an epoch has no batch, so repeating it would never end")
            with closing(self._picks(epoch, share, first)) as picks:
                mine = islice(self._grouped(picks), worker, None, workers)
                with closing(InOrder(assemble, self._threads)) as pool:
                    for batch in pool.map(mine):
                        self._batch += workers
                        yield batch
            self._epoch, self._batch = epoch + 1, 0

    def _epochs(self) -> Iterable[int]:
        if self._repeats is None:
            return count(self._epoch)
        return range(self._epoch, (self._epoch // self._repeats + 1) * self._repeats)

    def _batches_in(self, records: int) -> int:
        return records // self._batch_size if self._drop_last else -(-records // self._batch_size)

    def _settings(self) -> dict[str, Any]:
        order = {name: value for name, value in asdict(self._order).items() if name != "rank"}
        return order | {"batch_size": self._batch_size, "symmetries": self._allowed.tolist()}

    def _picks(self, epoch: int, share: int, first_batch: int) -> Generator[Picks, None, None]:
        def read() -> Generator[Picks, None, None]:
            for blocks, rows, indices in self._order.stretches(
                epoch, share, first_batch * self._batch_size
            ):
                window = self._whole or self._reader.read(blocks)
                if len(window.outcome) == len(self.records):
                    self._whole = window
                yield Picks(
                    window, rows, indices, self._order.symmetries(epoch, indices, self._allowed)
                )

        return read_ahead([read()], min(self._threads, 2), items=1)

    def _grouped(self, stretches: Iterable[Picks]) -> Iterator[list[Picks]]:
        """The picks of each batch, which may straddle windows."""
        parts: list[Picks] = []
        room = self._batch_size
        for window, *arrays in stretches:
            at = 0
            while at < len(arrays[0]):
                parts.append(Picks(window, *(array[at : at + room] for array in arrays)))
                at, room = at + room, room - len(parts[-1].rows)
                if not room:
                    yield parts
                    parts, room = [], self._batch_size
        if parts and not self._drop_last:
            yield parts
