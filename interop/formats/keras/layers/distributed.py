"""TimeDistributed."""

from collections.abc import Callable

from interop.formats.keras.layers.basic import any_along
from interop.formats.keras.layers.shaping import sizes_of
from interop.formats.keras.step import Step
from interop.models.refusals import require
from interop.models.values import Value, is_fixed

_ON_THE_LAST_AXIS = ("Dense", "Activation", "ReLU", "LeakyReLU", "ELU")


def time_distributed(
    step: Step, x: Value, mask: Value | None, run: Callable[[Value], Value]
) -> Value:
    """`run` applies the inner layer."""
    require(x.rank > 2, "expected an input with an axis of time and another")
    mask, masks = step.mask_of(x, mask), step.reading.masks
    if step.spec.inner and step.spec.inner.kind in _ON_THE_LAST_AXIS:
        y = run(x)
        y = step.copy(y) if y is x else y
        masks.pop(y, None)
        return step.stepwise(y, mask)
    steps = _merged(step, x)
    inner = run(step.masked(steps, _merged(step, mask) if mask and mask.rank > 2 else None))
    y = _parted(step, inner, x)
    if step.reading.is_keras_3:
        return step.stepwise(y, mask)
    if own := masks.get(inner):
        return step.masked(y, _parted(step, own, x))
    if mask and mask.rank > 2:
        mask = any_along(step, mask, list(range(2, mask.rank)))
    return step.masked(y, mask)


def _sizes(step: Step, x: Value, start: int, end: int) -> list[int | Value]:
    sizes = x.shape[start:end]
    return [*map(int, sizes)] if is_fixed(sizes) else [step.op("Shape", x, start=start, end=end)]


def _merged(step: Step, x: Value) -> Value:
    return step.op("Reshape", x, sizes_of(step, [-1, *_sizes(step, x, 2, x.rank)]))


def _parted(step: Step, y: Value, like: Value) -> Value:
    first = [-1, like.shape[1]] if is_fixed(like.shape[1:2]) else _sizes(step, like, 0, 2)
    return step.op("Reshape", y, sizes_of(step, [*first, *_sizes(step, y, 1, y.rank)]))
