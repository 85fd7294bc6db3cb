"""How far a model's values may be from another's, judged by their own scale.

No fixed tolerance will do: a softmax over thousands of moves has no value above it, and a sum of
large terms rounds by more. So each value may be off by a small share of how much it varies from
example to example, and by what rounding does to it, which is measured.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from interop.models import layers
from interop.models.graph import Model
from interop.models.layers import Array, Layer, Shape, Weights

SHARE = 1e-4
"""Of a value's range over the examples."""
_NUDGE = np.float32(2**-19)
"""16 steps of float32. Frameworks add in different orders, which moves a sum by a few."""
_UNDERFLOW = 1e-36
"""Some frameworks take the smallest numbers for 0."""
_LEAST_CHANGES = 4


class Gap(NamedTuple):
    largest: float
    """The absolute error. It is infinite for a NaN or an infinity on one side only."""
    close: bool


def gap(found: Array, wanted: Array, atol: float | Array = 0, rtol: float = 0) -> Gap:
    if found.shape != wanted.shape:
        return Gap(math.inf, False)
    a, b = found.astype(np.float64), wanted.astype(np.float64)
    with np.errstate(invalid="ignore"):
        errors = np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, np.abs(a - b))
    errors[np.isnan(errors)] = math.inf
    allowed = atol + rtol * np.where(np.isfinite(b), np.abs(b), 0)
    return Gap(float(errors.max(initial=0)), bool((errors <= allowed).all()))


@dataclass(frozen=True)
class Reading:
    """One layer's values for a batch."""

    values: Array
    rounding: Array
    """How far rounding can move them, in the shape of one example."""

    @property
    def range(self) -> Array:
        """Of each value over the examples."""
        finite = _finite(self.values)
        return np.nan_to_num(np.fmax.reduce(finite) - np.fmin.reduce(finite))

    @property
    def allowed(self) -> Array:
        return SHARE * self.range + self.rounding

    @property
    def is_telling(self) -> bool:
        """Whether the values vary so much that no unrelated model would come close by chance.

        A wide range is not enough: a saturated tanh gives only -1 and 1.
        """
        changes = np.diff(np.sort(_finite(self.values), axis=0), axis=0)
        return int((changes > 2 * self.allowed).sum()) >= _LEAST_CHANGES

    def gap_to(self, found: Array) -> Gap:
        return gap(found, self.values, self.allowed)


def measure(
    model: Model, inputs: Sequence[Array], names: Collection[str] | None = None
) -> dict[str, Reading]:
    """The readings of these inputs and layers, or of all."""
    random = np.random.default_rng(0)
    rough = replace(
        model, nodes=tuple(replace(node, layer=_Rough(node.layer, random)) for node in model.nodes)
    )
    readings = {}
    traces = zip(model.trace(*inputs), rough.trace(*inputs), strict=True)
    for (name, values), (_, nudged) in traces:
        if names is None or name in names:
            moved = np.nan_to_num(np.abs(_finite(nudged) - _finite(values)))
            readings[name] = Reading(values, moved.max(axis=0) + _UNDERFLOW)
    return readings


def measure_outputs(model: Model, inputs: Sequence[Array]) -> dict[str, Reading]:
    readings = measure(model, inputs, {value.name for value in model.outputs.values()})
    return {name: readings[value.name] for name, value in model.outputs.items()}


def _finite(values: Array) -> Array:
    """As float64, with NaN for an infinity."""
    return np.where(np.isfinite(values), values.astype(np.float64), np.nan)


@dataclass(frozen=True)
class _Rough(Layer):
    """A layer that rounds worse than any framework does."""

    layer: Layer
    random: "np.random.Generator"

    def infer(self, *shapes: Shape) -> Shape:
        return self.layer.infer(*shapes)

    def run(self, weights: Weights, *inputs: Array) -> Array:
        layer = self.layer
        if layer.rearranges or isinstance(layer, layers.Concat | layers.Dropout | layers.Embedding):
            return layer.run(weights, *inputs)
        # Twice as far as the result, so that the two cannot cancel.
        result = layer.run(weights, *(self._nudged(x, 2 * np.abs(x)) for x in inputs))
        scale = np.abs(result)
        if isinstance(layer, layers.Sigmoid | layers.Log | layers.LogSoftmax):
            scale += 1  # Near 0, these are only as exact as the numbers near 1 that they come from.
        elif isinstance(layer, layers.ReLU):  # What barely passes is as rough as what does not.
            reach = np.abs(inputs[0]).max(axis=0)
            scale = np.where(inputs[0] > -_NUDGE * reach, reach, 0)
        terms = inputs[0].size // max(result.size, 1)
        if isinstance(layer, layers.Softmax | layers.LogSoftmax):
            terms = result.shape[layer.axis]
        return self._nudged(result, scale * max(1, math.sqrt(terms) / 4))  # A long sum drifts.

    def _nudged(self, values: Array, scale: Array) -> Array:
        signs = self.random.integers(2, size=values.shape, dtype=np.int8) * 2 - 1
        return np.where(np.isfinite(values), values + _NUDGE * signs * scale, values)
