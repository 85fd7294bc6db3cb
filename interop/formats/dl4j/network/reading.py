"""DL4J's vertices as layers of the model graph."""

import math
from collections.abc import Callable

from interop.errors import InteropError
from interop.formats.dl4j.network.input_shapes import image_shape, stated_shape
from interop.formats.dl4j.network.parsing import typed
from interop.formats.dl4j.network.vertices import ACTIVATIONS, DENSE, Vertex, complement
from interop.formats.dl4j.network.windows import dilation_of, padding_of
from interop.models import layers
from interop.models.builder import Builder
from interop.models.graph import Value
from interop.models.layers import Layer, Shape, shape_text
from interop.models.layout import add_along
from interop.models.refusals import require

_TAKES_ROWS = (*DENSE, "ActivationLayer", "BatchNormalization", "DropoutLayer", "LossLayer")
_WITHOUT_EQUIVALENT = {
    "ZeroPaddingLayer": "it is supported only before a convolution or an average pool",
    "SubsetVertex": "it is supported only as part of a convolution in groups",
}


class Reading:
    """Reads one vertex. Each method judges the options first, since its input may be unknown."""

    def __init__(self, builder: Builder, vertex: Vertex, in_rows: bool) -> None:
        self._builder, self._vertex = builder, vertex
        self._name, self._options = vertex.name, vertex.options
        self.in_rows = in_rows
        """Whether DL4J holds the value [N,T,F] as N*T rows: before `value`, and then after it."""

    def value(self, inputs: list[Value]) -> Value:
        kind = self._vertex.kind
        require(kind in READERS, _WITHOUT_EQUIVALENT.get(kind, "it is not supported"))
        require(
            not self.in_rows or kind in (*_TAKES_ROWS, "FeedForwardToRnnPreProcessor"),
            "it is given time steps as if they were examples",
        )
        require(len(inputs) == 1 or kind in _JOINS, f"expected one input, found {len(inputs)}")
        return READERS[kind](self, *inputs)

    def _add(self, layer: Layer, x: Value, suffix: str = "", axis: int = 1) -> Value:
        weights = self._vertex.weights if layer.weight_shapes() else None
        return add_along(self._builder, axis, self._name + suffix, layer, x, weights)

    def _add_plain(self, layer: Layer, x: Value, suffix: str = "") -> Value:
        return self._builder.add(self._name + suffix, layer, x)

    def _refuse(self, reason: str) -> None:
        self._builder.refusals.add(reason)

    def _activation(self, axis: int = -1, alone: bool = False) -> Callable[[Value], Value]:
        node = self._options.get("activationFn") or {self._options["activationFunction"]: {}}
        kind, options = typed(node)
        kind = kind.removeprefix("Activation")
        known = {name.lower(): layer for name, layer in ACTIVATIONS.items()}.get(kind.lower())
        if not known and kind.lower() != "identity":
            self._refuse(f"the activation {kind} is not supported")
        for option, neutral in (("max", None), ("negativeSlope", 0), ("threshold", 0)):
            if known and options.get(option) not in (None, neutral):
                self._refuse(f"{kind} with {option}={options[option]} is not supported")

        def apply(x: Value) -> Value:
            if not known:
                return x
            along = {"axis": axis % (len(x.shape) + 1)} if known is layers.Softmax else {}
            return self._add_plain(known(**along), x, "" if alone else f"_{kind.lower()}")

        return apply

    def _dropped(self, x: Value, suffix: str = "_dropout") -> Value:
        if not self._options.get("idropout"):
            return x
        kind, options = typed(self._options["idropout"])
        require(kind == "Dropout", f"{kind} is not supported")
        require(not options.get("pschedule"), "dropout with a schedule is not supported")
        return self._add_plain(layers.Dropout(complement(options["p"])), x, suffix)

    def _reshaped(self, x: Value, shape: Shape, suffix: str = "") -> Value:
        if x.shape == shape:
            return x
        is_flat = shape == (math.prod(x.shape),)
        return self._add_plain(layers.Flatten() if is_flat else layers.Reshape(shape), x, suffix)

    def _time_swapped(self, x: Value, key: str = "rnnDataFormat", suffix: str = "") -> Value:
        """Between [N,T,F] and the layout that the option names."""
        if self._options.get(key) == "NWC":
            return x
        return self._add_plain(layers.Transpose((0, 2, 1)), x, suffix)

    def dense(self, x: Value) -> Value:
        activate = self._activation()
        if self._options.get("hasLayerNorm"):
            raise InteropError("hasLayerNorm=true is not supported")
        layer = layers.Linear(self._options["nin"], self._options["nout"], self._vertex.has_bias)
        x = self._dropped(x)
        if self._vertex.kind != "RnnOutputLayer":
            require(len(x.shape) == 1 or self.in_rows, f"expected rows, found {x.signature}")
            return activate(self._add(layer, x))
        x = self._add(layer, self._time_swapped(x, suffix="_steps"))
        return self._time_swapped(activate(x), suffix="_features")

    def embedding(self, x: Value) -> Value:
        activate = self._activation()
        layer = layers.Embedding(self._options["nin"], self._options["nout"])
        if self._vertex.kind == "EmbeddingLayer":
            x = self._builder.add(self._name, layer, x, weights=self._vertex.weights)
            return activate(self._reshaped(x, (layer.embedding_dim,), "_flatten"))
        x = self._add(layer, self._reshaped(x, x.shape[-1:], "_indices"))
        return activate(self._time_swapped(x, "outputFormat", "_features"))

    def batch_norm(self, x: Value) -> Value:
        """DL4J applies neither the activation nor the dropout that such a layer carries."""
        options = self._options
        if options.get("lockGammaBeta") and (options["gamma"] == 1) != (options["beta"] == 0):
            raise InteropError("DL4J's own results differ by device if it locks only gamma or beta")
        layer = layers.BatchNorm(options["nout"], options["eps"], complement(options["decay"]))
        is_last = self.in_rows or self._vertex.channels_last
        require(is_last or len(x.shape) != 2, "DL4J normalises this sequence across the batch")
        return self._add(layer, x, axis=-1 if is_last else 1)

    def convolution(self, x: Value) -> Value:
        options, activate = self._options, self._activation()
        sources, size, groups = options["nin"], options["nout"], options.get("groups", 1)
        if self._vertex.kind == "DepthwiseConvolution2D":
            size, groups = sources * options["depthMultiplier"], sources
        x = self._dropped(x)
        window = (*self._window(x), dilation_of(options))
        layer = layers.Conv2d(sources, size, *window, groups, self._vertex.has_bias)
        return activate(self._add(layer, x, axis=self._channel_axis))

    def pool(self, x: Value) -> Value:
        options, dilation = self._options, tuple(dilation_of(self._options))
        if self._pools_largest():
            return self._add(
                layers.MaxPool2d(*self._window(x), dilation), x, "", self._channel_axis
            )  # type: ignore[arg-type]
        require(dilation == (1, 1), f"an average with dilation={list(dilation)} is not supported")
        counts_padding = "zeros" in options or options.get("avgPoolIncludePadInDivisor", True)
        layer = layers.AvgPool2d(*self._window(x), counts_padding)
        return self._add(layer, x, axis=self._channel_axis)

    @property
    def _channel_axis(self) -> int:
        return -1 if self._vertex.channels_last else 1

    def _window(self, x: Value) -> tuple[layers.Pair, layers.Pair, layers.Padding]:
        options = self._options
        require(len(x.shape) == 3, f"expected images, found {shape_text(x.shape)}")
        height, width = x.shape[:2] if self._vertex.channels_last else x.shape[1:]
        top, bottom, left, right = options.get("zeros", (0, 0, 0, 0))
        rows, columns = padding_of(options, (top + height + bottom, left + width + right))
        padding = (top + rows[0], bottom + rows[1]), (left + columns[0], right + columns[1])
        return options["kernelSize"], options["stride"], padding

    def _pools_largest(self) -> bool:
        kind = self._options["poolingType"]
        require(kind in ("MAX", "AVG"), f"poolingType={kind} is not supported")
        return bool(kind == "MAX")

    def global_pool(self, x: Value) -> Value:
        layer = layers.GlobalMaxPool2d() if self._pools_largest() else layers.GlobalAvgPool2d()
        rank = len(x.shape)
        pooled = self._options.get("poolingDimensions") or range(2, rank + 1)
        kept = [axis for axis in range(1, rank + 1) if axis not in pooled]
        require(
            len(kept) == 1 < rank, f"poolingDimensions={pooled} must leave one axis of features"
        )
        if kept != [1]:
            order = (0, *kept, *sorted(pooled))
            x = self._add_plain(layers.Transpose(order), x, "_channels_first")
        channels = x.shape[0]
        image = (channels, math.prod(x.shape[1:-1]), x.shape[-1])
        x = self._add(layer, self._reshaped(x, image, "_image"))
        ones = () if self._options.get("collapseDimensions", True) else (1,) * (rank - 1)
        return self._reshaped(x, (channels, *ones), "_flatten")

    def activation(self, x: Value) -> Value:
        first = {
            "CnnLossLayer": not self._vertex.channels_last,
            "RnnLossLayer": self._options.get("rnnDataFormat") != "NWC",
        }
        return self._activation(1 if first.get(self._vertex.kind) else -1, alone=True)(x)

    def dropout(self, x: Value) -> Value:
        return self._dropped(x, suffix="")

    def add(self, *inputs: Value) -> Value:
        require(self._options["op"] == "Add", f"op={self._options['op']} is not supported")
        return self._joined(layers.Add(), inputs)

    def merge(self, *inputs: Value) -> Value:
        axis = self._options.get("mergeAxis", 1)
        return self._joined(layers.Concat(axis + (len(inputs[0].shape) + 1) * (axis < 0)), inputs)

    def _joined(self, layer: Layer, inputs: tuple[Value, ...]) -> Value:
        return self._builder.add(self._name, layer, *inputs) if len(inputs) > 1 else inputs[0]

    def flatten(self, x: Value) -> Value:
        stated = image_shape(self._vertex)
        require(
            len(x.shape) == 1 or x.shape == stated or not any(stated),
            f"expected {shape_text(stated)}, found {shape_text(x.shape)}",
        )
        return self._reshaped(x, (math.prod(x.shape),))

    def to_image(self, x: Value) -> Value:
        return x if len(x.shape) == 3 else self._reshaped(x, image_shape(self._vertex))

    def reshape(self, x: Value) -> Value:
        if self._vertex.is_preprocessor:
            return self._reshaped(x, stated_shape(self._vertex, "targetShape"))
        order, (batch, *shape) = self._options.get("reshapeOrder", "c"), self._options["newShape"]
        require(order == "c", f"reshapeOrder={order} is not supported")
        require(batch == -1, f"newShape={[batch, *shape]} fixes the batch size; start it with -1")
        return self._reshaped(x, tuple(shape))

    def permute(self, x: Value) -> Value:
        axes = tuple(self._options["permutationIndices"])
        return self._add_plain(layers.Transpose((0,) * (len(axes) == len(x.shape)) + axes), x)

    def to_rows(self, x: Value) -> Value:
        self.in_rows = len(x.shape) != 1
        return self._time_swapped(x) if self.in_rows else x

    def to_steps(self, x: Value) -> Value:
        steps = x if self.in_rows else self._reshaped(x, (1, *x.shape), "_step")
        self.in_rows = False
        return self._time_swapped(steps)


