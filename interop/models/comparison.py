"""Whether two models compute the same, judged on seeded or given inputs."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from interop.models.examples import index_limits, seeded_inputs
from interop.models.graph import Model, Node, require_alike
from interop.models.layers import Dropout
from interop.models.refusals import require
from interop.models.tolerance import Gap, Reading, gap, measure, measure_outputs
from interop.models.values import Array, Value, Weight, may_equal, shape_text

Judge = Callable[[Reading, Reading], Gap]
Readings = Mapping[str, Reading]


@dataclass
class Comparison:
    structure: list[str] = field(default_factory=list)
    """How the inputs or outputs differ in number or shape."""
    outputs: dict[str, Gap] = field(default_factory=dict)
    unproven: list[str] = field(default_factory=list)
    """The outputs that agree, but would do so for unrelated models too."""
    layers: tuple[str | None, str | None] = (None, None)
    """In each model, the first layer whose values the other does not reach, then or later."""
    notes: list[str] = field(default_factory=list)

    @property
    def differs(self) -> bool:
        return bool(self.structure) or not all(each.close for each in self.outputs.values())

    @property
    def equal(self) -> bool:
        return not (self.differs or self.unproven)


def too_steady(output: str) -> str:
    return f"output {output!r} varies too little on the examples to prove anything"


def require_numbers(outputs: Readings) -> None:
    for name, reading in outputs.items():
        require(
            not np.isnan(reading.values).all(),
            f"the output {name!r} is NaN for every input, so agreement would prove nothing",
        )


def compare(
    a: Model,
    b: Model,
    atol: float | None = None,
    rtol: float | None = None,
    seed: int = 0,
    inputs: list[Array] | None = None,
) -> Comparison:
    """Inputs are paired by position. So are outputs, unless both models have the same names.

    Without a tolerance, each value is judged by its own scale. With one, the other is 0.
    """
    stated = None if atol is None and rtol is None else (atol or 0, rtol or 0)
    require(all(x >= 0 for x in stated or ()), f"expected tolerances from 0, found {stated}")
    require_alike("A takes", a.encoding, "B takes", b.encoding)
    if a.outputs.keys() == b.outputs.keys():
        b = b.with_outputs(list(a.outputs))
    if structure := _unlike_structure(a, b):
        return Comparison(structure)
    inputs, judge = inputs or seeded_inputs(a, b, seed=seed), partial(_gap, stated)
    ours, theirs = (measure_outputs(model, inputs) for model in (a, b))
    pairs = dict(zip(ours, zip(ours.values(), theirs.values(), strict=True), strict=True))
    result = Comparison(outputs={name: judge(*pair) for name, pair in pairs.items()})
    if result.differs:
        left, right = measure(a, inputs), measure(b, inputs)
        differs = [not each.close for each in result.outputs.values()]
        result.layers = (
            _first_astray(a, differs, left, right, judge),
            _first_astray(b, differs, right, left, judge),
        )
        return result
    require_numbers(ours)
    steady = [name for name, pair in pairs.items() if not _joint(*pair).is_telling]
    if steady:
        left, right = measure(a, inputs), measure(b, inputs)
        ends = dict(zip(a.outputs, b.outputs.values(), strict=True))
        for name in steady:
            if _come_from_the_same(a, b, (a.outputs[name], ends[name]), left, right, judge):
                result.notes.append(f"{too_steady(name)}, so the layers before it were compared")
            else:
                result.unproven.append(name)
    result.notes += [
        f"the tolerance is wider than output {name!r} varies, so unrelated models could pass too"
        for name, (_, reading) in pairs.items()
        if stated and name not in steady and _admits_a_constant(reading.examples, *stated)
    ]
    return result


def _gap(stated: tuple[float, float] | None, a: Reading, b: Reading) -> Gap:
    if stated or a.values.shape != b.values.shape:
        return gap(a.values, b.values, *stated or ())
    return _joint(a, b).gap_to(a.values)


def _joint(a: Reading, b: Reading) -> Reading:
    """Either model may be the one that rounds worse."""
    if a.axis != b.axis:
        return replace(b, rounding=np.maximum(a.rounding.max(initial=0), b.rounding))
    return replace(b, rounding=np.maximum(a.rounding, b.rounding))


def _admits_a_constant(values: Array, atol: float, rtol: float) -> bool:
    with np.errstate(all="ignore"):
        return gap(np.broadcast_to(values.mean(axis=0), values.shape), values, atol, rtol).close


def _unlike_structure(a: Model, b: Model) -> list[str]:
    takes = [list(model.inputs) for model in (a, b)]
    gives = [list(model.outputs.values()) for model in (a, b)]
    return [
        f"the {noun} are {_shapes(left)} in A and {_shapes(right)} in B"
        for noun, (left, right) in (("inputs", takes), ("outputs", gives))
        if len(left) != len(right)
        or not all(may_equal(x.shape, y.shape) for x, y in zip(left, right, strict=True))
    ] or [
        f"input {value.name!r} takes indices below {left:,} in A and {right:,} in B"
        for value, left, right in zip(a.inputs, index_limits(a), index_limits(b), strict=True)
        if left != right and max(left, right) < math.inf
    ]


def _shapes(values: Iterable[Value]) -> str:
    return ", ".join(shape_text(value.shape) for value in values)


def _come_from_the_same(
    a: Model, b: Model, ends: tuple[Value, Value], left: Readings, right: Readings, judge: Judge
) -> bool:
    """Whether identical layers make `ends` from the inputs, or from telling values that agree."""
    pending, seen = [ends], set()
    while pending:
        if (pair := pending.pop()) in seen:
            continue
        seen.add(pair)
        x, y = pair
        readings = left[x.name], right[y.name]
        if judge(*readings).close and _joint(*readings).is_telling:
            continue
        ours, theirs = a.makers.get(x), b.makers.get(y)
        if ours and isinstance(ours.layer, Dropout):
            pending.append((ours.input, y))
        elif theirs and isinstance(theirs.layer, Dropout):
            pending.append((x, theirs.input))
        elif ours and theirs and _identical(ours, theirs):
            if ours.outputs.index(x) != theirs.outputs.index(y):
                return False
            pending += zip(ours.sources, theirs.sources, strict=True)
        elif pair not in zip(a.inputs, b.inputs, strict=True):
            return False
    return True


def _identical(a: Node, b: Node) -> bool:
    forms = [(n.layer, [(x is None, isinstance(x, Weight)) for x in n.inputs]) for n in (a, b)]
    return forms[0] == forms[1] and all(
        np.array_equal(ours.values, theirs.values, equal_nan=True)
        for ours, theirs in zip(a.held, b.held, strict=True)
    )


def _first_astray(
    model: Model, differs: list[bool], own: Readings, other: Readings, judge: Judge
) -> str | None:
    """Layers are matched by their values, since a conversion may rename, fuse or transpose them.

    The search goes back from the outputs that differ, and stops wherever the models agree.
    """

    def agree(x: Reading, y: Reading) -> bool:
        if (x.values.shape, x.axis) != (y.values.shape, y.axis):
            x, y = _in_any_layout(x), _in_any_layout(y)
        return judge(_first_few(x), _first_few(y)).close and judge(x, y).close

    astray = {v.name for v, bad in zip(model.outputs.values(), differs, strict=True) if bad}
    first = None
    for node in reversed(model.nodes):
        if any(
            not any(y.values.size == x.values.size and agree(x, y) for y in other.values())
            for x in (own[value.name] for value in node.outputs if value.name in astray)
        ):
            astray.update(value.name for value in node.sources)
            first = node.name
    return first


def _in_any_layout(reading: Reading) -> Reading:
    some = reading.values[None] if reading.axis is None else reading.examples[:2]
    values = np.sort(some.reshape(len(some), -1))
    return Reading(values, np.full(values.shape[1], reading.rounding.max(initial=0)))


def _first_few(reading: Reading) -> Reading:
    corner = (slice(2),) * reading.rounding.ndim
    return Reading(reading.examples[:, *corner], reading.rounding[corner])
