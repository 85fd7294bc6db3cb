"""Convolutions, pools, padding, cropping and upsampling, along one to three axes."""

import math
from typing import Any

from interop.formats.dl4j.network.reading.plain import Reader
from interop.formats.dl4j.network.step import Step
from interop.formats.dl4j.network.vertices import (
    CONVOLUTIONS,
    CROPPINGS,
    DECONVOLUTIONS,
    PADDINGS,
    POOLS,
    RANKS,
    UPSAMPLINGS,
)
from interop.formats.dl4j.network.windows import dilation_of, padding_of
from interop.models import layers
from interop.models.layout import add_along
from interop.models.refusals import require
from interop.models.values import Value, shape_text

_REDUCTIONS = {"MAX": "ReduceMax", "AVG": "ReduceMean", "SUM": "ReduceSum"}


def _convolution(step: Step, x: Value) -> Value:
    options, vertex, activate = step.options, step.vertex, step.activation()
    sources, size, groups = options["nin"], options["nout"], options.get("groups", 1)
    x = step.dropped(x)
    window = _window(step, x)
    if vertex.kind == "DepthwiseConvolution2D":
        size, groups = sources * options["depthMultiplier"], sources
    elif vertex.kind == "SeparableConvolution2D":
        depth = layers.Conv(sources, sources * options["depthMultiplier"], *window, sources, False)
        weights = {"weight": vertex.weights.pop("depthwise")} if vertex.weights else None
        name, axis = f"{step.name}_depthwise", _channel_axis(step)
        x = add_along(step.builder, axis, name, depth, x, weights, vertex.frozen)
        sources, window = depth.out_channels, ((1, 1), (), (), ())
    layer = layers.Conv(sources, size, *window, groups, vertex.has_bias)
    return activate(step.add(layer, x, _channel_axis(step)))


def _transposed(step: Step, x: Value) -> Value:
    options, activate = step.options, step.activation()
    x = step.dropped(x)
    kernel, stride, padding, dilation = _window(step, x)
    if options.get("convolutionMode") == "Same":
        padding = "same"
    sizes, bias = (options["nin"], options["nout"]), step.vertex.has_bias
    layer = layers.ConvTranspose(*sizes, kernel, stride, padding, dilation, bias=bias)
    return activate(step.add(layer, x, _channel_axis(step)))


def _pool(step: Step, x: Value) -> Value:
    options, kind, rank = step.options, step.options["poolingType"], RANKS[step.vertex.kind]
    require(kind in ("MAX", "AVG"), f"poolingType={kind} is not supported")
    require(rank > 1 or not step.vertex.channels_last, "cnn2dDataFormat=NHWC is not supported")
    if kind == "MAX":
        return step.add(layers.MaxPool(*_window(step, x)), x, _channel_axis(step))
    dilation = list(dilation_of(options)[:rank])
    require(set(dilation) == {1}, f"an average with dilation={dilation} is not supported")
    counts = "zeros" in options or (rank < 3 and options.get("avgPoolIncludePadInDivisor", True))
    layer = layers.AvgPool(*_window(step, x), count_include_pad=counts)
    return step.add(layer, x, _channel_axis(step))


def _channel_axis(step: Step) -> int:
    return -1 if step.vertex.channels_last else 1


def _axes(step: Step, x: Value) -> range:
    """Those that the layer works along."""
    rank = RANKS[step.vertex.kind]
    require(x.rank == rank + 2, f"expected {rank + 2} axes, found {shape_text(x.shape)}")
    return range(1, rank + 1) if step.vertex.channels_last else range(2, rank + 2)


def _window(step: Step, x: Value) -> tuple[Any, Any, Any, Any]:
    """Its kernel, stride, padding and dilation."""
    options, size = step.options, tuple(x.shape[axis] for axis in _axes(step, x))
    rank, padding = len(size), padding_of(options, size)
    if (zeros := options.get("zeros")) and padding != "same":
        pairs = zip(padding, zeros[::2], zeros[1::2], strict=True)
        padding = tuple((start + before, end + after) for (start, end), before, after in pairs)
    return (
        options["kernelSize"][:rank],
        options["stride"][:rank],
        padding,
        dilation_of(options)[:rank],
    )


def _global_pool(step: Step, x: Value) -> Value:
    options, kind = step.options, step.options["poolingType"]
    require(kind in _REDUCTIONS, f"poolingType={kind} is not supported")
    pooled = sorted(options.get("poolingDimensions") or range(2, x.rank))
    kept = [axis for axis in range(1, x.rank) if axis not in pooled]
    require(
        len(kept) == 1 and pooled, f"poolingDimensions={pooled} must leave one axis of features"
    )
    if kept != [1]:
        x = step.op("_channels_first", "Transpose", x, perm=(0, *kept, *pooled))
    if step.mask:
        x = _masked_pool(step, x, step.mask, kind)
    elif kind == "SUM":
        x = step.op("", "ReduceSum", x, list(range(2, x.rank)))
    else:
        x = step.add(layers.GlobalMaxPool() if kind == "MAX" else layers.GlobalAvgPool(), x)
    step.mask = None
    return step.op("_flatten", "Flatten", x) if options.get("collapseDimensions", True) else x


def _masked_pool(step: Step, x: Value, mask: Value, kind: str) -> Value:
    require(x.rank == 3, f"expected a sequence with its mask, found {shape_text(x.shape)}")
    counts = step.op("_counts", "Unsqueeze", mask, [1])
    x = step.op("_masked", "Where", counts, x, -math.inf if kind == "MAX" else 0.0)
    if kind != "AVG":
        return step.op("", _REDUCTIONS[kind], x, [2])
    length = step.op("_length", "ReduceSum", step.cast(counts), [2])
    return step.op("", "Div", step.op("_sum", "ReduceSum", x, [2]), length)


def _pad(step: Step, x: Value) -> Value:
    pads = [0] * (2 * x.rank)
    for at, axis in enumerate(_axes(step, x)):
        pads[axis], pads[x.rank + axis] = step.options["padding"][2 * at : 2 * at + 2]
    return step.op("", "Pad", x, pads)


def _crop(step: Step, x: Value) -> Value:
    cuts = step.options["cropping"]
    ends = [-cut or 2**63 - 1 for cut in cuts[1::2]]
    return step.op("", "Slice", x, cuts[::2], ends, list(_axes(step, x)))


def _upsample(step: Step, x: Value) -> Value:
    scales = [1.0] * x.rank
    for at, axis in enumerate(_axes(step, x)):
        scales[axis] = float(step.options["size"][at])
    way = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    return step.op("", "Resize", x, None, scales, **way)


READERS: dict[str, Reader] = {
    **dict.fromkeys(CONVOLUTIONS, _convolution),
    **dict.fromkeys(DECONVOLUTIONS, _transposed),
    **dict.fromkeys(POOLS, _pool),
    "GlobalPoolingLayer": _global_pool,
    **dict.fromkeys(PADDINGS, _pad),
    **dict.fromkeys(CROPPINGS, _crop),
    **dict.fromkeys(UPSAMPLINGS, _upsample),
}
