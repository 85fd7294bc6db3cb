"""Dense layers, norms, activations and dropout in Keras."""

from collections.abc import Callable
from typing import Any

from interop.formats.keras.layers.activations import PLAIN
from interop.formats.keras.layers.norms import complement
from interop.formats.keras.writing.draft import Axes, Draft, Held, channels_last
from interop.formats.keras.writing.functional import Tensor
from interop.models import layers
from interop.models.graph import Node
from interop.models.values import Array, Weight

NAMES = {layer: name for name, layer in PLAIN.items()}
"""Of the activations that Keras can name."""
_OTHERS: dict[str, Callable[[Draft, Tensor, Any], Tensor]] = {
    "LeakyReLU": lambda d, x, alpha: (
        d.layer("LeakyReLU", x, negative_slope=alpha) if alpha >= 0 else leaky(d, x, alpha)
    ),
    "ELU": lambda d, x, alpha: d.layer("ELU", x, alpha=alpha),
    "ThresholdedReLU": lambda d, x, alpha: d.op("Where", d.op("Greater", x, alpha), x, 0.0),
    "CELU": lambda d, x, alpha: d.op("Celu", x, alpha=alpha),
    "TanhGELU": lambda d, x, _: d.op("Gelu", x, approximate=True),
    "SteepHardsigmoid": lambda d, x, _: hard_sigmoid(d, x, 0.2, 0.5),
    "Softshrink": lambda d, x, alpha: d.op("SoftShrink", x, threshold=alpha),
    "Hardshrink": lambda d, x, alpha: d.op("HardShrink", x, threshold=alpha),
}


def leaky(d: Draft, x: Tensor, slope: Any) -> Tensor:
    return d.op("Where", d.op("Less", x, 0), d.op("Multiply", x, slope), x)


def hard_sigmoid(d: Draft, x: Tensor, alpha: float, beta: float) -> Tensor:
    return d.op("Clip", d.op("Add", d.op("Multiply", x, alpha), beta), x_min=0, x_max=1)


def activation(d: Draft, node: Node) -> Held:
    axes, layer = _elementwise(d, node), node.layer
    if layer in NAMES:
        return named_activation(d, node, NAMES[layer], axes)
    return Held(_OTHERS[layer.kind](d, d.tensor(node.input, axes), layer.options["alpha"]), axes)


def named_activation(d: Draft, node: Node, name: str, axes: Axes) -> Held:
    """One that came out of a Dense or a convolution, as its name shows, goes back in."""
    x, tensor = node.input, d.tensor(node.input, axes)
    if (
        (tensor.layer.name, node.name) == (x.name, f"{x.name}_{name}")
        and tensor.layer.options.get("activation") == "linear"
        and len(d.model.takers[x]) == 1
        and all(len(d.model.takers[each]) == 1 for each in d.model.makers[x].held)
    ):
        tensor.layer.options["activation"] = name
        return Held(tensor, axes)
    return Held(d.layer("Activation", tensor, activation=name), axes)


def dropout(d: Draft, node: Node) -> Held:
    axes, options = _elementwise(d, node), node.layer.options
    shape = [1 if axis in options["shared_axes"] else None for axis in axes]
    noise: dict[str, Any] = {"noise_shape": shape} if options["shared_axes"] else {}
    return Held(d.layer("Dropout", d.tensor(node.input, axes), rate=options["p"], **noise), axes)


def _elementwise(d: Draft, node: Node) -> Axes:
    if node.input in d.columns:
        d.columns[node.output] = d.columns[node.input]
    return d.axes(node.input)


def linear(d: Draft, node: Node) -> Held:
    x, own = node.input, node.stored
    axes = d.ending_in(x, x.rank - 1)
    tensor = d.tensor(x, axes)
    if not is_dense(d, node):
        y = d.op("Matmul", tensor, d.tensor(own["weight"], (1, 0)))
        return Held(d.op("Add", y, d.tensor(own["bias"])) if "bias" in own else y, axes)
    kernel = node.weights["weight"].T[d.columns.get(x, slice(None))]
    options = {"units": kernel.shape[1], "activation": "linear", "use_bias": "bias" in own}
    return Held(d.call(d.weighted(node, "Dense", options, with_bias(kernel, node)), tensor), axes)


