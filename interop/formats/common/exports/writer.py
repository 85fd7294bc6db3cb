"""Exporting rows as a trainer's batches, with the files beside them that make it lossless."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack

import pyarrow as pa

from interop.errors import InteropError, require_choice, require_positive
from interop.examples.layout import ExampleLayout
from interop.formats.common.exports.codec import MAX_TENSOR_BYTES, Codec
from interop.formats.common.exports.manifest import Batch, Manifest
from interop.formats.common.exports.packing import ExamplePacking, Packing, RecordPacking
from interop.formats.common.ipc.sinks import write_options
from interop.records.digest import Digester
from interop.records.layout import Layout
from interop.records.rebatch import rebatch
from interop.storage.staging import SIDE_COLUMNS, TRACE, Target, beside, numbered


def write_export(
    codec: Codec,
    rows: Layout | ExampleLayout,
    batches: Iterable[pa.RecordBatch],
    target: Target,
    *,
    batch_size: int,
    dtype: str | None,
) -> None:
    rows.require_writable()
    if isinstance(rows, Layout):
        packing: Packing = RecordPacking(codec, rows, dtype)
    else:
        require_choice("dtype", dtype or "float32", ("float32",))
        packing = ExamplePacking(codec, rows, dtype)
    require_positive("batch_size", batch_size)
    if batch_size > (most := MAX_TENSOR_BYTES // packing.widest_bytes):
        raise InteropError(
            f"batches of {batch_size:,} could pass 2 GiB a tensor; use {most:,} or less"
        )
    layout, batches = packing.layout, map(packing.derive, batches)
    side = [name for name in layout.names if name not in packing.names]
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
        for number, batch in enumerate(_cut(codec, packing, batches, batch_size)):
            written = codec.save(packing.tensors(batch), target.path / numbered("batch", number))
            listed.append(Batch(batch.num_rows, [file.name for file in written]))
            digester.add(batch)
            if side:
                side_file.write_batch(batch.select(side))
    codec.finish(target.path, listed)
    Manifest(codec.format, layout, packing.names, listed, digester.finish()).write(target.path)


def _cut(
    codec: Codec, packing: Packing, batches: Iterable[pa.RecordBatch], size: int
) -> Iterator[pa.RecordBatch]:
    """A lone last record joins the batch before, if the trainer would refuse its masks."""
    if codec.masks_lone_record:
        yield from rebatch(batches, size)
        return
    held, masked = None, False
    for batch in rebatch(batches, size):
        masked = masked or packing.has_masks(batch)
        if held and masked and batch.num_rows == 1 < size:
            batch = pa.concat_batches([held, batch])
        elif held:
            yield held
        held = batch
    if held:
        yield held
