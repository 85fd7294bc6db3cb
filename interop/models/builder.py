"""How a reader makes a model.

    b = Builder("mlp")
    x = b.input("x", ("N", 4))
    x = b.add("fc", Linear(4, 3), x, weights={"weight": w, "bias": bias})
    x = b.op("halved", "Mul", x, 0.5)
    model = b.finish({"y": b.add("relu", Activation("ReLU"), x)})

A reader wraps its work on each source layer in `attempt`, so that `finish` can name every refusal.
"""

import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from interop.models import limits
from interop.models.graph import Model, Node, leading_to, with_values
from interop.models.layers import Activation, Layer, Operator
from interop.models.layers.base import Inputs, Result, given, plain
from interop.models.layers.operators import schema_of
from interop.models.losses import Loss
from interop.models.names import Names
from interop.models.protos import CODES
from interop.models.refusals import FollowsRefusalError, Refusals, require
from interop.models.sizes import Sizes
from interop.models.values import (
    BATCH,
    Array,
    Role,
    Size,
    Value,
    Weight,
    factors,
    fitted,
    shape_text,
)

T = TypeVar("T")
Given: TypeAlias = Mapping[str, ArrayLike | Weight]


class _Unknown(Value):
    def __init__(self) -> None:
        pass

    def __getattribute__(self, name: str) -> Any:
        if name in ("name", "shape", "dtype"):
            raise FollowsRefusalError
        return super().__getattribute__(name)

    def __repr__(self) -> str:
        return "UNKNOWN"


UNKNOWN: Value = _Unknown()
"""The output of a refused layer. Asking for its shape quietly ends the current `attempt`."""


