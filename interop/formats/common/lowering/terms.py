"""The expressions of a program.

Besides terms, an argument may be a Python number, flag or text, None for an absent tensor, a tuple
of whole numbers, or a list of tensors.
"""

from collections.abc import Iterator
from typing import Any, TypeAlias

from interop.models.values import Array, Weight


class Term:
    """`name` is a row in each language's table of spellings."""

    def __init__(self, name: str, *arguments: Any) -> None:
        self.name, self.arguments = name, arguments


class Scalar(Term):
    """A number where libtorch takes a `Scalar`: it adapts to the type of the tensor beside it."""

    def __init__(self, number: "float | Count") -> None:
        if isinstance(number, float):
            super().__init__("real", number)
        else:
            super().__init__("whole", int(number) if isinstance(number, bool) else number)


class Count(Term):
    """A whole number that is known only when the model runs. Never divide a negative one."""

    def __add__(self, other: "Whole") -> "Whole":
        if isinstance(other, int) and other <= 0:
            return Count("minus", self, -other) if other else self
        return Count("plus", self, other)

    def __sub__(self, other: "Whole") -> "Whole":
        return self + -other if isinstance(other, int) else Count("minus", self, other)

    def __rsub__(self, other: int) -> "Whole":
        return Count("minus", other, self)

    def __neg__(self) -> "Whole":
        return 0 - self

    def __mul__(self, other: "Whole") -> "Whole":
        return self if other == 1 else 0 if other == 0 else Count("times", self, other)

    def __floordiv__(self, other: "Whole") -> "Whole":
        return self if other == 1 else Count("quotient", self, other)

    def __mod__(self, other: "Whole") -> "Whole":
        return 0 if other == 1 else Count("modulo", self, other)

    __radd__, __rmul__ = __add__, __mul__


Whole: TypeAlias = int | Count


def larger(a: Whole, b: Whole) -> Whole:
    return max(a, b) if isinstance(a, int) and isinstance(b, int) else Count("larger", a, b)


def smaller(a: Whole, b: Whole) -> Whole:
    return min(a, b) if isinstance(a, int) and isinstance(b, int) else Count("smaller", a, b)


class Tensor(Term):
    """A call that gives a tensor. Used twice, it is computed twice: give it a variable first."""

    def then(self, name: str, *arguments: Any) -> "Tensor":
        return Tensor(name, self, *arguments)

    def combine(self, name: str, other: "Operand") -> "Tensor":
        """One of `COMBINATIONS`."""
        if isinstance(other, Tensor):
            return self.then(name, other)
        return self.then(f"{name}_scalar", Scalar(other))

    def cast(self, dtype: str) -> "Tensor":
        return self.then("cast", Term(dtype))

    def clamp(self, low: "float | Count", high: "float | Count") -> "Tensor":
        return self.then("clamp", Scalar(low), Scalar(high))

    def filled(self, where: "Tensor", value: float) -> "Tensor":
        return self.then("masked_fill", where, Scalar(value))

    def reshape(self, *shape: Whole) -> "Tensor":
        return self.then("reshape", shape) if shape else self.reshape(1).then("squeeze", 0)

    def permute(self, *axes: int) -> "Tensor":
        return self if list(axes) == sorted(axes) else self.then("permute", axes)

    def __add__(self, other: "Operand") -> "Tensor":
        return self if other == 0 else self.combine("add", other)

    def __sub__(self, other: "Operand") -> "Tensor":
        return self if other == 0 else self.combine("sub", other)

    def __mul__(self, other: "Operand") -> "Tensor":
        return self if other == 1 else self.combine("mul", other)

    def __truediv__(self, other: "Operand") -> "Tensor":
        return self.combine("div", other)

    def __lt__(self, other: "Operand") -> "Tensor":
        return self.combine("lt", other)

    def __gt__(self, other: "Operand") -> "Tensor":
        return self.combine("gt", other)

    def __neg__(self) -> "Tensor":
        return self.then("neg")

    def __rsub__(self, other: "float | Count") -> "Tensor":
        return -self + other


Operand: TypeAlias = Tensor | Count | float


class Variable(Tensor):
    """It gets its identifier when the program is printed. Most hold a tensor."""

    def __init__(self, wish: str, holds_tensor: bool = True) -> None:
        super().__init__("variable")
        self.wish, self.holds_tensor = wish, holds_tensor


class Stored(Tensor):
    """A weight, by its first key in the state dict."""

    def __init__(self, key: str, weight: Weight) -> None:
        super().__init__("stored")
        self.key, self.weight = key, weight


class Constant(Tensor):
    """A tensor that is part of the source, and not of the state dict."""

    def __init__(self, key: str, values: Array) -> None:
        super().__init__("constant")
        self.key, self.values = key, values


class Module(Term):
    """One of the library's own modules. `made` is the call of its constructor."""

    def __init__(self, path: str, made: Term) -> None:
        super().__init__("module")
        self.path, self.made = path, made


TRAINING = Term("training")
METHODS = (
    *("abs", "acos", "acosh", "asin", "asinh", "atan", "atanh", "bitwise_not", "ceil", "clone"),
    *("cos", "cosh", "detach", "erf", "exp", "floor", "isinf", "isnan", "log", "logical_not"),
    *("neg", "reciprocal", "round", "rsqrt", "sign", "sin", "sinh", "sqrt", "square", "tan"),
)
"""Those of a tensor that take nothing, and that every library calls as libtorch does."""
PAIRINGS = (
    *("bitwise_left_shift", "bitwise_right_shift", "logical_and", "logical_or", "logical_xor"),
    *("matmul", "maximum", "minimum"),
)
"""Those that take another tensor."""
COMBINATIONS = (
    *("add", "sub", "mul", "div", "pow", "fmod", "remainder"),
    *("eq", "gt", "ge", "lt", "le"),
)
"""Those that take another tensor, or as `NAME_scalar` a number."""


def where(condition: Tensor, chosen: Tensor, otherwise: Tensor) -> Tensor:
    return Tensor("where", condition, chosen, otherwise)


def joined(parts: list[Tensor], axis: int) -> Tensor:
    return Tensor("cat", parts, axis) if parts[1:] else parts[0]


def terms_in(argument: Any) -> Iterator[Term]:
    """Each use of a term, at any depth."""
    if isinstance(argument, Term):
        yield argument
        argument = argument.arguments
    if isinstance(argument, tuple | list):
        for each in argument:
            yield from terms_in(each)
