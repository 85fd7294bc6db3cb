"""ONNX's operators in the jar's steps. A formula takes the program, then inputs and attributes.

An input is a `Value` if it is the node's own, and else a name or a number.
"""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from interop.formats.dl4j.network.programs.einsum import einsum
from interop.models.refusals import require
from interop.models.values import Value, constant_of

_LARGEST = float(np.finfo(np.float32).max)
_END = 2**31 - 1
_PLACEMENTS = ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")


def _shared(b: Any, top: Any, winners: Any) -> Any:
    """SameDiff gives each of equal extremes the whole gradient. They get equal parts of it."""
    fixed = b.Detach(top)
    return b.Add(fixed, b.Div(b.Sub(top, fixed), winners))


def _extreme(step: str, b: Any, *inputs: Any) -> Any:
    top = reduce(partial(b.step, step), inputs)
    return _shared(b, top, b.Sum(*(b.Equal(x, top) for x in inputs)))


def _largest(b: Any, x: Any, axes: Any) -> Any:
    top = b.step("ReduceMax", x, axes)
    return _shared(b, top, b.ReduceSum(b.Equal(x, top), axes))


def _is_whole(x: Any) -> bool:
    return "int" in x.dtype if isinstance(x, Value) else isinstance(x, int)


def _truncated(b: Any, x: Any) -> Any:
    return b.Mul(b.Sign(x), b.Floor(b.Abs(x)))


def _divide(b: Any, x: Any, y: Any) -> Any:
    ratio = b.step("Div", x, y)
    return _truncated(b, ratio) if _is_whole(y) else ratio


def _remainder(b: Any, x: Any, y: Any, fmod: int = 0) -> Any:
    ratio = b.step("Div", x, y)
    return b.Sub(x, b.Mul(y, _truncated(b, ratio) if fmod else b.Floor(ratio)))


def _round(b: Any, x: Any) -> Any:
    """Halves go to the even number."""
    low = b.Floor(x)
    rest = b.Sub(x, low)
    return b.Sum(low, b.Greater(rest, 0.5), b.Mul(b.Equal(rest, 0.5), b.Mod(low, 2.0)))


def _cast(b: Any, x: Any, to: str) -> Any:
    if to == "bool":
        return b.Not(b.Equal(x, 0.0))
    require(to in ("float32", "float64", "int32", "int64"), f"a cast to {to} is not supported")
    return _truncated(b, x) if "int" in to and "float" in x.dtype else x


def _power(b: Any, x: Any, y: Any) -> Any:
    base, exponent = constant_of(x), constant_of(y)
    if exponent is not None and exponent.size == 1 and y.rank <= x.rank:
        return b.step("Power", x, exponent=float(exponent.item()))
    require(
        base is not None and base.min() > 0 and not _is_whole(x),
        "a power needs one constant exponent, or a constant base above 0",
    )
    return b.Exp(b.Mul(y, b.Log(x)))


def _where(b: Any, condition: Any, *choices: Any) -> Any:
    """A sum of products, so what is not chosen must be made finite."""
    x, y = (b.Clip(x, -_LARGEST, _LARGEST) if isinstance(x, Value) else x for x in choices)
    return b.Add(b.Mul(condition, x), b.Mul(b.Not(condition), y))


def _clip(b: Any, x: Any, low: Any = None, high: Any = None) -> Any:
    x = x if low is None else b.step("Max", x, low)
    return x if high is None else b.step("Min", x, high)


def _leaky(b: Any, x: Any, slope: Any) -> Any:
    above = b.Relu(x)
    return b.Add(above, b.Mul(b.Sub(x, above), slope))


def _elu(b: Any, x: Any, alpha: float) -> Any:
    above = b.Relu(x)
    return b.Add(above, b.Mul(b.Sub(b.Exp(b.Sub(x, above)), 1.0), alpha))


def _gelu(b: Any, x: Any, approximate: str) -> Any:
    if approximate == "tanh":
        cubic = b.Mul(x, b.Add(b.Mul(b.Mul(x, x), 0.044715), 1.0))
        step = b.Tanh(b.Mul(cubic, math.sqrt(2 / math.pi)))
    else:
        step = b.Erf(b.Mul(x, math.sqrt(0.5)))
    return b.Mul(b.Mul(x, 0.5), b.Add(step, 1.0))


def _softplus(b: Any, x: Any) -> Any:
    top = b.Detach(b.Relu(x))
    return b.Add(top, b.Log(b.Add(b.Exp(b.Neg(top)), b.Exp(b.Sub(x, top)))))


