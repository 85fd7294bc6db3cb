"""What a rule works with: the terms that stand for a node's inputs, and the program so far."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from interop.formats.common.lowering.program import (
    Append,
    Assign,
    Loop,
    Program,
    Statement,
    needed_for,
)
from interop.formats.common.lowering.terms import (
    Constant,
    Count,
    Module,
    Operand,
    Scalar,
    Stored,
    Tensor,
    Term,
    Variable,
    Whole,
    terms_in,
)
from interop.models.graph import Model, Node
from interop.models.layers.base import given, optional
from interop.models.limits import MAX_SIZES
from interop.models.names import Names, parents
from interop.models.refusals import require
from interop.models.values import Array, Size, Value, Weight, constant_of, is_fixed

Rule: TypeAlias = Callable[["Lowering", Node], Tensor | Sequence[Tensor]]
"""Gives a term for each of the node's outputs that is used."""
_UNSIGNED = ("uint16", "uint32", "uint64")
"""libtorch only stores these, so each node computes with them as int64."""
_MODULAR = (
    *("Add", "Sub", "Mul", "Equal", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "BitwiseNot", "Where"),
    *("Concat", "Expand", "Gather", "Identity", "Reshape", "Slice", "Transpose"),
)
"""For these it is all the same whether the top bit is a sign."""


class Library(NamedTuple):
    name: str
    calls: Collection[str]
    modules: Collection[str]
    ties_modules: bool
    """Whether two of its modules can hold one weight."""


