"""`BatchDataset`."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch.utils.data import IterableDataset, get_worker_info

from interop.errors import InteropError
from interop.loader.batch import Batch
from interop.loader.epochs import Epochs
from interop.loader.loader import Loader
from interop.loader.progress import Progress
from interop.pytorch.device import Expander
from interop.pytorch.records import as_records
from interop.pytorch.shared import owner
from interop.pytorch.tracker import Tracker
from interop.records.dataset import Records
from interop.storage.listing import Paths


class BatchDataset(IterableDataset[Batch]):
    """Iterable: the batches of an `interop.Loader`, whose arguments it takes, as tensors.

    Loop over it directly, or give it to a `DataLoader` with `batch_size=None`: the batches and
    their order are the same for any number of workers, and no loop repeats another. Under
    `torch.distributed`, each process gets its rank's share.

    With a `device`, records are sent there packed, and are turned and widened there.
    """

    def __init__(
        self,
        source: Records | Paths,
        batch_size: int,
        *,
        device: torch.device | str | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        **options: Any,
    ) -> None:
        self._loader = Loader(as_records(source), batch_size, **options)
        self._device = None if device is None else torch.device(device)
        self._tracker = Tracker(self._loader.epochs.repeats)
        given = {"rank": rank, "world_size": world_size}
        self._given = {name: value for name, value in given.items() if value is not None}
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
        return epochs.length(self._tracker.progress if is_alone else self._tracker.known)

    def set_epoch(self, epoch: int) -> None:
        """Have the next loop start this epoch, unless it is to resume within it."""
        self._tracker.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """The loop's first epoch and the batches taken since: None, if workers gave them."""
        return self._epochs().state(self._tracker.progress)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Have the next loop go on from there. Any rank's state serves every rank."""
        progress = Progress.of_state(state)
        if self._group() or "world_size" in self._given:
            self._epochs().require_order(state)
        else:  # A process group may be yet to come, so the loop checks its size.
            self._loader.epochs.for_rank(0, state["order"]["world_size"]).require_order(state)
        self._tracker.move(progress)

    def __iter__(self) -> Iterator[Batch]:
        if get_worker_info() and self._device and self._device.type != "cpu":
            raise InteropError(f"a worker cannot use {self._device}; use threads= and no workers")
        return self._tracker.loop(self._batches)

    def _batches(self, start: Progress) -> Iterator[Batch]:
        worker, epochs, assembler = get_worker_info(), self._epochs(), self._loader.assembler
        epochs.require_order(epochs.state(start))
        turn = (worker.id, worker.num_workers) if worker else (0, 1)
        if self._device is None:
            batches = epochs.batches(start, assembler.expanded, *turn)
            return (each.as_tensors() for _, each in batches)
        expand = Expander(assembler, self._loader.records.layout.planes.dtype, self._device)
        return (expand(each) for _, each in epochs.batches(start, assembler.packed, *turn))

    def _epochs(self) -> Epochs:
        place = {"rank": 0, "world_size": 1} | self._group() | self._given
        return self._loader.epochs.for_rank(**place)

    def _group(self) -> dict[str, int]:
        group = torch.distributed
        if group.is_available() and group.is_initialized():
            return {"rank": group.get_rank(), "world_size": group.get_world_size()}
        return self._groups.get(owner(), {}) if get_worker_info() else {}
