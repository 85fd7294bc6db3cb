"""A `DataSet` or `MultiDataSet` file, or a folder with one per batch."""

from collections.abc import Mapping
from pathlib import Path

from interop.formats.common.exports.codec import Codec
from interop.formats.common.exports.sequences import read_batches, whole, write_folder
from interop.formats.dl4j import datasets
from interop.sequences.dataset import Sequences
from interop.storage.staging import Target
from interop.tensors.dtypes import Array
from interop.tensors.nd4j import TYPES


def codec(multi: bool = False) -> Codec:
    def save(tensors: Mapping[str, Array], stem: Path) -> list[Path]:
        datasets.save(tensors, path := stem.with_suffix(".bin"), multi)
        return [path]

    return Codec(
        "dl4j",
        frozenset(TYPES),
        save,
        lambda files: datasets.load(files[0]),
        masks_lone_record=False,
        goes_by_position=True,
        wants_matrices=True,
    )


def read(paths: list[Path]) -> Sequences:
    return read_batches(codec(), paths, datasets.load)


def write(sequences: Sequences, target: Target, *, batch_size: int | None, multi: bool) -> None:
    if target.is_folder:
        write_folder(codec(multi), sequences, target, batch_size)
    else:
        datasets.save(whole(sequences, batch_size), target.path, multi)
