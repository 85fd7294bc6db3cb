"""A model's file."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from interop.errors import attributed_to
from interop.formats.common.onnx.constants import require_modest
from interop.models.graph import Model
from interop.models.limits import require_weights
from interop.models.protos import proto
from interop.models.refusals import require


def read_file(
    path: Path, outputs: Sequence[str] | None, input_shape: Sequence[Any] | None
) -> Model:
    """Only what leads to `outputs` must be convertible."""
    from interop.formats.common.onnx.reader import from_proto

    with attributed_to(path, DecodeError):
        file = parsed(path)
        if outputs is None:
            _require_few_weights(file.graph)
        return from_proto(file, path.parent, outputs, input_shape)


def _require_few_weights(graph: proto.GraphProto) -> None:
    """By their declared shapes, since those in other files can be larger than memory."""
    total = 0
    for tensor in graph.initializer:
        if tensor.data_location == tensor.EXTERNAL and tensor.data_type == tensor.FLOAT:
            require_modest(tensor.dims)
            total += max(math.prod(tensor.dims), 0)
            require_weights(tensor.name, total)


def parsed(path: Path) -> proto.ModelProto:
    size = path.stat().st_size
    require(size < 2**31, f"its {size:,} bytes are over protobuf's limit of 2 GiB")
    return proto.ModelProto.FromString(path.read_bytes())
