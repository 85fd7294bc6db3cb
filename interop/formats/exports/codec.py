"""What a trainer's format must provide to be exported to and imported from."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from interop.errors import InteropError
from interop.formats.exports.manifest import Batch
from interop.records.dense import Array
from interop.records.rebatch import rebatch

MAX_RANK = 32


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


def read_exactly(file: BinaryIO, size: int) -> bytes:
    data = file.read(size)
    if len(data) != size:
        raise InteropError(f"the file is cut short: expected {size} more bytes, found {len(data)}")
    return data


def read_values(file: BinaryIO, dtype: np.dtype[Any], shape: list[int], available: int) -> Array:
    """Row-major values, whose declared size is checked against the bytes `available` first."""
    size = math.prod(shape) * dtype.itemsize
    if min(shape, default=0) < 0 or math.prod(filter(None, shape)) >> 40 or size > available:
        raise InteropError(
            f"it declares {dtype.name} values of shape {shape}, but only {available:,} bytes "
            "follow; the file is cut short, damaged or of another format"
        )
    return np.frombuffer(read_exactly(file, size), dtype).reshape(shape)
