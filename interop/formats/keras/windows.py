"""Convolutions and pools in Keras, whose only paddings are `valid` and `same`."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from interop.errors import InteropError
from interop.models.layers import NO_PADDING, AvgPool2d, Conv2d, Pair, Window, same_padding
from interop.models.refusals import require


class Part(NamedTuple):
    """One of the Keras layers that together do a window's work."""

    suffix: str
    kind: str
    options: dict[str, Any]
    size: Pair
    """Of its output."""
    call_options: dict[str, Any] | None = None


def parts(layer: Window, size: Pair) -> list[Part]:
    """For an image of this height and width. The part without a suffix is the layer itself."""
    if isinstance(layer, Conv2d):
        return list(_conv(layer, size))
    require(
        layer.dilation == (1, 1) or layer.reach == layer.kernel_size,
        f"dilation={layer.dilation} is not supported, since Keras's pooling has none",
    )
    is_average = isinstance(layer, AvgPool2d)
    kind = "AveragePooling2D" if is_average else "MaxPooling2D"
    mode = _mode(layer, size, layer.stride)
    if isinstance(layer, AvgPool2d) and layer.count_include_pad and mode != "valid":
        mode = None
    elif is_average and not mode:
        return list(_uneven_average(layer, size))
    pool = _pool("", kind, layer.kernel_size, layer.stride, mode or "valid", _output(layer, size))
    return [pool] if mode else [_padding(layer, size, 0 if is_average else -math.inf), pool]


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
        "data_format": "channels_last",
        "dilation_rate": layer.dilation,
        "groups": layer.groups,
        "activation": "linear",
        "use_bias": layer.bias,
    }
    yield Part("", "Conv2D", options, _output(layer, size, stride))
    if stride != layer.stride:
        yield _thinning(layer.stride, _output(layer, size))


def _uneven_average(layer: Window, size: Pair) -> Iterator[Part]:
    """Padding that is not counted, and is neither `valid` nor `same`: one axis at a time.

    An axis may also be `same` at every position, of which only some are then kept.
    """
    out, later = _output(layer, size), [1, 1]
    for axis, suffix in enumerate(("_rows", "")):
        stride = layer.stride
        if not _modes(layer, size, stride, axis):
            stride, later[axis] = (1, 1), stride[axis]
            before = (layer.kernel_size[axis] - 1) // 2
            if (layer.padding[axis][0], out[axis]) != (before, -(-size[axis] // later[axis])):
                raise InteropError(
                    f"padding={layer.padding} with count_include_pad=False is not supported, "
                    "since Keras leaves only `same` padding out of an average"
                )
        mode = "same" if later[axis] > 1 else _modes(layer, size, stride, axis)[0]
        kernel, step = ((1, x[1]) if axis else (x[0], 1) for x in (layer.kernel_size, stride))
        rows, columns = (size[i] if i > axis or later[i] > 1 else out[i] for i in (0, 1))
        yield _pool(suffix, "AveragePooling2D", kernel, step, mode, (rows, columns))
    if later != [1, 1]:
        yield _thinning((later[0], later[1]), out)


def _mode(layer: Window, size: Pair, stride: Pair) -> str | None:
    rows, columns = (_modes(layer, size, stride, axis) for axis in (0, 1))
    return next((mode for mode in rows if mode in columns), None)


def _modes(layer: Window, size: Pair, stride: Pair, axis: int) -> list[str]:
    """Those that put the windows where the layer has them. Padding beyond the last is idle."""
    same = same_padding(size, layer.kernel_size, stride, layer.dilation)

    def places(sides: Pair) -> Pair:
        return sides[0], (size[axis] + sum(sides) - layer.reach[axis]) // stride[axis]

    options = {"valid": NO_PADDING[axis], "same": same[axis]}
    return [mode for mode, sides in options.items() if places(sides) == places(layer.padding[axis])]


def _output(layer: Window, size: Pair, stride: Pair | None = None) -> Pair:
    stride = stride or layer.stride
    rows, columns = ((_padded(layer, size)[i] - layer.reach[i]) // stride[i] + 1 for i in (0, 1))
    return rows, columns


def _padded(layer: Window, size: Pair) -> Pair:
    return size[0] + sum(layer.padding[0]), size[1] + sum(layer.padding[1])


def _padding(layer: Window, size: Pair, fill: float) -> Part:
    if fill:
        widths = {"pad_width": ((0, 0), *layer.padding, (0, 0)), "mode": "constant"}
        return Part("_padding", "Pad", widths, _padded(layer, size), {"constant_values": fill})
    options = {"padding": layer.padding, "data_format": "channels_last"}
    return Part("_padding", "ZeroPadding2D", options, _padded(layer, size))


def _pool(suffix: str, kind: str, kernel: Pair, stride: Pair, mode: str, size: Pair) -> Part:
    options = {"pool_size": kernel, "strides": stride, "padding": mode}
    return Part(suffix, kind, options | {"data_format": "channels_last"}, size)


def _thinning(stride: Pair, size: Pair) -> Part:
    return _pool("_stride", "MaxPooling2D", (1, 1), stride, "valid", size)
