"""Models that hold every layer and option, and what a training step on them should do."""

from contextlib import contextmanager

import numpy as np
from model_support import chain, random_weights

from interop.models import layers as nn
from interop.models.builder import Builder
from interop.models.examples import seeded_inputs
from interop.runtimes.model_runners import Case

ODD_NAMES = [
    'a"); os.Exit(1) //',
    "*/ \\u000a\n",
    "1st",
    "func",
    "class",
    "x",
    "名前",
    "to",
    "a.b.c",
]


class Graph:
    """A `Builder` that draws the weights and names the layers."""

    def __init__(self, seed=0):
        self.builder, self._random = Builder(), np.random.default_rng(seed)
        self.input, self.finish = self.builder.input, self.builder.finish

    def __call__(self, layer, *inputs, name=""):
        weights = random_weights(layer, self._random)
        return self.builder.add(name, layer, *inputs, weights=weights)


def residual(channels_last=False):
    add = Graph()
    x = add.input("planes", (5, 4, 3) if channels_last else (3, 5, 4))
    x = add(nn.Transpose((0, 3, 1, 2)), x) if channels_last else x
    x = add(nn.Conv2d(3, 4, (3, 3), padding=((1, 1), (1, 1))), x)
    y = add(nn.Conv2d(4, 4, (3, 3), padding=((1, 1), (1, 1)), bias=False), x, name="block.conv")
    y = add(nn.BatchNorm(4, 1e-3, 0.25), y, name="block.norm")
    x = add(nn.ReLU(), add(nn.Add(), x, y))
    policy = add(nn.Linear(80, 21), add(nn.Flatten(), x), name="policy")
    value = add(nn.Linear(4, 1), add(nn.Flatten(), add(nn.GlobalAvgPool2d(), x)), name="value.fc")
    return add.finish({"policy": add(nn.Softmax(), policy), "value": add(nn.Tanh(), value)})


def shared_values():
    """An input and a view feed layers that work in place, and outputs are used again."""
    add = Graph()
    x = add.input("x", (3, 5))
    flat = add(nn.Flatten(), x)
    hidden = add(nn.Linear(15, 15), add(nn.Add(), add(nn.ReLU(), flat), flat, flat))
    active = add(nn.Tanh(), hidden)
    joined = add(nn.Concat(), add(nn.Sigmoid(), hidden), active, hidden, add(nn.Flatten(), x))
    outputs = {"joined": joined, "active": active, "again": active, "same": x}
    outputs["deeper"] = add(nn.Linear(15, 4), hidden)
    return add.finish(outputs | {"last": add(nn.Tanh(), hidden)})


def two_inputs():
    add = Graph()
    board, facts = add.input("board", (2, 3), "int32"), add.input("facts", (4,))
    turned = add(nn.Embedding(7, 2), add(nn.Transpose((0, 2, 1)), board))
    parts = [add(nn.Flatten(), x) for x in (turned, add(nn.Embedding(7, 3), board))]
    parts += [add(nn.Flatten(), add(nn.Embedding(7, 2), facts)), add(nn.Linear(4, 2), facts)]
    return add.finish({"y": add(nn.Linear(40, 3), add(nn.Concat(), *parts))})


def five_axes():
    add = Graph()
    x = add(nn.BatchNorm(2), add(nn.Linear(5, 3), add.input("x", (2, 3, 4, 5))))
    x = add(nn.Concat(2), add(nn.Softmax(2), x), x)
    x = add(nn.Transpose((0, 3, 1, 4, 2)), x)
    return add.finish({"y": add(nn.Reshape((4, 36)), x)})


def odd_names():
    named = [(name, nn.Linear(3, 3)) for name in ODD_NAMES]
    return chain((3,), *named, ("s", nn.Tanh()), ("n", nn.BatchNorm(3)))


def after_convolution(*layers):
    """The convolution's gradient shows whether the layers pass theirs back."""
    return chain((2, 7, 6), nn.Conv2d(2, 4, (1, 1)), *layers)


