"""Operators that look along axes: sums, extremes, orders and norms."""

import math
from functools import partial
from typing import Any

import numpy as np

from interop.formats.common.lowering.context import Lowering, Rule, computed_as, is_float
from interop.formats.common.lowering.terms import Tensor, Term, where
from interop.models.graph import Node
from interop.models.layers import REDUCTIONS
from interop.models.values import Value

_BEFORE = {"ReduceL1": "abs", "ReduceL2": "square", "ReduceSumSquare": "square"}
_AFTER = {"ReduceL2": "sqrt", "ReduceLogSum": "log"}
_ACROSS = {
    "ReduceMax": "amax",
    "ReduceMin": "amin",
    "ReduceMean": "mean",
    "ReduceProd": "prod",
    "ReduceLogSumExp": "logsumexp",
}


def extreme(x: Value, reduction: str) -> float:
    """The value that never wins an `amax` or an `amin`."""
    ends: Any = (False, True)
    if is_float(x):
        ends = -math.inf, math.inf
    elif x.dtype != "bool":
        ends = int(np.iinfo(x.dtype).min), int(np.iinfo(x.dtype).max)
    return ends[reduction == "amin"]


def _reduced(low: Lowering, node: Node) -> Tensor:
    kind, options, x = node.layer.kind, node.layer.options, node.input
    axes = sorted({*map(x.axis, node.constant(1, []))})
    axes = axes or ([] if options["noop_with_empty_axes"] else list(range(x.rank)))
    name, keeps, own = _ACROSS.get(kind, "sum"), bool(options["keepdims"]), computed_as(x)
    if name in ("amax", "amin") and any(x.shape[axis] == 0 for axis in axes):
        kept = [1 if at in axes else n for at, n in enumerate(low.sizes(x))]
        shape = [n for at, n in enumerate(kept) if keeps or at not in axes]
        return low.full(shape, extreme(x, name), own)
    is_exact = name in ("amax", "amin", "sum", "prod") and kind not in _AFTER
    dtype = own if is_float(x) or name in ("amax", "amin") else "int64" if is_exact else "float64"
    y = low.input() if dtype == own else low.input().cast(dtype)
    y = y.then(_BEFORE[kind]) if kind in _BEFORE else y
    if name in ("prod", "logsumexp"):
        for axis in reversed(axes):
            y = y.then(name, axis, keeps, Term(dtype))
    elif axes:
        y = y.then(name, tuple(axes), keeps, Term(dtype))
    y = y.then(_AFTER[kind]) if kind in _AFTER else y
    return y if dtype == own else y.cast(own)


def _place(name: str, low: Lowering, node: Node) -> Tensor:
    options = node.layer.options
    axis, keeps = options["axis"], bool(options["keepdims"])
    if not options["select_last_index"]:
        return low.input().then(name, axis, keeps)
    last = low.size(node.input, axis) - 1
    return -low.input().then("flip", (axis,)).then(name, axis, keeps) + last


def _softmax(low: Lowering, node: Node) -> Tensor:
    return low.apply(
        node.layer.kind, low.input(), node.layer.options["axis"], Term(node.input.dtype)
    )


def _hardmax(low: Lowering, node: Node) -> Tensor:
    x, axis = node.input, node.layer.options["axis"]
    places = low.arange(low.size(x, axis)).reshape(-1, *[1] * (x.rank - axis - 1))
    return low.input().then("argmax", axis, True).combine("eq", places).cast(x.dtype)


def _running_sum(low: Lowering, node: Node) -> Tensor:
    options, x = node.layer.options, node.input
    axis = x.axis(np.ravel(node.constant(1)).tolist()[0])
    y = low.input().then("flip", (axis,)) if options["reverse"] else low.input()
    y = y.then("cumsum", axis, Term(computed_as(x)))
    if options["exclusive"]:
        zeros = low.full([1 if at == axis else n for at, n in enumerate(low.sizes(x))], 0, x.dtype)
        y = Tensor("cat", [zeros, y], axis).then("slice", axis, 0, -1, 1)
    return y.then("flip", (axis,)) if options["reverse"] else y


def _top(low: Lowering, node: Node) -> list[Tensor]:
    """By a stable sort, since ONNX gives a tie to the lower index."""
    axis, x, [count] = node.layer.options["axis"], low.input(), low.numbers(1)
    order = x.then("argsort", axis, bool(node.layer.options["largest"]))
    places = low.let("places", order.then("narrow", axis, 0, count))
    return [x.then("gather", axis, places), places]


def _centred(low: Lowering, x: Tensor, axes: Any, dtype: str) -> tuple[Tensor, Tensor, Tensor]:
    """`x` less its mean, that mean, and the variance."""
    over = tuple(axes), True, Term(dtype)
    mean = low.let("mean", x.then("mean", *over))
    centred = low.let("centred", x - mean)
    return centred, mean, centred.then("square").then("mean", *over)


def _layer_norm(low: Lowering, node: Node) -> list[Tensor]:
    options, x = node.layer.options, node.input
    centred, mean, variance = _centred(low, low.input(), range(options["axis"], x.rank), x.dtype)
    inverse = low.let("inverse", (variance + options["epsilon"]).then("rsqrt"))
    y = centred * inverse * low.input(1) + (low.optional(2) or 0)
    return [y, *(each.cast("float32") for each in (mean, inverse))]


def _per_channel(low: Lowering, node: Node, index: int) -> Tensor:
    return low.input(index).reshape(-1, *[1] * (node.input.rank - 2))


def _instance_norm(low: Lowering, node: Node) -> Tensor:
    centred, _, variance = _centred(low, low.input(), range(2, node.input.rank), node.input.dtype)
    y = centred * (variance + node.layer.options["epsilon"]).then("rsqrt")
    return y * _per_channel(low, node, 1) + _per_channel(low, node, 2)


def _batch_norm(low: Lowering, node: Node) -> Tensor:
    scale, shift, mean, variance = (_per_channel(low, node, at) for at in range(1, 5))
    y = (low.input() - mean) * (variance + node.layer.options["epsilon"]).then("rsqrt")
    return (y * scale + shift).cast(node.input.dtype)


def _standardised(low: Lowering, node: Node) -> Tensor:
    centred, _, variance = _centred(low, low.input(), node.layer.options["axes"], node.input.dtype)
    return centred / (variance.then("sqrt") + 1e-9)


def _unit_length(low: Lowering, node: Node) -> Tensor:
    options, x, dtype = node.layer.options, low.input(), node.input.dtype
    terms = x.then("abs" if options["p"] == 1 else "square")
    total = low.let("total", terms.then("sum", (options["axis"],), True, Term(dtype)))
    safe = where(total.combine("eq", 0), low.scalar(1.0, dtype), total)
    return x / (safe if options["p"] == 1 else safe.then("sqrt"))


OPERATORS: dict[str, Rule] = {
    **dict.fromkeys(REDUCTIONS, _reduced),
    "ArgMax": partial(_place, "argmax"),
    "ArgMin": partial(_place, "argmin"),
    "BatchNormalization": _batch_norm,
    "CumSum": _running_sum,
    "Hardmax": _hardmax,
    "InstanceNormalization": _instance_norm,
    "LayerNormalization": _layer_norm,
    "LogSoftmax": _softmax,
    "LpNormalization": _unit_length,
    "MeanVarianceNormalization": _standardised,
    "Softmax": _softmax,
    "TopK": _top,
}
