"""The steps of a whole layer. Most are those of its own `body`."""

import itertools
import math
from collections.abc import Sequence
from functools import reduce, singledispatch
from typing import Any

import numpy as np

from interop.formats.dl4j.network.programs.program import Program
from interop.models import layers
from interop.models.body import Operand, Operands
from interop.models.layers import Layer
from interop.models.values import Value

_END = 2**31 - 1
_LOWEST = float(np.finfo(np.float32).min)


@singledispatch
def spell(layer: Layer, b: Program, inputs: Sequence[Any], weights: Operands) -> list[str]:
    return layer.body(b, inputs, weights)


@spell.register
def _operator(layer: layers.Operator, b: Program, inputs: Any, weights: Operands) -> list[str]:
    return b.several(layer.outputs, layer.kind, *inputs, **layer.attributes)


@spell.register
def _dropout(layer: layers.Dropout, b: Program, inputs: Any, weights: Operands) -> list[str]:
    return [b.step("Dropout", *inputs, **layer.options)]


@spell.register
def _embedding(layer: layers.Embedding, b: Program, inputs: Any, weights: Operands) -> list[str]:
    [rows] = layer.body(b, inputs, weights)
    if layer.padding_idx is None:
        return [rows]
    is_padding = b.Equal(b.Cast(inputs[0], to="int64"), layer.padding_idx)
    return [b.Where(b.Unsqueeze(is_padding, [-1]), b.Detach(rows), rows)]


@spell.register
def _convolution(layer: layers.Conv, b: Program, inputs: Any, weights: Operands) -> list[str]:
    cells = _cells(b, layer, layer.padded(b, inputs[0], 0.0), layer.stride)
    return [_weighted(b, layer, cells, weights["weight"], weights.get("bias"))]


@spell.register
def _transposed(layer: layers.ConvTranspose, b: Program, inputs: Any, weights: Any) -> list[str]:
    """A plain convolution, with the kernel reversed, of the input with zeros between its cells."""
    [x] = inputs
    for axis, step in enumerate(layer.stride, 2):
        x = b.Spread(x, axis=axis, step=step)
    starts, ends = np.subtract(layer.reach, 1) - np.transpose(layer.sides)
    x = b.Pad(x, np.array([0, 0, *starts, 0, 0, *(ends + layer.output_padding)]))
    shape = [layer.groups, layer.in_channels // layer.groups, -1, math.prod(layer.kernel_size)]
    kernel = b.Transpose(b.Reshape(weights["weight"], shape), perm=[0, 2, 1, 3])
    cells = _cells(b, layer, x, [1] * layer.rank)[::-1]
    return [_weighted(b, layer, cells, kernel, weights.get("bias"))]


@spell.register
def _max_pool(layer: layers.MaxPool, b: Program, inputs: Any, weights: Operands) -> list[str]:
    """The first of equal cells wins, and so gets the gradient."""
    [x] = inputs
    cells = _pooled(b, layer, x, layer.padded(b, x, _LOWEST), _LOWEST)
    return [reduce(lambda best, cell: b.Where(b.Greater(cell, best), cell, best), cells)]


@spell.register
def _average_pool(layer: layers.AvgPool, b: Program, inputs: Any, weights: Operands) -> list[str]:
    [x] = inputs
    ones = b.Expand(1.0, b.Concat([1, 1], b.Shape(x, start=2), axis=0))
    padded = layer.padded(b, x, 0.0), layer.padded(b, ones, float(layer.count_include_pad))
    return [b.Div(*(b.Sum(*_pooled(b, layer, x, each, 0.0)) for each in padded))]


def _pooled(
    b: Program, layer: layers.MaxPool | layers.AvgPool, x: Value, padded: str, fill: float
) -> list[str]:
    if layer.ceil_mode:
        counts = np.array(layer.shape(x)[2:])
        sizes = np.sum(layer.sides, axis=1) + [x.size(axis) for axis in range(2, x.rank)]
        overhang = (counts - 1) * layer.stride + layer.reach - sizes
        padded = b.Pad(padded, np.array([0] * (x.rank + 2) + [*overhang]), fill)
    return _cells(b, layer, padded, layer.stride)


def _cells(b: Program, layer: layers.Window, padded: str, stride: Sequence[int]) -> list[str]:
    """For each cell of the kernel, what it covers at every position."""
    axes, cells = list(range(2, 2 + layer.rank)), []
    for starts in itertools.product(*map(range, [0] * layer.rank, layer.reach, layer.dilation)):
        ends = [start + 1 - reach or _END for start, reach in zip(starts, layer.reach, strict=True)]
        cells.append(b.Slice(padded, starts, ends, axes, stride))
    return cells


def _weighted(
    b: Program,
    layer: layers.Conv | layers.ConvTranspose,
    cells: list[str],
    kernel: Operand,
    bias: Operand,
) -> str:
    inner = layer.in_channels // layer.groups * len(cells)
    columns = b.Reshape(b.join(cells, axis=2), [0, layer.groups, inner, -1])
    y = b.MatMul(b.Reshape(kernel, [layer.groups, -1, inner]), columns)
    y = b.Reshape(y, b.Concat([0, layer.out_channels], b.Shape(cells[0], start=2), axis=0))
    return b.Add(y, b.Reshape(bias, [-1] + [1] * layer.rank)) if bias else y