COMMON = {
    "mlp": chain((4,), nn.Linear(4, 6), nn.BatchNorm(6), nn.ReLU(), nn.Linear(6, 3), nn.Softmax()),
    "dropout": chain((4,), nn.Linear(4, 6, False), nn.Dropout(0.1), nn.Linear(6, 2), nn.Sigmoid()),
    "no_weights": chain((2, 3), nn.Tanh(), nn.Flatten()),
    "embedding": chain((3,), nn.Embedding(9, 4), nn.Linear(4, 2), nn.Softmax(2), dtype="int64"),
    "one_index": chain((), nn.Embedding(9, 4), nn.Tanh(), dtype="int64"),
    "one_number": chain((), nn.Flatten(), nn.Linear(1, 3)),
    "sequence": chain((3, 5), nn.Linear(5, 1), nn.BatchNorm(3), nn.Linear(1, 4), nn.Softmax(1)),
    "channels_last": chain(
        (5, 4, 2),
        nn.Linear(2, 3),
        nn.Transpose((0, 3, 1, 2)),
        nn.Conv2d(3, 2, (2, 3)),
        nn.Softmax(),
    ),
    "groups": after_convolution(nn.Conv2d(4, 6, (2, 3), (2, 1), ((1, 1), (0, 2)), (2, 1), 2)),
    "depthwise": after_convolution(nn.Conv2d(4, 8, (3, 2), (1, 2), ((2, 0), (1, 1)), (1, 2), 4)),
    "same": after_convolution(nn.Conv2d(4, 2, (2, 3), (1, 2), ((0, 1), (0, 1))), nn.Softmax(2)),
    "max_pools": after_convolution(
        nn.MaxPool2d((2, 3), (2, 2), ((0, 1), (0, 1))),
        nn.MaxPool2d((3, 2), (1, 1), ((2, 2), (1, 1)), (1, 2)),
    ),
    "average_pools": after_convolution(
        nn.AvgPool2d((2, 3), (2, 2), ((0, 1), (0, 1))),
        nn.AvgPool2d((3, 2), (1, 1), ((2, 0), (1, 0)), True),
        nn.AvgPool2d((3, 3), (1, 1), ((1, 1), (1, 1))),
    ),
    "global_max": after_convolution(nn.GlobalMaxPool2d()),
    "residual": residual(),
    "shared_values": shared_values(),
    "two_inputs": two_inputs(),
    "five_axes": five_axes(),
    "six_axes": chain((2, 2, 1, 3, 2), nn.BatchNorm(2), nn.Flatten()),
    "odd_names": odd_names(),
}
BEYOND_DL4J = {
    "logs": chain((3, 4), nn.Linear(4, 5), nn.Sigmoid(), nn.Log(), nn.LogSoftmax(1)),
    "uneven_pools": after_convolution(
        nn.MaxPool2d((3, 2), (1, 1), ((2, 0), (1, 0))),
        nn.AvgPool2d((3, 2), (1, 1), ((2, 0), (1, 0))),
    ),
    "bare_value": chain((4,), nn.Linear(4, 1), nn.Reshape(())),
}


@contextmanager
def naming(case):
    try:
        yield
    except Exception as error:
        error.add_note(f"in the case {case!r}")
        raise


def case_of(model):
    """With labels, if the model has weights to train."""
    inputs, random = seeded_inputs(model, count=5), np.random.default_rng(1)
    labels = [random.random((5, *y.shape), np.float32) for y in model.outputs.values()]
    for label, y in zip(labels, model.outputs.values(), strict=True):
        last = next((node.layer for node in model.nodes if node.output == y), None)
        if isinstance(last, nn.Softmax):
            label /= label.sum(last.axis, keepdims=True)
    return Case(model, inputs, labels if model.parameters else ())


def is_comparable(model):
    """Whether PyTorch can take the same step: no chance, and no batch norm over six axes."""
    return model.parameters and not any(
        isinstance(node.layer, nn.Dropout) or len(node.output.shape) > 4 for node in model.nodes
    )


def torch_gradients(case, loss):
    """By state-dict key, for the sum of `loss(name, output, label)`; and the state afterwards."""
    import torch

    module = case.model.to_torch().train()
    outputs = module(*map(torch.from_numpy, case.inputs))
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    labels = map(torch.from_numpy, case.labels)
    sum(map(loss, case.model.outputs, outputs, labels)).backward()
    gradients = {key: weight.grad.numpy() for key, weight in module.named_parameters()}
    return gradients, {key: values.numpy() for key, values in module.state_dict().items()}
