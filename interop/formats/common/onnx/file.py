"""A model's file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from interop.errors import attributed_to
from interop.models.graph import Model
from interop.models.protos import proto
from interop.models.refusals import require


def read_file(
    path: Path, outputs: Sequence[str] | None, input_shape: Sequence[Any] | None
) -> Model:
    """Only what leads to `outputs` must be convertible."""
    from interop.formats.common.onnx.reader import from_proto

    with attributed_to(path, DecodeError):
        return from_proto(parsed(path), path.parent, outputs, input_shape)


def parsed(path: Path) -> proto.ModelProto:
    size = path.stat().st_size
    require(size < 2**31, f"its {size:,} bytes are over protobuf's limit of 2 GiB")
    return proto.ModelProto.FromString(path.read_bytes())