class Lowering:
    def __init__(self, model: Model, library: Library) -> None:
        self.model, self.library = model, library
        self._inputs = [Variable(value.name) for value in model.inputs]
        self._tensors: dict[Value, Tensor] = dict(zip(model.inputs, self._inputs, strict=True))
        self._numbers: dict[Value, Array] = {}
        self._free: dict[Size, Whole] = {}
        self._statements: list[Statement] = []
        self._modules: dict[str, Module] = {}
        self._owned: set[str] = set()
        taken = [*model.paths.values(), *model.weights, *model.keys.values()]
        self._paths = Names([*taken, *parents(taken)])
        self._node: Node
        self.device = Term("device", self._inputs[0])
        for value in model.inputs:
            self._note_sizes(value)

    def add(self, node: Node, rule: Rule) -> None:
        self._node = node
        self._tensors |= {value: Variable(value.name) for value in node.outputs}  # If refused.
        require(
            node.layer.kind in _MODULAR or all(x.dtype != "uint64" for x in node.inputs if x),
            "libtorch cannot compute this with uint64",
        )
        made = rule(self, node)
        results = [made] if isinstance(made, Tensor) else made
        require(
            not any(value in self.model.takers for value in node.outputs[len(results) :]),
            f"only its first {len(results)} of {len(node.outputs)} outputs can be computed",
        )
        for value, result in zip(node.outputs, results, strict=False):
            stored = result.cast(value.dtype) if value.dtype in _UNSIGNED else result
            self._tensors[value] = self._bound(value.name, stored)
            self._note_sizes(value)

    def finish(self) -> Program:
        outputs: list[Any] = [self._tensors[value] for value in self.model.outputs.values()]
        for name, variable in reversed(list(zip(self.model.outputs, outputs, strict=True))):
            variable.wish = variable.wish if variable in self._inputs else name
        statements, modules = needed_for(outputs, self._statements), list(self._modules.values())
        return Program(self.model, self._inputs, statements, outputs, modules, self._owned)

    def input(self, index: int = 0) -> Tensor:
        return self.tensor(given(self._node.inputs, index))

    def optional(self, index: int) -> Tensor | None:
        value = optional(self._node.inputs, index)
        return self.tensor(value) if value else None

    def weight(self, name: str) -> Tensor | None:
        """One of the layer's own, if it has it."""
        return self.tensor(self._node.stored[name]) if name in self._node.stored else None

    def tensor(self, value: Value) -> Tensor:
        if not isinstance(value, Weight):
            found = self._tensors[value]
            return found.cast("int64") if value.dtype in _UNSIGNED else found
        key, dtype = self.model.keys[value], computed_as(value)
        if value.role != "constant":
            return Stored(key, value)
        if not value.rank:
            return self.scalar(plain_number(value.values), dtype)
        self.require_spelling(dtype)
        return self._tensors.setdefault(value, Constant(key, np.asarray(value.values, dtype)))

    def operand(self, value: Value) -> Operand:
        """A plain number, if it is a constant without axes."""
        values = constant_of(value)
        return self.tensor(value) if values is None or values.ndim else plain_number(values)

    def size(self, value: Value, axis: int) -> Whole:
        size = value.shape[axis]
        return (
            size if isinstance(size, int) else Count("size", self.tensor(value), axis % value.rank)
        )

    def sizes(self, value: Value) -> list[Whole]:
        return [self.size(value, axis) for axis in range(value.rank)]

    def known(self, size: Size) -> Whole | None:
        """Its number, if it is fixed or an earlier value has it too."""
        return size if isinstance(size, int) else self._free.get(size)

    def followed(self, value: Value) -> Array | None:
        """For a small tensor of sizes and constants, an array of `Whole`."""
        values = constant_of(value)
        if values is not None and values.dtype.kind == "i" and values.size <= MAX_SIZES:
            return values.astype(object)
        return self._numbers.get(value)

    def follow(self, numbers: Any) -> None:
        """Say that the node's output holds these."""
        output = self._node.output
        if is_fixed(output.shape) and np.size(numbers) <= MAX_SIZES:
            self._numbers[output] = np.array(numbers, object).reshape(np.array(output.shape, int))

    def numbers(self, index: int) -> list[Whole]:
        """The values of an input that holds sizes, places or amounts."""
        value = given(self._node.inputs, index)
        if (values := constant_of(value)) is not None:
            return values.astype("int64").ravel().tolist()
        if (found := self.followed(value)) is not None:
            return found.ravel().tolist()
        count = math.prod(map(value.size, range(value.rank)))
        require(count <= MAX_SIZES, f"its input {index} has over {MAX_SIZES} computed numbers")
        flat = self.tensor(value) if value.rank == 1 else self.tensor(value).reshape(-1)
        return [self.item(flat.then("select", 0, at)) for at in range(count)]

    def item(self, tensor: Tensor) -> Whole:
        return self.count("size", Count("item", tensor.cast("int64")))

    def scalar(self, number: float | Count, dtype: str = "float32") -> Tensor:
        return Tensor("scalar", Scalar(number), Term(dtype), self.device)

    def full(self, shape: Sequence[Whole], number: float, dtype: str = "float32") -> Tensor:
        if not shape:
            return self.scalar(number, dtype)
        return Tensor("full", tuple(shape), Scalar(number), Term(dtype), self.device)

    def arange(self, count: Whole, dtype: str = "int64") -> Tensor:
        return Tensor("arange", Scalar(count), Term(dtype), self.device)

    def module(self, kind: str, *options: Any, suffix: str = "") -> Module | None:
        """The library's own, if it has one that can hold the node's weights.

        With a `suffix` it is a further one, which has no weights.
        """
        path, stored = self.model.paths[self._node.name], {} if suffix else self._node.stored
        keys = {f"{path}.{name}": weight for name, weight in stored.items()}
        is_tied = any(self.model.keys[weight] != key for key, weight in keys.items())
        is_computed = any(isinstance(term, Count) for term in terms_in(options))
        if kind not in self.library.modules or is_computed:
            return None
        if is_tied and not self.library.ties_modules:
            return None
        path = self._paths.claim(f"{path}_{suffix}") if suffix else path
        self._owned.update(keys)
        return self._modules.setdefault(path, Module(path, Term(kind, *options)))

    def apply(
        self, kind: str, x: Tensor, *options: Any, otherwise: Tensor | None = None, suffix: str = ""
    ) -> Tensor:
        """By the library's module; or else `otherwise`, or the function of the same name."""
        if module := self.module(kind, *options, suffix=suffix):
            return Tensor("apply", module, [x])
        return otherwise or x.then(kind, *options)

    def let(self, wish: str, value: Tensor) -> Tensor:
        """A variable for it, unless it is as good as one."""
        if isinstance(value, Stored | Constant):
            return value
        return self._bound(f"{self._node.name}_{wish}", value)

    def count(self, wish: str, number: Whole) -> Whole:
        if isinstance(number, int) or number.name in ("size", "number"):
            return number
        return Count("number", self.variable(wish, number))

    def variable(self, wish: str, value: Term) -> Variable:
        """A new one, which a loop may change."""
        variable = Variable(f"{self._node.name}_{wish}", isinstance(value, Tensor))
        self.emit(Assign((variable,), value))
        return variable

    def results(self, wishes: Sequence[str], value: Term) -> tuple[Variable, ...]:
        """Of a call that gives several tensors."""
        variables = tuple(Variable(f"{self._node.name}_{wish}") for wish in wishes)
        self.emit(Assign(variables, value))
        return variables

    @contextmanager
    def loop(self, steps: Whole) -> Iterator[Count]:
        outer, loop = self._statements, Loop(Variable("step", holds_tensor=False), steps, [])
        outer.append(loop)
        self._statements = loop.body
        try:
            yield Count("number", loop.step)
        finally:
            self._statements = outer

    def emit(self, statement: Assign | Append) -> None:
        for term in terms_in(statement.value):
            if not isinstance(term, Variable | Stored | Constant | Module):
                self.require_spelling(term.name)
        self._statements.append(statement)

    def require_spelling(self, name: str) -> None:
        require(name in self.library.calls, f"{self.library.name} has no {name}")

    def _bound(self, wish: str, value: Tensor) -> Variable:
        if isinstance(value, Variable):
            return value
        variable, is_member = Variable(wish), isinstance(value, Stored | Constant)
        self.emit(Assign((variable,), value.then("clone") if is_member else value))
        return variable

    def _note_sizes(self, value: Value) -> None:
        for axis, size in enumerate(value.shape):
            self._free.setdefault(size, self.size(value, axis))


def computed_as(value: Value) -> str:
    return "int64" if value.dtype in _UNSIGNED else value.dtype


def is_float(value: Value) -> bool:
    return value.dtype.startswith("float")


def plain_number(values: Array) -> float:
    """A float32 has the fewest digits that tell it, unless those would overflow."""
    if values.dtype == "float32" and abs(values) < 1e38:
        return float(str(values[()]))
    return (values.astype("int64") if values.dtype.kind == "u" else values).item()
