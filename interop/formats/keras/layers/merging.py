"""Layers that join several inputs, and their masks.

In Keras 3 a step is masked if it is in all inputs; in Keras 2, if it is in any that has a mask.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

from interop.formats.keras.layers.norms import EPSILON, l2_normalized
from interop.formats.keras.layers.operands import alike
from interop.formats.keras.step import Step, listed, per_axis
from interop.models.refusals import require
from interop.models.values import Value


def merge(kind: str, step: Step, inputs: Any) -> Value:
    inputs = listed(inputs)
    require(kind != "Sub" or len(inputs) == 2, f"expected two inputs, found {len(inputs)}")
    masks = [step.mask_of(x) if isinstance(x, Value) else None for x in inputs]
    xs = alike(step, *inputs, floats=kind == "Mean")
    rank = max(x.rank for x in xs)
    xs = [
        step.op("Unsqueeze", x, list(range(1, 1 + rank - x.rank))) if 0 < x.rank < rank else x
        for x in xs
    ]
    if not step.reading.is_keras_3:
        return step.masked(_joined(step, kind, xs), _folded(step, "And", masks))
    mask = _folded(step, "Or", masks) if all(masks) else None
    if any(masks) and kind in ("Mul", "Max", "Min"):
        return step.masked(_without_masked(step, kind, xs, masks, mask), mask)
    return step.masked(_joined(step, kind, xs), mask)


def _joined(step: Step, kind: str, xs: Sequence[Value]) -> Value:
    if len(xs) == 1:
        return xs[0]
    if kind == "Mean":
        return step.end("Div", reduce(partial(step.op, "Add"), xs), len(xs))
    return step.end(kind, reduce(partial(step.op, kind), xs[:-1]), xs[-1])


def _folded(step: Step, kind: str, masks: Sequence[Value | None]) -> Value | None:
    distinct = [mask for mask in dict.fromkeys(masks) if mask]
    return reduce(partial(step.op, kind), distinct) if distinct else None


def _without_masked(
    step: Step, kind: str, xs: list[Value], masks: list[Value | None], either: Value | None
) -> Value:
    """Keras 3 leaves a masked step out of a product, a maximum or a minimum."""
    wide = [mask and step.op("Unsqueeze", mask, [-1]) for mask in masks]
    if kind == "Mul":
        kept = [step.op("Where", m, x, 1) if m else x for x, m in zip(xs, wide, strict=True)]
        y = _joined(step, kind, kept)
        return step.op("Where", step.op("Unsqueeze", either, [-1]), y, 0) if either else y
    y, seen = xs[0], wide[0]
    for x, mask in zip(xs[1:], wide[1:], strict=True):
        x = step.op("Where", mask, x, y) if mask else x
        y = step.op(kind, step.op("Where", seen, y, x) if seen else y, x)
        seen = step.op("Or", seen, mask) if seen and mask else None
    return y


def concatenate(step: Step, inputs: Any, *, axis: int = -1) -> Value:
    masks, xs = [step.mask_of(x) for x in listed(inputs)], alike(step, *listed(inputs))
    if len(xs) == 1:
        return xs[0]
    y = step.end("Concat", *xs, axis=axis)
    if not any(masks):
        return y
    if (axis := y.axis(axis)) < y.rank - 1:
        own = [mask or _all_true(step, x) for x, mask in zip(xs, masks, strict=True)]
        return step.masked(y, step.op("Concat", *own, axis=axis))
    if not step.reading.is_keras_3:
        return step.masked(y, _folded(step, "And", masks))
    return step.masked(y, _folded(step, "Or", masks) if all(masks) else _all_true(step, y))


def _all_true(step: Step, x: Value) -> Value:
    return step.op("Expand", True, step.op("Shape", x, end=-1))


def dot(step: Step, inputs: list[Value], *, axes: Any, normalize: bool = False) -> Value:
    """For each example, the sum of products along one axis of each."""
    sides = []
    for x, axis in zip(inputs, per_axis(axes, 2), strict=True):
        require(x.axis(axis) > 0, "a product along the batch is not supported")
        least = EPSILON**2 if step.reading.is_keras_3 else 1e-12
        x = l2_normalized(step.part("unit"), x, axis, least) if normalize else step.cast(x)
        sides.append((x, x.axis(axis)))
    (a, i), (b, j) = sides
    if a.rank == b.rank == 2:
        return step.end("ReduceSum", step.op("Mul", a, b), [1])
    require(max(a.rank, b.rank) == 3, "a product of more than three axes is not supported")
    if a.rank == 2 or i == 1:
        a = step.op("Unsqueeze", a, [1]) if a.rank == 2 else step.op("Transpose", a, perm=(0, 2, 1))
    if b.rank == 2 or j == 2:
        b = step.op("Unsqueeze", b, [2]) if b.rank == 2 else step.op("Transpose", b, perm=(0, 2, 1))
    added = [at for at, (x, _) in enumerate(sides, 1) if x.rank == 2]
    return (
        step.end("Squeeze", step.op("MatMul", a, b), added) if added else step.end("MatMul", a, b)
    )


RULES: dict[str, Callable[..., Value]] = {
    "Add": partial(merge, "Add"),
    "Subtract": partial(merge, "Sub"),
    "Multiply": partial(merge, "Mul"),
    "Average": partial(merge, "Mean"),
    "Maximum": partial(merge, "Max"),
    "Minimum": partial(merge, "Min"),
    "Concatenate": concatenate,
    "Dot": dot,
}
