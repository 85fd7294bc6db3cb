"""Getting hold of a buffer's segments while they come and go, and reading their batches."""

import os
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from interop.errors import InteropError
from interop.formats.common.buffer.index import DATA, INDEX, OPEN
from interop.formats.common.ipc import blocks
from interop.formats.common.tables import require_checksum_type
from interop.records.layout import Layout, declared_layout
from interop.storage.journals import MARKER

SHARD = ".arrow"

_COPIED_BYTES = 1 << 16  # A process can map only some 65,000 files.


class Segment:
    """Its index, and its bytes as they were just after. Deleting the files does it no harm."""

    def __init__(self, folder: Path, name: str, suffix: str) -> None:
        self.folder, self.name, self.suffix = folder, name, suffix
        stem = f"{folder}{os.sep}{name}"
        self.index = _content(stem + INDEX)
        if os.stat(stem + suffix).st_size <= _COPIED_BYTES:  # noqa: PTH116 (thousands of files)
            self.content = pa.py_buffer(_content(stem + suffix))
        else:
            with pa.memory_map(stem + suffix) as file:
                self.content = file.read_buffer()
        self._checked: tuple[Layout, pa.Schema] | None = None

    @property
    def path(self) -> Path:
        return self.folder / (self.name + self.suffix)

    def batch(self, layout: Layout, position: int, size: int) -> pa.RecordBatch:
        """As it is stored, with the columns of `layout`, and not yet validated."""
        return blocks.read_message(self.content.slice(position, size), self._schema(layout))

    def _schema(self, layout: Layout) -> pa.Schema:
        if not self._checked or self._checked[0] is not layout:
            start = 8 if self.suffix == SHARD else 0
            schema = pa.ipc.open_stream(self.content.slice(start)).schema
            require_checksum_type(schema)
            if (own := declared_layout(schema)) != layout:
                raise InteropError(
                    f"expected {layout} in the {layout.encoding} encoding, as {MARKER} and its "
                    f"index say, found {f'{own} in {own.encoding}' if own else schema.names}"
                )
            self._checked = layout, schema
        return self._checked[1]

    def delete(self) -> None:
        for suffix in (self.suffix, INDEX):
            (self.folder / (self.name + suffix)).unlink(missing_ok=True)


def _content(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (thousands of files)
        return file.readall()


def seal(folder: Path, name: str) -> None:
    """From now on, whatever its writer adds to this log it also writes to another."""
    (folder / (name + OPEN)).unlink(missing_ok=True)


def segments_of(folder: Path) -> list[Segment]:
    """Together they hold every write that was acknowledged before, and is not retired.

    A merge publishes before it deletes, so what one listing misses, the next one shows.
    """
    held: dict[str, Segment] = {}
    vanished: set[str] = set()
    listings = 0
    while True:
        before, listings = len(vanished), listings + 1
        for name, suffix in listed(folder):
            if name not in held and name not in vanished:
                try:
                    held[name] = Segment(folder, name, suffix)
                except FileNotFoundError:
                    vanished.add(name)
        if listings > 1 and len(vanished) == before:
            return list(held.values())


def listed(folder: Path) -> Iterator[tuple[str, str]]:
    """The name and the suffix of each segment that has an index."""
    names = _names(folder)
    for stray in unindexed(folder, names):
        raise InteropError(
            f"{stray.name} lies in this buffer without being part of it; move it out, or take "
            "it in with `interop buffer`"
        )
    for name in sorted(names):
        stem, dot, suffix = name.rpartition(".")
        if dot + suffix in (DATA, SHARD) and stem + INDEX in names:
            yield stem, dot + suffix


def unindexed(folder: Path, names: set[str] | None = None) -> list[Path]:
    """The Arrow files that were put into the folder by other means."""
    names = _names(folder) if names is None else names
    lone = (n for n in names - {MARKER} if n.endswith(SHARD) and n[:-6] + INDEX not in names)
    paths = (folder / name for name in lone)
    return [path for path in paths if not path.with_suffix(INDEX).exists() and path.exists()]


def _names(folder: Path) -> set[str]:
    return {name for name in os.listdir(folder) if not name.startswith(".")}  # noqa: PTH208
