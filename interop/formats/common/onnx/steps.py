"""One ONNX node as its reader sees it, and the things that its inputs can be."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from interop.errors import InteropError
from interop.formats.common.onnx.schema import PRODUCER, ExternalData, proto, values_of
from interop.models.builder import UNKNOWN, Builder
from interop.models.graph import Value
from interop.models.layers import Array, Layer, Shape
from interop.models.layers.base import MAX_AXES
from interop.models.refusals import FollowsRefusalError, require
from interop.storage.text import parse_json

_AnyLayer = TypeVar("_AnyLayer", bound=Layer)
_REQUIRED: Any = object()
_MAX_SETTING = 2 * MAX_AXES
_ATTRIBUTE_FIELDS = ("i", "f", "s", "t", "ints", "floats")


class Folded(NamedTuple):
    """[N * k, ...], held as [N, k, ...]. Exporters pass a sequence through a Linear so."""

    value: Value


class Widened(NamedTuple):
    """Padded on any axes. A transpose may yet make them an image's height and width."""

    value: Value
    widths: Array
    """The cells before and after, for every axis."""
    fill: float

    @property
    def shape(self) -> Shape:
        return tuple((self.value.shape + self.widths[1:].sum(1)).tolist())


class Indices(NamedTuple):
    """Arithmetic on the indices `source`, which is judged when it reaches an Embedding."""

    source: Value
    step: "Step"


class Scope:
    """What is known of a graph, part of the way through reading it."""

    def __init__(self, model: proto.ModelProto, folder: Path) -> None:
        self.external, self.producer = ExternalData(folder), model.producer_name
        versions = [each.version for each in model.opset_import if each.domain in ("", "ai.onnx")]
        self.opset = max(versions, default=1)
        self.builder = Builder(str(model.graph.name) or "model")
        self.known: dict[str, Any] = {tensor.name: tensor for tensor in model.graph.initializer}
        """By name: a constant, a `Value`, or one that is `Folded`, `Widened` or `Indices`."""
        self.takers: dict[str, list[Step | None]] = defaultdict(list)
        """None stands for an output of the model."""
        self.absorbed: dict[Step, str] = {}
        """Nodes whose work an earlier layer has taken over, with the input that they pass on."""
        self.before_bias: set[Step] = set()
        """Reshapes that stand between a MatMul and the bias that it has taken over."""
        self.unknown_shapes: set[str] = set()
        """What is computed from the shape of a refused layer's output."""
        self.batch_size: int | None = None
        """The one that the file fixes. The model that is read takes any."""
        self.constant_values = self.computed_values = 0

    def __getitem__(self, name: str) -> Any:
        require(name in self.known, f"nothing before it gives its input {name!r}")
        if isinstance(self.known[name], proto.TensorProto):
            self.known[name] = values_of(self.known[name], self.external)
            self.constant_values += self.known[name].size
        if self.known[name] is UNKNOWN:
            raise FollowsRefusalError
        return self.known[name]

    def are_constant(self, names: Iterable[str]) -> bool:
        return all(
            isinstance(self.known.get(n), np.ndarray | proto.TensorProto) for n in names if n
        )


class Step:
    def __init__(self, node: proto.NodeProto, scope: Scope) -> None:
        self.node, self.scope, self.builder = node, scope, scope.builder
        self.kind = (
            node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}"
        )
        self.inputs, self.output = list(node.input), next(iter(node.output), "")
        self.attributes = {attribute.name: attribute for attribute in node.attribute}
        self.ours = scope.producer == PRODUCER
        self.name = str(node.name or self.output)
        if not self.ours:
            self.name = self.name.lstrip("/")

    @property
    def sole_taker(self) -> "Step | None":
        """The one node that uses this one's output, if nothing else does."""
        takers = self.scope.takers[self.output]
        return takers[0] if len(takers) == 1 else None

    def attribute(self, name: str, default: Any = _REQUIRED) -> Any:
        if name not in self.attributes:
            require(default is not _REQUIRED, f"it lacks the attribute {name}")
            return default
        attribute = self.attributes[name]
        # Old files give no type, and Syft's leave out a value of zero.
        filled = [f.name for f, _ in attribute.ListFields() if f.name in _ATTRIBUTE_FIELDS]
        field = filled[0] if filled else {1: "f", 3: "s", 7: "ints"}.get(attribute.type, "i")
        value = getattr(attribute, field)
        if field == "t":
            return values_of(value, self.scope.external)
        if field == "s":
            return value.decode(errors="replace")
        return value if field in ("i", "f") else tuple(value)

    def require_default(self, name: str, default: object) -> None:
        if (found := self.attribute(name, default)) != default:
            self.builder.refusals.add(f"{name}={found!r} is not supported")

    def has_input(self, index: int) -> bool:
        return index < len(self.inputs) and bool(self.inputs[index])

    def input(self, index: int = 0) -> Any:
        require(self.has_input(index), f"it lacks input {index}")
        return self.scope[self.inputs[index]]

    def value(self, index: int = 0) -> Value:
        """An input that depends on the model's."""
        return as_value(self.input(index), f"its input {self.inputs[index]!r}")

    def constant(self, index: int) -> Array:
        found = self.input(index)
        require(
            isinstance(found, np.ndarray), f"its input {self.inputs[index]!r} is not a constant"
        )
        return found

    def setting(self, name: str, index: int, default: Any = _REQUIRED) -> Any:
        """What is an attribute in early opsets and a constant input in later ones."""
        found = self.constant(index) if self.has_input(index) else self.attribute(name, default)
        require(
            not isinstance(found, np.ndarray | tuple) or np.size(found) <= _MAX_SETTING,
            f"its {name or 'input'} is over the limit of {_MAX_SETTING} values",
        )
        return found.tolist() if self.has_input(index) else found

    def module_name(self) -> str:
        """For a layer with weights: the name of the PyTorch module, if it came from one."""
        if self.ours:
            return self.name
        for name in self.inputs:
            if name.endswith((".weight", ".bias")):
                return name.rpartition(".")[0]
        if not self.node.name.startswith("/"):
            return self.name
        scopes = self.name.split("/")  # As in stem/stem.0/Conv.
        whole = [a for a, b in pairwise(scopes) if not b.startswith(f"{a}.")]
        return ".".join(whole) or self.name

    def with_all_digits(self, layer: _AnyLayer) -> _AnyLayer:
        """Our writer notes the options that float32 rounds. They count if they still agree."""
        if not (self.ours and self.node.doc_string):
            return layer
        noted = replace(layer, **parse_json(self.node.doc_string))
        pairs = zip(noted.options.items(), layer.options.values(), strict=True)
        agree = (abs(a - b) <= 2e-7 * (1 if key == "momentum" else a) for (key, a), b in pairs)
        return noted if all(agree) else layer


def as_value(found: Any, what: str) -> Value:
    if isinstance(found, Value):
        return found
    causes = {
        Folded: "has had its batch axis merged with another",
        Widened: "is padded by a Pad node, which only a convolution or a pool can follow",
        Indices: "comes from a cast or from integer arithmetic, which only an Embedding can follow",
    }
    raise InteropError(f"{what} {causes.get(type(found), 'is a constant')}")


def shortest(number: float) -> float:
    """The 0.1 that a float32 of 0.10000000149 was made from."""
    return float(str(np.float32(number)))
