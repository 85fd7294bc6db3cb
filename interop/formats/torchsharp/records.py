"""TorchSharp: one `Tensor.Save` file per tensor of each batch, named `BATCH.TENSOR.dat`."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from interop.errors import InteropError, blaming
from interop.formats.exports.codec import Codec
from interop.formats.exports.reader import read_export
from interop.formats.exports.writer import write_export
from interop.formats.torchsharp.arrays import CODES, read_tensor, write_tensor
from interop.records.dense import Array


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


_CODEC = Codec("torchsharp", frozenset(CODES), _save, _load, _group)
read = partial(read_export, _CODEC)
write = partial(write_export, _CODEC)
