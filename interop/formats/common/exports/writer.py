"""Exporting records as a trainer's batches, with the files beside them that make it lossless."""

import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack

import numpy as np
import pyarrow as pa

from interop.errors import InteropError, require_choice, require_positive
from interop.formats.common.exports.codec import MAX_TENSOR_BYTES, Codec
from interop.formats.common.exports.manifest import Batch, Manifest
from interop.formats.common.ipc.sinks import write_options
from interop.formats.common.masks import POLICY_MASK, mask_name
from interop.records.dense import Array, to_dense
from interop.records.digest import Digester
from interop.records.layout import CORE, Column, Layout
from interop.records.rebatch import rebatch
from interop.records.training import WITHHELD, Training
from interop.storage.staging import SIDE_COLUMNS, TRACE, Target, beside, numbered


def write_export(
    codec: Codec,
    layout: Layout,
    batches: Iterable[pa.RecordBatch],
    target: Target,
    *,
    batch_size: int,
    dtype: str | None,
) -> None:
    layout.require_writable()
    training = Training(layout)
    layout, batches = training.derived_layout, map(training.derive, batches)
    dtype = _plane_dtype(codec, layout, dtype)
    _require_batch_fits(layout, batch_size)
    side = [column.name for column in layout.extras if not _has_room(codec, column, layout)]
    listed = []
    with ExitStack() as files:
        digester = Digester(layout, files.enter_context(beside(target.path, TRACE).open("wb")))
        if side:
            side_file = pa.ipc.new_file(
                str(beside(target.path, SIDE_COLUMNS)),
                pa.schema(layout.schema.field(name) for name in side),
                options=write_options("zstd"),
            )
            files.enter_context(side_file)
        for number, batch in enumerate(_cut(codec, training, batches, batch_size)):
            tensors = _tensors(batch.drop_columns(side), dtype)
            if training.policy_weights:
                tensors[POLICY_MASK] = training.policy_mask(batch).astype(np.float32)[:, None]
            written = codec.save(tensors, target.path / numbered("batch", number))
            listed.append(Batch(batch.num_rows, [file.name for file in written]))
            digester.add(batch)
            if side:
                side_file.write_batch(batch.select(side))
    codec.finish(target.path, listed)
    Manifest(codec.format, layout, side, listed, digester.finish()).write(target.path)


def _cut(
    codec: Codec, training: Training, batches: Iterable[pa.RecordBatch], size: int
) -> Iterator[pa.RecordBatch]:
    """A lone last record joins the batch before, if the trainer would refuse its masks."""
    if codec.masks_lone_record:
        yield from rebatch(batches, size)
        return
    held, masked = None, False
    for batch in rebatch(batches, size):
        masked = masked or batch["outcome"].null_count or not training.policy_mask(batch).all()
        if held and masked and batch.num_rows == 1 < size:
            batch = pa.concat_batches([held, batch])
        elif held:
            yield held
        held = batch
    if held:
        yield held


def _plane_dtype(codec: Codec, layout: Layout, asked: str | None) -> str:
    narrowest = "float32" if layout.planes.dtype == "float32" else codec.plane_dtypes[0]
    if asked:
        require_choice("dtype", asked, codec.plane_dtypes)
        if (asked, narrowest) == ("uint8", "float32"):
            raise InteropError(
                "these planes are float32, which uint8 cannot hold; leave --dtype out"
            )
    return asked or narrowest


def _require_batch_fits(layout: Layout, batch_size: int) -> None:
    require_positive("batch_size", batch_size)
    sizes = (
        4 * column.size if column.name in CORE else 8 * column.size for column in layout.columns
    )
    if batch_size > (most := MAX_TENSOR_BYTES // max(sizes)):
        raise InteropError(
            f"batches of {batch_size:,} could pass 2 GiB a tensor; use {most:,} or less"
        )


def _has_room(codec: Codec, column: Column, layout: Layout) -> bool:
    """A column's name becomes that of a file or a tensor, so only plain ones stay in the batch."""
    masks = {mask_name(other.name) for other in layout.columns if not other.shape}
    reserved = {*masks, POLICY_MASK, *WITHHELD}
    plain = re.fullmatch("[a-z0-9_]{1,64}", column.name) and column.name not in reserved
    return bool(plain) and column.dtype in codec.dtypes


def _tensors(batch: pa.RecordBatch, plane_dtype: str) -> dict[str, Array]:
    tensors = {}
    for name in batch.schema.names:
        dense = to_dense(name, batch[name])
        if name == "outcome":
            dense = dense[:, None]
        tensors[name] = np.ma.filled(dense, 0)
        if name == "outcome" or np.ma.is_masked(dense):
            tensors[mask_name(name)] = (~np.ma.getmaskarray(dense)).astype(np.float32)
    planes = tensors["planes"]
    planes = planes.view(np.uint8) if planes.dtype == bool else planes
    return tensors | {"planes": planes.astype(plane_dtype, copy=False)}
