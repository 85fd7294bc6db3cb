"""One array as `Nd4j.write` stores it: a buffer of shape information, then one of values."""

import math
import struct
from collections.abc import Mapping
from typing import BinaryIO

import numpy as np

from interop.errors import InteropError
from interop.formats.common.binary import (
    read_exactly,
    read_values,
    row_major_strides,
    strided,
    write_values,
)
from interop.limits import MAX_RANK
from interop.tensors.dtypes import DTYPES, Array, DType, plain
from interop.tensors.nd4j import TYPES

_EMPTY = 8
_NAMES = {name: dtype for dtype, (name, _) in TYPES.items()}
_MODE = "MIXED_DATA_TYPES"
_COUNT_BYTES = {_MODE: 8, "LONG_SHAPE": 8, "JAVACPP": 4, "HEAP": 4, "DIRECT": 4}


def write_array(file: BinaryIO, array: Array) -> None:
    flags = TYPES[array.dtype.name][1]
    steps = [*row_major_strides(array.shape), flags, 1]
    if not array.size:
        steps = [*[0] * array.ndim, flags | _EMPTY, 0]
    information = np.array([array.ndim, *array.shape, *steps, ord("c")], np.int64)
    for buffer in (information, array):
        name = TYPES[buffer.dtype.name][0]
        file.write(_spelled(_MODE) + struct.pack(">q", buffer.size) + _spelled(name))
        write_values(file, buffer, swapped=True)


def read_array(file: BinaryIO) -> Array:
    information = _read_buffer(file)[: 2 * MAX_RANK + 5]
    rank = int(information[0]) if information.size and information.dtype.kind == "i" else -1
    if rank > MAX_RANK:
        raise InteropError(f"it declares {rank:,} axes, over the limit of {MAX_RANK}")
    if len(information) != 2 * rank + 4 or rank < 0:
        raise InteropError(f"expected the shape of an ND4J array, found {information.tolist()}")
    if not rank and information[-3] & _EMPTY:
        raise InteropError("it holds Nd4j.empty(), which has no shape; save one of shape [0]")
    shape, strides = information[1 : 2 * rank + 1].reshape(2, rank).tolist()
    values = _read_buffer(file)
    if math.prod(shape) > len(values):
        raise InteropError(f"shape {shape} does not fit {len(values)} values")
    # The strides are the truth. The letter for the order can say "c" of a permuted array.
    return plain(strided(values, shape, strides))


def _spelled(text: str) -> bytes:
    return struct.pack(">H", len(text)) + text.encode()


def _read_word(file: BinaryIO, known: Mapping[str, object], what: str) -> str:
    word = file.read(int.from_bytes(read_exactly(file, 2))).decode(errors="replace")
    if word not in known:
        raise InteropError(f"expected an ND4J {what} ({', '.join(known)}), found {word[:20]!r}")
    return word


def declared_count(file: BinaryIO) -> int:
    """That of the values of the array which starts here. None of them is read."""
    dtype, count = _read_start(file)
    file.read(min(max(count, 0), 2 * MAX_RANK + 4) * dtype.itemsize)
    return _read_start(file)[1]


def _read_buffer(file: BinaryIO) -> Array:
    dtype, count = _read_start(file)
    return read_values(file, dtype, [count], swapped=True)


def _read_start(file: BinaryIO) -> tuple[DType, int]:
    mode = _read_word(file, _COUNT_BYTES, "allocation mode")
    count = int.from_bytes(read_exactly(file, _COUNT_BYTES[mode]), signed=True)
    return DTYPES[_NAMES[_read_word(file, _NAMES, "data type")]], count
