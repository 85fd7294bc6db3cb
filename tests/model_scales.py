"""Models whose outputs are hard to judge, by seed."""

import numpy as np
from model_support import chain, op, random_weights

from interop.models import layers
from interop.models.builder import Builder

BODY = (layers.Linear(6, 16), layers.Activation("Tanh"))


def scaled(model, layer, by=1.0, offset=0.0):
    weights = model.state_dict()
    for name, shift in (("weight", 0), ("bias", offset)):
        weights[f"{layer}.{name}"] = np.float32(weights[f"{layer}.{name}"] * by + shift)
    return model.with_weights(weights)


def net(seed, size, *after, by=1.0, offset=0.0):
    model = chain((6,), *BODY, ("fc", layers.Linear(16, size)), *after, seed=seed)
    return scaled(model, "fc", by, offset)


def large_and_small(seed, joined):
    """Only the small head depends on the seed."""
    builder, head = Builder(), layers.Linear(6, 3)
    x = builder.input(
        "x",
        (
            "N",
            6,
        ),
    )
    heads = {
        name: builder.add(name, head, x, weights=random_weights(head, np.random.default_rng(own)))
        for name, own in (("large", 99), ("small", seed))
    }
    outputs = {"y": builder.add("both", op("Concat", axis=1), *heads.values())} if joined else heads
    return scaled(scaled(builder.finish(outputs), "large", 1e4), "small", 1e-6)


KINDS = {
    "tiny": lambda seed: net(seed, 3, by=1e-9),
    "softmax over 8,192": lambda seed: net(seed, 8192, op("Softmax"), by=0.05),
    "offset": lambda seed: net(seed, 3, by=0.02, offset=1000),
    "saturated tanh": lambda seed: net(seed, 1, layers.Activation("Tanh"), offset=30),
    "tanh of either sign": lambda seed: net(seed, 1, layers.Activation("Tanh"), by=1e4),
    "tail of a sigmoid": lambda seed: net(seed, 2, layers.Activation("Sigmoid"), offset=-25),
    "dead ReLU": lambda seed: net(seed, 2, layers.Activation("ReLU"), offset=-30),
    "large and small outputs": lambda seed: large_and_small(seed, joined=False),
    "large and small values": lambda seed: large_and_small(seed, joined=True),
}
