"""The constants that an ONNX file holds, within itself or beside it."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from interop.errors import attributed_to
from interop.models.limits import MAX_AXES, require_weights
from interop.models.protos import CODES, dtype_name, proto
from interop.models.refusals import require
from interop.models.values import Array

_MAX_EMPTY = 4096
_MAX_OVERLAP = 8
_FIELDS = {
    "float32": "float_data",
    "float64": "double_data",
    "int64": "int64_data",
    "uint32": "uint64_data",
    "uint64": "uint64_data",
}
"""The other types are in `int32_data`."""


def require_modest(shape: Sequence[int]) -> None:
    """An array without values takes no room, but NumPy still loops over its other axes."""
    require(
        len(shape) <= MAX_AXES, f"a constant has {len(shape):,} axes, over the limit of {MAX_AXES}"
    )
    require(
        all(shape) or math.prod(filter(None, shape)) <= _MAX_EMPTY,
        f"an empty constant has the shape {list(shape)}, over the limit of {_MAX_EMPTY} cells",
    )


def values_of(tensor: proto.TensorProto, external: "ExternalData") -> Array:
    what = f"the constant {tensor.name!r}"
    name = dtype_name(tensor.data_type)
    require(name in CODES, f"{what} is {name}")
    require_modest(tensor.dims)
    require(min(tensor.dims, default=0) >= 0, f"{what} has the shape {list(tensor.dims)}")
    dtype, count = np.dtype(name).newbyteorder("<"), math.prod(tensor.dims)
    if tensor.data_location == proto.TensorProto.EXTERNAL:
        values = external.read(tensor, dtype, count)
    elif tensor.HasField("raw_data"):
        data = tensor.raw_data
        values = np.frombuffer(data, dtype, len(data) // dtype.itemsize)
    elif name == "float16":
        values = np.array(tensor.int32_data).astype("<u2").view(dtype)
    else:
        values = np.array(getattr(tensor, _FIELDS.get(name, "int32_data"))).astype(dtype)
    require(
        len(values) == count,
        f"{what} has the shape {list(tensor.dims)}, but {len(values):,} values",
    )
    return values.reshape(tuple(tensor.dims))


class ExternalData:
    """The files in a model's folder that hold its constants."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._taken: Counter[Path] = Counter()
        self._weights = 0

    def afresh(self) -> "ExternalData":
        """For another reading of the same model."""
        return ExternalData(self._folder)

    def read(self, tensor: proto.TensorProto, dtype: np.dtype[Any], count: int) -> Array:
        entries = {entry.key: entry.value for entry in tensor.external_data}
        location, size = entries.get("location", ""), count * dtype.itemsize
        with attributed_to(f"its external data {location!r}", RuntimeError):
            path = (self._folder / location).resolve()
            require(path.is_relative_to(self._folder), "it lies outside the model's folder")
            require(path.is_file(), "there is no such file; keep it beside the model")
            start, length = int(entries.get("offset", 0)), int(entries.get("length", size))
            require(
                length == size and 0 <= start <= path.stat().st_size - size,
                f"expected {size:,} bytes of {tensor.name!r} from byte {start:,}; "
                "the file is cut short or belongs to another model",
            )
            self._taken[path] += size
            self._weights += count * (dtype == "float32")
            require_weights(tensor.name, self._weights)
            require(
                self._taken[path] <= _MAX_OVERLAP * path.stat().st_size,
                f"its constants overlap, over the limit of {_MAX_OVERLAP} times its size",
            )
            return np.fromfile(path, dtype, count, offset=start)
