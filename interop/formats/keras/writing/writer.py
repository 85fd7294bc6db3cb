"""Choosing Keras layers for a model.

Images are channels-last inside, since TensorFlow's CPU kernels want that. A value stays in whatever
order of axes it was made in, and is permuted only for a layer or an output that needs another.
"""

import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from interop.formats.keras.functional import KerasLayer, Network

from interop.errors import InteropError
from interop.formats.keras import windows
from interop.formats.keras.layers import ACTIVATIONS, complement
from interop.models import layers
from interop.models.graph import Model, Node, Value
from interop.models.layers import Array, Shape
from interop.models.names import Names

Axes = tuple[int, ...]
_CHANNELS_LAST = (0, 2, 3, 1)
_ACTIVATION_NAMES = {kind: name for name, kind in ACTIVATIONS.items()}
_GLOBAL_POOLS = {
    "GlobalMaxPool2d": "GlobalMaxPooling2D",
    "GlobalAvgPool2d": "GlobalAveragePooling2D",
}
_STATISTICS = ("gamma", "beta", "moving_mean", "moving_variance")


class _Held(NamedTuple):
    """The Keras layer that gives a value, transposed by `axes`."""

    layer: KerasLayer
    axes: Axes


def to_keras(model: Model) -> Network:
    return _Writer(model).network()


