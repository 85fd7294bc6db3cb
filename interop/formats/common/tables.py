"""What Arrow and Parquet files share: groups of rows with a column of checksums."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from itertools import accumulate
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from interop.errors import BadRecordError, InteropError, attributed_to
from interop.formats.common.partitions import Partition
from interop.records import scaled
from interop.records.cells import Cells, crc_table
from interop.records.conform import layout_of_arrow
from interop.records.dataset import Records
from interop.records.dense import Array, to_dense
from interop.records.layout import CHECKSUM, TableLayout, declared_kind
from interop.records.parts import Part, Skipped
from interop.records.rows import take
from interop.storage.places import Place, identity_of

ARROW_DAMAGE = (pa.ArrowException, UnicodeDecodeError)
LayoutOf = Callable[[pa.Schema, Iterator[pa.RecordBatch]], Any]
"""Gives the layout of one kind, from a schema and if need be the batches."""

_CHANGED = (
    "its values do not match its checksum. Restore the file, or drop such records with --skip-bad; "
    f"if you edited the table on purpose, remove its {CHECKSUM} column"
)


def with_checksums(layout: TableLayout, batch: pa.RecordBatch) -> pa.RecordBatch:
    """The batch as it is stored."""
    batch = layout.as_stored(batch)
    return batch.append_column(CHECKSUM, pa.array(layout.checksums(batch)))


def require_checksum_type(schema: pa.Schema) -> None:
    if [field.type for field in schema if field.name == CHECKSUM] not in ([], [pa.uint32()]):
        raise InteropError(f"expected {CHECKSUM} to be one uint32 column; drop or rename it")


class TableFile(ABC):
    """It is opened anew for each group, which keeps memory flat and holds no descriptor open."""

    group_noun: ClassVar[str]

    def __init__(
        self, path: Place, partition: Partition | None = None, layout_of: LayoutOf = layout_of_arrow
    ) -> None:
        self.path = path
        self._sound: set[int] = set()  # The groups whose checksums have all matched.
        with attributed_to(path, *ARROW_DAMAGE):
            self._identity = identity_of(path)
            self.schema, self._groups = self._describe()
            self.is_scaled = scaled.is_parted(self.schema)
            if self.is_scaled:
                self.schema = scaled.joined_schema(self.schema)
            self._own_schema, self.has_checksums = self.schema, CHECKSUM in self.schema.names
            require_checksum_type(self.schema)
            self._partition = {
                name: value
                for name, value in (partition or {}).items()
                if name not in self.schema.names and self._may_be_partitioned()
            }
            for name, value in self._partition.items():
                self.schema = self.schema.append(pa.field(name, value.type))
            stored = self._valid(x for group in range(self._groups) for x in self._stored(group))
            self.layout = layout_of(self.schema, stored)

    @property
    def is_canonical(self) -> bool:
        """Whether it is exactly as the specification has it."""
        own = [(each.name, each.type) for each in self._own_schema if each.name != CHECKSUM]
        wanted = [(each.name, each.type) for each in self.layout.schema]
        return declared_kind(self._own_schema) == self.layout.kind and own == wanted

    def _may_be_partitioned(self) -> bool:
        return True

    @abstractmethod
    def _describe(self) -> tuple[pa.Schema, int]:
        """The schema and the number of groups."""

    @abstractmethod
    def _count(self, group: int) -> int: ...

    @abstractmethod
    def _stored(self, group: int) -> Iterator[pa.RecordBatch]: ...

    def records(self, skip_bad: bool, checksums: bool) -> Records:
        return Records(
            replace(self.layout, is_scaled=self.is_scaled), self.parts(skip_bad, checksums)
        )

    def parts(self, skip_bad: bool, checksums: bool) -> list[Part]:
        verified = checksums and self.has_checksums
        parts = [
            Part(
                self.path,
                partial(self._read, group, verified, skip_bad),
                None if verified and skip_bad else partial(self._rows, group),
            )
            for group in range(self._groups)
        ]
        for part in parts:
            part.has_checksums, part.is_stored_batch = self.has_checksums, True
        return parts

    @contextmanager
    def _reading(self, group: int | None = None) -> Iterator[None]:
        where = self.path if group is None else f"{self.path}: {self.group_noun} {group}"
        with attributed_to(where, *ARROW_DAMAGE):
            if identity_of(self.path) != self._identity:
                raise InteropError("it has changed since it was opened; open it again")
            yield

    def _rows(self, group: int) -> int:
        with self._reading():
            return self._count(group)

    @cached_property
    def _firsts(self) -> list[int]:
        return list(accumulate(map(self._count, range(self._groups)), initial=0))

    def _valid(self, stored: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for whole in stored:
            whole.validate(full=True)
            for name, value in self._partition.items():
                whole = whole.append_column(name, pa.repeat(value, len(whole)))
            yield from scaled.joined_in_pieces(whole) if self.is_scaled else [whole]

    def _read(
        self, group: int, verified: bool, skip_bad: bool
    ) -> Iterator[pa.RecordBatch | Skipped]:
        with self._reading(group):
            yield from self._conformed(group, self._stored(group), verified, skip_bad)

    def _conformed(
        self, group: int, batches: Iterable[pa.RecordBatch], verified: bool, skip_bad: bool
    ) -> Iterator[pa.RecordBatch | Skipped]:
        rows, passed, sound = self.layout.batch_rows, 0, True
        verified = verified and group not in self._sound
        for whole in self._valid(batches):
            for stored in (whole[at : at + rows] for at in range(0, len(whole), rows)):
                batch = self.layout.conform(stored)
                if verified and (changed := self._changed(stored[CHECKSUM], batch)).any():
                    record = self._firsts[group] + passed + int(changed.argmax())
                    error = self._mismatch(record, group)
                    if not skip_bad:
                        raise error
                    yield Skipped(int(changed.sum()), str(error))
                    batch, sound = take(self.layout, batch, ~changed), False
                passed += len(stored)
                if verified and sound and passed == self._rows(group):
                    self._sound.add(group)
                yield batch

    def _mismatch(self, row: int, group: int) -> InteropError:
        if self.layout.kind == "sequences":  # They cannot be skipped.
            return InteropError(
                f"sequence {row} (counting from 0) does not match its checksum; "
                f"restore the file, or if you edited it, remove its {CHECKSUM} column"
            )
        cause = f"in {self.group_noun} {group}, {_CHANGED}"
        return BadRecordError(str(self.path), row, cause, group, self.layout.noun)

    def _changed(self, stored: pa.Array, batch: pa.RecordBatch) -> Array:
        """Which records fail their checksum. One whose checksum is null passes."""
        expected, found = to_dense(CHECKSUM, stored), self.layout.checksums(batch)
        differs = expected != found
        if self._partition:  # Its columns count only if they were split off after the checksums.
            added = [each for each in self.layout.columns if each.name in self._partition]
            crcs = crc_table([Cells.of(each, batch[each.name]) for each in added])
            differs &= expected != found - crcs.sum(axis=1, dtype=np.uint32)
        return np.ma.filled(differs, False)
