"""ONNX's protobuf classes, and the constants that a model holds."""

import math
import sys
from collections import Counter
from collections.abc import Sequence
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from interop.errors import attributed_to
from interop.models.layers import Array
from interop.models.layers.base import MAX_AXES
from interop.models.refusals import require

PRODUCER = "tensor-interop"
SEED_KEY = "interop.seed"
_MAX_EMPTY = 4096
_MAX_OVERLAP = 8


def _classes() -> Any:
    """The package's generated module alone. Importing all of `onnx` takes over a second."""
    if loaded := sys.modules.get("onnx.onnx_ml_pb2"):
        return loaded
    package: Any = find_spec("onnx")
    spec: Any = PathFinder.find_spec("onnx.onnx_ml_pb2", package.submodule_search_locations)
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if TYPE_CHECKING:
    from onnx import onnx_ml_pb2 as proto
else:
    proto = _classes()

__all__ = [
    "CODES",
    "PRODUCER",
    "SEED_KEY",
    "ExternalData",
    "dtype_name",
    "proto",
    "require_modest",
    "values_of",
]

_TYPES = {
    1: ("float32", "float_data"),
    2: ("uint8", "int32_data"),
    3: ("int8", "int32_data"),
    4: ("uint16", "int32_data"),
    5: ("int16", "int32_data"),
    6: ("int32", "int32_data"),
    7: ("int64", "int64_data"),
    9: ("bool", "int32_data"),
    10: ("float16", "int32_data"),
    11: ("float64", "double_data"),
    12: ("uint32", "uint64_data"),
    13: ("uint64", "uint64_data"),
}
CODES = {name: code for code, (name, _) in _TYPES.items()}


def dtype_name(code: int) -> str:
    if code in _TYPES:
        return _TYPES[code][0]
    known = proto.TensorProto.DataType
    return known.Name(code).lower() if code in known.values() else f"type {code}"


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
    require(tensor.data_type in _TYPES, f"{what} is {dtype_name(tensor.data_type)}")
    require_modest(tensor.dims)
    require(min(tensor.dims, default=0) >= 0, f"{what} has the shape {list(tensor.dims)}")
    name, field = _TYPES[tensor.data_type]
    dtype, count = np.dtype(name).newbyteorder("<"), math.prod(tensor.dims)
    if tensor.data_location == proto.TensorProto.EXTERNAL:
        values = external.read(tensor, dtype, count)
    elif tensor.HasField("raw_data"):
        values = np.frombuffer(tensor.raw_data, dtype)
    elif name == "float16":
        values = np.array(tensor.int32_data).astype("<u2").view(dtype)
    else:
        values = np.array(getattr(tensor, field)).astype(dtype)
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
            require(
                self._taken[path] <= _MAX_OVERLAP * path.stat().st_size,
                f"its constants overlap, over the limit of {_MAX_OVERLAP} times its size",
            )
            return np.fromfile(path, dtype, count, offset=start)
