"""Minigo's networks: a frozen TensorFlow graph, bare or after a header."""

import struct
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from interop.errors import InteropError
from interop.formats.common.nets.builder import MAX_SIDE, NetBuilder
from interop.formats.common.nets.files import File, read_net, whole_message
from interop.formats.common.protobuf import Message
from interop.formats.minigo import FORMAT, NET_MARK
from interop.formats.minigo.graphdef import TfNode, nodes_for
from interop.formats.minigo.operations import Tensor, outputs_of
from interop.models.builder import UNKNOWN
from interop.models.graph import Model
from interop.models.layout import without_needless_transposes
from interop.models.refusals import FollowsRefusalError, require
from interop.models.values import Value
from interop.records.encoding import MINIGO_AGZ, MINIGO_MLPERF07, Encoding
from interop.storage.text import parse_json

_HEADER = struct.Struct("<8s3Q")
_INPUT, _OUTPUTS = "pos_tensor", {"policy_output": "policy", "value_output": "value"}
_FEATURES = {"agz": MINIGO_AGZ, "mlperf07": MINIGO_MLPERF07}


def read(path: Path) -> Model:
    return read_net(path, FORMAT, partial(_parse, path))


def _parse(path: Path, file: File) -> Model:
    stated, graph = _unwrapped(whole_message(file, path))
    require(
        stated.get("engine", "tf") == "tf",
        f"it is for the engine {stated.get('engine')!r:.40}; only frozen graphs (tf) are read, "
        "and not TFLite (lite) or TPU models",
    )
    nodes = nodes_for(Message(graph), list(_OUTPUTS))
    entry = next((node for node in nodes if node.name == _INPUT), None)
    if not entry:
        raise InteropError(f"its outputs do not come from {_INPUT}")
    b = NetBuilder()
    planes, encoding = _input(b, entry.shape(), stated)
    outputs = _Graph(b, nodes, planes).outputs()
    return without_needless_transposes(b.net(outputs, encoding))


def _unwrapped(content: memoryview) -> tuple[dict[str, Any], memoryview]:
    if content[: len(NET_MARK)] != NET_MARK:
        return {}, content
    require(len(content) >= _HEADER.size, "the file is cut short within its header")
    _, version, size, json_size = _HEADER.unpack_from(content)
    require(version == 1, f"expected a Minigo file of version 1, found version {version}")
    require(
        size == len(content),
        f"expected {size:,} bytes, found {len(content):,}; the file is cut short or damaged",
    )
    end = _HEADER.size + json_size
    stated = parse_json(str(content[_HEADER.size : end], "utf-8"))
    require(isinstance(stated, dict), "expected a JSON object in its header")
    return stated, content[end:]


def _input(b: NetBuilder, shape: list[int], stated: dict[str, Any]) -> tuple[Value, Encoding]:
    """The records' planes, in the graph's layout. Without a header, the shape tells."""
    for features, encoding in _FEATURES.items():
        count, side = len(encoding.planes or ()), shape[2] if len(shape) == 4 else 0
        for layout, sizes in (("nhwc", [side, side, count]), ("nchw", [count, side, side])):
            facts = {"input_features": features, "input_layout": layout, "board_size": side}
            is_as_stated = all(stated.get(key, fact) == fact for key, fact in facts.items())
            if shape[1:] == sizes and 0 < side <= MAX_SIDE and is_as_stated:
                x = b.input("planes", (None, count, side, side))
                if layout == "nhwc":
                    x = b.op("channels_last", "Transpose", x, perm=(0, 2, 3, 1))
                return x, encoding
    raise InteropError(
        f"expected the features {' or '.join(_FEATURES)} on a square board, "
        f"found an input of {shape} with the header {stated!r:.200}"
    )


class _Graph:
    def __init__(self, b: NetBuilder, nodes: list[TfNode], planes: Value) -> None:
        self._b, self._nodes = b, {node.name: node for node in nodes}
        self._made: dict[str, Sequence[Tensor]] = {_INPUT: [planes]}
        uses = Counter([*_OUTPUTS, *(name for node in nodes for name, _ in node.inputs)])
        self._merged = {
            node.name: source
            for node in nodes
            if node.kind == "BiasAdd"
            and len(node.inputs) == 2
            and (source := self._nodes[node.inputs[0][0]]).kind in ("MatMul", "Conv2D")
            and uses[source.name] == 1
        }
        """For a BiasAdd, the node with which it makes one layer."""

    def outputs(self) -> dict[str, Value]:
        later = {node.name for node in self._merged.values()}
        for node in self._nodes.values():
            if node.name != _INPUT and node.name not in later:
                with self._b.refusals.about(node.name, node.kind, "node"):
                    self._made[node.name] = self._added(node)
        self._b.refusals.raise_any()
        outputs = {name: next(iter(self._made[own]), UNKNOWN) for own, name in _OUTPUTS.items()}
        require(
            all(isinstance(x, Value) and x is not UNKNOWN for x in outputs.values()),
            "its outputs are not computed",
        )
        return outputs

    def _added(self, node: TfNode) -> Sequence[Tensor]:
        try:
            bias = None
            if node.name in self._merged:
                bias, node = self._tensor(*node.inputs[1]), self._merged[node.name]
                require(not isinstance(bias, Value), "its bias is computed")
            inputs = [self._tensor(*each) for each in node.inputs]
            return outputs_of(self._b, self._name(node), node, inputs, bias)
        except (LookupError, TypeError, ValueError) as error:
            raise InteropError(f"its inputs do not fit it ({error})") from error

    def _tensor(self, name: str, port: int) -> Tensor:
        if name not in self._made:
            raise FollowsRefusalError
        return self._made[name][port]

    def _name(self, node: TfNode) -> str:
        """`dense_1/MatMul` is the layer `dense_1`."""
        if node.name in _OUTPUTS:
            return _OUTPUTS[node.name]
        softmax = self._nodes["policy_output"]
        before = softmax.inputs[0][0] if softmax.kind == "Softmax" and softmax.inputs else ""
        if node is self._merged.get(before, self._nodes.get(before)):
            return "policy_logits"
        return node.name.partition("/")[0].replace(".", "_")