_JOINS = ("ElementWiseVertex", "MergeVertex")
READERS: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(DENSE, Reading.dense),
    "EmbeddingLayer": Reading.embedding,
    "EmbeddingSequenceLayer": Reading.embedding,
    "BatchNormalization": Reading.batch_norm,
    "ConvolutionLayer": Reading.convolution,
    "DepthwiseConvolution2D": Reading.convolution,
    "SubsamplingLayer": Reading.pool,
    "GlobalPoolingLayer": Reading.global_pool,
    "ActivationLayer": Reading.activation,
    "LossLayer": Reading.activation,
    "CnnLossLayer": Reading.activation,
    "RnnLossLayer": Reading.activation,
    "DropoutLayer": Reading.dropout,
    "ElementWiseVertex": Reading.add,
    "MergeVertex": Reading.merge,
    "ReshapeVertex": Reading.reshape,
    "ReshapePreprocessor": Reading.reshape,
    "PermutePreprocessor": Reading.permute,
    "CnnToFeedForwardPreProcessor": Reading.flatten,
    "FeedForwardToCnnPreProcessor": Reading.to_image,
    "RnnToFeedForwardPreProcessor": Reading.to_rows,
    "FeedForwardToRnnPreProcessor": Reading.to_steps,
}
KNOWN = {*READERS, *_WITHOUT_EQUIVALENT}
