"""Tensors, and their gradients.

A `Value` never changes its numbers: a command in place gives its `Tensor` another. Nor does it hold
a PyTorch graph, whose size cannot be counted. It remembers how it was made, and `backward` makes it
again with autograd on.
"""

import weakref
from collections.abc import Callable, Sequence

import numpy as np
import torch

from interop.models.refusals import require
from interop.models.values import Array
from interop.syft.limits import Charge, Memory
from interop.syft.state import Held, State

Function = Callable[..., torch.Tensor]


class Value:
    def __init__(self, memory: Memory, data: torch.Tensor, autograd: bool = False) -> None:
        if not data.ndim:
            data = data.reshape(1)  # Syft has no rank 0.
        self.charge = Charge(memory, memory.admit(data.shape))
        if data.untyped_storage().nbytes() != data.nbytes or not data.is_contiguous():
            data = data.clone(memory_format=torch.contiguous_format)
        self.data, self.autograd = data, autograd
        self.recipe: tuple[Function, Sequence[Value]] | None = None
        self.is_spent = False
        """Whether `backward` has dropped its recipe."""
        self.owner: Callable[[], Tensor | None] = lambda: None


def compute(memory: Memory, function: Function, *operands: Value) -> Value:
    data = function(*(each.data for each in operands))
    result = Value(memory, data)
    if data.is_floating_point() and any(each.autograd for each in operands):
        result.autograd, result.recipe = True, (function, operands)
    return result


class Tensor(Held):
    def __init__(self, value: Value, made_by: str = "", creators: Sequence[int] = ()) -> None:
        self.value, self.made_by, self.creators = value, made_by, creators
        self.grad: Tensor | None = None
        self.has_moved = False
        """Whether it has changed since its gradient was taken."""
        value.owner = weakref.ref(self)

    @property
    def data(self) -> torch.Tensor:
        return self.value.data

    @property
    def array(self) -> Array:
        return self.data.numpy()

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.data.shape)

    def become(self, state: State, value: Value) -> None:
        if self.grad and value.data.shape != self.data.shape:
            state.change(self, "grad", None)
        value.owner = weakref.ref(self)
        state.change(self, "value", value)
        state.change(self, "has_moved", True)

    def assign(self, state: State, data: torch.Tensor) -> None:
        """Take new numbers, through which no gradient flows back."""
        self.become(state, Value(state.memory, data, self.value.autograd))

    def zero_grad(self, state: State) -> None:
        if self.grad:
            self.grad.assign(state, torch.zeros_like(self.data))

    def receive(self, state: State, gradient: torch.Tensor) -> None:
        """Gradients add up until the tensor changes, since Syft's programs seldom zero them."""
        if self.grad is None:
            state.change(self, "grad", Tensor(Value(state.memory, gradient)))
        elif self.has_moved:
            self.grad.assign(state, gradient)
        else:
            self.grad.assign(state, self.gradient() + gradient)
        state.change(self, "has_moved", False)

    def gradient(self) -> torch.Tensor:
        assert self.grad
        require(self.grad.shape == self.shape, "a gradient no longer has the shape of its tensor")
        return self.grad.data


def from_array(memory: Memory, array: Array, autograd: bool = False) -> Tensor:
    memory.admit(array.shape)
    return Tensor(
        Value(memory, torch.from_numpy(np.require(array, requirements=["C", "W"])), autograd)
    )


def backward(state: State, result: Value, gradient: torch.Tensor) -> None:
    """Give each tensor that `result` came from its gradient, and forget how they were made."""
    require(result.autograd, "no autograd tensor went into it; set autograd on one first")
    values = _history(result)
    require(
        not any(value.is_spent for value in values),
        "backward has already run through these tensors; compute them again first",
    )
    state.memory.require(2 * sum(value.charge.size for value in values))
    again: dict[Value, torch.Tensor] = {}
    with torch.enable_grad():
        for value in values:
            if value.recipe:
                function, operands = value.recipe
                data = function(*(again.get(each, each.data) for each in operands))
                again[value] = data.reshape(value.data.shape)
            else:
                again[value] = value.data.detach().requires_grad_()
        total = (again[result] * gradient).sum()  # Passing it to `grad` would import SymPy.
    found = torch.autograd.grad(total, list(again.values()), allow_unused=True)
    for value, each in zip(values, found, strict=True):
        owner = value.owner()
        is_current = owner and (owner.value is value or not value.recipe)
        if owner and is_current and each is not None and each.shape == owner.shape:
            owner.receive(state, each)
        if value.recipe:
            state.change(value, "recipe", None)
            state.change(value, "is_spent", True)


def _history(result: Value) -> list[Value]:
    """The autograd values that `result` came from, each after its operands, and then itself."""
    done: dict[Value, None] = {}
    pending = [result]
    while pending:
        value = pending[-1]
        operands = value.recipe[1] if value.recipe and value not in done else ()
        if waiting := [each for each in operands if each.autograd and each not in done]:
            pending += waiting
        else:
            done[pending.pop()] = None
    return list(done)


def sample(weights: torch.Tensor, axis: int, random: torch.Generator) -> torch.Tensor:
    """Indices along `axis`, drawn in proportion to `weights`."""
    rows = weights.movedim(axis, -1)
    require(
        ((rows >= 0) & rows.isfinite()).all() and (rows.sum(-1) > 0).all(),
        "expected probabilities, found a negative value, NaN, an infinity or only zeros",
    )
    drawn = torch.multinomial(rows.reshape(-1, rows.shape[-1]), 1, generator=random)
    return drawn.reshape(rows.shape[:-1]).int()


def pick(data: torch.Tensor, indices: torch.Tensor) -> torch.Tensor:
    """One value from the last axis for each index."""
    require(
        indices.shape == (data.shape[:-1] or (1,)),
        f"expected indices of shape {list(data.shape[:-1])}, found {list(indices.shape)}",
    )
    return data.gather(-1, indices.long().reshape(*data.shape[:-1], 1)).reshape(indices.shape)
