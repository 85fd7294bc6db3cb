"""The model that is being read from a module, and one call that the module makes."""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from torch import nn

from interop.errors import InteropError
from interop.formats.torch.recording import Call, Seen
from interop.models.builder import UNKNOWN, Builder
from interop.models.layers import Layer
from interop.models.refusals import require
from interop.models.values import Array, Role, Value, Weight

Sizes = tuple[int, ...]
"""What one size is in each run."""


class Trace:
    """Its methods take one thing as each of the runs saw it."""

    def __init__(self, module: nn.Module) -> None:
        self.builder = Builder(type(module).__name__)
        self.still = {each for each in module.modules() if module.training and not each.training}
        """The parts that are kept in eval mode while the rest trains."""
        self.folded: set[Seen] = set()
        """What is computed from weights by a call that cannot be read."""
        self.arrays: dict[Value, Array] = {}
        """The values of what is computed from weights alone."""
        self._values: dict[Seen, Value] = {}
        self._weights: dict[str, Weight] = {}
        self._axes: dict[Sizes, tuple[Value, int]] = {}
        self._shapes: dict[Value, list[Sizes]] = {}
        self._numbers: dict[Sizes, Value] = {}

    def bind(self, seen: Sequence[Seen], value: Value) -> None:
        self._values[seen[0]] = value
        if value is UNKNOWN:
            return
        if seen[0].values is not None and self.are_same([seen]):
            self.arrays[value] = _array(seen[0])
        self._shapes[value] = list(zip(*(each.shape for each in seen), strict=True))
        for axis, sizes in enumerate(self._shapes[value]):
            if len(set(sizes)) > 1:
                self._axes.setdefault(sizes, (value, axis))

    def sizes_of(self, value: Value) -> list[Sizes]:
        """Nothing, for a weight or a constant."""
        return self._shapes.get(value, [])

    def are_same(self, tensors: Sequence[Sequence[Any]]) -> bool:
        return all(
            each.key or np.array_equal(_array(each), _array(seen[0]), equal_nan=True)
            for seen in tensors
            for each in seen[1:]
        )

    def is_weighty(self, seen: Seen) -> bool:
        """Whether it is a weight, or comes from one."""
        return seen in self._values or seen in self.folded or _is_weight(seen)

    def value(self, seen: Sequence[Any]) -> Value:
        first = seen[0]
        require(not first.is_stale, "it was changed in place, through another view")
        if first in self._values:
            return self._values[first]
        require(
            self.are_same([seen]), "it takes a tensor that was made outside PyTorch's functions"
        )
        if first in self.folded:
            self.builder.notes.append("weights that are computed from others now train directly")
            made = self.builder.weight("computed", _array(first))
        elif _is_weight(first):
            require(first.dtype == "float32", f"its weights are {first.dtype}; call module.float()")
            role: Role = "trained" if first.values.requires_grad else "frozen"
            role = "statistic" if first.key.endswith(("running_mean", "running_var")) else role
            if first.key not in self._weights:
                self._weights[first.key] = self.builder.weight(
                    first.key, _array(first).copy(), role
                )
            return self._weights[first.key]
        else:
            return self.builder.constant(_array(first))
        return self._values.setdefault(first, made)

    def argument(self, alike: Sequence[Any]) -> Any:
        """With a `Value` for each tensor, and for each number that differs between the runs."""
        first = alike[0]
        if isinstance(first, Seen):
            return self.value(alike)
        if isinstance(first, tuple):
            require(len(set(map(len, alike))) == 1, "its arguments change with a free size")
            return tuple(map(self.argument, zip(*alike, strict=True)))
        if isinstance(first, dict):
            return {key: self.argument([each[key] for each in alike]) for key in first}
        if isinstance(first, slice):
            return slice(*self.argument([(each.start, each.stop, each.step) for each in alike]))
        if all(each == first or each is first or each != each for each in alike):
            return first
        require(all(type(each) is int for each in alike), "an argument changes with a free size")
        return self.number(tuple(alike))

    def number(self, sizes: Sizes) -> Any:
        """An int if it is always the same, or else an int64 scalar that is computed from sizes."""
        if len(set(sizes)) == 1:
            return sizes[0]
        if sizes not in self._numbers:
            self._numbers[sizes] = self._computed(sizes)
        return self._numbers[sizes]

    def _computed(self, sizes: Sizes) -> Value:
        op = self.builder.op
        if sizes in self._axes:
            value, axis = self._axes[sizes]
            return op("size", "Gather", op("shape", "Shape", value), axis)
        for base in self._axes:
            factor = int(np.polyfit(base, sizes, 1)[0].round())
            if len(rests := {n - factor * b for n, b in zip(sizes, base, strict=True)}) == 1:
                scaled = op("size", "Mul", self.number(base), factor)
                return op("size", "Add", scaled, *rests) if any(rests) else scaled
        for a, b in combinations_with_replacement(self._axes, 2):
            factors, left = np.divmod(sizes, np.maximum(np.multiply(a, b), 1))
            if len(set(factors)) == 1 and not np.any(left):
                both = op("size", "Mul", self.number(a), self.number(b))
                return op("size", "Mul", both, int(factors[0]))
        raise InteropError("it takes a number that is no simple function of the free sizes")


