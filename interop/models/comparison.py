"""Whether two models compute the same, judged on seeded inputs."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from interop.models.graph import Model, Value
from interop.models.layers import Array, Concat, Embedding, shape_text
from interop.models.refusals import require

ATOL = RTOL = 1e-4
"""Frameworks add float32 values in different orders, which moves them by about 1e-6."""
EXAMPLES = 8


class Gap(NamedTuple):
    largest: float
    """The absolute error. It is infinite for a NaN or an infinity on one side only."""
    close: bool


@dataclass
class Comparison:
    structure: list[str] = field(default_factory=list)
    """How the inputs or outputs differ in number or shape."""
    outputs: dict[str, Gap] = field(default_factory=dict)
    layers: tuple[str | None, str | None] = (None, None)
    """In each model, the first layer whose values the other does not reach, then or later."""

    @property
    def equal(self) -> bool:
        return not self.structure and all(each.close for each in self.outputs.values())


def gap(found: Array, wanted: Array, atol: float = ATOL, rtol: float = RTOL) -> Gap:
    if found.shape != wanted.shape:
        return Gap(math.inf, False)
    a, b = found.astype(np.float64), wanted.astype(np.float64)
    with np.errstate(invalid="ignore"):
        errors = np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, np.abs(a - b))
    errors[np.isnan(errors)] = math.inf
    allowed = atol + rtol * np.where(np.isfinite(b), np.abs(b), 0)
    return Gap(float(errors.max(initial=0)), bool((errors <= allowed).all()))


def seeded_inputs(*models: Model, seed: int = 0, count: int = EXAMPLES) -> list[Array]:
    """A batch that all these models take.

    Indices are valid for every Embedding. Other values are normal in half of the examples and
    between 0 and 1 in the rest, so that a Log has something to work on.
    """
    require(seed >= 0, f"expected a seed from 0, found {seed}")
    random, limits, inputs = np.random.default_rng(seed), list(map(_index_limits, models)), []
    for position, value in enumerate(models[0].inputs):
        shape = (count, *value.shape)
        rows = min(each[position] for each in limits)
        if rows < math.inf or any(model.inputs[position].dtype != "float32" for model in models):
            drawn: Array = random.integers(int(rows) if rows < math.inf else 100, size=shape)
        else:
            drawn = random.standard_normal(shape)
            drawn[::2] = random.uniform(0.01, 1, drawn[::2].shape)
        inputs.append(drawn.astype(value.dtype))
    return inputs


def require_numbers(model: Model, outputs: list[Array]) -> None:
    for name, values in zip(model.outputs, outputs, strict=True):
        require(
            not np.isnan(values).all(),
            f"the output {name!r} is NaN for every seeded input, so agreement would prove nothing",
        )


def compare(
    a: Model, b: Model, atol: float = ATOL, rtol: float = RTOL, seed: int = 0
) -> Comparison:
    """Inputs are paired by position. So are outputs, unless both models have the same names."""
    require(atol >= 0 and rtol >= 0, f"expected tolerances from 0, found {atol} and {rtol}")
    if a.outputs.keys() == b.outputs.keys():
        b = b.with_outputs(list(a.outputs))
    takes, gives = (
        [_shapes(m.inputs) for m in (a, b)],
        [_shapes(m.outputs.values()) for m in (a, b)],
    )
    result = Comparison(
        [
            f"the {noun} are {left} in A and {right} in B"
            for noun, (left, right) in (("inputs", takes), ("outputs", gives))
            if left != right
        ]
    )
    if result.structure:
        return result
    inputs = seeded_inputs(a, b, seed=seed)
    pairs = zip(a.outputs, found := a.run(*inputs), b.run(*inputs), strict=True)
    result.outputs = {name: gap(left, right, atol, rtol) for name, left, right in pairs}
    if result.equal:
        require_numbers(a, found)
        return result
    differs = [not each.close for each in result.outputs.values()]
    left, right = dict(a.trace(*inputs)), dict(b.trace(*inputs))
    result.layers = (
        _first_astray(a, differs, left, right, atol, rtol),
        _first_astray(b, differs, right, left, atol, rtol),
    )
    return result


def _shapes(values: Iterable[Value]) -> str:
    return ", ".join(shape_text(value.shape) for value in values)


def _index_limits(model: Model) -> list[float]:
    """For each input, the fewest rows of an Embedding that it reaches."""
    limits: dict[str, float] = defaultdict(lambda: math.inf)
    for node in reversed(model.nodes):
        passes_on = node.layer.rearranges or isinstance(node.layer, Concat)
        limit = limits[node.name] if passes_on else math.inf
        for value in node.inputs:
            own = node.layer.num_embeddings if isinstance(node.layer, Embedding) else limit
            limits[value.name] = min(limits[value.name], own)
    return [limits[value.name] for value in model.inputs]


def _first_astray(
    model: Model,
    differs: list[bool],
    own: dict[str, Array],
    other: dict[str, Array],
    atol: float,
    rtol: float,
) -> str | None:
    """Layers are matched by their values, since a conversion may rename, fuse or transpose them.

    The search goes back from the outputs that differ, and stops wherever the models agree.
    """

    def agree(x: Array, y: Array) -> bool:
        if x.shape != y.shape:
            x, y = np.sort(x[:2], axis=None), np.sort(y[:2], axis=None)
        return gap(x.flat[:64], y.flat[:64], atol, rtol).close and gap(x, y, atol, rtol).close

    astray = {v.name for v, bad in zip(model.outputs.values(), differs, strict=True) if bad}
    first = None
    for node in reversed(model.nodes):
        x = own[node.name]
        if node.name in astray and not any(
            y.size == x.size and agree(x, y) for y in other.values()
        ):
            astray.update(value.name for value in node.inputs)
            first = node.name
    return first
