"""Reading Arrow files, memory-mapped, a batch at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from interop.errors import InteropError
from interop.formats.tables import TableFile
from interop.records.dataset import Records
from interop.records.layout import stated_layout


def recognise(head: bytes) -> bool:
    return head.startswith(b"ARROW1")


def read(paths: list[Path], *, skip_bad: bool = False, checksums: bool = True) -> list[Records]:
    return [ArrowFile(path).records(skip_bad, checksums) for path in paths]


class ArrowFile(TableFile):
    def _describe(self) -> tuple[pa.Schema, int]:
        with self._open() as reader:
            self.is_canonical = stated_layout(reader.schema) is not None
            if self.is_canonical:
                self._require_footer_to_agree(reader)
            return reader.schema, reader.num_record_batches

    def _count(self, group: int) -> int:
        with self._open(only=[self.schema.get_field_index("outcome")]) as reader:
            batch = reader.get_batch(group)
            batch.validate()
            return batch.num_rows

    def _stored(self, group: int) -> Iterator[pa.RecordBatch]:
        with self._open() as reader:
            batch = reader.get_batch(group)
        yield batch

    @contextmanager
    def _open(self, only: list[int] | None = None) -> Iterator[pa.RecordBatchFileReader]:
        with pa.memory_map(str(self.path)) as file:
            if not recognise(head := file.read(6)):
                raise InteropError(
                    f"expected an Arrow IPC file, which starts with ARROW1, found {head!r}"
                )
            options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=only)
            yield pa.ipc.open_file(file, options=options)

    def _require_footer_to_agree(self, reader: pa.RecordBatchFileReader) -> None:
        """No checksum covers the footer, but the body of the file repeats what it says."""
        with pa.memory_map(str(self.path)) as file:
            file.seek(8)
            try:
                messages = pa.ipc.MessageReader.open_stream(file)
                schema = pa.ipc.read_schema(next(messages))
                batches = sum(1 for _ in messages)
            except (pa.ArrowException, OSError, StopIteration):
                return  # Some writers lay the body out so that only the footer leads through it.
        if batches != reader.num_record_batches or not schema.equals(reader.schema, True):
            raise pa.ArrowInvalid("its footer and its body disagree")
