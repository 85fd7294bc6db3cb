"""Layers that normalise."""

from collections.abc import Callable
from typing import Any

import numpy as np

from interop.formats.keras.step import Slot, Step, listed, shown
from interop.models.layers import BatchNorm, GroupNorm, Layer, LayerNorm
from interop.models.refusals import require
from interop.models.values import Value, Weight

EPSILON = 1e-7
"""Keras's own, where a layer states none."""


def batch_normalization(
    step: Step,
    x: Value,
    *,
    axis: Any = -1,
    momentum: float = 0.99,
    epsilon: float = 1e-3,
    center: bool = True,
    scale: bool = True,
    mask: Value | None = None,
) -> Value:
    if step.reading.is_before(1, 1):
        step.refuse("files from before Keras 1.1 may hold either the variance or its root")
    require(
        len(listed(axis)) == 1, f"axis={shown(axis)} is not supported; it must be a single axis"
    )
    channels, is_still = x.axis(*listed(axis)), step.is_frozen or step.is_inference
    layer = BatchNorm(x.size(channels), epsilon, complement(momentum), is_still)
    shape = (layer.num_features,)
    statistics = [Slot(f"moving_{each}", shape, is_trained=False) for each in ("mean", "variance")]
    if step.mask_of(x, mask) and not is_still:
        step.drops("the masks in the statistics")
    return step.add(layer, x, _affine(step, layer, shape, scale, center, *statistics), channels)


def complement(momentum: float) -> float:
    """Rounded, so that 0.99 gives 0.01 and comes back as 0.99."""
    return round(1 - momentum, 15)


def _affine(
    step: Step, layer: Layer, shape: tuple[int, ...], scale: bool, center: bool, *more: Slot
) -> dict[str, Weight]:
    """What Keras leaves out and the layer has is frozen at 1 or 0."""
    slots = [Slot(role, shape) for role, has in (("gamma", scale), ("beta", center)) if has]
    absent = {"weight": 1.0} if not scale else {}
    absent |= {"bias": 0.0} if not center else {}
    fixed = {key: value for key, value in absent.items() if key in layer.weight_shapes()}
    return step.weights(layer, [*slots, *more], fixed=fixed) if slots or more else {}


def layer_normalization(
    step: Step,
    x: Value,
    *,
    axis: Any = -1,
    epsilon: float = 1e-3,
    center: bool = True,
    scale: bool = True,
) -> Value:
    axes = sorted(map(x.axis, listed(axis)))
    shape = tuple(map(x.size, axes))
    layer = LayerNorm(shape, epsilon, bool(scale or center), bool(center))
    weights = _affine(step, layer, shape, scale, center)
    order = [*(each for each in range(x.rank) if each not in axes), *axes]
    if order == sorted(order):
        return step.add(layer, x, weights)
    y = step.add(layer, step.op("Transpose", x, perm=order), weights)
    return step.op("Transpose", y, perm=np.argsort(order))


def group_normalization(
    step: Step,
    x: Value,
    *,
    groups: int = 32,
    axis: int = -1,
    epsilon: float = 1e-3,
    center: bool = True,
    scale: bool = True,
) -> Value:
    require(
        step.reading.is_keras_3 or not step.mask_of(x), "with a mask, Keras 2's is not supported"
    )
    size = x.size(axis)
    layer = GroupNorm(size if groups == -1 else groups, size, epsilon, bool(scale or center))
    return step.add(layer, x, _affine(step, layer, (size,), scale, center), axis)


def rms_normalization(step: Step, x: Value, *, axis: Any = -1, epsilon: float = 1e-6) -> Value:
    axes = sorted(map(x.axis, listed(axis)))
    require(axes == list(range(x.rank))[-len(axes) :], f"axis={shown(axis)} is not supported")
    mean = step.op("ReduceMean", step.op("Mul", x, x), axes)
    y = step.op("Div", x, step.op("Sqrt", step.op("Add", mean, epsilon)))
    return step.end("Mul", y, step.weight(Slot("scale", tuple(map(x.size, axes))), 1.0))


def unit_normalization(step: Step, x: Value, *, axis: Any = -1) -> Value:
    return l2_normalized(step, x, axis, 1e-24 if step.reading.is_keras_3 else 1e-12)


def l2_normalized(step: Step, x: Value, axis: Any, least: float) -> Value:
    """`least` is a floor under the sum of squares."""
    x = step.cast(x)
    squares = step.op("ReduceSum", step.op("Mul", x, x), listed(axis))
    return step.end("Div", x, step.op("Sqrt", step.op("Max", squares, least)))


RULES: dict[str, Callable[..., Value]] = {
    "BatchNormalization": batch_normalization,
    "LayerNormalization": layer_normalization,
    "GroupNormalization": group_normalization,
    "RMSNormalization": rms_normalization,
    "UnitNormalization": unit_normalization,
}
