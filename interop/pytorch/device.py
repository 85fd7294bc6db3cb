"""Turning and widening packed records on a device."""

from dataclasses import replace

import numpy as np
import torch

from interop.loader.assemble import Assembler, Packed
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

    def __call__(self, packed: Packed) -> Batch:
        """Sends it there, and finishes it."""
        batch, is_cuda = packed.batch, self._device.type == "cuda"
        batch = (batch.pin_memory() if is_cuda else batch).to(self._device, non_blocking=is_cuda)
        planes, policy, symmetry = batch.planes, batch.policy, batch.symmetry.long()
        if packed.has_bits:
            planes = (planes[:, :, None] >> self._shifts & 1).flatten(1)
        if packed.scales is not None:
            scales = torch.from_numpy(packed.scales).to(self._device)[:, :, None]
            flags = planes[:, : self._planes.shape[1]].bool().unflatten(1, (scales.shape[1], -1))
            planes = torch.where(flags, scales, 0).flatten(1)
        planes = planes.gather(1, self._planes[symmetry]).to(self._dtype).view(-1, *self._shape)
        if not packed.is_policy_final:
            policy = policy.gather(1, self._moves[symmetry])
        return replace(batch, planes=planes, policy=policy)
