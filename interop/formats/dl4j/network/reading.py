"""DL4J's vertices as layers of the model graph.

Each reader judges its options first, since its input may follow a refusal and be unknown.
"""

import math
from collections.abc import Callable

from interop.errors import InteropError
from interop.formats.dl4j.network.input_shapes import image_shape, stated_shape
from interop.formats.dl4j.network.step import Step
from interop.formats.dl4j.network.vertices import DENSE, complement
from interop.formats.dl4j.network.windows import dilation_of, padding_of
from interop.models import layers
from interop.models.graph import Value
from interop.models.layers import Layer, shape_text
from interop.models.refusals import require

_TAKES_ROWS = (*DENSE, "ActivationLayer", "BatchNormalization", "DropoutLayer", "LossLayer")
_WITHOUT_EQUIVALENT = {
    "ZeroPaddingLayer": "it is supported only before a convolution or an average pool",
    "SubsetVertex": "it is supported only as part of a convolution in groups",
}


def read_vertex(step: Step, inputs: list[Value]) -> Value:
    kind = step.vertex.kind
    require(kind in READERS, _WITHOUT_EQUIVALENT.get(kind, "it is not supported"))
    require(
        not step.in_rows or kind in (*_TAKES_ROWS, "FeedForwardToRnnPreProcessor"),
        "it is given time steps as if they were examples",
    )
    require(len(inputs) == 1 or kind in _JOINS, f"expected one input, found {len(inputs)}")
    return READERS[kind](step, *inputs)


def _dense(step: Step, x: Value) -> Value:
    activate = step.activation()
    if step.options.get("hasLayerNorm"):
        raise InteropError("hasLayerNorm=true is not supported")
    layer = layers.Linear(step.options["nin"], step.options["nout"], step.vertex.has_bias)
    x = step.dropped(x)
    if step.vertex.kind != "RnnOutputLayer":
        require(len(x.shape) == 1 or step.in_rows, f"expected rows, found {x.signature}")
        return activate(step.add(layer, x))
    x = step.add(layer, step.time_swapped(x, suffix="_steps"))
    return step.time_swapped(activate(x), suffix="_features")


def _embedding(step: Step, x: Value) -> Value:
    activate = step.activation()
    layer = layers.Embedding(step.options["nin"], step.options["nout"])
    if step.vertex.kind == "EmbeddingLayer":
        return activate(step.reshaped(step.add(layer, x), (layer.embedding_dim,), "_flatten"))
    x = step.add(layer, step.reshaped(x, x.shape[-1:], "_indices"))
    return activate(step.time_swapped(x, "outputFormat", "_features"))


def _batch_norm(step: Step, x: Value) -> Value:
    """DL4J applies neither the activation nor the dropout that such a layer carries."""
    options = step.options
    if options.get("lockGammaBeta") and (options["gamma"] == 1) != (options["beta"] == 0):
        raise InteropError("DL4J's own results differ by device if it locks only gamma or beta")
    layer = layers.BatchNorm(options["nout"], options["eps"], complement(options["decay"]))
    is_last = step.in_rows or step.vertex.channels_last
    require(is_last or len(x.shape) != 2, "DL4J normalises this sequence across the batch")
    return step.add(layer, x, axis=-1 if is_last else 1)


def _convolution(step: Step, x: Value) -> Value:
    options, activate = step.options, step.activation()
    sources, size, groups = options["nin"], options["nout"], options.get("groups", 1)
    if step.vertex.kind == "DepthwiseConvolution2D":
        size, groups = sources * options["depthMultiplier"], sources
    x = step.dropped(x)
    window = (*_window(step, x), dilation_of(options))
    layer = layers.Conv2d(sources, size, *window, groups, step.vertex.has_bias)
    return activate(step.add(layer, x, axis=_channel_axis(step)))


def _pool(step: Step, x: Value) -> Value:
    options, dilation = step.options, tuple(dilation_of(step.options))
    if _pools_largest(step):
        return step.add(layers.MaxPool2d(*_window(step, x), dilation), x, _channel_axis(step))
    require(dilation == (1, 1), f"an average with dilation={list(dilation)} is not supported")
    counts_padding = "zeros" in options or options.get("avgPoolIncludePadInDivisor", True)
    layer = layers.AvgPool2d(*_window(step, x), counts_padding)
    return step.add(layer, x, axis=_channel_axis(step))


def _channel_axis(step: Step) -> int:
    return -1 if step.vertex.channels_last else 1


def _window(step: Step, x: Value) -> tuple[layers.Pair, layers.Pair, layers.Padding]:
    options = step.options
    require(len(x.shape) == 3, f"expected images, found {shape_text(x.shape)}")
    height, width = x.shape[:2] if step.vertex.channels_last else x.shape[1:]
    top, bottom, left, right = options.get("zeros", (0, 0, 0, 0))
    rows, columns = padding_of(options, (top + height + bottom, left + width + right))
    padding = (top + rows[0], bottom + rows[1]), (left + columns[0], right + columns[1])
    return options["kernelSize"], options["stride"], padding


