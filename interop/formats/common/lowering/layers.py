"""The layers that are neither windows nor recurrent."""

import math
from itertools import accumulate
from typing import Any

import numpy as np

from interop.formats.common.lowering.context import Lowering, Rule
from interop.formats.common.lowering.indexing import looked_up
from interop.formats.common.lowering.terms import TRAINING, Tensor, Term, where
from interop.models import layers
from interop.models.graph import Node
from interop.models.layers.base import optional

_LOWEST = float(np.finfo(np.float32).min)


def activated(low: Lowering, name: str, x: Tensor, alpha: float | None = None) -> Tensor:
    """By a function. Its spelling may name the input twice, so that gets a variable."""
    alpha = layers.ACTIVATIONS[name].alpha if alpha is None else alpha
    if name == "Identity":
        return x
    if name == "Softshrink" and alpha is not None and alpha < 0:  # libtorch refuses that.
        return shrunk(low, low.let("input", x), alpha, alpha, "float32")
    return (x if name in ("Sigmoid", "Tanh", "ReLU") else low.let("input", x)).then(name, alpha)


def shrunk(low: Lowering, x: Tensor, bound: float, bias: float, dtype: str) -> Tensor:
    return where(x < -bound, x + bias, where(x > bound, x - bias, low.scalar(0, dtype)))


def _activation(low: Lowering, node: Node) -> Tensor:
    name, alpha = node.layer.options.values()
    function = activated(low, name, low.input(), alpha)
    if function.name == "where":
        return function
    return low.apply(name, low.input(), alpha, otherwise=function)


def _linear(low: Lowering, node: Node) -> Tensor:
    layer: Any = node.layer
    x, options = low.input(), (layer.in_features, layer.out_features, bool(layer.bias))
    function = x.then("linear", low.weight("weight"), low.weight("bias"))
    return low.apply("Linear", x, *options, otherwise=function)


def _embedding(low: Lowering, node: Node) -> Tensor:
    x, table = low.input(), low.tensor(node.stored["weight"])
    if node.input.dtype == "float32":
        x = low.apply("Long", x, otherwise=x.cast("int64"), suffix="input")
    if module := low.module("Embedding", *node.layer.options.values()):
        return Tensor("apply", module, [x])
    row = node.layer.options["padding_idx"]
    if "embedding" in low.library.calls:
        return x.then("embedding", table, -1 if row is None else row)
    x = low.let("indices", x)
    rows = low.let("rows", looked_up(table, 0, x, low.sizes(node.input)))
    if row is None:
        return rows
    return where(x.combine("eq", row).then("unsqueeze", -1), rows.then("detach"), rows)


def _batch_norm(low: Lowering, node: Node) -> Tensor:
    layer: Any = node.layer
    x, rank, options = low.input(), node.input.rank, (float(layer.eps), float(layer.momentum))
    trains = False if layer.frozen_statistics else TRAINING
    weights = map(low.weight, ("running_mean", "running_var", "weight", "bias"))
    ranks = {max(n.input.rank, 3) for n in low.model.takers[node.stored["running_mean"]] if n}
    if layer.frozen_statistics:
        kind = "FrozenBatchNorm"
    else:  # The libraries' own modules each take one rank.
        kind = f"BatchNorm{max(rank - 2, 1)}d" if len(ranks) == 1 and rank <= 5 else "BatchNorm"
    function = x.then("batch_norm", *weights, trains, *options)
    return low.apply(kind, x, layer.num_features, *options, otherwise=function)


def _layer_norm(low: Lowering, node: Node) -> Tensor:
    layer: Any = node.layer
    x, shape, eps = low.input(), layer.normalized_shape, float(layer.eps)
    function = x.then("layer_norm", shape, low.weight("weight"), low.weight("bias"), eps)
    flags = bool(layer.elementwise_affine), bool(layer.bias)
    return low.apply("LayerNorm", x, shape, eps, *flags, otherwise=function)


