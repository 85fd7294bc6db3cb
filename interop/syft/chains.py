"""Syft's layers as those of the model graph, and its Sequential as a `Model`."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from interop.errors import InteropError
from interop.formats.syft.model import require_plain
from interop.models import layers
from interop.models.builder import Builder
from interop.models.graph import Model
from interop.models.layers import Layer
from interop.models.refusals import Refusals, require
from interop.models.values import BATCH, Array, Size
from interop.syft.wire import from_texts, json_numbers, parse_json

Shape = tuple[int, ...]
KINDS: dict[str, dict[str, str]] = {
    "Linear": {"in_features": "input", "out_features": "output"},
    "Embedding": {"num_embeddings": "input_dim", "embedding_dim": "output_dim"},
    "Dropout": {"p": "rate"},
    "Softmax": {"axis": "dim"},
    "LogSoftmax": {"axis": "dim"},
    **{kind: {} for kind in ("ReLU", "Sigmoid", "Tanh", "Log")},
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


def layer_of(kind: str, **options: Any) -> Layer:
    """For one of `KINDS`."""
    if kind in layers.LAYERS:
        return layers.LAYERS[kind](**options)
    return layers.Activation(kind) if kind in layers.ACTIVATIONS else layers.Operator(kind, options)


def name_of(layer: Layer) -> str:
    return layer.kind.lower()


def from_model(model: Model) -> list[Link]:
    refusals = Refusals()
    if not model.is_chain:
        refusals.add("it has branches, and Syft runs one layer after another")
    for node in model.nodes:
        with refusals.about(node.name, node.layer.kind):
            require(node.layer.kind in KINDS, "Syft has no such layer")
            require_plain(model, node)
    refusals.raise_any(f"a Syft model is a chain of {', '.join(KINDS)}")
    links = []
    for node in model.nodes:
        weights = list(node.weights.values())
        if isinstance(node.layer, layers.Linear):
            weights = [weights[0].T, *(bias[None] for bias in weights[1:])]
        links.append(Link(node.layer, weights))
    return links


def to_model(links: Sequence[Link], input_shape: Sequence[Size] | None = None) -> Model:
    """`input_shape` is that of one example. Without it, a Linear must say how wide it is."""
    builder = Builder("sequential")
    shape = _width(links) if input_shape is None else input_shape
    value = builder.input("input", (BATCH, *shape))
    for position, (layer, weights) in enumerate(links):
        if isinstance(layer, layers.Linear):
            weights = [weights[0].T, *(bias.ravel() for bias in weights[1:])]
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
    options = {key: layer.options[option] for option, key in KINDS[layer.kind].items()}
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
    if name not in KINDS:
        raise InteropError(f"it has a layer of the unknown class {name!r}")
    missing = [key for key in KINDS[name].values() if key not in config]
    require(not missing, f"the controller does not tell the {', '.join(missing)} of its {name}")
    options = {option: json.loads(config[key]) for option, key in KINDS[name].items()}
    stored = [config[key] for key in _WEIGHT_KEYS if config.get(key)]
    if name == "Linear":
        options["bias"] = len(stored) == 2  # Unity's `use_bias` is always true.
    weights = [from_texts(each["data"], each["shape"], "float32") for each in stored]
    yield Link(layer_of(name, **options), weights)
