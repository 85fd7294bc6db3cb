"""A model's architecture as JSON. `schemas/architecture.md` defines it."""

import base64
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from interop.errors import InteropError
from interop.models import limits
from interop.models.builder import UNKNOWN, Builder, blank
from interop.models.graph import Model, Node
from interop.models.layers import LAYERS, Layer, Operator
from interop.models.losses import Loss
from interop.models.migration import from_version_1
from interop.models.protos import CODES, OPSET
from interop.models.refusals import require
from interop.models.values import Role, Value, Weight
from interop.records.encoding import Encoding

FILE_NAME = "architecture.json"
VERSION = 2


def describe(model: Model, format: str, constants: bool = True) -> dict[str, Any]:
    """`format` names the one whose weights lie beside the description.

    Without `constants`, their values must lie there too, under `model.keys`.
    """
    return {
        "interop_model": VERSION,
        "format": format,
        "name": model.name,
        "opset": OPSET,
        "inputs": [asdict(value) for value in model.inputs],
        "stored": {key: _stored(weight, constants) for weight, key in model.keys.items()},
        "layers": [_node(node, model.keys) for node in model.nodes],
        "outputs": {name: value.name for name, value in model.outputs.items()},
        "losses": {name: asdict(loss) for name, loss in model.losses.items()},
        **({"encoding": model.encoding.to_json()} if model.encoding else {}),
    }


def restore(description: Any, tensors: Mapping[str, ArrayLike]) -> Model:
    """The described model, with weights named as in `Model.state_dict`."""
    with _as_damage():
        version = description["interop_model"]
        require(
            version in (1, VERSION) and description.get("opset", OPSET) == OPSET,
            f"its {FILE_NAME} has version {version!r}; upgrade tensor-interop",
        )
        limits.require_layers(len(description["layers"]))
        model = from_version_1(description) if version == 1 else _architecture(description, tensors)
        if stated := description.get("encoding"):
            model = replace(model, encoding=Encoding.from_json(stated))
    return model.with_weights(tensors)


def _stored(weight: Weight, constants: bool) -> dict[str, Any]:
    entry = {"role": weight.role, "dtype": weight.dtype, "shape": weight.shape}
    if weight.role != "constant" or not constants:
        return entry
    values = weight.values.ravel()
    if values.size <= limits.MAX_SIZES and np.isfinite(values).all():
        return entry | {"values": values.tolist()}
    data = values.astype(values.dtype.newbyteorder("<")).tobytes()
    return entry | {"base64": base64.b64encode(data).decode()}


def _node(node: Node, keys: Mapping[Weight, str]) -> dict[str, Any]:
    layer = node.layer
    is_operator = isinstance(layer, Operator)
    return {
        "name": node.name,
        **({"operator": layer.kind} if is_operator else {"kind": type(layer).__name__}),
        "options": layer.options,
        "inputs": [
            {"stored": keys[x]} if isinstance(x, Weight) else x and x.name for x in node.inputs
        ],
        "outputs": [value.name for value in node.outputs],
        "weights": {name: keys[weight] for name, weight in node.stored.items()},
    }


def _architecture(description: Any, tensors: Mapping[str, ArrayLike]) -> Model:
    builder = Builder(str(description["name"]))
    values = {each["name"]: builder.input(**each) for each in description["inputs"]}
    stored = {
        key: _weight(builder, key, each, tensors) for key, each in description["stored"].items()
    }
    require(
        sum(weight.values.size for weight in stored.values()) <= limits.MAX_WEIGHTS,
        f"it is over the limit of {limits.MAX_WEIGHTS:,} weights",
    )
    for each in description["layers"]:
        made: tuple[Value, ...] = (UNKNOWN,) * len(each["outputs"])
        with builder.refusals.about(each["name"], each.get("kind") or each["operator"]):
            layer = _layer(each)
            inputs = [
                stored[x["stored"]] if isinstance(x, dict) else None if x is None else values[x]
                for x in each["inputs"]
            ]
            weights = {name: stored[key] for name, key in each["weights"].items()}
            made = builder.add_all(each["name"], layer, *inputs, weights=weights)
            require(
                set(weights) == set(layer.weight_shapes()), "some of its weights are not listed"
            )
        values.update(zip(each["outputs"], made, strict=True))
    outputs = {name: values[value] for name, value in description["outputs"].items()}
    return builder.finish(outputs, {k: Loss(**each) for k, each in description["losses"].items()})


def _layer(entry: Any) -> Layer:
    if "operator" in entry:
        return Operator(entry["operator"], entry["options"], len(entry["outputs"]))
    require(entry["kind"] in LAYERS, "this kind of layer is unknown; upgrade tensor-interop")
    return LAYERS[entry["kind"]](**entry["options"])


def _weight(builder: Builder, key: str, entry: Any, tensors: Mapping[str, ArrayLike]) -> Weight:
    role, dtype, shape = entry["role"], entry["dtype"], entry["shape"]
    limits.require_name(key)
    limits.require_rank(shape)
    if role not in get_args(Role) or dtype not in (CODES if role == "constant" else ["float32"]):
        raise ValueError(f"{key} is {role} {dtype}")
    if math.prod(max(size, 1) for size in shape) > limits.MAX_WEIGHTS or min(shape, default=0) < 0:
        raise ValueError(f"{key} has the shape {shape}")
    if role != "constant":
        return Weight.of(key, blank(shape), role)
    if "base64" in entry:
        values = np.frombuffer(base64.b64decode(entry["base64"]), np.dtype(dtype).newbyteorder("<"))
    else:
        values = np.asarray(entry["values"] if "values" in entry else tensors[key], dtype)
    return builder.constant(values.reshape(shape), dtype)


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InteropError(f"its {FILE_NAME} is damaged ({error!r}); write it again") from error
