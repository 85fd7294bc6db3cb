"""One `TensorProto`. Its raw bytes go around protobuf, which would copy them three times."""

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

import onnx
from google.protobuf.message import DecodeError

from interop.errors import InteropError, attributed_to
from interop.formats.common.binary import (
    checked,
    read_exactly,
    read_values,
    remaining,
    require_fit,
    write_values,
)
from interop.formats.common.varints import read_varint, varint
from interop.tensors.dtypes import DTYPES as ALL
from interop.tensors.dtypes import Array, DType, Tensors

DTYPES = {name: onnx.helper.np_dtype_to_tensor_dtype(dtype) for name, dtype in ALL.items()}

_NUMBERED: dict[int, DType] = {number: ALL[name] for name, number in DTYPES.items()}
_VARINT, _SIZED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}
_RAW_DATA = onnx.TensorProto.RAW_DATA_FIELD_NUMBER << 3 | _SIZED
_MAX_BYTES = 2**31 - 1


def read(path: Path) -> Tensors:
    with attributed_to(path, DecodeError, ValueError), path.open("rb") as file:
        fields, raw = _split(file)
        proto = onnx.TensorProto.FromString(fields)
        dtype, shape = _dtype_of(proto), list(proto.dims)
        require_fit(dtype, shape, 1 << 62)
        if not isinstance(proto.name, str):
            raise ValueError(f"its name {proto.name!r:.80} is not UTF-8")
        if raw is None:
            return {proto.name: checked(onnx.numpy_helper.to_array(proto).copy())}
        if len(raw) != math.prod(shape) * dtype.itemsize:
            raise ValueError(f"it has {len(raw):,} bytes for {dtype.name} values of shape {shape}")
        file.seek(raw.start)
        return {proto.name: read_values(file, dtype, shape)}


def _split(file: BinaryIO) -> tuple[bytes, range | None]:
    """The message without `raw_data`, and where in the file that lies."""
    fields, raw = bytearray(), None
    while remaining(file):
        key = read_varint(file)
        if (wire := key & 7) in _FIXED_BYTES:
            fields += varint(key) + read_exactly(file, _FIXED_BYTES[wire])
            continue
        number = read_varint(file)
        if wire not in (_VARINT, _SIZED) or (wire == _SIZED and number > remaining(file)):
            raise ValueError("it is not a whole ONNX TensorProto")
        if key == _RAW_DATA:
            raw = range(file.tell(), file.seek(number, os.SEEK_CUR))
        else:
            fields += varint(key) + varint(number) + file.read(number if wire == _SIZED else 0)
    return bytes(fields), raw


def _dtype_of(proto: onnx.TensorProto) -> DType:
    if proto.data_location == onnx.TensorProto.EXTERNAL:
        raise InteropError("its values are in another file; save it without external data")
    if proto.data_type not in _NUMBERED:
        raise InteropError(
            f"expected an ONNX TensorProto of {', '.join(DTYPES)}, found type {proto.data_type}"
        )
    return _NUMBERED[proto.data_type]


def write(tensors: Mapping[str, Array], path: Path) -> None:
    [(name, array)] = tensors.items()
    proto = onnx.TensorProto(
        dims=array.shape, data_type=DTYPES[array.dtype.name], name=name or None
    )
    start = proto.SerializeToString() + varint(_RAW_DATA) + varint(array.nbytes)
    if len(start) + array.nbytes > _MAX_BYTES:
        raise InteropError("protobuf reads nothing over 2 GiB; split it, or write safetensors")
    with path.open("wb") as file:
        file.write(start)
        write_values(file, array)
