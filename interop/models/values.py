"""What flows along a graph's edges: values that are computed, and weights that are stored."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from interop.models.refusals import require

# Not that of `interop.tensors`: importing ml_dtypes takes longer than converting a small model.
Array: TypeAlias = NDArray[Any]
Size: TypeAlias = int | str
"""A number, or the name of a free size, or a product such as `4*N*T`. Equal texts are equal sizes.

Sizes that differ as texts may still be equal when the model runs.
"""
Shape: TypeAlias = tuple[Size, ...]
Role: TypeAlias = Literal["trained", "frozen", "statistic", "constant"]
BATCH = "N"


@dataclass(frozen=True)
class Value:
    """An input of the model, or an output of a node."""

    name: str
    shape: Shape
    """Of the whole tensor. A batch of images has `("N", 3, 32, 32)`."""
    dtype: str = "float32"

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def signature(self) -> str:
        return self.dtype + shape_text(self.shape)

    def axis(self, axis: int) -> int:
        """From one that may count from the end."""
        require(
            type(axis) is int and -self.rank <= axis < self.rank,
            f"{shape_text(self.shape)} has no axis {axis!r}",
        )
        return axis % self.rank

    def size(self, axis: int) -> int:
        """That of an axis which must not be free."""
        size = self.shape[self.axis(axis)]
        require(
            isinstance(size, int),
            f"axis {axis} of {shape_text(self.shape)} is free; "
            "fix it with --input-shape (input_shape=)",
        )
        return int(size)


@dataclass(frozen=True, eq=False, kw_only=True)
class Weight(Value):
    """A stored tensor. It equals only itself, so a shared weight is one object used twice.

    A constant is part of the architecture. The other roles are float32, and in the state dict.
    """

    values: Array = field(repr=False)
    role: Role

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)

    @staticmethod
    def of(name: str, values: Array, role: Role) -> "Weight":
        return Weight(name, values.shape, values.dtype.name, values=values, role=role)


def constant_of(value: Value | None) -> Array | None:
    """Its values, if it is a constant."""
    return value.values if isinstance(value, Weight) and value.role == "constant" else None


def shape_text(shape: Iterable[Size]) -> str:
    """Such as `[N,3,5]`."""
    return f"[{','.join(map(str, shape))}]"


def is_fixed(shape: Iterable[Size]) -> bool:
    return all(isinstance(size, int) for size in shape)


def may_equal(a: Sequence[Size], b: Sequence[Size]) -> bool:
    """Whether only free sizes tell two shapes apart."""
    return len(a) == len(b) and all(
        pair[0] == pair[1] or not is_fixed(pair) for pair in zip(a, b, strict=True)
    )


def factors(shape: Iterable[Size]) -> tuple[int, Counter[str]]:
    """The product of these sizes, as a number and how often each free size is in it."""
    parts = [part for size in shape for part in str(size).split("*")]
    numbers = [part for part in parts if part.lstrip("-").isdecimal()]
    return math.prod(map(int, numbers)), Counter(parts) - Counter(numbers)


def product(shape: Iterable[Size]) -> Size:
    return _size(*factors(shape))


def quotient(whole: Iterable[Size], part: Iterable[Size]) -> Size | None:
    """Of two products, if the second is known to divide the first."""
    (a, above), (b, below) = factors(whole), factors(part)
    return _size(a // b, above - below) if b and a % b == 0 and below <= above else None


def _size(number: int, free: Counter[str]) -> Size:
    if not (free and number):
        return number
    return "*".join([str(number)] * (number != 1) + sorted(free.elements()))


def fitted(name: str, values: ArrayLike, shape: Shape) -> Array:
    """Row-major float32, copied only if it is not. Another type is accepted if no value changes."""
    array = np.asarray(values)
    require(
        array.shape == shape, f"expected {name} of shape {list(shape)}, found {list(array.shape)}"
    )
    require(
        np.can_cast(array.dtype, np.float64), f"expected {name} to be float32, found {array.dtype}"
    )
    with np.errstate(all="ignore"):
        narrow = np.asarray(array, np.float32, order="C")
    require(
        array.dtype == np.float32
        or np.array_equal(narrow, array.astype(np.float64), equal_nan=True),
        f"{name} holds {array.dtype.name} values that float32 would round; cast the model first",
    )
    return narrow
