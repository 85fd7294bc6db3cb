"""The controller's own commands."""

from collections.abc import Callable
from functools import partial

import torch

from interop.errors import InteropError, attributed_to
from interop.formats.syft.tensors import read_tensor
from interop.models.graph import Model
from interop.models.refusals import require
from interop.storage.staging import staged
from interop.syft import chains
from interop.syft.call import Call, Command
from interop.syft.commands.models import described
from interop.syft.networks import Network, assemble
from interop.syft.tensors import Tensor, Value, compute, from_array


def _new_tensors_allowed(call: Call) -> bool:
    floats = call.state.floats
    call.state.change(floats, "is_open", call.flag("the choice", floats.is_open))
    return floats.is_open


def _set_seed(call: Call) -> str:
    call.state.random().manual_seed(call.whole("the seed"))
    return "Random seed set!"


def _filled(make: Callable[..., torch.Tensor], call: Call) -> int:
    call.memory.admit(shape := call.wholes("a size"))
    options = {"generator": call.state.random()} if make in (torch.rand, torch.randn) else {}
    return call.new(Tensor(Value(call.memory, make(shape, **options))))


def _concatenate(call: Call) -> int:
    axis = call.whole("the axis")
    parts = [call.tensor() for _ in range(max(call.left, 1))]
    shape = list(parts[0].shape)
    require(-len(shape) <= axis < len(shape), f"shape {shape} has no axis {axis}")
    for part in parts:
        require(len(part.shape) == len(shape), f"shape {list(part.shape)} does not join {shape}")
    shape[axis] = sum(part.shape[axis] for part in parts)
    call.memory.admit(shape)
    value = compute(call.memory, lambda *each: torch.cat(each, axis), *(p.value for p in parts))
    return call.new(Tensor(value, call.function, list(dict.fromkeys(part.id for part in parts))))


def _load_floattensor(call: Call) -> int:
    path = call.state.readable(name := call.text("a file name"))
    with attributed_to(name), path.open("rb") as file:
        call.memory.admit([max(path.stat().st_size - 40, 0) // 4])
        return call.new(from_array(call.memory, read_tensor(file)))


def _adopt(call: Call, model: Model) -> int:
    return assemble(call.state, chains.from_model(model)).id


def _model_from_json(call: Call) -> int:
    from interop.formats.keras.model import from_json, outline

    text = call.text("Keras JSON")
    shapes = [
        shape for node in outline(text).nodes for shape in node.layer.weight_shapes().values()
    ]
    call.memory.require(sum(map(call.memory.admit, shapes)))
    return _adopt(call, from_json(text, seed=call.state.draw_seed()))


def _from_proto(call: Call) -> int:
    from interop.formats.syft.model import read

    return _adopt(call, read(call.state.readable(call.text("a file name"))))


def _to_proto(call: Call) -> str:
    """In the ONNX that Unity can load, if the layers allow."""
    from google.protobuf.json_format import MessageToJson

    from interop.formats.common.onnx.writer import expanded
    from interop.formats.syft import model as for_unity
    from interop.models.protos import proto

    network, example, name = call.model(Network), call.tensor(), call.text("a file name")
    as_json = call.choice("a form", {"file": False, "json": True})
    path = None if as_json else call.state.path(name)
    links = described(call, network)
    require(links, "the model has no layers")
    model = chains.to_model(links, example.shape[1:])
    try:
        message = for_unity.to_proto(model, dropout=True)
    except InteropError:
        message = proto.ModelProto.FromString(b"".join(expanded(model).pieces()))
    if path is None:
        return MessageToJson(message, indent=None)
    with staged(path, is_folder=False, overwrite=True) as target:
        target.path.write_bytes(message.SerializeToString())
    return str(path)


CONTROLLER: dict[str, Command] = {
    "num_tensors": lambda call: len(call.state.floats.items),
    "num_models": lambda call: len(call.state.models.items),
    "new_tensors_allowed": _new_tensors_allowed,
    "set_seed": _set_seed,
    "zeros": partial(_filled, torch.zeros),
    "ones": partial(_filled, torch.ones),
    "random": partial(_filled, torch.rand),
    "randn": partial(_filled, torch.randn),
    "concatenate": _concatenate,
    "load_floattensor": _load_floattensor,
    "model_from_json": _model_from_json,
    "from_proto": _from_proto,
    "to_proto": _to_proto,
}
