"""Following free sizes through operators, where ONNX's inference of one node loses them.

A graph computes with sizes, as in `Reshape(x, Concat(Gather(Shape(x), 0), [-1]))`. `Sizes` keeps
what is known of such small tensors, and so the Reshape's output is known to be `[N, ...]`.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from interop.models.layers.base import Inputs, Result, given, optional
from interop.models.layers.operators import Operator
from interop.models.limits import MAX_SIZES, require_rank
from interop.models.refusals import require
from interop.models.running import evaluate
from interop.models.values import (
    Array,
    Size,
    Value,
    Weight,
    constant_of,
    factors,
    is_fixed,
    product,
    quotient,
    shape_text,
)

_GROWING = {
    "Expand": slice(1, 2),
    "OneHot": slice(1, 2),
    "Pad": slice(1, 2),
    "Range": slice(0, 3),
    "Resize": slice(2, 4),
    "Tile": slice(1, 2),
}
"""The inputs that say how much memory the output takes."""
_MOVED = {
    **dict.fromkeys(("Gather", "Identity", "Reshape", "Slice", "Squeeze", "Unsqueeze"), slice(1)),
    "Concat": slice(None),
    "Where": slice(1, 3),
}
"""The inputs whose values come out again."""
_MAX_FOLDED = 1 << 20
"""Values in all, in constants that are larger than a shape."""


class Sizes:
    def __init__(self) -> None:
        self._contents: dict[Value, Array] = {}
        """For each small tensor that is computed from shapes alone: sizes, or None if unknown."""
        self._folded = 0

    def of(self, value: Value | None) -> Array | None:
        """An array of objects, for a small tensor that the values of the inputs do not change."""
        values = constant_of(value)
        if values is not None:
            return values.astype(object) if values.size <= MAX_SIZES else None
        return self._contents.get(value) if value else None

    def results(self, operator: Operator, inputs: Inputs) -> list[Result]:
        for x in inputs[_GROWING.get(operator.kind, slice(0))]:
            require(
                x is None or self.of(x) is not None,
                "the size of its output depends on the values of the model's inputs",
            )
        [first, *_] = found = operator.inferred(inputs)
        if (shape := self._shape(operator, inputs)) is None:
            return [*filter(None, found)] if all(found) else operator.infer(inputs)
        if first and len(first.shape) == len(shape):
            pairs = zip(first.shape, shape, strict=True)
            shape = [a if isinstance(a, int) or b is None else b for a, b in pairs]
        return [Result(shape, given(inputs, 0).dtype)]

    def outputs(
        self, operator: Operator, inputs: Inputs, results: list[Result]
    ) -> list[Array] | None:
        """What is known of the outputs before the model runs: numbers, or arrays of objects."""
        shapes: list[Any] = [result.shape for result in results]
        if not all(map(is_fixed, shapes)):
            return None
        count = sum(math.prod(max(size, 1) for size in shape) for shape in shapes)
        if all(x is None or constant_of(x) is not None for x in inputs):
            work = max(count, *(np.size(constant_of(x)) for x in inputs))  # type: ignore[arg-type]
            if work > MAX_SIZES and self._folded + work > _MAX_FOLDED:
                return None
            self._folded += work * (work > MAX_SIZES)
            return evaluate(operator, inputs, results)
        known = [self.of(x) for x in inputs if x]
        is_of_shapes = operator.kind in ("Shape", "Size") or all(x is not None for x in known)
        if count > MAX_SIZES or not is_of_shapes:
            return None
        found = self._computed(operator, inputs, results[0])
        if found is None:
            return [np.full(shape, None) for shape in shapes]
        found = np.array(found, object).reshape(shapes[0])
        is_settled = not any(each is None or isinstance(each, str) for each in found.flat)
        return [found.astype(results[0].dtype) if is_settled else found]

    def remember(self, value: Value, contents: Array) -> None:
        self._contents[value] = contents

    def _computed(self, operator: Operator, inputs: Inputs, result: Result) -> Any:
        kind, options, x = operator.kind, operator.attributes, given(inputs, 0)
        known: list[Any] = [self.of(each) for each in inputs]
        match kind:
            case "Shape":
                return x.shape[options["start"] : options.get("end")]
            case "Size":
                return product(x.shape)
            case "Cast" if {x.dtype, result.dtype} <= {"int32", "int64"}:
                return known[0]
            case "Mul" | "Div" if x.dtype.startswith("int"):
                return np.frompyfunc(_times if kind == "Mul" else _over, 2, 1)(*known)
            case "Max" if all(np.array_equal(known[0], each) for each in known):
                return known[0]
            case "ReduceProd" if x.rank == 1 and set(result.shape) <= {1}:
                return None if None in list(known[0]) else product(known[0])
            case "Equal":
                return np.frompyfunc(_equal, 2, 1)(*known)
            case _ if kind in _MOVED:
                return self._moved(operator, inputs, result)
        return None

    def _moved(self, operator: Operator, inputs: Inputs, result: Result) -> Array | None:
        """The operator runs on the places of the sizes, which are then looked up."""
        pool: list[Any] = []
        stand_ins = list(inputs)
        for at in range(len(inputs))[_MOVED[operator.kind]]:
            contents: Any = self.of(inputs[at])
            places = len(pool) + np.arange(contents.size).reshape(contents.shape)
            stand_ins[at] = Weight.of("places", np.asarray(places), "constant")
            pool += contents.ravel().tolist()
        if any(x and constant_of(x) is None for x in stand_ins):
            return None
        [places] = evaluate(operator, stand_ins, [result._replace(dtype="int64")])
        return np.array(pool, object)[places.ravel()]

    def _listed(self, value: Value | None) -> list[Any] | None:
        if (contents := self.of(value)) is not None:
            return contents.ravel().tolist()
        if value is None or value.rank != 1 or not isinstance(value.shape[0], int):
            return None
        require_rank(range(value.shape[0]))
        return [None] * value.shape[0]

    def _shape(self, operator: Operator, inputs: Inputs) -> Sequence[Size | None] | None:
        kind, options, shape = operator.kind, operator.attributes, given(inputs, 0).shape
        if kind == "Flatten":
            return product(shape[: options["axis"]]), product(shape[options["axis"] :])
        if kind not in ("Reshape", "Expand", "Tile", "Range", "Resize", "Slice", "Pad"):
            return None
        second, third, fourth = (self._listed(optional(inputs, at)) for at in (1, 2, 3))
        match kind:
            case "Reshape" if second is not None:
                return _reshaped(shape, second, options["allowzero"])
            case "Expand" if second is not None:
                rank = max(len(shape), len(second))
                pairs = zip(
                    *([1] * (rank - len(s)) + list(s) for s in (shape, second)), strict=True
                )
                return [
                    b if a == 1 else a if b in (1, a) or isinstance(a, int) else None
                    for a, b in pairs
                ]
            case "Tile" if second and len(second) == len(shape):
                return list(map(_times, shape, second))
            case "Range" if self._listed(inputs[0]) == [0] and third == [1] and second:
                return [second[0] if _is_size(second[0]) else None]
            case "Resize" if "axes" not in options:
                if fourth and options["keep_aspect_ratio_policy"] == "stretch":
                    return fourth
                whole = [int(each) if each and each % 1 == 0 else None for each in third or ()]
                return list(map(_times, shape, whole or [None] * len(shape)))
            case "Slice" if second is not None:
                axes = range(len(second)) if fourth is None else fourth
                cut = {axis % len(shape) for axis in axes} if is_fixed(axes) else range(len(shape))
                return [None if axis in cut else size for axis, size in enumerate(shape)]
            case "Pad" if second and fourth is None and len(second) == 2 * len(shape):
                return [
                    n if second[at :: len(shape)] == [0, 0] else None for at, n in enumerate(shape)
                ]
        return None


def _reshaped(shape: Sequence[Size], wanted: list[Any], allow_zero: bool) -> list[Size | None]:
    require_rank(wanted)
    unfit = f"{shape_text(shape)} cannot become {shape_text(wanted)}"
    require(allow_zero or 0 not in wanted[len(shape) :], unfit)
    sizes = [shape[at] if size == 0 and not allow_zero else size for at, size in enumerate(wanted)]
    if None in sizes or not all(map(_is_size, set(sizes) - {-1})):
        return [size if _is_size(size) else None for size in sizes]
    if -1 in sizes:
        at = sizes.index(-1)
        sizes[at] = quotient(shape, sizes[:at] + sizes[at + 1 :])
        require(sizes[at] is not None or not is_fixed(shape) or not is_fixed(wanted), unfit)
    elif factors(shape)[1] == factors(sizes)[1]:
        require(product(shape) == product(sizes), unfit)
    return sizes


def _is_size(size: Size | None) -> bool:
    return size is not None and not str(size).startswith("-")


def _times(a: Size | None, b: Size | None) -> Size | None:
    return None if a is None or b is None else product([a, b])


def _over(a: Size | None, b: Size | None) -> Size | None:
    return None if a is None or b is None else quotient([a], [b])


def _equal(a: Size | None, b: Size | None) -> bool | None:
    """Exporters ask whether a size is -1, which a free one never is."""
    if a is None or b is None:
        return None
    is_clear = a == b or is_fixed([a, b]) or (-1 in (a, b) and _is_size(a) != _is_size(b))
    return a == b if is_clear else None
