"""Records."""

from collections.abc import Iterable, Mapping

import pyarrow as pa

from interop.formats.common.buffer.reader import records_of
from interop.formats.common.buffer.writes import Writes
from interop.formats.common.ipc.file import ArrowFile
from interop.formats.common.ipc.sinks import write_arrow
from interop.formats.common.partitions import Partition
from interop.records import scaled
from interop.records.dataset import Records
from interop.records.layout import TableLayout
from interop.storage.download import local
from interop.storage.places import Place
from interop.storage.staging import Target


def read(
    paths: list[Place],
    *,
    partitions: Mapping[Place, Partition] | None = None,
    skip_bad: bool,
    checksums: bool,
) -> list[Records]:
    return [
        records_of(Writes.of(local(path)), skip_bad, checksums)
        if path.is_dir()
        else ArrowFile(path, (partitions or {}).get(path)).records(skip_bad, checksums)
        for path in paths
    ]


def write(
    layout: TableLayout,
    batches: Iterable[pa.RecordBatch],
    target: Target,
    *,
    compression: str,
    shard_size: int | None,
    planes: str | None,
    workers: int = 1,
) -> None:
    stored = scaled.in_form(layout, planes)
    write_arrow(
        stored, batches, target, compression=compression, shard_size=shard_size, workers=workers
    )
