"""A Functional model as Keras 3 stores it: its config, and its weights in either layout."""

import io
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import h5py
import numpy as np

from interop.formats.keras.config import flattened
from interop.formats.keras.order import layers_in_order
from interop.formats.keras.weights import keys_of
from interop.models.values import Array
from interop.storage.zips import add_member, created

VERSION = "3.6.0"
"""The oldest release that is known to load these files."""
LAYERS = "keras.layers"
_LEARNING_RATE = 0.01
"""Keras stores a loss only with an optimizer. That is plain SGD, as Keras makes it."""


@dataclass(eq=False)
class KerasLayer:
    """Or one of `keras.ops`, if its `module` says so."""

    kind: str
    name: str
    options: dict[str, Any]
    module: str = LAYERS
    weights: dict[str, list[Array]] = field(default_factory=dict)
    """By the path of the inner layer that holds them; "" for the layer itself."""


@dataclass(eq=False)
class KerasCall:
    layer: KerasLayer
    arguments: list[Any]
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def sources(self) -> list["KerasCall"]:
        parts = flattened([self.arguments, self.options])
        return [each.call for each in parts if isinstance(each, Tensor)]


@dataclass(frozen=True)
class Tensor:
    call: KerasCall
    index: int = 0

    @property
    def layer(self) -> KerasLayer:
        return self.call.layer


class Network(NamedTuple):
    name: str
    calls: list[KerasCall]
    """Each after its sources."""
    inputs: list[Tensor]
    outputs: list[Tensor]
    compiled: dict[str, Any]
    """`loss` and `loss_weights`, if the model has any."""
    notes: list[str]
    extras: dict[str, Any]
    """For the top of the config, where Keras ignores them."""

    @property
    def layers(self) -> list[KerasLayer]:
        """Keras sorts what it has loaded, and then finds weights by position alone."""
        ends = [each.call for each in self.outputs]
        used = layers_in_order(ends, lambda call: call.sources, lambda call: call.layer)
        return list(dict.fromkeys([*used, *(each.layer for each in self.inputs)]))


def config(network: Network) -> dict[str, Any]:
    calls: dict[KerasLayer, list[KerasCall]] = {layer: [] for layer in network.layers}
    numbers = {}
    for call in network.calls:
        numbers[call] = len(calls[call.layer])
        calls[call.layer].append(call)

    def link(tensor: Tensor) -> list[Any]:
        return [tensor.layer.name, numbers[tensor.call], tensor.index]

    def plain(part: Any) -> Any:
        match part:
            case Tensor():  # Keras works the shape and the type out again.
                own = {"shape": [], "dtype": "float32", "keras_history": link(part)}
                return _wrapped("__keras_tensor__", **own)
            case np.ndarray():
                return _wrapped("__numpy__", value=part.tolist(), dtype=part.dtype.name)
            case slice():
                return _wrapped("__slice__", start=part.start, stop=part.stop, step=part.step)
            case list() | tuple():
                return [*map(plain, part)]
            case dict():
                return {key: plain(each) for key, each in part.items()}
        return part

    def entry(layer: KerasLayer) -> dict[str, Any]:
        nodes = [{"args": c.arguments, "kwargs": c.options} for c in calls[layer] if c.arguments]
        named = {} if layer.kind == "Pad" else {"name": layer.name}  # Early releases take none.
        own = stored(layer.kind, named | layer.options, layer.module)
        return own | {"name": layer.name, "inbound_nodes": plain(nodes)}

    own = {
        "name": network.name,
        "trainable": True,
        "layers": [*map(entry, calls)],
        "input_layers": _one_or_list([*map(link, network.inputs)]),
        "output_layers": _one_or_list([*map(link, network.outputs)]),
    }
    top = stored("Functional", own, "keras.src.models.functional")
    if network.compiled:
        top["compile_config"] = {"optimizer": _optimizer(), **network.compiled}
    return top | network.extras


def stored(kind: str, own: dict[str, Any], module: str = LAYERS) -> dict[str, Any]:
    registered = kind if module.startswith("keras.src") else None
    return {"module": module, "class_name": kind, "config": own, "registered_name": registered}


def write_archive(network: Network, path: Path) -> None:
    weights = io.BytesIO()
    write_weights(network, weights)
    with created(path) as archive:
        add_member(archive, "metadata.json", json.dumps({"keras_version": VERSION}).encode())
        add_member(archive, "config.json", json.dumps(config(network)).encode())
        add_member(archive, "model.weights.h5", weights.getbuffer())


def write_weights(network: Network, file: Path | BinaryIO) -> None:
    layers = [layer for layer in network.layers if layer.module == LAYERS]
    with h5py.File(file, "w") as root:
        root.create_group("vars").attrs["name"] = network.name
        for key, layer in zip(keys_of(layer.kind for layer in layers), layers, strict=True):
            root.create_group(f"layers/{key}/vars").attrs["name"] = layer.name
            for part, arrays in layer.weights.items():
                for index, array in enumerate(arrays):
                    root[f"layers/{key}/{part}/vars/{index}"] = array
        if network.compiled:
            root["optimizer/vars/0"] = np.int32(0)
            root["optimizer/vars/1"] = np.float32(_LEARNING_RATE)


def write_whole(network: Network, path: Path) -> None:
    """The older single file, with the config in an attribute."""
    layers, own = [layer for layer in network.layers if layer.weights], config(network)
    # The newer HDF5 layout has no limit on the size of an attribute.
    with h5py.File(path, "w", libver=("v108", "v108")) as root:
        if own.pop("compile_config", None):
            training = {"optimizer_config": _optimizer(), **network.compiled}
            root.attrs["training_config"] = json.dumps(training)
        root.attrs.update(keras_version=VERSION, model_config=json.dumps(own))
        groups = root.create_group("model_weights")
        groups.attrs.update(keras_version=VERSION, backend="tensorflow")
        groups.attrs["layer_names"] = np.array([layer.name for layer in layers], "S")
        for layer in layers:
            arrays = [array for part in layer.weights.values() for array in part]
            named = {f"variable_{index}": array for index, array in enumerate(arrays)}
            group = groups.create_group(layer.name)
            group.attrs["weight_names"] = np.array(list(named), "S")
            group.update(named)


def _optimizer() -> dict[str, Any]:
    return stored("SGD", {"learning_rate": _LEARNING_RATE}, "keras.optimizers")


def _wrapped(kind: str, **own: Any) -> dict[str, Any]:
    return {"class_name": kind, "config": own}


def _one_or_list(items: list[Any]) -> Any:
    """Keras warns if a model that takes a list of one is called with the array itself."""
    return items[0] if len(items) == 1 else items
