"""`Loader`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

from numpy.typing import DTypeLike

from interop.errors import require_choice, require_positive
from interop.loader.assemble import Assembler
from interop.loader.batch import Batch
from interop.loader.epochs import Epochs
from interop.loader.order import BLOCK, Order
from interop.loader.progress import Progress
from interop.loader.seekable import seekable
from interop.loader.symmetries import allowed_symmetries
from interop.loader.window import WindowReader
from interop.records.dataset import Records
from interop.records.draws import require_share


class Loader:
    """Batches for training. Each `for` loop runs `repeats` epochs, and no loop repeats another.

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
        counts = {"batch_size": batch_size, "threads": threads}
        for name, value in (counts | {"repeats": repeats, "window": window}).items():
            require_positive(name, 1 if value is None else value)
        require_share("sample", sample)
        require_choice("policy", policy, ("distribution", "argmax"))

        self.records = records = seekable(records, threads)
        names, argmax = [columns] if isinstance(columns, str) else columns, policy == "argmax"
        reader = WindowReader(records, names, argmax, threads)
        allowed = allowed_symmetries(records.layout, symmetries)
        self.assembler = Assembler(records.layout, dtype, layout.lower(), argmax, threads)
        blocks = -(-(window or len(records) or 1) // BLOCK) if shuffle else 1
        order = Order(len(records), int(seed), bool(shuffle), sample, blocks, 0, 1)
        epochs = Epochs(order, reader, allowed, batch_size, drop_last, repeats, threads)
        self.epochs = epochs.for_rank(rank, world_size)
        self._progress = Progress()

    def __iter__(self) -> Iterator[Batch]:
        # A loop reports its progress until a later loop, an epoch or a state takes its place.
        reported = self._progress
        start = reported.next_loop(self.epochs.repeats)

        def report(progress: Progress) -> None:
            nonlocal reported
            if self._progress is reported:
                self._progress = reported = progress

        try:
            with closing(self.epochs.batches(start, self.assembler.expanded)) as batches:
                for progress, batch in batches:
                    report(progress)
                    yield batch
            report(start.past_loop(self.epochs.repeats))
        finally:
            report(reported.left())

    def __len__(self) -> int:
        """The batches of the running loop or else the next, from the start of its current epoch."""
        return self.epochs.length(self._progress)

    def set_epoch(self, epoch: int) -> None:
        """Have the next loop start this epoch, unless it is to resume within it."""
        self._progress = self._progress.at_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """The position after the last batch handed out, as plain JSON values."""
        return self.epochs.state(self._progress)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Have the next loop go on from there. Any rank's state serves every rank."""
        self.epochs.require_order(state)
        self._progress = Progress.of_state(state)
