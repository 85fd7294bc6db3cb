"""The operations of `keras.ops` that compute, by the names of their classes."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from interop.formats.keras.layers import activations, indexing
from interop.formats.keras.layers.basic import any_along
from interop.formats.keras.layers.norms import EPSILON, l2_normalized
from interop.formats.keras.layers.operands import alike
from interop.formats.keras.layers.preprocessing import one_hot
from interop.formats.keras.step import Step, listed, shown
from interop.models.layers import Activation
from interop.models.refusals import require
from interop.models.values import Value

ON_FLOATS = {
    **{kind: kind for kind in ("Ceil", "Cos", "Cosh", "Erf", "Exp", "Floor", "Log", "Reciprocal")},
    **{kind: kind for kind in ("Sin", "Sinh", "Sqrt", "Tan")},
    **{f"Arc{kind}": f"A{kind}" for kind in ("cos", "cosh", "sin", "sinh", "tan", "tanh")},
    **{"Isnan": "IsNaN", "Isinf": "IsInf", "Divide": "Div", "TrueDivide": "Div"},
}
ON_NUMBERS = {
    **{"Abs": "Abs", "Absolute": "Abs", "Negative": "Neg", "Sign": "Sign"},
    **{"Add": "Add", "Subtract": "Sub", "Multiply": "Mul", "Power": "Pow", "Matmul": "MatMul"},
    **{"Maximum": "Max", "Minimum": "Min", "Equal": "Equal", "Greater": "Greater", "Less": "Less"},
    **{"GreaterEqual": "GreaterOrEqual", "LessEqual": "LessOrEqual"},
}
ON_BOOLS = {f"Logical{kind}": kind for kind in ("And", "Or", "Xor", "Not")}
REDUCTIONS = {
    **{kind: f"Reduce{kind}" for kind in ("Sum", "Mean", "Max", "Min", "Prod")},
    **{"Amax": "ReduceMax", "Amin": "ReduceMin", "Logsumexp": "ReduceLogSumExp"},
}
"""Each of these is one operator."""
_FORMULAS: dict[str, Callable[..., Value]] = {
    "Square": lambda op, x: op("Mul", x, x),
    "Rsqrt": lambda op, x: op("Reciprocal", op("Sqrt", x)),
    "Log1p": lambda op, x: op("Log", op("Add", x, 1)),
    "Log2": lambda op, x: op("Div", op("Log", x), math.log(2)),
    "Log10": lambda op, x: op("Div", op("Log", x), math.log(10)),
    "Expm1": lambda op, x: op("Sub", op("Exp", x), 1),
    "Exp2": lambda op, x: op("Pow", 2, x),
    "Trunc": lambda op, x: op("Mul", op("Sign", x), op("Floor", op("Abs", x))),
    "Isfinite": lambda op, x: op("Less", op("Abs", x), math.inf),
    "NotEqual": lambda op, x, y: op("Not", op("Equal", x, y)),
    "SquaredDifference": lambda op, x, y: op("Mul", *[op("Sub", x, y)] * 2),
    "DivideNoNan": lambda op, x, y: op(
        "Where", zero := op("Equal", y, 0), 0, op("Div", x, op("Where", zero, 1, y))
    ),
}
_WHOLE_NUMBERS_STAY = ("Square", "NotEqual", "SquaredDifference")


def _operands(*given: Any) -> list[Any]:
    return [each for each in given if each is not None]


def _operator(kind: str, floats: bool, step: Step, x: Any, x2: Any = None) -> Value:
    operands = alike(step, *_operands(x, x2), floats=floats)
    if operands[0].dtype == "bool" and kind != "Equal":
        logical = {"Add": "Or", "Max": "Or", "Mul": "And", "Min": "And"}
        kind, operands = (
            (logical[kind], operands) if kind in logical else (kind, alike(step, *operands, 0)[:-1])
        )
    return step.end(kind, *operands)


def _logical(kind: str, step: Step, x: Any, x2: Any = None) -> Value:
    return step.end(kind, *(step.cast(alike(step, each)[0], "bool") for each in _operands(x, x2)))


def _formula(kind: str, step: Step, x: Any, x2: Any = None) -> Value:
    operands = alike(step, *_operands(x, x2), floats=kind not in _WHOLE_NUMBERS_STAY)
    return _FORMULAS[kind](step.op, *operands)


def mod(step: Step, x: Any, x2: Any) -> Value:
    """With the sign of the divisor."""
    a, b = alike(step, x, x2)
    if "int" in a.dtype:
        return step.end("Mod", a, b)
    return step.end("Sub", a, step.op("Mul", step.op("Floor", step.op("Div", a, b)), b))


def floor_divide(step: Step, x: Any, x2: Any) -> Value:
    a, b = alike(step, x, x2)
    if "int" in a.dtype:
        return step.end("Div", step.op("Sub", a, step.op("Mod", a, b)), b)
    return step.end("Floor", step.op("Div", a, b))


def rounded(step: Step, x: Value, decimals: int = 0) -> Value:
    require(decimals == 0, f"decimals={shown(decimals)} is not supported; only 0 is")
    return x if "int" in x.dtype else step.end("Round", x)


def clip(step: Step, x: Any, x_min: Any, x_max: Any) -> Value:
    x, low, high = alike(step, x, x_min, x_max)
    if low.rank or high.rank:
        return step.end("Min", step.op("Max", x, low), high)
    return step.end("Clip", x, low, high)


def where(step: Step, condition: Any, x1: Any, x2: Any) -> Value:
    return step.end("Where", step.cast(alike(step, condition)[0], "bool"), *alike(step, x1, x2))


def cast(step: Step, x: Any, dtype: str | None = None) -> Value:
    [x] = alike(step, x)
    return x if dtype in (None, x.dtype) else step.end("Cast", x, to=dtype)


def full_like(step: Step, x: Value, fill_value: Any, dtype: str | None = None) -> Value:
    [fill] = alike(step, fill_value)
    return step.end("Expand", step.cast(fill, dtype or x.dtype), step.op("Shape", x))


def _axes(x: Value, axis: Any) -> list[int]:
    return list(range(x.rank)) if axis is None else [*map(x.axis, listed(axis))]


def reduction(kind: str, step: Step, x: Value, axis: Any = None, keepdims: bool = False) -> Value:
    x, _ = alike(step, x, 0, floats=kind in ("ReduceMean", "ReduceLogSumExp"))
    return step.end(kind, x, _axes(x, axis), keepdims=int(bool(keepdims)))


def variance(step: Step, x: Value, axis: Any = None, keepdims: bool = False) -> Value:
    x = step.cast(x)
    apart = step.op("Sub", x, step.op("ReduceMean", x, _axes(x, axis)))
    return reduction("ReduceMean", step, step.op("Mul", apart, apart), axis, keepdims)


def deviation(step: Step, x: Value, axis: Any = None, keepdims: bool = False) -> Value:
    return step.end("Sqrt", variance(step.part("variance"), x, axis, keepdims))


def any_of(step: Step, x: Value, axis: Any = None, keepdims: bool = False) -> Value:
    return any_along(step, step.cast(x, "bool"), _axes(x, axis), keepdims)


def all_of(step: Step, x: Value, axis: Any = None, keepdims: bool = False) -> Value:
    return step.end("Not", any_of(step, step.op("Not", step.cast(x, "bool")), axis, keepdims))


def norm(step: Step, x: Value, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Value:
    require(type(axis) is int, f"axis={shown(axis)} is not supported; it must be a single axis")
    require(ord in (None, 1, 2, "euclidean"), f"ord={shown(ord)} is not supported")
    return reduction("ReduceL1" if ord == 1 else "ReduceL2", step, step.cast(x), axis, keepdims)


def normalize(step: Step, x: Value, axis: Any = -1, order: int = 2, epsilon: Any = None) -> Value:
    require(order == 2, f"order={shown(order)} is not supported; only 2 is")
    return l2_normalized(step, x, _axes(x, axis), (EPSILON if epsilon is None else epsilon) ** 2)


def place_of(kind: str, step: Step, x: Value, axis: Any = None, keepdims: bool = False) -> Value:
    require(axis is not None, "axis=null is not supported")
    return step.end("Cast", step.op(kind, x, axis=axis, keepdims=int(keepdims)), to="int32")


def top_k(step: Step, x: Value, k: int, sorted: bool = True, is_stable: bool = True) -> list[Value]:
    values, places = step.builder.op_all(step.name, "TopK", 2, x, [k])
    return [values, step.cast(places, "int32")]


def cumsum(step: Step, x: Value, axis: int, dtype: str | None = None) -> Value:
    x, _ = alike(step, cast(step.part("cast"), x, dtype), 0)
    return step.end("CumSum", x, step.builder.constant(x.axis(axis)))


def dot(step: Step, x: Any, x2: Any) -> Value:
    a, b = alike(step, x, x2)
    require(a.rank and 0 < b.rank <= 2, "only a product with a vector or a matrix is supported")
    return step.end("MatMul", a, b)


def einsum(step: Step, *operands: Any, subscripts: str) -> Value:
    return step.end("Einsum", *alike(step, *operands), equation=subscripts)


def _activation(name: str, step: Step, x: Value) -> Value:
    return step.add(activations.PLAIN[name], x)


def gelu(step: Step, x: Value, approximate: bool) -> Value:
    return step.add(Activation("TanhGELU" if approximate else "GELU"), x)


RULES: dict[str, Callable[..., Any]] = {
    **indexing.RULES,
    **{name: partial(_operator, kind, True) for name, kind in ON_FLOATS.items()},
    **{name: partial(_operator, kind, False) for name, kind in ON_NUMBERS.items()},
    **{name: partial(_logical, kind) for name, kind in ON_BOOLS.items()},
    **{name: partial(_formula, name) for name in _FORMULAS},
    **{name: partial(reduction, kind) for name, kind in REDUCTIONS.items()},
    **{name.title().replace("_", ""): partial(_activation, name) for name in activations.PLAIN},
    "ReLU": activations.relu,
    "LeakyRelu": activations.leaky_relu,
    "Elu": activations.elu,
    "Celu": lambda step, x, alpha=1.0: step.add(Activation("CELU", alpha), x),
    "SoftShrink": lambda step, x, threshold=0.5: step.add(Activation("Softshrink", threshold), x),
    "HardShrink": lambda step, x, threshold=0.5: step.add(Activation("Hardshrink", threshold), x),
    "Gelu": gelu,
    "Glu": activations.glu,
    "Squareplus": activations.squareplus,
    "Softmax": lambda step, x, axis=-1: activations.softmax_over(step, x, axis),
    "LogSoftmax": activations.log_softmax,
    "Mod": mod,
    "FloorDivide": floor_divide,
    "Round": rounded,
    "Clip": clip,
    "Where": where,
    "Cast": cast,
    "ConvertToTensor": cast,
    "Copy": lambda step, x: step.copy(x),
    "StopGradient": lambda step, x: step.drops("the stopped gradient") or step.copy(x),
    "FullLike": full_like,
    "ZerosLike": lambda step, x, dtype=None: full_like(step, x, 0, dtype),
    "OnesLike": lambda step, x, dtype=None: full_like(step, x, 1, dtype),
    "OneHot": one_hot,
    "Var": variance,
    "Std": deviation,
    "Any": any_of,
    "All": all_of,
    "Norm": norm,
    "Normalize": normalize,
    "Argmax": partial(place_of, "ArgMax"),
    "Argmin": partial(place_of, "ArgMin"),
    "TopK": top_k,
    "Cumsum": cumsum,
    "Dot": dot,
    "Einsum": einsum,
}
