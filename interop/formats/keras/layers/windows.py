"""Convolutions and pools, of any rank."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from interop.formats.keras.layers.basic import with_bias
from interop.formats.keras.step import Slot, Step, bias_slots, channel_axis, per_axis, shown
from interop.models.layers import (
    AvgPool,
    Conv,
    ConvTranspose,
    GlobalAvgPool,
    GlobalMaxPool,
    MaxPool,
)
from interop.models.layers.windows import Sides
from interop.models.refusals import require
from interop.models.values import Array, Value, constant_of, shape_text


def spatial_axes(x: Value, rank: int, data_format: str | None) -> list[int]:
    first = 2 if channel_axis(data_format) == 1 else 1
    require(x.rank == rank + 2, f"expected {rank + 2} axes, found {shape_text(x.shape)}")
    return list(range(first, first + rank))


def _padding_before(step: Step, x: Value, axes: list[int]) -> tuple[Value, Sides, float] | None:
    """If `x` was just padded on these axes alone: what it was, the padding, and the fill."""
    node = step.builder.node_of(x)
    if not node or node.layer.kind != "Pad" or node.layer.options["mode"] != "constant":
        return None
    if any(constant_of(each) is None for each in node.inputs[1:]):
        return None
    sides = np.reshape(node.constant(1), (2, -1)).T
    if sides.min() < 0 or np.delete(sides, axes, 0).any():
        return None
    return node.input, tuple(map(tuple, sides[axes].tolist())), node.constant(2, 0)


def _judge_padding(step: Step, padding: str, choices: tuple[str, ...], is_odd: bool) -> None:
    """`is_odd`: whether Theano and CNTK would put the padding of `same` elsewhere."""
    require(padding in choices, f"padding={shown(padding)} is not supported")
    if padding == "same" and is_odd and (backend := step.reading.backend) in ("theano", "cntk"):
        step.refuse(f'padding="same" is not supported here, as {backend} pads otherwise')


def conv(
    rank: int,
    step: Step,
    x: Value,
    *,
    kernel_size: Any,
    filters: int | None = None,
    depth_multiplier: int | None = None,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Any = 1,
    groups: int = 1,
    use_bias: bool = True,
) -> Value:
    """Depthwise with `depth_multiplier`, and separable with `filters` as well."""
    kernel, stride, dilation = (
        per_axis(each, rank) for each in (kernel_size, strides, dilation_rate)
    )
    is_odd = max(stride) > 1 or not all(size % 2 for size in kernel)
    _judge_padding(step, padding, ("valid", "same", "causal")[: 2 + (rank == 1)], is_odd)
    require(type(groups) is int and groups > 0, f"expected groups from 1, found {shown(groups)}")
    if "Depthwise" in step.spec.kind or "Separable" in step.spec.kind:
        depth_multiplier = 1 if depth_multiplier is None else depth_multiplier
        filters = filters if "Separable" in step.spec.kind else None
    require(filters is not None or depth_multiplier is not None, "it lacks the option filters")
    axes, axis = spatial_axes(x, rank, data_format), channel_axis(data_format)
    sides: Any = {"valid": (), "same": "same"}.get(padding, (((kernel[0] - 1) * dilation[0], 0),))
    if not sides and (before := _padding_before(step, x, axes)) and before[2] == 0:
        x, sides, _ = before
    channels = x.size(axis)
    layer = Conv(channels, filters or 0, kernel, stride, sides, dilation, groups, bool(use_bias))
    if depth_multiplier is None:
        return _convolved(step, layer, x, axis, (channels // groups, layer.out_channels))
    require(type(depth_multiplier) is int, "expected a whole number for depth_multiplier")
    deep = replace(layer, out_channels=channels * depth_multiplier, groups=channels)
    if filters is None:
        return _convolved(step, deep, x, axis, (channels, depth_multiplier))
    first = step.part("depthwise")
    x = _convolved(first, replace(deep, bias=False), x, axis, (channels, depth_multiplier), "deep")
    flat = Conv(deep.out_channels, filters, (1,) * rank, bias=bool(use_bias))
    return _convolved(step, flat, x, axis, (deep.out_channels, filters))


def _convolved(
    step: Step,
    layer: Conv | ConvTranspose,
    x: Value,
    axis: int,
    last: tuple[int, int],
    tag: str = "",
) -> Value:
    """`last` are the sizes of Keras's kernel after those of the window."""
    ours, size, options = layer.weight_shapes()["weight"], layer.kernel_size, step.spec.options
    is_ours = options.get("dim_ordering") == "th"
    stored = ours if is_ours else (*size, *[1] * ("filter_length" in options), *last)

    def arrange(kernel: Array, *bias: Array) -> dict[str, Array]:
        if not is_ours:
            kernel = np.moveaxis(kernel.reshape(*size, ours[1], ours[0]), (-1, -2), (0, 1))
        if step.reading.backend == "theano":  # It does not correlate.
            kernel = np.flip(kernel, tuple(range(2, kernel.ndim)))
        return with_bias(kernel, *bias)

    slots = [Slot("kernel", stored), *bias_slots(layer.out_channels, layer.bias)]
    return step.add(layer, x, step.weights(layer, slots, arrange, tag=tag), axis)


