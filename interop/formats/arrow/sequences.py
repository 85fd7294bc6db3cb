"""Canonical sequences (`schemas/sequences.md`), read a batch at a time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from interop.errors import InteropError, attributed_to
from interop.formats.common.ipc.blocks import open_bounded
from interop.formats.common.ipc.sinks import write_options
from interop.formats.common.tables import ARROW_DAMAGE, require_checksum_type
from interop.records.dense import Array, to_dense
from interop.records.layout import CHECKSUM
from interop.sequences.dataset import Sequences
from interop.sequences.layout import Layout
from interop.storage.staging import Target
from interop.tensors.dtypes import bytes_of

_BATCH_BYTES = 1 << 25


def read(paths: list[Path], *, checksums: bool) -> Sequences:
    layout = _layout_of(paths[0])
    for path in paths[1:]:
        if _layout_of(path) != layout:
            raise InteropError(f"{path}: its columns or alignment differ from those of {paths[0]}")
    return Sequences(
        layout, lambda: (batch for path in paths for batch in _batches(path, layout, checksums))
    )


def _layout_of(path: Path) -> Layout:
    with attributed_to(path, *ARROW_DAMAGE), pa.memory_map(str(path)) as file:
        schema = pa.ipc.open_file(file).schema
        require_checksum_type(schema)
        return Layout.of(schema)


def _batches(path: Path, layout: Layout, checksums: bool) -> Iterator[pa.RecordBatch]:
    with attributed_to(path, *ARROW_DAMAGE), pa.memory_map(str(path)) as file:
        reader, first = open_bounded(file), 0
        if Layout.of(reader.schema) != layout:
            raise InteropError("it has changed since it was opened; open it again")
        for stored in map(reader.get_batch, range(reader.num_record_batches)):
            stored.validate(full=True)
            batch = layout.checked(stored)
            if checksums and CHECKSUM in stored.schema.names:
                differs = to_dense(CHECKSUM, stored[CHECKSUM]) != _checksums(layout, batch)
                for row in np.flatnonzero(np.ma.filled(differs, False)):
                    raise InteropError(
                        f"sequence {first + row} (counting from 0) does not match its checksum; "
                        f"restore the file, or if you edited it, remove its {CHECKSUM} column"
                    )
            first += batch.num_rows
            yield batch


def _checksums(layout: Layout, batch: pa.RecordBatch) -> Array:
    from interop.kernels.crc32c import crc32c

    total = np.zeros(batch.num_rows, np.uint32)
    for track in layout.tracks:
        values = track.values(batch)
        cells = track.lengths(batch) if track.timed else np.ones(batch.num_rows, np.int64)
        offsets = np.append(0, cells).cumsum() * track.cell.size * values.itemsize
        total += crc32c(bytes_of(values), offsets[:-1], offsets[1:])
    return total


def write(sequences: Sequences, target: Target, *, compression: str) -> None:
    layout = sequences.layout
    schema = layout.schema.append(pa.field(CHECKSUM, pa.uint32()))
    with pa.ipc.new_file(str(target.path), schema, options=write_options(compression)) as file:
        for whole in sequences.batches():
            rows = max(1, whole.num_rows * _BATCH_BYTES // max(whole.nbytes, 1))
            for batch in (whole[at : at + rows] for at in range(0, whole.num_rows, rows)):
                columns = [*batch.columns, pa.array(_checksums(layout, batch))]
                file.write_batch(pa.record_batch(columns, schema=schema))
