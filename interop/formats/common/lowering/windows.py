"""Convolutions and pools. libtorch pads only evenly, and a pool by at most half its window."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

from interop.formats.common.lowering.context import Lowering, Rule, computed_as, is_float
from interop.formats.common.lowering.reductions import extreme
from interop.formats.common.lowering.terms import Scalar, Tensor, Term, Whole, larger, smaller
from interop.models import layers
from interop.models.graph import Node
from interop.models.layers import AvgPool, MaxPool, Window
from interop.models.layers.base import given
from interop.models.refusals import require
from interop.models.values import Value

Sides: TypeAlias = Sequence[tuple[Whole, Whole]]
_MAX_RANK = 3


def padded(x: Tensor, sides: Sides, fill: float = 0) -> Tensor:
    """On the last axes. A negative amount crops, even into the other side's padding."""
    if any(isinstance(a, int) and isinstance(b, int) and a * b < 0 for a, b in sides):
        x = padded(x, [(larger(a, 0), larger(b, 0)) for a, b in sides], fill)
        sides = [(smaller(a, 0), smaller(b, 0)) for a, b in sides]
    return x.then("pad", amounts, Scalar(fill)) if any(amounts := _amounts(sides)) else x


def _amounts(sides: Sides) -> tuple[Whole, ...]:
    return tuple(amount for side in reversed(sides) for amount in side)


def _padded_apart(low: Lowering, x: Tensor, sides: Sides, fill: float, suffix: str) -> Tensor:
    if not any(amounts := _amounts(sides)):
        return x
    kind, function = f"ConstantPad{len(sides)}d", padded(x, sides, fill)
    return low.let(suffix, low.apply(kind, x, amounts, fill, otherwise=function, suffix=suffix))


def _sides(low: Lowering, window: Window, x: Value, odd_first: bool = False) -> Sides:
    if window.padding != "same":
        return window.padding
    sides = []
    for n, reach, step in zip(low.sizes(x)[2:], window.reach, window.stride, strict=True):
        total = low.count("padding", larger(reach - 1 - (n - 1) % step, 0))
        half, rest = total // 2, (total + 1) // 2
        sides.append((rest, half) if odd_first else (half, rest))
    return sides


def _even(sides: Sides) -> tuple[Whole, ...] | None:
    return tuple(start for start, _ in sides) if all(a == b for a, b in sides) else None


def _convolved(low: Lowering, layer: Any, sides: Sides, weight: Any, bias: Any) -> Tensor:
    require(layer.rank <= _MAX_RANK, f"libtorch has no convolution over {layer.rank} axes")
    even = _even(sides)
    x = low.input() if even else _padded_apart(low, low.input(), sides, 0.0, "input")
    options = layer.stride, even or (0,) * layer.rank, layer.dilation, layer.groups
    function = x.then(f"conv{layer.rank}d", weight, bias, *options)
    if isinstance(layer, layers.Conv) and layer.in_channels:
        sizes = layer.in_channels, layer.out_channels, layer.kernel_size
        return low.apply(layer.kind, x, *sizes, *options, bool(layer.bias), otherwise=function)
    return function


def _convolution(low: Lowering, node: Node) -> Tensor:
    layer: Any = node.layer
    sides = _sides(low, layer, node.input)
    return _convolved(low, layer, sides, low.weight("weight"), low.weight("bias"))


def _transposed(low: Lowering, node: Node) -> Tensor:
    layer: Any = node.layer
    require(layer.rank <= _MAX_RANK, f"libtorch has no convolution over {layer.rank} axes")
    x, even = low.input(), layer.even_padding
    padding = even or (0,) * layer.rank
    options = layer.stride, padding, layer.dilation, layer.groups, layer.output_padding
    weights = low.weight("weight"), low.weight("bias")
    function = x.then(f"conv_transpose{layer.rank}d", *weights, *options)
    sizes = layer.in_channels, layer.out_channels, layer.kernel_size
    y = low.apply(layer.kind, x, *sizes, *options, bool(layer.bias), otherwise=function)
    cut = [(-start, -end) for start, end in layer.sides]
    return y if even else _padded_apart(low, y, cut, 0.0, "output")


