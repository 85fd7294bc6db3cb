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

from interop.models.body import Body, Operands
from interop.models.feeding import accepted, session_for, values_of
from interop.models.graph import Model, Node
from interop.models.layers import Dropout, Embedding, Layer
from interop.models.layers.base import Inputs, Result, given
from interop.models.layers.operators import MOVES
from interop.models.values import BATCH, Array, Value, factors

SHARE = 1e-4
"""Of a value's range over the examples."""
_NUDGE = 2.0**-19
"""16 steps of float32. Frameworks add in different orders, which moves a sum by a few."""
_UNDERFLOW = 1e-36
"""Some frameworks take the smallest numbers for 0."""
_LEAST_CHANGES = 4
_EXACT = MOVES | {"Cast", "Ceil", "Floor", "OneHot", "Range", "Round", "Sign"}
_ARITHMETIC = ("Add", "Sub", "Mul", "Div", "Neg")
"""Exact on whole numbers, which is what masks, indices and sizes are."""
_NEAR_ONE = (
    *("Sigmoid", "Log", "LogSoftmax", "LogSigmoid", "Softplus", "ELU", "CELU", "SELU", "Erf"),
    *("Hardsigmoid", "SteepHardsigmoid", "LSTM", "GRU"),
)
"""Near 0, these are only as exact as the numbers near 1 that they come from."""
_GATED = ("GELU", "TanhGELU", "SiLU", "Mish", "Hardswish", "Tanhshrink")
"""Their input times such a number."""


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
    axis: int | None = 0
    """That of the batch. Without one, each value stands for an example."""

    @property
    def examples(self) -> Array:
        return _by_example(self.values, self.axis)

    @property
    def range(self) -> Array:
        """Of each value over the examples."""
        finite = _finite(self.examples)
        highest, lowest = (end.reduce(finite, initial=np.nan) for end in (np.fmax, np.fmin))
        return np.nan_to_num(highest - lowest)

    @property
    def allowed(self) -> Array:
        return SHARE * self.range + self.rounding

    @property
    def is_telling(self) -> bool:
        """Whether the values vary so much that no unrelated model would come close by chance.

        A wide range is not enough: a saturated tanh gives only -1 and 1.
        """
        changes = np.diff(np.sort(_finite(self.examples), axis=0), axis=0)
        return int((changes > 2 * self.allowed).sum()) >= _LEAST_CHANGES

    def gap_to(self, found: Array) -> Gap:
        if found.shape != self.values.shape:
            return Gap(math.inf, False)
        allowed = self.allowed if self.values.dtype.kind == "f" else 0
        return gap(_by_example(found, self.axis), self.examples, allowed)


def measure(
    model: Model, inputs: Sequence[Array], names: Collection[str] | None = None
) -> dict[str, Reading]:
    """The readings of these inputs and layers, or of all."""
    wanted = [x for x in (*model.inputs, *model.makers) if names is None or x.name in names]
    rough = replace(model, nodes=tuple(map(_roughened, model.nodes, range(len(model.nodes)))))
    exact, readings = values_of(model, inputs, wanted), {}
    feed = {
        x.name: array for x, array in zip(model.inputs, accepted(model, inputs)[0], strict=True)
    }
    runs = exact, session_for(rough, wanted).run(feed)
    for value, values, nudged in zip(wanted, *runs, strict=True):
        axis = next((at for at, n in enumerate(value.shape) if BATCH in factors([n])[1]), None)
        moved = _by_example(np.nan_to_num(np.abs(_finite(nudged) - _finite(values))), axis)
        readings[value.name] = Reading(values, moved.max(axis=0, initial=0) + _UNDERFLOW, axis)
    return readings


def measure_outputs(model: Model, inputs: Sequence[Array]) -> dict[str, Reading]:
    readings = measure(model, inputs, {value.name for value in model.outputs.values()})
    return {name: readings[value.name] for name, value in model.outputs.items()}


def _by_example(values: Array, axis: int | None) -> Array:
    return np.ravel(values) if axis is None else np.moveaxis(values, axis, 0)


def _finite(values: Array) -> Array:
    """As float64, with NaN for an infinity."""
    return np.where(np.isfinite(values), values.astype(np.float64), np.nan)


def _roughened(node: Node, seed: int) -> Node:
    is_exact = node.layer.kind in _EXACT or isinstance(node.layer, Dropout | Embedding)
    if is_exact or node.output.dtype != "float32":
        return node
    return replace(node, layer=_Rough(node, seed))


@dataclass(frozen=True)
class _Rough(Layer):
    """A node that rounds worse than any framework does."""

    node: Node
    seed: int

    def infer(self, inputs: Inputs) -> list[Result]:
        return self.node.layer.infer(inputs)

    def body(self, b: Body, inputs: Inputs, weights: Operands) -> list[str]:
        node, rough = self.node, list(inputs)
        for at, x in enumerate(inputs[: 1 if node.layer.kind == "Resize" else None]):
            if x and x.dtype == "float32" and node.inputs[at] in node.sources:
                # Twice as far as the result, so that the two cannot cancel.
                rough[at] = replace(x, name=self._nudged(b, x.name, b.Mul(b.Abs(x), 2.0)))
        return [
            self._nudged(b, y, self._scale(b, given(inputs, 0), y))
            if value.dtype == "float32"
            else y
            for y, value in zip(node.layer.body(b, rough, weights), node.outputs, strict=True)
        ]

    def _scale(self, b: Body, x: Value, y: str) -> str:
        layer, scale = self.node.layer, b.Abs(y)
        if layer.kind in _NEAR_ONE:
            scale = b.Add(scale, 1.0)
        elif layer.kind in _GATED:
            scale = b.Abs(x)
        elif layer.kind in ("ReLU", "ReLU6") and x.rank:
            reach = b.ReduceMax(b.Abs(x), [0])  # What barely passes is as rough as what does not.
            scale = b.Where(b.Greater(x, b.Mul(reach, -_NUDGE)), reach, 0.0)
        terms = b.Div(b.Size(x), b.Max(b.Size(y), 1))
        if layer.kind in ("Softmax", "LogSoftmax"):
            terms = b.Gather(b.Shape(x), layer.options["axis"])
        drift = b.Div(b.Sqrt(b.Cast(terms, to="float32")), 4.0)  # That of a long sum.
        return b.Mul(scale, b.Max(drift, 1.0))

    def _nudged(self, b: Body, x: str, scale: str) -> str:
        seed = float((self.seed * 1009 + len(b.nodes)) * 7919 % (1 << 24))
        signs = b.Sign(b.RandomUniformLike(x, low=-1.0, high=1.0, seed=seed))
        stays = b.Equal(b.Round(x), x) if self.node.layer.kind in _ARITHMETIC else b.IsInf(x)
        return b.Where(stays, x, b.Add(x, b.Mul(b.Mul(signs, _NUDGE), scale)))