class Builder:
    def __init__(self, name: str = "model", seed: int = 0) -> None:
        require(type(seed) is int and seed >= 0, f"expected a seed from 0, found {seed!r}")
        self.refusals = Refusals()
        self.notes: list[str] = []
        self.sizes = Sizes()
        self.max_values = limits.MAX_VALUES
        """In any value, not counting its free sizes."""
        self._name, self._seed = name, seed
        self._inputs: list[Value] = []
        self._nodes: list[Node] = []
        self._makers: dict[Value, Node] = {}
        self._names, self._free = Names(), Names([BATCH, "size"])
        self._undrawn: dict[Weight, tuple[Layer, str]] = {}
        self._weight_count = 0

    def input(self, name: str, shape: Sequence[Size | None], dtype: str = "float32") -> Value:
        """`shape` has every axis. A text names a free size, which inputs may share.

        None is the batch `N` on axis 0, and elsewhere a free size of its own.
        """
        require(dtype in CODES, f"it is {dtype}, which is not supported")
        limits.require_inputs(len(self._inputs) + 1)
        limits.require_rank(shape)
        sizes = [
            BATCH if size is None and at == 0 else size for at, size in enumerate(plain(shape))
        ]
        require(
            all(
                size is None or _is_name(size) or (type(size) is int and size > 0) for size in sizes
            ),
            f"expected sizes from 1, or names, found {shape_text(sizes)}",
        )
        for size in sizes:
            if isinstance(size, str):
                self._free.claim(size)
        self._inputs.append(self._value(name or "input", Result(sizes, dtype)))
        return self._inputs[-1]

    def weight(self, name: str, values: ArrayLike, role: Role = "trained") -> Weight:
        """One for operators to take, or for layers to share. `name` is its state-dict key."""
        limits.require_name(name)
        self._count(np.size(values))
        return Weight.of(name, fitted(name, values, np.shape(values)), role)

    def constant(self, values: ArrayLike, dtype: str | None = None) -> Weight:
        """Python's floats become float32, and its integers int64."""
        array = np.asarray(values)
        if dtype is None and not isinstance(values, np.ndarray | np.generic):
            dtype = "float32" if array.dtype.kind == "f" and array.size else None
            dtype = dtype or ("bool" if array.dtype.kind == "b" else "int64")
        dtype = dtype or array.dtype.name
        require(dtype in CODES, f"a constant is {dtype}, which is not supported")
        with np.errstate(all="ignore"):
            cast = np.asarray(array, dtype, order="C")
        require(
            cast.dtype.kind == "f" or np.array_equal(cast, array),
            f"a constant has values that {dtype} cannot hold",
        )
        return Weight.of("constant", cast, "constant")

    def add(
        self,
        name: str,
        layer: Layer,
        *inputs: Value | None,
        weights: Given | None = None,
        frozen: bool | Collection[str] = False,
    ) -> Value:
        """The first output of `layer`. See `add_all`."""
        return self.add_all(name, layer, *inputs, weights=weights, frozen=frozen)[0]

    def add_all(
        self,
        name: str,
        layer: Layer,
        *inputs: Value | None,
        weights: Given | None = None,
        frozen: bool | Collection[str] = False,
    ) -> tuple[Value, ...]:
        """Apply `layer`. A name that is taken gets a suffix. Weights that are not given are seeded.

        `frozen` is for all the arrays in `weights`, or names some. A `Weight` has its own role, and
        is shared: `weights=builder.node_of(y).stored` calls that node's layer again.
        """
        while inputs and inputs[-1] is None:
            inputs = inputs[:-1]
        layer = layer.settled(inputs)
        if isinstance(layer, Operator):
            return self._operate(name, layer, inputs)
        results = layer.infer(inputs)
        return self._append(name, layer, inputs, results, self._stored(layer, weights, frozen))

    def op(
        self, name: str, kind: str, /, *inputs: Value | ArrayLike | None, **options: Any
    ) -> Value:
        """The output of a standard operator. An input that is not a `Value` becomes a constant.

        That has the type of the inputs that it must match, as in `op("half", "Mul", x, 0.5)`.
        """
        return self.op_all(name, kind, 1, *inputs, **options)[0]

    def op_all(
        self, name: str, kind: str, count: int, /, *inputs: Value | ArrayLike | None, **options: Any
    ) -> tuple[Value, ...]:
        """`op` for one with `count` outputs."""
        formal = [each.type_str for each in schema_of(kind).inputs]
        typed = [(formal[min(at, len(formal) - 1)], x) for at, x in enumerate(inputs)]
        dtypes = {kin: x.dtype for kin, x in typed if isinstance(x, Value)}
        dtypes |= {"tensor(float)": "float32", "tensor(int64)": "int64"}
        values = [
            x if x is None or isinstance(x, Value) else self.constant(x, dtypes.get(kin))
            for kin, x in typed
        ]
        return self.add_all(name, Operator(kind, options, count), *values)

    @property
    def made(self) -> dict[str, Value]:
        """The outputs of the nodes so far, by name."""
        return {value.name: value for value in self._makers}

    def node_of(self, value: Value) -> Node | None:
        """None for an input or a weight."""
        return self._makers.get(value)

    def attempt(
        self, name: str, kind: str, make: Callable[[], T], noun: str = "layer"
    ) -> T | Value:
        """What `make` gives, or `UNKNOWN` if it raises an `InteropError` or adds a refusal.

        `make` should judge its options before it looks at its inputs, which may be `UNKNOWN`.
        """
        before = len(self.refusals)
        with self.refusals.about(name, kind, noun):
            made = make()
            if len(self.refusals) == before:
                return made
        return UNKNOWN

    def finish(
        self, outputs: Mapping[str, Value], losses: Mapping[str, Loss | str] | None = None
    ) -> Model:
        """The model, without nodes that lead to no output; or every refusal, as one error."""
        self.refusals.raise_any()
        require(self._inputs and outputs, "the model has no inputs or no outputs")
        ends = {name: self._computed(name, value) for name, value in outputs.items()}
        nodes, seed = leading_to(ends.values(), self._nodes), None
        if bare := {w: self._undrawn[w] for node in nodes for w in node.held if w in self._undrawn}:
            random, seed = np.random.default_rng(self._seed), self._seed
            drawn = {weight: layer.initial(key, random) for weight, (layer, key) in bare.items()}
            nodes = with_values(nodes, drawn)
        notes = tuple(dict.fromkeys(self.notes))
        return Model(tuple(self._inputs), nodes, ends, self._name, seed, notes).with_losses(
            losses or {}
        )

    def _computed(self, name: str, value: Value) -> Value:
        limits.require_name(name)
        if not isinstance(value, Weight):
            return value
        return self._append(
            name, Operator("Identity"), [value], [Result(value.shape, value.dtype)], {}
        )[0]

    def _operate(self, name: str, operator: Operator, inputs: Inputs) -> tuple[Value, ...]:
        """An activation becomes that layer, and what is known before the model runs a constant."""
        results = self.sizes.results(operator, inputs)
        for result in results:
            self._require_room(result)
        known = self.sizes.outputs(operator, inputs, results)
        if known and known[0].dtype != object:
            return tuple(map(self.constant, known))
        activation = Activation.of_operator(operator.kind, operator.attributes)
        is_float = given(inputs, 0).dtype == "float32"
        layer = activation if activation and is_float else operator
        outputs = self._append(name, layer, inputs, results, {})
        for value, contents in zip(outputs, known or (), strict=False):
            self.sizes.remember(value, contents)
        return outputs

    def _append(
        self,
        name: str,
        layer: Layer,
        inputs: Inputs,
        results: list[Result],
        stored: dict[str, Weight],
    ) -> tuple[Value, ...]:
        first = self._value(name or layer.kind.lower(), results[0])
        others = (self._value(f"{first.name}:{at}", each) for at, each in enumerate(results[1:], 1))
        node = Node(layer, tuple(inputs), (first, *others), stored)
        self._nodes.append(node)
        self._makers.update(dict.fromkeys(node.outputs, node))
        return node.outputs

    def _stored(
        self, layer: Layer, weights: Given | None, frozen: bool | Collection[str]
    ) -> dict[str, Weight]:
        shapes, weights, stored = layer.weight_shapes(), weights or {}, {}
        require(
            set(weights) <= set(shapes),
            f"expected the weights {list(shapes)}, found {list(weights)}",
        )
        for key, shape in shapes.items():
            if isinstance(own := weights.get(key), Weight):
                require(
                    (own.shape, own.dtype) == (shape, "float32") and own.role != "constant",
                    f"expected {key} of shape {list(shape)}, found {own.role} {own.signature}",
                )
                stored[key] = own
                continue
            self._count(math.prod(shape))
            is_frozen = frozen if isinstance(frozen, bool) else key in frozen
            role: Role = (
                "statistic" if key in layer.statistics else "frozen" if is_frozen else "trained"
            )
            stored[key] = Weight.of(
                key, blank(shape) if own is None else fitted(key, own, shape), role
            )
            if own is None:
                self._undrawn[stored[key]] = layer, key
        return stored

    def _count(self, weights: int) -> None:
        self._weight_count += weights
        require(
            self._weight_count <= limits.MAX_WEIGHTS,
            f"it takes the model over the limit of {limits.MAX_WEIGHTS:,} weights",
        )

    def _require_room(self, result: Result) -> None:
        limits.require_rank(result.shape)
        require(result.dtype in CODES, f"it gives {result.dtype}, which is not supported")
        sizes = ["?" if size is None else size for size in result.shape]
        require(
            not any(str(size).startswith("-") for size in sizes),
            f"its output would have the shape {shape_text(sizes)}",
        )
        number, free = factors(size or 1 for size in sizes)
        require(
            number <= self.max_values and free.total() <= limits.MAX_AXES,
            f"{shape_text(sizes)} is over the limit of {limits.MAX_VALUES:,} values for an example",
        )

    def _value(self, name: str, result: Result) -> Value:
        limits.require_name(name)
        self._require_room(result)
        shape = tuple(self._free.claim("size") if size is None else size for size in result.shape)
        return Value(self._names.claim(name), shape, result.dtype)


def blank(shape: Sequence[int]) -> Array:
    """Zeros that take no memory, for a weight whose values come later."""
    return np.broadcast_to(np.float32(0), shape)


def _is_name(size: object) -> bool:
    return isinstance(size, str) and bool(re.fullmatch(r"[A-Za-z_]\w{0,99}", size, re.ASCII))
