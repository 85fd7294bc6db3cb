"""Operators that work on each value alone, and products of matrices."""

import math
import operator
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from interop.formats.common.lowering.context import Lowering, Rule, computed_as, is_float
from interop.formats.common.lowering.layers import activated, shrunk
from interop.formats.common.lowering.terms import METHODS, Scalar, Tensor, where
from interop.models.graph import Node
from interop.models.layers import Activation
from interop.models.layers.base import given, optional
from interop.models.refusals import require

ACTIVATING = (
    *("Celu", "Elu", "Gelu", "HardSigmoid", "HardSwish", "LeakyRelu", "Mish", "Relu", "Selu"),
    *("Shrink", "Sigmoid", "Softplus", "Softsign", "Tanh", "ThresholdedRelu"),
)
"""They stay operators only with odd attributes, or off float32."""
_METHODS = {name.capitalize(): name for name in METHODS} | {
    "BitwiseNot": "bitwise_not",
    "IsNaN": "isnan",
    "Not": "logical_not",
}
_UNARY = """
Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Ceil Cos Cosh Erf Exp Floor IsNaN Neg Not Reciprocal
Round Sign Sin Sinh Sqrt Tan"""
_COMBINED = {
    **{"Add": "add", "Sub": "sub", "Mul": "mul", "Equal": "eq"},
    **{"Greater": "gt", "GreaterOrEqual": "ge", "Less": "lt", "LessOrEqual": "le"},
}
_PAIRED = {
    **{"And": "logical_and", "Or": "logical_or", "Xor": "logical_xor", "MatMul": "matmul"},
    **{"BitwiseAnd": "bitwise_and", "BitwiseOr": "bitwise_or", "BitwiseXor": "bitwise_xor"},
    **{"Max": "maximum", "Min": "minimum", "Sum": "add"},
}
_MIRRORED = {"add": "add", "mul": "mul", "eq": "eq", "gt": "lt", "ge": "le", "lt": "gt", "le": "ge"}
_LONGEST_EXPRESSION = 8


def pointwise(
    low: Lowering, kind: str, options: Mapping[str, Any], x: Tensor, dtype: str
) -> Tensor:
    """One of `ACTIVATING`."""
    if activation := Activation.of_operator(kind, options):
        return activated(low, activation.name, x, activation.alpha)
    if kind == "HardSigmoid":
        return (x * options["alpha"] + options["beta"]).clamp(0.0, 1.0)
    if kind == "Selu":
        return activated(low, "ELU", x, options["alpha"]) * options["gamma"]
    require(kind == "Shrink", f"the attributes {dict(options)} are not supported")
    return shrunk(low, low.let("input", x), options["lambd"], options["bias"], dtype).cast(dtype)


def _activation(low: Lowering, node: Node) -> Tensor:
    return pointwise(low, node.layer.kind, node.layer.options, low.input(), computed_as(node.input))


def _unary(low: Lowering, node: Node) -> Tensor:
    y = low.input().then(_METHODS[node.layer.kind])
    return y.cast(computed_as(node.input)) if y.name == "erf" and not is_float(node.input) else y


def _combined(name: str, low: Lowering, node: Node) -> Tensor:
    a, b = node.input, given(node.inputs, 1)
    if name in ("add", "sub", "mul") and node.output.dtype == "int64":
        left, right = low.followed(a), low.followed(b)
        if left is not None and right is not None:
            low.follow(getattr(operator, name)(left, right))
    if name in _MIRRORED and not isinstance(low.operand(a), Tensor):
        name, a, b = _MIRRORED[name], b, a
    return low.tensor(a).combine(name, low.operand(b))


def _paired(name: str, low: Lowering, node: Node) -> Tensor:
    y = low.input()
    for at in range(1, len(node.inputs)):
        y = y.then(name, low.input(at))
        y = y if at % _LONGEST_EXPRESSION else low.let("so_far", y)
    return y


def _divided(low: Lowering, node: Node) -> Tensor:
    if is_float(node.input):
        return _combined("div", low, node)
    return low.input().then("div_trunc", low.input(1))


