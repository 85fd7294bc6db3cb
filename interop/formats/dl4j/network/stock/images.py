"""Convolutions, pools, padding, cropping and upsampling, along one to three axes."""

from typing import Any

from interop.formats.dl4j.network.draft import Draft, sizes
from interop.formats.dl4j.network.stock.plain import Writer
from interop.formats.dl4j.network.vertices import (
    CROPPINGS,
    DECONVOLUTIONS,
    PADDINGS,
    PLAIN_CONVOLUTIONS,
    POOLS,
    UPSAMPLINGS,
    Options,
    of_rank,
)
from interop.formats.dl4j.network.windows import geometry, sees_only_padding, stated_padding
from interop.models import layers
from interop.models.graph import Node
from interop.models.layers import Operator
from interop.models.values import constant_of

_POOLINGS = {
    **{"GlobalMaxPool": "MAX", "GlobalAvgPool": "AVG"},
    **{"ReduceMax": "MAX", "ReduceMean": "AVG", "ReduceSum": "SUM"},
}
_REPEATING = {
    ("asymmetric", "floor"),
    ("half_pixel", "round_prefer_floor"),
    ("half_pixel", "round_prefer_ceil"),
}
"""The ways of Resize to choose a cell that repeat each cell, for whole scales."""


def _convolution(draft: Draft, node: Node, layer: layers.Conv, x: str) -> str | None:
    kind = of_rank(PLAIN_CONVOLUTIONS, layer.rank)
    if not kind or (layer.groups > 1 and layer.rank != 2):
        return None
    if not (window := _window(draft, node, layer, x, pads_with_zeros=True)):
        return None
    x, options = window[0], window[1] | {"hasBias": layer.bias}
    sources, size = layer.in_channels // layer.groups, layer.out_channels // layer.groups
    if layer.groups == 1:
        return draft.chief(node, kind, options | sizes(sources, size), x)
    if sources == 1:
        options |= sizes(layer.in_channels, layer.out_channels) | {"depthMultiplier": size}
        return draft.chief(node, "DepthwiseConvolution2D", options, x)
    parts = []
    for i in range(layer.groups):
        channels = {"from": i * sources, "to": (i + 1) * sources - 1}
        part = draft.helper(node, f"channels{i}", "SubsetVertex", channels, x)
        parts.append(draft.helper(node, f"group{i}", kind, options | sizes(sources, size), part))
        vertex = draft.network.vertices[-1]
        vertex.weights = {key: w[i * size : (i + 1) * size] for key, w in node.weights.items()}
        vertex.frozen = not node.parameters
    return draft.named(node.name, "MergeVertex", {"mergeAxis": 1}, *parts).name


def _transposed(draft: Draft, node: Node, layer: layers.ConvTranspose, x: str) -> str | None:
    kind, pairs = (
        of_rank(DECONVOLUTIONS, layer.rank),
        zip(layer.sides, layer.output_padding, strict=True),
    )
    cuts = [cut for (start, end), extra in pairs for cut in (start, end - extra)]
    if not kind or layer.groups > 1 or min(cuts) < 0:
        return None
    options = geometry(layer) | sizes(layer.in_channels, layer.out_channels)
    options["hasBias"] = layer.bias
    if cuts[::2] == cuts[1::2]:
        return draft.chief(node, kind, options | {"padding": cuts[::2]}, x)
    x = draft.chief(node, kind, options, x)
    return draft.helper(node, "crop", f"Cropping{layer.rank}D", {"cropping": cuts}, x)


def _pool(draft: Draft, node: Node, layer: layers.MaxPool | layers.AvgPool, x: str) -> str | None:
    kind, is_max = of_rank(POOLS, layer.rank), isinstance(layer, layers.MaxPool)
    counts_padding = layer.options.get("count_include_pad", False)
    if not kind or layer.ceil_mode or (layer.rank == 3 and counts_padding):
        return None
    if max(layer.dilation) > 1 and (not is_max or sees_only_padding(layer, node.input.shape[2:])):
        return None
    if not (window := _window(draft, node, layer, x, pads_with_zeros=counts_padding)):
        return None
    options = window[1] | {"poolingType": "MAX" if is_max else "AVG"}
    return draft.chief(
        node, kind, options | {"avgPoolIncludePadInDivisor": counts_padding}, window[0]
    )


def _window(
    draft: Draft, node: Node, layer: layers.Window, x: str, pads_with_zeros: bool
) -> tuple[str, Options] | None:
    if options := stated_padding(layer, node.input.shape[2:], node.output.shape[2:]):
        return x, options
    if not pads_with_zeros or layer.padding == "same":
        return None
    sides = {"padding": [cells for side in layer.sides for cells in side]}
    return draft.helper(node, "pad", str(of_rank(PADDINGS, layer.rank)), sides, x), geometry(layer)


