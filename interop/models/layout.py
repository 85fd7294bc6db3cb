"""Reading a channels-last source without leaving a transpose around every layer.

A reader calls `add_along` for each layer that wants its channels first, and otherwise builds in
the source's own layout. `without_needless_transposes` then cancels what it can.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from interop.models.builder import Builder, Given
from interop.models.graph import Model, Node
from interop.models.layers import (
    ELEMENTWISE,
    REDUCTIONS,
    Activation,
    Dropout,
    Layer,
    Linear,
    Operator,
)
from interop.models.rewrite import Rewrite
from interop.models.values import Array, Value, Weight, constant_of, factors, is_fixed

_ALONG_AXIS = ("Concat", "Split", "Softmax", "LogSoftmax", "LpNormalization")


def add_along(
    builder: Builder,
    axis: int,
    name: str,
    layer: Layer,
    x: Value,
    weights: Given | None = None,
    frozen: bool | Collection[str] = False,
) -> Value:
    """`Builder.add` for a source whose channels are on `axis` (-1 for NHWC), before and after."""
    if (axis := x.axis(axis)) == 1:
        return builder.add(name, layer, x, weights=weights, frozen=frozen)
    there = [0, axis, *(other for other in range(1, x.rank) if other != axis)]
    x = builder.op(f"{name}_channels_first", "Transpose", x, perm=there)
    x = builder.add(name, layer, x, weights=weights, frozen=frozen)
    return builder.op(f"{name}_channels_last", "Transpose", x, perm=np.argsort(there))


def without_needless_transposes(model: Model, keep_weights: bool = False) -> Model:
    """The same function, with each transpose put off until a node needs it.

    One before Flatten and Linear becomes a new order of the Linear's columns, unless
    `keep_weights`.
    """
    return _Postponing(model, keep_weights).finish()


class _Owed(NamedTuple):
    """`value`, which is yet to be transposed by `axes`, in a node called `name`."""

    value: Value
    axes: tuple[int, ...]
    name: str = ""

    @property
    def is_settled(self) -> bool:
        return list(self.axes) == sorted(self.axes)

    @property
    def keeps_order(self) -> bool:
        """Whether the transpose moves only axes of size 1."""
        moved = [axis for axis in self.axes if self.value.shape[axis] != 1]
        return moved == sorted(moved)


class _Postponing(Rewrite):
    def __init__(self, model: Model, keep_weights: bool) -> None:
        super().__init__(model)
        self._owed: dict[Value, _Owed] = {}
        self._paid: dict[tuple[Value, tuple[int, ...]], Value] = {}
        self._columns: dict[Value, Array] = {}
        """For a flattened value, where each of its columns stood in the source's order."""
        self._order_matters = set(model.outputs.values())
        for node in reversed(model.nodes):
            passes_on = _is_alone(node) and node.output not in self._order_matters
            absorbs = (
                isinstance(node.layer, Linear) and len(model.takers[node.stored["weight"]]) == 1
            )
            if keep_weights or not (passes_on or absorbs):
                self._order_matters.update(node.sources)

    def new(self, value: Value) -> Value:
        return self._arranged(value, tuple(range(value.rank)))

    def visit(self, node: Node) -> Sequence[Value]:
        first, options = self._debt(node.input), node.layer.options
        if node.layer.kind == "Transpose":
            axes = tuple(first.axes[axis] for axis in options["perm"])
            self._owed[node.output] = _Owed(first.value, axes, node.name)
            return ()
        if (columns := self._columns.get(node.input)) is not None:
            if isinstance(node.layer, Linear):
                weight = node.stored["weight"]
                moved = replace(weight, values=weight.values.take(columns, axis=1))
                node = replace(node, stored={**node.stored, "weight": moved})
            else:
                self._columns[node.output] = columns
        debts = [self._debt(x) for x in node.sources if x.rank == node.output.rank]
        largest = max(debts, key=lambda debt: _bulk(debt.value), default=first)
        if self._passed(node, largest) or self._changed_rank(node, first):
            return ()
        return self._flattened(node, first) or super().visit(node)

    def _debt(self, value: Value) -> _Owed:
        return self._owed.get(value) or _Owed(super().new(value), tuple(range(value.rank)))

    def _arranged(self, value: Value, owing: tuple[int, ...]) -> Value:
        """`value` in the layout that still owes these axes. It may have fewer, to broadcast."""
        debt, order = self._debt(value), np.argsort(owing).tolist()
        extra = len(owing) - value.rank
        if extra and all(size == 1 for size in value.shape):
            return self.new(value)
        if extra:
            wide = self.builder.op(
                f"{value.name}_wide", "Unsqueeze", self.new(value), list(range(extra))
            )
            debt = _Owed(wide, tuple(range(len(owing))))
        axes = tuple(debt.axes[at] for at in order)
        if list(axes) == sorted(axes):
            return debt.value
        if (debt.value, axes) not in self._paid:
            name = debt.name or f"{debt.value.name}_transposed"
            self._paid[debt.value, axes] = self.builder.op(name, "Transpose", debt.value, perm=axes)
        return self._paid[debt.value, axes]

    def _passed(self, node: Node, debt: _Owed) -> bool:
        """Whether the node could work before the transpose. It has then been added so."""
        layer, axes, rank = node.layer, debt.axes, node.output.rank
        if debt.is_settled or len(axes) != rank:
            return False
        kind, order = layer.kind, np.argsort(axes)
        others: list[Any] = list(node.inputs[1:])
        constants = all(x is None or constant_of(x) is not None for x in others)
        if isinstance(layer, Dropout):
            layer = replace(layer, shared_axes=tuple(axes[axis] for axis in layer.shared_axes))
        elif not isinstance(layer, Operator):
            if not isinstance(layer, Activation):
                return False
        elif kind in ELEMENTWISE or kind == "Concat":
            others = [x and self._arranged(x, axes) for x in others]
        elif kind == "Pad" and constants and len(others) < 3:
            others[0] = np.reshape(node.constant(1), (2, rank))[:, order].ravel()
        elif kind == "Slice" and constants:
            cut = node.constant(3, range(len(node.constant(1))))
            others[2:3] = [[axes[axis] for axis in cut]]
        elif (
            kind == "Resize"
            and constants
            and len(others) == 2
            and not others[0]
            and "axes" not in layer.attributes
        ):
            others[1] = np.float32(node.constant(2))[order]  # type: ignore[index]
        elif kind in REDUCTIONS and constants and node.constant(1):
            others = [[axes[axis] for axis in node.constant(1)]]
        elif not (kind in _ALONG_AXIS and constants):
            return False
        x = self._arranged(node.input, axes)
        if isinstance(layer, Operator):
            options = layer.options
            if kind in _ALONG_AXIS:
                options["axis"] = axes[options["axis"]]
            made = self.builder.op_all(node.name, kind, layer.outputs, x, *others, **options)
        else:
            made = self.builder.add_all(node.name, layer, x)
        self._owed.update(
            {old: debt._replace(value=new) for old, new in zip(node.outputs, made, strict=True)}
        )
        return True

    def _changed_rank(self, node: Node, debt: _Owed) -> bool:
        """The same, for a node that drops axes."""
        kind = node.layer.kind
        if debt.is_settled or not (kind == "Squeeze" or kind in REDUCTIONS):
            return False
        if not (node.inputs[1:] and constant_of(node.inputs[1]) is not None and node.constant(1)):
            return False
        gone = [debt.axes[axis] for axis in node.constant(1)]
        kept = [axis for axis in debt.axes if axis not in gone]
        value = self.builder.op(node.name, kind, debt.value, gone, **node.layer.options)
        self._owed[node.output] = _Owed(value, tuple(map(sorted(kept).index, kept)), debt.name)
        return True

    def _flattened(self, node: Node, debt: _Owed) -> Sequence[Value]:
        """A Flatten or a Reshape, if it can do without the transpose."""
        kind, shape = node.layer.kind, node.input.shape
        if debt.is_settled or debt.axes[0] != 0:
            return ()
        if kind == "Reshape" and debt.keeps_order and isinstance(node.inputs[1], Weight):
            if 0 not in node.inputs[1].values[1:]:
                return self.builder.add_all(node.name, node.layer, debt.value, node.inputs[1])
        elif kind == "Flatten" and node.layer.options["axis"] == 1:
            if not debt.keeps_order:
                if node.output in self._order_matters or not is_fixed(shape[1:]):
                    return ()
                places = np.arange(node.output.size(1)).reshape(1, *map(int, shape[1:]))
                self._columns[node.output] = places.transpose(np.argsort(debt.axes)).ravel()
            return self.builder.add_all(node.name, node.layer, debt.value)
        return ()


def _is_alone(node: Node) -> bool:
    """Whether each output value depends on the one input value in its place, and nothing else."""
    return isinstance(node.layer, Activation | Dropout)


def _bulk(value: Value) -> tuple[int, int]:
    number, free = factors(value.shape)
    return free.total(), number
