"""Working out the nodes that only compute constants, shapes or indices."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from interop.errors import InteropError
from interop.formats.common.onnx.schema import CODES, dtype_name, require_modest
from interop.formats.common.onnx.steps import Folded, Indices, Step, Widened
from interop.models.graph import Value
from interop.models.layers import Array
from interop.models.refusals import require

_FREE_VALUES = 1 << 20
_MAX_INDEX_STEPS = 64
_MAX_SYMBOLIC = 64


@dataclass(frozen=True)
class Batch:
    """In a shape: a multiple of the batch size."""

    times: int = 1

    def __mul__(self, other: int) -> "Batch":
        return Batch(self.times * other.__index__())

    __rmul__ = __mul__


def fold(step: Step) -> Array:
    """The output of a node whose inputs are all constant."""
    return _evaluate(step, [step.scope[name] if name else None for name in step.inputs])


def shape_of(step: Step) -> Array:
    x = step.input()
    if isinstance(x, Folded):
        sizes: list[Any] = [Batch(x.value.shape[0]), *x.value.shape[1:]]
    elif isinstance(x, Widened):
        sizes = [Batch(), *x.shape]
    else:
        sizes = [Batch(), *(x.source if isinstance(x, Indices) else step.value()).shape]
    return _settled(
        np.array(sizes, object)[step.attribute("start", 0) : step.attribute("end", None)]
    )


def as_indices(step: Step) -> Indices | None:
    """The node's output, if it is arithmetic on one tensor of indices and some single numbers."""
    if step.kind not in _ELEMENTWISE or step.attributes.keys() - {"to", "saturate"}:
        return None
    inputs = [step.input(i) for i in range(len(step.inputs))]
    varying = [each for each in inputs if not (isinstance(each, np.ndarray) and each.size == 1)]
    sources = [each.source if isinstance(each, Indices) else each for each in varying]
    if not all(isinstance(each, Value) for each in sources) or len(set(sources)) != 1:
        return None
    to_integers = step.kind == "Cast" and dtype_name(step.attribute("to")) in ("int32", "int64")
    whole = all(isinstance(each, Indices) or each.dtype != "float32" for each in varying)
    return Indices(sources[0], step) if whole or to_integers else None


def picks_same_rows(indices: Indices, rows: int) -> bool:
    """Whether the arithmetic leads every valid index to its own row, as wrapping does."""
    _charge(indices.step, rows)
    every, results = np.arange(-rows, rows), dict[Step, Array]()

    def result(x: Any, depth: int = 0) -> Array:
        if not isinstance(x, Indices):
            return every if isinstance(x, Value) else x.reshape(())
        require(
            max(depth, len(results)) < _MAX_INDEX_STEPS, "its indices pass through too many nodes"
        )
        if x.step not in results:
            inputs = [result(x.step.scope[name], depth + 1) for name in x.step.inputs]
            results[x.step] = FOLDS[x.step.kind](x.step, *inputs)
        return results[x.step]

    found = result(indices)
    return bool(((found == every) | (found == every % rows)).all())


def _evaluate(step: Step, inputs: list[Any]) -> Array:
    if step.kind in _ELEMENTWISE:
        require("axis" not in step.attributes, "the attribute axis is not supported")
        _require_room(step, math.prod(np.broadcast_shapes(*(each.shape for each in inputs))))
    result = np.asarray(FOLDS[step.kind](step, *inputs))
    if step.kind == "Constant":
        step.scope.constant_values += result.size
    elif not any(np.may_share_memory(result, each) for each in inputs if each is not None):
        _charge(step, result.size)
    return _settled(result)


def _charge(step: Step, count: int) -> None:
    _require_room(step, count)
    step.scope.computed_values += count


def _require_room(step: Step, count: int) -> None:
    room = _FREE_VALUES + 8 * step.scope.constant_values - step.scope.computed_values
    require(
        count <= room,
        f"it computes {count:,} constants, far more than the file holds; "
        f"the limit is {_FREE_VALUES:,} and 8 for each stored one",
    )


