"""A model as an ONNX graph."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from interop.formats.common.onnx.schema import CODES, PRODUCER, SEED_KEY, proto
from interop.models import layers
from interop.models.graph import Model, Node, Value
from interop.models.layers import Array
from interop.models.names import Names
from interop.models.refusals import Refusals, require
from interop.version import __version__

OPSET, IR_VERSION = 17, 8


class Graph:
    """An ONNX model in the making. Its nodes and values have the names of the layers."""

    def __init__(self, model: Model) -> None:
        self.proto = proto.ModelProto(
            ir_version=IR_VERSION, producer_name=PRODUCER, producer_version=__version__
        )
        self.proto.opset_import.add(domain="", version=OPSET)
        self.proto.graph.name = model.name or "model"
        if model.seed is not None:
            self.proto.metadata_props.add(key=SEED_KEY, value=str(model.seed))
        self.model, self.refusals = model, Refusals()
        self._node_names = Names(node.name for node in model.nodes)
        self._value_names = Names()
        self._values = {value.name: self._value_names.claim(value.name) for value in model.inputs}
        self._outputs = {}
        for name, value in model.outputs.items():
            own = name if self._values.get(value.name) == name else self._value_names.claim(name)
            self._outputs[own] = value
            self._values.setdefault(value.name, own)
        for node in model.nodes:
            if node.name not in self._values:
                self._values[node.name] = self._value_names.claim(node.name)

    def finish(self, writers: "Writers", headline: str) -> proto.ModelProto:
        for value in self.model.inputs:
            _declare(self.proto.graph.input.add(name=value.name), value)
        for node in self.model.nodes:
            with self.refusals.about(node.name, node.layer.kind):
                require(type(node.layer) in writers, "the format has no such layer")
                writers[type(node.layer)](self, node, node.layer)
        self.refusals.raise_any(headline)
        for name, value in self._outputs.items():
            if self._values[value.name] != name:
                self._append(
                    "Identity", self._node_names.claim(name), [self._values[value.name]], name
                )
            _declare(self.proto.graph.output.add(name=name), value)
        return self.proto

    def inputs(self, node: Node) -> list[str]:
        return [self._values[value.name] for value in node.inputs]

    def constant(self, node: Node, role: str, values: Array) -> str:
        name = self._value_names.claim(f"{node.name}.{role}")
        tensor = self.proto.graph.initializer.add(
            name=name, dims=values.shape, data_type=CODES[values.dtype.name]
        )
        tensor.raw_data = values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes()
        return name

    def weights(self, node: Node) -> list[str]:
        return [self.constant(node, role, values) for role, values in node.weights.items()]

    def add(
        self, node: Node, operator: str, inputs: list[str], **attributes: Any
    ) -> proto.NodeProto:
        """The node that has the layer's name and gives its output."""
        return self._append(operator, node.name, inputs, self._values[node.name], **attributes)

    def helper(self, node: Node, operator: str, inputs: list[str], **attributes: Any) -> str:
        """A step on the way to the layer's output."""
        name = self._node_names.claim(f"{node.name}/{operator}")
        output = self._value_names.claim(name)
        self._append(operator, name, inputs, output, **attributes)
        return output

    def _append(
        self, operator: str, name: str, inputs: list[str], output: str, **attributes: Any
    ) -> proto.NodeProto:
        added = self.proto.graph.node.add(
            op_type=operator, name=name, input=inputs, output=[output]
        )
        for key, value in attributes.items():
            if isinstance(value, float):
                added.attribute.add(name=key, type=proto.AttributeProto.FLOAT, f=value)
            elif isinstance(value, int):
                added.attribute.add(name=key, type=proto.AttributeProto.INT, i=int(value))
            else:
                added.attribute.add(name=key, type=proto.AttributeProto.INTS, ints=value)
        return added


Writers = dict[type[layers.Layer], Callable[[Graph, Node, Any], object]]


def to_proto(model: Model) -> proto.ModelProto:
    return Graph(model).finish(WRITERS, "the model cannot be written as ONNX")


def _declare(info: proto.ValueInfoProto, value: Value) -> None:
    info.type.tensor_type.elem_type = CODES[value.dtype]
    info.type.tensor_type.shape.dim.add(dim_param="batch")
    for size in value.shape:
        info.type.tensor_type.shape.dim.add(dim_value=size)


def _plain(operator: str, graph: Graph, node: Node, layer: layers.Layer) -> None:
    graph.add(node, operator, graph.inputs(node), **layer.options)


