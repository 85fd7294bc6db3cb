"""Reading Arrow files a batch at a time, with their checksums verified."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from interop.errors import BadRecordError, InteropError, blaming
from interop.records.cells import record_checksums
from interop.records.conform import conform, layout_of_arrow
from interop.records.dataset import Records
from interop.records.dense import Array, to_dense
from interop.records.layout import CHECKSUM, stated_layout
from interop.records.parts import Part, Skipped

ARROW_DAMAGE = (pa.ArrowException, UnicodeDecodeError)


def recognise(head: bytes) -> bool:
    return head.startswith(b"ARROW1")


def read(paths: list[Path], *, skip_bad: bool = False, checksums: bool = True) -> list[Records]:
    return [ArrowFile(path).records(skip_bad, checksums) for path in paths]


class ArrowFile:
    """An Arrow file of records.

    It is mapped anew for each batch, which keeps memory flat and holds no descriptor open.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        with blaming(self._path):
            self._identity = _identity(self._path)
        with self._open() as reader:
            self.schema = reader.schema
            self._batches = range(reader.num_record_batches)
            self.layout = layout_of_arrow(self.schema, map(partial(_batch, reader), self._batches))
            self.is_canonical = stated_layout(self.schema) is not None
            if self.is_canonical:
                _require_footer_to_agree(path, reader)
            self.has_checksums = CHECKSUM in self.schema.names
            if self.has_checksums and self.schema.field(CHECKSUM).type != pa.uint32():
                raise InteropError(f"expected {CHECKSUM} to be a uint32 column; drop or rename it")

    def records(self, skip_bad: bool, checksums: bool) -> Records:
        verified = checksums and self.has_checksums
        parts = [
            Part(
                self._path,
                partial(self._read, index, verified, skip_bad),
                None if verified and skip_bad else partial(self._count, index),
            )
            for index in self._batches
        ]
        return Records(self.layout, parts)

    @contextmanager
    def _open(self, only: list[int] | None = None) -> Iterator[pa.RecordBatchFileReader]:
        with blaming(self._path, *ARROW_DAMAGE):
            if _identity(self._path) != self._identity:
                raise InteropError("it has changed since it was opened; open it again")
            with pa.memory_map(str(self._path)) as file:
                if not recognise(head := file.read(6)):
                    raise InteropError(
                        f"expected an uncompressed Arrow IPC file, which starts with ARROW1, "
                        f"found {head!r}"
                    )
                options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=only)
                yield pa.ipc.open_file(file, options=options)

    def _count(self, index: int) -> int:
        with self._open(only=[self.schema.get_field_index("outcome")]) as reader:
            return _batch(reader, index).num_rows

    def _read(
        self, index: int, verified: bool, skip_bad: bool
    ) -> Iterator[pa.RecordBatch | Skipped]:
        with self._open() as reader:
            whole = _batch(reader, index)
            for start in range(0, whole.num_rows, self.layout.batch_rows):
                stored = whole.slice(start, self.layout.batch_rows)
                batch = conform(self.layout, stored)
                if verified and (changed := self._changed(stored[CHECKSUM], batch)).any():
                    before = sum(map(self._count, range(index))) + start
                    error = BadRecordError(
                        str(self._path), before + int(changed.argmax()), _CHANGED
                    )
                    if not skip_bad:
                        raise error
                    yield Skipped(int(changed.sum()), str(error))
                    batch = batch.filter(~changed)
                yield batch

    def _changed(self, stored: pa.Array, batch: pa.RecordBatch) -> Array:
        """Which records fail their checksum. One whose checksum is null passes."""
        differs = to_dense(CHECKSUM, stored) != record_checksums(self.layout, batch)
        return np.ma.filled(differs, False)


_CHANGED = (
    "its values do not match its checksum. Restore the file, or drop such records with --skip-bad; "
    f"if you edited the table on purpose, remove its {CHECKSUM} column"
)


def _require_footer_to_agree(path: Path, reader: pa.RecordBatchFileReader) -> None:
    """No checksum covers the footer, but the body of the file repeats what it says."""
    with pa.memory_map(str(path)) as file:
        file.seek(8)
        try:
            messages = pa.ipc.MessageReader.open_stream(file)
            schema = pa.ipc.read_schema(next(messages))
            batches = sum(1 for _ in messages)
        except (pa.ArrowException, OSError, StopIteration):
            return  # Some writers lay the body out so that only the footer leads through it.
    if batches != reader.num_record_batches or not schema.equals(reader.schema, True):
        raise pa.ArrowInvalid("its footer and its body disagree")


def _batch(reader: pa.RecordBatchFileReader, index: int) -> pa.RecordBatch:
    batch = reader.get_batch(index)
    batch.validate(full=True)
    return batch


def _identity(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
