"""`Loader`."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import partial
from typing import Any, Literal

from numpy.typing import DTypeLike

from interop.errors import InteropError, require_positive
from interop.loader.buckets import POOL_BATCHES, Buckets
from interop.loader.epochs import Epochs
from interop.loader.feeds import as_table, feed_of
from interop.loader.following import Following, opened_buffer
from interop.loader.order import BLOCK, SEQUENCE_WINDOW, Order, default_window
from interop.loader.progress import Progress
from interop.loader.reading import WindowReader
from interop.loader.seekable import seekable
from interop.loader.symmetries import Columns, Wanted
from interop.records.dataset import Records
from interop.records.draws import require_share
from interop.records.layout import FixedLayout
from interop.records.table import Table
from interop.sequences.dataset import Sequences
from interop.storage.listing import Paths

_STEP_VALUES, _MOST_TOGETHER = 1 << 20, 16


class Loader:
    """Batches for training. Each `for` loop runs `repeats` epochs, and no loop repeats another.

    `data` is examples, records or sequences, or a path to any of them. The same data and arguments
    give the same batches, whatever the files and `threads`. `docs/loader.md` has every argument.

        for batch in interop.Loader("digits.arrow", 64):
            x, y = batch.inputs["x"], batch.targets["y"]
    """

    def __init__(
        self,
        data: Table[Any] | Paths,
        batch_size: int,
        shuffle: bool = True,
        symmetries: Wanted = None,
        seed: int = 0,
        threads: int = 1,
        *,
        sample: float = 1.0,
        repeats: int | None = 1,
        drop_last: bool = False,
        window: int | Literal["auto"] | None = "auto",
        dtype: DTypeLike = "float32",
        layout: str | None = None,
        policy: str = "distribution",
        columns: Columns = (),
        bucket: int | None = None,
        follow: int | None = None,
        rank: int = 0,
        world_size: int = 1,
    ) -> None:
        self._is_window_free = window == "auto" and bool(shuffle)
        stated = None if window == "auto" else window
        counts = {"batch_size": batch_size, "threads": threads, "repeats": repeats}
        for name, value in (counts | {"window": stated, "follow": follow}).items():
            require_positive(name, 1 if value is None else value)
        require_share("sample", sample)

        opened = opened_buffer(data) if follow else None
        self.data = data = opened() if opened else seekable(as_table(data), threads)
        names = [columns] if isinstance(columns, str) else columns
        reader, self.assembler, allowed = feed_of(
            data, symmetries, dtype, layout, policy, names, threads
        )
        rows = _default_window(data) if window == "auto" else window or follow or len(data) or 1
        blocks = -(-rows // BLOCK) if shuffle else 1
        order = Order(len(data), int(seed), bool(shuffle), sample, blocks, 0, 1)
        buckets = _buckets(data, bucket, batch_size, drop_last) if shuffle else None
        settings = batch_size, drop_last, repeats, threads, buckets, _together(data, batch_size)
        epochs = Epochs(order, reader, allowed, *settings)
        self.epochs: Epochs | Following = epochs.for_rank(rank, world_size)
        if opened and follow:
            reader_of = partial(_reader_of, list(names), policy == "argmax", threads)
            self.epochs = Following(self.epochs, opened, follow, reader_of)
        self._progress = Progress()

    def __iter__(self) -> Iterator[Any]:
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
        epochs = self.epochs_for(state["order"].get("window_blocks"))
        epochs.require_order(state)
        self.epochs, self._progress = epochs, Progress.of_state(state)

    def epochs_for(self, saved_blocks: object) -> Epochs | Following:
        """A window that was left to the default gives way to that of a saved state."""
        if self._is_window_free and isinstance(saved_blocks, int) and saved_blocks > 0:
            return self.epochs.with_window(saved_blocks)
        return self.epochs


def _default_window(data: Table[Any]) -> int:
    if not isinstance(layout := data.layout, FixedLayout):
        return SEQUENCE_WINDOW
    trained = (*layout.roles.inputs, *layout.roles.targets)
    return default_window(sum(layout.named[name].cell_bytes for name in trained))


def _together(data: Table[Any], batch_size: int) -> int:
    """Sequences are padded batch by batch. Others share memory, so a kept one keeps the rest."""
    if not isinstance(layout := data.layout, FixedLayout):
        return 1
    values = sum(column.size for column in layout.trained) * batch_size
    return min(max(_STEP_VALUES // values, 1), _MOST_TOGETHER)


def _reader_of(columns: list[str], argmax: bool, threads: int, records: Records) -> WindowReader:
    return WindowReader(seekable(records, threads), columns, argmax, threads)


def _buckets(
    data: Table[Any], pool: int | None, batch_size: int, drop_last: bool
) -> Buckets | None:
    if pool and (pool < 0 or not isinstance(data, Sequences)):
        raise InteropError(f"bucket is 0 or more batches of sequences, not {pool} of {data!r:.40}")
    if pool == 0 or not isinstance(data, Sequences):
        return None
    return Buckets(data.longest, pool or POOL_BATCHES, batch_size, drop_last)
