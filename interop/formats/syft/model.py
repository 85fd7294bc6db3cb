"""Syft's models: what its `to_proto` gives, and the little of ONNX that `from_proto` accepts."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import json_format

from interop.errors import attributed_to
from interop.formats.common.onnx.file import read_file
from interop.formats.common.onnx.reader import from_proto
from interop.formats.common.onnx.writer import PRODUCER, SEED_KEY
from interop.formats.common.probe import Probe
from interop.models import layers
from interop.models.graph import Model, Node
from interop.models.names import Names
from interop.models.protos import attribute_of, declare, proto, tensor_of
from interop.models.refusals import Refusals, require
from interop.models.values import Array, Value
from interop.storage.staging import Target
from interop.storage.text import parse_json
from interop.version import __version__

OPSET, IR_VERSION = 11, 3
"""The last opset with Dropout's ratio as an attribute, and the last IR with weights as inputs."""
_OPERATORS = {"Linear": "Gemm", "ReLU": "Relu", "Dropout": "Dropout", "Softmax": "Softmax"}


def read(
    path: Path, *, outputs: Sequence[str] | None = None, input_shape: Sequence[Any] | None = None
) -> Model:
    """An ONNX file, or the same message as JSON."""
    if not Probe.of(path).json_keys:
        return read_file(path, outputs, input_shape)
    with attributed_to(path, json_format.ParseError, OverflowError, TypeError, ValueError):
        message = parse_json(path.read_bytes(), object_hook=_as_protobuf_wants)
        parsed = json_format.ParseDict(message, proto.ModelProto())
        return from_proto(parsed, path.parent, outputs, input_shape)


def write(model: Model, target: Target, *, dropout: bool) -> list[str]:
    """Syft's Dropout is always on and does not rescale, so it is written only if `dropout`."""
    target.path.write_bytes(to_proto(model, dropout).SerializeToString())
    return [
        f"Dropout {node.name!r} is left out, because Syft would apply it during inference too"
        for node in model.nodes
        if isinstance(node.layer, layers.Dropout) and not dropout
    ]


def to_proto(model: Model, dropout: bool) -> proto.ModelProto:
    _require_loadable(model)
    nodes = [node for node in model.nodes if dropout or not isinstance(node.layer, layers.Dropout)]
    require(nodes, "the model has no layer for Syft")
    message = proto.ModelProto(
        ir_version=IR_VERSION, producer_name=PRODUCER, producer_version=__version__
    )
    message.opset_import.add(domain="", version=OPSET)
    if model.seed is not None:
        message.metadata_props.add(key=SEED_KEY, value=str(model.seed))
    graph, [x], [(output, y)] = message.graph, model.inputs, model.outputs.items()
    graph.name, names = model.name or "model", Names()
    declare(graph.input.add(name=(last := names.claim(x.name))), x)
    declare(graph.output.add(name=(output := names.claim(output))), y)
    for node in nodes:
        added = graph.node.add(op_type=_OPERATORS[node.layer.kind], name=node.name, input=[last])
        added.output.append(last := output if node is nodes[-1] else names.claim(node.name))
        for key, values in _weights(node).items():
            added.input.append(name := names.claim(f"{node.name}.{key}"))
            graph.initializer.append(tensor_of(values, name))
            declare(graph.input.add(name=name), Value(name, values.shape))
        if isinstance(node.layer, layers.Dropout):
            added.attribute.append(attribute_of("ratio", float(node.layer.p)))
            added.doc_string = json.dumps({"p": node.layer.p})  # An attribute holds only float32.
        elif node.layer.kind == "Softmax":
            added.attribute.append(attribute_of("axis", node.layer.options["axis"]))
    return message


def require_plain(model: Model, node: Node) -> None:
    """Refuse what would train otherwise in Syft."""
    for weight in node.stored.values():
        require(len(model.takers[weight]) == 1, "Syft cannot share a weight between layers")
        require(weight.role == "trained", "Syft cannot freeze a weight")
    require(not node.layer.options.get("shared_axes"), "Syft drops each value by itself")
    require(node.layer.options.get("padding_idx") is None, "Syft trains every row of a table")


def _require_loadable(model: Model) -> None:
    refusals = Refusals()
    if not model.is_chain:
        refusals.add("it has branches, and Syft runs one layer after another")
    if any(value.rank != 2 or value.dtype != "float32" for value in model.inputs):
        refusals.add("Syft takes float32 inputs of [N,features]")
    for node in model.nodes:
        with refusals.about(node.name, node.layer.kind):
            require(node.layer.kind in _OPERATORS, "the format has no such layer")
            require(node.layer.options.get("axis") != 0, "it works across the batch")
            require(np.float32(node.layer.options.get("p", 0)) < 1, "p=1 is not allowed in ONNX")
            require_plain(model, node)
    refusals.raise_any("Syft loads only a chain of Linear, ReLU, Dropout and Softmax")


def _weights(node: Node) -> dict[str, Array]:
    """A Linear's as Syft holds it, and a bias, which Syft cannot do without."""
    if not isinstance(node.layer, layers.Linear):
        return {}
    bias = node.weights.get("bias", np.zeros(node.layer.out_features, np.float32))
    return {"weight": node.weights["weight"].T, "bias": bias}


def _as_protobuf_wants(fields: dict[str, Any]) -> dict[str, Any]:
    for key, value in fields.items():  # ONNX has no booleans, and protobuf would take them for 1.
        kinds = map(type, value if isinstance(value, list) else [value])
        require(bool not in kinds, f"expected a number or text for {key!r}, found a boolean")
    # In Syft's version of the schema these two fields were enums, which JSON spells by name.
    for key in {"dataType", "elemType"} & fields.keys():
        if str(fields[key]).isidentifier():
            fields[key] = proto.TensorProto.DataType.Value(str(fields[key]))
    return fields
