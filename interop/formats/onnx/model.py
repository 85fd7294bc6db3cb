"""ONNX models."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from interop.errors import attributed_to
from interop.formats.common.onnx.file import parsed, read_file
from interop.formats.common.onnx.writer import expanded
from interop.models.graph import Model
from interop.storage.staging import Target


def read(
    path: Path, *, outputs: Sequence[str] | None = None, input_shape: Sequence[Any] | None = None
) -> Model:
    return read_file(path, outputs, input_shape)


def siblings(path: Path) -> set[str]:
    """The files of its external data."""
    with attributed_to(path, DecodeError):
        graph = parsed(path).graph
    tensors = [*graph.initializer, *(each.t for node in graph.node for each in node.attribute)]
    return {e.value for tensor in tensors for e in tensor.external_data if e.key == "location"}


def write(model: Model, target: Target) -> None:
    with target.path.open("wb") as file:
        file.writelines(expanded(model).pieces())
