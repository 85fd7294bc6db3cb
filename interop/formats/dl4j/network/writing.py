"""The model graph as DL4J's layers."""

import math
from functools import singledispatch

import numpy as np

from interop.errors import InteropError
from interop.formats.dl4j.network import wiring
from interop.formats.dl4j.network.draft import ACTIVATION_NAMES, Draft, final_activations, sizes
from interop.formats.dl4j.network.printing import CONF, activation
from interop.formats.dl4j.network.vertices import (
    Network,
    Options,
    complement,
)
from interop.formats.dl4j.network.windows import geometry, stated_padding
from interop.models import layers
from interop.models.graph import Model, Node
from interop.models.layers import Layer, Shape, shape_text
from interop.models.refusals import Refusals, require


def network_of(model: Model) -> Network:
    draft, refusals = Draft(model), Refusals()
    heads = final_activations(model)
    for node in model.nodes:
        if node.name not in heads:
            with refusals.about(node.name, node.layer.kind):
                source = node.inputs[0].name
                draft.at[node.name] = _write(node.layer, draft, node, draft.at[source])
                if node.layer.rearranges and source in draft.indices:
                    draft.indices.add(node.name)
    for name, value in model.outputs.items():
        with refusals.about(name, shape_text(value.shape), "output"):
            draft.end(name, value, heads.get(value.name))
    refusals.raise_any(
        "DL4J cannot compute and train this model exactly",
        "To end the model at an earlier layer, read it with --outputs (outputs=).",
    )
    return wiring.finished(draft.network, model.inputs)


@singledispatch
def _write(layer: Layer, draft: Draft, node: Node, x: str) -> str:
    """Add the vertices for a node whose first input is vertex `x`, and give the last."""
    raise InteropError("DL4J has no such layer")


@_write.register
def _activation(
    layer: layers.ReLU | layers.Sigmoid | layers.Tanh, draft: Draft, node: Node, x: str
) -> str:
    return draft.chief(node, "ActivationLayer", activation(ACTIVATION_NAMES[type(layer)]), x)


@_write.register
def _softmax(layer: layers.Softmax, draft: Draft, node: Node, x: str) -> str:
    last = len(node.output.shape)
    x = draft.swapped(node, x, layer.axis, last)
    x = draft.chief(node, "ActivationLayer", activation("Softmax"), x)
    return draft.swapped(node, x, layer.axis, last)


@_write.register
def _dropout(layer: layers.Dropout, draft: Draft, node: Node, x: str) -> str:
    require(complement(layer.p) > 0, "p=1: DL4J's dropout must keep something")
    dropout = {"@class": f"{CONF}.dropout.Dropout", "p": complement(layer.p)}
    return draft.chief(node, "DropoutLayer", {"idropout": dropout}, x)


@_write.register
def _linear(layer: layers.Linear, draft: Draft, node: Node, x: str) -> str:
    """A dense layer takes rows, so further axes become the time steps of a sequence."""
    options = sizes(layer.in_features, layer.out_features) | {"hasBias": layer.bias}
    count = math.prod(node.output.shape[:-1])
    steps, layout = (count,) if count > 1 else (), {"rnnDataFormat": "NWC"}
    x = draft.reshaped(node, x, node.inputs[0].shape, (*steps, layer.in_features))
    if steps:
        x = draft.network.add(f"{node.name}_rows", "RnnToFeedForwardPreProcessor", layout, x)
    x = draft.chief(node, "DenseLayer", options, x)
    if steps:
        x = draft.network.add(f"{node.name}_steps", "FeedForwardToRnnPreProcessor", layout, x)
    return draft.reshaped(node, x, (*steps, layer.out_features), node.output.shape)


@_write.register
def _embedding(layer: layers.Embedding, draft: Draft, node: Node, x: str) -> str:
    source = node.inputs[0]
    require(source.name in draft.indices, "DL4J cannot train past indices that are computed")
    count = math.prod(source.shape)
    options = sizes(layer.num_embeddings, layer.embedding_dim)
    options |= {"inputLength": count, "inferInputLength": False, "outputFormat": "NWC"}
    x = draft.reshaped(node, x, source.shape, (count,))
    x = draft.chief(node, "EmbeddingSequenceLayer", options, x)
    return draft.reshaped(node, x, (count, layer.embedding_dim), node.output.shape)


@_write.register
def _batch_norm(layer: layers.BatchNorm, draft: Draft, node: Node, x: str) -> str:
    shape = node.output.shape
    taken = shape if len(shape) in (1, 3) else (shape[0], math.prod(shape[1:]), 1)
    options = sizes(layer.num_features)
    options |= {"eps": layer.eps, "decay": complement(layer.momentum), "useLogStd": False}
    x = draft.chief(node, "BatchNormalization", options, draft.reshaped(node, x, shape, taken))
    return draft.reshaped(node, x, taken, shape)


