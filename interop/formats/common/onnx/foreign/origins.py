"""What exporters tell of the source: which tensors it trained, and what it called its modules."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import TypeVar

from interop.formats.common.onnx.writer import PRODUCER
from interop.models.layers import Layer
from interop.models.protos import proto

SYFT = "openmined"
"""The producer of files in a dialect of their own."""

_WEIGHTS = {
    **dict.fromkeys(("Conv", "ConvTranspose", "Gemm", "LSTM", "GRU", "RNN"), (1, 2, 3)),
    **dict.fromkeys(("InstanceNormalization", "LayerNormalization", "GroupNormalization"), (1, 2)),
    **dict.fromkeys(("BatchNormalization", "PRelu", "RMSNormalization"), (1, 2)),
    **dict.fromkeys(("MatMul", "Einsum"), (0, 1)),
}
"""The inputs that are weights, whatever their names."""
_MOVING = ("Concat", "Expand", "Gather", "Identity", "Reshape", "Slice", "Tile", "Transpose")
_PARAMETER = re.compile(r"(^|[._])(weight|bias)(_(ih|hh)_l\d+(_reverse)?)?$|ReadVariableOp")
_MEMBER = re.compile(r"(.+)\.(?:weight|bias)(?:_(?:ih|hh)_l\d+(?:_reverse)?)?|(.+\.in_proj)_\w+")
_KIND = "pkg.torch.export.graph_signature.InputSpec.kind"
_AnyLayer = TypeVar("_AnyLayer", bound=Layer)


class Origins:
    def __init__(self, file: proto.ModelProto) -> None:
        graph, self.producer = file.graph, file.producer_name
        self.is_ours = self.producer == PRODUCER
        self.scopes: dict[str, str] = {}
        """The path of the PyTorch module, by the name of a node that it made."""
        self._notes: dict[str, str] = {}
        self._kinds = {
            info.name: entry.value
            for info in graph.value_info
            for entry in info.metadata_props
            if entry.key == _KIND
        }
        self._uses: dict[str, set[tuple[str, int]]] = defaultdict(set)
        for node in graph.node:
            for at, name in enumerate(node.input):
                self._uses[name].add((node.op_type, at))
        self.is_dynamo = bool(self._kinds) or any(n.name[:5] == "node_" for n in graph.node[:9])
        self._stores_constants = self.is_dynamo or self.producer == "tf2onnx"
        """Whether constants are initializers too. TorchScript's exporter makes nodes of them."""

    def name_of(self, node: proto.NodeProto) -> str:
        name = str(node.name or next(filter(None, node.output), node.op_type))
        return name if self.is_ours else name.lstrip("/")

    def note(self, name: str, node: proto.NodeProto) -> None:
        """`name` is what the node is called in the model."""
        if self.is_ours:
            self._notes[name] = node.doc_string
        elif str(node.name).startswith("/"):  # As in /stem/stem.0/Conv.
            scopes = pairwise(node.name[1:].split("/"))
            self.scopes[name] = ".".join(a for a, b in scopes if not b.startswith(f"{a}."))
        for entry in node.metadata_props:
            if entry.key == "pkg.torch.onnx.name_scopes":
                self.scopes[name] = "".join(re.findall("'([^']*)'", str(entry.value))[-2:-1])

    def is_buffer(self, name: str) -> bool:
        return self._kinds.get(name, "PARAMETER") != "PARAMETER"

    def is_trained(self, name: str, shape: Iterable[int]) -> bool:
        """For an initializer of floats. A layer's weights are trained in any case."""
        shape, uses = tuple(shape), self._uses[name]
        if name in self._kinds:
            return not self.is_buffer(name)
        if _PARAMETER.search(name) or any(at in _WEIGHTS.get(kind, ()) for kind, at in uses):
            return bool(shape)
        kinds = {kind for kind, _ in uses}
        if self._stores_constants or self.is_ours or math.prod(shape) == 1:
            return False
        return bool(kinds & {"Add", "Mul"} or (len(shape) > 1 and kinds.intersection(_MOVING)))

    def with_all_digits(self, name: str, layer: _AnyLayer) -> _AnyLayer:
        """Files of version 1 note the options that float32 rounds. They count if they agree."""
        with suppress(ArithmeticError, RecursionError, TypeError, ValueError):
            noted = replace(layer, **json.loads(self._notes.get(name) or "{}"))
            if all(
                a == b or (type(a) is float and abs(a - b) <= 2e-7 * (key == "momentum" or a))
                for (key, a), b in zip(noted.options.items(), layer.options.values(), strict=True)
            ):
                return noted
        return layer


def module_of(parameter: str) -> str | None:
    """The path of the PyTorch module that has this key."""
    found = _MEMBER.fullmatch(parameter)
    return found and (found[1] or found[2])
