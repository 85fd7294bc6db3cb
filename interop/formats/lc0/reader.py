"""Reading Leela Chess Zero's chunks, of versions 3 to 7."""

from functools import partial

import numpy as np

from interop.errors import InteropError
from interop.formats.common.chunks import (
    Checks,
    ChunkReader,
    Decoded,
    OtherDataset,
    RecordSize,
    decode_fixed,
    first_found,
    is_named_as_chunk,
    recognises,
)
from interop.formats.lc0 import FORMAT
from interop.formats.lc0.fields import (
    RECORD_TYPES,
    batch_of,
    field,
    layout_of,
    result_of,
)
from interop.formats.lc0.inputs import INPUT_FORMATS
from interop.records.dataset import Records
from interop.records.dense import Array
from interop.storage.places import Place
from interop.storage.streams import Stream

_OTHER_TARGETS = ["best_q", "best_d", "plies_left"]


def read(paths: list[Place], *, skip_bad: bool) -> list[Records]:
    input_format = first_found(paths, _is_chunk, lambda chunk: _input_format(chunk.head)) or 1
    decode = partial(_decode, input_format)
    reader = ChunkReader("Lc0 chunk", _is_chunk, decode, skip_bad, size_of_record=_size_of_record)
    return [Records(layout_of(input_format), reader.parts(paths))]


def _size_of_record(head: bytes) -> RecordSize:
    """Where even the version is damaged, it is taken for the usual one."""
    return RecordSize(bytes=RECORD_TYPES.get(_number(head, 0), RECORD_TYPES[6]).itemsize)


def _number(head: bytes, at: int) -> int:
    return int.from_bytes(head[at : at + 4], "little")


def _is_chunk(member: Stream) -> bool:
    return is_named_as_chunk(FORMAT, member) or recognises(FORMAT, member)


def _input_format(head: bytes) -> int | None:
    found = _number(head, 4) if _number(head, 0) >= 5 else 1
    return (
        found
        if _number(head, 0) in RECORD_TYPES and len(head) >= 8 and found in INPUT_FORMATS
        else None
    )


def _decode(input_format: int, chunk: Stream) -> Decoded:
    if not (head := chunk.head):
        return iter(())
    if (version := _number(head, 0)) not in RECORD_TYPES:
        raise InteropError(f"expected an Lc0 chunk of version 3 to 7, found version {version}")
    if (found := _input_format(head) or input_format) != input_format:
        raise OtherDataset(
            f"its planes are in input format {found}, but those before it in {input_format}; "
            "convert each format separately"
        )
    check, convert = partial(_checks, input_format), partial(batch_of, input_format, version)
    return decode_fixed(chunk.file, RECORD_TYPES[version], version, check, convert)


def _checks(input_format: int, records: Array) -> Checks:
    formats, (q, d) = field(records, "input_format", 1), result_of(records)
    flags = np.column_stack([records["castling"] * (input_format == 1), records["side"]])
    targets = np.column_stack([field(records, name) for name in _OTHER_TARGETS])
    return [
        (
            formats != input_format,
            lambda row: f"expected input format {input_format}, found {formats[row]:.0f}",
        ),
        (
            (flags > 1).any(axis=1) & (input_format <= 2),
            lambda row: f"expected castling and side flags of 0 or 1, found {flags[row].tolist()}",
        ),
        (
            ~((abs(q) <= 1) & (d >= 0) & (d <= 1)),
            lambda row: f"expected a result from -1 to 1, found {q[row]} with draw share {d[row]}",
        ),
        (
            ~np.isfinite(targets).all(axis=1),
            lambda row: (
                f"expected numbers for {', '.join(_OTHER_TARGETS)}, found {targets[row].tolist()}"
            ),
        ),
    ]
