"""Writing KataGo's training rows: one npz file, or a folder or tar of them."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain, groupby, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from interop.errors import InteropError
from interop.formats.common.chunk_files import (
    chunk_size,
    is_one_chunk,
    require_columns,
    require_same,
    write_files,
)
from interop.formats.common.numpy.header import header_of
from interop.formats.katago import rows
from interop.records.conform import empty_batch
from interop.records.dense import Array, to_dense
from interop.records.layout import Layout
from interop.records.rebatch import rebatch
from interop.storage import zips
from interop.storage.staging import Target, numbered

_WHAT = "KataGo's files"
_Arrays = dict[str, Array]


def write(
    layout: Layout, batches: Iterable[pa.RecordBatch], target: Target, *, shard_size: int | None
) -> None:
    if layout.encoding.name != "katago":
        raise InteropError(f"{_WHAT} hold the katago encoding, but these are {layout.encoding}")
    require_columns(_WHAT, layout, layout, rows.NEEDED)
    nothing = _columns(empty_batch(layout.schema))
    own = rows.layout_of(rows.arrays_of(nothing, nothing["global_targets"].shape[1], True))
    require_columns(_WHAT, layout, own, ())
    pieces = _pieces(layout, own, rebatch(batches, chunk_size(target, shard_size)))
    pieces = chain([next(pieces, rows.arrays_of(nothing, 64, False))], pieces)
    if not is_one_chunk(target):
        write_files(_as_files(pieces, target.path.with_name(".chunk.npz")), target)
        return
    kinds = groupby(pieces, lambda arrays: [array.shape[1:] for array in arrays.values()])
    _write_npz(next(kinds)[1], target.path)
    if next(kinds, None):
        raise InteropError(
            "these rows come from files with different arrays, so one npz cannot hold them; "
            "write a folder or a tar"
        )


def _columns(batch: pa.RecordBatch) -> _Arrays:
    return {name: np.ma.filled(to_dense(name, batch[name]), 0) for name in batch.schema.names}


def _pieces(layout: Layout, own: Layout, batches: Iterable[pa.RecordBatch]) -> Iterator[_Arrays]:
    """Each has rows that came from files with the same arrays."""
    first = 0
    for batch in batches:
        described = _columns(batch.select(["target_count", "has_q_values"]))
        kinds = np.nan_to_num(np.column_stack(list(described.values())))
        changes = np.flatnonzero((kinds[1:] != kinds[:-1]).any(axis=1)) + 1
        for start, stop in pairwise([0, *changes.tolist(), len(batch)]):
            piece, (targets, has_q_values) = batch[start:stop], kinds[start].tolist()
            arrays = rows.arrays_of(_columns(piece), int(targets), bool(has_q_values))
            rows.layout_of(arrays)
            require_same(_WHAT, layout, piece, first + start, partial(rows.batch_of, own, arrays))
            yield arrays
        first += len(batch)


def _as_files(pieces: Iterable[_Arrays], scratch: Path) -> Iterator[tuple[str, bytes]]:
    for number, arrays in enumerate(pieces):
        _write_npz([arrays], scratch)
        yield numbered("chunk", number) + ".npz", scratch.read_bytes()
    scratch.unlink()


def _write_npz(pieces: Iterable[_Arrays], path: Path) -> None:
    """A zip takes its arrays one after another, so they wait on disk."""
    with ExitStack() as files:
        spool = partial(tempfile.SpooledTemporaryFile, 1 << 24, dir=path.parent)
        spools, count = {}, 0
        for arrays in pieces:
            for name, array in arrays.items():
                if name not in spools:
                    spools[name] = files.enter_context(spool())
                spools[name].write(array.tobytes())
            count += len(array)
        with zips.created(path, level=1) as archive:
            for name, array in arrays.items():
                header = header_of(array.dtype.str, (count, *array.shape[1:]))
                size = spools[name].tell()
                spools[name].seek(0)
                values = iter(partial(spools[name].read, 1 << 22), b"")
                archive.add(f"{name}.npy", len(header) + size, chain([header], values))
