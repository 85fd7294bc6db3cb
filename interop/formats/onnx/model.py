"""ONNX models."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from interop.errors import attributed_to
from interop.formats.common.onnx.writer import expanded
from interop.models.graph import Model
from interop.models.protos import proto
from interop.models.refusals import require
from interop.storage.staging import Target


def read(
    path: Path, *, outputs: Sequence[str] | None = None, input_shape: Sequence[Any] | None = None
) -> Model:
    """Only what leads to `outputs` must be convertible."""
    from interop.formats.common.onnx.reader import from_proto

    with attributed_to(path, DecodeError):
        return from_proto(_parsed(path), path.parent, outputs, input_shape)


def siblings(path: Path) -> set[str]:
    """The files of its external data."""
    with attributed_to(path, DecodeError):
        graph = _parsed(path).graph
    tensors = [*graph.initializer, *(each.t for node in graph.node for each in node.attribute)]
    return {e.value for tensor in tensors for e in tensor.external_data if e.key == "location"}


def _parsed(path: Path) -> proto.ModelProto:
    size = path.stat().st_size
    require(size < 2**31, f"its {size:,} bytes are over protobuf's limit of 2 GiB")
    return proto.ModelProto.FromString(path.read_bytes())


def write(model: Model, target: Target) -> None:
    with target.path.open("wb") as file:
        file.writelines(expanded(model).pieces())
