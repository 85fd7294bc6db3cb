"""One call that a traced module makes, and the things that its arguments can be."""

from typing import Any, NamedTuple, TypeAlias

import torch
from torch import nn

from interop.errors import InteropError
from interop.models.builder import Builder
from interop.models.graph import Value
from interop.models.idioms import Padded
from interop.models.layers import Array, Layer
from interop.models.refusals import require


class Truncated(NamedTuple):
    """Floats that were cast to integers, as an Embedding does by itself."""

    indices: Value


Traced: TypeAlias = Value | Padded | Truncated


class Site:
    """One call, within the module at `path`."""

    def __init__(
        self,
        builder: Builder,
        kind: str,
        path: str,
        module: nn.Module,
        result: Any,
        keys: dict[int, str],
    ) -> None:
        self.builder, self.kind, self.path, self.result, self._keys = (
            builder,
            kind,
            path,
            result,
            keys,
        )
        self.owner = type(module).__name__
        is_custom = not type(module).__module__.startswith("torch.nn.")
        has_parts = is_custom and [*module.children(), *module.parameters()]
        self.is_layer = bool(path and not has_parts)
        self.name = path if self.is_layer else f"{path}.{kind}".lstrip(".")
        self.described = self.owner if self.is_layer and not is_custom else kind

    def add(self, layer: Layer, *inputs: Any, **weights: Any) -> Value:
        values = [as_value(each) for each in inputs]
        return self.builder.add(self.name_of(weights), layer, *values, weights=self.arrays(weights))

    def name_of(self, weights: dict[str, Any]) -> str:
        """A layer's name makes the keys of its weights those of the module's state dict."""
        owner, _, role = self._keys.get(id(weights.get("weight")), "").rpartition(".")
        return owner if owner and role == "weight" else self.name

    def arrays(self, weights: dict[str, Any]) -> dict[str, Array]:
        return {role: as_array(each).copy() for role, each in weights.items() if each is not None}

    def require_default(self, option: str, value: object, default: object) -> None:
        if value != default:
            self.builder.refusals.add(f"{option}={value!r} is not supported")


def as_value(x: Any) -> Value:
    if isinstance(x, Value):
        return x
    if isinstance(x, Padded):
        raise InteropError("its input is padded, which only a convolution or a pool can follow")
    if isinstance(x, Truncated):
        raise InteropError("its input is cast to integers, which only an Embedding can follow")
    raise InteropError("a constant is not supported as its input")


def as_image(x: Any) -> Value | Padded:
    return x if isinstance(x, Padded) else as_value(x)


def as_array(weight: Any) -> Array:
    require(isinstance(weight, torch.Tensor), "its weights depend on the model's input")
    require(weight.dtype == torch.float32, f"its weights are {weight.dtype}; call module.float()")
    return weight.numpy(force=True)
