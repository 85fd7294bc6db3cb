"""From an operation on PyTorch's tensors to the commands `name` and, in place, `name_`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import torch

from interop.errors import InteropError
from interop.models.refusals import require
from interop.syft.call import Call, Command
from interop.syft.tensors import Function, Tensor, compute
from interop.syft.wire import INT


class Operation(NamedTuple):
    function: Function
    """Of the command's own tensor, and then the `operands`."""
    operands: Sequence[Tensor] = ()
    shape: Sequence[int] | None = None
    """The result's, if it can be larger than the command's own tensor."""


Reader = Callable[[Call], Operation]
"""Reads a command's parameters."""


def plain(function: Function) -> Reader:
    return lambda _: Operation(function)


def new(read: Reader, call: Call) -> int:
    return call.new(result(call, read(call)))


def in_place(read: Reader, call: Call, reshapes: bool = False) -> int:
    tensor = call.subject
    value = result(call, read(call)).value
    require(
        reshapes or value.data.shape == tensor.shape,
        f"a result of shape {list(value.data.shape)} does not fit into {list(tensor.shape)}",
    )
    if tensor.value.autograd and not tensor.value.recipe:
        value.recipe = None  # A weight stays a weight, as in `w -= w.grad()`.
    tensor.become(call.state, value)
    return tensor.id


def commands(readers: Mapping[str, Reader]) -> dict[str, Command]:
    return {name: partial(new, read) for name, read in readers.items()}


def both_ways(readers: Mapping[str, Reader], reshapes: bool = False) -> dict[str, Command]:
    return commands(readers) | {
        f"{name}_": partial(in_place, read, reshapes=reshapes) for name, read in readers.items()
    }


def result(call: Call, operation: Operation) -> Tensor:
    function, operands = operation.function, [call.subject, *operation.operands]
    call.memory.admit(operands[0].shape if operation.shape is None else operation.shape)
    if call.kind == INT:
        function = partial(_on_integers, function)
    value = compute(call.memory, function, *(each.value for each in operands))
    creators = [each.id for each in operands if each.data.is_floating_point()]
    return Tensor(value, call.function, creators)


def _on_integers(function: Function, *operands: torch.Tensor) -> torch.Tensor:
    """Doubles hold every int32, and show an overflow or a division by 0 where int32 would not."""
    exact = function(*(each.double() for each in operands)).trunc()
    if (outside := ~((exact >= -(2**31)) & (exact < 2**31))).any():
        raise InteropError(f"a result is {exact[outside][0]}, which an IntTensor cannot hold")
    return exact.int()
