"""Batches that come only once, kept so that they can be read again in flat memory."""

import os
import tempfile
import weakref
from collections.abc import Iterable
from functools import partial
from itertools import chain
from pathlib import Path

import pyarrow as pa

from interop.records.parts import Part

HELD_BYTES = 1 << 24


def kept(batches: Iterable[pa.RecordBatch]) -> list[Part]:
    """The first are held in memory, and any more in a temporary file that goes when they do."""
    parts: list[Part] = []
    size, remaining = 0, iter(batches)
    for batch in remaining:
        if (size := size + batch.nbytes) > HELD_BYTES:
            return parts + _Spool().filled(batch.schema, chain([batch], remaining))
        parts.append(Part.holding(batch))
    return parts


class _Spool:
    def __init__(self) -> None:
        descriptor, self._path = tempfile.mkstemp(".arrow", "interop-examples-")
        os.close(descriptor)
        weakref.finalize(self, _remove, self._path, os.getpid())

    def filled(self, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> list[Part]:
        parts: list[Part] = []
        with pa.ipc.new_file(self._path, schema) as file:
            for number, batch in enumerate(batches):
                file.write_batch(batch)
                parts.append(Part("memory", partial(self._read, number), partial(int, len(batch))))
        return parts

    def _read(self, number: int) -> list[pa.RecordBatch]:
        with pa.memory_map(self._path) as file:
            return [pa.ipc.open_file(file).get_batch(number)]


def _remove(path: str, owner: int) -> None:
    if os.getpid() == owner:  # A forked worker must leave the file to its parent.
        Path(path).unlink(missing_ok=True)
