"""Making a buffer of a folder of Arrow files, which stay as they are and only get indexes."""

import hashlib
import secrets
from pathlib import Path

import pyarrow as pa

from interop.errors import InteropError, attributed_to
from interop.formats.common.buffer.index import INDEX, entry
from interop.formats.common.buffer.marker import join, read_marker
from interop.formats.common.buffer.segments import unindexed
from interop.formats.common.ipc import blocks
from interop.formats.common.tables import ARROW_DAMAGE
from interop.records.layout import PLANE_DTYPES, Layout, declared_layout
from interop.records.scaled import is_parted
from interop.storage.durable import write_synced
from interop.storage.journals import MARKER
from interop.storage.listing import times_written
from interop.storage.places import in_natural_order


def adopt(folder: Path) -> None:
    """Any number may do so at once, since all write the same."""
    is_new, strays = not (folder / MARKER).exists(), unindexed(folder)
    if not (is_new or strays):
        return
    files = in_natural_order(p for p in folder.glob("[!.]*.arrow") if p.name != MARKER)
    layout = None if is_new else read_marker(folder)
    times, indexes = times_written(files), {}
    for number, file in enumerate(files):
        if is_new or file in strays:
            # Files of one time keep the order of their names, and no file's batches are parted.
            name = hashlib.sha256(file.name.encode(errors="replace")).digest()
            writer = number << 43 | int.from_bytes(name[:3]) >> 5 << 24
            with attributed_to(file, *ARROW_DAMAGE):
                layout, indexes[file] = _index_of(file, layout, times[file] // 1000, writer)
    for file, index in indexes.items():
        write_synced(folder / f".{secrets.token_hex(8)}", index).replace(file.with_suffix(INDEX))
    if layout:
        join(folder, layout)


def _index_of(path: Path, layout: Layout | None, time: int, writer: int) -> tuple[Layout, bytes]:
    with pa.memory_map(str(path)) as file:
        schema, batches = blocks.describe(file)
        if is_parted(schema):
            raise InteropError(
                "a replay buffer cannot take scaled planes; convert it with --planes plain"
            )
        own = declared_layout(schema)
        if not own or (layout and layout.with_planes(own.planes.dtype) != own):
            raise InteropError(
                f"expected canonical records{f' with {layout}' if layout else ''}; "
                "move it out of the folder, or convert it with `interop convert`"
            )
        planes = PLANE_DTYPES.index(own.planes.dtype)
        entries = (
            entry(time, writer + number, position, metadata + body, 0, rows, planes)
            for number, (position, metadata, body) in enumerate(batches)
            if (rows := blocks.rows_of(file, batches[number]))
        )
        return layout or own, b"".join(entries)
