"""Parquet files with the canonical columns, checksums included."""

import base64
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq

from interop.formats.common.partitions import Partition
from interop.formats.common.tables import TableFile, with_checksums
from interop.formats.parquet.pages import Span, row_groups, rows_at_once
from interop.records.conform import empty_batch
from interop.records.dataset import Records
from interop.records.layout import CHECKSUM, TableLayout
from interop.records.rebatch import rebatch
from interop.storage.places import Place, arrow_input
from interop.storage.staging import Target


def read(
    paths: list[Place],
    *,
    partitions: Mapping[Place, Partition] | None = None,
    skip_bad: bool,
    checksums: bool,
) -> list[Records]:
    files = (ParquetFile(path, (partitions or {}).get(path)) for path in paths)
    return [file.records(skip_bad, checksums) for file in files]


def write(
    layout: TableLayout, batches: Iterable[pa.RecordBatch], target: Target, *, compression: str
) -> None:
    layout.require_writable()
    schema = with_checksums(layout, empty_batch(layout.schema)).schema
    tensors = {x.name: x.type for x in schema if isinstance(x.type, pa.FixedShapeTensorType)}
    bits = [name for name, tensor in tensors.items() if tensor.value_type == pa.bool_()]
    with pq.ParquetWriter(
        target.path,
        schema,
        compression=compression,
        use_dictionary=False,  # It would take NaNs with different bits for one value.
        # Parquet handles a tensor value by value. These three more than halve its time.
        write_statistics=[name for name in schema.names if name not in tensors],
        column_encoding={f"{name}.list.element": "PLAIN" for name in bits},
        write_batch_size=1 << 16,
    ) as file:
        for batch in rebatch(batches, layout.batch_rows):
            file.write_batch(with_checksums(layout, batch))


class ParquetFile(TableFile):
    group_noun = "row group"

    def _describe(self) -> tuple[pa.Schema, int]:
        with arrow_input(self.path) as source:
            self._metadata = pq.read_metadata(source)
            schema = pq.ParquetFile(source, metadata=self._metadata).schema_arrow
            self._chunks = row_groups(source)
        counts = list(map(self._count, range(self._metadata.num_row_groups)))
        adds_up = sum(counts) == self._metadata.num_rows and len(counts) == len(self._chunks)
        if not adds_up or min(counts, default=0) < 0:
            raise pa.ArrowInvalid("its row groups do not add up")
        if CHECKSUM not in schema.names and self._stored_names(len(schema))[-1:] == [CHECKSUM]:
            raise pa.ArrowInvalid(f"its column {CHECKSUM} has lost its name")
        return schema, len(counts)

    def _stored_names(self, count: int) -> list[str]:
        """Those in the footer's copy of the Arrow schema, if that still has `count` columns."""
        with suppress(KeyError, ValueError):
            stored = base64.b64decode((self._metadata.metadata or {})[b"ARROW:schema"])
            names = pa.ipc.read_schema(pa.py_buffer(stored)).names
            return names if len(names) == count else []
        return []

    def _count(self, group: int) -> int:
        return self._metadata.row_group(group).num_rows

    def _stored(self, group: int) -> Iterator[pa.RecordBatch]:
        rows, chunks = 0, self._chunks[group]
        with arrow_input(self.path) as source:
            span = Span(source, chunks)
        size = rows_at_once(span, chunks, self._count(group))
        file = pq.ParquetFile(pa.PythonFile(span, "r"), metadata=self._metadata, pre_buffer=False)
        for batch in file.iter_batches(size, [group], use_threads=False):
            rows += batch.num_rows
            yield batch
        if rows != self._count(group):
            raise pa.ArrowInvalid(f"row group {group} has {rows} rows, not {self._count(group)}")