def _shrink(b: Any, x: Any, lambd: float, bias: float = 0.0) -> Any:
    return b.Mul(b.Greater(b.Abs(x), lambd), b.Sub(x, b.Mul(b.Sign(x), bias)))


def _reduction(along: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    """From a function of the program, the input and the axes, which keeps those axes."""

    def formula(
        b: Any, x: Any, axes: Any = None, keepdims: int = 1, noop_with_empty_axes: int = 0
    ) -> Any:
        if axes is None or (isinstance(axes, Value) and axes.shape == (0,)):
            if noop_with_empty_axes:
                return x
            axes = list(range(x.rank))
        kept = along(b, x, axes)
        return kept if keepdims else b.Squeeze(kept, axes)

    return formula


def _lowered(b: Any, x: Any, axes: Any) -> Any:
    """So that its largest value is 0, and no exponential overflows."""
    return b.Sub(x, b.Detach(b.step("ReduceMax", x, axes)))


def _softmax(b: Any, x: Any, axis: int) -> Any:
    powers = b.Exp(_lowered(b, x, [axis]))
    return b.Div(powers, b.ReduceSum(powers, [axis]))


def _log_softmax(b: Any, x: Any, axis: int) -> Any:
    low = _lowered(b, x, [axis])
    return b.Sub(low, b.ReduceLogSum(b.Exp(low), [axis]))


def _log_sum_exp(b: Any, x: Any, axes: Any) -> Any:
    top = b.Detach(b.step("ReduceMax", x, axes))
    return b.Add(top, b.ReduceLogSum(b.Exp(b.Sub(x, top)), axes))


def _places(b: Any, x: Any, axis: int) -> Any:
    return b.Range(0, b.Gather(b.Shape(x), axis), 1)


def _along_last(b: Any, x: Value, axis: int, function: Callable[[Any], Any]) -> Any:
    order = list(range(x.rank))
    order[axis], order[-1] = order[-1], order[axis]
    return b.Transpose(function(b.Transpose(x, perm=order)), perm=order)


def _arg_max(sign: float, b: Any, x: Any, axis: int, keepdims: int, select_last_index: int) -> Any:
    def place(rows: Any) -> Any:
        signed, order = b.Mul(rows, sign), 1.0 if select_last_index else -1.0
        is_top = b.Equal(signed, b.ReduceMax(signed, [-1]))
        ranks = b.Where(is_top, b.Mul(_places(b, rows, -1), order), -_LARGEST)
        return b.Abs(b.ReduceMax(ranks, [-1]))

    found = _along_last(b, x, axis, place)
    return found if keepdims else b.Squeeze(found, [axis])


def _running_sum(b: Any, x: Any, axis: Any, exclusive: int, reverse: int) -> Any:
    at = constant_of(axis)
    require(at is not None, "its axis is computed")

    def summed(rows: Any) -> Any:
        places = _places(b, rows, -1)
        lead = b.Mul(b.Sub(places, b.Unsqueeze(places, [1])), -1.0 if reverse else 1.0)
        return b.MatMul(rows, b.Greater(lead, exclusive - 1.0))

    return _along_last(b, x, np.asarray(at).item(), summed)


def _triangle(b: Any, x: Any, diagonal: Any = None, upper: int = 1) -> Any:
    lead = b.Sub(_places(b, x, -1), b.Unsqueeze(_places(b, x, -2), [1]))
    return b.Where((b.GreaterOrEqual if upper else b.LessOrEqual)(lead, diagonal or 0.0), x, 0.0)


def _normalized(b: Any, x: Any, axes: list[int], epsilon: float) -> Any:
    centred = b.Sub(x, b.ReduceMean(x, axes))
    return b.Div(centred, b.Sqrt(b.Add(b.ReduceMean(b.Mul(centred, centred), axes), epsilon)))


def _layer_norm(
    b: Any, x: Any, scale: Any, shift: Any = None, *, axis: int, epsilon: float, stash_type: int = 1
) -> Any:
    y = b.Mul(_normalized(b, x, list(range(x.axis(axis), x.rank)), epsilon), scale)
    return b.Add(y, shift) if shift else y


def _instance_norm(b: Any, x: Any, *weights: Any, epsilon: float) -> Any:
    scale, shift = (b.Reshape(each, [-1, 1]) for each in weights)
    normal = _normalized(b, b.Reshape(x, [0, 0, -1]), [2], epsilon)
    return b.Reshape(b.Add(b.Mul(normal, scale), shift), b.Shape(x))


def _batch_norm(b: Any, x: Any, *weights: Any, epsilon: float, **training: float) -> Any:
    scale, shift, mean, variance = (b.Reshape(w, [-1] + [1] * (x.rank - 2)) for w in weights)
    return b.Add(b.Mul(b.Sub(x, mean), b.Div(scale, b.Sqrt(b.Add(variance, epsilon)))), shift)


def _unit(b: Any, x: Any, axis: int, p: int) -> Any:
    length = (b.ReduceL1 if p == 1 else b.ReduceL2)(x, [axis])
    return b.Div(x, b.Add(length, b.Equal(length, 0.0)))


def _gemm(b: Any, x: Any, y: Any, bias: Any = None, **options: float) -> Any:
    def scaled(term: Any, factor: str) -> Any:
        return term if options.get(factor, 1) == 1 else b.Mul(term, options[factor])

    x = b.Transpose(x, perm=[1, 0]) if options.get("transA") else x
    y = b.Transpose(y, perm=[1, 0]) if options.get("transB") else y
    product = scaled(b.MatMul(x, y), "alpha")
    return b.Add(product, scaled(bias, "beta")) if bias else product


def _squeeze(b: Any, x: Any, axes: Any = None) -> Any:
    return b.step("Squeeze", x, axes or [at for at, size in enumerate(x.shape) if size == 1])


def _pad(
    b: Any, x: Any, pads: Any, fill: Any = None, axes: Any = None, mode: str = "constant"
) -> Any:
    return b.step("Pad", x, pads, fill or 0.0, axes, mode=mode)


def _resize(
    b: Any, x: Any, roi: Any = None, scales: Any = None, sizes: Any = None, **options: Any
) -> Any:
    allowed = {
        "mode": ("nearest", "linear"),
        "coordinate_transformation_mode": _PLACEMENTS,
        "antialias": (0,),
        "keep_aspect_ratio_policy": ("stretch",),
    }
    for key, choices in allowed.items():
        require(options[key] in choices, f"{key}={options[key]} is not supported")
    return b.step("Resize", x, scales, sizes, **{"axes": list(range(x.rank)), **options})


def _one_hot(b: Any, x: Any, depth: Any, values: Any, axis: int) -> Any:
    order = list(range(x.rank))
    order.insert(axis % (x.rank + 1), x.rank)
    hot = b.Transpose(b.step("OneHot", b.Cast(x, to="int64"), depth), perm=order)
    return b.Where(hot, b.Gather(values, 1), b.Gather(values, 0))


def _gather_elements(b: Any, x: Any, indices: Any, axis: int) -> Any:
    others = [[n for at, n in enumerate(each.shape) if at != axis] for each in (x, indices)]
    require(others[0] == others[1], "its indices cover only a part of its other axes")
    order = [*(at for at in range(x.rank + 1) if at != axis + 1), axis + 1]
    rows = b.Transpose(b.Unsqueeze(x, [axis]), perm=order)
    hot = b.step("OneHot", indices, b.Gather(b.Shape(x), axis))
    return b.ReduceSum(b.Mul(rows, hot), [-1], keepdims=0)


def _depth_to_space(b: Any, x: Any, blocksize: int, mode: str) -> Any:
    block, size = [blocksize] * 2, b.Shape(x, start=2)
    parts, order = [0, *block, -1], [0, 3, 4, 1, 5, 2]
    if mode == "CRD":
        parts, order = [0, -1, *block], [0, 1, 4, 2, 5, 3]
    moved = b.Transpose(b.Reshape(x, b.Concat(parts, size, axis=0)), perm=order)
    return b.Reshape(moved, b.Concat([0, 0], b.Mul(size, block), axis=0))


def _space_to_depth(b: Any, x: Any, blocksize: int) -> Any:
    rows, columns = b.split(size := b.Div(b.Shape(x, start=2), blocksize), 2)
    parts = b.Reshape(x, b.Concat([0, 0], rows, [blocksize], columns, [blocksize], axis=0))
    return b.Reshape(b.Transpose(parts, perm=[0, 3, 5, 1, 2, 4]), b.Concat([0, -1], size, axis=0))


FORMULAS: dict[str, Callable[..., Any]] = {
    "Identity": lambda b, x: x,
    "Cast": _cast,
    "Sum": lambda b, *inputs: reduce(b.Add, inputs),
    "Max": partial(_extreme, "Max"),
    "Min": partial(_extreme, "Min"),
    "Mean": lambda b, *inputs: b.Div(b.Sum(*inputs), float(len(inputs))),
    "Div": _divide,
    "Mod": _remainder,
    "Pow": _power,
    "Neg": lambda b, x: b.Mul(x, -1.0),
    "Reciprocal": lambda b, x: b.Div(1.0, x),
    "Sign": lambda b, x: b.Sub(b.Greater(x, 0.0), b.Less(x, 0.0)),
    "Ceil": lambda b, x: b.Neg(b.Floor(b.Neg(x))),
    "Round": _round,
    "Tan": lambda b, x: b.Div(b.Sin(x), b.Cos(x)),
    "Sinh": lambda b, x: b.Mul(b.Sub(b.Exp(x), b.Exp(b.Neg(x))), 0.5),
    "Cosh": lambda b, x: b.Mean(b.Exp(x), b.Exp(b.Neg(x))),
    "Clip": _clip,
    "Less": lambda b, x, y: b.Greater(y, x),
    "GreaterOrEqual": lambda b, x, y: b.Add(b.Greater(x, y), b.Equal(x, y)),
    "LessOrEqual": lambda b, x, y: b.GreaterOrEqual(y, x),
    "Not": lambda b, x: b.Sub(1.0, x),
    "And": lambda b, x, y: b.Mul(x, y),
    "Or": lambda b, x, y: b.step("Max", x, y),
    "Xor": lambda b, x, y: b.Not(b.Equal(x, y)),
    "Where": _where,
    "Relu": lambda b, x: b.ThresholdedRelu(x, alpha=0.0),
    "ThresholdedRelu": lambda b, x, alpha: b.Mul(b.Clip(x, alpha), b.Greater(x, alpha)),
    "LeakyRelu": lambda b, x, alpha: _leaky(b, x, alpha),
    "PRelu": _leaky,
    "Elu": _elu,
    "Celu": lambda b, x, alpha: b.Mul(_elu(b, b.Div(x, alpha), 1.0), alpha),
    "Selu": lambda b, x, alpha, gamma: b.Mul(_elu(b, x, alpha), gamma),
    "Gelu": _gelu,
    "Mish": lambda b, x: b.Mul(x, b.Tanh(b.Softplus(x))),
    "HardSigmoid": lambda b, x, alpha, beta: b.Clip(b.Add(b.Mul(x, alpha), beta), 0.0, 1.0),
    "HardSwish": lambda b, x: b.Mul(x, b.HardSigmoid(x, alpha=1 / 6, beta=0.5)),
    "Softplus": _softplus,
    "Softsign": lambda b, x: b.Div(x, b.Add(b.Abs(x), 1.0)),
    "Shrink": _shrink,
    "Softmax": _softmax,
    "LogSoftmax": _log_softmax,
    "ReduceSum": _reduction(lambda b, x, axes: b.step("ReduceSum", x, axes)),
    "ReduceMean": _reduction(lambda b, x, axes: b.step("ReduceMean", x, axes)),
    "ReduceMax": _reduction(_largest),
    "ReduceMin": _reduction(lambda b, x, axes: b.Neg(b.ReduceMax(b.Neg(x), axes))),
    "ReduceL1": _reduction(lambda b, x, axes: b.ReduceSum(b.Abs(x), axes)),
    "ReduceL2": _reduction(lambda b, x, axes: b.Sqrt(b.ReduceSumSquare(x, axes))),
    "ReduceSumSquare": _reduction(lambda b, x, axes: b.ReduceSum(b.Mul(x, x), axes)),
    "ReduceLogSum": _reduction(lambda b, x, axes: b.Log(b.ReduceSum(x, axes))),
    "ReduceLogSumExp": _reduction(_log_sum_exp),
    "GlobalAveragePool": lambda b, x: b.ReduceMean(x, list(range(2, x.rank))),
    "GlobalMaxPool": lambda b, x: b.ReduceMax(x, list(range(2, x.rank))),
    "ArgMax": partial(_arg_max, 1.0),
    "ArgMin": partial(_arg_max, -1.0),
    "CumSum": _running_sum,
    "LayerNormalization": _layer_norm,
    "InstanceNormalization": _instance_norm,
    "BatchNormalization": _batch_norm,
    "LpNormalization": _unit,
    "Gemm": _gemm,
    "Einsum": einsum,
    "Shape": lambda b, x, start=0, end=_END: b.Slice(b.step("Shape", x), [start], [end]),
    "Size": lambda b, x: b.Squeeze(b.Shape(b.Reshape(x, [-1])), [0]),
    "ConstantOfShape": lambda b, shape, value: b.Expand(float(value.item()), shape),
    "Reshape": lambda b, x, shape, allowzero=0: b.step("Reshape", x, shape),
    "Squeeze": _squeeze,
    "Pad": _pad,
    "Resize": _resize,
    "Trilu": _triangle,
    "OneHot": _one_hot,
    "GatherElements": _gather_elements,
    "DepthToSpace": _depth_to_space,
    "SpaceToDepth": _space_to_depth,
}
