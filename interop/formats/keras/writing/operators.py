"""The operators that compute, as calls of `keras.ops`."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from interop.formats.keras.layers.operations import ON_BOOLS, ON_FLOATS, ON_NUMBERS, REDUCTIONS
from interop.formats.keras.writing.draft import Axes, Draft, Held, natural
from interop.formats.keras.writing.functional import Tensor
from interop.formats.keras.writing.layers import hard_sigmoid, leaky, named_activation
from interop.models.graph import Node
from interop.models.layers.base import given, optional
from interop.models.refusals import require
from interop.models.values import Weight

_SAME = {
    **{kind: name for name, kind in (ON_FLOATS | ON_NUMBERS | ON_BOOLS).items()},
    **{"Div": "Divide", "Round": "Round", "Where": "Where", "Sum": "Add", "Tanh": "Tanh"},
    **{f"Bitwise{kind}": f"Bitwise{kind}" for kind in ("And", "Or", "Xor", "Not")},
}
"""By ONNX's names."""
_MERGES = {"Add": "Add", "Mul": "Multiply", "Sub": "Subtract"}
_REDUCED = {kind: name for name, kind in reversed(REDUCTIONS.items())}
_AROUND_A_SUM = {
    "ReduceL1": ("Absolute", None),
    "ReduceL2": ("Square", "Sqrt"),
    "ReduceSumSquare": ("Square", None),
    "ReduceLogSum": (None, "Log"),
}


def _operands(d: Draft, node: Node, axes: Axes | None) -> list[Any]:
    """At least one is a tensor."""
    found = [x and d.operand(x, axes) for x in node.inputs]
    return (
        found
        if any(isinstance(x, Tensor) for x in found)
        else [d.tensor(node.input, axes), *found[1:]]
    )


def _elementwise(formula: Callable[..., Tensor]) -> Callable[[Draft, Node], Held]:
    """`formula` takes the draft, the node and its operands, in whatever order of axes they are."""

    def write(d: Draft, node: Node) -> Held:
        full = (d.axes(x) for x in node.sources if x.rank == node.output.rank)
        axes = next(full, natural(node.output))
        return Held(formula(d, node, *_operands(d, node, axes)), axes)

    return write


def _same(d: Draft, node: Node, *operands: Any) -> Tensor:
    kind, y = node.layer.kind, node.output
    are_alike = [x.shape for x in node.sources] == [y.shape] * 2
    if kind in _MERGES and are_alike and y.rank > 1 and y.dtype == "float32":
        return d.layer(_MERGES[kind], list(operands))
    if kind in ("Sum", "Max", "Min"):
        first = sorted(operands, key=lambda x: not isinstance(x, Tensor))
        total: Tensor = reduce(partial(d.op, _SAME[kind]), first)
        return total
    return d.op(_SAME[kind], *operands)


def _mean(d: Draft, node: Node, *operands: Any) -> Tensor:
    first = sorted(operands, key=lambda x: not isinstance(x, Tensor))
    return d.op("Divide", reduce(partial(d.op, "Add"), first), len(operands))


def _remainder(d: Draft, a: Any, b: Any) -> Tensor:
    """With the sign of `a`."""
    size, whole = (d.op("Absolute", x) if isinstance(x, Tensor) else abs(x) for x in (a, b))
    rest = d.op("Mod", size, whole)
    negative = d.op("Less", a, 0) if isinstance(a, Tensor) else a < 0
    return d.op("Where", negative, d.op("Negative", rest), rest)


def _divide(d: Draft, node: Node, a: Any, b: Any) -> Tensor:
    if "int" not in node.output.dtype:
        return d.op("Divide", a, b)
    return d.op("FloorDivide", d.op("Subtract", a, _remainder(d, a, b)), b)


def _mod(d: Draft, node: Node, a: Any, b: Any) -> Tensor:
    return _remainder(d, a, b) if node.layer.options["fmod"] else d.op("Mod", a, b)


def _clip(d: Draft, node: Node, x: Any, low: Any = None, high: Any = None) -> Any:
    if all(isinstance(bound, int | float) for bound in (low, high)) and low <= high:
        return d.op("Clip", x, x_min=low, x_max=high)
    x = x if low is None else d.op("Maximum", x, low)
    return x if high is None else d.op("Minimum", x, high)


def _selu(d: Draft, node: Node, x: Tensor) -> Tensor:
    options = node.layer.options
    return d.op("Multiply", d.layer("ELU", x, alpha=options["alpha"]), options["gamma"])


def _shrink(d: Draft, node: Node, x: Tensor) -> Tensor:
    bias, limit = node.layer.options["bias"], node.layer.options["lambd"]
    moved = d.op("Subtract", x, d.op("Multiply", d.op("Sign", x), bias))
    return d.op("Where", d.op("Greater", d.op("Absolute", x), limit), moved, 0)


def _is_inf(d: Draft, node: Node, x: Tensor) -> Tensor:
    require(all(node.layer.options.values()), "only both signs together are supported")
    return d.op("Isinf", x)


def prelu(d: Draft, node: Node) -> Held:
    x, slope, axes = node.input, given(node.inputs, 1), d.axes(node.input)
    if not isinstance(slope, Weight) or len(d.model.takers[slope]) > 1 or x.dtype != "float32":
        return Held(leaky(d, d.tensor(x, axes), d.operand(slope, axes)), axes)
    alpha = slope.values.reshape(*[1] * (x.rank - slope.rank), *slope.shape).transpose(axes)
    if len(alpha) > 1 or x.rank < 2:
        return Held(leaky(d, d.tensor(x, axes), d.operand(slope, axes)), axes)
    shared = [at for at, size in enumerate(alpha.shape) if at and size == 1]
    y = d.layer(
        "PReLU", d.tensor(x, axes), shared_axes=shared or None, trainable=slope.role == "trained"
    )
    y.layer.weights[""] = [alpha[0]]
    return Held(y, axes)


