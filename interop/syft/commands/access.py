"""Commands that make, read, fill, save and delete tensors."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from interop.errors import refusing
from interop.formats.syft.tensors import from_message, write_tensor
from interop.models.refusals import require
from interop.models.values import Array
from interop.storage.staging import staged
from interop.syft.call import Call, Command
from interop.syft.limits import MAX_RANK
from interop.syft.tensors import Tensor, Value, backward, from_array, sample
from interop.syft.wire import INT, VALUE_BYTES, listed, numbers, to_tensor_proto

_Getter = Callable[[Call, Tensor], object]


def _create(call: Call) -> int:
    data, shape = call.field("data"), call.field("shape")
    call.memory.admit([len(data)])
    array = _if_plain(data, shape, np.int32 if call.kind == INT else np.float32)
    return call.new(from_array(call.memory, from_message(call.message) if array is None else array))


def _if_plain(data: list[Any], shape: list[Any], dtype: type) -> Array | None:
    """The checks of `from_message` outlast a round trip, so it gets only what may be wrong."""
    if (
        len(shape) <= MAX_RANK
        and all(type(size) is int and size > 0 for size in shape)
        and math.prod(shape) == len(data)
        and set(map(type, data)) <= {int, float}
        and -(2**31) < min(data) <= max(data) < 2**31
    ):
        array: Array = np.array(data, dtype)
        if dtype is np.float32 or array.tolist() == data:
            return array.reshape(shape)
    return None


def _to_print(call: Call) -> Array:
    array = call.subject.array
    call.memory.require(VALUE_BYTES * array.size * (array.size > 4096))  # Even when memory is full.
    return array


def _print(call: Call) -> str:
    """Rows on lines, and a blank line after each matrix."""
    array = _to_print(call)
    matrices = array.reshape(-1, *(1, *array.shape)[-2:]) if array.size else ()
    return "".join(
        "".join("".join(f"{x:.4f}, " for x in row.tolist()) + "\n" for row in matrix) + "\n"
        for matrix in matrices
    )


def _children(call: Call, tensor: Tensor) -> str:
    return listed(id for id, each in call.tensors.items.items() if tensor.id in each.creators)


GETTERS: dict[str, _Getter] = {
    "id": lambda _, tensor: tensor.id,
    "shape": lambda _, tensor: listed(tensor.data.shape),
    "size": lambda _, tensor: tensor.data.numel(),
    "data": lambda call, tensor: numbers(_to_print(call), ",") + "," * bool(tensor.data.numel()),
    "autograd": lambda _, tensor: int(tensor.value.autograd),
    "grad": lambda call, tensor: call.new(tensor.grad) if tensor.grad else "",
    "creation_op": lambda _, tensor: tensor.made_by,
    "creators": lambda call, tensor: listed(i for i in tensor.creators if i in call.tensors.items),
    "children": _children,
    "dataOnGpu": lambda *_: 0,
    # PySyft asks for the first, and Unity knows only the second.
    **dict.fromkeys(("keepgrad", "keepgrads"), lambda _, tensor: int(tensor.value.autograd)),
}


def _set(call: Call) -> int:
    tensor, name = call.subject, call.text("autograd")
    require(name == "autograd", f"only autograd can be set, not {name!r:.60}")
    if (wanted := call.flag("autograd")) != tensor.value.autograd:
        tensor.become(call.state, Value(call.memory, tensor.data, wanted))
    return int(wanted)


def _stride(call: Call) -> object:
    strides = call.subject.data.stride()
    return strides[call.whole("the axis")] if call.left else " ".join(map(str, strides))


def _shape(call: Call) -> int:
    sizes = torch.tensor(call.subject.shape, dtype=call.subject.data.dtype)
    return call.new(Tensor(Value(call.memory, sizes), "shape"))


def _delete(call: Call) -> str:
    tensor = call.subject
    call.tensors.remove(tensor)
    if tensor.grad:
        call.tensors.remove(tensor.grad)
    return "Deleted tensor"


def _save(call: Call) -> bool:
    array, name = call.subject.array, call.text("a file name")
    with (
        staged(call.state.path(name), is_folder=False, overwrite=True) as target,
        refusing(name),
        target.path.open("wb") as file,
    ):
        write_tensor(file, array)
    return True


def _fill(call: Call, fill: Callable[[torch.Tensor], torch.Tensor]) -> int:
    tensor = call.subject
    call.memory.admit(tensor.shape)
    tensor.assign(call.state, fill(torch.empty_like(tensor.data)))
    return tensor.id


def _zero(call: Call) -> str:
    _fill(call, torch.zero_)
    return "zero_: OK"


def _uniform(call: Call) -> int:
    low, high = call.number("the start", 0), call.number("the end", 1)
    return _fill(call, lambda x: x.uniform_(low, high, generator=call.state.random()))


def _random(call: Call) -> int:
    low, high = call.whole("the start", 0), call.whole("the end", 1 << 24)
    return _fill(call, lambda x: x.random_(low, high, generator=call.state.random()))


def _sample(call: Call) -> int:
    """The axis -1 draws 0 or 1 for each value."""
    data, axis, random = call.subject.data, call.whole("the axis"), call.state.random()
    call.memory.admit(data.shape)
    if axis == -1:
        drawn = (torch.rand(data.shape, generator=random) < data).int()
    else:
        drawn = sample(data, axis, random)
    return call.new(Tensor(Value(call.memory, drawn), "sample"))


def _backward(call: Call) -> str:
    tensor = call.subject
    gradient = call.tensor().data if call.left else torch.ones(1).expand(tensor.shape)
    require(
        gradient.shape == tensor.shape,
        f"expected a gradient of shape {list(tensor.shape)}, found {list(gradient.shape)}",
    )
    backward(call.state, tensor.value, gradient)
    return ""


def _says(reply: str) -> Command:
    return lambda call: call.subject and reply


EITHER: dict[str, Command] = {
    "create": _create,
    "delete": _delete,
    "get": lambda call: call.choice("a property", GETTERS)(call, call.subject),
    "to_numpy": lambda call: numbers(_to_print(call), " "),
    "to_numpy_by_proto": lambda call: to_tensor_proto(_to_print(call), call.index),
    "print": _print,
    "shape": _shape,
    "stride": _stride,
    "is_contiguous": _says("True"),
    "cpu": _says("cpu: OK"),
    "gpu": _says("gpu: FAILED : Did not move data."),
    "zero_": _zero,
    "random_": _random,
}
FLOATS: dict[str, Command] = {
    "set": _set,
    "save": _save,
    "uniform_": _uniform,
    "sample": _sample,
    "backward": _backward,
}
