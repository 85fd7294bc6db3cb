"""Operators that take indices. ONNX's may be negative or int32, and libtorch's may not."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from interop.formats.common.lowering.context import Lowering, Rule
from interop.formats.common.lowering.terms import Tensor, Whole, where
from interop.models.graph import Node
from interop.models.layers.base import given
from interop.models.refusals import require
from interop.models.values import Value, constant_of

_SCATTERS = {
    "none": "scatter",
    "add": "scatter_add",
    "mul": "scatter_prod",
    "max": "scatter_amax",
    "min": "scatter_amin",
}


def looked_up(x: Tensor, axis: int, indices: Tensor, shape: Sequence[Whole]) -> Tensor:
    """With the axes of the indices, whose `shape` is given, in the place of `axis`."""
    if len(shape) == 1:
        return x.then("index_select", axis, indices)
    rows = x.then("index_select", axis, indices.reshape(-1))
    return rows.then("unflatten", axis, tuple(shape)) if shape else rows.then("squeeze", axis)


def _long(low: Lowering, value: Value) -> Tensor:
    return low.tensor(value) if value.dtype == "int64" else low.tensor(value).cast("int64")


def _from_start(low: Lowering, indices: Tensor, size: Whole) -> Tensor:
    indices = low.let("indices", indices)
    return where(indices < 0, indices + size, indices)


def _indices(low: Lowering, node: Node, axis: int) -> Tensor:
    value = given(node.inputs, 1)
    if (known := constant_of(value)) is not None and (known >= 0).all():
        return _long(low, value)
    return _from_start(low, _long(low, value), low.size(node.input, axis))


def _gather(low: Lowering, node: Node) -> Tensor:
    axis, indices = node.layer.options["axis"], given(node.inputs, 1)
    numbers, places = low.followed(node.input), constant_of(indices)
    if numbers is not None and places is not None:
        low.follow(np.take(numbers, places, axis))
    if not indices.rank and low.followed(indices) is not None:
        return low.input().then("select", axis, *low.numbers(1))
    return looked_up(low.input(), axis, _indices(low, node, axis), low.sizes(indices))


def _gather_elements(low: Lowering, node: Node) -> Tensor:
    axis = node.layer.options["axis"]
    return low.input().then("gather", axis, _indices(low, node, axis))


def _rows(low: Lowering, node: Node, batch_axes: int) -> tuple[Tensor, Tensor]:
    """The input with the indexed axes as one, and the row in that for each tuple of indices."""
    indices, sizes = given(node.inputs, 1), low.sizes(node.input)
    depth = batch_axes + indices.size(-1)
    require(depth > batch_axes, "its tuples of indices are empty")
    rows, batches = None, list[Any](sizes[:batch_axes])
    if batches:
        ones = [1] * (indices.rank - 1 - batch_axes)
        rows = low.arange(math.prod(batches)).reshape(*batches, *ones)
    for at, size in enumerate(sizes[batch_axes:depth]):
        place = _from_start(low, low.input(1).then("select", indices.rank - 1, at), size)
        rows = rows * size + place if rows else place
    assert rows
    return low.input().then("flatten", 0, depth - 1), rows


def _gather_nd(low: Lowering, node: Node) -> Tensor:
    table, rows = _rows(low, node, node.layer.options["batch_dims"])
    return looked_up(table, 0, rows, low.sizes(given(node.inputs, 1))[:-1])


def _scatter(node: Node) -> str:
    reduction = node.layer.options["reduction"]
    require(reduction in _SCATTERS, f"reduction={reduction!r} is not supported")
    return _SCATTERS[reduction]


def _scatter_elements(low: Lowering, node: Node) -> Tensor:
    axis = node.layer.options["axis"]
    return low.input().then(_scatter(node), axis, _indices(low, node, axis), low.input(2))


def _scatter_nd(low: Lowering, node: Node) -> Tensor:
    (table, rows), sizes = _rows(low, node, 0), low.sizes(node.input)
    rest = sizes[given(node.inputs, 1).size(-1) :]
    places = rows.reshape(-1, *[1] * len(rest)).then("expand", (-1, *rest))
    return table.then(_scatter(node), 0, places, low.input(2).reshape(-1, *rest)).reshape(*sizes)


def _one_hot(low: Lowering, node: Node) -> Tensor:
    axis, [depth] = node.output.axis(node.layer.options["axis"]), low.numbers(1)
    indices = _from_start(low, _long(low, node.input), depth).then("unsqueeze", axis)
    places = low.arange(depth).reshape(-1, *[1] * (node.input.rank - axis))
    off, on = (low.input(2).then("select", 0, at) for at in (0, 1))
    return where(indices.combine("eq", places), on, off)


def _reverse_sequence(low: Lowering, node: Node) -> Tensor:
    x, options = node.input, node.layer.options

    def along(vector: Tensor, axis: int) -> Tensor:
        return vector.reshape(*(-1 if at == axis else 1 for at in range(x.rank)))

    time = options["time_axis"]
    steps = low.let("steps", along(low.arange(low.size(x, time)), time))
    lengths = low.let("lengths", along(low.input(1), options["batch_axis"]))
    places = where(steps < lengths, lengths - 1 - steps, steps)
    return low.input().then("gather", time, places.then("expand", tuple(low.sizes(x))))


OPERATORS: dict[str, Rule] = {
    "Gather": _gather,
    "GatherElements": _gather_elements,
    "GatherND": _gather_nd,
    "OneHot": _one_hot,
    "ReverseSequence": _reverse_sequence,
    "ScatterElements": _scatter_elements,
    "ScatterND": _scatter_nd,
}
