"""Tables whose blocks can be reached in any order."""

import os
import shutil
import tempfile
import weakref
from dataclasses import dataclass
from functools import partial
from multiprocessing.context import get_spawning_popen
from pathlib import Path
from typing import Any, TypeVar

from interop.api.sequences import read_sequences
from interop.api.tables import open_table, write_table
from interop.loader.order import BLOCK
from interop.records.table import Table

T = TypeVar("T", bound=Table[Any])


def seekable(records: T, threads: int) -> T:
    """`records`, or if they can only be read from the start, a temporary Arrow copy of them."""
    if all(part.knows_its_length and part.rows <= 4 * BLOCK for part in records.parts):
        return records
    folder = tempfile.mkdtemp(prefix="interop-loader-")
    try:
        write_table(records, path := Path(folder, "rows.arrow"), None, workers=threads)
        copy = _read(records.layout.kind, path)
    except BaseException:
        shutil.rmtree(folder)
        raise
    copy.reopen = _Reopen(records, threads, path)
    weakref.finalize(copy, _remove, folder, os.getpid())
    return copy


@dataclass(frozen=True)
class _Reopen:
    """A process being started shares the file. Other copies may outlive it, so make their own."""

    source: Table[Any]
    threads: int
    path: Path

    def __call__(self) -> Table[Any]:
        return seekable(self.source, self.threads)

    def __reduce__(self) -> tuple[Any, ...]:
        if get_spawning_popen():
            return partial, (_read, self.source.layout.kind, self.path)
        return partial, (seekable, self.source, self.threads)


def _read(kind: str, path: Path) -> Any:
    return read_sequences(path) if kind == "sequences" else open_table(kind, path, None)[1]


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # A forked worker must leave the copy to its parent.
        shutil.rmtree(folder, ignore_errors=True)