def _settled(array: Array) -> Array:
    require_modest(array.shape)
    require(
        array.dtype != object or array.size <= _MAX_SYMBOLIC,
        f"it computes with the batch size, over the limit of {_MAX_SYMBOLIC} values",
    )
    symbolic = array.dtype == object and any(isinstance(each, Batch) for each in array.flat)
    return array.astype(np.int64) if array.dtype == object and not symbolic else array


def _constant(step: Step) -> Array:
    for name, dtype in (("value_int", np.int64), ("value_float", np.float32)):
        for spelling in (name, f"{name}s"):
            if spelling in step.attributes:
                return np.array(step.attribute(spelling), dtype)
    return step.attribute("value")


def _cast(step: Step, x: Array) -> Array:
    name = dtype_name(step.attribute("to"))
    require(name in CODES, f"it casts to {name}")
    return x if x.dtype == object and name in ("int32", "int64") else x.astype(name, copy=False)


def _gather(step: Step, x: Array, indices: Array) -> Array:
    axis = step.attribute("axis", 0)
    others = math.prod(filter(None, x.shape)) // max(x.shape[axis], 1)
    _require_room(step, count := indices.size * others)
    step.scope.computed_values += 0 if x.size else count  # It loops even if nothing comes of it.
    return np.asarray(x.take(indices, axis), x.dtype)


def _concat(step: Step, *parts: Array) -> Array:
    _require_room(step, sum(part.size for part in parts))
    return np.concatenate(parts, step.attribute("axis"))


def _slice(step: Step, x: Array, *_: Array) -> Array:
    starts, ends = step.setting("starts", 1), step.setting("ends", 2)
    axes, strides = (
        step.setting("axes", 3, range(len(starts))),
        step.setting("", 4, [1] * len(starts)),
    )
    index = [slice(None)] * x.ndim
    for axis, *bounds in zip(axes, starts, ends, strides, strict=True):
        index[axis] = slice(*bounds)
    return x[tuple(index)]


def _reshape(step: Step, x: Array, *_: Array) -> Array:
    sizes, literal = step.setting("shape", 1), step.attribute("allowzero", 0)
    return x.reshape([size if size or literal else x.shape[i] for i, size in enumerate(sizes)])


def _product(step: Step, x: Array, *_: Array) -> Array:
    _charge(step, x.size)
    return x.prod(_axes(step), keepdims=bool(step.attribute("keepdims", 1)))


def _divide(_: Step, a: Array, b: Array) -> Array:
    if a.dtype == object:
        raise InteropError("it divides the batch size")
    return a / b if a.dtype.kind == "f" else np.sign(a) * np.sign(b) * (abs(a) // abs(b))


def _axes(step: Step) -> tuple[int, ...] | None:
    return tuple(step.setting("axes", 1, ())) or None


def _numpy(function: Callable[..., Any], arity: int) -> Callable[..., Any]:
    def apply(_: Step, *inputs: Array) -> Array:
        require(len(inputs) == arity, f"expected {arity} inputs, found {len(inputs)}")
        return function(*inputs)

    return apply


_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "Add": _numpy(np.add, 2),
    "Sub": _numpy(np.subtract, 2),
    "Mul": _numpy(np.multiply, 2),
    "Div": _divide,
    "Less": _numpy(np.less, 2),
    "Not": _numpy(np.logical_not, 1),
    "Where": _numpy(np.where, 3),
    "Cast": _cast,
}
FOLDS: dict[str, Callable[..., Any]] = _ELEMENTWISE | {
    "Constant": _constant,
    "ConstantOfShape": lambda step, shape: np.broadcast_to(
        step.attribute("value", np.float32(0)).reshape(()), shape.tolist()
    ),
    "Identity": lambda _, x: x,
    "Shape": lambda step, x: np.array(
        x.shape[step.attribute("start", 0) : step.attribute("end", None)], np.int64
    ),
    "Gather": _gather,
    "Concat": _concat,
    "Slice": _slice,
    "Reshape": _reshape,
    "Transpose": lambda step, x: x.transpose(step.attribute("perm", None)),
    "Squeeze": lambda step, x, *_: x.squeeze(_axes(step)),
    "Unsqueeze": lambda step, x, *_: np.expand_dims(x, _axes(step) or ()),
    "ReduceProd": _product,
}
