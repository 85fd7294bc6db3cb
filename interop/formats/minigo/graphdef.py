"""The nodes and constants of a TensorFlow GraphDef."""

import math
from typing import NamedTuple

import numpy as np

from interop.formats.common.protobuf import Message
from interop.models import limits
from interop.models.refusals import require
from interop.models.values import Array

FLOAT = 1
_TYPES = {FLOAT: "<f4", 3: "<i4", 9: "<i8"}
_LISTS = {FLOAT: 5, 3: 7, 9: 10}
_MAX_REPEATS = 1 << 12


class TfNode(NamedTuple):
    name: str
    kind: str
    inputs: list[tuple[str, int]]
    """A node's name, and which of its outputs."""
    attributes: dict[str, Message]

    def attribute(self, name: str) -> Message:
        return self.attributes.get(name) or Message()

    def text(self, name: str, default: str = "") -> str:
        return self.attribute(name).text(2) or default

    def flag(self, name: str, default: bool = False) -> bool:
        return bool(self.attributes[name].integer(5)) if name in self.attributes else default

    def integers(self, name: str) -> list[int]:
        return self.attribute(name)[1].integers(3)

    def shape(self) -> list[int]:
        """A placeholder's, with -1 for a free size."""
        return _shape(self.attribute("shape")[7])

    def constant(self) -> Array:
        tensor = self.attribute("value")[8]
        code, shape = tensor.integer(1), _shape(tensor[2])
        require(code in _TYPES, f"its type, TensorFlow's number {code}, is not float32 or integer")
        if 4 in tensor:
            values = np.frombuffer(tensor.data(4), _TYPES[code])
        elif code == FLOAT:
            values = np.frombuffer(b"".join(tensor.all(_LISTS[code])), _TYPES[code])
        else:
            values = np.array(tensor.integers(_LISTS[code]), np.int64)
        size = math.prod(shape)
        if 4 not in tensor and values.size < size <= _MAX_REPEATS:  # The last value goes on.
            values = np.pad(values, (0, size - values.size), "edge" if values.size else "constant")
        require(
            values.size == size and min(shape, default=0) >= 0,
            f"expected values of shape {shape}, found {values.size:,}",
        )
        return values.reshape(shape).copy()


def nodes_for(graph: Message, outputs: list[str]) -> list[TfNode]:
    """Those that these depend on, each after its inputs."""
    known = {node.name: node for node in map(_node, graph.messages(1))}
    ordered: dict[str, TfNode] = {}
    pending, opened = outputs[::-1], set()
    while pending:
        name = pending[-1]
        require(name in known, f"it has no node {name!r:.200}; the file is cut short or damaged")
        if name in opened:
            ordered.setdefault(name, known[pending.pop()])
            continue
        opened.add(name)
        for source, _ in reversed(known[name].inputs):
            require(source in ordered or source not in opened, "its graph has a cycle")
            pending.append(source)
    return list(ordered.values())


def _node(node: Message) -> TfNode:
    names = (str(each, "utf-8").partition(":") for each in node.all(3))
    inputs = [(name, int(port or 0)) for name, _, port in names if not name.startswith("^")]
    attributes = {entry.text(1): entry[2] for entry in node.messages(5)}
    return TfNode(node.text(1), node.text(2), inputs, attributes)


def _shape(shape: Message) -> list[int]:
    limits.require_rank(shape.all(2))
    return [dim.integer(1) for dim in shape.messages(2)]
