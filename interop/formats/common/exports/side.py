"""The Arrow file beside an export, with a batch for each of the export's."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from interop.errors import attributed_to
from interop.formats.common.ipc import blocks
from interop.formats.common.tables import ARROW_DAMAGE
from interop.storage.staging import SIDE_COLUMNS, beside


class SideFile:
    def __init__(self, folder: Path) -> None:
        self.path = beside(folder, SIDE_COLUMNS)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        with attributed_to(self.path, LookupError, TypeError, ValueError, *ARROW_DAMAGE):
            yield

    @cached_property
    def _description(self) -> tuple[pa.Schema, list[blocks.Block]]:
        with pa.OSFile(str(self.path)) as file:
            return blocks.describe(file)

    @property
    def schema(self) -> pa.Schema:
        return self._description[0]

    def batch(self, number: int) -> pa.RecordBatch:
        with pa.OSFile(str(self.path)) as file:
            batch = blocks.read_batch(file, self._description[1], number)
        batch.validate(full=True)
        return batch
