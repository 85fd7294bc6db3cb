"""Version 1 of `architecture.json`. Each layer becomes one node, so weights keep their keys."""

from functools import partial
from typing import Any

from interop.models import layers
from interop.models.builder import Builder, blank
from interop.models.graph import Model
from interop.models.layers import Layer
from interop.models.limits import require_rank
from interop.models.refusals import require
from interop.models.values import BATCH, Role, Value, Weight

_LAYERS: dict[str, Any] = {
    "Linear": layers.Linear,
    "Embedding": layers.Embedding,
    "BatchNorm": layers.BatchNorm,
    "Dropout": layers.Dropout,
    "Conv2d": layers.Conv,
    "MaxPool2d": layers.MaxPool,
    "AvgPool2d": layers.AvgPool,
    "GlobalMaxPool2d": layers.GlobalMaxPool,
    "GlobalAvgPool2d": layers.GlobalAvgPool,
    **{name: partial(layers.Activation, name) for name in ("ReLU", "Sigmoid", "Tanh")},
}


def from_version_1(description: Any) -> Model:
    """With blank weights."""
    builder = Builder(str(description["name"]))
    values = {
        each["name"]: builder.input(each["name"], (BATCH, *each["shape"]), each["dtype"])
        for each in description["inputs"]
    }
    for each in description["layers"]:
        inputs = [values[name] for name in each["inputs"]]
        add = partial(_add, builder, each["name"], each["kind"], each["options"], inputs)
        values[each["name"]] = builder.attempt(each["name"], each["kind"], add)
    return builder.finish({name: values[value] for name, value in description["outputs"].items()})


def _add(builder: Builder, name: str, kind: str, options: Any, inputs: list[Value]) -> Value:
    match kind:
        case "Log" | "Flatten":
            return builder.op(name, kind, *inputs)
        case "Softmax" | "LogSoftmax" | "Concat":
            return builder.op(name, kind, *inputs, axis=options["axis"])
        case "Add":
            return builder.op(name, "Add" if len(inputs) == 2 else "Sum", *inputs)
        case "Transpose":
            return builder.op(name, kind, *inputs, perm=options["axes"])
        case "Reshape":
            require_rank(options["shape"])
            return builder.op(name, kind, *inputs, [0, *options["shape"]])
    require(kind in _LAYERS, "this kind of layer is unknown; upgrade tensor-interop")
    layer = _LAYERS[kind](**options).settled(inputs)
    layer.infer(inputs)
    return builder.add(name, layer, *inputs, weights=_blanks(layer))


def _blanks(layer: Layer) -> dict[str, Weight]:
    roles: dict[str, Role] = dict.fromkeys(layer.statistics, "statistic")
    return {
        name: Weight.of(name, blank(shape), roles.get(name, "trained"))
        for name, shape in layer.weight_shapes().items()
    }
