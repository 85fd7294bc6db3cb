"""Losses. A target has its prediction's shape, so classes are one-hot."""

from collections.abc import Callable, Sequence

import torch

from interop.models.refusals import require
from interop.syft.limits import Memory
from interop.syft.networks import Module

_TINY = torch.finfo(torch.float32).tiny


def _negative_sum(logs: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """A class that the target excludes adds nothing, even at a probability of 0."""
    return -(target * logs.masked_fill((target == 0) & logs.isneginf(), 0)).sum()


LOSSES: dict[str, Callable[[torch.Tensor, torch.Tensor, int], torch.Tensor]] = {
    "mseloss": lambda x, target, _: (x - target).square().mean(),
    "nllloss": lambda x, target, _: _negative_sum(x, target),
    "crossentropyloss": lambda x, target, axis: _negative_sum(x.log_softmax(axis), target),
    "categorical_crossentropy": lambda x, target, _: _negative_sum(
        x.where((x < 0) | ~(x < _TINY), _TINY).log(), target
    ),
}


class Loss(Module):
    def __init__(self, memory: Memory, name: str, axis: int = 1) -> None:
        super().__init__(memory, name)
        self._axis = axis

    def check(self, prediction: Sequence[int], target: Sequence[int]) -> None:
        require(
            tuple(prediction) == tuple(target),
            f"expected a target of the prediction's shape {list(prediction)}, found {list(target)}",
        )

    def __call__(self, prediction: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        self.check(prediction.shape, target.shape)
        return LOSSES[self.name](prediction, target, self._axis)
