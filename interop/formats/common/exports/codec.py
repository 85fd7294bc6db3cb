"""What a trainer's format must provide to be exported to and imported from."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from interop.errors import attributed_to
from interop.formats.common.binary import require_end
from interop.formats.common.exports.manifest import Batch
from interop.records.dense import Array

MAX_TENSOR_BYTES = 2**31 - 64  # Java and .NET index their arrays with 32 bits.


@dataclass(frozen=True)
class Codec:
    format: str
    dtypes: frozenset[str]
    """The dtypes of the extra columns that it has room for."""
    save: Callable[[Mapping[str, Array], Path], list[Path]]
    """Write one batch to files whose names start with the given path, and return them."""
    load: Callable[[list[Path]], dict[str, Array]]
    """Read one batch from its files."""
    group: Callable[[list[Path]], list[list[Path]]] = lambda files: [[file] for file in files]
    """Sort the files of a folder without a manifest into batches."""
    masks_lone_record: bool = True
    """Whether the trainer accepts a batch of one record with masks."""
    finish: Callable[[Path, list[Batch]], None] = lambda folder, batches: None
    """Last changes to the folder, once every batch is written."""
    plane_dtypes: tuple[str, ...] = ("uint8", "float32")
    goes_by_position: bool = False
    """Whether its tensors are `features_0`, `labels_0` and so on, and have no other names."""
    wants_matrices: bool = False
    """Whether its trainer takes a scalar as `[n, 1]`, and a class as a one-hot row."""


def file_per_tensor(
    format: str,
    suffix: str,
    dtypes: Iterable[str],
    read: Callable[[BinaryIO], Array],
    write: Callable[[BinaryIO, Array], None],
) -> Codec:
    """For a format whose files hold one tensor. They are named `BATCH.TENSOR` and the suffix."""

    def save(tensors: Mapping[str, Array], stem: Path) -> list[Path]:
        paths = [stem.with_suffix(f".{name}{suffix}") for name in tensors]
        for path, array in zip(paths, tensors.values(), strict=True):
            with path.open("wb") as file:
                write(file, array)
        return paths

    def load(files: list[Path]) -> dict[str, Array]:
        tensors = {}
        for path in files:
            with attributed_to(path), path.open("rb") as file:
                tensors[path.stem.rpartition(".")[2]] = read(file)
                require_end(file, "one tensor")
        return tensors

    def group(files: list[Path]) -> list[list[Path]]:
        batches: dict[Path, list[Path]] = {}
        for path in files:
            if path.suffix.lower() == suffix:
                batches.setdefault(path.parent / path.stem.rpartition(".")[0], []).append(path)
        return list(batches.values())

    return Codec(format, frozenset(dtypes), save, load, group)
