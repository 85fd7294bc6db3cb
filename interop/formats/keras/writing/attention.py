"""Multi-head attention in Keras."""

from collections.abc import Callable
from typing import Any

import numpy as np

from interop.formats.keras.layers.attention import PROJECTIONS, slots_of
from interop.formats.keras.writing.draft import Draft
from interop.formats.keras.writing.functional import Tensor
from interop.models.graph import Node
from interop.models.layers import MultiheadAttention
from interop.models.layers.base import given, optional

_LOWEST = float(np.finfo(np.float32).min)


def attention(d: Draft, node: Node) -> list[Tensor]:
    """Where all is masked, Keras gives zeros if it has dropout or returns the scores."""
    layer: Any = node.layer
    mask, wants_scores = optional(node.inputs, 3), d.is_used(node.outputs[1])
    needs_zeros = bool(mask) and layer.unattended == "zero"
    if mask and (mask.dtype != "bool" or (not needs_zeros and (layer.dropout or wants_scores))):
        return _by_parts(d, node, layer)
    slots = iter(slots_of(layer))
    weights = {
        part: [a.reshape(next(slots).shape) for a in (weight.T, bias) if a is not None]
        for part, (weight, bias) in zip(PROJECTIONS, layer.projections(node.weights), strict=True)
    }
    options = {"num_heads": layer.num_heads, "key_dim": layer.head_dim, "dropout": layer.dropout}
    options |= {"value_dim": layer.value_head_dim, "use_bias": layer.bias}
    options |= {"output_shape": [layer.out_features]}
    query, key, value = (d.tensor(given(node.inputs, at)) for at in range(3))
    flags = {
        "use_causal_mask": layer.is_causal,
        "return_attention_scores": wants_scores or needs_zeros,
    }
    stated = {name: flag for name, flag in flags.items() if flag}
    stated |= {"attention_mask": d.tensor(mask)} if mask else {}
    y = d.call(
        d.weighted(node, "MultiHeadAttention", options, weights), query, value, key, **stated
    )
    return [y, Tensor(y.call, 1)]


def _by_parts(d: Draft, node: Node, layer: Any) -> list[Tensor]:
    projections, mask = layer.projections(node.weights), given(node.inputs, 3)

    def dense(at: int, x: Tensor) -> Tensor:
        weight, bias = projections[at]
        arrays = {"": [each for each in (weight.T, bias) if each is not None]}
        options = {"units": len(weight), "use_bias": layer.bias}
        return d.call(d.weighted(node, "Dense", options, arrays, suffix=f"_{PROJECTIONS[at]}"), x)

    def heads(at: int, order: tuple[int, ...]) -> Tensor:
        shape = (-1, layer.num_heads, layer.widths[at] // layer.num_heads)
        x = d.layer(
            "Reshape",
            dense(at, d.tensor(given(node.inputs, at))),
            suffix="_heads",
            target_shape=shape,
        )
        return d.op("Transpose", x, axes=order)

    query = d.op("Multiply", heads(0, (0, 2, 1, 3)), layer.head_dim**-0.5)
    scores, allowed = d.op("Matmul", query, heads(1, (0, 2, 3, 1))), list[Tensor]()
    if mask.dtype == "bool":
        allowed.append(d.tensor(mask))
    else:
        scores = d.op("Add", scores, d.operand(mask))
    if layer.is_causal:
        allowed.append(d.op("Cast", d.op("Tril", d.op("OnesLike", scores)), dtype="bool"))
    for each in allowed:
        scores = d.op("Where", each, scores, _LOWEST)
    shares = d.layer("Softmax", scores, suffix="_shares")
    kept = d.layer("Dropout", shares, suffix="_dropout", rate=layer.dropout)
    mixed = d.op("Transpose", d.op("Matmul", kept, heads(2, (0, 2, 1, 3))), axes=(0, 2, 1, 3))
    joined = d.layer("Reshape", mixed, suffix="_joined", target_shape=(-1, layer.widths[2]))
    return [dense(3, joined), shares]


WRITERS: dict[type, Callable[[Draft, Node], Any]] = {MultiheadAttention: attention}