class _Writer:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._layers: list[KerasLayer] = []
        self._held: dict[Value, _Held] = {}
        self._permuted: dict[tuple[KerasLayer, Axes], KerasLayer] = {}
        self._columns: dict[Value, Array] = {}
        """For a flattened value, which of its columns stands in each place."""
        self._uses = Counter([*model.outputs.values(), *(x for n in model.nodes for x in n.inputs)])
        self._order_matters = set(model.outputs.values())
        for node in reversed(model.nodes):
            hands_on = isinstance(node.layer, layers.Elementwise)
            if node.output in self._order_matters if hands_on else node.layer.kind != "Linear":
                self._order_matters.update(node.inputs)

    def network(self) -> Network:
        for value in self._model.inputs:
            options = {"batch_shape": (None, *value.shape), "dtype": value.dtype}
            self._held[value] = self._add("InputLayer", value, _natural(value), [], options)
        inputs = list(self._layers)
        for node in self._model.nodes:
            self._held[node.output] = self._convert(node)
        outputs = [self._output(name, value) for name, value in self._model.outputs.items()]
        names = Names()
        for layer in dict.fromkeys((*inputs, *outputs, *self._layers)):
            layer.name = names.claim(_fit(layer.name))
        return Network(_fit(self._model.name), self._layers, inputs, outputs)

    def _output(self, name: str, value: Value) -> KerasLayer:
        """Keras knows an output by the name of its layer."""
        layer = self._arranged(value, _natural(value))
        if layer.name == name and layer.inputs:
            return layer
        return self._append("Identity", name, {}, [layer], value.shape, value.dtype)

    def _convert(self, node: Node) -> _Held:
        x, held = node.inputs[0], self._held[node.inputs[0]]
        if isinstance(node.layer, layers.Elementwise) and x in self._columns:
            self._columns[node.output] = self._columns[x]
        match node.layer:
            case layers.Linear(_, units, bias):
                kernel = node.weights["weight"].T[self._columns.get(x, slice(None))]
                options = {"units": units, "activation": "linear", "use_bias": bias}
                axes = self._ending_in(x, len(x.shape))
                return self._apply("Dense", node, axes, options, _with_bias(kernel, node))
            case layers.Embedding(rows, columns):
                sizes = {"input_dim": rows, "output_dim": columns}
                return self._reshaped(
                    "Embedding", node, sizes, {"embeddings": node.weights["weight"]}
                )
            case layers.BatchNorm(_, eps, momentum):
                options = {"axis": _axis(held, 1), "epsilon": eps, "momentum": complement(momentum)}
                weights = dict(zip(_STATISTICS, node.weights.values(), strict=True))
                return self._apply("BatchNormalization", node, held.axes, options, weights)
            case layers.Window() as window:
                return self._window(node, window)
            case layers.GlobalMaxPool2d() | layers.GlobalAvgPool2d():
                options = {"data_format": "channels_last", "keepdims": True}
                return self._apply(_GLOBAL_POOLS[node.layer.kind], node, _CHANNELS_LAST, options)
            case layers.Softmax(axis) if _axis(held, axis) != -1:
                return self._apply("Softmax", node, held.axes, {"axis": _axis(held, axis)})
            case layers.Softmax(axis) | layers.LogSoftmax(axis):
                return self._activation(node, self._ending_in(x, axis))
            case layers.ReLU() | layers.Sigmoid() | layers.Tanh():
                return self._activation(node, held.axes)
            case layers.Log() | layers.Add():
                return self._apply(node.layer.kind, node, held.axes, {})
            case layers.Dropout(rate):
                return self._apply("Dropout", node, held.axes, {"rate": rate})
            case layers.Concat(axis):
                return self._apply("Concatenate", node, held.axes, {"axis": _axis(held, axis)})
            case layers.Transpose(order):
                return _Held(held.layer, tuple(map(order.index, held.axes)))
            case layers.Reshape(shape):
                return self._reshaped("Reshape", node, {"target_shape": shape})
            case layers.Flatten():
                return self._flatten(node, held)
        raise InteropError(f"layer {node.name!r} ({node.layer.kind}): Keras has no such layer")

    def _window(self, node: Node, window: layers.Window) -> _Held:
        made = [self._arranged(node.inputs[0], _CHANNELS_LAST)]
        channels, height, width = node.inputs[0].shape
        for part in windows.parts(window, (height, width)):
            channels = channels if part.suffix else node.output.shape[0]
            name, shape = node.name + part.suffix, (*part.size, channels)
            inputs = [made[i] for i in part.sources]
            made.append(self._append(part.kind, name, part.options, inputs, shape, "float32"))
            if part.kind == "Conv2D":
                made[-1].weights = _with_bias(node.weights["weight"].transpose(2, 3, 1, 0), node)
        return _Held(made[-1], _CHANNELS_LAST)

    def _activation(self, node: Node, axes: Axes) -> _Held:
        """One that came out of a Dense or Conv2D, as its name shows, goes back in."""
        name, x = _ACTIVATION_NAMES[node.layer.kind], node.inputs[0]
        held = self._held[x]
        if (
            (held.layer.name, held.axes, self._uses[x]) == (x.name, axes, 1)
            and held.layer.options.get("activation") == "linear"
            and node.name == f"{x.name}_{name}"
        ):
            held.layer.options["activation"] = name
            return held
        return self._apply("Activation", node, axes, {"activation": name})

    def _flatten(self, node: Node, held: _Held) -> _Held:
        """If only Dense layers see its order, their rows move instead of the values."""
        options = {"data_format": "channels_last"}
        if node.output in self._order_matters:
            return self._reshaped("Flatten", node, options)
        places = np.arange(node.output.shape[0]).reshape(1, *node.inputs[0].shape)
        self._columns[node.output] = places.transpose(held.axes).reshape(-1)
        return self._add("Flatten", node.output, (0, 1), [held.layer], options)

    def _reshaped(
        self, kind: str, node: Node, options: dict[str, Any], weights: Any = None
    ) -> _Held:
        """For a layer that changes the number of axes, and so needs values in their own order."""
        x, held = node.inputs[0], self._held[node.inputs[0]]
        moved = [axis for axis in held.axes[1:] if x.shape[axis - 1] > 1]
        is_in_order = node.layer.rearranges and moved == sorted(moved)
        source = held.layer if is_in_order else self._arranged(x, _natural(x))
        return self._add(kind, node.output, _natural(node.output), [source], options, weights)

    def _apply(
        self, kind: str, node: Node, axes: Axes, options: dict[str, Any], weights: Any = None
    ) -> _Held:
        inputs = [self._arranged(x, axes) for x in node.inputs]
        return self._add(kind, node.output, axes, inputs, options, weights)

    def _ending_in(self, x: Value, last: int) -> Axes:
        return (*(axis for axis in self._held[x].axes if axis != last), last)

    def _arranged(self, x: Value, axes: Axes) -> KerasLayer:
        held = self._held[x]
        if axes == held.axes:
            return held.layer
        order = tuple(map(held.axes.index, axes))
        if (held.layer, order) not in self._permuted:
            name, options = f"{held.layer.name}_permuted", {"dims": order[1:]}
            permute = self._append("Permute", name, options, [held.layer], _shape(x, axes), x.dtype)
            self._permuted[held.layer, order] = permute
        return self._permuted[held.layer, order]

    def _add(
        self,
        kind: str,
        value: Value,
        axes: Axes,
        inputs: list[KerasLayer],
        options: dict[str, Any],
        weights: dict[str, Array] | None = None,
    ) -> _Held:
        layer = self._append(kind, value.name, options, inputs, _shape(value, axes), value.dtype)
        layer.weights = weights or {}
        return _Held(layer, axes)

    def _append(self, *fields: Any) -> KerasLayer:
        self._layers.append(KerasLayer(*fields))
        return self._layers[-1]


def _natural(x: Value) -> Axes:
    return tuple(range(len(x.shape) + 1))


def _shape(x: Value, axes: Axes) -> Shape:
    return tuple(x.shape[axis - 1] for axis in axes[1:])


def _axis(held: _Held, axis: int) -> int:
    return -1 if held.axes[-1] == axis else held.axes.index(axis)


def _with_bias(kernel: Array, node: Node) -> dict[str, Array]:
    return {"kernel": kernel, **{k: v for k, v in node.weights.items() if k == "bias"}}


def _fit(name: str) -> str:
    """A name that every backend takes, and that Keras will not give to a `Pad`."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", name).lstrip("_-") or "layer"
    return f"layer_{name}" if re.fullmatch(r"pad(_\d+)?", name) else name
