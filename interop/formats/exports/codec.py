"""What a trainer's format must provide to be exported to and imported from."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from interop.formats.exports.manifest import Batch
from interop.records.dense import Array
from interop.records.rebatch import rebatch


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
    rebatch: Callable[[Iterable[pa.RecordBatch], int], Iterable[pa.RecordBatch]] = rebatch
    """Cut the records into batches of the size asked for."""
    finish: Callable[[Path, list[Batch]], None] = lambda folder, batches: None
    """Last changes to the folder, once every batch is written."""
