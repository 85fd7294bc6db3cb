"""Layers, and sequences of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import torch

from interop.errors import InteropError, attributed_to
from interop.models import layers
from interop.models.refusals import require
from interop.syft.chains import Link, Shape, name_of
from interop.syft.limits import MAX_LAYERS, Charge, Memory
from interop.syft.state import Held, State
from interop.syft.tensors import Function, Tensor, Value, compute, from_array

if TYPE_CHECKING:
    from interop.syft.training import Lesson

Weights = Mapping[Tensor, torch.Tensor]


class Module(Held):
    def __init__(self, memory: Memory, name: str) -> None:
        self.name, self._charge = name, Charge(memory)

    def parameters(self) -> list[Tensor]:
        return []


class Network(Module):
    """A module that maps one tensor to another."""

    members: tuple["Network", ...] = ()
    activation: Tensor | None = None
    lesson: "Lesson | None" = None

    def walk(self) -> Iterator["Network"]:
        pending = [self]
        for _ in range(MAX_LAYERS + 1):
            yield (network := pending.pop())
            pending += reversed(network.members)
            if not pending:
                return
        raise InteropError(f"the model is over the limit of {MAX_LAYERS:,} layers")

    def layers(self) -> list["Layer"]:
        return [each for each in self.walk() if isinstance(each, Layer)]

    def parameters(self) -> list[Tensor]:
        return list(dict.fromkeys(weight for layer in self.layers() for weight in layer.weights))

    def forward(self, state: State, tensor: Tensor) -> Tensor:
        """Each layer's output takes an id. One before the last keeps it until the next run."""
        chain = self.layers()
        plan(state.memory, chain, tensor.shape)
        for position, layer in enumerate(chain, 1):
            others = [weight.value for weight in layer.weights]
            if isinstance(layer.options, layers.Dropout):
                others = [Value(state.memory, layer.mask(tensor.shape, state.random()))]
            value = compute(state.memory, layer.function, tensor.value, *others)
            tensor = Tensor(value, layer.name, (tensor.id, *(w.id for w in layer.weights)))
            state.floats.id_of(tensor)
            if layer.activation and layer.is_unclaimed:
                state.floats.remove(layer.activation)
            state.change(layer, "activation", tensor)
            state.change(layer, "is_unclaimed", position < len(chain))
        state.change(self, "activation", tensor)
        return tensor


class Sequential(Network):
    def __init__(self, memory: Memory, members: Sequence[Network] = ()) -> None:
        super().__init__(memory, "sequential")
        self.members = tuple(members)
        self.room = Charge(memory, 8 * len(members))

    def add(self, state: State, member: Network) -> None:
        require(self not in member.walk(), "a model cannot contain itself")
        state.change(self, "members", (*self.members, member))
        state.change(self, "room", Charge(state.memory, 8 * len(self.members)))
        self.layers()


class Layer(Network):
    is_unclaimed = False
    """Whether no client was told the id of its activation, and so none will delete it."""

    def __init__(self, state: State, link: Link) -> None:
        super().__init__(state.memory, name_of(link.layer))
        self.options = link.layer
        self.function: Function = partial(_ARITHMETIC[link.layer.kind], link.layer)
        self.weights = [from_array(state.memory, each, autograd=True) for each in link.weights]
        for weight in self.weights:
            state.floats.id_of(weight)

    def check(self) -> None:
        held = [weight.shape for weight in self.weights]
        require(held == weight_shapes(self.options), f"its weights were reshaped, to {held}")

    def link(self) -> Link:
        self.check()
        return Link(self.options, [weight.array for weight in self.weights])

    def output_shape(self, shape: Shape) -> Shape:
        match self.options:
            case layers.Linear(in_features=width, out_features=out):
                require(shape[-1] == width, f"expected {width} features, found shape {list(shape)}")
                return (*shape[:-1], out)
            case layers.Embedding(embedding_dim=out):
                return (*shape, out)
            case layers.Operator(attributes={"axis": axis}):
                require(-len(shape) <= axis < len(shape), f"shape {list(shape)} has no axis {axis}")
        return shape

    def mask(self, shape: Sequence[int], random: torch.Generator) -> torch.Tensor:
        kept = 1 - self.options.options["p"]
        return (torch.rand(shape, generator=random) < kept) / (kept or 1.0)


def assemble(state: State, links: Sequence[Link]) -> Sequential:
    require(len(links) < MAX_LAYERS, f"the model is over the limit of {MAX_LAYERS:,} layers")
    model = Sequential(state.memory, [Layer(state, link) for link in links])
    for each in model.walk():
        state.models.id_of(each)
    return model


def plan(memory: Memory, chain: Sequence[Layer], shape: Shape) -> tuple[Shape, int]:
    """The output's shape and the bytes of all activations, if they fit the layers and limits."""
    total = 0
    for layer in chain:
        with attributed_to(f"{layer.name} {layer.id}"):
            layer.check()
            shape = layer.output_shape(shape)
            total += memory.admit(shape)
    memory.require(total)
    return shape, total


def weight_shapes(layer: layers.Layer) -> list[Shape]:
    if isinstance(layer, layers.Linear):
        return [(layer.in_features, layer.out_features), *[(1, layer.out_features)] * layer.bias]
    return list(layer.weight_shapes().values())


def run(
    chain: Sequence[Layer], weights: Weights, data: torch.Tensor, random: torch.Generator | None
) -> torch.Tensor:
    """The output, with no ids and no state. Without `random`, nothing is dropped."""
    for layer in chain:
        if not isinstance(layer.options, layers.Dropout):
            data = layer.function(data, *(weights[each] for each in layer.weights))
        elif random:
            data = layer.function(data, layer.mask(data.shape, random))
    return data


def _linear(_: Any, x: torch.Tensor, weight: torch.Tensor, *bias: torch.Tensor) -> torch.Tensor:
    return x @ weight + bias[0][0] if bias else x @ weight


def _embedding(_: Any, x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    if (outside := ~((x >= 0) & (x < len(weight)))).any():
        raise InteropError(f"expected indices from 0 to {len(weight) - 1}, found {x[outside][0]}")
    return torch.embedding(weight, x.long())


_ARITHMETIC: dict[str, Callable[..., torch.Tensor]] = {
    "Linear": _linear,
    "Embedding": _embedding,
    "Dropout": lambda _, x, mask: x * mask,
    "Softmax": lambda layer, x: x.softmax(layer.options["axis"]),
    "LogSoftmax": lambda layer, x: x.log_softmax(layer.options["axis"]),
    "ReLU": lambda _, x: x.relu(),
    "Sigmoid": lambda _, x: x.sigmoid(),
    "Tanh": lambda _, x: x.tanh(),
    "Log": lambda _, x: x.log(),
}
