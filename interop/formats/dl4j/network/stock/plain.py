"""Dense layers, activations, arithmetic and changes of shape."""

import math
from collections.abc import Callable
from typing import Any

from interop.formats.dl4j.network import wiring
from interop.formats.dl4j.network.draft import Draft, is_batched, is_regular, sizes
from interop.formats.dl4j.network.printing import CONF, activation
from interop.formats.dl4j.network.vertices import complement, has_activation
from interop.models import layers
from interop.models.graph import Node
from interop.models.layers import Operator
from interop.models.values import Shape, Weight, constant_of, product

Writer = Callable[[Draft, Node, Any, str], str | None]
_ELEMENT_WISE = {"Add": "Add", "Sum": "Add", "Sub": "Subtract", "Mul": "Product", "Mean": "Average"}


def _activation(draft: Draft, node: Node, layer: layers.Activation, x: str) -> str | None:
    if not has_activation(layer):
        return None
    return draft.chief(node, "ActivationLayer", activation(layer.name, layer.alpha), x)


def _softmax(draft: Draft, node: Node, layer: Operator, x: str) -> str:
    axes = layer.options["axis"], node.input.rank - 1
    x = draft.chief(node, "ActivationLayer", activation("Softmax"), draft.swapped(node, x, *axes))
    return draft.swapped(node, x, *axes)


def _dropout(draft: Draft, node: Node, layer: layers.Dropout, x: str) -> str | None:
    is_spatial = layer.shared_axes == tuple(range(2, node.input.rank)) and node.input.rank <= 5
    if complement(layer.p) <= 0 or (layer.shared_axes and not is_spatial):
        return None
    kind = "SpatialDropout" if layer.shared_axes else "Dropout"
    dropout = {"@class": f"{CONF}.dropout.{kind}", "p": complement(layer.p)}
    return draft.chief(node, "DropoutLayer", {"idropout": dropout}, x)


def _linear(draft: Draft, node: Node, layer: layers.Linear, x: str) -> str | None:
    """A dense layer takes rows, so further axes become the time steps of a sequence."""
    options = sizes(layer.in_features, layer.out_features) | {"hasBias": layer.bias}
    source, result = node.input, node.output
    if source.rank == 2:
        return draft.chief(node, "DenseLayer", options, x)
    if not (is_batched(source) if source.rank == 3 else is_regular(source)):
        return None
    count, layout = product(source.shape[1:-1]), {"rnnDataFormat": "NWC"}
    steps = (count,) if count != 1 else ()
    x = draft.reshaped(node, x, source.shape[1:], (*steps, layer.in_features))
    if steps:
        x = draft.helper(node, "rows", "RnnToFeedForwardPreProcessor", layout, x)
    x = draft.chief(node, "DenseLayer", options, x)
    if steps:
        x = draft.helper(node, "steps", "FeedForwardToRnnPreProcessor", layout, x)
    return draft.reshaped(node, x, (*steps, layer.out_features), result.shape[1:])


def _embedding(draft: Draft, node: Node, layer: layers.Embedding, x: str) -> str | None:
    """DL4J passes no gradient back from it, and trains every row."""
    source = node.input
    if (
        source in draft.live
        or (layer.padding_idx is not None and node.parameters)
        or not (source.rank == 2 or is_regular(source))
    ):
        return None
    count = product(source.shape[1:])
    options = sizes(layer.num_embeddings, layer.embedding_dim) | {"outputFormat": "NWC"}
    is_free = isinstance(count, str)
    options |= {"inputLength": 1 if is_free else count, "inferInputLength": is_free}
    x = draft.reshaped(node, x, source.shape[1:], (count,))
    x = draft.chief(node, "EmbeddingSequenceLayer", options, x)
    return draft.reshaped(node, x, (count, layer.embedding_dim), node.output.shape[1:])


