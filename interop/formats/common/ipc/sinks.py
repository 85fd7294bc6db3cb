"""Canonical batches on their way into one Arrow file, or a folder of shards."""

from collections.abc import Iterable
from contextlib import closing
from itertools import count
from typing import BinaryIO

import pyarrow as pa

from interop.errors import InteropError, require_choice, require_positive
from interop.formats.common.ipc.framing import IpcFile, encode_batch
from interop.formats.common.tables import with_checksums
from interop.records import scaled
from interop.records.layout import CHECKSUM, TableLayout
from interop.records.rebatch import Pieces, Rebatcher, joined
from interop.storage.staging import Target, numbered
from interop.threads import InOrder

COMPRESSIONS = ("zstd", "lz4", "none")
SHARD_SIZE = 1 << 20


def write_options(compression: str) -> pa.ipc.IpcWriteOptions:
    require_choice("compression", compression, COMPRESSIONS)
    codec = None if compression == "none" else compression
    return pa.ipc.IpcWriteOptions(compression=codec, use_threads=False)


class FileSink:
    """Evens out the batches and adds checksums. Any number of workers gives the same bytes."""

    def __init__(self, layout: TableLayout, file: BinaryIO, compression: str, workers: int) -> None:
        layout.require_writable()
        self._layout, self._options = layout, write_options(compression)
        self._is_scaled = scaled.is_scaled(layout)
        schema = layout.schema.append(pa.field(CHECKSUM, pa.uint32()))
        self._file = IpcFile(file, scaled.parted_schema(schema) if self._is_scaled else schema)
        self._rebatcher = Rebatcher(layout.batch_rows)
        self._encoder = InOrder(self._encode, workers)
        self.records = 0

    def add(self, batch: pa.RecordBatch) -> None:
        self.records += len(batch)
        for pieces in self._rebatcher.add(batch):
            for message in self._encoder.add(pieces):
                self._file.append(message)

    def finish(self) -> None:
        for message in self._encoder.map(self._rebatcher.flush()):
            self._file.append(message)
        self._file.finish()

    def close(self) -> None:
        self._encoder.close()
        self._file.close()

    def _encode(self, pieces: Pieces) -> memoryview:
        """Joining happens here too, so that the rows are still in this core's cache."""
        batch = with_checksums(self._layout, joined(pieces))
        return encode_batch(scaled.parted(batch) if self._is_scaled else batch, self._options)


class ArrowSink:
    """One file, or a folder in which a new shard starts when one is full."""

    def __init__(
        self,
        layout: TableLayout,
        target: Target,
        compression: str,
        shard_size: int | None,
        workers: int = 1,
    ) -> None:
        require_choice("compression", compression, COMPRESSIONS)
        layout.require_writable()  # Before a file is opened.
        if shard_size is not None:
            require_positive("shard_size", shard_size)
            if not target.is_folder:
                raise InteropError("shards go into a folder; give a destination without a suffix")
        self.layout = layout
        self._shard_size = (shard_size or SHARD_SIZE) if target.is_folder else 1 << 62
        paths = (
            (target.path / shard_name(n) for n in count()) if target.is_folder else [target.path]
        )
        self._files = (FileSink(layout, path.open("wb"), compression, workers) for path in paths)
        self._file = next(self._files)

    def add(self, batch: pa.RecordBatch) -> None:
        while len(batch):
            if self._file.records == self._shard_size:
                self._file.finish()
                self._file.close()
                self._file = next(self._files)
            room = self._shard_size - self._file.records
            self._file.add(batch[:room])
            batch = batch[room:]

    def finish(self) -> None:
        self._file.finish()

    def close(self) -> None:
        self._file.close()


def shard_name(number: int) -> str:
    return f"{numbered('shard', number)}.arrow"


def write_arrow(
    layout: TableLayout,
    batches: Iterable[pa.RecordBatch],
    target: Target,
    *,
    compression: str,
    shard_size: int | None,
    workers: int = 1,
) -> None:
    with closing(ArrowSink(layout, target, compression, shard_size, workers)) as sink:
        for batch in batches:
            sink.add(batch)
        sink.finish()
