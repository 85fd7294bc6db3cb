"""The model: named layers in an order in which they can run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from interop.errors import InteropError, attributed_to
from interop.models.layers import Array, Layer, Shape, Weights, shape_text
from interop.models.names import module_paths
from interop.models.refusals import Refusals, require
from interop.models.weights import fitted

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Value:
    """An input of the model, or the output of the layer of this name."""

    name: str
    shape: Shape
    """Of one example."""
    dtype: str = "float32"

    @property
    def signature(self) -> str:
        return self.dtype + shape_text(self.shape)


@dataclass(frozen=True, eq=False)
class Node:
    layer: Layer
    inputs: tuple[Value, ...]
    output: Value
    weights: Weights = field(repr=False)
    """Row-major float32 arrays, as `layer.weight_shapes()` lists them."""

    @property
    def name(self) -> str:
        return self.output.name

    @property
    def parameters(self) -> int:
        """The number of values that training changes."""
        return sum(w.size for name, w in self.weights.items() if name not in self.layer.statistics)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A network with its weights. Inputs and outputs are in its source's own layout."""

    inputs: tuple[Value, ...]
    nodes: tuple[Node, ...]
    outputs: Mapping[str, Value]
    """By the name that each has outside the model."""
    name: str = "model"
    seed: int | None = None
    """The seed that the weights were drawn from, if the source had none."""
    notes: tuple[str, ...] = ()
    """What a user should know about how the source was read."""

    def __repr__(self) -> str:
        takes, gives = (
            ", ".join(value.signature for value in values)
            for values in (self.inputs, self.outputs.values())
        )
        return f"<Model {self.name!r}: {takes} -> {gives}, {len(self.nodes)} layers>"

    @property
    def parameters(self) -> int:
        return sum(node.parameters for node in self.nodes)

    @property
    def is_chain(self) -> bool:
        """Whether one input passes through every layer in turn to one output."""
        values = [*self.inputs, *(node.output for node in self.nodes)]
        takers = [*(node.inputs for node in self.nodes), tuple(self.outputs.values())]
        return takers == [(value,) for value in values]

    @cached_property
    def paths(self) -> dict[str, str]:
        """Each layer's dotted path in `to_torch()`: its name, unless PyTorch forbids that."""
        return module_paths(node.name for node in self.nodes)

    def state_dict(self) -> dict[str, Array]:
        """The weights, not copied, under their keys in `to_torch().state_dict()`.

        PyTorch's `num_batches_tracked` is not among them.
        """
        return {
            f"{self.paths[node.name]}.{name}": weight
            for node in self.nodes
            for name, weight in node.weights.items()
        }

    def with_weights(self, tensors: Mapping[str, ArrayLike]) -> "Model":
        """The same layers with other weights, named as in `state_dict`. All must be there."""
        unused = {key: None for key in tensors if not key.endswith(".num_batches_tracked")}
        refusals, nodes = Refusals(), []
        for node in self.nodes:
            weights = {}
            for name, shape in node.layer.weight_shapes().items():
                key = f"{self.paths[node.name]}.{name}"
                unused.pop(key, None)
                with refusals.about(node.name, node.layer.kind):
                    require(key in tensors, f"there is no tensor {key!r}")
                    weights[name] = fitted(key, _own(tensors[key]), shape)
            nodes.append(replace(node, weights=weights))
        if unused:
            refusals.add(f"no layer takes {', '.join(map(repr, unused))}")
        refusals.raise_any("the weights do not fit the model")
        return replace(self, nodes=tuple(nodes), seed=None)

    def with_outputs(self, names: Sequence[str]) -> "Model":
        """The part that computes these outputs or layers."""
        known = {node.name: node.output for node in self.nodes} | dict(self.outputs)
        require_outputs(names, known, self.outputs)
        outputs = {name: known[name] for name in names}
        return replace(self, nodes=leading_to(outputs.values(), self.nodes), outputs=outputs)

    def check(self) -> None:
        """Refuse weights that no training leaves: NaN, infinity, or a negative variance."""
        refusals = Refusals()
        for node in self.nodes:
            with refusals.about(node.name, node.layer.kind):
                for name, weight in node.weights.items():
                    require(np.isfinite(weight).all(), f"its {name} holds NaN or infinity")
                    require(name != "running_var" or weight.min() >= 0, "a variance is negative")
        refusals.raise_any("the weights are unsound")

    def run(self, *inputs: ArrayLike) -> list[Array]:
        """The outputs for a batch, in inference mode, computed by NumPy."""
        wanted = {value.name for value in self.outputs.values()}
        kept = {name: array for name, array in self.trace(*inputs) if name in wanted}
        return [np.array(kept[value.name], order="C") for value in self.outputs.values()]

    def trace(self, *inputs: ArrayLike) -> Iterator[tuple[str, Array]]:
        """The name and values of each input, and then of each layer's output."""
        live = {v.name: x for v, x in zip(self.inputs, self._accept(inputs), strict=True)}
        yield from live.items()
        last_use = {value.name: node for node in self.nodes for value in node.inputs}
        for node in self.nodes:
            with attributed_to(f"layer {node.name!r}"), np.errstate(all="ignore"):
                live[node.name] = node.layer.run(node.weights, *(live[v.name] for v in node.inputs))
            yield node.name, live[node.name]
            for value in node.inputs:
                if last_use[value.name] is node:
                    live.pop(value.name, None)

    def to_torch(self) -> "torch.nn.Module":
        """A trainable module in eval mode, with copies of the weights."""
        require(find_spec("torch"), "this needs PyTorch: run `pip install torch`")
        from interop.formats.torch.modules import to_torch

        return to_torch(self)

    @staticmethod
    def from_torch(module: "torch.nn.Module", *example_inputs: Any) -> "Model":
        """What `module` computes in eval mode. The examples, with a batch axis, give the shapes."""
        from interop.formats.torch.tracing import from_torch

        return from_torch(module, example_inputs)

    def _accept(self, inputs: Sequence[ArrayLike]) -> list[Array]:
        takes = ", ".join(f"{value.name} {value.signature}" for value in self.inputs)
        require(
            len(inputs) == len(self.inputs), f"the model takes {takes}; found {len(inputs)} inputs"
        )
        arrays = [np.asarray(each) for each in inputs]
        for value, array in zip(self.inputs, arrays, strict=True):
            if array.shape != (*arrays[0].shape[:1], *value.shape) or not array.ndim:
                raise InteropError(
                    f"input {value.name!r}: expected shape {shape_text(value.shape)}, with one "
                    f"batch size N for all inputs, found {list(array.shape)}"
                )
        return [_cast(array, value) for value, array in zip(self.inputs, arrays, strict=True)]


