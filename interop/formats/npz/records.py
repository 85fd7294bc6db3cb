"""NumPy archives with one array per column, as `Records.to_numpy` gives them.

The encoding and the canonical types go into the archive's comment, which NumPy ignores.
"""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from interop.errors import InteropError
from interop.examples.layout import described_layout
from interop.formats.common.ipc.file import ArrowFile
from interop.formats.common.ipc.sinks import write_arrow
from interop.formats.common.masks import fold_masks, mask_name
from interop.formats.common.numpy.header import add_array
from interop.formats.common.numpy.members import Archive, in_batches, open_npz, row_count
from interop.records import scaled
from interop.records.conform import batch_of_arrays, copy_arrays, infer_layout
from interop.records.dataset import Records
from interop.records.dense import Array, to_dense
from interop.records.encoding import RAW
from interop.records.layout import (
    Column,
    FixedLayout,
    Layout,
    require_core,
    require_version,
)
from interop.records.parts import Part
from interop.storage import zips
from interop.storage.places import Place
from interop.storage.staging import Target
from interop.storage.text import parse_json

_COMMENT, _MAX_COMMENT_BYTES = b"tensor-interop ", 65_400


def read(paths: list[Place]) -> list[Records]:
    return list(map(_open, paths))


def _open(path: Place) -> Records:
    with open_npz(path) as archive:
        require_core(list(archive.members))
        rows = row_count(archive.members)
        layout = declared_layout(archive.comment)
        if not isinstance(layout, Layout):
            layout = infer_layout(_columns(archive), RAW)

    def batches() -> Iterator[pa.RecordBatch]:
        with open_npz(path) as archive:
            yield from map(partial(batch_of_arrays, layout), _columns(archive))

    return Records(layout, [Part(path, batches, lambda: rows)])


def _columns(archive: Archive) -> Iterator[dict[str, Array]]:
    for arrays in map(fold_masks, in_batches(archive.members)):
        yield arrays | copy_arrays({k: v for k, v in arrays.items() if v.dtype.kind in "SU"})


def declared_layout(comment: bytes) -> FixedLayout | None:
    if not comment.startswith(_COMMENT):
        return None
    match parse_json(comment.removeprefix(_COMMENT)):
        case {"version": version, "columns": list()} as stated:
            require_version(version)
            return described_layout(stated)
    raise ValueError("its comment lacks the layout")


def write(
    layout: FixedLayout,
    batches: Iterable[pa.RecordBatch],
    target: Target,
    *,
    compression: str,
) -> None:
    for column in layout.columns:
        is_a_targets = mask_name(column.name) in layout.roles.masks.values()
        if not (column.shape or is_a_targets) and mask_name(column.name) in layout.names:
            raise InteropError(f"in npz, {mask_name(column.name)} would read as a mask; drop it")
    if len(json.dumps([layout.meaning, *map(Column.to_json, layout.columns)])) > _MAX_COMMENT_BYTES:
        raise InteropError(
            "npz has no room for so many columns and classes; write Arrow or Parquet"
        )
    # An archive holds one column after another, so the records are read once for each.
    spool = target.path.with_name(f"{target.path.name}.spool")
    layout = scaled.in_form(layout, "plain")
    write_arrow(layout, batches, Target(spool, False), compression="lz4", shard_size=None)
    parts = ArrowFile(spool, None, lambda *_: layout).parts(skip_bad=False, checksums=False)
    stated = {
        "version": layout.version,
        **layout.meaning,
        "columns": [column.to_json() for column in layout.columns],
    }
    level = 1 if compression == "deflate" else 0
    with zips.created(target.path, level, _COMMENT + json.dumps(stated).encode()) as archive:
        for column in layout.columns:
            _write_column(archive, parts, column, layout.kind == "records")
    spool.unlink()


def _write_column(
    archive: zips.Writer, parts: list[Part], column: Column, of_records: bool
) -> None:
    rows, is_outcome = sum(part.rows for part in parts), of_records and column.name == "outcome"

    def pieces() -> Iterator[Array]:
        fetches = (part.fetch for part in parts if part.fetch)
        return (to_dense(column.name, fetch([column.name])[column.name]) for fetch in fetches)

    def save(name: str, dtype: np.dtype[Any], arrays: Iterable[Array]) -> None:
        add_array(archive, name, dtype.str, (rows, *column.shape), arrays)

    if column.shape:
        packed = of_records and column.name == "planes" and column.dtype == "bool"
        save(column.name, np.dtype("uint8" if packed else column.dtype), pieces())
        return
    filled = partial(_filled, column, is_outcome)
    dtype = np.dtype({"string": "U1", "binary": "S1"}.get(column.dtype, column.dtype))
    has_nulls = False
    for piece in pieces():
        dtype = np.promote_types(dtype, filled(piece).dtype)
        has_nulls |= np.ma.is_masked(piece)
    save(column.name, dtype, map(filled, pieces()))
    if has_nulls and not is_outcome:
        save(mask_name(column.name), np.dtype(bool), (~np.ma.getmaskarray(p) for p in pieces()))


def _filled(column: Column, is_outcome: bool, values: Array) -> Array:
    if is_outcome:
        return np.ma.filled(values, np.nan)
    if values.dtype != object:
        return np.ma.filled(values, 0)
    texts = [value or ("" if column.dtype == "string" else b"") for value in values.tolist()]
    if (fixed := np.array(texts)).tolist() != texts:
        raise InteropError(f"a value of {column.name} ends in NUL, which npz would lose; drop it")
    return fixed
