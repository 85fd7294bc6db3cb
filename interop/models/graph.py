"""The model: named nodes in an order in which they can run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from interop.errors import InteropError
from interop.models.layers import Layer
from interop.models.layers.base import given, optional
from interop.models.losses import Loss
from interop.models.names import Names, fit_path, module_paths, parents
from interop.models.refusals import Refusals, require
from interop.models.values import Array, Value, Weight, constant_of, fitted
from interop.records.encoding import RAW, Encoding, as_encoding

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True, eq=False)
class Node:
    layer: Layer
    """A layer, or an `Operator`."""
    inputs: tuple[Value | None, ...]
    """A `Weight` for one that is stored, and None for an optional one that is left out."""
    outputs: tuple[Value, ...]
    stored: Mapping[str, Weight] = field(repr=False)
    """The layer's own weights, as `layer.weight_shapes()` lists them."""

    @property
    def name(self) -> str:
        return self.output.name

    @property
    def input(self) -> Value:
        """The first."""
        return given(self.inputs, 0)

    @property
    def output(self) -> Value:
        """The first."""
        return self.outputs[0]

    @property
    def sources(self) -> list[Value]:
        """The inputs that are not stored."""
        return [x for x in self.inputs if x and not isinstance(x, Weight)]

    @property
    def held(self) -> list[Weight]:
        """Its own weights and its stored inputs."""
        return [*self.stored.values(), *(x for x in self.inputs if isinstance(x, Weight))]

    @property
    def weights(self) -> dict[str, Array]:
        """The layer's own, as row-major float32 arrays."""
        return {name: weight.values for name, weight in self.stored.items()}

    @property
    def parameters(self) -> int:
        """The number of values that training changes."""
        return _trained(self.held)

    def constant(self, index: int, default: Any = None) -> Any:
        """An input that must be a constant, as Python's numbers and lists, or left out."""
        if (value := optional(self.inputs, index)) is None:
            return default
        if (values := constant_of(value)) is None:
            raise InteropError(f"its input {index} is computed, where only a constant is supported")
        return values.tolist()


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A network with its weights. Inputs and outputs are in its source's own layout.

    policy, value = interop.read_model("net.onnx").run(planes)
    """

    inputs: tuple[Value, ...]
    nodes: tuple[Node, ...]
    outputs: Mapping[str, Value]
    """By the name that each has outside the model."""
    name: str = "model"
    seed: int | None = None
    """The seed that the weights were drawn from, if the source had none."""
    notes: tuple[str, ...] = ()
    """What a user should know about how the source was read."""
    losses: Mapping[str, Loss] = field(default_factory=dict)
    """For the outputs whose loss the source or the user stated. See also `loss_of`."""
    encoding: Encoding | None = None
    """That of the records which it takes, if that is known."""

    def __repr__(self) -> str:
        takes, gives = (
            ", ".join(value.signature for value in values)
            for values in (self.inputs, self.outputs.values())
        )
        return f"<Model {self.name!r}: {takes} -> {gives}, {len(self.nodes)} layers>"

    @property
    def parameters(self) -> int:
        """The number of values that training changes. A shared weight counts once."""
        return _trained(self.keys)

    @property
    def is_chain(self) -> bool:
        """Whether one input passes through every node in turn to one output."""
        values = [*self.inputs, *(node.output for node in self.nodes)]
        takers = [*(node.sources for node in self.nodes), list(self.outputs.values())]
        return takers == [[value] for value in values]

    @cached_property
    def makers(self) -> dict[Value, Node]:
        """The node that gives each value, for all but inputs and weights."""
        return {value: node for node in self.nodes for value in node.outputs}

    @cached_property
    def takers(self) -> dict[Value, list[Node | None]]:
        """For each value and weight that is used, a node for each use, and None for an output."""
        found: dict[Value, list[Node | None]] = defaultdict(list)
        for node in self.nodes:
            for value in (*node.sources, *node.held):
                found[value].append(node)
        for value in self.outputs.values():
            found[value].append(None)
        return dict(found)

    @cached_property
    def paths(self) -> dict[str, str]:
        """Each node's dotted path in `to_torch()`: its name, unless PyTorch forbids that.

        Calls of one layer with the same weights are one module, and have the first call's path.
        """
        own, first = module_paths(node.name for node in self.nodes), dict[object, str]()
        return {
            node.name: first.setdefault(
                (node.layer, *node.stored.values()) if node.stored else node, own[node.name]
            )
            for node in self.nodes
        }

    @cached_property
    def weights(self) -> dict[str, Weight]:
        """By their keys in the state dict. As in PyTorch, a tied weight has several."""
        found = {
            f"{self.paths[node.name]}.{name}": weight
            for node in self.nodes
            for name, weight in node.stored.items()
        }
        owned, names = set(found.values()), Names([*found, *parents(found), *self.paths.values()])
        for weight in dict.fromkeys(weight for node in self.nodes for weight in node.held):
            if weight.role != "constant" and weight not in owned:
                found[names.claim(fit_path(weight.name))] = weight
        return found

    @cached_property
    def keys(self) -> dict[Weight, str]:
        """Each weight's first key; and for each constant, a key that no weight or node has."""
        found: dict[Weight, str] = {}
        for key, weight in self.weights.items():
            found.setdefault(weight, key)
        taken = [*self.weights, *self.paths.values()]
        names = Names([*taken, *parents(taken)])
        for weight in (weight for node in self.nodes for weight in node.held):
            if weight not in found:
                found[weight] = names.claim("constant")
        return found

    def state_dict(self) -> dict[str, Array]:
        """The weights, not copied, under their keys in `to_torch().state_dict()`.

        Constants and PyTorch's `num_batches_tracked` are not among them.
        """
        return {key: weight.values for key, weight in self.weights.items()}

    def with_weights(self, tensors: Mapping[str, ArrayLike]) -> "Model":
        """The same layers with other weights, named as in `state_dict`. All must be there.

        One key is enough for a tied weight. Tensors under the keys of constants are passed over.
        """
        refusals, found = Refusals(), dict[Weight, Array]()
        present = {weight for key, weight in self.weights.items() if key in tensors}
        for key, weight in self.weights.items():
            node: Any = self.takers[weight][0]
            with refusals.about(node.name, node.layer.kind):
                require(weight in present, f"there is no tensor {key!r}")
                if key in tensors:
                    values = fitted(key, _own(tensors[key]), weight.shape)
                    first = found.setdefault(weight, values)
                    require(
                        first is values or np.array_equal(first, values, equal_nan=True),
                        f"{key!r} is tied to {self.keys[weight]!r}, but their values differ",
                    )
        known = {*self.weights, *self.keys.values()}
        if unused := [
            k for k in tensors if k not in known and not k.endswith(".num_batches_tracked")
        ]:
            refusals.add(f"no layer takes {', '.join(map(repr, unused))}")
        refusals.raise_any("the weights do not fit the model")
        return replace(self, nodes=with_values(self.nodes, found), seed=None)

    def with_outputs(self, names: Sequence[str]) -> "Model":
        """The part that computes these outputs or layers."""
        known = {value.name: value for value in self.makers} | dict(self.outputs)
        require_outputs(names, known, self.outputs)
        outputs = {name: known[name] for name in names}
        losses = {name: loss for name, loss in self.losses.items() if name in outputs}
        nodes = leading_to(outputs.values(), self.nodes)
        return replace(self, nodes=nodes, outputs=outputs, losses=losses)

    def with_losses(self, losses: Mapping[str, Loss | str]) -> "Model":
        """A cross-entropy that is only named takes logits, unless the output is a probability."""
        found = dict(self.losses)
        for output, loss in losses.items():
            require(
                output in self.outputs,
                f"the model has no output {output!r}; its outputs are {', '.join(self.outputs)}",
            )
            if isinstance(loss, str):
                implied = self._implied_loss(output)
                logits = loss.endswith("cross_entropy") and (not implied or implied.logits)
                loss = Loss(loss, logits, implied.axis if implied else -1)
            found[output] = loss.settled(self.outputs[output])
        return replace(self, losses=found)

    def with_encoding(self, encoding: Encoding | str) -> "Model":
        """State what the model takes. Nothing is converted; "raw" states none."""
        stated = as_encoding(encoding)
        if stated == RAW:
            return replace(self, encoding=None)
        require_alike("the model takes", self.encoding, "it is said to take", stated)
        count, x = len(stated.planes or ()), self.inputs[0]
        require(
            not count or (x.rank == 4 and count in (x.shape[1], x.shape[3])),
            f"the {stated} encoding has {count} planes, but the model takes {x.signature}",
        )
        return replace(self, encoding=self.encoding or stated)

    def loss_of(self, output: str) -> Loss | None:
        """The stated loss, or else the one that the last activation settles."""
        return self.losses.get(output) or self._implied_loss(output)

    def check(self) -> None:
        """Refuse weights that no training leaves: NaN, infinity, or a negative variance."""
        refusals = Refusals()
        for node in self.nodes:
            loose = {
                x.name: x for x in node.inputs if isinstance(x, Weight) and x.role != "constant"
            }
            with refusals.about(node.name, node.layer.kind):
                for name, weight in {**node.stored, **loose}.items():
                    values = weight.values
                    require(np.isfinite(values).all(), f"its {name} holds NaN or infinity")
                    require(name != "running_var" or values.min() >= 0, "a variance is negative")
        refusals.raise_any("the weights are unsound")

    def run(self, *inputs: ArrayLike) -> list[Array]:
        """The outputs for a batch, in inference mode, computed by onnxruntime."""
        from interop.models.feeding import values_of

        return values_of(self, inputs, list(self.outputs.values()))

    def trace(self, *inputs: ArrayLike) -> Iterator[tuple[str, Array]]:
        """The name and values of each input, and then of each node's outputs."""
        from interop.models.feeding import values_of

        values = [*self.inputs, *self.makers]
        return zip((each.name for each in values), values_of(self, inputs, values), strict=True)

    def to_torch(self) -> "torch.nn.Module":
        """A trainable module in eval mode, with copies of the weights."""
        require(find_spec("torch"), "this needs PyTorch: run `pip install torch`")
        from interop.formats.torch.modules import to_torch

        return to_torch(self)

    @staticmethod
    def from_torch(
        module: "torch.nn.Module", *example_inputs: Any, free_axes: Sequence[int] | None = None
    ) -> "Model":
        """What `module` computes in eval mode. The examples, with a batch axis, give the shapes.

        The batch is free, and so is axis 1 of sequences. `free_axes` names others in its place.
        """
        from interop.formats.torch.tracing import from_torch

        return from_torch(module, example_inputs, free_axes)

    def _implied_loss(self, output: str) -> Loss | None:
        value = self.outputs[output]
        axes, node = list(range(value.rank)), self.makers.get(value)
        while node and node.layer.kind in ("Identity", "Transpose"):
            order = node.layer.options.get("perm", range(value.rank))
            axes, node = [order[axis] for axis in axes], self.makers.get(node.input)
        if node and node.layer.kind in ("Softmax", "LogSoftmax"):
            axis = axes.index(node.layer.options["axis"])
            return Loss("cross_entropy", node.layer.kind == "LogSoftmax", axis)
        if node and node.layer.kind == "Sigmoid":
            return Loss("binary_cross_entropy").settled(value)
        return None


