"""Convolutions and pools in Keras, whose only paddings are `valid` and `same`."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from interop.models.layers import NO_PADDING, Array, AvgPool2d, Conv2d, Pair, Window, same_padding

_LAST = {"data_format": "channels_last"}


class Part(NamedTuple):
    """One of the Keras layers that together do a window's work. Its own name has no suffix."""

    suffix: str
    kind: str
    options: dict[str, Any]
    size: Pair
    """Of its output."""
    sources: range = range(-1, 0)
    """Its inputs, counted back among the parts before it and the image."""


def parts(layer: Window, size: Pair) -> Iterator[Part]:
    """For an image of this height and width."""
    if isinstance(layer, Conv2d):
        return _conv(layer, size)
    if isinstance(layer, AvgPool2d):
        return _average(layer, size)
    return _maximum(layer, size) if layer.reach == layer.kernel_size else _dilated(layer, size)


def _conv(layer: Conv2d, size: Pair) -> Iterator[Part]:
    # Keras refuses a stride together with a dilation, so then the stride comes afterwards.
    stride = layer.stride if layer.dilation == (1, 1) else (1, 1)
    mode = _mode(layer, size, stride)
    if not mode:
        yield _padding(layer, size, 0)
    options = {
        "filters": layer.out_channels,
        "kernel_size": layer.kernel_size,
        "strides": stride,
        "padding": mode or "valid",
        "dilation_rate": layer.dilation,
        "groups": layer.groups,
        "activation": "linear",
        "use_bias": layer.bias,
    }
    yield Part("", "Conv2D", options | _LAST, _output(layer, size, stride))
    if stride != layer.stride:
        yield _thinning(layer, size)


def _average(layer: AvgPool2d, size: Pair) -> Iterator[Part]:
    """`same` does not count its padding. Zeros that are put there beforehand are counted."""
    mode = _mode(layer, size, layer.stride)
    if mode == "valid" or (mode and not layer.count_include_pad):
        yield _pool("AveragePooling2D", layer, size, mode)
        return
    yield _padding(layer, size, 0)
    pool = _pool("AveragePooling2D", layer, size, "valid")
    if layer.count_include_pad:
        yield pool
    else:
        yield pool._replace(suffix="_with_zeros")
        yield Part(
            "", "Rescaling", {"scale": discount(layer, size).tolist(), "offset": 0.0}, pool.size
        )


def discount(layer: AvgPool2d, size: Pair) -> Array:
    """The factors, [rows, columns, 1], that take the padding out of an average that counted it."""
    factors = []
    for axis, count in enumerate(_output(layer, size, layer.stride)):
        starts = np.arange(count) * layer.stride[axis] - layer.padding[axis][0]
        ends = starts + layer.kernel_size[axis]
        factors.append((ends - starts) / (ends.clip(max=size[axis]) - starts.clip(min=0)))
    return np.outer(*factors)[..., None]


def _maximum(layer: Window, size: Pair) -> Iterator[Part]:
    mode = _mode(layer, size, layer.stride)
    if not mode:
        yield _padding(layer, size, -math.inf)
    yield _pool("MaxPooling2D", layer, size, mode or "valid")


def _dilated(layer: Window, size: Pair) -> Iterator[Part]:
    """Keras's pools have no dilation: the maximum of one cropped copy for each kernel cell."""
    if layer.padding != NO_PADDING:
        yield _padding(layer, size, -math.inf)
    dense = _output(layer, size, (1, 1))
    crops = [
        [(at, reach - 1 - at) for at in range(0, reach, dilation)]
        for reach, dilation in zip(layer.reach, layer.dilation, strict=True)
    ]
    for i, crop in enumerate(product(*crops)):
        yield Part(
            f"_cell_{i}", "Cropping2D", {"cropping": crop, **_LAST}, dense, range(-1 - i, -i)
        )
    yield Part("", "Maximum", {}, dense, range(-math.prod(layer.kernel_size), 0))
    if layer.stride != (1, 1):
        yield _thinning(layer, size)


def _mode(layer: Window, size: Pair, stride: Pair) -> str | None:
    """One that puts the windows where the layer has them. Padding beyond the last is idle."""

    def places(padding: tuple[Pair, Pair]) -> list[Pair]:
        return [
            (padding[i][0], (size[i] + sum(padding[i]) - layer.reach[i]) // stride[i])
            for i in (0, 1)
        ]

    same = same_padding(size, layer.kernel_size, stride, layer.dilation)
    modes = {"valid": NO_PADDING, "same": same}
    return next((mode for mode in modes if places(modes[mode]) == places(layer.padding)), None)


def _output(layer: Window, size: Pair, stride: Pair) -> Pair:
    rows, columns = ((_padded(layer, size)[i] - layer.reach[i]) // stride[i] + 1 for i in (0, 1))
    return rows, columns


def _padded(layer: Window, size: Pair) -> Pair:
    return size[0] + sum(layer.padding[0]), size[1] + sum(layer.padding[1])


def _padding(layer: Window, size: Pair, fill: float) -> Part:
    if fill:
        options = {"pad_width": ((0, 0), *layer.padding, (0, 0)), "constant_values": fill}
        return Part("_padding", "Pad", options, _padded(layer, size))
    return Part(
        "_padding", "ZeroPadding2D", {"padding": layer.padding, **_LAST}, _padded(layer, size)
    )


def _pool(kind: str, layer: Window, size: Pair, mode: str) -> Part:
    options = {"pool_size": layer.kernel_size, "strides": layer.stride, "padding": mode, **_LAST}
    return Part("", kind, options, _output(layer, size, layer.stride))


def _thinning(layer: Window, size: Pair) -> Part:
    options = {"pool_size": (1, 1), "strides": layer.stride, "padding": "valid", **_LAST}
    return Part("_stride", "MaxPooling2D", options, _output(layer, size, layer.stride))