def _pools_largest(step: Step) -> bool:
    kind = step.options["poolingType"]
    require(kind in ("MAX", "AVG"), f"poolingType={kind} is not supported")
    return bool(kind == "MAX")


def _global_pool(step: Step, x: Value) -> Value:
    layer = layers.GlobalMaxPool2d() if _pools_largest(step) else layers.GlobalAvgPool2d()
    rank = len(x.shape)
    pooled = step.options.get("poolingDimensions") or range(2, rank + 1)
    kept = [axis for axis in range(1, rank + 1) if axis not in pooled]
    require(len(kept) == 1 < rank, f"poolingDimensions={pooled} must leave one axis of features")
    if kept != [1]:
        order = (0, *kept, *sorted(pooled))
        x = step.add_plain(layers.Transpose(order), x, "_channels_first")
    channels = x.shape[0]
    image = (channels, math.prod(x.shape[1:-1]), x.shape[-1])
    x = step.add(layer, step.reshaped(x, image, "_image"))
    ones = () if step.options.get("collapseDimensions", True) else (1,) * (rank - 1)
    return step.reshaped(x, (channels, *ones), "_flatten")


def _activation(step: Step, x: Value) -> Value:
    first = {
        "CnnLossLayer": not step.vertex.channels_last,
        "RnnLossLayer": step.options.get("rnnDataFormat") != "NWC",
    }
    return step.activation(1 if first.get(step.vertex.kind) else -1, alone=True)(x)


def _dropout(step: Step, x: Value) -> Value:
    return step.dropped(x, suffix="")


def _add(step: Step, *inputs: Value) -> Value:
    require(step.options["op"] == "Add", f"op={step.options['op']} is not supported")
    return _joined(step, layers.Add(), inputs)


def _merge(step: Step, *inputs: Value) -> Value:
    axis = step.options.get("mergeAxis", 1)
    return _joined(step, layers.Concat(axis + (len(inputs[0].shape) + 1) * (axis < 0)), inputs)


def _joined(step: Step, layer: Layer, inputs: tuple[Value, ...]) -> Value:
    return step.builder.add(step.name, layer, *inputs) if len(inputs) > 1 else inputs[0]


def _flatten(step: Step, x: Value) -> Value:
    stated = image_shape(step.vertex)
    require(
        len(x.shape) == 1 or x.shape == stated or not any(stated),
        f"expected {shape_text(stated)}, found {shape_text(x.shape)}",
    )
    return step.reshaped(x, (math.prod(x.shape),))


def _to_image(step: Step, x: Value) -> Value:
    return x if len(x.shape) == 3 else step.reshaped(x, image_shape(step.vertex))


def _reshape(step: Step, x: Value) -> Value:
    if step.vertex.is_preprocessor:
        return step.reshaped(x, stated_shape(step.vertex, "targetShape"))
    order, (batch, *shape) = step.options.get("reshapeOrder", "c"), step.options["newShape"]
    require(order == "c", f"reshapeOrder={order} is not supported")
    require(batch == -1, f"newShape={[batch, *shape]} fixes the batch size; start it with -1")
    return step.reshaped(x, tuple(shape))


def _permute(step: Step, x: Value) -> Value:
    axes = tuple(step.options["permutationIndices"])
    return step.add_plain(layers.Transpose((0,) * (len(axes) == len(x.shape)) + axes), x)


def _to_rows(step: Step, x: Value) -> Value:
    step.in_rows = len(x.shape) != 1
    return step.time_swapped(x) if step.in_rows else x


def _to_steps(step: Step, x: Value) -> Value:
    steps = x if step.in_rows else step.reshaped(x, (1, *x.shape), "_step")
    step.in_rows = False
    return step.time_swapped(steps)


_JOINS = ("ElementWiseVertex", "MergeVertex")
READERS: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(DENSE, _dense),
    "EmbeddingLayer": _embedding,
    "EmbeddingSequenceLayer": _embedding,
    "BatchNormalization": _batch_norm,
    "ConvolutionLayer": _convolution,
    "DepthwiseConvolution2D": _convolution,
    "SubsamplingLayer": _pool,
    "GlobalPoolingLayer": _global_pool,
    "ActivationLayer": _activation,
    "LossLayer": _activation,
    "CnnLossLayer": _activation,
    "RnnLossLayer": _activation,
    "DropoutLayer": _dropout,
    "ElementWiseVertex": _add,
    "MergeVertex": _merge,
    "ReshapeVertex": _reshape,
    "ReshapePreprocessor": _reshape,
    "PermutePreprocessor": _permute,
    "CnnToFeedForwardPreProcessor": _flatten,
    "FeedForwardToCnnPreProcessor": _to_image,
    "RnnToFeedForwardPreProcessor": _to_rows,
    "FeedForwardToRnnPreProcessor": _to_steps,
}
KNOWN = {*READERS, *_WITHOUT_EQUIVALENT}
