"""gotch: one npz file per batch, in the part of the format that `ts.ReadNpz` accepts."""

import tokenize
import zipfile
import zlib
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from interop.errors import InteropError, blaming
from interop.formats.exports.codec import Codec, read_values
from interop.formats.exports.reader import read_export
from interop.formats.exports.writer import write_export
from interop.records.dense import Array

# gotch refuses NumPy's own spellings "|u1" and "|i1", and has no booleans in npy.
_DESCRIPTIONS = {
    "bool": "<u1",
    "uint8": "<u1",
    "int8": "<i1",
    "int16": "<i2",
    "int32": "<i4",
    "int64": "<i8",
    "float32": "<f4",
    "float64": "<f8",
}
_HEADER_READERS = {(1, 0): npy.read_array_header_1_0, (2, 0): npy.read_array_header_2_0}
_MAX_MEMBER_BYTES = 2**31
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
    EOFError,
    RuntimeError,
    SyntaxError,
    ValueError,
)


def _save(tensors: Mapping[str, Array], stem: Path) -> list[Path]:
    path = stem.with_suffix(".npz")
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in tensors.items():
            description = _DESCRIPTIONS[array.dtype.name]
            header = {"descr": description, "fortran_order": False, "shape": array.shape}
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                npy.write_array_header_1_0(member, header)
                member.write(np.ascontiguousarray(array).data)
    return [path]


def _load(files: list[Path]) -> dict[str, Array]:
    with blaming(files[0], *_DAMAGE), zipfile.ZipFile(files[0]) as archive:
        return {
            entry.filename.removesuffix(".npy"): _read_member(archive, entry)
            for entry in archive.infolist()
        }


def _read_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Array:
    if entry.file_size > _MAX_MEMBER_BYTES:
        raise InteropError(f"{entry.filename} is over the limit of 2 GiB; write smaller batches")
    member: Any
    with archive.open(entry) as member:
        version = npy.read_magic(member)
        if version not in _HEADER_READERS:
            raise InteropError(
                f"expected npy version 1 or 2 in {entry.filename}, found {version[0]}"
            )
        shape, fortran, dtype = _HEADER_READERS[version](member)
        if dtype.kind not in "biuf":
            raise InteropError(f"expected numbers in {entry.filename}, found {dtype}")
        stored = list(shape[::-1] if fortran else shape)
        values = read_values(member, dtype, stored, entry.file_size - member.tell())
        if member.read(1):
            raise InteropError(f"{entry.filename} holds more values than its shape {list(shape)}")
    return values.T if fortran else values


def _group(files: list[Path]) -> list[list[Path]]:
    return [[path] for path in files if path.suffix.lower() == ".npz"]


_CODEC = Codec("gotch", frozenset(_DESCRIPTIONS), _save, _load, _group)
read = partial(read_export, _CODEC)
write = partial(write_export, _CODEC)