def _group_norm(low: Lowering, node: Node) -> Tensor:
    layer: Any = node.layer
    x, groups, eps = low.input(), layer.num_groups, float(layer.eps)
    function = x.then("group_norm", groups, low.weight("weight"), low.weight("bias"), eps)
    options = groups, layer.num_channels, eps, bool(layer.affine)
    return low.apply("GroupNorm", x, *options, otherwise=function)


def dropped(x: Tensor, p: float) -> Tensor:
    return x.then("dropout", float(p), TRAINING) if p else x


def _dropout(low: Lowering, node: Node) -> Tensor:
    x, (p, shared) = low.input(), node.layer.options.values()
    if not shared:
        return low.apply("Dropout", x, float(p), otherwise=dropped(x, p))
    shape = [1 if axis in shared else size for axis, size in enumerate(low.sizes(node.input))]
    return x * dropped(low.full(shape, 1.0), p)


def _attention(low: Lowering, node: Node) -> list[Tensor]:
    layer: Any = node.layer
    is_usual = {*layer.widths, layer.out_features} == {layer.embed_dim}
    is_plain = not (layer.is_causal or node.inputs[3:] or node.outputs[1] in low.model.takers)
    options = layer.embed_dim, layer.num_heads, float(layer.dropout), bool(layer.bias)
    sizes = (None if size == layer.embed_dim else size for size in (layer.kdim, layer.vdim))
    if is_usual and is_plain and (module := low.module("MultiheadAttention", *options, *sizes)):
        return [Tensor("attend", module, [low.input(at) for at in range(3)])]
    query, key, value = (_heads(low, layer, at) for at in range(3))
    scores = (query * layer.head_dim**-0.5).then("matmul", key.permute(0, 1, 3, 2))
    shares = low.let(
        "shares", dropped(_shares(low, node, low.let("scores", scores)), layer.dropout)
    )
    mixed = low.let("mixed", shares.then("matmul", value).permute(0, 2, 1, 3).then("flatten", 2, 3))
    out = low.weight("out_proj.weight"), low.weight("out_proj.bias")
    return [mixed.then("linear", *out), shares]


def _heads(low: Lowering, layer: layers.MultiheadAttention, at: int) -> Tensor:
    """One of the three inputs, projected, as [N, heads, T, features]."""
    name, start = ("query", "key", "value")[at], [0, *accumulate(layer.widths)][at]
    packed, bias = (
        whole and whole.then("narrow", 0, start, layer.widths[at])
        for whole in (low.weight("in_proj_weight"), low.weight("in_proj_bias"))
    )
    weight = packed or low.weight(f"{name[0]}_proj_weight")
    projected = low.let("projected", low.input(at).then("linear", weight, bias))
    split = projected.then("unflatten", 2, (layer.num_heads, layer.widths[at] // layer.num_heads))
    return low.let(name, split.permute(0, 2, 1, 3))


def _shares(low: Lowering, node: Node, scores: Tensor) -> Tensor:
    layer: Any = node.layer
    mask, barred = optional(node.inputs, 3), None
    if mask and mask.dtype == "bool":
        barred = low.input(3).then("logical_not")
    elif mask:
        scores = scores + low.input(3)
    if layer.is_causal:
        lengths = [low.size(x, 1) for x in node.inputs[:2] if x]
        future = low.full(lengths, True, "bool").then("triu", 1)
        barred = barred.then("logical_or", future) if barred else future
    if not barred:
        return scores.then("Softmax", -1, Term("float32"))
    barred = low.let("barred", barred)
    lowest = _LOWEST if mask else -math.inf
    shares = scores.filled(barred, lowest).then("Softmax", -1, Term("float32"))
    return shares.filled(barred, 0.0) if mask and layer.unattended == "zero" else shares


LAYERS: dict[type, Rule] = {
    layers.Activation: _activation,
    layers.BatchNorm: _batch_norm,
    layers.Dropout: _dropout,
    layers.Embedding: _embedding,
    layers.GroupNorm: _group_norm,
    layers.LayerNorm: _layer_norm,
    layers.Linear: _linear,
    layers.MultiheadAttention: _attention,
}
