"""`buffer.arrow`, which makes a folder a buffer and says what its records look like."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from interop.errors import InteropError, attributed_to
from interop.formats.common.tables import ARROW_DAMAGE
from interop.records.layout import Layout, declared_kind, declared_layout
from interop.storage.durable import write_synced
from interop.storage.journals import MARKER

_KIND = b"interop.kind"


def read_marker(folder: Path) -> Layout:
    with attributed_to(folder / MARKER, *ARROW_DAMAGE):
        schema = pa.ipc.open_file(pa.py_buffer((folder / MARKER).read_bytes())).schema
        if declared_kind(schema) != "buffer":
            raise InteropError("a buffer needs this name for a file of its own; rename this one")
        if layout := declared_layout(schema.with_metadata(schema.metadata | {_KIND: b"records"})):
            return layout
        raise InteropError(f"expected the columns of records, found {', '.join(schema.names)}")


def join(folder: Path, layout: Layout) -> Layout:
    """The buffer's layout, which is `layout` if nobody was there first."""
    if not (marker := folder / MARKER).exists():
        metadata = layout.schema.metadata | {_KIND: b"buffer", b"interop.version": b"2"}
        content = pa.BufferOutputStream()
        pa.ipc.new_file(content, layout.schema.with_metadata(metadata)).close()
        draft = write_synced(folder / f".{secrets.token_hex(8)}", content.getvalue())
        try:
            with suppress(FileExistsError):
                os.link(draft, marker)
        except OSError:  # The file system has no links.
            draft.replace(marker)
        draft.unlink(missing_ok=True)
    return read_marker(folder)
