"""gotch: one npz file per batch, in the part of the format that `ts.ReadNpz` accepts."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from interop.formats.common.exports.codec import Codec
from interop.formats.common.exports.reader import read_export
from interop.formats.common.exports.writer import write_export
from interop.formats.common.numpy.header import add_array
from interop.formats.common.numpy.members import open_npz
from interop.records.dense import Array
from interop.storage import zips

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
    with zips.created(path, aligned=False) as archive:
        for name, array in tensors.items():
            add_array(archive, name, _DESCRIPTIONS[array.dtype.name], array.shape, [array])


def _load(files: list[Path]) -> dict[str, Array]:
    with open_npz(files[0]) as archive:
        return {name: member.read() for name, member in archive.members.items()}


def _group(files: list[Path]) -> list[list[Path]]:
    return [[path] for path in files if path.suffix.lower() == ".npz"]


CODEC = Codec("gotch", frozenset(_DESCRIPTIONS), _save, _load, _group)
read = partial(read_export, CODEC)
write = partial(write_export, CODEC)
