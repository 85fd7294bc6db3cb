"""The rules for Linear, convolutions and Embedding."""

import math
from dataclasses import replace
from typing import TypeVar

import numpy as np

from interop.errors import InteropError
from interop.formats.common.onnx.foreign.origins import SYFT
from interop.formats.common.onnx.foreign.patterns import Pattern, Stored, number_of, select
from interop.formats.common.onnx.foreign.plans import Plan, Raising
from interop.formats.common.onnx.foreign.windows import window_of
from interop.models.graph import Node
from interop.models.layers import AvgPool, Conv, ConvTranspose, Embedding, Linear, MaxPool, Window
from interop.models.layers.base import optional
from interop.models.refusals import require
from interop.models.values import Value

_WRAPPED: Pattern = select(("Less", [("Cast", "i"), "i"], 0), ("Add", "i", "rows"), "i")
"""How Keras counts a negative index from the end, which Gather does by itself."""
_AnyWindow = TypeVar("_AnyWindow", bound=Window)


def stored(raising: Raising, value: Value | None) -> Stored:
    if not (found := raising.formulas.stored(value)):
        raise InteropError("it is computed")
    return found


def per_channel(raising: Raising, value: Value | None, y: Value, axis: int) -> Stored:
    """A stored operand of `y` that has one value for each place on `axis`."""
    values, origin = stored(raising, value)
    shape = (1,) * (y.rank - values.ndim) + values.shape
    require(
        len(shape) == y.rank and values.size == shape[axis] == y.shape[axis],
        "it is not one value for each channel",
    )
    return Stored(values.reshape(-1), origin)


def with_bias(raising: Raising, node: Node) -> Plan | None:
    """An Add after a product or a convolution that nothing else sees."""
    for at, y in enumerate(node.inputs):
        before = y and raising.is_only_for(y, node) and raising.formulas.maker(y)
        if not (y and before and raising.formulas.stored(other := node.inputs[1 - at])):
            continue
        if before.layer.kind in ("Conv", "ConvTranspose") and not before.inputs[2:]:
            return convolution(raising, before, (node, per_channel(raising, other, y, 1)))
        if before.layer.kind in ("MatMul", "Gemm") and not before.inputs[2:]:
            return linear(raising, before, (node, per_channel(raising, other, y, -1)))
        if before.layer.kind == "Reshape":
            return on_rows(raising, before, (node, per_channel(raising, other, y, -1)))
    return None


def linear(
    raising: Raising, node: Node, added: tuple[Node, Stored] | None = None, x: Value | None = None
) -> Plan:
    options, (weight, origin) = node.layer.options, stored(raising, node.inputs[1])
    require(weight.ndim == 2 and not options.get("transA"), "it is not a layer's product")
    require(not raising.formulas.stored(node.input), "both of its factors are stored")
    weights = {"weight": Stored(weight if options.get("transB") else weight.T, origin)}
    if added:
        weights["bias"] = added[1]
    elif (bias := optional(node.inputs, 2)) and not _is_placeholder(raising, bias):
        weights["bias"] = per_channel(raising, bias, node.output, -1)
    for key, factor in (("weight", "alpha"), ("bias", None if added else "beta")):
        if key in weights and options.get(factor or "", 1) != 1:
            values, origin = weights[key]
            require(len(raising.model.takers[origin]) == 1, "its weight is shared")
            with np.errstate(all="ignore"):
                weights[key] = Stored(values * np.float32(options[factor or ""]), origin)
    outputs, inputs = weights["weight"].values.shape
    layer = Linear(inputs, outputs, "bias" in weights)
    return raising.layer([node, *(added or ())[:1]], layer, x or node.input, weights)


