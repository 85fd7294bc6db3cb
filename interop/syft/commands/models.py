"""Commands that make, run and describe models."""

from collections.abc import Callable
from functools import partial

import torch

from interop.models import layers
from interop.models.refusals import require
from interop.syft.agents import Agent
from interop.syft.call import Call, Command
from interop.syft.chains import Link, layer_of, to_config
from interop.syft.losses import LOSSES, Loss
from interop.syft.networks import Layer, Module, Network, Sequential, weight_shapes
from interop.syft.tensors import Tensor, compute
from interop.syft.wire import VALUE_BYTES, listed


def _weighted(call: Call, layer: layers.Layer, bound: float) -> Layer:
    """Its weight is uniform within `bound` of 0, and a bias is 0."""
    shape, *biases = weight_shapes(layer)
    call.memory.admit(shape)
    weight = torch.empty(shape).uniform_(-bound, bound, generator=call.state.random())
    return Layer(call.state, Link(layer, [w.numpy() for w in (weight, *map(torch.zeros, biases))]))


def _linear(call: Call) -> Layer:
    inputs, outputs = call.whole("the inputs", least=1), call.whole("the outputs", least=1)
    bound = inputs**-0.5 if call.text("an initialiser", "Xavier") == "Xavier" else 1
    return _weighted(call, layers.Linear(inputs, outputs, call.flag("a bias", False)), bound)


def _embedding(call: Call) -> Layer:
    rows, width = call.whole("the rows", least=1), call.whole("the width", least=1)
    return _weighted(call, layers.Embedding(rows, width), 1)


def _dropout(call: Call) -> Layer:
    rate = call.number("the rate")
    require(0 <= rate <= 1, f"expected a rate from 0 to 1, found {rate}")
    return Layer(call.state, Link(layers.Dropout(rate), ()))


def _normalising(kind: str, call: Call) -> Layer:
    return Layer(call.state, Link(layer_of(kind, axis=call.whole("the axis", 1)), ()))


def _activating(kind: str, call: Call) -> Layer:
    return Layer(call.state, Link(layer_of(kind), ()))


def _loss(name: str, call: Call) -> Loss:
    return Loss(call.memory, name, call.whole("the axis", 1))


def new_agent(call: Call) -> Agent:
    return Agent(call.memory, call.model(Network), call.optimiser())


MAKERS: dict[str, Callable[[Call], Module]] = {
    "linear": _linear,
    "embedding": _embedding,
    "dropout": _dropout,
    "softmax": partial(_normalising, "Softmax"),
    "logsoftmax": partial(_normalising, "LogSoftmax"),
    "relu": partial(_activating, "ReLU"),
    "sigmoid": partial(_activating, "Sigmoid"),
    "tanh": partial(_activating, "Tanh"),
    "log": partial(_activating, "Log"),
    "sequential": lambda call: Sequential(call.memory),
    "policy": new_agent,
    **{name: partial(_loss, name) for name in LOSSES},
}


def _own(call: Call) -> Module:
    return call.state.models[call.index]


def _forward(call: Call) -> int:
    if isinstance(loss := _own(call), Loss):
        prediction, target = call.tensor(), call.tensor()
        value = compute(call.memory, loss, prediction.value, target.value)
        return call.new(Tensor(value, loss.name, (prediction.id, target.id)))
    return call.new(call.model(Network, call.index).forward(call.state, call.tensor()))


def _add(call: Call) -> int:
    sequential, member = call.model(Sequential, call.index), call.model(Network)
    sequential.add(call.state, member)
    return member.id


def _activation(call: Call) -> int:
    model = _own(call)
    if not isinstance(model, Network) or not model.activation:
        return -1
    for layer in model.layers():
        if layer.activation is model.activation:
            call.state.change(layer, "is_unclaimed", False)
    return call.new(model.activation)


def described(call: Call, network: Network) -> list[Link]:
    """Its layers and weights, if there is room to spell them out."""
    links = [layer.link() for layer in network.layers()]
    call.memory.require(VALUE_BYTES * sum(each.size for link in links for each in link.weights))
    return links


def _zero_grad(call: Call) -> str:
    for tensor in _own(call).parameters():
        tensor.zero_grad(call.state)
    return ""


def _set_id(call: Call) -> str:
    model, id, models = _own(call), call.whole("the new id", least=1), call.state.models
    require(models.items.get(id, model) is model, f"another model has the id {id}")
    models.remove(model)
    models.put(id, model)
    return ""


MODEL: dict[str, Command] = {
    "create": lambda call: call.state.models.id_of(call.choice("a kind of model", MAKERS)(call)),
    "add": _add,
    "forward": _forward,
    "params": lambda call: listed(map(call.new, _own(call).parameters())),
    "param_count": lambda call: sum(each.data.numel() for each in _own(call).parameters()),
    "models": lambda call: listed(each.id for each in call.model(Network, call.index).members),
    "model_type": lambda call: _own(call).name,
    "activation": _activation,
    "config": lambda call: to_config(described(call, call.model(Network, call.index))),
    "zero_grad": _zero_grad,
    "set_id": _set_id,
}
