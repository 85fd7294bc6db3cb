"""Reading a channels-last source without leaving a transpose around every layer.

A reader calls `add_along` for each layer that wants its channels first, and otherwise builds in
the source's own layout. `without_needless_transposes` then cancels what it can.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from interop.models.builder import Builder
from interop.models.graph import Model, Node, Value
from interop.models.layers import (
    Add,
    Concat,
    Elementwise,
    Flatten,
    Layer,
    Linear,
    LogSoftmax,
    Reshape,
    Softmax,
    Transpose,
)
from interop.models.layers.base import require_axis


def add_along(
    builder: Builder,
    axis: int,
    name: str,
    layer: Layer,
    x: Value,
    weights: Mapping[str, ArrayLike] | None = None,
) -> Value:
    """`Builder.add` for a source whose channels are on `axis` (-1 for NHWC), before and after."""
    rank = len(x.shape) + 1
    axis += rank * (axis < 0)
    require_axis(axis, x.shape)
    if axis == 1:
        return builder.add(name, layer, x, weights=weights)
    there = (0, axis, *(other for other in range(1, rank) if other != axis))
    x = builder.add(f"{name}_channels_first", Transpose(there), x)
    x = builder.add(name, layer, x, weights=weights)
    return builder.add(f"{name}_channels_last", Transpose(tuple(np.argsort(there))), x)


def without_needless_transposes(model: Model) -> Model:
    """The same function, with each transpose put off until a layer needs it.

    One before Flatten and Linear becomes a new order of the Linear's columns.
    """
    return _Rebuild(model).finish()


class _Owed(NamedTuple):
    """`value`, which is yet to be transposed by `axes`, in a layer called `name`."""

    value: Value
    axes: tuple[int, ...]
    name: str = ""


def _settled(value: Value) -> _Owed:
    return _Owed(value, tuple(range(len(value.shape) + 1)))


class _Rebuild:
    def __init__(self, model: Model) -> None:
        self._model, self._builder = model, Builder(model.name)
        self._owed = {
            value.name: _settled(self._builder.input(value.name, value.shape, value.dtype))
            for value in model.inputs
        }
        self._paid: dict[tuple[Value, tuple[int, ...]], Value] = {}
        self._columns: dict[str, ArrayLike] = {}
        """For a flattened value, where each of its columns stood in the source's order."""
        self._order_matters = Counter(value.name for value in model.outputs.values())
        for node in reversed(model.nodes):
            passes_on = isinstance(node.layer, Elementwise) and not self._order_matters[node.name]
            if not (passes_on or isinstance(node.layer, Linear)):
                self._order_matters.update(value.name for value in node.inputs)

    def finish(self) -> Model:
        for node in self._model.nodes:
            self._owed[node.name] = self._visit(node, [self._owed[v.name] for v in node.inputs])
        outputs = {name: self._pay(self._owed[v.name]) for name, v in self._model.outputs.items()}
        return replace(
            self._builder.finish(outputs), seed=self._model.seed, notes=self._model.notes
        )

    def _visit(self, node: Node, inputs: list[_Owed]) -> _Owed:
        layer, first = node.layer, inputs[0]
        columns = self._columns.get(node.inputs[0].name)
        if isinstance(layer, Transpose):
            return _Owed(first.value, tuple(first.axes[axis] for axis in layer.axes), node.name)
        if isinstance(layer, Elementwise | Add | Concat | Softmax | LogSoftmax):
            if isinstance(layer, Concat | Softmax | LogSoftmax):
                layer = replace(layer, axis=first.axes[layer.axis])
            if columns is not None:
                self._columns[node.name] = columns
            joined = (self._pay(each, first.axes) for each in inputs)
            return first._replace(value=self._builder.add(node.name, layer, *joined))
        if isinstance(layer, Flatten | Reshape) and _keeps_order(first):
            return _settled(self._builder.add(node.name, layer, first.value))
        if isinstance(layer, Flatten) and not self._order_matters[node.name]:
            places = np.arange(node.output.shape[0]).reshape(1, *node.inputs[0].shape)
            self._columns[node.name] = places.transpose(np.argsort(first.axes)).reshape(-1)
            return _settled(self._builder.add(node.name, layer, first.value))
        weights = dict(node.weights)
        if columns is not None:
            weights["weight"] = weights["weight"].take(np.asarray(columns), axis=1)
        paid = map(self._pay, inputs)
        return _settled(self._builder.add(node.name, layer, *paid, weights=weights))

    def _pay(self, owed: _Owed, still_owing: tuple[int, ...] | None = None) -> Value:
        axes = owed.axes
        if still_owing:
            axes = tuple(axes[i] for i in np.argsort(still_owing))
        if list(axes) == sorted(axes):
            return owed.value
        if (owed.value, axes) not in self._paid:
            name = owed.name or f"{owed.value.name}_transposed"
            self._paid[owed.value, axes] = self._builder.add(name, Transpose(axes), owed.value)
        return self._paid[owed.value, axes]


def _keeps_order(owed: _Owed) -> bool:
    """Whether the transpose moves only axes of size 1."""
    moved = [axis for axis in owed.axes[1:] if owed.value.shape[axis - 1] > 1]
    return moved == sorted(moved)