def on_rows(raising: Raising, node: Node, added: tuple[Node, Stored] | None = None) -> Plan | None:
    """A Linear for which the leading axes are merged into one, and then parted again."""
    rows = ("Reshape", "x")
    found = raising.formulas.match(("Reshape", [("MatMul", rows), ("Gemm", rows)]), node.output)
    if not found or raising.origins.is_ours:
        return None
    x, product = found["x"], found.nodes[1]
    if x.shape[:-1] != node.output.shape[:-1] or x.shape[-1:] != product.input.shape[-1:]:
        return None
    if not raising.is_only_for(product.output, node) or (added and product.inputs[2:]):
        return None
    return linear(raising, product, added, x)


def convolution(raising: Raising, node: Node, added: tuple[Node, Stored] | None = None) -> Plan:
    options, x = node.layer.options, node.input
    weights = {"weight": stored(raising, node.inputs[1])}
    if added or node.inputs[2:]:
        weights["bias"] = added[1] if added else stored(raising, node.inputs[2])
    shape, groups = weights["weight"].values.shape, options["group"]
    require(len(shape) > 2 and "output_shape" not in options, "it has no such layer")
    is_transposed = node.layer.kind == "ConvTranspose"
    window = window_of(options, x, shape[2:], is_transposed)
    window |= {"groups": groups, "bias": "bias" in weights}
    layer: Conv | ConvTranspose
    if is_transposed:
        extra = options.get("output_padding", ())
        layer = ConvTranspose(shape[0], shape[1] * groups, **window, output_padding=extra)
    else:
        layer, x = _with_padding_before(raising, Conv(shape[1] * groups, shape[0], **window), x, 0)
    return raising.layer([node, *(added or ())[:1]], layer, x, weights)


def padded_pool(raising: Raising, node: Node) -> Plan | None:
    layer = node.layer
    if not isinstance(layer, MaxPool | AvgPool) or layer.ceil_mode:
        return None
    if isinstance(layer, AvgPool):
        require(layer.count_include_pad or not np.any(layer.sides), "it counts only some padding")
        layer = replace(layer, count_include_pad=True)
    fill = 0 if isinstance(layer, AvgPool) else -math.inf
    padded, x = _with_padding_before(raising, layer, node.input, fill)
    return None if x == node.input else raising.plain(node.name, padded, x)


def embedding(raising: Raising, node: Node) -> Plan | None:
    table, indices = raising.formulas.stored(node.input), node.inputs[1]
    if not (table and indices in node.sources and indices.rank):
        return None
    require(table.values.ndim == 2 and node.layer.options["axis"] == 0, "it is not a table")
    rows, width = table.values.shape
    if (found := raising.formulas.match(_WRAPPED, indices)) and number_of(found["rows"]) == rows:
        indices = found["i"] if found["i"].shape == indices.shape else indices
    if (cast := raising.formulas.match(("Cast", "i"), indices)) and (
        cast["i"].dtype in Embedding.takes
    ):
        indices = cast["i"]
    return raising.layer([node], Embedding(rows, width), indices, {"weight": table})


def _with_padding_before(
    raising: Raising, layer: _AnyWindow, x: Value, fill: float
) -> tuple[_AnyWindow, Value]:
    """The layer and its input, with a Pad before it as part of its own padding."""
    pad = raising.formulas.maker(x)
    if not (pad and pad.layer.kind == "Pad" and pad.layer.options["mode"] == "constant"):
        return layer, x
    if pad.sources != [pad.input] or pad.inputs[3:] or layer.padding == "same":
        return layer, x
    widths = np.reshape(pad.constant(1), (2, -1)).T
    is_same = np.ravel(pad.constant(2, 0)).tolist() == [fill]
    if not is_same or widths[:2].any() or widths.min() < 0:
        return layer, x
    padded = layer._with(padding=widths[2:] + layer.padding)
    try:
        padded.settled([pad.input]).infer([pad.input])
    except InteropError:
        return layer, x
    return padded, pad.input


def _is_placeholder(raising: Raising, bias: Value) -> bool:
    """What Syft writes for a Linear without a bias."""
    return raising.origins.producer == SYFT and stored(raising, bias).values.tolist() == [0]