def _global_pool(draft: Draft, node: Node, layer: Any, x: str) -> str | None:
    """Over all but the batch and one more axis, which is swapped to the front."""
    source, axes = node.input, list(range(2, node.input.rank))
    if isinstance(layer, Operator):
        axes = [] if node.sources[1:] else node.constant(1, [])
    kept = sorted(set(range(source.rank)) - set(map(source.axis, axes)))
    if not 3 <= source.rank <= 5 or len(kept) != 2 or kept[0]:
        return None
    is_of_features = source.rank == 3 and kept[1] == 1 and isinstance(source.shape[2], int)
    if is_of_features and isinstance(layer, Operator):  # A feature mask would be laid along them.
        return None
    collapses = node.output.rank == 2
    if source.rank == 5 and not collapses:
        return None
    options = {"poolingType": _POOLINGS[layer.kind], "collapseDimensions": collapses}
    options["poolingDimensions"] = list(range(2, source.rank))
    x = draft.chief(node, "GlobalPoolingLayer", options, draft.swapped(node, x, 1, kept[1]))
    return x if collapses else draft.swapped(node, x, 1, kept[1])


def _pad(draft: Draft, node: Node, layer: Operator, x: str) -> str | None:
    if not _has_constants(node) or layer.options["mode"] != "constant" or node.constant(2):
        return None
    pads, rank = node.constant(1), node.input.rank
    axes = list(map(node.input.axis, node.constant(3, range(rank))))
    sides = {axis: (pads[at], pads[len(axes) + at]) for at, axis in enumerate(axes)}
    return _around(draft, node, x, PADDINGS, "padding", sides) if min(pads) >= 0 else None


def _slice(draft: Draft, node: Node, layer: Operator, x: str) -> str | None:
    source = node.input
    if not _has_constants(node) or set(node.constant(4, [1])) != {1}:
        return None
    starts, cuts = node.constant(1), {}
    axes = map(source.axis, node.constant(3, range(len(starts))))
    for axis, start, end in zip(axes, starts, node.constant(2), strict=True):
        if isinstance(size := source.shape[axis], int):
            start, end, _ = slice(start, end).indices(size)
            cuts[axis] = start, size - end
        elif start >= 0 and not 0 <= end < 2**31 - 1:
            cuts[axis] = start, max(-end, 0)
        else:
            return None
    if list(cuts) == [1] and source.rank <= 4 and isinstance(size := source.shape[1], int):
        return draft.chief(
            node, "SubsetVertex", {"from": cuts[1][0], "to": size - cuts[1][1] - 1}, x
        )
    return _around(draft, node, x, CROPPINGS, "cropping", cuts)


def _resize(draft: Draft, node: Node, layer: Operator, x: str) -> str | None:
    """`Upsampling1D` passes a wrong gradient back."""
    options = layer.options
    way = options["coordinate_transformation_mode"], options["nearest_mode"]
    if options["mode"] != "nearest" or way not in _REPEATING or "axes" in options:
        return None
    scales = node.constant(2) if _has_constants(node) else None
    if not scales or node.input.rank == 3 or any(scale % 1 for scale in scales):
        return None
    factors = {axis: (int(scale),) for axis, scale in enumerate(scales)}
    return _around(draft, node, x, UPSAMPLINGS, "size", factors, neutral=(1,))


def _around(
    draft: Draft,
    node: Node,
    x: str,
    kinds: dict[str, int],
    option: str,
    amounts: dict[int, Any],
    neutral: tuple[int, ...] = (0, 0),
) -> str | None:
    """A layer that changes only the axes after the channels, which an image may also have last."""
    rank = node.input.rank
    kind, each = of_rank(kinds, rank - 2), [amounts.get(axis, neutral) for axis in range(rank)]
    free = next((axis for axis in (1, rank - 1) if each[axis] == neutral), None)
    if not kind or each[0] != neutral or not free:
        return None
    each[1], each[free] = each[free], each[1]
    options = {option: [amount for axis in each[2:] for amount in axis]}
    x = draft.chief(node, kind, options, draft.swapped(node, x, 1, free))
    return draft.swapped(node, x, 1, free)


def _has_constants(node: Node) -> bool:
    return all(x is None or constant_of(x) is not None for x in node.inputs[1:])


WRITERS: dict[str, Writer] = {
    "Conv": _convolution,
    "ConvTranspose": _transposed,
    "MaxPool": _pool,
    "AvgPool": _pool,
    **dict.fromkeys(_POOLINGS, _global_pool),
    "Pad": _pad,
    "Slice": _slice,
    "Resize": _resize,
}