def leading_to(outputs: Iterable[Value], nodes: Sequence[Node]) -> tuple[Node, ...]:
    """The nodes that these values depend on."""
    needed = {value.name for value in outputs}
    for node in reversed(nodes):
        if node.name in needed:
            needed.update(value.name for value in node.inputs)
    return tuple(node for node in nodes if node.name in needed)


def require_outputs(names: Sequence[str], known: Iterable[str], usual: Iterable[str]) -> None:
    require(names and not isinstance(names, str), f"expected a list of outputs, found {names!r}")
    if unknown := sorted(set(names).difference(known)):
        raise InteropError(
            f"the model has no output or layer {unknown[0]!r}; its outputs are {', '.join(usual)}"
        )


def _own(tensor: ArrayLike) -> Array:
    """A framework's tensor is copied, since training goes on changing it in place."""
    if isinstance(tensor, np.ndarray):
        return tensor
    from interop.tensors.live import as_array

    return as_array(tensor).copy()


def _cast(array: Array, value: Value) -> Array:
    expected = f"input {value.name!r}: expected {value.dtype} values"
    require(np.can_cast(array.dtype, np.float64), f"{expected}, found {array.dtype}")
    with np.errstate(all="ignore"):
        cast = array.astype(value.dtype, copy=False)
    require(value.dtype == "float32" or (cast == array).all(), f"{expected}, found others")
    return cast
