"""What several sources spell in ways of their own, as layers."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from interop.errors import InteropError
from interop.models.builder import MAX_VALUES, Builder
from interop.models.graph import Value
from interop.models.layers import (
    NO_PADDING,
    AvgPool2d,
    Conv2d,
    Flatten,
    Layer,
    MaxPool2d,
    Padding,
    Reshape,
    Transpose,
)
from interop.models.layers.base import require_axis
from interop.models.refusals import require

AnyWindow: TypeAlias = Conv2d | MaxPool2d | AvgPool2d


class Padded(NamedTuple):
    """An image that a source pads in a step of its own. The next window takes the padding over."""

    image: Value
    padding: Padding
    fill: float


def axis_of(x: Value, axis: int) -> int:
    """From one that may count from the end."""
    axis += (len(x.shape) + 1) * (axis < 0)
    require_axis(axis, x.shape)
    return axis


def add_reshape(builder: Builder, name: str, x: Value, shape: Sequence[int]) -> Value:
    """A Reshape, a Flatten, or nothing at all."""
    if tuple(shape) == x.shape:
        return x
    flat = tuple(shape) == (math.prod(x.shape),)
    return builder.add(name, Flatten() if flat else Reshape(tuple(shape)), x)


def add_reduction(
    builder: Builder, name: str, pool: Layer, x: Value, axes: Iterable[int], keep_axes: bool
) -> Value:
    """A mean or a maximum over any axes, by way of a global pool."""
    reduced = sorted({axis_of(x, axis) for axis in axes})
    sizes = dict(enumerate(x.shape, 1))
    kept = {axis: size for axis, size in sizes.items() if axis not in reduced}
    if [*kept, *reduced] != list(sizes):
        x = builder.add(f"{name}_channels_first", Transpose((0, *kept, *reduced)), x)
    if (len(kept), len(reduced)) != (1, 2):
        image = (math.prod(kept.values()), math.prod(sizes[axis] for axis in reduced), 1)
        x = add_reshape(builder, f"{name}_image", x, image)
    shape = [kept.get(axis, 1) for axis in sizes] if keep_axes else list(kept.values())
    return add_reshape(builder, f"{name}_reshape", builder.add(name, pool, x), shape)


def padded(x: Value, widths: Sequence[Sequence[int]], fill: float) -> Value | Padded:
    """`widths` holds the cells before and after on every axis."""
    if not np.any(widths):
        return x
    require(
        len(widths) == 4 and not np.any(widths[:2]) and np.min(widths) >= 0,
        f"it pads by {np.asarray(widths).tolist()}; only height and width can be padded",
    )
    (top, bottom), (left, right) = widths[2:]
    return Padded(x, ((top, bottom), (left, right)), fill)


def add_window(
    builder: Builder,
    name: str,
    layer: AnyWindow,
    x: Value | Padded,
    ceil_mode: bool = False,
    weights: dict[str, np.ndarray] | None = None,
) -> Value:
    """`Builder.add`, with earlier padding and `ceil_mode` made part of the layer's own padding."""
    image, before, fill = x if isinstance(x, Padded) else (x, NO_PADDING, None)
    size = image.shape
    if fill is not None:
        needed = -math.inf if isinstance(layer, MaxPool2d) else 0
        require(fill == needed, f"its input is padded with {fill}, where only {needed} can be")
        size = (size[0], size[1] + sum(before[0]), size[2] + sum(before[1]))
    # Only the options are judged here: under `ceil_mode`, a window may be larger than the image.
    layer.infer((*size[:1], *[MAX_VALUES] * len(size[1:])))
    overhang = ceil_overhang(layer, size[1:]) if ceil_mode else NO_PADDING
    if isinstance(layer, AvgPool2d):
        parts = [(before, True), (layer.padding, layer.count_include_pad), (overhang, False)]
        counted = {counts for padding, counts in parts if padding != NO_PADDING}
        if len(counted) > 1:
            raise InteropError(
                "its average counts some of its padding and not the rest "
                f"(ceil_mode={ceil_mode}, count_include_pad={layer.count_include_pad})"
            )
        layer = replace(layer, count_include_pad=counted.pop()) if counted else layer
    total = np.sum([before, layer.padding, overhang], axis=0).tolist()
    return builder.add(name, replace(layer, padding=total), image, weights=weights)


def ceil_overhang(layer: AnyWindow, size: Sequence[int]) -> Padding:
    """The cells that `ceil_mode` adds, for a last window that starts inside the image."""
    extra = []
    for n, (start, end), reach, stride in zip(
        size, layer.padding, layer.reach, layer.stride, strict=True
    ):
        last = -(-(n + start + end - reach) // stride) * stride
        extra.append(last + reach - (n + start + end) if last < n + start else 0)
    return (0, extra[0]), (0, extra[1])
