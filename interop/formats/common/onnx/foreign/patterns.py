"""Finding formulas among operators, and what is stored among values."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from interop.models.graph import Node
from interop.models.layers import Operator
from interop.models.layers.base import Result
from interop.models.running import evaluate
from interop.models.values import Array, Value, Weight, constant_of, is_fixed

Pattern: TypeAlias = "str | float | tuple[Pattern, ...] | list[Pattern]"
"""A text is any value, the same wherever it recurs. A number is that constant. A tuple is a kind
of node and its first inputs, as in `("Mul", "x", ("Sigmoid", "x"))`. A list has alternatives."""

_RESHAPES = ("Reshape", "Squeeze", "Unsqueeze", "Flatten")
_MAX_STEPS = 8


@dataclass(frozen=True)
class Match:
    values: dict[str, Value] = field(default_factory=dict)
    nodes: tuple[Node, ...] = ()

    def __getitem__(self, name: str) -> Value:
        return self.values[name]


class Stored(NamedTuple):
    values: Array
    origin: Weight
    """The tensor that they come from; the first, if they come from several."""


class Formulas:
    def __init__(self, maker: Callable[[Value], Node | None]) -> None:
        self.maker = maker
        self._stored: dict[Value, Stored | None] = {}

    def match(self, pattern: Pattern, value: Value) -> Match | None:
        return next(self.matches(pattern, value), None)

    def matches(
        self, pattern: Pattern, value: Value | None, so_far: Match | None = None
    ) -> Iterator[Match]:
        found = so_far or Match()
        if value is None:
            return
        if isinstance(pattern, str):
            if found.values.get(pattern, value) == value:
                yield Match(found.values | {pattern: value}, found.nodes)
        elif isinstance(pattern, list):
            for each in pattern:
                yield from self.matches(each, value, found)
        elif not isinstance(pattern, tuple):
            if (number := number_of(value)) is not None and math.isclose(
                number, pattern, rel_tol=2e-7
            ):
                yield found
        elif (node := self.maker(value)) and node.layer.kind == pattern[0]:
            found = Match(found.values, (*found.nodes, node))
            if len(node.inputs) >= len(pattern) - 1:
                yield from self._all(pattern[1:], node.inputs, found)
            if pattern[0] in ("Add", "Mul", "And"):
                yield from self._all(pattern[1:], node.inputs[::-1], found)

    def _all(
        self, patterns: Sequence[Pattern], values: Sequence[Value | None], found: Match
    ) -> Iterator[Match]:
        if not patterns:
            yield found
            return
        for each in self.matches(patterns[0], values[0], found):
            yield from self._all(patterns[1:], values[1:], each)

    def stored(self, value: Value | None, steps: int = _MAX_STEPS) -> Stored | None:
        """Floats that are stored, or only rearranged from stored ones. If it can be, a view."""
        if value is None or value.dtype != "float32" or not is_fixed(value.shape):
            return None
        if isinstance(value, Weight):
            return Stored(value.values, value)
        if value not in self._stored:
            node = self.maker(value)
            self._stored[value] = self._rearranged(node, value, steps) if node and steps else None
        return self._stored[value]

    def _rearranged(self, node: Node, value: Value, steps: int) -> Stored | None:
        kind = node.layer.kind
        if kind not in (*_RESHAPES, "Transpose", "Slice", "Split", "Concat"):
            return None
        data = node.inputs if kind == "Concat" else node.inputs[:1]
        parts = [part for x in data if (part := self.stored(x, steps - 1))]
        settings = node.inputs[len(data) :]
        if len(parts) < len(data) or any(x and constant_of(x) is None for x in settings):
            return None
        values, origin = parts[0]
        if kind == "Transpose":
            return Stored(values.transpose(node.layer.options["perm"]), origin)
        if kind in _RESHAPES:
            return Stored(values.reshape(tuple(map(int, value.shape))), origin)
        if len({id(part.values) for part in parts}) < len(parts):
            return None  # What is repeated is tied, and could grow without end.
        operator = Operator(kind, node.layer.options, len(node.outputs))
        inputs = [Weight.of("part", np.array(part.values, order="C"), "constant") for part in parts]
        made = evaluate(operator, [*inputs, *settings], [Result(y.shape) for y in node.outputs])
        return Stored(made[node.outputs.index(value)], origin)

    def is_zero(self, value: Value | None, steps: int = _MAX_STEPS) -> bool:
        """Whether it is left out, or zeros in whatever shape."""
        if value is None or isinstance(value, Weight):
            return value is None or (value.role == "constant" and not value.values.any())
        if not (steps and (node := self.maker(value))):
            return False
        if node.layer.kind == "Concat":
            return len(node.inputs) < 3 and all(self.is_zero(x, steps - 1) for x in node.inputs)
        if node.layer.kind == "Mul":
            return node.output.dtype != "float32" and 0 in map(number_of, node.inputs)
        moves = node.layer.kind in (*_RESHAPES, "Cast", "Expand", "Slice", "Tile", "Transpose")
        return moves and self.is_zero(node.input, steps - 1)


def number_of(value: Value | None) -> float | None:
    """If it is one constant number."""
    values = constant_of(value)
    return float(values.item()) if values is not None and values.size == 1 else None


def select(condition: Pattern, then: Pattern, otherwise: Pattern) -> Pattern:
    """`where`, also as tf2onnx spells it."""
    either = ("Mul", ("Cast", condition), then), ("Mul", ("Cast", ("Not", condition)), otherwise)
    return [("Where", condition, then, otherwise), ("Add", *either)]
