"""A state dict of the padded tensors, or a folder with a file for each tensor of each batch."""

from pathlib import Path

from interop.formats.common.exports.sequences import (
    read_batches,
    require_types,
    whole,
    write_folder,
)
from interop.formats.torchsharp import tensors
from interop.formats.torchsharp.records import CODEC
from interop.sequences.dataset import Sequences
from interop.storage.staging import Target


def read(paths: list[Path]) -> Sequences:
    return read_batches(CODEC, paths, lambda path: dict(tensors.read(path, content=None)))


def write(sequences: Sequences, target: Target, *, batch_size: int | None) -> None:
    if target.is_folder:
        write_folder(CODEC, sequences, target, batch_size)
    else:
        require_types(CODEC, sequences.layout)
        tensors.write(whole(sequences, batch_size), target.path)
