"""Canonical sequences (`schemas/sequences.md`)."""

from pathlib import Path

import pyarrow as pa

from interop.formats.common.ipc.file import ArrowFile
from interop.formats.common.ipc.sinks import write_options
from interop.formats.common.tables import with_checksums
from interop.records.layout import CHECKSUM
from interop.sequences.dataset import Sequences
from interop.sequences.layout import Layout
from interop.storage.staging import Target

_BATCH_BYTES = 1 << 25


def read(paths: list[Path], *, checksums: bool) -> Sequences:
    files = (ArrowFile(path, None, lambda schema, _: Layout.of(schema)) for path in paths)
    return Sequences.concat([Sequences(x.layout, x.parts(False, checksums)) for x in files])


def write(sequences: Sequences, target: Target, *, compression: str) -> None:
    """Rows are of unequal size, so batches are cut by their bytes and never joined."""
    layout = sequences.layout
    schema = layout.schema.append(pa.field(CHECKSUM, pa.uint32()))
    with pa.ipc.new_file(str(target.path), schema, options=write_options(compression)) as file:
        for whole in sequences.batches():
            rows = max(1, whole.num_rows * _BATCH_BYTES // max(whole.nbytes, 1))
            for at in range(0, whole.num_rows, rows):
                file.write_batch(with_checksums(layout, whole[at : at + rows]))
