"""Arrow IPC files (`schemas/records.md`), alone or as a folder of shards."""

from contextlib import suppress
from functools import partial
from typing import Any

from interop.formats.common.declaration import (
    CHECKSUMS,
    METADATA,
    SKIP_BAD,
    Form,
    Format,
    Match,
    Option,
    Shape,
    Verb,
    compression,
)
from interop.formats.common.probe import Probe, kind_of_columns

_SUFFIXES = (".arrow", ".feather")
_WRITING = (
    compression("zstd", "lz4", "none"),
    Option("shard_size", int, None, "Rows in a folder's file: 1,048,576 by default."),
)
_PLANES = Option(
    "planes",
    str,
    None,
    "Whether float32 planes are stored as bits and a value for each. Lc0's are by default.",
    choices=("scaled", "plain"),
)


def _holds(kind: str, probe: Probe) -> Match | bool:
    """Any reader can say what is wrong with a damaged file, or with one of another kind."""
    if not probe.head.startswith(b"ARROW1"):
        return kind == "examples" and probe.is_arrow_stream
    found = "records"
    with suppress(AttributeError, UnicodeDecodeError):
        schema: Any = probe.schema
        found = (schema.metadata or {}).get(b"interop.kind", b"").decode()
        found = found if found in FORMAT.forms else kind_of_columns(set(schema.names))
    return found == kind or (Match.IF_NAMED if kind == "examples" else Match.LIKELY)


FORMAT = Format(
    __name__,
    "Arrow files, the canonical form",
    Form(
        "records",
        Verb("records.read", (SKIP_BAD, CHECKSUMS), needs=("partitions",)),
        Verb("records.write", (*_WRITING, _PLANES), needs=("workers",)),
        _SUFFIXES,
        partial(_holds, "records"),
        Shape.SHARDS,
        is_default=True,
    ),
    Form(
        "sequences",
        Verb("sequences.read", (CHECKSUMS,)),
        Verb("sequences.write", (compression("zstd", "lz4", "none"),)),
        _SUFFIXES,
        partial(_holds, "sequences"),
        is_default=True,
    ),
    Form(
        "examples",
        Verb("examples.read", (SKIP_BAD, CHECKSUMS), needs=("wishes", "partitions")),
        Verb("examples.write", _WRITING, needs=("workers",)),
        _SUFFIXES,
        partial(_holds, "examples"),
        Shape.SHARDS,
        is_default=True,
        passes_over=lambda names: names[-1].startswith("cache-"),  # Hugging Face's own results.
    ),
    Form(
        "tensors",
        Verb("tensors.read", (CHECKSUMS,)),
        Verb("tensors.write", (compression("none", "zstd", "lz4"), METADATA)),
        _SUFFIXES,
        partial(_holds, "tensors"),
    ),
)
