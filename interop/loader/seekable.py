"""Records whose blocks can be reached in any order."""

import os
import shutil
import tempfile
import weakref
from dataclasses import dataclass
from functools import partial
from multiprocessing.context import get_spawning_popen
from pathlib import Path
from typing import Any

from interop.api.records import read_records, write_records
from interop.loader.order import BLOCK
from interop.records.dataset import Records


def seekable(records: Records, threads: int) -> Records:
    """`records`, or if they can only be read from the start, a temporary Arrow copy of them."""
    if all(part.knows_its_length and part.rows <= 4 * BLOCK for part in records.parts):
        return records
    folder = tempfile.mkdtemp(prefix="interop-loader-")
    try:
        write_records(records, Path(folder, "records.arrow"), workers=threads)
        copy = read_records(Path(folder, "records.arrow"))
    except BaseException:
        shutil.rmtree(folder)
        raise
    copy.reopen = _Reopen(records, threads, Path(folder, "records.arrow"))
    weakref.finalize(copy, _remove, folder, os.getpid())
    return copy


@dataclass(frozen=True)
class _Reopen:
    """A process being started shares the file. Other copies may outlive it, so make their own."""

    source: Records
    threads: int
    path: Path

    def __call__(self) -> Records:
        return seekable(self.source, self.threads)

    def __reduce__(self) -> tuple[Any, ...]:
        if get_spawning_popen():
            return partial, (read_records, self.path)
        return partial, (seekable, self.source, self.threads)


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # A forked worker must leave the copy to its parent.
        shutil.rmtree(folder, ignore_errors=True)