def softmax(d: Draft, node: Node) -> Held:
    x, axis = node.input, node.layer.options["axis"]
    axes = d.axes(x)
    if node.layer.kind == "Softmax" and axes[-1] != axis:
        return Held(d.layer("Softmax", d.tensor(x, axes), axis=axes.index(axis)), axes)
    name = "softmax" if node.layer.kind == "Softmax" else "log_softmax"
    return named_activation(d, node, name, d.ending_in(x, axis))


def reduction(d: Draft, node: Node) -> Held:
    kind, options, axes = node.layer.kind, node.layer.options, d.axes(node.input)
    gone = [*map(node.input.axis, node.constant(1, []))]
    require(gone or not options["noop_with_empty_axes"], "noop_with_empty_axes is not supported")
    before, after = _AROUND_A_SUM.get(kind, (None, None))
    x, gone = d.tensor(node.input, axes), gone or list(axes)
    x = d.op(before, x) if before else x
    places, keeps = sorted(map(axes.index, gone)), bool(options["keepdims"])
    y = d.op(_REDUCED.get(kind, "Sum"), x, axis=places, keepdims=keeps)
    y = d.op(after, y) if after else y
    y = y if node.output.dtype == "float32" else d.op("Cast", y, dtype=node.output.dtype)
    kept = [axis for axis in axes if keeps or axis not in gone]
    return Held(y, tuple(map(sorted(kept).index, kept)))


def lp_normalization(d: Draft, node: Node) -> Tensor:
    x, options = d.tensor(node.input), node.layer.options
    before, after = _AROUND_A_SUM[f"ReduceL{options['p']}"]
    size = d.op("Sum", d.op(str(before), x), axis=options["axis"], keepdims=True)
    return d.op("DivideNoNan", x, d.op(after, size) if after else size)


def place_of(d: Draft, node: Node) -> Tensor:
    options = node.layer.options
    require(not options["select_last_index"], "select_last_index is not supported")
    own = {"axis": options["axis"], "keepdims": bool(options["keepdims"])}
    return d.op("Cast", d.op(node.layer.kind.title(), d.tensor(node.input), **own), dtype="int64")


def top_k(d: Draft, node: Node) -> list[Held]:
    options, [k] = node.layer.options, node.constant(1)
    axes = d.ending_in(node.input, options["axis"])

    def signed(x: Tensor) -> Tensor:
        return x if options["largest"] else d.op("Negative", x)

    y = d.op("TopK", signed(d.tensor(node.input, axes)), k=k)
    return [Held(signed(y), axes), Held(d.op("Cast", Tensor(y.call, 1), dtype="int64"), axes)]


def cumsum(d: Draft, node: Node) -> Tensor:
    options, axis = node.layer.options, node.input.axis(node.constant(1))

    def turned(x: Tensor) -> Tensor:
        return d.op("Flip", x, axis=axis) if options["reverse"] else x

    y = turned(d.op("Cumsum", turned(x := d.tensor(node.input)), axis=axis))
    return d.op("Subtract", y, x) if options["exclusive"] else y


def gemm(d: Draft, node: Node) -> Tensor:
    options = node.layer.options
    a, b = (
        d.tensor(given(node.inputs, at), (1, 0) if options[flag] else None)
        for at, flag in enumerate(("transA", "transB"))
    )
    y = d.op("Multiply", d.op("Matmul", a, b), options["alpha"])
    if c := optional(node.inputs, 2):
        return d.op("Add", y, d.op("Multiply", d.tensor(c), options["beta"]))
    return y


def one_hot(d: Draft, node: Node) -> Tensor:
    (off, on), depth = node.constant(2), node.output.size(axis := node.layer.options["axis"])
    indices = d.op("Cast", d.tensor(node.input), dtype="int32")
    indices = d.op("Where", d.op("Less", indices, 0), d.op("Add", indices, depth), indices)
    hot = d.op("OneHot", indices, num_classes=depth, axis=axis, dtype="float32")
    return d.op("Cast", d.op("Add", d.op("Multiply", hot, on - off), off), dtype=node.output.dtype)


WRITERS: dict[str, Callable[[Draft, Node], Any]] = {
    **dict.fromkeys(_SAME, _elementwise(_same)),
    **dict.fromkeys((*_REDUCED, *_AROUND_A_SUM), reduction),
    "Identity": _elementwise(lambda d, node, x: x),
    "Cast": _elementwise(lambda d, node, x: d.op("Cast", x, dtype=node.output.dtype)),
    "Relu": _elementwise(lambda d, node, x: d.op("Maximum", x, 0)),
    "HardSigmoid": _elementwise(lambda d, node, x: hard_sigmoid(d, x, **node.layer.options)),
    "Mean": _elementwise(_mean),
    "Div": _elementwise(_divide),
    "Mod": _elementwise(_mod),
    "Clip": _elementwise(_clip),
    "Selu": _elementwise(_selu),
    "Shrink": _elementwise(_shrink),
    "IsInf": _elementwise(_is_inf),
    "PRelu": prelu,
    "Softmax": softmax,
    "LogSoftmax": softmax,
    "LpNormalization": lp_normalization,
    "ArgMax": place_of,
    "ArgMin": place_of,
    "TopK": top_k,
    "CumSum": cumsum,
    "MatMul": lambda d, node: d.op("Matmul", *_operands(d, node, None)),
    "Einsum": lambda d, node: d.op(
        "Einsum",
        *_operands(d, node, None),
        subscripts=node.layer.options["equation"].replace(" ", ""),
    ),
    "Gemm": gemm,
    "OneHot": one_hot,
}
