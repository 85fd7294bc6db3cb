"""What a layer must say about itself."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np

from interop.errors import InteropError
from interop.models.body import Body, Operands
from interop.models.refusals import require
from interop.models.values import Array, Size, Value, shape_text

Inputs: TypeAlias = Sequence[Value | None]
"""None stands for an optional input that is left out."""
Shapes: TypeAlias = dict[str, tuple[int, ...]]


class Result(NamedTuple):
    """What is known of an output. None is a free size that has no name yet."""

    shape: Sequence[Size | None]
    dtype: str = "float32"


@dataclass(frozen=True)
class Layer(ABC):
    """A layer's options. Its weights belong to the node that uses it."""

    statistics: ClassVar[tuple[str, ...]] = ()
    """The weights that are measured and not trained."""
    is_function: ClassVar[bool] = False
    """Whether its body is so long that an ONNX file keeps it apart, as a local function."""

    def __post_init__(self) -> None:
        for option, value in list(vars(self).items()):
            object.__setattr__(self, option, plain(value))

    @property
    def kind(self) -> str:
        """What a user is shown."""
        return type(self).__name__

    @property
    def options(self) -> dict[str, Any]:
        return dict(vars(self))

    def settled(self, inputs: Inputs) -> Self:
        """The one spelling of this layer that a node holds."""
        return self

    @abstractmethod
    def infer(self, inputs: Inputs) -> list[Result]:
        """Options or inputs that make no sense are an `InteropError`."""

    @abstractmethod
    def body(self, b: Body, inputs: Inputs, weights: Operands) -> list[str]:
        """Its outputs in inference mode."""

    def weight_shapes(self) -> Shapes:
        """By PyTorch's names, in its order."""
        return {}

    def initial(self, weight: str, random: "np.random.Generator") -> Array:
        """A weight before training: Glorot's uniform values, and a bias of zero."""
        shape = self.weight_shapes()[weight]
        if "bias" in weight:
            return np.zeros(shape, np.float32)
        limit = math.sqrt(6 / (sum(shape[:2]) * math.prod(shape[2:])))
        drawn = random.random(shape, np.float32)
        drawn *= 2  # In place, since it may take gigabytes.
        drawn -= 1
        drawn *= limit
        return drawn

    def _require_whole(self, *options: str, least: int = 1) -> None:
        for option in options:
            value = getattr(self, option)
            require(
                are_whole(value, least),
                f"expected whole numbers from {least} for {option}, found {value!r}",
            )

    def _require_flags(self, *options: str) -> None:
        for option in options:
            value = getattr(self, option)
            require(value in (False, True), f"expected true or false for {option}, found {value!r}")

    def _require_between(self, option: str, low: float, high: float) -> None:
        value = getattr(self, option)
        require(
            type(value) in (int, float) and low <= value <= high,
            f"expected {option} from {low} to {high}, found {value!r}",
        )

    def _require_among(self, option: str, choices: Collection[str]) -> None:
        value = getattr(self, option)
        require(
            isinstance(value, str) and value in choices,
            f"expected one of {', '.join(choices)} for {option}, found {value!r}",
        )


class Unary(Layer):
    """A layer with one input and one output."""

    takes: ClassVar[tuple[str, ...]] = ("float32",)

    @abstractmethod
    def shape(self, x: Value) -> Sequence[Size | None]: ...

    @abstractmethod
    def apply(self, b: Body, x: Value, weights: Operands) -> str: ...

    def infer(self, inputs: Inputs) -> list[Result]:
        require(len(inputs) == 1, f"expected one input, found {len(inputs)}")
        return [Result(self.shape(given(inputs, 0, *self.takes)))]

    def body(self, b: Body, inputs: Inputs, weights: Operands) -> list[str]:
        return [self.apply(b, given(inputs, 0), weights)]


def optional(inputs: Inputs, index: int) -> Value | None:
    return inputs[index] if index < len(inputs) else None


def given(inputs: Inputs, index: int, *dtypes: str) -> Value:
    """An input that must be there, and of one of these types if any are named."""
    value = optional(inputs, index)
    if value is None:
        raise InteropError(f"its input {index} is missing")
    require(
        not dtypes or value.dtype in dtypes,
        f"expected {' or '.join(dtypes)} for input {index}, found {value.dtype}",
    )
    return value


def require_size(x: Value, axis: int, size: int, noun: str = "features") -> None:
    where = "the last axis" if axis == -1 else f"axis {axis}"
    require(
        x.rank > max(axis, 0) and x.shape[axis] == size,
        f"expected {size} {noun} on {where}, found {shape_text(x.shape)}",
    )


def plain(value: Any) -> Any:
    """Lists become tuples and NumPy's numbers Python's, so that equal layers compare equal."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    return tuple(map(plain, value)) if isinstance(value, list | tuple) else value


def are_whole(value: object, least: int) -> bool:
    if isinstance(value, tuple):
        return all(are_whole(each, least) for each in value)
    return type(value) is int and value >= least
