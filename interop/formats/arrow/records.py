"""Records."""

from collections.abc import Iterable, Mapping
from contextlib import closing

import pyarrow as pa

from interop.formats.common.ipc.file import ArrowFile
from interop.formats.common.ipc.sinks import ArrowSink
from interop.formats.common.partitions import Partition
from interop.records.dataset import Records
from interop.records.layout import Layout
from interop.storage.places import Place
from interop.storage.staging import Target


def read(
    paths: list[Place],
    *,
    partitions: Mapping[Place, Partition] | None = None,
    skip_bad: bool,
    checksums: bool,
) -> list[Records]:
    files = (ArrowFile(path, (partitions or {}).get(path)) for path in paths)
    return [file.records(skip_bad, checksums) for file in files]


def write(
    layout: Layout,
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