def _batch_norm(draft: Draft, node: Node, layer: layers.BatchNorm, x: str) -> str | None:
    """DL4J passes a gradient back as if it had used the statistics of the batch."""
    y = node.output
    if (layer.frozen_statistics and y in draft.live) or not (y.rank in (2, 4) or is_regular(y)):
        return None
    shape = y.shape[1:]
    taken = shape if y.rank in (2, 4) else (shape[0], product(shape[1:]), 1)
    options = sizes(layer.num_features)
    options |= {"eps": layer.eps, "decay": complement(layer.momentum), "useLogStd": False}
    is_locked = not (layer.frozen_statistics or node.parameters)
    options |= {"lockGammaBeta": is_locked, "gamma": 1.0, "beta": 0.0}
    x = draft.chief(node, "BatchNormalization", options, draft.reshaped(node, x, shape, taken))
    draft.network.vertices[-1].frozen = layer.frozen_statistics
    return draft.reshaped(node, x, taken, shape)


def _cast(draft: Draft, node: Node, layer: Operator, x: str) -> str | None:
    """Every value is a float in DL4J, and an embedding cuts off the fraction itself."""
    to, takers = layer.options["to"], draft.model.takers[node.output]
    indexes = all(taker and isinstance(taker.layer, layers.Embedding) for taker in takers)
    keeps = to in ("int32", "int64") and (indexes or "float" not in node.input.dtype)
    return x if keeps or to in ("float32", node.input.dtype) else None


def _reshape(draft: Draft, node: Node, layer: Operator, x: str) -> str | None:
    if not is_regular(node.input, node.output) or node.sources[1:]:
        return None
    return draft.chief(node, *wiring.reshape(node.input.shape[1:], node.output.shape[1:]), x)


def _transpose(draft: Draft, node: Node, layer: Operator, x: str) -> str:
    order = sorted(axes := layer.options["perm"])
    for place, axis in enumerate(axes):
        found = order.index(axis)
        order[place], order[found] = axis, order[place]
        x = draft.swapped(node, x, place, found)
    return x


def _arithmetic(draft: Draft, node: Node, layer: Operator, x: str) -> str | None:
    shapes = {value.shape for value in (*node.sources, node.output)}
    if len(shapes) > 1 or node.output.rank > 5:
        return None
    if not node.held and layer.kind in _ELEMENT_WISE:
        inputs = (draft.at[value] for value in node.sources)
        return draft.chief(node, "ElementWiseVertex", {"op": _ELEMENT_WISE[layer.kind]}, *inputs)
    constant = constant_of(node.inputs[-1])
    if len(node.inputs) != 2 or constant is None or constant.size != 1:
        return None
    if not math.isfinite(number := constant.item()):
        return None
    if layer.kind in ("Add", "Sub"):
        shift = number if layer.kind == "Add" else -number
        return draft.chief(node, "ShiftVertex", {"shiftFactor": shift}, x)
    if layer.kind == "Mul" or (layer.kind == "Div" and number):
        scale = number if layer.kind == "Mul" else 1 / number
        return draft.chief(node, "ScaleVertex", {"scaleFactor": scale}, x)
    return None


def _concat(draft: Draft, node: Node, layer: Operator, x: str) -> str | None:
    """`MergeVertex` trains with at most four axes."""
    axis, fits = layer.options["axis"], node.output.rank <= 4
    if not axis or any(isinstance(each, Weight) for each in node.inputs):
        return None
    if not (fits or is_regular(node.output)):
        return None

    def taken(shape: Shape) -> Shape:
        return shape[1:] if fits else (product(shape[1:axis]), product(shape[axis:]))

    inputs = [draft.reshaped(node, draft.at[v], v.shape[1:], taken(v.shape)) for v in node.sources]
    x = draft.chief(node, "MergeVertex", {"mergeAxis": axis if fits else 2}, *inputs)
    return draft.reshaped(node, x, taken(node.output.shape), node.output.shape[1:])


WRITERS: dict[str, Writer] = {
    "Activation": _activation,
    "Softmax": _softmax,
    "Dropout": _dropout,
    "Linear": _linear,
    "Embedding": _embedding,
    "BatchNorm": _batch_norm,
    "Cast": _cast,
    "Identity": lambda draft, node, layer, x: x,
    **dict.fromkeys(("Flatten", "Reshape", "Squeeze", "Unsqueeze"), _reshape),
    "Transpose": _transpose,
    **dict.fromkeys((*_ELEMENT_WISE, "Div"), _arithmetic),
    "Concat": _concat,
}
