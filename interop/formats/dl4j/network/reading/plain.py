"""Dense layers, activations, arithmetic and changes of shape."""

import math
from collections.abc import Callable
from functools import partial, reduce

from interop.errors import InteropError
from interop.formats.dl4j.network.input_shapes import image_shape, stated_shape
from interop.formats.dl4j.network.step import Step
from interop.formats.dl4j.network.vertices import DENSE, LOSS_LAYERS, Vertex, complement
from interop.models import layers
from interop.models.refusals import require
from interop.models.values import Value, may_equal, product, shape_text

Reader = Callable[..., Value]
_ELEMENT_WISE = {"Add": "Add", "Subtract": "Sub", "Product": "Mul", "Max": "Max", "Average": "Mean"}


def class_axis(vertex: Vertex) -> int:
    """The axis of a layer's softmax, and of its loss."""
    first = {
        "CnnLossLayer": not vertex.channels_last,
        **dict.fromkeys(
            ("RnnLossLayer", "RnnOutputLayer"), vertex.options.get("rnnDataFormat") != "NWC"
        ),
    }
    return int(vertex.options.get("axis", 1 if first.get(vertex.kind) else -1))


def _dense(step: Step, x: Value) -> Value:
    activate = step.activation()
    if step.options.get("hasLayerNorm"):
        raise InteropError("hasLayerNorm=true is not supported")
    layer = layers.Linear(step.options["nin"], step.options["nout"], step.vertex.has_bias)
    x = step.dropped(x)
    if step.vertex.kind != "RnnOutputLayer":
        require(x.rank == 2 or step.in_rows, f"expected rows, found {x.signature}")
        require(step.in_rows or not step.mask, "it is given the mask of a sequence with rows")
        return step.masked(activate(step.add(layer, x)))
    x = step.add(layer, step.time_swapped(x, suffix="_steps"))
    return step.time_swapped(activate(x), suffix="_features")


def _embedding(step: Step, x: Value) -> Value:
    activate = step.activation()
    layer = layers.Embedding(step.options["nin"], step.options["nout"])
    if step.vertex.kind == "EmbeddingLayer":
        return activate(step.reshaped(step.add(layer, x), (layer.embedding_dim,), "_flatten"))
    x = step.masked(step.add(layer, step.reshaped(x, x.shape[1:][-1:] or (1,), "_indices")))
    require(not step.mask or step.function().name == "Identity", "it activates masked steps")
    return activate(step.time_swapped(x, "outputFormat", "_features"))


def _batch_norm(step: Step, x: Value) -> Value:
    """DL4J applies neither the activation nor the dropout that such a layer carries."""
    options, vertex = step.options, step.vertex
    is_locked = options.get("lockGammaBeta")
    if is_locked and (options["gamma"] == 1) != (options["beta"] == 0):
        raise InteropError("DL4J's own results differ by device if it locks only gamma or beta")
    momentum = complement(options["decay"])
    layer = layers.BatchNorm(options["nout"], options["eps"], momentum, vertex.frozen)
    is_last = step.in_rows or vertex.channels_last
    require(is_last or x.rank != 3, "DL4J normalises this sequence across the batch")
    return step.add(layer, x, -1 if is_last else 1, ("weight", "bias") if is_locked else ())


def _activation(step: Step, x: Value) -> Value:
    activate = step.activation(class_axis(step.vertex), alone=True)
    return x if step.options.get("logits") else activate(x)


def _element_wise(step: Step, *inputs: Value) -> Value:
    require(step.options["op"] in _ELEMENT_WISE, f"op={step.options['op']} is not supported")
    _join_masks(step)
    if (kind := _ELEMENT_WISE[step.options["op"]]) == "Mean":
        return step.op("", kind, *inputs)
    return reduce(partial(step.op, "", kind), inputs)


def _merge(step: Step, *inputs: Value) -> Value:
    _join_masks(step)
    axis = step.options.get("mergeAxis", 1)
    return step.op("", "Concat", *inputs, axis=axis) if inputs[1:] else inputs[0]


def _join_masks(step: Step) -> None:
    """A step counts if it does in any input."""
    masks: list[Value] = list(filter(None, dict.fromkeys(step.masks)))
    step.mask = reduce(partial(step.op, "_mask", "Or"), masks) if all(step.masks) else None


def _subset(step: Step, x: Value) -> Value:
    return step.op("", "Slice", x, [step.options["from"]], [step.options["to"] + 1], [1])


def _flatten(step: Step, x: Value) -> Value:
    stated = image_shape(step.vertex)
    if x.rank == 2 or not any(stated):
        return step.reshaped(x, (product(x.shape[1:]),))
    require(
        may_equal(x.shape[1:], stated),
        f"expected {shape_text(('N', *stated))}, found {shape_text(x.shape)}",
    )
    return step.reshaped(x, (math.prod(map(int, stated)),))


def _to_image(step: Step, x: Value) -> Value:
    return x if x.rank > 3 else step.reshaped(x, image_shape(step.vertex))


def _reshape(step: Step, x: Value) -> Value:
    if step.vertex.is_preprocessor:
        return step.reshaped(x, stated_shape(step.vertex, "targetShape"))
    order, (batch, *shape) = step.options.get("reshapeOrder", "c"), step.options["newShape"]
    require(order == "c", f"reshapeOrder={order} is not supported")
    require(batch == -1, f"newShape={[batch, *shape]} fixes the batch size; start it with -1")
    step.mask = None
    return step.reshaped(x, tuple(shape))


def _permute(step: Step, x: Value) -> Value:
    axes = tuple(step.options["permutationIndices"])
    return step.op("", "Transpose", x, perm=(0,) * (len(axes) == x.rank - 1) + axes)


def _to_rows(step: Step, x: Value) -> Value:
    step.in_rows = x.rank != 2
    return step.time_swapped(x) if step.in_rows else x


def _to_steps(step: Step, x: Value) -> Value:
    steps = x if step.in_rows else step.reshaped(x, (1, *x.shape[1:]), "_step")
    step.in_rows = False
    return step.time_swapped(steps)


READERS: dict[str, Reader] = {
    **dict.fromkeys(DENSE, _dense),
    "EmbeddingLayer": _embedding,
    "EmbeddingSequenceLayer": _embedding,
    "BatchNormalization": _batch_norm,
    **dict.fromkeys(("ActivationLayer", *LOSS_LAYERS), _activation),
    "DropoutLayer": lambda step, x: step.dropped(x, suffix=""),
    "ElementWiseVertex": _element_wise,
    "ScaleVertex": lambda step, x: step.op("", "Mul", x, float(step.options["scaleFactor"])),
    "ShiftVertex": lambda step, x: step.op("", "Add", x, float(step.options["shiftFactor"])),
    "MergeVertex": _merge,
    "SubsetVertex": _subset,
    "ReshapeVertex": _reshape,
    "ReshapePreprocessor": _reshape,
    "PermutePreprocessor": _permute,
    "CnnToFeedForwardPreProcessor": _flatten,
    "Cnn3DToFeedForwardPreProcessor": _flatten,
    "FeedForwardToCnnPreProcessor": _to_image,
    "RnnToFeedForwardPreProcessor": _to_rows,
    "FeedForwardToRnnPreProcessor": _to_steps,
}
