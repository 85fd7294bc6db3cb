"""The standard operators that a model may hold, judged by ONNX's own schemas."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Self

from interop.errors import InteropError
from interop.models.body import Body, Operands
from interop.models.layers.base import Inputs, Layer, Result, given, plain
from interop.models.limits import MAX_LAYERS, MAX_SIZES
from interop.models.names import Names
from interop.models.protos import (
    CODES,
    IR_VERSION,
    OPSET,
    declare,
    dtype_name,
    native,
    option_of,
    proto,
    tensor_of,
)
from interop.models.refusals import require
from interop.models.values import Value, constant_of


def _kinds(text: str) -> frozenset[str]:
    return frozenset(text.split())


ELEMENTWISE = _kinds("""
Abs Acos Acosh Add And Asin Asinh Atan Atanh BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor
Cast Ceil Celu Clip Cos Cosh Div Elu Equal Erf Exp Floor Gelu Greater GreaterOrEqual HardSigmoid
HardSwish Identity IsInf IsNaN LeakyRelu Less LessOrEqual Log Max Mean Min Mish Mod Mul Neg Not Or
Pow PRelu Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Sub Sum
Tan Tanh ThresholdedRelu Where Xor""")
"""Their inputs broadcast, and each output value depends only on those in its place."""
REDUCTIONS = _kinds("""
ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum
ReduceSumSquare""")
MOVES = _kinds("""
Concat DepthToSpace Expand Flatten Gather GatherElements GatherND Identity Pad Reshape
ReverseSequence Slice SpaceToDepth Split Squeeze Tile Transpose Trilu Unsqueeze Where""")
"""They only move values, and so never round."""
OPERATORS = (
    ELEMENTWISE
    | REDUCTIONS
    | MOVES
    | _kinds("""
ArgMax ArgMin AveragePool BatchNormalization Conv ConvTranspose CumSum Einsum GRU Gemm
GlobalAveragePool GlobalMaxPool Hardmax InstanceNormalization LRN LSTM LayerNormalization LogSoftmax
LpNormalization MatMul MaxPool MeanVarianceNormalization OneHot RNN Range Resize ScatterElements
ScatterND Shape Size Softmax TopK""")
)
"""All that may run. None is random, holds a subgraph or reaches outside the process."""
_CHOICES = {
    "approximate": _kinds("none tanh"),
    "keep_aspect_ratio_policy": _kinds("stretch not_larger not_smaller"),
    "mode": _kinds("constant reflect edge wrap nearest linear cubic DCR CRD"),
    "nearest_mode": _kinds("round_prefer_floor round_prefer_ceil floor ceil"),
    "reduction": _kinds("none add mul max min"),
}
"""Later opsets have more, which onnxruntime may take for the default without a word."""


@dataclass(frozen=True)
class Operator(Layer):
    """An operator of ONNX's opset 20, with its inputs in ONNX's order.

    In a node, every attribute that has a default is filled in, `axis` counts from 0, and the `to`
    of a Cast is the name of a type.
    """

    name: str
    attributes: Mapping[str, Any] = field(default_factory=dict, hash=False)
    outputs: int = 1

    @property
    def kind(self) -> str:
        return self.name

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.attributes)

    @property
    def defaults(self) -> dict[str, Any]:
        return dict(_defaults(self.name))

    def settled(self, inputs: Inputs) -> Self:
        known, x = schema_of(self.name).attributes, given(inputs, 0)
        self._require_whole("outputs")
        self._require_between("outputs", 1, MAX_LAYERS)
        options = dict(_defaults(self.name))
        for name, value in self.attributes.items():
            require(name in known, f"the attribute {name} is not supported")
            is_choice = name not in _CHOICES or (isinstance(value, str) and value in _CHOICES[name])
            require(is_choice, f"{name}={value!r:.40} is not supported")
            is_float = known[name].type.name == "FLOAT" and isinstance(value, int)
            options[name] = float(value) if is_float else plain(value)
        if self.name == "Transpose":
            options.setdefault("perm", tuple(reversed(range(x.rank))))
        if self.name == "Cast":
            require(options.get("to") in CODES, f"a cast to {options.get('to')} is not supported")
            del options["saturate"]  # It concerns only types that no value has.
        if self.name != "OneHot" and options.get("axis", 0) < 0:
            options["axis"] = x.axis(options["axis"])
        require(not options.get("training_mode"), "training_mode=1 is not supported")
        return replace(self, attributes=dict(sorted(options.items())))

    def infer(self, inputs: Inputs) -> list[Result]:
        """No shape at all is an `InteropError`, unless the caller can work it out."""
        results = self.inferred(inputs)
        require(None not in results, "the rank of its output depends on the values of its inputs")
        return [each for each in results if each]

    def inferred(self, inputs: Inputs) -> list[Result | None]:
        """What ONNX's own inference says. None for an output whose rank it cannot tell."""
        named = [x and Value(f"input{at}", x.shape, x.dtype) for at, x in enumerate(inputs)]
        alone, body = proto.ModelProto(ir_version=IR_VERSION), Body(self.name, Names())
        alone.opset_import.add(version=OPSET)
        alone.graph.name = self.name
        for x, stand_in in zip(inputs, named, strict=True):
            values = constant_of(x)
            if stand_in and values is not None and values.size <= max(MAX_SIZES, self.outputs):
                alone.graph.initializer.append(tensor_of(values, stand_in.name))
            elif stand_in:
                declare(alone.graph.input.add(name=stand_in.name), stand_in)
        try:
            outputs = self.body(body, named, {})
            alone.graph.node.extend(body.nodes)
            native.checker.check_model(content := alone.SerializeToString())
            found = proto.ModelProto.FromString(
                native.shape_inference.infer_shapes(content, True, True)
            )
        except Exception as error:  # The library's errors have no common base.
            takes = ", ".join(x.signature for x in inputs if x)
            cause = str(error).strip().partition("\n")[0].rpartition("Error] ")[2]
            raise InteropError(f"it cannot take {takes}: {cause}") from error
        types = {info.name: info.type.tensor_type for info in found.graph.value_info}
        free = {size for x in inputs if x for size in x.shape}
        return [
            Result(
                [
                    dim.dim_value if dim.HasField("dim_value") else _among(dim.dim_param, free)
                    for dim in types[name].shape.dim
                ],
                dtype_name(types[name].elem_type),
            )
            if name in types and types[name].HasField("shape")
            else None
            for name in outputs
        ]

    def body(self, b: Body, inputs: Inputs, weights: Operands) -> list[str]:
        defaults = _defaults(self.name)
        stated = {k: v for k, v in self.attributes.items() if k == "axis" or v != defaults.get(k)}
        return b.several(self.outputs, self.name, *inputs, **stated)


@cache
def schema_of(kind: str) -> Any:
    require(kind in OPERATORS, "this operator is not supported")
    return native.defs.get_schema(kind, OPSET, "")


@cache
def _defaults(kind: str) -> dict[str, Any]:
    found = {
        name: option_of(proto.AttributeProto.FromString(attribute._default_value))
        for name, attribute in schema_of(kind).attributes.items()
    }
    return {name: value for name, value in found.items() if value is not None}


def _among(name: str, known: set[Any]) -> str | None:
    """Inference makes up names of its own, which mean nothing outside it."""
    return name if name in known else None
