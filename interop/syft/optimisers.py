"""Optimisers. A step is a pure function, so that a command can still fail after it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import torch

from interop.models.refusals import require
from interop.syft.limits import Charge, Memory
from interop.syft.networks import Weights
from interop.syft.state import Held, State
from interop.syft.tensors import Tensor

_Averages = tuple[torch.Tensor, ...]
"""One weight's running averages, of its gradient or that squared."""
_Update = tuple[torch.Tensor, _Averages]


def _sgd(gradient: torch.Tensor, past: _Averages, _: int, momentum: float) -> _Update:
    mean = gradient.lerp(past[0], momentum) if momentum else gradient
    return mean, (mean,)


def _rmsprop(gradient: torch.Tensor, past: _Averages, _: int, rho: float, eps: float) -> _Update:
    square = gradient.square().lerp(past[0], rho)
    return gradient / (square.sqrt() + eps), (square,)


def _adam(
    gradient: torch.Tensor, past: _Averages, step: int, beta_1: float, beta_2: float, eps: float
) -> _Update:
    mean, square = gradient.lerp(past[0], beta_1), gradient.square().lerp(past[1], beta_2)
    spread = (square / (1 - beta_2**step)).sqrt() + eps
    return mean / (1 - beta_1**step) / spread, (mean, square)


class Rule(NamedTuple):
    update: Callable[..., _Update]
    averages: int
    settings: tuple[str, ...]
    """The `hyperParams` between the learning rate and its decay."""


RULES = {
    "sgd": Rule(_sgd, 1, ("momentum",)),
    "rmsprop": Rule(_rmsprop, 1, ("rho", "epsilon")),
    "adam": Rule(_adam, 2, ("beta_1", "beta_2", "epsilon")),
}


@dataclass(frozen=True)
class Descent:
    """How far an optimiser has come."""

    rule: Rule
    rate: float
    settings: Sequence[float]
    decay: float
    steps: int = 0
    averages: Mapping[Tensor, _Averages] = field(default_factory=dict)

    def step(
        self, weights: Weights, gradients: Weights, batch_size: int, iteration: int
    ) -> tuple["Descent", Weights]:
        moved, averages = dict(weights), dict(self.averages)
        for key, gradient in gradients.items():
            past = averages.get(key) or (torch.zeros_like(gradient),) * self.rule.averages
            require(past[0].shape == gradient.shape, "a parameter was reshaped since the last step")
            change, averages[key] = self.rule.update(gradient, past, self.steps + 1, *self.settings)
            moved[key] = weights[key].detach().sub(change, alpha=self.rate / batch_size)
        rate = self.rate / (1 + self.decay * iteration)
        return replace(self, rate=rate, steps=self.steps + 1, averages=averages), moved


def start(name: str, values: Sequence[float]) -> Descent:
    rule = RULES[name]
    names = ("lr", *rule.settings, "decay")
    require(
        len(values) == len(names), f"expected the hyperParams {', '.join(names)}, found {values}"
    )
    for setting, value in zip(names, values, strict=True):
        above = 1e38 if setting in ("lr", "epsilon", "decay") else 1
        require(0 <= value < above, f"expected {setting} from 0 to below {above}, found {value}")
    return Descent(rule, values[0], values[1:-1], values[-1])


class Optimiser(Held):
    def __init__(self, memory: Memory, parameters: Sequence[Tensor], descent: Descent) -> None:
        self.parameters, self.descent = list(dict.fromkeys(parameters)), descent
        self.size = sum(each.value.charge.size for each in self.parameters)
        self._charge = Charge(memory, descent.rule.averages * self.size)

    def step(self, state: State, batch_size: int, iteration: int) -> None:
        state.memory.require((1 + self.descent.rule.averages) * self.size)
        gradients = {each: each.gradient() for each in self.parameters if each.grad}
        weights = {each: each.data for each in gradients}
        self.adopt(state, *self.descent.step(weights, gradients, batch_size, iteration))

    def adopt(self, state: State, descent: Descent, weights: Weights) -> None:
        state.change(self, "descent", descent)
        for tensor, data in weights.items():
            tensor.assign(state, data)

    def zero_grad(self, state: State) -> None:
        for each in self.parameters:
            each.zero_grad(state)
