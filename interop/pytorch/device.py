"""Turning and widening packed records on a device."""

from dataclasses import replace

import numpy as np
import torch

from interop.loader.assemble import Assembler
from interop.loader.batch import Batch


class Expander:
    """Does on a device what the loader's kernels do."""

    def __init__(self, assembler: Assembler, device: torch.device) -> None:
        self._shape, self._device = assembler.shape, device
        self._dtype = getattr(torch, assembler.dtype.name)
        self._planes, self._moves = (
            torch.from_numpy(sources.astype(np.int64)).to(device)
            for sources in (assembler.plane_sources, assembler.move_sources)
        )
        self._shifts = torch.arange(8, dtype=torch.uint8, device=device)

    def __call__(self, batch: Batch) -> Batch:
        """Sends a batch from `Assembler.packed` there, and finishes it."""
        is_cuda = self._device.type == "cuda"
        batch = (batch.pin_memory() if is_cuda else batch).to(self._device, non_blocking=is_cuda)
        planes, policy, symmetry = batch.planes, batch.policy, batch.symmetry.long()
        if planes.shape[1] < self._planes.shape[1]:  # The bytes of a record tell its type.
            planes = (planes[:, :, None] >> self._shifts & 1).flatten(1)
        elif planes.shape[1] > self._planes.shape[1]:
            planes = planes.view(torch.float32)
        planes = planes.gather(1, self._planes[symmetry]).to(self._dtype).view(-1, *self._shape)
        if policy.ndim == 2:
            policy = policy.gather(1, self._moves[symmetry])
        return replace(batch, planes=planes, policy=policy)
