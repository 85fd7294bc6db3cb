"""Commands that rearrange the values of tensors."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate

import torch

from interop.models.refusals import require
from interop.syft.call import Call, Command
from interop.syft.commands.operations import Operation, both_ways, commands, plain
from interop.syft.limits import OVERHEAD
from interop.syft.tensors import Tensor, compute, pick


def _view(call: Call) -> Operation:
    return Operation(partial(torch.reshape, shape=call.wholes("a size")))


def _view_as(call: Call) -> Operation:
    return Operation(partial(torch.reshape, shape=call.tensor().shape))


def _squeeze(call: Call) -> Operation:
    axis = call.whole("the axis", -1)
    return Operation(torch.squeeze if axis < 0 else partial(torch.squeeze, dim=axis))


def _unsqueeze(call: Call) -> Operation:
    return Operation(partial(torch.unsqueeze, dim=call.whole("the axis")))


def _transpose(call: Call) -> Operation:
    shape = call.subject.shape
    require(call.left or len(shape) == 2, f"expected a matrix or two axes, found {list(shape)}")
    first, second = (call.whole("an axis"), call.whole("an axis")) if call.left else (0, 1)
    return Operation(lambda x: x.transpose(first, second))


def _triu(call: Call) -> Operation:
    return Operation(partial(torch.triu, diagonal=call.whole("the diagonal", 0)))


def _expand(call: Call) -> Operation:
    sizes = call.wholes("a size")
    return Operation(lambda x: x.expand(sizes), shape=call.subject.data.expand(sizes).shape)


def _axis(call: Call, default: int | None = None) -> int:
    axis, shape = call.whole("the axis", default), call.subject.shape
    require(-len(shape) <= axis < len(shape), f"shape {list(shape)} has no axis {axis}")
    return axis


def _index_select(call: Call) -> Operation:
    """The axis -1 takes one value from each row."""
    indices, axis, shape = call.indices(), _axis(call), list(call.subject.shape)
    if axis == -1:
        return Operation(pick, [indices])
    shape[axis] = indices.data.numel()
    return Operation(lambda x, rows: x.index_select(axis, rows.long()), [indices], shape)


def _index_add(call: Call) -> Operation:
    indices, axis, added = call.indices(), _axis(call), call.tensor()
    function = _add_to_rows if axis == -1 else lambda x, at, y: x.index_add(axis, at.long(), y)
    return Operation(function, [indices, added])


def _add_to_rows(x: torch.Tensor, indices: torch.Tensor, added: torch.Tensor) -> torch.Tensor:
    require(pick(x, indices).shape == added.shape, "expected one value for each index")
    column = (*x.shape[:-1], 1)
    return x.scatter_add(-1, indices.long().reshape(column), added.reshape(column))


def _pieces(call: Call, axis: int, sizes: Sequence[int]) -> str:
    """Their ids. Unlike other lists, this one has no comma at its end."""
    tensor = call.subject
    value = tensor.value
    pieces = [
        Tensor(
            compute(call.memory, partial(torch.narrow, dim=axis, start=at, length=size), value),
            call.function,
            [tensor.id],
        )
        for at, size in zip(accumulate(sizes, initial=0), sizes, strict=False)
    ]
    return ",".join(str(call.new(piece)) for piece in pieces)


def _even_pieces(call: Call, axis: int, size: int) -> str:
    count, rest = divmod(call.subject.shape[axis], size)
    call.memory.require(count * OVERHEAD + call.subject.data.nbytes)
    return _pieces(call, axis, [size] * count + [rest] * bool(rest))


def _split_by_size(call: Call) -> str:
    size = call.whole("the size", least=1)
    return _even_pieces(call, _axis(call, 0), size)


def _batchify(call: Call) -> str:
    return _even_pieces(call, _axis(call), call.whole("the batch size", least=1))


def _split_by_sections(call: Call) -> str:
    call.memory.require(call.left * OVERHEAD + call.subject.data.nbytes)
    sizes = [call.whole("a size", least=0) for _ in range(call.left - 1)]
    axis = _axis(call)
    length = call.subject.shape[axis]
    require(sum(sizes) == length, f"expected sizes that add up to {length}, found {sum(sizes)}")
    return _pieces(call, axis, sizes)


EITHER: dict[str, Command] = {
    **both_ways(
        {
            "view": _view,
            "view_as": _view_as,
            "squeeze": _squeeze,
            "unsqueeze": _unsqueeze,
            "transpose": _transpose,
        },
        reshapes=True,
    ),
    **both_ways({"triu": _triu, "index_add": _index_add}),
    **commands({"expand": _expand, "index_select": _index_select}),
    **commands(dict.fromkeys(("copy", "contiguous"), plain(torch.clone))),
    "split_by_size": _split_by_size,
    "split_by_sections": _split_by_sections,
    "batchify": _batchify,
}