def _power(low: Lowering, node: Node) -> Tensor:
    base, exponent = node.input, given(node.inputs, 1)
    is_plain = not isinstance(low.operand(exponent), Tensor)
    if is_float(base) and (is_plain or base.dtype == exponent.dtype):
        return _combined("pow", low, node)
    if is_float(base) or is_float(exponent):
        return low.input().cast("float64").then("pow", low.input(1)).cast(base.dtype)
    return low.input().then("pow", low.input(1)).cast(base.dtype)


def _clipped(low: Lowering, node: Node) -> Tensor:
    y = low.input()
    for at, by_number, by_tensor in ((1, "clamp_min", "maximum"), (2, "clamp_max", "minimum")):
        if value := optional(node.inputs, at):
            bound = low.operand(value)
            is_tensor = isinstance(bound, Tensor)
            y = y.then(by_tensor, bound) if is_tensor else y.then(by_number, Scalar(bound))  # type: ignore[arg-type]
    return y


def _cast(low: Lowering, node: Node) -> Tensor:
    x, to = node.input, node.output
    if {x.dtype, to.dtype} <= {"int32", "int64"} and (numbers := low.followed(x)) is not None:
        low.follow(numbers)
    return low.input() if x.dtype == to.dtype else low.input().cast(to.dtype)


def _infinite(low: Lowering, node: Node) -> Tensor:
    options, x = node.layer.options, low.input()
    match options["detect_negative"], options["detect_positive"]:
        case 0, 0:
            return low.full(low.sizes(node.input), False, "bool")
        case 0, _:
            return x.combine("eq", math.inf)
        case _, 0:
            return x.combine("eq", -math.inf)
    return x.then("isinf")


def _shifted(low: Lowering, node: Node) -> Tensor:
    side = "left" if node.layer.options["direction"] == "LEFT" else "right"
    return low.input().then(f"bitwise_{side}_shift", low.input(1))


def _general_product(low: Lowering, node: Node) -> Tensor:
    options = node.layer.options
    a, b = (
        low.input(at).permute(1, 0) if options[flag] else low.input(at)
        for at, flag in enumerate(("transA", "transB"))
    )
    y = a.then("matmul", b) * options["alpha"]
    if (c := low.optional(2)) and options["beta"]:
        y = y + c * options["beta"]
    return y if is_float(node.input) else y.cast(computed_as(node.input))


def _einstein_sum(low: Lowering, node: Node) -> Tensor:
    equation, count = node.layer.options["equation"].replace(" ", ""), len(node.inputs)
    require(re.fullmatch(r"[A-Za-z.,]*(->[A-Za-z.]*)?", equation), "its equation is not valid")
    order = (0, 1) * (count - 1) or (0,)  # gotch cannot leave it out.
    y = Tensor("einsum", equation, [low.input(at) for at in range(count)], order)
    return y if is_float(node.input) else y.cast(computed_as(node.input))


OPERATORS: dict[str, Rule] = {
    **dict.fromkeys(ACTIVATING, _activation),
    **dict.fromkeys(_UNARY.split(), _unary),
    **{kind: partial(_combined, name) for kind, name in _COMBINED.items()},
    **{kind: partial(_paired, name) for kind, name in _PAIRED.items()},
    "BitShift": _shifted,
    "Cast": _cast,
    "Clip": _clipped,
    "Div": _divided,
    "Einsum": _einstein_sum,
    "Gemm": _general_product,
    "IsInf": _infinite,
    "Log": lambda low, _: low.apply("Log", low.input(), otherwise=low.input().then("log")),
    "Mean": lambda low, node: _paired("add", low, node) / len(node.inputs),
    "Mod": lambda low, node: _combined(
        "fmod" if node.layer.options["fmod"] else "remainder", low, node
    ),
    "Pow": _power,
    "PRelu": lambda low, _: where(low.input() > 0, low.input(), low.input() * low.input(1)),
    "Where": lambda low, _: where(low.input(), low.input(1), low.input(2)),
}
