"""Training on batches, apart from a controller's state."""

from collections.abc import Sequence
from typing import NamedTuple

import torch

from interop.models.refusals import require
from interop.syft.limits import Memory
from interop.syft.losses import Loss
from interop.syft.networks import Layer, Weights, plan, run
from interop.syft.optimisers import Descent, Optimiser
from interop.syft.tensors import Value


class Examples(NamedTuple):
    inputs: Value
    targets: Value
    loss: Loss
    batch_size: int

    @property
    def batches(self) -> int:
        """The whole ones."""
        return len(self.inputs.data) // self.batch_size

    def batch(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        rows = slice(index * self.batch_size, (index + 1) * self.batch_size)
        return self.inputs.data[rows], self.targets.data[rows]

    def check(self, memory: Memory, chain: Sequence[Layer]) -> int:
        """The bytes that a step of training takes, if these examples suit the layers."""
        count, targets = len(self.inputs.data), len(self.targets.data)
        require(count == targets, f"there are {count:,} inputs, but {targets:,} targets")
        require(
            1 <= self.batch_size <= count,
            f"expected a batch size from 1 to the {count:,} examples, found {self.batch_size}",
        )
        inputs, wanted = self.batch(0)
        shape, activations = plan(memory, chain, tuple(inputs.shape))
        self.loss.check(shape, wanted.shape)
        weights = {weight for layer in chain for weight in layer.weights}
        return 2 * activations + 4 * sum(weight.data.nbytes for weight in weights)


class Lesson(NamedTuple):
    """What `prepare_to_fit` names."""

    examples: Examples
    optimiser: Optimiser


class Trainer:
    """Trains its own copy of the weights `trained`."""

    def __init__(
        self, chain: Sequence[Layer], trained: Weights, descent: Descent, random: torch.Generator
    ) -> None:
        self.chain, self.weights, self.descent, self._random = chain, trained, descent, random
        self._fixed = {w: w.data for layer in chain for w in layer.weights if w not in trained}

    def step(self, examples: Examples, batch: int, iteration: int) -> float:
        """Learn from one batch, and give its loss."""
        inputs, targets = examples.batch(batch)
        live = {key: data.detach().requires_grad_() for key, data in self.weights.items()}
        with torch.enable_grad():
            loss = examples.loss(run(self.chain, self._fixed | live, inputs, self._random), targets)
        found = torch.autograd.grad(loss, list(live.values()), materialize_grads=True)
        self.descent, self.weights = self.descent.step(
            self.weights, dict(zip(live, found, strict=True)), examples.batch_size, iteration
        )
        return loss.item()