def is_dense(d: Draft, node: Node) -> bool:
    """A Dense can neither tie nor freeze one weight alone."""
    roles = {weight.role for weight in node.stored.values()}
    return d.is_whole(node) and len(roles) == 1 and node.input.rank > 1


def with_bias(kernel: Array, node: Node) -> dict[str, list[Array]]:
    return {"": [kernel, *(array for key, array in node.weights.items() if key == "bias")]}


def embedding(d: Draft, node: Node) -> Tensor:
    table, indices = node.stored["weight"], d.tensor(node.input)
    if node.layer.options["padding_idx"] is not None and table.role == "trained":
        d.notes.append(f"layer {node.name!r}: training in Keras will change its padding row too")
    if not d.is_whole(node):
        return d.op("Take", d.tensor(table), d.op("Cast", indices, dtype="int32"), axis=0)
    sizes = dict(zip(("input_dim", "output_dim"), table.shape, strict=True))
    return d.call(d.weighted(node, "Embedding", sizes, {"": [table.values]}), indices)


def batch_norm(d: Draft, node: Node) -> Held:
    axes, own = d.axes(node.input), node.layer.options
    options = {"trainable": not own["frozen_statistics"], "momentum": complement(own["momentum"])}
    options["axis"] = -1 if axes[-1] == 1 else axes.index(1)
    return _norm(d, node, "BatchNormalization", options, axes, node.input.rank - 2)


def layer_norm(d: Draft, node: Node) -> Held:
    x, count = node.input, len(node.layer.options["normalized_shape"])
    last = tuple(range(x.rank - count, x.rank))
    axes = (*(axis for axis in d.axes(x) if axis not in last), *last)
    return _norm(d, node, "LayerNormalization", {"axis": list(range(-count, 0))}, axes, 0)


def group_norm(d: Draft, node: Node) -> Held:
    x, options = node.input, {"groups": node.layer.options["num_groups"], "axis": -1}
    return _norm(d, node, "GroupNormalization", options, channels_last(x), x.rank - 2)


def _norm(d: Draft, node: Node, kind: str, options: dict[str, Any], axes: Axes, after: int) -> Held:
    """A scale and a shift that cannot freeze with the layer come after it, as operations.

    `after` is the number of axes after those of its weights.
    """
    affine = {
        key: weight
        for key, weight in node.stored.items()
        if key in ("weight", "bias") and not _is_absent(weight, key == "weight")
    }
    roles = {weight.role for weight in affine.values()}
    if "trainable" in options:
        roles.add("trained" if options["trainable"] else "frozen")
    inside = affine if len(roles) == 1 else {}
    own = [*inside.values(), *(node.stored[key] for key in node.layer.statistics)]
    options |= {"epsilon": node.layer.options["eps"]}
    options |= {"scale": "weight" in inside, "center": "bias" in inside}
    layer = d.weighted(node, kind, options, {"": [each.values for each in own]} if own else {}, own)
    y = d.call(layer, d.tensor(node.input, axes))
    for key, weight in ({} if inside else affine).items():
        shape = [*[1] * (len(axes) - weight.rank - after), *weight.shape, *[1] * after]
        factor = d.op("Reshape", d.tensor(weight), newshape=[shape[axis] for axis in axes])
        y = d.op("Multiply" if key == "weight" else "Add", y, factor)
    return Held(y, axes)


def _is_absent(weight: Weight, neutral: float) -> bool:
    return weight.role == "frozen" and bool((weight.values == neutral).all())


WRITERS: dict[type, Callable[[Draft, Node], Any]] = {
    layers.Activation: activation,
    layers.Dropout: dropout,
    layers.Linear: linear,
    layers.Embedding: embedding,
    layers.BatchNorm: batch_norm,
    layers.LayerNorm: layer_norm,
    layers.GroupNorm: group_norm,
}
