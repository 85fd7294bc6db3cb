"""Commands that compute with the values of tensors."""

from functools import partial

import numpy as np
import torch

from interop.errors import InteropError
from interop.models.refusals import require
from interop.syft.call import Call, Command
from interop.syft.commands.operations import Operation, Reader, both_ways, commands, in_place, plain
from interop.syft.tensors import Function, Tensor, Value
from interop.syft.wire import INT

_UNARY = ("abs", "neg", "sign", "sqrt", "exp", "reciprocal", "tan")
_TO_FLOATS = ("acos", "asin", "atan", "cos", "cosh", "sin", "sinh", "rsqrt")
_OF_FLOATS = ("ceil", "floor", "round", "trunc", "frac", "log", "log1p", "relu", "sigmoid", "tanh")
_BINARY: dict[str, Function] = {
    "add": torch.add,
    "sub": torch.sub,
    "mul": torch.mul,
    "div": torch.div,
    "pow": torch.pow,
    "remainder": torch.fmod,  # It has the dividend's sign, as in C#.
}
_REDUCTIONS: dict[str, Function] = {
    "sum": torch.sum,
    "prod": torch.prod,
    "min": torch.amin,
    "max": torch.amax,
}


def _unary(names: tuple[str, ...]) -> dict[str, Reader]:
    return {name: plain(getattr(torch, name)) for name in names}


def _with_tensor(function: Function, call: Call) -> Operation:
    own, other = call.subject, call.tensor()
    try:
        shape = (
            own.shape if own.shape == other.shape else np.broadcast_shapes(own.shape, other.shape)
        )
    except ValueError:
        raise InteropError(
            f"the shapes {list(own.shape)} and {list(other.shape)} do not broadcast"
        ) from None
    return Operation(function, [other], shape)


def _with_scalar(function: Function, call: Call) -> Operation:
    scalar = float(call.whole("the scalar")) if call.kind == INT else call.number("the scalar")
    return Operation(lambda x: function(x, scalar))


def _comparing(function: Function) -> Reader:
    return partial(_with_tensor, lambda x, y: function(x, y).to(x.dtype))


def _reduction(function: Function, call: Call) -> Operation:
    """A negative axis means all values, and not the last axis."""
    axis, keep = call.whole("the axis", -1), call.flag("keepdim", False)
    if axis < 0:
        return Operation(lambda x: function(x.ravel(), dim=0))
    return Operation(partial(function, dim=axis, keepdim=keep))


def _spread(function: Function, call: Call) -> Operation:
    reduce = _reduction(lambda x, **axis: function(x, correction=int(unbiased), **axis), call)
    unbiased = call.flag("unbiased", True)
    return reduce


def _norm(call: Call) -> Operation:
    reduce = _reduction(lambda x, **axis: torch.linalg.vector_norm(x, power, **axis), call)
    power = call.number("p", 2)
    require(power > 0, f"expected p above 0, found {power}")
    return reduce


def _along(function: Function, default: int, call: Call) -> Operation:
    return Operation(partial(function, dim=call.whole("the axis", default)))


def _clamp(call: Call) -> Operation:
    def bound(what: str, none: float) -> float:
        return call.take(lambda text: none if text == "None" else float(text), what, none)

    low, high = bound("a minimum or None", -np.inf), bound("a maximum or None", np.inf)
    return Operation(lambda x: x.clamp(low, high))


def _product_shape(left: Tensor, right: Tensor, rank: int) -> tuple[int, ...]:
    require(
        (len(left.shape), len(right.shape)) == (2, rank) and left.shape[1] == right.shape[0],
        f"expected the shapes [n, k] and {'[k, m]' if rank == 2 else '[k]'}, "
        f"found {list(left.shape)} and {list(right.shape)}",
    )
    return (left.shape[0], *right.shape[1:])


def _mm(call: Call) -> Operation:
    right = call.tensor()
    return Operation(torch.mm, [right], _product_shape(call.subject, right, 2))


def _add_product(rank: int, call: Call) -> str:
    left, right = call.tensor(), call.tensor()
    shape = _product_shape(left, right, rank)
    require(
        shape == call.subject.shape,
        f"a product of shape {list(shape)} does not fit into {list(call.subject.shape)}",
    )
    in_place(lambda _: Operation(lambda x, a, b: x + a @ b, [left, right]), call)
    return f"{call.function}: OK"


def _top_k(call: Call) -> Operation:
    k, axis, largest = call.whole("k"), call.whole("the axis", -1), call.flag("largest", True)
    return Operation(lambda x: x.topk(k, axis, largest).values)


def _to_floats(function: Function, call: Call) -> int:
    call.memory.admit(call.subject.shape)
    data = function(call.subject.data.double()).float()
    return call.new(Tensor(Value(call.memory, data), call.function))


EITHER: dict[str, Command] = {
    **both_ways(_unary(_UNARY)),
    **both_ways({f"{name}_elem": partial(_with_tensor, f) for name, f in _BINARY.items()}),
    **both_ways({f"{name}_scalar": partial(_with_scalar, f) for name, f in _BINARY.items()}),
    **both_ways({"lt": _comparing(torch.lt), "eq": _comparing(torch.eq), "clamp": _clamp}),
    **commands({name: partial(_reduction, f) for name, f in _REDUCTIONS.items()}),
    **commands({"cumsum": partial(_along, torch.cumsum, 0), "trace": plain(torch.trace)}),
    **commands({"top_k": _top_k}),
    "max_": partial(in_place, partial(_with_tensor, torch.maximum)),
    "equal": lambda call: torch.equal(call.subject.data, call.tensor().data),
}
FLOATS: dict[str, Command] = {
    **both_ways(_unary(_TO_FLOATS + _OF_FLOATS)),
    **commands(
        {
            "mm": _mm,
            "mean": partial(_reduction, torch.mean),
            "var": partial(_spread, torch.var),
            "std": partial(_spread, torch.std),
            "norm": _norm,
            "softmax": partial(_along, torch.softmax, -1),
            "log_softmax": partial(_along, torch.log_softmax, -1),
        }
    ),
    "addmm_": partial(_add_product, 2),
    "addmv_": partial(_add_product, 1),
}
INTS: dict[str, Command] = {name: partial(_to_floats, getattr(torch, name)) for name in _TO_FLOATS}