class Site:
    def __init__(self, trace: Trace, call: Call, results: Sequence[Sequence[Seen]]) -> None:
        self.trace, self.builder, self.call, self.results = trace, trace.builder, call, results
        module, path, kind = call.module, call.path, call.kind
        has_weights = bool([*module.parameters(False), *module.buffers(False)])
        is_leaf = bool(path) and not [*module.children()]
        self.name = f"{path}{'_' if has_weights else '.'}{kind}" if path else kind
        self.name = path if is_leaf and not has_weights else self.name
        is_torchs = is_leaf and type(module).__module__.startswith("torch.nn.")
        self.label = path if is_torchs else self.name
        self.described = type(module).__name__ if is_torchs else kind

    @property
    def dtype(self) -> str:
        """Of the first result."""
        return self.results[0][0].dtype

    @property
    def sizes(self) -> list[Sizes]:
        """Of the first result."""
        return list(zip(*(each.shape for each in self.results[0]), strict=True))

    def op(self, kind: str, *inputs: Any, **options: Any) -> Value:
        return self.builder.op(self.name, kind, *inputs, **options)

    def add(self, layer: Layer, *inputs: Any, weights: dict[str, Any] | None = None) -> Any:
        """All its outputs. Its name makes the keys of its weights those of the module's."""
        stored = {
            name: self._stored(name, w) for name, w in (weights or {}).items() if w is not None
        }
        name, module = self.name, self.call.module
        if stored:
            key, weight = next(iter(stored.items()))
            is_own = (
                key in dict(module.named_parameters("", False), **module._buffers)
                or weight.name == "computed"
            )
            owner = weight.name.removesuffix(f".{key}")
            name = self.call.path if is_own or owner == weight.name else owner
        return self.builder.add_all(name or self.call.kind, layer, *inputs, weights=stored)

    def cast(self, x: Any, dtype: str | None = None) -> Value:
        """To the result's type, unless another is named."""
        dtype = dtype or self.dtype
        if not isinstance(x, Value):
            return self.builder.constant(np.asarray(x).astype(dtype))
        return x if x.dtype == dtype else self.op("Cast", x, to=dtype)

    def listed(self, numbers: Sequence[Any]) -> Any:
        """An int64 vector, from ints and computed scalars."""
        if not any(isinstance(each, Value) for each in numbers):
            return np.array(numbers, np.int64)
        parts = [self.op("Reshape", n, [1]) if isinstance(n, Value) else [n] for n in numbers]
        return self.op("Concat", *parts, axis=0)

    def shape(self) -> Any:
        """That of the first result, as a vector."""
        return self.listed(list(map(self.trace.number, self.sizes)))

    def permuted(self, x: Value, *order: int) -> Value:
        """Two transposes in a row become one, or none."""
        node = self.builder.node_of(x)
        if node and node.layer.kind == "Transpose":
            x, order = node.input, tuple(node.layer.options["perm"][axis] for axis in order)
        return x if list(order) == sorted(order) else self.op("Transpose", x, perm=order)

    def _stored(self, name: str, value: Value | Array) -> Weight:
        if isinstance(value, Weight) and value.role != "constant":
            return value
        if isinstance(value, Weight | np.ndarray):
            values = value.values if isinstance(value, Weight) else value
            return self.builder.weight(name, values, "frozen")
        require(value in self.trace.arrays, "its weights depend on the model's input")
        self.builder.notes.append("weights that are computed from others now train directly")
        return self.builder.weight("computed", self.trace.arrays[value])


def require_default(option: str, value: object, default: object) -> None:
    require(value == default, f"{option}={value!r} is not supported")


def _is_weight(seen: Any) -> bool:
    return bool(seen.key and seen.values.is_floating_point())


def _array(seen: Any) -> Array:
    require(seen.dtype != "bfloat16", "it takes bfloat16; call module.float()")
    return seen.values.numpy(force=True)
