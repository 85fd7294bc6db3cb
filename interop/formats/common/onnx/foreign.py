"""A graph that another tool wrote, operator by operator."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from interop.errors import InteropError
from interop.formats.common.onnx.constants import ExternalData, values_of
from interop.formats.common.onnx.opsets import STANDARD, current_graph, opset_of
from interop.models.builder import UNKNOWN, Builder
from interop.models.graph import Model, require_outputs
from interop.models.inputs import input_shapes, pinned
from interop.models.layers import OPERATORS, Dropout, Operator
from interop.models.layers.operators import schema_of
from interop.models.protos import OPSET, dtype_name, native, option_of, proto, shortest
from interop.models.refusals import require
from interop.models.values import BATCH, Array, Size, Value, Weight, constant_of

_WEIGHTS = {
    **dict.fromkeys(("Conv", "ConvTranspose", "Gemm", "LayerNormalization"), (1, 2)),
    **dict.fromkeys(("InstanceNormalization", "BatchNormalization"), (1, 2, 3, 4)),
    **dict.fromkeys(("LSTM", "GRU", "RNN"), (1, 2, 3)),
    **dict.fromkeys(("MatMul", "Add", "Mul", "PRelu"), (0, 1)),
    **dict.fromkeys(("Gather", "Transpose"), (0,)),
}
"""The inputs at which an initializer of floats is taken for a weight, unless it is a scalar."""


def read_foreign(
    file: proto.ModelProto,
    external: ExternalData,
    outputs: Sequence[str] | None,
    input_shape: Sequence[Any] | None,
) -> Model:
    """Only what leads to `outputs` must be readable."""
    return _Reading(file, external).finish(outputs, input_shape)


class _Reading:
    def __init__(self, file: proto.ModelProto, external: ExternalData) -> None:
        self._file, self._external = file, external
        self._graph, self._opset = current_graph(file), max(opset_of(file), OPSET)
        self._builder = Builder(str(file.graph.name) or "model")
        self._stored = {t.name: t for t in (*self._graph.initializer, *file.graph.initializer)}
        self._values: dict[str, Value] = {}
        self._weights: dict[str, Weight] = {}

    def finish(self, outputs: Sequence[str] | None, input_shape: Sequence[Any] | None) -> Model:
        builder, wanted = self._builder, self._wanted(outputs)
        inputs = [info for info in self._file.graph.input if info.name not in self._stored]
        batches = {d.dim_param for info in inputs for d in info.type.tensor_type.shape.dim[:1]}
        for info, shape in zip(inputs, input_shapes(input_shape, len(inputs)), strict=True):
            self._values[info.name] = UNKNOWN
            with builder.refusals.about(info.name, "", "input"):
                self._values[info.name] = self._input(info, shape, batches)
        for node in self._leading_to(list(wanted.values())):
            made: Sequence[Value] = [UNKNOWN] * len(node.output)
            with builder.refusals.about(_name(node), node.op_type):
                for name in filter(None, node.output):
                    is_new = name not in self._values and name not in self._stored
                    require(is_new, f"its output {name!r} exists already")
                made = self._node(node)
            self._values.update(zip(node.output, made, strict=False))
        ends = {}
        for name, source in wanted.items():
            with builder.refusals.about(name, "", "output"):
                ends[name] = self._value(source)
        return builder.finish(ends)

    def _wanted(self, outputs: Sequence[str] | None) -> dict[str, str]:
        """The name in the graph of each output, which a user may also ask for by its node."""
        own = {str(info.name): info.name for info in self._graph.output}
        if outputs is None:
            return own
        known = {name: name for node in self._graph.node for name in node.output}
        known |= {_name(node): node.output[0] for node in self._graph.node if node.output} | own
        require_outputs(outputs, known, own)
        return {name: known[name] for name in outputs}

    def _leading_to(self, outputs: list[str]) -> list[proto.NodeProto]:
        needed, kept = set(outputs), []
        for node in reversed(self._graph.node):
            if not needed.isdisjoint(filter(None, node.output)):
                needed.update(node.input)
                kept.append(node)
        return kept[::-1]

    def _input(
        self, info: proto.ValueInfoProto, given: Sequence[int] | None, batches: set[str]
    ) -> Value:
        tensor = info.type.tensor_type
        require(info.type.HasField("tensor_type"), "it is not a tensor")
        sizes = [
            _size(dim, batches if len(batches - {""}) == 1 else set()) for dim in tensor.shape.dim
        ]
        if not tensor.HasField("shape"):
            require(
                given is not None, "it has no shape; give one with --input-shape (input_shape=)"
            )
            sizes = [None] * (1 + len(given or ()))
        return self._builder.input(info.name, pinned(sizes, given), dtype_name(tensor.elem_type))

    def _value(self, name: str) -> Value:
        if name not in self._values:
            require(name in self._stored, f"nothing before it gives {name!r}")
            self._values[name] = self._builder.constant(self._tensor(self._stored[name]))
        return self._values[name]

    def _operand(self, node: proto.NodeProto, at: int) -> Value | None:
        if not (name := node.input[at]):
            return None
        value = self._value(name)
        if name not in self._stored or at not in _WEIGHTS.get(node.op_type, ()):
            return value
        if isinstance(value, Weight) and value.dtype == "float32" and value.rank:
            if name not in self._weights:
                is_measured = node.op_type == "BatchNormalization" and at > 2
                role: Any = "statistic" if is_measured else "trained"
                self._weights[name] = self._builder.weight(name, value.values, role)
            return self._weights[name]
        return value

    def _tensor(self, tensor: proto.TensorProto) -> Array:
        return values_of(tensor, self._external)

    def _node(self, node: proto.NodeProto) -> Sequence[Value]:
        builder, name, kind = self._builder, _name(node), node.op_type
        is_known = kind in OPERATORS or kind in (
            "Constant",
            "ConstantOfShape",
            "CastLike",
            "Dropout",
        )
        require(node.domain in STANDARD and is_known, "this operator is not supported")
        options = self._options(node)
        inputs = [self._operand(node, at) for at in range(len(node.input))]
        count = max(at for at, output in enumerate(node.output, 1) if output)
        match kind, inputs:
            case "Constant", []:
                require(len(options) == 1, f"expected one value, found {len(options)}")
                return [builder.constant(*options.values())]
            case "ConstantOfShape", [shape]:
                fill = np.ravel(options.get("value", np.float32(0)))
                require(fill.size == 1, f"expected one value, found {fill.size}")
                return [builder.op(name, "Expand", builder.constant(fill[0]), shape)]
            case "CastLike", [x, Value() as like]:
                return [builder.op(name, "Cast", x, to=like.dtype)]
            case "Dropout", [x, *settings]:
                ratio, training = [*map(_setting, settings), None, None][:2]
                require(not training, "training_mode=True is not supported")
                return [builder.add(name, Dropout(0.5 if ratio is None else shortest(ratio)), x)]
            case "Cast", _:
                options["to"] = dtype_name(options.get("to", 0))
        return builder.add_all(name, Operator(kind, options, count), *inputs)

    def _options(self, node: proto.NodeProto) -> dict[str, Any]:
        """Without those that later opsets added, where they have their defaults."""
        options = {}
        for attribute in node.attribute:
            is_tensor = (
                attribute.type == proto.AttributeProto.TENSOR and node.op_type not in OPERATORS
            )
            value = self._tensor(attribute.t) if is_tensor else option_of(attribute)
            require(value is not None, f"the attribute {attribute.name} is not supported")
            if not self._is_later_default(node.op_type, attribute.name, value):
                options[attribute.name] = value
        return options

    def _is_later_default(self, kind: str, name: str, value: Any) -> bool:
        if kind not in OPERATORS or name in schema_of(kind).attributes:
            return False
        later = native.defs.get_schema(kind, min(self._opset, 1 << 20), "").attributes.get(name)
        default = later and option_of(proto.AttributeProto.FromString(later._default_value))
        return bool(later and value == default)


def _name(node: proto.NodeProto) -> str:
    return str(node.name or next(filter(None, node.output), node.op_type))


def _size(dim: Any, batches: set[str]) -> Size | None:
    if dim.dim_value > 0 or not dim.dim_param:
        return dim.dim_value if dim.dim_value > 0 else None
    if dim.dim_param in batches:
        return BATCH
    is_plain = re.fullmatch(r"[A-Za-z_]\w{0,99}", str(dim.dim_param), re.ASCII)
    return dim.dim_param if is_plain else None


def _setting(value: Value | None) -> Any:
    values = constant_of(value)
    if value is not None and (values is None or values.size != 1):
        raise InteropError("its ratio and training_mode must be single constants")
    return None if values is None else values.item()
