"""A model in ONNX's standard operators, as a file holds it and as onnxruntime takes it.

Most layers are an operator or two, and stand in the graph as other tools expect them. A long one
is a call of a local function in the domain `interop`. Weights are initializers under their keys in
the state dict.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from interop.models.body import Body
from interop.models.layers.base import Inputs, Layer
from interop.models.names import Names
from interop.models.protos import CODES, IR_VERSION, OPSET, declare, proto
from interop.models.refusals import require
from interop.models.values import Array, Value

if TYPE_CHECKING:
    from interop.models.graph import Model, Node

DOMAIN = "interop"
_GRAPH, _INITIALIZER, _RAW_DATA = b"\x3a", b"\x2a", b"\x4a"


class Expansion:
    """`proto` has all but the initializers, which protobuf would copy. Those are in `tensors`."""

    def __init__(self, model: "Model", outputs: Sequence[tuple[str, Value]] | None = None) -> None:
        self.proto = empty_model(model.name)
        self._taken, self._functions = Names(), dict[bytes, str]()
        self._function_names = Names()
        graph = self.proto.graph
        self.names = {value: self._taken.claim(value.name) for value in model.inputs}
        """What the graph calls each value and weight."""
        ends = []
        for name, value in model.outputs.items() if outputs is None else outputs:
            ends.append((name if self.names.get(value) == name else self._taken.claim(name), value))
            self.names.setdefault(value, ends[-1][0])
        self.names |= {weight: self._taken.claim(key) for weight, key in model.keys.items()}
        self.names |= {v: self._taken.claim(v.name) for v in model.makers if v not in self.names}
        self.tensors = {self.names[weight]: weight.values for weight in model.keys}
        self._node_names = Names(node.name for node in model.nodes)
        for value in model.inputs:
            declare(graph.input.add(name=value.name), value)
        for node in model.nodes:
            self._add(node)
        for name, value in ends:
            if self.names[value] != name:
                own = self._node_names.claim(name)
                graph.node.add(
                    op_type="Identity", name=own, input=[self.names[value]], output=[name]
                )
            declare(graph.output.add(name=name), value)

    def pieces(self) -> list[Any]:
        """The bytes of the file, with the weights as views."""
        return pieces(self.proto, self.tensors)

    def _add(self, node: "Node") -> None:
        inputs = [x and Value(self.names[x], x.shape, x.dtype) for x in node.inputs]
        weights = {name: self.names[weight] for name, weight in node.stored.items()}
        outputs = [self.names[value] for value in node.outputs]
        if node.layer.is_function:
            self.proto.graph.node.add(
                op_type=self._function(node.layer, inputs, list(weights)),
                domain=DOMAIN,
                name=node.name,
                input=[*(x.name for x in inputs if x), *weights.values()],
                output=outputs,
            )
            return
        nodes = _spelled(node.layer, Body(node.name, self._taken), inputs, weights, outputs)
        for each in nodes:
            is_main = outputs[0] in each.output
            each.name = node.name if is_main else self._node_names.claim(each.name)
        self.proto.graph.node.extend(nodes)

    def _function(self, layer: Layer, inputs: Inputs, weights: list[str]) -> str:
        """Its name. Layers with the same body share one."""
        taken = [x and replace(x, name=f"input_{at}") for at, x in enumerate(inputs)]
        outputs = [f"output_{at}" for at in range(len(layer.infer(inputs)))]
        function = proto.FunctionProto(
            domain=DOMAIN,
            input=[*(x.name for x in taken if x), *weights],
            output=outputs,
            node=_spelled(layer, Body("", Names()), taken, {w: w for w in weights}, outputs),
        )
        function.opset_import.add(domain="", version=OPSET)
        content = function.SerializeToString()
        if content not in self._functions:
            if not self._functions:
                self.proto.opset_import.add(domain=DOMAIN, version=1)
            function.name = self._functions[content] = self._function_names.claim(layer.kind)
            self.proto.functions.append(function)
        return self._functions[content]


def empty_model(name: str) -> proto.ModelProto:
    made = proto.ModelProto(ir_version=IR_VERSION)
    made.opset_import.add(domain="", version=OPSET)
    made.graph.name = name or "model"
    return made


def pieces(bare: proto.ModelProto, tensors: Mapping[str, Array]) -> list[Any]:
    """The bytes of `bare` with these initializers, whose values are not copied."""
    head = proto.ModelProto()
    head.CopyFrom(bare)
    head.ClearField("graph")
    head.ClearField("functions")
    graph: list[Any] = [bare.graph.SerializeToString()]
    for name, values in tensors.items():
        start = proto.TensorProto(name=name, dims=values.shape, data_type=CODES[values.dtype.name])
        data = np.ascontiguousarray(values, values.dtype.newbyteorder("<")).ravel().view(np.uint8)
        graph += _field(_INITIALIZER, [start.SerializeToString(), *_field(_RAW_DATA, [data.data])])
    functions = proto.ModelProto(functions=bare.functions).SerializeToString()
    whole = [head.SerializeToString(), *_field(_GRAPH, graph), functions]
    require(sum(map(len, whole)) < 2**31, "the model is over protobuf's limit of 2 GiB")
    return whole


def _field(tag: bytes, content: list[Any]) -> list[Any]:
    return [tag + bytes(_varint(sum(map(len, content)))), *content]


def _varint(number: int) -> Iterator[int]:
    while number > 0x7F:
        yield number & 0x7F | 0x80
        number >>= 7
    yield number


def _spelled(
    layer: Layer, body: Body, inputs: Inputs, weights: Mapping[str, str], outputs: list[str]
) -> list[proto.NodeProto]:
    """The layer's nodes, which give `outputs`."""
    renamed = dict(zip(layer.body(body, inputs, weights), outputs, strict=True))
    for node in body.nodes:
        for side in (node.input, node.output):
            side[:] = [renamed.get(name, name) for name in side]
    return body.nodes
