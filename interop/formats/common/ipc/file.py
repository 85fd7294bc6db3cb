"""Reading Arrow files a batch at a time, memory-mapped where they are local."""

from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path

import pyarrow as pa

from interop.errors import InteropError, attributed_to
from interop.formats.common.ipc import blocks
from interop.formats.common.tables import TableFile
from interop.records import scaled
from interop.records.parts import Part
from interop.storage.places import Place, arrow_input

_REQUESTS_AT_ONCE = 16


class ArrowFile(TableFile):
    group_noun = "batch"

    def _describe(self) -> tuple[pa.Schema, int]:
        with arrow_input(self.path) as file:
            if (head := file.read(6)) != b"ARROW1":
                raise InteropError(
                    f"expected an Arrow IPC file, which starts with ARROW1, found {head!r}"
                )
            schema, self._blocks = blocks.describe(file)
            self._stored_names = schema.names
            return schema, len(self._blocks)

    def _may_be_partitioned(self) -> bool:
        """One of ours is whole, whatever its folder is called."""
        return not self.has_checksums

    def parts(self, skip_bad: bool, checksums: bool) -> list[Part]:
        parts, verified = super().parts(skip_bad, checksums), checksums and self.has_checksums
        if self.is_canonical and not (verified and skip_bad):
            for group, part in enumerate(parts):
                part.fetch = partial(self._fetch, group, verified)
        return parts

    def _fetch(self, group: int, verified: bool, names: Collection[str]) -> pa.RecordBatch:
        wanted = {*names, *(scaled.PARTS if self.is_scaled and "planes" in names else ())}
        fields = [at for at, name in enumerate(self._stored_names) if name in wanted]
        is_due = verified and group not in self._sound
        with self._reading(group), arrow_input(self.path, is_mapped=False) as file:
            batch = blocks.read_batch(file, self._blocks, group, None if is_due else fields)
            if is_due:
                all(self._conformed(group, [batch], verified, skip_bad=False))
                return batch.select(fields)
            batch.validate(full=True)
            return batch

    def _count(self, group: int) -> int:
        return self._counts[group]

    @cached_property
    def _counts(self) -> list[int]:
        # Others size their arrays by these counts before any batch is decoded.
        rows_of = partial(blocks.rows_of, row_bits=self.layout.least_row_bits)
        if isinstance(self.path, Path):
            with arrow_input(self.path) as file:
                return [rows_of(file, block) for block in self._blocks]
        with self.path.open_native() as file, ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            return list(pool.map(partial(rows_of, file), self._blocks))

    def _stored(self, group: int) -> Iterator[pa.RecordBatch]:
        with arrow_input(self.path) as file:
            batch = blocks.read_batch(file, self._blocks, group)
        yield batch


class ArrowStreamFile(TableFile):
    """A stream has no index, so all of it is one group."""

    group_noun = "stream"

    def _describe(self) -> tuple[pa.Schema, int]:
        with arrow_input(self.path) as file:
            self._rows_in_all = blocks.rows_of_stream(file)
            file.seek(0)
            return pa.ipc.open_stream(file).schema, 1

    def _count(self, group: int) -> int:
        return self._rows_in_all

    def _stored(self, group: int) -> Iterator[pa.RecordBatch]:
        with self.path.open("rb") as file:  # A map's pages would stay in memory to its end.
            yield from pa.ipc.open_stream(file)


def is_stream(path: Place) -> bool:
    with attributed_to(path), path.open("rb") as file:
        return file.read(4) == b"\xff" * 4
