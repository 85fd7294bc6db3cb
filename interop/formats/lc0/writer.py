"""Writing Lc0's chunks, each record in the version that it was read in."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from interop.errors import BadRecordError, InteropError
from interop.formats.common.chunk_files import (
    chunk_size,
    is_one_chunk,
    require_columns,
    require_same,
    write_chunks,
)
from interop.formats.lc0 import fields
from interop.formats.lc0.inputs import INPUT_FORMATS
from interop.records.dense import Array, to_dense
from interop.records.layout import Layout
from interop.storage.staging import Target

_WHAT = "Lc0's chunks"
_HOME_RANKS = [255, 255, 0, 0, 0, 0, 255, 255]


def write(
    layout: Layout, batches: Iterable[pa.RecordBatch], target: Target, *, shard_size: int | None
) -> None:
    formats = {str(fields.layout_of(each).encoding): each for each in INPUT_FORMATS}
    if not (input_format := formats.get(str(layout.encoding))):
        raise InteropError(
            f"{_WHAT} hold the lc0 encoding with its input format, but these are {layout.encoding}"
        )
    require_columns(_WHAT, layout, fields.layout_of(input_format), fields.NEEDED)
    size, pieces = chunk_size(target, shard_size), _pieces(layout, input_format, batches)
    chunks = _of_one_version(pieces) if is_one_chunk(target) else _cut(pieces, size, not shard_size)
    write_chunks(chunks, target, None)


def _pieces(
    layout: Layout, input_format: int, batches: Iterable[pa.RecordBatch]
) -> Iterator[Array]:
    """Each has records of one version."""
    first = 0
    for batch in batches:
        columns = {name: np.ma.filled(to_dense(name, batch[name]), 0) for name in layout.names}
        changes = np.flatnonzero(np.diff(columns["version"])) + 1
        for start, stop in pairwise([0, *changes.tolist(), len(batch)]):
            version = int(columns["version"][start])
            if version not in fields.RECORD_TYPES or (version < 5 and input_format != 1):
                cause = f"there is no version {version} with input format {input_format}"
                raise BadRecordError(f"cannot write {_WHAT}", first + start, cause)
            piece = {name: values[start:stop] for name, values in columns.items()}
            records = fields.records_of(input_format, version, piece)
            read_back = partial(fields.batch_of, input_format, version, records)
            require_same(_WHAT, layout, batch[start:stop], first + start, read_back)
            yield records
        first += len(batch)


def _of_one_version(pieces: Iterable[Array]) -> Iterator[bytes]:
    versions = set()
    for records in pieces:
        versions.add(int(records["version"][0]))
        if len(versions) > 1:
            raise InteropError(
                f"one chunk cannot hold both versions {min(versions)} and {max(versions)}; "
                "write a folder or a tar"
            )
        yield records.tobytes()


def _cut(pieces: Iterable[Array], size: int, by_games: bool) -> Iterator[bytes]:
    """A chunk ends when it is full, where the version changes, and perhaps where a game starts."""
    held: list[Array] = []
    for records in pieces:
        for at, is_new in enumerate(_start_games(records) & by_games):
            if held and (is_new or len(held) == size or held[0].dtype != records.dtype):
                yield b"".join(each.tobytes() for each in held)
                held = []
            held.append(records[at : at + 1])
    if held:
        yield b"".join(each.tobytes() for each in held)


def _start_games(records: Array) -> Array:
    """Whether each has full home ranks, and no position before it."""
    pieces = records["pieces"][..., 0]
    occupied = np.bitwise_or.reduce(pieces[:, :12], axis=1)
    return (occupied == _HOME_RANKS).all(axis=1) & ~pieces[:, 13:].any(axis=(1, 2))