@_write.register
def _convolution(layer: layers.Conv2d, draft: Draft, node: Node, x: str) -> str:
    x, options = _window(draft, layer, node, x, pads_with_zeros=True)
    options["hasBias"] = layer.bias
    sources, size = layer.in_channels // layer.groups, layer.out_channels // layer.groups
    if layer.groups == 1:
        return draft.chief(node, "ConvolutionLayer", options | sizes(sources, size), x)
    if sources == 1:
        options |= sizes(layer.in_channels, layer.out_channels) | {"depthMultiplier": size}
        return draft.chief(node, "DepthwiseConvolution2D", options, x)
    options |= sizes(sources, size)
    parts = []
    for i in range(layer.groups):
        channels = {"from": i * sources, "to": (i + 1) * sources - 1}
        part = draft.network.add(f"{node.name}_channels{i}", "SubsetVertex", channels, x)
        parts.append(draft.network.add(f"{node.name}_group{i}", "ConvolutionLayer", options, part))
        own = {key: values[i * size : (i + 1) * size] for key, values in node.weights.items()}
        draft.network.vertices[-1].weights = own
    return draft.chief(node, "MergeVertex", {"mergeAxis": 1}, *parts)


@_write.register
def _pool(layer: layers.MaxPool2d | layers.AvgPool2d, draft: Draft, node: Node, x: str) -> str:
    if layer.dilation != (1, 1):
        reached = layer.run({}, np.zeros((1, 1, *node.inputs[0].shape[1:]), np.float32))
        require(not reached.any(), "a window holds only padding; DL4J would not give -inf")
    counts_padding = layer.options.get("count_include_pad", False)
    x, options = _window(draft, layer, node, x, pads_with_zeros=counts_padding)
    options["poolingType"] = "MAX" if isinstance(layer, layers.MaxPool2d) else "AVG"
    options["avgPoolIncludePadInDivisor"] = counts_padding
    return draft.chief(node, "SubsamplingLayer", options, x)


def _window(
    draft: Draft, layer: layers.Window, node: Node, x: str, pads_with_zeros: bool
) -> tuple[str, Options]:
    if padding := stated_padding(layer, node.inputs[0].shape[1:]):
        return x, geometry(layer) | padding
    require(pads_with_zeros, f"padding={layer.padding}: DL4J pads a pool evenly, or as `Same`")
    sides = {"padding": [*layer.padding[0], *layer.padding[1]]}
    return draft.network.add(f"{node.name}_pad", "ZeroPaddingLayer", sides, x), geometry(layer)


@_write.register
def _global_pool(
    layer: layers.GlobalMaxPool2d | layers.GlobalAvgPool2d, draft: Draft, node: Node, x: str
) -> str:
    kind = "MAX" if isinstance(layer, layers.GlobalMaxPool2d) else "AVG"
    options = {"poolingType": kind, "poolingDimensions": [2, 3], "collapseDimensions": False}
    return draft.chief(node, "GlobalPoolingLayer", options, x)


@_write.register
def _reshape(layer: layers.Flatten | layers.Reshape, draft: Draft, node: Node, x: str) -> str:
    return draft.chief(node, *wiring.reshape(node.inputs[0].shape, node.output.shape), x)


@_write.register
def _transpose(layer: layers.Transpose, draft: Draft, node: Node, x: str) -> str:
    order = sorted(layer.axes)
    for place, axis in enumerate(layer.axes):
        found = order.index(axis)
        order[place], order[found] = axis, order[place]
        x = draft.swapped(node, x, place, found)
    return x


@_write.register
def _add(layer: layers.Add, draft: Draft, node: Node, x: str) -> str:
    inputs = (draft.at[value.name] for value in node.inputs)
    return draft.chief(node, "ElementWiseVertex", {"op": "Add"}, *inputs)


@_write.register
def _concat(layer: layers.Concat, draft: Draft, node: Node, x: str) -> str:
    """`MergeVertex` trains with at most four axes."""
    fits = len(node.output.shape) <= 3

    def taken(shape: Shape) -> Shape:
        cut = layer.axis - 1
        return shape if fits else (math.prod(shape[:cut]), math.prod(shape[cut:]))

    inputs = [draft.reshaped(node, draft.at[v.name], v.shape, taken(v.shape)) for v in node.inputs]
    x = draft.chief(node, "MergeVertex", {"mergeAxis": layer.axis if fits else 2}, *inputs)
    return draft.reshaped(node, x, taken(node.output.shape), node.output.shape)
