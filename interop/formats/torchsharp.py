"""TorchSharp: one `Tensor.Save` file per tensor of each batch, named `BATCH.TENSOR.dat`."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from interop.errors import InteropError, blaming
from interop.formats.exports.codec import MAX_RANK, Codec, read_exactly, read_values
from interop.formats.exports.reader import read_export
from interop.formats.exports.writer import write_export
from interop.formats.leb128 import varint
from interop.records.dense import Array

_CODES = {
    "uint8": 0,
    "int8": 1,
    "int16": 2,
    "int32": 3,
    "int64": 4,
    "float16": 5,
    "float32": 6,
    "float64": 7,
    "bool": 11,
}
_DTYPES = {code: np.dtype(name) for name, code in _CODES.items()}


def write_tensor(file: BinaryIO, array: Array) -> None:
    file.write(b"".join(map(varint, (_CODES[array.dtype.name], array.ndim, *array.shape))))
    file.write(np.ascontiguousarray(array).data)


def read_tensor(file: BinaryIO) -> Array:
    code, rank = _read_varint(file), _read_varint(file)
    if code not in _DTYPES or rank > MAX_RANK:
        raise InteropError(
            f"expected a tensor of {', '.join(_CODES)} from Tensor.Save (with a capital S), "
            f"found type code {code} and rank {rank}"
        )
    shape = [_read_varint(file) for _ in range(rank)]
    return read_values(file, _DTYPES[code], shape, os.fstat(file.fileno()).st_size - file.tell())


def _read_varint(file: BinaryIO) -> int:
    number = 0
    for shift in range(0, 64, 7):
        byte = read_exactly(file, 1)[0]
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number
    raise InteropError("expected a tensor from Tensor.Save, found a number of over 64 bits")


def _save(tensors: Mapping[str, Array], stem: Path) -> list[Path]:
    paths = [stem.with_suffix(f".{name}.dat") for name in tensors]
    for path, array in zip(paths, tensors.values(), strict=True):
        with path.open("wb") as file:
            write_tensor(file, array)
    return paths


def _load(files: list[Path]) -> dict[str, Array]:
    tensors = {}
    for path in files:
        with blaming(path), path.open("rb") as file:
            tensors[path.stem.rpartition(".")[2]] = read_tensor(file)
            if file.read(1):
                raise InteropError("expected one tensor in it, found more bytes after the first")
    return tensors


def _group(files: list[Path]) -> list[list[Path]]:
    batches: dict[Path, list[Path]] = {}
    for path in files:
        if path.suffix.lower() == ".dat":
            batches.setdefault(path.parent / path.stem.rpartition(".")[0], []).append(path)
    return list(batches.values())


_CODEC = Codec("torchsharp", frozenset(_CODES), _save, _load, _group)
read = partial(read_export, _CODEC)
write = partial(write_export, _CODEC)