def _pooled(low: Lowering, node: Node, layer: Any, sides: Sides) -> Tensor:
    x, even, is_max = low.input(), _even(sides), isinstance(layer, MaxPool)
    is_native = layer.rank <= _MAX_RANK and is_float(node.input)
    is_native &= is_max or max(layer.dilation) == 1
    own: Any = layer.dilation if is_max else bool(layer.count_include_pad)
    window, zeros = (layer.kernel_size, layer.stride), (0,) * layer.rank
    limits = [k // 2 for k in layer.kernel_size] if is_max or layer.rank < 3 else zeros
    if is_native and even and all(p in range(n + 1) for p, n in zip(even, limits, strict=True)):
        return low.apply(layer.kind, x, *window, even, bool(layer.ceil_mode), own)
    overhang = _overhang(low, layer, node.input, sides)
    whole = [(start, end + more) for (start, end), (_, more) in zip(sides, overhang, strict=True)]

    def plain(image: Tensor) -> Tensor:
        if is_native:
            return image.then(layer.kind, *window, zeros, False, own)
        return _unfolded(image, layer, computed_as(node.input))

    if is_max or (layer.count_include_pad and not layer.ceil_mode) or not any(_amounts(whole)):
        x = _padded_apart(low, x, whole, extreme(node.input, "amax") if is_max else 0.0, "input")
        return low.apply(layer.kind, x, *window, zeros, False, own) if is_native else plain(x)
    # The mean of padded ones is the share of each window that counts.
    ones = low.full([1, 1, *low.sizes(node.input)[2:]], 1.0, node.input.dtype)
    counted = padded(padded(ones, sides, 1.0), overhang) if own else padded(ones, whole)
    function = plain(padded(x, whole)) / plain(counted)
    if is_native and not own:
        return low.apply(f"Uneven{layer.kind}", x, *window, _amounts(whole), otherwise=function)
    return function


def _overhang(low: Lowering, layer: Any, x: Value, sides: Sides) -> Sides:
    """How far `ceil_mode` reaches beyond the padding. No window starts after the image."""
    if not layer.ceil_mode:
        return [(0, 0)] * layer.rank
    found = []
    for n, (start, end), reach, step in zip(
        low.sizes(x)[2:], sides, layer.reach, layer.stride, strict=True
    ):
        room = n + (start + end - reach)
        last = smaller(larger(room + (step - 1), 0) // step, (n + (start - 1)) // step)
        found.append((0, low.count("overhang", larger(last * step - room, 0))))
    return found


def _unfolded(x: Tensor, layer: Window, dtype: str) -> Tensor:
    """Any pool without padding, one axis at a time."""
    for at, (reach, step) in enumerate(zip(layer.reach, layer.stride, strict=True)):
        x = x.then("unfold", 2 + at, reach, step)
        x = x.then("slice", 2 + layer.rank, 0, reach, layer.dilation[at])
        x = x.then("amax" if isinstance(layer, MaxPool) else "mean", (-1,), False, Term(dtype))
    return x


def _pool(low: Lowering, node: Node) -> Tensor:
    layer: Any = node.layer
    return _pooled(low, node, layer, _sides(low, layer, node.input))


def _global(reduction: str, kind: str, low: Lowering, node: Node) -> Tensor:
    x, axes = low.input(), tuple(range(2, node.input.rank))
    function = x.then(reduction, axes, True, Term(node.input.dtype)) if axes else x
    return low.apply(f"Adaptive{kind}Pool{len(axes)}d", x, otherwise=function)


def _window_of(low: Lowering, node: Node, kernel: Sequence[int]) -> tuple[dict[str, Any], Sides]:
    """An operator's attributes as a layer's options, and its padding."""
    options, rank = node.layer.options, len(kernel)
    window: dict[str, Any] = {
        "kernel_size": kernel,
        "stride": options.get("strides", (1,) * rank),
        "dilation": options.get("dilations", (1,) * rank),
    }
    if options["auto_pad"].startswith("SAME"):
        same = MaxPool(**window, padding="same")
        return window, _sides(low, same, node.input, options["auto_pad"] == "SAME_LOWER")
    pads = options.get("pads", (0,) * 2 * rank)
    return window, list(zip(pads[:rank], pads[rank:], strict=True))


def _kernel(node: Node) -> list[int]:
    weight = given(node.inputs, 1)
    return [weight.size(axis) for axis in range(2, weight.rank)]


def _convolution_operator(low: Lowering, node: Node) -> Tensor:
    window, sides = _window_of(low, node, _kernel(node))
    layer = layers.Conv(0, 0, **window, groups=node.layer.options["group"])
    return _convolved(low, layer, sides, low.input(1), low.optional(2))


def _transposed_operator(low: Lowering, node: Node) -> Tensor:
    """The whole result is computed, and then cut or extended."""
    options, (window, sides) = node.layer.options, _window_of(low, node, _kernel(node))
    layer, cuts = layers.Conv(0, 0, **window), []
    require(layer.rank <= _MAX_RANK, f"libtorch has no convolution over {layer.rank} axes")
    zeros, is_same = (0,) * layer.rank, options["auto_pad"].startswith("SAME")
    for at, extra in enumerate(options.get("output_padding", zeros)):
        (start, end), step = sides[at], layer.stride[at]
        if "output_shape" in options or is_same:
            total = layer.reach[at] + extra - step
            if wanted := options.get("output_shape"):
                total += node.input.size(2 + at) * step - wanted[at - layer.rank]
            start = max(total + (options["auto_pad"] != "SAME_UPPER"), 0) // 2
            end = total - start
        cuts.append((-start, extra - end))
    settings = layer.stride, zeros, layer.dilation, options["group"], zeros
    y = padded(
        low.input().then(f"conv_transpose{layer.rank}d", low.input(1), None, *settings), cuts
    )
    return y + bias.reshape(-1, *[1] * layer.rank) if (bias := low.optional(2)) else y


def _pool_operator(low: Lowering, node: Node) -> Tensor:
    options = node.layer.options
    window, sides = _window_of(low, node, options["kernel_shape"])
    layer: Any = MaxPool(**window)
    if node.layer.kind == "AveragePool":
        layer = AvgPool(**window, count_include_pad=options["count_include_pad"])
    return _pooled(low, node, replace(layer, ceil_mode=options["ceil_mode"]), sides)


def _local_response(low: Lowering, node: Node) -> Tensor:
    options, dtype = node.layer.options, node.input.dtype
    wide = "float32" if dtype == "float16" else dtype  # Or the squares would overflow.
    x = low.input().cast(wide)
    size, others = options["size"], [(0, 0)] * (node.input.rank - 2)
    squares = padded(x.then("square"), [((size - 1) // 2, math.ceil((size - 1) / 2)), *others])
    mean = squares.then("unfold", 1, size, 1).then("mean", (-1,), False, Term(wide))
    y = x / (mean * options["alpha"] + options["bias"]).combine("pow", options["beta"])
    return y.cast(dtype)


LAYERS: dict[type, Rule] = {
    layers.Conv: _convolution,
    layers.ConvTranspose: _transposed,
    MaxPool: _pool,
    AvgPool: _pool,
    layers.GlobalMaxPool: partial(_global, "amax", "Max"),
    layers.GlobalAvgPool: partial(_global, "mean", "Avg"),
}
OPERATORS: dict[str, Rule] = {
    "Conv": _convolution_operator,
    "ConvTranspose": _transposed_operator,
    "MaxPool": _pool_operator,
    "AveragePool": _pool_operator,
    "GlobalMaxPool": LAYERS[layers.GlobalMaxPool],
    "GlobalAveragePool": LAYERS[layers.GlobalAvgPool],
    "LRN": _local_response,
}
