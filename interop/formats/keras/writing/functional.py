"""A Functional model as Keras 3 stores it: its config, and its weights in either layout."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import h5py
import numpy as np

from interop.formats.keras.weights import keys_of
from interop.models.layers import Array, Shape

VERSION = "3.6.0"
"""The oldest release that is known to load these files."""
OPERATIONS = ("Log", "Pad")
"""Keras has no layers for these, but stores calls of `keras.ops` in the graph."""


@dataclass(eq=False)
class KerasLayer:
    """One that is called once."""

    kind: str
    name: str
    options: dict[str, Any]
    inputs: Sequence["KerasLayer"]
    shape: Shape
    dtype: str
    weights: dict[str, Array] = field(default_factory=dict)


class Network(NamedTuple):
    name: str
    layers: list[KerasLayer]
    """Each after its inputs."""
    inputs: list[KerasLayer]
    outputs: list[KerasLayer]


def config(network: Network) -> dict[str, Any]:
    own = {
        "name": network.name,
        "trainable": True,
        "layers": [_entry(layer) for layer in _in_keras_order(network)],
        "input_layers": _one_or_list([[layer.name, 0, 0] for layer in network.inputs]),
        "output_layers": _one_or_list([[layer.name, 0, 0] for layer in network.outputs]),
    }
    return _object("keras.src.models.functional", "Functional", own)


def write_weights(network: Network, file: Path | BinaryIO) -> None:
    layers = _proper_layers(network)
    with h5py.File(file, "w") as root:
        root.create_group("vars").attrs["name"] = network.name
        for key, layer in zip(keys_of(layer.kind for layer in layers), layers, strict=True):
            group = root.create_group(f"layers/{key}/vars")
            group.attrs["name"] = layer.name
            for index, weight in enumerate(layer.weights.values()):
                group[str(index)] = weight


def write_whole(network: Network, path: Path) -> None:
    """The older single file, with the config in an attribute."""
    layers = [layer for layer in _proper_layers(network) if layer.weights]
    # The newer HDF5 layout has no limit on the size of an attribute.
    with h5py.File(path, "w", libver=("v108", "v108")) as root:
        root.attrs.update(keras_version=VERSION, model_config=json.dumps(config(network)))
        groups = root.create_group("model_weights")
        groups.attrs.update(keras_version=VERSION, backend="tensorflow")
        groups.attrs["layer_names"] = np.array([layer.name for layer in layers], "S")
        for layer in layers:
            group = groups.create_group(layer.name)
            group.attrs["weight_names"] = np.array(list(layer.weights), "S")
            group.update(layer.weights)


def _proper_layers(network: Network) -> list[KerasLayer]:
    return [layer for layer in _in_keras_order(network) if layer.kind not in OPERATIONS]


def _in_keras_order(network: Network) -> list[KerasLayer]:
    """Keras sorts what it has loaded, and then finds weights by position alone.

    Layers farthest from the outputs come first; ties go to the one that a depth-first search from
    the outputs meets first.
    """
    depth = dict.fromkeys(network.layers, 0)
    for layer in reversed(network.layers):
        for source in layer.inputs:
            depth[source] = max(depth[source], depth[layer] + 1)
    met: dict[KerasLayer, None] = {}
    pending = network.outputs[::-1]
    while pending:
        if (layer := pending.pop()) not in met:
            met[layer] = None
            pending += reversed(layer.inputs)
    unused = [layer for layer in network.inputs if layer not in met]
    return sorted([*unused, *met], key=lambda layer: -depth[layer])


def _entry(layer: KerasLayer) -> dict[str, Any]:
    module = "keras.src.ops.numpy" if layer.kind in OPERATIONS else "keras.layers"
    tensors = [_tensor(source) for source in layer.inputs]
    options, arguments = {"name": layer.name, **layer.options}, {}
    if layer.kind == "Pad":
        arguments["constant_values"] = options.pop("constant_values")
        del options["name"]  # Early releases of Keras 3 take none, and call it `pad` or `pad_1`.
    calls = [{"args": [_one_or_list(tensors)], "kwargs": arguments}] if tensors else []
    entry = _object(module, layer.kind, options)
    return entry | {"name": layer.name, "inbound_nodes": calls}


def _object(module: str, kind: str, own: dict[str, Any]) -> dict[str, Any]:
    registered = None if module == "keras.layers" else kind
    return {"module": module, "class_name": kind, "config": own, "registered_name": registered}


def _tensor(layer: KerasLayer) -> dict[str, Any]:
    own = {"shape": [None, *layer.shape], "dtype": layer.dtype, "keras_history": [layer.name, 0, 0]}
    return {"class_name": "__keras_tensor__", "config": own}


def _one_or_list(items: list[Any]) -> Any:
    """Keras warns if a model that takes a list of one is called with the array itself."""
    return items[0] if len(items) == 1 else items