def leading_to(outputs: Iterable[Value], nodes: Sequence[Node]) -> tuple[Node, ...]:
    """The nodes that these values depend on."""
    needed, kept = set(outputs), []
    for node in reversed(nodes):
        if not needed.isdisjoint(node.outputs):
            needed.update(node.sources)
            kept.append(node)
    return tuple(reversed(kept))


def with_values(nodes: Iterable[Node], values: Mapping[Weight, Array]) -> tuple[Node, ...]:
    """The nodes with other values in these weights. What was shared stays so."""
    new: dict[Any, Weight] = {old: replace(old, values=array) for old, array in values.items()}
    return tuple(
        replace(
            node,
            inputs=tuple(new.get(x, x) for x in node.inputs),
            stored={name: new.get(weight, weight) for name, weight in node.stored.items()},
        )
        for node in nodes
    )


def require_outputs(names: Sequence[str], known: Iterable[str], usual: Iterable[str]) -> None:
    require(names and not isinstance(names, str), f"expected a list of outputs, found {names!r}")
    if unknown := sorted(set(names).difference(known)):
        raise InteropError(
            f"the model has no output or layer {unknown[0]!r}; its outputs are {', '.join(usual)}"
        )


def require_alike(first: str, a: Encoding | None, second: str, b: Encoding | None) -> None:
    """An encoding that is not stated may be any. `first` and `second` lead up to each."""
    if a and b and RAW not in (a, b) and a.contradicts(b):
        ours, theirs = a.contrast(b)
        raise InteropError(f"{first} the {ours} encoding, but {second} {theirs}")


def _trained(weights: Iterable[Weight]) -> int:
    return sum(weight.values.size for weight in set(weights) if weight.role == "trained")


def _own(tensor: Any) -> Array:
    """A framework's tensor is copied, since training goes on changing it in place."""
    if isinstance(tensor, np.ndarray):
        return tensor
    if hasattr(tensor, "detach"):  # PyTorch's, whose narrow floats NumPy may lack.
        tensor = tensor.detach().cpu()
        tensor = (tensor.float() if tensor.element_size() < 4 else tensor).numpy()
    return np.asarray(tensor).copy()
