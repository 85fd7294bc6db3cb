"""Layers that only move values: reshaping, padding, cropping and resizing."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from interop.formats.keras.layers.windows import spatial_axes
from interop.formats.keras.step import Step, channel_axis, per_axis, shown
from interop.models.limits import require_rank
from interop.models.refusals import require
from interop.models.values import Value

END = int(np.iinfo(np.int64).max)
"""Where a slice stops that goes to the end."""


def sizes_of(step: Step, parts: Any) -> Value:
    """A vector of int64, from a tensor, or from a list of numbers and tensors."""
    if isinstance(parts, Value):
        return step.cast(parts, "int64")
    require_rank(parts)
    if not any(isinstance(each, Value) for each in parts):
        require(all(type(each) is int for each in parts), f"expected sizes, found {shown(parts)}")
        return step.builder.constant(parts, "int64")
    vectors = [
        step.op("Reshape", step.cast(each, "int64"), [-1]) if isinstance(each, Value) else [each]
        for each in parts
    ]
    return step.op("Concat", *vectors, axis=0)


def flatten(step: Step, x: Value, *, data_format: str | None = None) -> Value:
    if channel_axis(data_format) == 1 and x.rank > 2:
        x = step.part("channels_last").end("Transpose", x, perm=(0, *range(2, x.rank), 1))
    return step.end("Flatten", x)


def reshape(step: Step, x: Value, *, target_shape: list[int]) -> Value:
    require_rank(target_shape)
    require(all(type(size) is int and size for size in target_shape), "expected sizes from 1")
    return step.end("Reshape", x, [0, *target_shape])


def permute(step: Step, x: Value, *, dims: list[int]) -> Value:
    return step.end("Transpose", x, perm=(0, *dims))


def repeat_vector(step: Step, x: Value, *, n: int) -> Value:
    return step.end("Tile", step.op("Unsqueeze", x, [1]), sizes_of(step, [1, n, 1]))


def _sides(value: Any, rank: int) -> list[tuple[int, ...]]:
    if rank == 2 and isinstance(value, list) and len(value) == 4:  # Keras 1
        value = [value[:2], value[2:]]
    pairs = [value] if rank == 1 else value if isinstance(value, list) else [value] * rank
    sides = [per_axis(each, 2) for each in pairs]
    require(
        len(sides) == rank and min(map(min, sides)) >= 0,
        f"expected sizes from 0 for {rank} axes, found {shown(value)}",
    )
    return sides


def _axes(step: Step, x: Value, rank: int, data_format: str | None) -> list[int]:
    return spatial_axes(x, rank, data_format or (step.reading.data_format if rank > 1 else None))


def zero_padding(
    rank: int, step: Step, x: Value, *, padding: Any = 1, data_format: str | None = None
) -> Value:
    sides = dict(zip(_axes(step, x, rank, data_format), _sides(padding, rank), strict=True))
    pads = [sides.get(axis, (0, 0))[end] for end in (0, 1) for axis in range(x.rank)]
    return step.end("Pad", x, pads)


def cropping(
    rank: int, step: Step, x: Value, *, cropping: Any, data_format: str | None = None
) -> Value:
    starts, ends = zip(*_sides(cropping, rank), strict=True)
    stops = [-end or END for end in ends]
    return step.end(
        "Slice",
        x,
        *(sizes_of(step, each) for each in (starts, stops)),
        _axes(step, x, rank, data_format),
    )


def up_sampling(
    rank: int,
    step: Step,
    x: Value,
    *,
    size: Any = 2,
    data_format: str | None = None,
    interpolation: str = "nearest",
) -> Value:
    options = _interpolation(interpolation)
    if interpolation == "nearest":
        options = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    elif re.fullmatch(r"2\.[23]\.\d+", step.reading.version):  # As TensorFlow 1 resized.
        options["coordinate_transformation_mode"] = "asymmetric"
    scales = np.array([1, 1, *per_axis(size, rank)], np.float32)
    require(scales.min() >= 1, f"expected a size from 1, found {shown(size)}")
    return _resized(step, x, _axes(step, x, rank, data_format), lambda _: [scales], options)


def resize(
    step: Step,
    x: Value,
    size: Any,
    interpolation: str = "bilinear",
    *,
    data_format: str | None = None,
    fill_mode: Any = None,
    fill_value: Any = None,
) -> Value:
    """The fill is for `pad_to_aspect_ratio`, which is refused."""

    def sizes(image: Value) -> list[Any]:
        return [
            None,
            step.op("Concat", step.op("Shape", image, end=2), sizes_of(step, size), axis=0),
        ]

    options = _interpolation(interpolation)
    return _resized(step, x, spatial_axes(x, 2, data_format), sizes, options)


def _interpolation(name: str) -> dict[str, str]:
    require(name in ("nearest", "bilinear"), f"interpolation={shown(name)} is not supported")
    return {"mode": "linear"} if name == "bilinear" else {"nearest_mode": "round_prefer_ceil"}


def _resized(
    step: Step,
    x: Value,
    axes: Sequence[int],
    amounts: Callable[[Value], list[Any]],
    options: dict[str, str],
) -> Value:
    """With the channels first, as every target has it."""
    order = [0, 1 if axes[0] == 2 else x.rank - 1, *axes]
    x = step.op("Transpose", step.cast(x), perm=order)
    y = step.end("Resize", x, None, *amounts(x), **options)
    return step.op("Transpose", y, perm=np.argsort(order))


RULES: dict[str, Callable[..., Value]] = {
    "Flatten": flatten,
    "Reshape": reshape,
    "Permute": permute,
    "RepeatVector": repeat_vector,
    **{f"ZeroPadding{rank}D": partial(zero_padding, rank) for rank in (1, 2, 3)},
    **{f"Cropping{rank}D": partial(cropping, rank) for rank in (1, 2, 3)},
    **{f"UpSampling{rank}D": partial(up_sampling, rank) for rank in (1, 2, 3)},
}
