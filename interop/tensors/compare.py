"""Finding every way in which two sets of tensors differ (`schemas/tensors.md`)."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

from interop.tensors.causes import likely_cause
from interop.tensors.dtypes import Array, signature
from interop.tensors.live import label
from interop.tensors.values import Differences, Tolerance, differences

T = TypeVar("T")


@dataclass
class TensorDifference:
    name: str
    a: str | None
    """The type and shape on this side, or None if it has no such tensor."""
    b: str | None
    values: Differences | None = None
    cause: str | None = None

    def __str__(self) -> str:
        if not (self.a and self.b):
            return f"{label(self.name)}: only in {'A' if self.a else 'B'}, as {self.a or self.b}"
        (dtype_a, shape_a), (dtype_b, shape_b) = (each.split("[") for each in (self.a, self.b))
        facts = [
            dtype_a != dtype_b and f"dtype {dtype_a} against {dtype_b}",
            shape_a != shape_b and f"shape [{shape_a} against [{shape_b}",
            self.values and str(self.values),
            self.cause and f"likely cause: {self.cause}",
        ]
        return f"{label(self.name)}: {'; '.join(fact for fact in facts if fact)}"


def compare(
    a: Mapping[str, Array], b: Mapping[str, Array], atol: float = 0, rtol: float = 0
) -> list[TensorDifference]:
    """No differences means equal."""
    tolerance = Tolerance(atol, rtol)
    found = (compare_pair(*pair, tolerance) for pair in paired(a, b))
    return [each for each in found if each.a != each.b or each.values]


def paired(a: Mapping[str, T], b: Mapping[str, T]) -> Iterator[tuple[str, T | None, T | None]]:
    """By name, except that a lone unnamed tensor goes with the other side's lone one."""
    if len(a) == len(b) == 1 and "" in {*a, *b}:
        name = max(*a, *b)
        a, b = ({name: next(iter(side.values()))} for side in (a, b))
    return ((name, a.get(name), b.get(name)) for name in dict.fromkeys([*a, *b]))


def compare_pair(
    name: str, a: Array | None, b: Array | None, tolerance: Tolerance
) -> TensorDifference:
    left, right = (None if each is None else signature(each) for each in (a, b))
    found = TensorDifference(name, left, right)
    if a is not None and b is not None:
        if a.shape == b.shape:
            found.values = differences(a, b, tolerance)
        if found.values or a.shape != b.shape:
            found.cause = likely_cause(a, b, tolerance)
    return found