def conv_transpose(
    rank: int,
    step: Step,
    x: Value,
    *,
    filters: int,
    kernel_size: Any,
    strides: Any = 1,
    padding: str = "valid",
    output_padding: Any = None,
    data_format: str | None = None,
    dilation_rate: Any = 1,
    use_bias: bool = True,
) -> Value:
    kernel, stride, dilation = (
        per_axis(each, rank) for each in (kernel_size, strides, dilation_rate)
    )
    _judge_padding(step, padding, ("valid", "same"), True)
    extras = [None] * rank if output_padding is None else per_axis(output_padding, rank)
    cuts = [
        transposed_cuts((k - 1) * d + 1, s, padding, extra)
        for k, d, s, extra in zip(kernel, dilation, stride, extras, strict=True)
    ]
    sides, added = [(a, max(b, 0)) for a, b in cuts], [max(-b, 0) for _, b in cuts]
    spatial_axes(x, rank, data_format)
    channels = x.size(axis := channel_axis(data_format))
    layer = ConvTranspose(
        channels, filters, kernel, stride, tuple(sides), dilation, 1, bool(use_bias), tuple(added)
    )
    return _convolved(step, layer, x, axis, (filters, channels))


def transposed_cuts(reach: int, stride: int, padding: str, extra: int | None) -> tuple[int, int]:
    """The cells that Keras cuts from each end of the whole output. A negative number adds some."""
    if padding == "valid":
        return 0, -(max(stride - reach, 0) if extra is None else extra)
    total = reach - stride if extra is None else reach // 2 * 2 - extra
    return max(total, 0) // 2, total - max(total, 0) // 2


def pool(
    kind: type[MaxPool | AvgPool],
    rank: int,
    step: Step,
    x: Value,
    *,
    pool_size: Any = 2,
    strides: Any = None,
    padding: str = "valid",
    data_format: str | None = None,
) -> Value:
    _judge_padding(step, padding, ("valid", "same"), True)
    kernel, stride = per_axis(pool_size, rank), per_axis(strides or pool_size, rank)
    layer = kind(kernel, stride, "same" if padding == "same" else ())
    before = _padding_before(step, x, spatial_axes(x, rank, data_format))
    if before and padding == "valid":
        source, sides, fill = before
        fits = all(max(side) < size for side, size in zip(sides, kernel, strict=True))
        maker = step.builder.node_of(source)
        never_wins = fill == -math.inf or (fill <= 0 and maker and maker.layer.kind == "ReLU")
        if fits and kind is AvgPool and fill == 0:
            x, layer = source, AvgPool(kernel, stride, sides, count_include_pad=True)
        elif fits and kind is MaxPool and never_wins:
            x, layer = source, MaxPool(kernel, stride, sides)
    return step.add(layer, x, channels=channel_axis(data_format))


def global_pool(
    layer: GlobalMaxPool | GlobalAvgPool,
    rank: int,
    step: Step,
    x: Value,
    mask: Value | None = None,
    *,
    data_format: str | None = None,
    keepdims: bool = False,
) -> Value:
    axes, axis = spatial_axes(x, rank, data_format), channel_axis(data_format)
    takes_mask = not step.reading.is_before(2, 2)
    if (layer, rank) == (GlobalAvgPool(), 1) and takes_mask and (mask := step.mask_of(x, mask)):
        mask = step.op("Unsqueeze", mask, [axis])
        total, count = (
            step.op("ReduceSum", each, axes, keepdims=int(keepdims))
            for each in (step.op("Where", mask, step.cast(x), 0.0), step.cast(mask))
        )
        return step.end("Div", total, count)
    y = step.add(layer, x, channels=axis)
    return y if keepdims else step.op("Flatten", y)


_OF_ANY_RANK: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(("Conv{}D", "DepthwiseConv{}D", "SeparableConv{}D"), conv),
    "Conv{}DTranspose": conv_transpose,
    "MaxPooling{}D": partial(pool, MaxPool),
    "AveragePooling{}D": partial(pool, AvgPool),
    "GlobalMaxPooling{}D": partial(global_pool, GlobalMaxPool()),
    "GlobalAveragePooling{}D": partial(global_pool, GlobalAvgPool()),
}
RULES = {k.format(n): partial(rule, n) for k, rule in _OF_ANY_RANK.items() for n in (1, 2, 3)}
