"""`BatchDataset`."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch.utils.data import IterableDataset, get_worker_info

from interop.errors import InteropError
from interop.loader.assemble import Assembler
from interop.loader.epochs import Assemble, Epochs
from interop.loader.following import Following
from interop.loader.loader import Loader
from interop.loader.progress import Progress, Stage
from interop.pytorch.device import Expander
from interop.pytorch.shared import owner
from interop.pytorch.tracker import Tracker
from interop.records.table import Table
from interop.storage.listing import Paths


class BatchDataset(IterableDataset[Any]):
    """Iterable: the batches of an `interop.Loader`, whose arguments it takes, as tensors.

    Loop over it directly, or give it to a `DataLoader` with `batch_size=None`: the batches and
    their order are the same for any number of workers, and no loop repeats another. Under
    `torch.distributed`, each process gets its rank's share.

    With a `device`, records are sent there packed, and are turned and widened there. Examples
    and sequences are sent as they are.
    """

    def __init__(
        self,
        source: Table[Any] | Paths,
        batch_size: int,
        *,
        device: torch.device | str | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        **options: Any,
    ) -> None:
        self._loader = Loader(source, batch_size, **options)
        self._device = None if device is None else torch.device(device)
        self._tracker = Tracker(self._loader.epochs.repeats)
        given = {"rank": rank, "world_size": world_size}
        self._given = {name: value for name, value in given.items() if value is not None}
        self._latest: Progress | None = None
        """After the last batch that this process gave, if it follows a replay buffer."""
        self._groups: dict[int, dict[str, int]] = {}
        if world_size is not None:
            self._epochs()  # A mistake shows at once.

    def __getstate__(self) -> dict[str, Any]:
        """A spawned worker is in no process group, so it is told of its parent's."""
        return vars(self) | {"_groups": {owner(): self._group()}}

    def __len__(self) -> int:
        epochs = self._epochs()
        # Ranks must agree on it, so there it cannot depend on how far their workers are.
        is_alone = epochs.order.world_size == 1
        return epochs.length(self._progress if is_alone else self._tracker.known)

    def set_epoch(self, epoch: int) -> None:
        """Have the next loop start this epoch, unless it is to resume within it."""
        self._tracker.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """The loop's first epoch and the batches taken since: None, if workers gave them."""
        return self._epochs().state(self._progress)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Have the next loop go on from there. Any rank's state serves every rank."""
        progress = Progress.of_state(state)
        epochs = self._loader.epochs_for(state["order"].get("window_blocks"))
        if self._group() or "world_size" in self._given:
            epochs.for_rank(**self._place()).require_order(state)
        else:  # A process group may be yet to come, so the loop checks its size.
            epochs.for_rank(0, state["order"]["world_size"]).require_order(state)
        self._loader.epochs, self._latest = epochs, None
        self._tracker.move(progress)

    def __iter__(self) -> Iterator[Any]:
        if get_worker_info() and self._device and self._device.type != "cpu":
            raise InteropError(f"a worker cannot use {self._device}; use threads= and no workers")
        return self._tracker.loop(self._batches)

    def _batches(self, start: Progress) -> Iterator[Any]:
        self._loader.epochs = self._loader.epochs_for(start.window_blocks)  # In a lasting worker.
        epochs, assembler, self._latest = self._epochs(), self._loader.assembler, None
        epochs.require_order(epochs.state(start))
        if self._device is None:
            return (each.as_tensors() for each in self._made(epochs, start, assembler.expanded))
        if not isinstance(assembler, Assembler):
            return (each.to(self._device) for each in self._made(epochs, start, assembler.expanded))
        return map(Expander(assembler, self._device), self._made(epochs, start, assembler.packed))

    def _made(self, epochs: Epochs | Following, start: Progress, make: Assemble) -> Iterator[Any]:
        worker, workers = (info.id, info.num_workers) if (info := get_worker_info()) else (0, 1)
        for progress, batch in epochs.batches(start, make, worker, workers):
            if progress.view:  # A worker counts whole rounds.
                self._latest = progress._replace(batch=(progress.batch or 0) - 1 - worker + workers)
            yield batch

    @property
    def _progress(self) -> Progress:
        """The tracker counts through a loop's epochs, but a buffer's epochs change in length."""
        counted = self._tracker.progress
        if self._latest and counted.stage in (Stage.RUNNING, Stage.LEFT) and counted.batch:
            return self._latest._replace(stage=counted.stage)
        return counted

    def _epochs(self) -> Epochs | Following:
        return self._loader.epochs.for_rank(**self._place())

    def _place(self) -> dict[str, int]:
        return {"rank": 0, "world_size": 1} | self._group() | self._given

    def _group(self) -> dict[str, int]:
        group = torch.distributed
        if group.is_available() and group.is_initialized():
            return {"rank": group.get_rank(), "world_size": group.get_world_size()}
        return self._groups.get(owner(), {}) if get_worker_info() else {}
