"""The padded tensors in a module archive or an npz file, or a folder with an npz file per batch."""

from pathlib import Path

from interop.formats.common.exports.sequences import (
    read_batches,
    require_types,
    whole,
    write_folder,
)
from interop.formats.gotch import tensors
from interop.formats.gotch.records import CODEC, save_npz
from interop.sequences.dataset import Sequences
from interop.storage.staging import Target
from interop.tensors.dtypes import Tensors


def read(paths: list[Path]) -> Sequences:
    return read_batches(CODEC, paths, _read_lone)


def _read_lone(path: Path) -> Tensors:
    return CODEC.load([path]) if path.suffix == ".npz" else dict(tensors.read(path))


def write(sequences: Sequences, target: Target, *, batch_size: int | None) -> None:
    if target.is_folder:
        write_folder(CODEC, sequences, target, batch_size)
        return
    require_types(CODEC, sequences.layout)
    if target.path.suffix == ".npz":
        save_npz(whole(sequences, batch_size), target.path)
    else:
        tensors.write(whole(sequences, batch_size), target.path)
