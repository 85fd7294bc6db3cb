"""Writing canonical batches to one Arrow file or to a folder of shards."""

from collections.abc import Iterable
from contextlib import ExitStack, closing

import pyarrow as pa

from interop.errors import InteropError, require_choice, require_positive
from interop.formats.target import Target, numbered
from interop.records.cells import record_checksums
from interop.records.layout import CHECKSUM, Layout
from interop.records.rebatch import Rebatcher

COMPRESSIONS = ("zstd", "lz4", "none")
SHARD_SIZE = 1_000_000


def write(
    layout: Layout,
    batches: Iterable[pa.RecordBatch],
    target: Target,
    *,
    compression: str = "zstd",
    shard_size: int | None = None,
    workers: int = 1,
) -> None:
    with closing(ArrowSink(layout, target, compression, shard_size, workers > 1)) as sink:
        for batch in batches:
            sink.add(batch)
        sink.finish()


def write_options(compression: str, threads: bool = False) -> pa.ipc.IpcWriteOptions:
    require_choice("compression", compression, COMPRESSIONS)
    codec = None if compression == "none" else compression
    return pa.ipc.IpcWriteOptions(compression=codec, use_threads=threads)


class ArrowSink:
    """Adds checksums, evens out the batches, and starts a new shard when one is full."""

    def __init__(
        self,
        layout: Layout,
        target: Target,
        compression: str,
        shard_size: int | None,
        threads: bool = False,
    ) -> None:
        if shard_size is not None:
            require_positive("shard_size", shard_size)
            if not target.is_folder:
                raise InteropError("shards go into a folder; give a destination without a suffix")
        self.layout = layout
        self._target = target
        self._schema = layout.schema.append(pa.field(CHECKSUM, pa.uint32()))
        self._options = write_options(compression, threads)
        self._shard_size = (shard_size or SHARD_SIZE) if target.is_folder else 1 << 62
        self._rebatcher = Rebatcher(layout.batch_rows // 2, layout.batch_rows)
        self._open_file = ExitStack()
        self._shards = 0
        self._start_file()

    def add(self, batch: pa.RecordBatch) -> None:
        for even in self._rebatcher.add(batch):
            self._write(even)

    def finish(self) -> None:
        for last in self._rebatcher.flush():
            self._write(last)
        self.close()

    def close(self) -> None:
        self._open_file.close()

    def _start_file(self) -> None:
        self.close()
        path = self._target.path
        if self._target.is_folder:
            path /= numbered("shard", self._shards) + ".arrow"
        file = self._open_file.enter_context(pa.OSFile(str(path), "wb"))
        writer = pa.ipc.new_file(file, self._schema, options=self._options)
        self._writer = self._open_file.enter_context(writer)
        self._shards += 1
        self._room = self._shard_size

    def _write(self, batch: pa.RecordBatch) -> None:
        checksums = pa.array(record_checksums(self.layout, batch))
        batch = pa.RecordBatch.from_arrays([*batch.columns, checksums], schema=self._schema)
        while batch.num_rows:
            if not self._room:
                self._start_file()
            head, batch = batch[: self._room], batch[self._room :]
            self._writer.write_batch(head)
            self._room -= head.num_rows