def _linear(graph: Graph, node: Node, layer: layers.Linear) -> None:
    if len(node.output.shape) == 1:
        graph.add(node, "Gemm", graph.inputs(node) + graph.weights(node), transB=1)
        return
    factors = [*graph.inputs(node), graph.constant(node, "weight", node.weights["weight"].T)]
    if layer.bias:
        product = graph.helper(node, "MatMul", factors)
        graph.add(node, "Add", [product, graph.constant(node, "bias", node.weights["bias"])])
    else:
        graph.add(node, "MatMul", factors)


def _embedding(graph: Graph, node: Node, _: layers.Embedding) -> None:
    indices = graph.inputs(node)
    if node.inputs[0].dtype == "float32":
        indices = [graph.helper(node, "Cast", indices, to=CODES["int64"])]
    graph.add(node, "Gather", graph.weights(node) + indices, axis=0)


def _batch_norm(graph: Graph, node: Node, layer: layers.BatchNorm) -> None:
    inputs = graph.inputs(node) + graph.weights(node)
    added = graph.add(
        node, "BatchNormalization", inputs, epsilon=float(layer.eps), momentum=1.0 - layer.momentum
    )
    added.doc_string = json.dumps(layer.options)  # Attributes hold only float32.


def _dropout(graph: Graph, node: Node, layer: layers.Dropout) -> None:
    require(np.float32(layer.p) < 1, "p=1 is not allowed in ONNX")
    ratio = graph.constant(node, "ratio", np.array(layer.p, np.float32))
    graph.add(node, "Dropout", [*graph.inputs(node), ratio]).doc_string = json.dumps(layer.options)


def _window(layer: layers.Window) -> dict[str, Any]:
    (top, bottom), (left, right) = layer.padding
    pads = (top, left, bottom, right)
    return {"kernel_shape": layer.kernel_size, "strides": layer.stride, "pads": pads}


def _convolution(graph: Graph, node: Node, layer: layers.Conv2d) -> None:
    inputs = graph.inputs(node) + graph.weights(node)
    graph.add(node, "Conv", inputs, **_window(layer), dilations=layer.dilation, group=layer.groups)


def _max_pool(graph: Graph, node: Node, layer: layers.MaxPool2d) -> None:
    inputs, window = graph.inputs(node), _window(layer)
    if any(max(layer.padding[i]) >= layer.kernel_size[i] for i in (0, 1)):
        # onnxruntime wants padding narrower than the kernel, however far that is dilated.
        top, left, bottom, right = window.pop("pads")
        pads = graph.constant(
            node, "pads", np.array([0, 0, top, left, 0, 0, bottom, right], np.int64)
        )
        fill = graph.constant(node, "fill", np.array(-np.inf, np.float32))
        inputs = [graph.helper(node, "Pad", [*inputs, pads, fill])]
    graph.add(node, "MaxPool", inputs, **window, dilations=layer.dilation)


def _average_pool(graph: Graph, node: Node, layer: layers.AvgPool2d) -> None:
    counted = bool(layer.count_include_pad)
    graph.add(node, "AveragePool", graph.inputs(node), **_window(layer), count_include_pad=counted)


def _reshape(graph: Graph, node: Node, layer: layers.Reshape) -> None:
    shape = graph.constant(node, "shape", np.array([-1, *layer.shape], np.int64))
    graph.add(node, "Reshape", [*graph.inputs(node), shape])


def _transpose(graph: Graph, node: Node, layer: layers.Transpose) -> None:
    graph.add(node, "Transpose", graph.inputs(node), perm=layer.axes)


def _add(graph: Graph, node: Node, _: layers.Add) -> None:
    graph.add(node, "Add" if len(node.inputs) == 2 else "Sum", graph.inputs(node))


WRITERS: Writers = {
    layers.Linear: _linear,
    layers.Embedding: _embedding,
    layers.BatchNorm: _batch_norm,
    layers.Conv2d: _convolution,
    layers.ReLU: partial(_plain, "Relu"),
    layers.Sigmoid: partial(_plain, "Sigmoid"),
    layers.Tanh: partial(_plain, "Tanh"),
    layers.Log: partial(_plain, "Log"),
    layers.Dropout: _dropout,
    layers.Softmax: partial(_plain, "Softmax"),
    layers.LogSoftmax: partial(_plain, "LogSoftmax"),
    layers.MaxPool2d: _max_pool,
    layers.AvgPool2d: _average_pool,
    layers.GlobalMaxPool2d: partial(_plain, "GlobalMaxPool"),
    layers.GlobalAvgPool2d: partial(_plain, "GlobalAveragePool"),
    layers.Flatten: partial(_plain, "Flatten"),
    layers.Reshape: _reshape,
    layers.Transpose: _transpose,
    layers.Add: _add,
    layers.Concat: partial(_plain, "Concat"),
}
