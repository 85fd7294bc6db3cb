"""Raw values in a file, whose declared size is checked before anything is allocated."""

import math
import os
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from interop.errors import InteropError
from interop.tensors.dtypes import MAX_RANK, Array, DType, bytes_of

_CHUNK_BYTES = 1 << 18  # Swapping bytes is nearly free while they are in the core's own cache.


def read_exactly(file: BinaryIO, size: int) -> bytes:
    data = file.read(size)
    if len(data) != size:
        raise InteropError(f"the file is cut short: expected {size} more bytes, found {len(data)}")
    return data


def remaining(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size - file.tell()


def require_end(file: BinaryIO, expected: str) -> None:
    if extra := remaining(file):
        raise InteropError(f"expected {expected} in it, found {extra:,} more bytes after that")


def require_fit(dtype: DType, shape: Sequence[int], available: int) -> None:
    if len(shape) > MAX_RANK:
        raise InteropError(f"it declares {len(shape):,} axes, over the limit of {MAX_RANK}")
    size = math.prod(shape) * dtype.itemsize
    if min(shape, default=0) < 0 or math.prod(filter(None, shape)) >> 40 or size > available:
        raise InteropError(
            f"it declares {dtype.name} values of shape {list(shape)}, but only {available:,} bytes "
            "follow; the file is cut short, damaged or of another format"
        )


def read_values(file: BinaryIO, dtype: DType, shape: Sequence[int], swapped: bool = False) -> Array:
    """Row-major values, which are little-endian in the file unless `swapped`."""
    require_fit(dtype, shape, remaining(file))
    array = np.empty(shape, dtype)
    if swapped and dtype.itemsize > 1:
        words = _words(array)
        chunk = np.empty_like(words[: _CHUNK_BYTES // words.itemsize], words.dtype.newbyteorder())
        for at in range(0, len(words), max(len(chunk), 1)):
            _fill(file, stored := chunk[: len(words) - at])
            words[at : at + len(stored)] = stored
    else:
        _fill(file, array)
    return checked(array)


def checked(array: Array) -> Array:
    """NumPy takes any byte for a bool, and then gives answers that contradict each other."""
    if array.dtype == bool and (top := array.view(np.uint8).max(initial=0)) > 1:
        raise InteropError(f"expected booleans to be 0 or 1, found {top}; the file is damaged")
    return array


def write_values(file: BinaryIO, array: Array, swapped: bool = False) -> None:
    if not (swapped and array.itemsize > 1):
        file.write(bytes_of(array).data)
        return
    words = _words(array)
    step = _CHUNK_BYTES // words.itemsize
    for at in range(0, len(words), step):
        file.write(words[at : at + step].astype(words.dtype.newbyteorder()).data)


def strided(storage: Array, shape: Sequence[int], strides: Sequence[int], offset: int = 0) -> Array:
    """A view of `storage`. `strides` and `offset` count values, and may not lead outside it."""
    last = offset + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=False))
    if (
        not len(shape) == len(strides) <= MAX_RANK
        or min([offset, *shape, *strides]) < 0
        or math.prod(filter(None, shape)) >> 40
        or (all(shape) and last >= len(storage))
    ):
        raise InteropError(
            f"shape {list(shape)} with strides {list(strides)} does not fit {len(storage)} values"
        )
    if not all(shape):
        return np.empty(shape, storage.dtype)
    steps = [
        stride * storage.itemsize * (size > 1) for size, stride in zip(shape, strides, strict=True)
    ]
    return np.ndarray(shape, storage.dtype, storage[offset:].view(np.uint8), strides=steps)


def row_major_strides(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def _words(array: Array) -> Array:
    return bytes_of(array).view(f"u{array.itemsize}")


def _fill(file: BinaryIO, array: Array) -> None:
    if file.readinto(array.reshape(-1).view(np.uint8).data) != array.nbytes:  # type: ignore[attr-defined]
        raise InteropError("the file became shorter while it was read")
