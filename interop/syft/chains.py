"""Syft's layers as those of the model graph, and its Sequential as a `Model`."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from interop.errors import InteropError
from interop.models import layers
from interop.models.builder import Builder
from interop.models.graph import Model
from interop.models.layers import Array, Layer, Shape
from interop.models.refusals import Refusals, require
from interop.syft.wire import from_texts, json_numbers, parse_json

KINDS: dict[type[Layer], dict[str, str]] = {
    layers.Linear: {"in_features": "input", "out_features": "output"},
    layers.Embedding: {"num_embeddings": "input_dim", "embedding_dim": "output_dim"},
    layers.Dropout: {"p": "rate"},
    layers.Softmax: {"axis": "dim"},
    layers.LogSoftmax: {"axis": "dim"},
    **{kind: {} for kind in (layers.ReLU, layers.Sigmoid, layers.Tanh, layers.Log)},
}
"""The options that `create` takes, in order, each with its key in a `config` reply."""

_WEIGHT_KEYS = ("weights", "bias")
_INITIALISER = {"scale": 1.0, "mode": "fan_avg", "distribution": "uniform", "seed": None}
_KERAS_DENSE = {
    "trainable": True,
    "dtype": "float32",
    "activation": "linear",
    "kernel_initializer": {"class_name": "VarianceScaling", "config": _INITIALISER},
    "bias_initializer": {"class_name": "Zeros", "config": {}},
    **{f"{part}_regularizer": None for part in ("kernel", "bias", "activity")},
    **{f"{part}_constraint": None for part in ("kernel", "bias")},
}


class Link(NamedTuple):
    """A layer with its weights as Syft holds them: a Linear's are [in, out] and [1, out]."""

    layer: Layer
    weights: Sequence[Array]


def name_of(layer: Layer) -> str:
    return layer.kind.lower()


def from_model(model: Model) -> list[Link]:
    refusals = Refusals()
    if not model.is_chain:
        refusals.add("it has branches, and Syft runs one layer after another")
    for node in model.nodes:
        with refusals.about(node.name, node.layer.kind):
            require(type(node.layer) in KINDS, "Syft has no such layer")
    refusals.raise_any(f"a Syft model is a chain of {', '.join(kind.__name__ for kind in KINDS)}")
    links = []
    for node in model.nodes:
        weights = list(node.weights.values())
        if isinstance(node.layer, layers.Linear):
            weights = [weights[0].T, *(bias[None] for bias in weights[1:])]
        links.append(Link(node.layer, weights))
    return links


def to_model(links: Sequence[Link], input_shape: Shape | None = None) -> Model:
    """`input_shape` is that of one example. Without it, a Linear must say how wide it is."""
    builder = Builder("sequential")
    value = builder.input("input", _width(links) if input_shape is None else input_shape)
    for position, (layer, weights) in enumerate(links):
        if isinstance(layer, layers.Linear):
            weights = [weights[0].T, *(bias.ravel() for bias in weights[1:])]
        if isinstance(layer, layers.Softmax | layers.LogSoftmax) and layer.axis < 0:
            layer = type(layer)(layer.axis + len(value.shape) + 1)
        named = dict(zip(layer.weight_shapes(), weights, strict=True))
        value = builder.add(f"{name_of(layer)}_{position}", layer, value, weights=named)
    return builder.finish({"output": value})


def _width(links: Sequence[Link]) -> Shape:
    match next((link.layer for link in links if link.weights), None):
        case layers.Linear(in_features=width):
            return (width,)
    raise InteropError("its layers do not say what shape an example has; give input_shape=")


def to_config(links: Sequence[Link]) -> str:
    """The reply to `config`."""
    entries = ",".join(map(_layer_config, links))
    return f'{{"class_name":"Sequential","config":[{entries}],"backend":"openmined"}}'


def _layer_config(link: Link) -> str:
    layer = link.layer
    options = {key: layer.options[option] for option, key in KINDS[type(layer)].items()}
    if isinstance(layer, layers.Linear):
        options |= _KERAS_DENSE | {"use_bias": layer.bias} | ({} if layer.bias else {"bias": None})
    fields = [json.dumps({"name": name_of(layer), **options}, separators=(",", ":"))[1:-1]]
    for key, array in zip(_WEIGHT_KEYS, link.weights, strict=False):
        rows, columns = array.shape
        fields.append(
            f'"{key}":{{"data":{json_numbers(array)},"strides":[{columns},1],'
            f'"shape":[{rows},{columns}],"size":{array.size}}}'
        )
    return f'{{"class_name":"{layer.kind}","config":{{{",".join(fields)}}}}}'


def from_config(reply: str) -> list[Link]:
    return list(_links(parse_json(reply)))


def _links(entry: dict[str, Any]) -> Iterator[Link]:
    name, config = entry["class_name"], entry["config"]
    if name == "Sequential":
        for inner in config:
            yield from _links(inner)
        return
    kind = layers.LAYERS.get(name)
    if kind not in KINDS:
        raise InteropError(f"it has a layer of the unknown class {name!r}")
    missing = [key for key in KINDS[kind].values() if key not in config]
    require(not missing, f"the controller does not tell the {', '.join(missing)} of its {name}")
    options = {option: json.loads(config[key]) for option, key in KINDS[kind].items()}
    stored = [config[key] for key in _WEIGHT_KEYS if config.get(key)]
    if kind is layers.Linear:
        options["bias"] = len(stored) == 2  # Unity's `use_bias` is always true.
    yield Link(kind(**options), [from_texts(w["data"], w["shape"], "float32") for w in stored])
