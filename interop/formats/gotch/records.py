"""gotch: one npz file per batch, in the part of the format that `ts.ReadNpz` accepts."""

import zipfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from interop.formats.common.exports.codec import Codec
from interop.formats.common.exports.reader import read_export
from interop.formats.common.exports.writer import write_export
from interop.formats.common.numpy.members import create_member, open_npz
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


def _save(tensors: Mapping[str, Array], stem: Path) -> list[Path]:
    save_npz(tensors, path := stem.with_suffix(".npz"))
    return [path]


def save_npz(tensors: Mapping[str, Array], path: Path) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in tensors.items():
            description = _DESCRIPTIONS[array.dtype.name]
            with create_member(archive, name, description, array.shape) as member:
                member.write(np.ascontiguousarray(array).data)


def _load(files: list[Path]) -> dict[str, Array]:
    with open_npz(files[0]) as archive:
        return {name: member.read() for name, member in archive.members.items()}


def _group(files: list[Path]) -> list[list[Path]]:
    return [[path] for path in files if path.suffix.lower() == ".npz"]


CODEC = Codec("gotch", frozenset(_DESCRIPTIONS), _save, _load, _group)
read = partial(read_export, CODEC)
write = partial(write_export, CODEC)
