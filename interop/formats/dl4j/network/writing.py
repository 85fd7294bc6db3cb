"""The model graph as DL4J's layers."""

import math
from collections import Counter
from functools import singledispatchmethod

from interop.errors import InteropError
from interop.formats.dl4j.network import wiring
from interop.formats.dl4j.network.printing import CONF, activation
from interop.formats.dl4j.network.vertices import (
    ACTIVATIONS,
    Network,
    Options,
    Vertex,
    complement,
)
from interop.formats.dl4j.network.windows import geometry, stated_padding
from interop.models import layers
from interop.models.graph import Model, Node, Value
from interop.models.layers import Layer, Shape, shape_text
from interop.models.names import Names
from interop.models.refusals import Refusals, require

_ACTIVATION_NAMES = {layer: name for name, layer in ACTIVATIONS.items()}
_LOSSES = {"Softmax": "MCXENT", "Sigmoid": "BinaryXENT"}
_LOSS_LAYERS: dict[tuple[int, int], tuple[str, Options]] = {
    (1, 1): ("LossLayer", {}),
    (2, 1): ("RnnLossLayer", {"rnnDataFormat": "NCW"}),  # With NWC, its score mixes up the axes.
    (3, 1): ("CnnLossLayer", {"format": "NCHW"}),
    (3, 3): ("CnnLossLayer", {"format": "NHWC"}),
}
"""By the rank of an example and the axis of its features."""


def network_of(model: Model) -> Network:
    writer, refusals = _Writer(model), Refusals()
    heads = _final_activations(model)
    for node in model.nodes:
        if node.name not in heads:
            with refusals.about(node.name, node.layer.kind):
                writer.visit(node)
    for name, value in model.outputs.items():
        with refusals.about(name, shape_text(value.shape), "output"):
            writer.end(name, value, heads.get(value.name))
    refusals.raise_any(
        "DL4J cannot compute and train this model exactly",
        "To end the model at an earlier layer, read it with --outputs (outputs=).",
    )
    return wiring.finished(writer.network, model.inputs)


def _final_activations(model: Model) -> dict[str, Node]:
    """Those that become part of a loss layer, which then has stable gradients."""
    uses = Counter(value.name for node in model.nodes for value in node.inputs)
    return {
        node.name: node
        for node in model.nodes
        if type(node.layer) in _ACTIVATION_NAMES
        and not uses[node.name]
        and (len(node.output.shape), node.layer.options.get("axis", 1)) in _LOSS_LAYERS
    }


