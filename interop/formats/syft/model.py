"""Syft's models: what its `to_proto` gives, and the little of ONNX that `from_proto` accepts."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import json_format

from interop.errors import attributed_to
from interop.formats.common.onnx.file import read_file
from interop.formats.common.onnx.reader import from_proto
from interop.formats.common.onnx.writer import WRITERS, Graph, Writers
from interop.formats.common.probe import Probe
from interop.models import layers
from interop.models.builder import Builder
from interop.models.graph import Model, Node
from interop.models.protos import CODES, proto
from interop.models.refusals import require
from interop.storage.staging import Target
from interop.storage.text import parse_json

OPSET, IR_VERSION = 11, 3
"""The last opset with Dropout's ratio as an attribute, and the last IR with weights as inputs."""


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


def write(model: Model, target: Target, *, dropout: bool = False) -> list[str]:
    """Syft's Dropout is always on and does not rescale, so it is written only if `dropout`."""
    target.path.write_bytes(to_proto(model, dropout).SerializeToString())
    return [
        f"Dropout {node.name!r} is left out, because Syft would apply it during inference too"
        for node in model.nodes
        if isinstance(node.layer, layers.Dropout) and not dropout
    ]


def to_proto(model: Model, dropout: bool = False) -> proto.ModelProto:
    graph = Graph(model if dropout else _without_dropout(model))
    if not model.is_chain:
        graph.refusals.add("it has branches, and Syft runs one layer after another")
    if any(len(value.shape) != 1 or value.dtype != "float32" for value in model.inputs):
        graph.refusals.add("Syft takes float32 inputs of [N,features]")
    headline = "Syft loads only a chain of Linear, ReLU, Dropout and Softmax"
    message = graph.finish(_WRITERS, headline)
    require(len(message.graph.node) == len(graph.model.nodes), "the model has no layer for Syft")
    message.ir_version, message.opset_import[0].version = IR_VERSION, OPSET
    for weight in message.graph.initializer:
        declared = message.graph.input.add(name=weight.name).type.tensor_type
        declared.elem_type = CODES["float32"]
        for size in weight.dims:
            declared.shape.dim.add(dim_value=size)
    return message


def _as_protobuf_wants(fields: dict[str, Any]) -> dict[str, Any]:
    for key, value in fields.items():  # ONNX has no booleans, and protobuf would take them for 1.
        kinds = map(type, value if isinstance(value, list) else [value])
        require(bool not in kinds, f"expected a number or text for {key!r}, found a boolean")
    # In Syft's version of the schema these two fields were enums, which JSON spells by name.
    for key in {"dataType", "elemType"} & fields.keys():
        if str(fields[key]).isidentifier():
            fields[key] = proto.TensorProto.DataType.Value(str(fields[key]))
    return fields


def _without_dropout(model: Model) -> Model:
    builder = Builder(model.name)
    values = {each.name: builder.input(**vars(each)) for each in model.inputs}
    for node in model.nodes:
        inputs = [values[value.name] for value in node.inputs]
        values[node.name] = inputs[0]
        if not isinstance(node.layer, layers.Dropout):
            values[node.name] = builder.add(node.name, node.layer, *inputs, weights=node.weights)
    rebuilt = builder.finish({name: values[value.name] for name, value in model.outputs.items()})
    return replace(rebuilt, seed=model.seed)


def _linear(graph: Graph, node: Node, layer: layers.Linear) -> None:
    """With the weight as Syft holds it, and a bias, which it cannot do without."""
    weight = graph.constant(node, "weight", node.weights["weight"].T)
    bias = node.weights.get("bias", np.zeros(layer.out_features, np.float32))
    graph.add(node, "Gemm", [*graph.inputs(node), weight, graph.constant(node, "bias", bias)])


def _dropout(graph: Graph, node: Node, layer: layers.Dropout) -> None:
    graph.add(node, "Dropout", graph.inputs(node), ratio=float(layer.p))


_WRITERS: Writers = {
    layers.Linear: _linear,
    layers.ReLU: WRITERS[layers.ReLU],
    layers.Dropout: _dropout,
    layers.Softmax: WRITERS[layers.Softmax],
}
