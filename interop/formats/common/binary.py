"""Raw values in a file, whose declared size is checked before anything is allocated."""

import math
import mmap
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

import numpy as np

from interop.errors import InteropError, attributed_to
from interop.limits import MAX_RANK
from interop.storage.raw import CHUNK_BYTES, LARGE_BYTES, PAGE, THREADS, buffer_for, reserve
from interop.storage.revisited import Revisited
from interop.tensors.dtypes import Array, DType, bytes_of
from interop.tensors.lazy import LazyTensor
from interop.tensors.live import label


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
    if abs(math.prod(filter(None, shape))) >> 40:
        raise InteropError(
            f"it declares the shape {list(shape)!s:.200}, over the limit of 2^40 values; "
            "the file is damaged or of another format"
        )
    if min(shape, default=0) < 0 or math.prod(shape) * dtype.itemsize > available:
        raise InteropError(
            f"it declares {dtype.name} values of shape {list(shape)}, but only {available:,} bytes "
            "follow; the file is cut short, damaged or of another format"
        )


def read_values(file: BinaryIO, dtype: DType, shape: Sequence[int], swapped: bool = False) -> Array:
    """Row-major values, which are little-endian in the file unless `swapped`."""
    require_fit(dtype, shape, remaining(file))
    array = buffer_for(file, math.prod(shape) * dtype.itemsize).view(dtype).reshape(shape)
    if swapped and array.nbytes >= LARGE_BYTES:
        _fill_swapped(file, _words(array))
    else:
        _fill(file, array)
        if swapped:
            _words(array)[:] = _words(array).view(f">u{array.itemsize}")
    return checked(array)


def passed_over(
    source: Revisited, file: BinaryIO, name: str, dtype: DType, shape: Sequence[int]
) -> LazyTensor:
    """The tensor whose values come next in `file`, which then stands after them."""
    require_fit(dtype, shape, remaining(file))
    position = file.tell()

    def load() -> Array:
        with source.open() as again, attributed_to(label(name)):
            again.seek(position)
            return read_values(again, dtype, shape)

    tensor = LazyTensor(dtype, tuple(shape), load)
    file.seek(tensor.nbytes, os.SEEK_CUR)
    return tensor


def checked(array: Array) -> Array:
    """NumPy takes any byte for a bool, and then gives answers that contradict each other."""
    if array.dtype == bool and (top := array.view(np.uint8).max(initial=0)) > 1:
        raise InteropError(f"expected booleans to be 0 or 1, found {top}; the file is damaged")
    return array


def write_values(file: BinaryIO, array: Array, swapped: bool = False) -> None:
    reserve(file, array.nbytes)
    content = bytes_of(array)
    is_slow = len(content) >= LARGE_BYTES and 0 < (file.tell() - content.ctypes.data) % PAGE < 64
    if not (swapped or is_slow):
        file.write(content.data)
        return
    word = np.dtype(f"u{min(array.itemsize, 8)}")
    scratch = buffer_for(file, min(len(content), CHUNK_BYTES))
    for at in range(0, len(content), CHUNK_BYTES):
        piece = scratch[: len(content) - at]
        stored = piece.view(word.newbyteorder() if swapped else word)
        stored[:] = content[at : at + len(piece)].view(word)
        file.write(piece.data)


def require_within(count: int, shape: Sequence[int], strides: Sequence[int], offset: int) -> None:
    """`strides` and `offset` count values, and may not lead outside a storage of `count`."""
    last = offset + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=False))
    if (
        not len(shape) == len(strides) <= MAX_RANK
        or min([offset, *shape, *strides]) < 0
        or math.prod(filter(None, shape)) >> 40
        or (all(shape) and last >= count)
    ):
        raise InteropError(
            f"shape {list(shape)} with strides {list(strides)} does not fit {count} values"
        )


def strided(storage: Array, shape: Sequence[int], strides: Sequence[int], offset: int = 0) -> Array:
    """A view of `storage`."""
    require_within(len(storage), shape, strides, offset)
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


def _fill_swapped(file: BinaryIO, words: Array) -> None:
    """Through maps of the file, a piece on each core, so that swapping is the only copy."""
    start, step = file.tell(), LARGE_BYTES // words.itemsize

    def fill(at: int) -> None:
        piece, offset = words[at : at + step], start + at * words.itemsize
        lead = offset % mmap.ALLOCATIONGRANULARITY
        size = lead + piece.nbytes
        mapped = mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ, offset=offset - lead)
        piece[:] = np.frombuffer(mapped, words.dtype.newbyteorder(), offset=lead)

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(fill, range(0, len(words), step)))
    file.seek(start + words.nbytes)
