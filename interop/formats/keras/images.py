"""The rules for convolutions and pooling, in the manner of `layers`."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from interop.formats.keras.layers import bias, channel_axis
from interop.formats.keras.padding import pair
from interop.formats.keras.step import Padded, Slot, Step, shown
from interop.models import layers
from interop.models.graph import Value
from interop.models.idioms import add_reduction
from interop.models.layers import NO_PADDING, Array, Padding, Pair, same_padding, shape_text
from interop.models.refusals import require


class _Image:
    """The input of a window, with the padding of the layer before it."""

    def __init__(self, step: Step, data_format: str | None, padding: str) -> None:
        if padding not in ("valid", "same"):
            step.refuse(f"padding={shown(padding)} is not supported")
        self.axis, self._is_same = channel_axis(data_format), padding == "same"
        self.before: Padded | None = None
        match step.arguments:
            case [Padded(cropping=((0, 0), (0, 0))) as padded] if padded.channels in (
                self.axis,
                None,
            ):
                self.before, step = padded, step.on(padded.value)
        self.step, shape = step, step.x.shape
        require(len(shape) == 3, f"expected an image of three axes, found {shape_text(shape)}")
        self.channels, self._size = (
            (shape[0], shape[1:]) if self.axis == 1 else (shape[2], shape[:2])
        )

    def require_fill(self, fill: float, reason: str) -> None:
        if self.before and self.before.fill != fill:
            self.step.refuse(f"it follows the padding {self.before.name!r}, {reason}")

    def padding(self, kernel: Pair, stride: Pair, dilation: Pair = (1, 1)) -> Padding:
        given = self.before.padding if self.before else NO_PADDING
        if not self._is_same:
            return given
        size = [n + sum(sides) for n, sides in zip(self._size, given, strict=True)]
        rows, columns = np.add(given, same_padding(size, kernel, stride, dilation)).tolist()
        return pair(rows), pair(columns)

    def refuse_foreign_same(self) -> None:
        backend = self.step.reading.backend
        if self._is_same and backend in ("theano", "cntk"):
            self.step.refuse(f'padding="same" is not supported here, as {backend} pads otherwise')


def conv(
    step: Step,
    *,
    filters: int,
    kernel_size: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Any = 1,
    groups: int = 1,
    use_bias: bool = True,
) -> Value:
    image = _Image(step, data_format, padding)
    image.require_fill(0, "which is not zero")
    kernel, stride, dilation = map(pair, (kernel_size, strides, dilation_rate))
    if stride != (1, 1) or not all(size % 2 for size in kernel):
        image.refuse_foreign_same()
    sides = image.padding(kernel, stride, dilation)
    layer = layers.Conv2d(
        image.channels, filters, kernel, stride, sides, dilation, groups, bool(use_bias)
    )
    require(type(groups) is int and groups > 0, f"expected groups from 1, found {shown(groups)}")
    return image.step.add(layer, [_kernel(step, layer), *bias(filters, use_bias)], image.axis)


def depthwise_conv(
    step: Step,
    *,
    kernel_size: Any,
    depth_multiplier: int = 1,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Any = 1,
    use_bias: bool = True,
) -> Value:
    channels = _Image(step, data_format, padding).channels
    require(type(depth_multiplier) is int, "expected a whole number for depth_multiplier")
    return conv(
        step,
        filters=channels * depth_multiplier,
        kernel_size=kernel_size,
        strides=strides,
        padding=padding,
        data_format=data_format,
        dilation_rate=dilation_rate,
        groups=channels,
        use_bias=use_bias,
    )


def _kernel(step: Step, layer: layers.Conv2d) -> Slot:
    filters, sources, *size = ours = layer.weight_shapes()["weight"]
    is_ours = step.spec.options.get("dim_ordering") == "th"
    stored = ours if is_ours else (*size, sources, filters)
    if step.spec.kind == "DepthwiseConv2D":
        stored = (*size, layer.groups, filters // layer.groups)
    direction = -1 if step.reading.backend == "theano" else 1  # It does not correlate.

    def arrange(kernel: Array) -> Array:
        if not is_ours:
            kernel = kernel.reshape(*size, sources, filters).transpose(3, 2, 0, 1)
        return kernel[..., ::direction, ::direction]

    return Slot("kernel", stored, "weight", arrange)


def _pooling(kind: type[layers.MaxPool2d | layers.AvgPool2d]) -> Callable[..., Value]:
    def rule(
        step: Step,
        *,
        pool_size: Any = 2,
        strides: Any = None,
        padding: str = "valid",
        data_format: str | None = None,
    ) -> Value:
        image = _Image(step, data_format, padding)
        image.refuse_foreign_same()
        kernel, stride = pair(pool_size), pair(pool_size if strides is None else strides)
        layer = kind(kernel, stride, image.padding(kernel, stride))
        if image.before and kind is layers.AvgPool2d:
            image.require_fill(0, "which is not zero")
            require(layer.padding == image.before.padding, 'padding="same" follows other padding')
            layer = layers.AvgPool2d(kernel, stride, layer.padding, count_include_pad=True)
        elif image.before:
            made = step.reading.made.get(image.step.x)
            if not (made and isinstance(made.layer, layers.ReLU) and image.before.fill <= 0):
                image.require_fill(-math.inf, "which could win; zeros are supported after a ReLU")
        return image.step.add(layer, channels=image.axis)

    return rule


def _global_pooling(pool: layers.Layer, rank: int) -> Callable[..., Value]:
    def rule(step: Step, *, data_format: str | None = None, keepdims: bool = False) -> Value:
        first = 2 if channel_axis(data_format) == 1 else 1
        x, axes = step.x, range(first, first + rank)
        require(len(x.shape) == rank + 1, f"expected {rank + 1} axes, found {shape_text(x.shape)}")
        return add_reduction(step.reading.builder, step.name, pool, x, axes, keepdims)

    return rule


RULES: dict[str, Callable[..., Value]] = {
    "Conv2D": conv,
    "DepthwiseConv2D": depthwise_conv,
    "MaxPooling2D": _pooling(layers.MaxPool2d),
    "AveragePooling2D": _pooling(layers.AvgPool2d),
    "GlobalMaxPooling1D": _global_pooling(layers.GlobalMaxPool2d(), 1),
    "GlobalMaxPooling2D": _global_pooling(layers.GlobalMaxPool2d(), 2),
    "GlobalAveragePooling1D": _global_pooling(layers.GlobalAvgPool2d(), 1),
    "GlobalAveragePooling2D": _global_pooling(layers.GlobalAvgPool2d(), 2),
}
