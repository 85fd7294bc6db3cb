"""Convolutions and pools in Keras, whose only paddings are `valid` and `same`."""

import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np

from interop.formats.keras.layers.windows import transposed_cuts
from interop.formats.keras.writing.draft import Draft, Held, channels_last
from interop.formats.keras.writing.functional import Tensor
from interop.formats.keras.writing.layers import with_bias
from interop.models import layers
from interop.models.graph import Node
from interop.models.layers.windows import Sides, Window, same_padding
from interop.models.refusals import require

_LAST: dict[str, Any] = {"data_format": "channels_last"}
_MAX_CELLS = 4096
"""In a dilated pool, which takes a layer for each."""


def _rank(node: Node) -> int:
    require(node.input.rank <= 5, "Keras has no windows of more than three axes")
    return node.input.rank - 2


def _image(d: Draft, node: Node) -> Tensor:
    return d.tensor(node.input, channels_last(node.input))


def conv(d: Draft, node: Node) -> Held:
    """Keras refuses a stride together with a dilation, so then the stride comes afterwards."""
    layer: Any = node.layer
    rank, x = _rank(node), _image(d, node)
    stride = layer.stride if max(layer.dilation) == 1 else (1,) * rank
    if not (mode := _mode(node, layer, stride)):
        x = _padded(d, x, layer.sides, 0)
    kernel = np.moveaxis(node.weights["weight"], (0, 1), (-1, -2))
    kind, options = f"Conv{rank}D", {"filters": layer.out_channels, "groups": layer.groups}
    if 1 < layer.groups == layer.in_channels and rank < 3 and len(set(stride)) == 1:
        kind, options = f"Depthwise{kind}", {"depth_multiplier": layer.out_channels // layer.groups}
        kernel = kernel.reshape(*layer.kernel_size, layer.groups, -1)
    options |= _options(layer, mode or "valid") | {"strides": stride}
    y = d.call(d.weighted(node, kind, options, with_bias(kernel, node)), x)
    return Held(y if stride == layer.stride else _thinned(d, y, layer), channels_last(node.input))


def conv_transpose(d: Draft, node: Node) -> Held:
    layer: Any = node.layer
    require(layer.groups == 1, "Keras has no groups in a transposed convolution")
    require(
        1 in (max(layer.stride), max(layer.dilation)),
        "Keras has no transposed convolution with both a stride and a dilation",
    )
    cuts = [(a, b - extra) for (a, b), extra in zip(layer.sides, layer.output_padding, strict=True)]
    steps = list(zip(layer.reach, layer.stride, strict=True))
    modes = [m for m in ("valid", "same") if cuts == [transposed_cuts(*s, m, None) for s in steps]]
    options = {"filters": layer.out_channels, **_options(layer, modes[0] if modes else "valid")}
    options |= {} if modes else {"output_padding": layer.output_padding}
    weights = with_bias(np.moveaxis(node.weights["weight"], (0, 1), (-1, -2)), node)
    y = d.call(d.weighted(node, f"Conv{_rank(node)}DTranspose", options, weights), _image(d, node))
    return Held(y if modes else _cropped(d, y, layer.sides, "_cropped"), channels_last(node.input))


def _options(layer: Any, mode: str) -> dict[str, Any]:
    window = {"kernel_size": layer.kernel_size, "strides": layer.stride, "padding": mode}
    own = {"dilation_rate": layer.dilation, "activation": "linear", "use_bias": layer.bias}
    return window | own | _LAST


def max_pool(d: Draft, node: Node) -> Held:
    layer: Any = node.layer
    x, mode = _image(d, node), _pool_mode(node, layer)
    if not mode:
        x = _padded(d, x, np.add(layer.sides, _overhang(node, layer)).tolist(), -math.inf)
    return Held(_pooled(d, x, "Max", layer, mode or "valid"), channels_last(node.input))


def average_pool(d: Draft, node: Node) -> Held:
    """`same` does not count its padding. Zeros that are put there beforehand are counted."""
    layer: Any = node.layer
    x, mode = _image(d, node), _pool_mode(node, layer)
    if mode == "valid" or (mode and not layer.count_include_pad):
        return Held(_pooled(d, x, "Average", layer, mode), channels_last(node.input))
    over = _overhang(node, layer)
    whole = np.add(layer.sides, over).tolist()
    x, counted = (_padded(d, x, layer.sides, 0), over) if layer.count_include_pad else (x, whole)
    y = _pooled(d, _padded(d, x, counted, 0), "Average", layer, "valid")
    if np.any(counted):
        shares = _pooled(d, _padded(d, d.op("OnesLike", x), counted, 0), "Average", layer, "valid")
        y = d.op("Divide", y, shares)
    return Held(y, channels_last(node.input))


def global_pool(d: Draft, node: Node) -> Held:
    kind = "Max" if isinstance(node.layer, layers.GlobalMaxPool) else "Average"
    y = d.layer(f"Global{kind}Pooling{_rank(node)}D", _image(d, node), keepdims=True, **_LAST)
    return Held(y, channels_last(node.input))


def _pool_mode(node: Node, layer: Window) -> str | None:
    is_plain = _rank(node) and max(layer.dilation) == 1 and not np.any(_overhang(node, layer))
    return _mode(node, layer, layer.stride) if is_plain else None


def _overhang(node: Node, layer: Any) -> Sides:
    """The cells beyond the padding that `ceil_mode` lets the last window have."""
    if not layer.ceil_mode:
        return ((0, 0),) * layer.rank
    ends = (
        (node.output.size(2 + at) - 1) * layer.stride[at] + reach - node.input.size(2 + at)
        for at, reach in enumerate(layer.reach)
    )
    return tuple((0, max(end - sum(side), 0)) for end, side in zip(ends, layer.sides, strict=True))


def _mode(node: Node, layer: Window, stride: Sequence[int]) -> str | None:
    """One that puts the windows where the layer has them. Padding beyond the last is idle."""
    if layer.padding == "same":
        return "same" if stride == layer.stride else None
    size = node.input.shape[2:]

    def places(padding: Sides) -> list[Any]:
        return [
            (side[0], (n + sum(side) - reach) // step) if isinstance(n, int) else side
            for side, n, reach, step in zip(padding, size, layer.reach, stride, strict=True)
        ]

    modes = {"valid": ((0, 0),) * layer.rank, "same": same_padding(size, layer.reach, stride)}
    wanted = places(layer.sides)
    return next(
        (m for m, sides in modes.items() if sides != "same" and places(sides) == wanted), None
    )


def _padded(d: Draft, x: Tensor, sides: Any, fill: float) -> Tensor:
    if not np.any(sides):
        return x
    if fill:
        y = d.op("Pad", x, pad_width=((0, 0), *sides, (0, 0)))
        y.call.options["constant_values"] = fill
        return y
    options = {"padding": sides, **_LAST} if sides[1:] else {"padding": sides[0]}
    return d.layer(f"ZeroPadding{len(sides)}D", x, suffix="_padding", **options)


def _cropped(d: Draft, x: Tensor, sides: Any, suffix: str) -> Tensor:
    options = {"cropping": sides, **_LAST} if sides[1:] else {"cropping": sides[0]}
    return d.layer(f"Cropping{len(sides)}D", x, suffix=suffix, **options)


def _pooled(d: Draft, x: Tensor, kind: str, layer: Window, mode: str) -> Tensor:
    """Keras's pools have no dilation: then there is a cropped copy for each cell of the kernel."""
    if layer.reach == layer.kernel_size:
        options = {
            "pool_size": layer.kernel_size,
            "strides": layer.stride,
            "padding": mode,
            **_LAST,
        }
        return d.layer(f"{kind}Pooling{layer.rank}D", x, **options)
    require(
        math.prod(layer.kernel_size) <= _MAX_CELLS,
        f"its dilated window is over the limit of {_MAX_CELLS:,} cells",
    )
    crops = [
        [(at, reach - 1 - at) for at in range(0, reach, dilation)]
        for reach, dilation in zip(layer.reach, layer.dilation, strict=True)
    ]
    cells = [_cropped(d, x, crop, f"_cell_{i}") for i, crop in enumerate(product(*crops))]
    y = d.layer("Maximum" if kind == "Max" else kind, cells)
    return y if max(layer.stride) == 1 else _thinned(d, y, layer)


def _thinned(d: Draft, x: Tensor, layer: Window) -> Tensor:
    options = {"pool_size": (1,) * layer.rank, "strides": layer.stride, "padding": "valid", **_LAST}
    return d.layer(f"MaxPooling{layer.rank}D", x, suffix="_stride", **options)


WRITERS: dict[type, Callable[[Draft, Node], Any]] = {
    layers.Conv: conv,
    layers.ConvTranspose: conv_transpose,
    layers.MaxPool: max_pool,
    layers.AvgPool: average_pool,
    layers.GlobalMaxPool: global_pool,
    layers.GlobalAvgPool: global_pool,
}