class _Writer:
    """A node's chief vertex has its name. Those that only arrange values for it get suffixes."""

    def __init__(self, model: Model) -> None:
        inputs = [value.name for value in model.inputs]
        self._own = {*inputs, *(node.name for node in model.nodes)}
        self.network = Network(inputs, names=Names(self._own))
        self._is_chain = model.is_chain
        self._uses = Counter(value.name for node in model.nodes for value in node.inputs)
        self._uses.update(value.name for value in model.outputs.values())
        self._indices = set(inputs)
        """The values that are inputs, or only rearrange them."""
        self._at = {name: name for name in self._own}
        """The vertex that gives each value."""

    def visit(self, node: Node) -> None:
        if node.layer.rearranges and node.inputs[0].name in self._indices:
            self._indices.add(node.name)
        self._at[node.name] = self._write(node.layer, node, self._at[node.inputs[0].name])

    def end(self, name: str, value: Value, head: Node | None) -> None:
        """DL4J trains only networks whose outputs are layers with a loss."""
        rank, axis = len(value.shape), head.layer.options.get("axis", 1) if head else 1
        require((rank, axis) in _LOSS_LAYERS, "DL4J's losses take outputs of two to four axes")
        source = head.inputs[0] if head else value
        function = _ACTIVATION_NAMES[type(head.layer)] if head else "Identity"
        loss = {"@class": f"org.nd4j.linalg.lossfunctions.impl.Loss{_LOSSES.get(function, 'MSE')}"}
        options = activation(function) | {"lossFn": loss}
        last = self.network.by_name().get(self._at[source.name])
        if (
            last
            and last.kind == "DenseLayer"
            and (self._is_chain or last.name == name)
            and self._uses[source.name] == self._uses[value.name] == 1
        ):
            last.kind, last.options = "OutputLayer", last.options | options
            self.network.outputs.append(last.name)
            return
        kind, layout = _LOSS_LAYERS[rank, axis]
        options |= layout | _sizes(value.shape[axis - 1])
        x = self._at[source.name]
        if head and name == head.name:
            self._chief(head, kind, options, x)
        else:
            self.network.add(f"{name}_loss" if name in self._own else name, kind, options, x)
        self.network.outputs.append(self.network.vertices[-1].name)

    def _chief(self, node: Node, kind: str, options: Options, *inputs: str) -> str:
        self.network.vertices.append(Vertex(node.name, kind, options, list(inputs), node.weights))
        return node.name

    def _reshaped(self, node: Node, x: str, shape: Shape, target: Shape) -> str:
        if shape == target:
            return x
        return self.network.add(f"{node.name}_reshape", *wiring.reshape(shape, target), x)

    def _swapped(self, node: Node, x: str, first: int, second: int) -> str:
        """`PermutePreprocessor` repeats its order backwards, so it trains only as its own inverse."""
        if first == second:
            return x
        axes = list(range(len(node.output.shape) + 1))
        axes[first], axes[second] = second, first
        options = {"permutationIndices": axes}
        return self.network.add(f"{node.name}_swap", "PermutePreprocessor", options, x)

    @singledispatchmethod
    def _write(self, layer: Layer, node: Node, x: str) -> str:
        raise InteropError("DL4J has no such layer")

    @_write.register
    def _(self, layer: layers.ReLU | layers.Sigmoid | layers.Tanh, node: Node, x: str) -> str:
        return self._chief(node, "ActivationLayer", activation(_ACTIVATION_NAMES[type(layer)]), x)

    @_write.register
    def _(self, layer: layers.Softmax, node: Node, x: str) -> str:
        last = len(node.output.shape)
        x = self._swapped(node, x, layer.axis, last)
        x = self._chief(node, "ActivationLayer", activation("Softmax"), x)
        return self._swapped(node, x, layer.axis, last)

    @_write.register
    def _(self, layer: layers.Dropout, node: Node, x: str) -> str:
        require(complement(layer.p) > 0, "p=1: DL4J's dropout must keep something")
        dropout = {"@class": f"{CONF}.dropout.Dropout", "p": complement(layer.p)}
        return self._chief(node, "DropoutLayer", {"idropout": dropout}, x)

    @_write.register
    def _(self, layer: layers.Linear, node: Node, x: str) -> str:
        """A dense layer takes rows, so further axes become the time steps of a sequence."""
        options = _sizes(layer.in_features, layer.out_features) | {"hasBias": layer.bias}
        count = math.prod(node.output.shape[:-1])
        steps, layout = (count,) if count > 1 else (), {"rnnDataFormat": "NWC"}
        x = self._reshaped(node, x, node.inputs[0].shape, (*steps, layer.in_features))
        if steps:
            x = self.network.add(f"{node.name}_rows", "RnnToFeedForwardPreProcessor", layout, x)
        x = self._chief(node, "DenseLayer", options, x)
        if steps:
            x = self.network.add(f"{node.name}_steps", "FeedForwardToRnnPreProcessor", layout, x)
        return self._reshaped(node, x, (*steps, layer.out_features), node.output.shape)

    @_write.register
    def _(self, layer: layers.Embedding, node: Node, x: str) -> str:
        source = node.inputs[0]
        require(source.name in self._indices, "DL4J cannot train past indices that are computed")
        count = math.prod(source.shape)
        options = _sizes(layer.num_embeddings, layer.embedding_dim)
        options |= {"inputLength": count, "inferInputLength": False, "outputFormat": "NWC"}
        x = self._reshaped(node, x, source.shape, (count,))
        x = self._chief(node, "EmbeddingSequenceLayer", options, x)
        return self._reshaped(node, x, (count, layer.embedding_dim), node.output.shape)

    @_write.register
    def _(self, layer: layers.BatchNorm, node: Node, x: str) -> str:
        shape = node.output.shape
        taken = shape if len(shape) in (1, 3) else (shape[0], math.prod(shape[1:]), 1)
        options = _sizes(layer.num_features)
        options |= {"eps": layer.eps, "decay": complement(layer.momentum), "useLogStd": False}
        x = self._chief(node, "BatchNormalization", options, self._reshaped(node, x, shape, taken))
        return self._reshaped(node, x, taken, shape)

    @_write.register
    def _(self, layer: layers.Conv2d, node: Node, x: str) -> str:
        x, options = self._window(layer, node, x, pads_with_zeros=True)
        options["hasBias"] = layer.bias
        sources, size = layer.in_channels // layer.groups, layer.out_channels // layer.groups
        if layer.groups == 1:
            return self._chief(node, "ConvolutionLayer", options | _sizes(sources, size), x)
        if sources == 1:
            options |= _sizes(layer.in_channels, layer.out_channels) | {"depthMultiplier": size}
            return self._chief(node, "DepthwiseConvolution2D", options, x)
        options |= _sizes(sources, size)
        parts = []
        for i in range(layer.groups):
            channels = {"from": i * sources, "to": (i + 1) * sources - 1}
            part = self.network.add(f"{node.name}_channels{i}", "SubsetVertex", channels, x)
            parts.append(
                self.network.add(f"{node.name}_group{i}", "ConvolutionLayer", options, part)
            )
            own = {key: values[i * size : (i + 1) * size] for key, values in node.weights.items()}
            self.network.vertices[-1].weights = own
        return self._chief(node, "MergeVertex", {"mergeAxis": 1}, *parts)

    @_write.register
    def _(self, layer: layers.MaxPool2d | layers.AvgPool2d, node: Node, x: str) -> str:
        counts_padding = layer.options.get("count_include_pad", False)
        x, options = self._window(layer, node, x, pads_with_zeros=counts_padding)
        options["poolingType"] = "MAX" if isinstance(layer, layers.MaxPool2d) else "AVG"
        options["avgPoolIncludePadInDivisor"] = counts_padding
        return self._chief(node, "SubsamplingLayer", options, x)

    def _window(
        self, layer: layers.Window, node: Node, x: str, pads_with_zeros: bool
    ) -> tuple[str, Options]:
        if padding := stated_padding(layer, node.inputs[0].shape[1:]):
            return x, geometry(layer) | padding
        require(pads_with_zeros, f"padding={layer.padding}: DL4J pads a pool evenly, or as `Same`")
        sides = {"padding": [*layer.padding[0], *layer.padding[1]]}
        return self.network.add(f"{node.name}_pad", "ZeroPaddingLayer", sides, x), geometry(layer)

    @_write.register
    def _(self, layer: layers.GlobalMaxPool2d | layers.GlobalAvgPool2d, node: Node, x: str) -> str:
        kind = "MAX" if isinstance(layer, layers.GlobalMaxPool2d) else "AVG"
        options = {"poolingType": kind, "poolingDimensions": [2, 3], "collapseDimensions": False}
        return self._chief(node, "GlobalPoolingLayer", options, x)

    @_write.register
    def _(self, layer: layers.Flatten | layers.Reshape, node: Node, x: str) -> str:
        return self._chief(node, *wiring.reshape(node.inputs[0].shape, node.output.shape), x)

    @_write.register
    def _(self, layer: layers.Transpose, node: Node, x: str) -> str:
        order = sorted(layer.axes)
        for place, axis in enumerate(layer.axes):
            found = order.index(axis)
            order[place], order[found] = axis, order[place]
            x = self._swapped(node, x, place, found)
        return x

    @_write.register
    def _(self, layer: layers.Add, node: Node, x: str) -> str:
        inputs = (self._at[value.name] for value in node.inputs)
        return self._chief(node, "ElementWiseVertex", {"op": "Add"}, *inputs)

    @_write.register
    def _(self, layer: layers.Concat, node: Node, x: str) -> str:
        """`MergeVertex` trains with at most four axes."""
        fits = len(node.output.shape) <= 3

        def taken(shape: Shape) -> Shape:
            cut = layer.axis - 1
            return shape if fits else (math.prod(shape[:cut]), math.prod(shape[cut:]))

        inputs = [
            self._reshaped(node, self._at[v.name], v.shape, taken(v.shape)) for v in node.inputs
        ]
        x = self._chief(node, "MergeVertex", {"mergeAxis": layer.axis if fits else 2}, *inputs)
        return self._reshaped(node, x, taken(node.output.shape), node.output.shape)


def _sizes(sources: int, size: int | None = None) -> Options:
    return {"nin": sources, "nout": size or sources}
