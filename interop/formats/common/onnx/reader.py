"""An ONNX file as a model: whole if it is as we wrote it, and otherwise operator by operator."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from interop.errors import InteropError
from interop.formats.common.onnx.constants import ExternalData, values_of
from interop.formats.common.onnx.foreign import read_foreign
from interop.formats.common.onnx.writer import DESCRIPTION_KEY, SEED_KEY
from interop.models.description import restore
from interop.models.expansion import Expansion
from interop.models.graph import Model
from interop.models.inputs import input_shapes, pinned
from interop.models.limits import require_layers
from interop.models.protos import proto
from interop.models.refusals import require
from interop.models.rewrite import with_shapes
from interop.storage.text import parse_json


def from_proto(
    file: proto.ModelProto,
    folder: Path,
    outputs: Sequence[str] | None = None,
    input_shape: Sequence[Any] | None = None,
) -> Model:
    """External data is looked for in `folder`."""
    require(file.graph.output, "it holds no ONNX graph with outputs")
    require_layers(len(file.graph.node))
    noted = {entry.key: str(entry.value) for entry in file.metadata_props}
    model = _own(file, noted[DESCRIPTION_KEY], folder) if DESCRIPTION_KEY in noted else None
    if model is None:
        model = read_foreign(file, ExternalData(folder), outputs, input_shape)
        if DESCRIPTION_KEY in noted:
            note = (
                "the graph was changed after tensor-interop wrote it, so it is read as it stands, "
                "without its losses and what was frozen"
            )
            model = replace(model, notes=(*model.notes, note))
    else:
        if input_shape is not None:
            given = zip(model.inputs, input_shapes(input_shape, len(model.inputs)), strict=True)
            shapes: list[Any] = [pinned(value.shape, shape) for value, shape in given]
            model = with_shapes(model, shapes)
        if outputs is not None:
            model = model.with_outputs(outputs)
    seed = noted.get(SEED_KEY, "")
    return replace(model, seed=int(seed[:100]) if seed.isdecimal() else None)


def _own(file: proto.ModelProto, text: str, folder: Path) -> Model | None:
    """The described model, if it expands to this very graph. Tools that edit one keep its notes."""
    external = ExternalData(folder)
    try:
        tensors = {each.name: values_of(each, external) for each in file.graph.initializer}
        description = parse_json(text)
        keys = {name: key for key, name in description["renamed"].items()}
        model = restore(description, {keys.get(name, name): each for name, each in tensors.items()})
    except (InteropError, AttributeError, LookupError, TypeError, ValueError):
        return None
    expansion = Expansion(model)
    forms = {name: (each.dtype, each.shape) for name, each in tensors.items()}
    is_same = _outline(expansion.proto) == _outline(file) and forms == {
        name: (each.dtype, each.shape) for name, each in expansion.tensors.items()
    }
    return model if is_same else None


def _outline(file: proto.ModelProto) -> list[object]:
    """All that decides what a file computes, but for its initializers."""
    graph = file.graph
    inputs = [
        (info.name, tensor.elem_type, [dim.dim_value for dim in tensor.shape.dim[1:]])
        for info, tensor in ((info, info.type.tensor_type) for info in graph.input)
    ]
    ends = [info.name for info in graph.output]
    return [list(file.opset_import), list(file.functions), list(graph.node), inputs, ends]
