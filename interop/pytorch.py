"""Datasets for PyTorch. They need the extra `torch`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset, IterableDataset, get_worker_info

from interop.errors import InteropError, require_choice
from interop.formats.api import read_records
from interop.formats.sources import Paths
from interop.loader.assemble import Assembler, Picks
from interop.loader.batch import Batch
from interop.loader.loader import Loader
from interop.loader.seekable import seekable
from interop.loader.window import WindowReader
from interop.records.dataset import Records

__all__ = ["BatchDataset", "RecordDataset"]

Item = tuple[torch.Tensor, ...]


def _as_records(source: Records | Paths) -> Records:
    return source if isinstance(source, Records) else read_records(source)


class RecordDataset(Dataset[Item]):
    """Map-style: `dataset[i]` is (planes, policy, outcome), copied from packed records in memory.

    With `policy="argmax"` the policy is the best move. An unknown outcome is NaN; with `mask=True`
    it is 0, and a fourth tensor is 1 or 0 as it is known or not.
    """

    def __init__(
        self,
        source: Records | Paths,
        *,
        policy: str = "distribution",
        dtype: str = "float32",
        layout: str = "nchw",
        mask: bool = False,
    ) -> None:
        require_choice("policy", policy, ("distribution", "argmax"))
        records, self._mask = seekable(_as_records(source), 1), mask
        self._assembler = Assembler(records.layout, dtype, layout.lower(), policy == "argmax", 1)
        self._window = WindowReader(records, [], policy == "argmax", 1).read([range(len(records))])

    def __len__(self) -> int:
        return len(self._window.outcome)

    def __getitem__(self, index: int) -> Item:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Sequence[int]) -> list[Item]:
        rows = np.array([range(len(self))[index] for index in indices], np.int64)
        batch = self._assembler.expanded(
            [Picks(self._window, rows, rows, np.zeros(len(rows), "u1"))]
        )
        outcome = [batch.outcome, batch.outcome_mask]
        if not self._mask:
            outcome = [np.where(batch.outcome_mask, batch.outcome, np.float32("nan"))]
        return list(
            zip(*map(torch.from_numpy, (batch.planes, batch.policy, *outcome)), strict=True)
        )


class BatchDataset(IterableDataset[Batch]):
    """Iterable: the batches of an `interop.Loader`, whose arguments it takes, as tensors.

    Loop over it directly, or give it to a `DataLoader` with `batch_size=None`: the batches and
    their order are the same for any number of workers. Call `set_epoch` before each epoch. Under
    `torch.distributed`, each process gets its rank's share.

    With a `device`, records are sent there packed, and are turned and widened there.
    """

    def __init__(
        self,
        source: Records | Paths,
        batch_size: int,
        *,
        device: torch.device | str | None = None,
        **options: Any,
    ) -> None:
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            world = {
                "rank": torch.distributed.get_rank(),
                "world_size": torch.distributed.get_world_size(),
            }
            options = world | options
        self._loader = Loader(_as_records(source), batch_size, **options)
        self._device = None if device is None else torch.device(device)
        # The epoch and batch to start at. It is shared, so that persistent workers see changes.
        self._start = torch.zeros(2, dtype=torch.int64).share_memory_()

    def __len__(self) -> int:
        return len(self._loader)

    def set_epoch(self, epoch: int) -> None:
        """Have every loop give this epoch, until the next call."""
        if epoch != self._start[0]:
            self._start[:] = torch.tensor([epoch, 0])
        self._position()

    def state_dict(self) -> dict[str, Any]:
        """The position of a loop in this process. With workers, put your own count in "batch"."""
        return self._loader.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Have loops go on from there, until `set_epoch` names another epoch."""
        self._loader.load_state_dict(state)
        self._start[:] = torch.tensor([state["epoch"], state["batch"]])

    def __iter__(self) -> Iterator[Batch]:
        worker, assembler = get_worker_info(), self._loader.assembler
        turn = (worker.id, worker.num_workers) if worker else (0, 1)
        if worker and self._device and self._device.type != "cpu":
            raise InteropError(f"a worker cannot use {self._device}; use threads= and no workers")
        self._position()
        if self._device is None:
            return (
                _to_tensors(batch, None)
                for batch in self._loader.batches(assembler.expanded, *turn)
            )
        expand = _Expander(assembler, self._loader.records.layout.planes.dtype, self._device)
        batches = self._loader.batches(assembler.packed, *turn)
        return (expand(_to_tensors(batch, self._device)) for batch in batches)

    def _position(self) -> None:
        epoch, batch = self._start.tolist()
        self._loader.load_state_dict(self._loader.state_dict() | {"epoch": epoch, "batch": batch})


def _to_tensors(batch: Batch, device: torch.device | None) -> Batch:
    if device and device.type == "cuda":
        return batch.pin_memory().to(device, non_blocking=True)
    return batch.to(device or "cpu")


class _Expander:
    """Does on a device what the loader's kernels do."""

    def __init__(self, assembler: Assembler, stored: str, device: torch.device) -> None:
        self._stored, self._shape = stored, assembler.shape
        self._dtype = getattr(torch, assembler.dtype.name)
        self._planes, self._moves = (
            torch.from_numpy(sources.astype(np.int64)).to(device)
            for sources in (assembler.plane_sources, assembler.move_sources)
        )
        self._shifts = torch.arange(8, dtype=torch.uint8, device=device)

    def __call__(self, batch: Batch) -> Batch:
        planes, policy, symmetry = batch.planes, batch.policy, batch.symmetry.long()
        if self._stored == "bool":
            planes = (planes[:, :, None] >> self._shifts & 1).flatten(1)
        elif self._stored == "float32":
            planes = planes.view(torch.float32)
        planes = planes.gather(1, self._planes[symmetry]).to(self._dtype).view(-1, *self._shape)
        if policy.ndim == 2:
            policy = policy.gather(1, self._moves[symmetry])
        return replace(batch, planes=planes, policy=policy)
