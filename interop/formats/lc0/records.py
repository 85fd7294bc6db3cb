"""Leela Chess Zero chunks, versions 3 to 6, with the planes that its trainer builds. Read only."""

from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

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
from interop.formats.lc0.inputs import INPUT_FORMATS, MOVES, encoding_of
from interop.records.conform import batch_of_arrays
from interop.records.dataset import Records
from interop.records.dense import Array
from interop.records.layout import Column, Layout
from interop.storage.places import Place
from interop.storage.streams import Stream

_PIECE_PLANES = 104
_SEARCH = ["root_q", "best_q", "root_d", "best_d"]
_LENGTH = ["root_m", "best_m", "plies_left"]
_RESULT = ["result_q", "result_d"]
_OTHER_TARGETS = ["best_q", "best_d", "plies_left"]


def _record_type(version: int, floats: list[str], unused_bytes: int = 0) -> np.dtype[Any]:
    fields = [
        ("version", "<u4"),
        *([("input_format", "<u4")] if version >= 5 else []),
        ("policy", "<f4", MOVES),
        ("pieces", "u1", (_PIECE_PLANES, 8, 1)),
        ("castling", "u1", 4),  # Our long, our short, their long, their short.
        ("side", "u1"),  # From input format 3 on, the en-passant files.
        ("fifty_move_count", "u1"),
        ("flags", "u1"),
        ("result", "i1"),
        *((name, "<f4") for name in floats),
        ("unused", "u1", (unused_bytes,)),
    ]
    return np.dtype(fields)


_RECORD_TYPES = {
    3: _record_type(3, []),
    4: _record_type(4, _SEARCH),
    5: _record_type(5, _SEARCH + _LENGTH),
    6: _record_type(6, _SEARCH + _LENGTH + _RESULT, 40),
}


def read(paths: list[Place], *, skip_bad: bool) -> list[Records]:
    input_format = first_found(paths, _is_chunk, lambda chunk: _input_format(chunk.head)) or 1
    decode = partial(_decode, input_format)
    reader = ChunkReader("Lc0 chunk", _is_chunk, decode, skip_bad, size_of_record=_size_of_record)
    return [Records(_layout(input_format), reader.parts(paths))]


def _size_of_record(head: bytes) -> RecordSize:
    """Where even the version is damaged, it is taken for the newest."""
    return RecordSize(bytes=_RECORD_TYPES.get(_number(head, 0), _RECORD_TYPES[6]).itemsize)


def _number(head: bytes, at: int) -> int:
    return int.from_bytes(head[at : at + 4], "little")


def _is_chunk(member: Stream) -> bool:
    return is_named_as_chunk(FORMAT, member) or recognises(FORMAT, member)


def _input_format(head: bytes) -> int | None:
    found = _number(head, 4) if _number(head, 0) >= 5 else 1
    return (
        found
        if _number(head, 0) in _RECORD_TYPES and len(head) >= 8 and found in INPUT_FORMATS
        else None
    )


@cache
def _layout(input_format: int) -> Layout:
    columns = (
        Column("planes", "float32", (112, 8, 8)),
        Column("policy", "float32", (MOVES,)),
        Column("outcome", "float32"),
        Column("wdl", "float32", (3,)),
        Column("best_wdl", "float32", (3,)),
        Column("plies_left", "float32"),
    )
    return Layout(columns, encoding_of(input_format))


def _decode(input_format: int, chunk: Stream) -> Decoded:
    if not (head := chunk.head):
        return iter(())
    if (version := _number(head, 0)) not in _RECORD_TYPES:
        refusal = OtherDataset if version == 7 else InteropError
        raise refusal(f"expected an Lc0 chunk of version 3 to 6, found version {version}")
    if (found := _input_format(head) or input_format) != input_format:
        raise OtherDataset(
            f"its planes are in input format {found}, but those before it in {input_format}; "
            "convert each format separately"
        )
    check, convert = partial(_checks, input_format), partial(_batch, input_format)
    return decode_fixed(chunk.file, _RECORD_TYPES[version], version, check, convert)


def _field(records: Array, name: str, absent: int = 0) -> Array:
    """As float64, in which upstream computes."""
    if name not in (records.dtype.names or ()):
        return np.full(len(records), float(absent))
    with np.errstate(invalid="ignore"):
        return records[name].astype(np.float64)


def _result(records: Array) -> tuple[Array, Array]:
    """Win minus loss, and the share of a draw."""
    if records.dtype == _RECORD_TYPES[6]:
        return _field(records, "result_q"), _field(records, "result_d")
    return _field(records, "result"), (records["result"] == 0).astype(np.float64)


def _checks(input_format: int, records: Array) -> Checks:
    formats, (q, d) = _field(records, "input_format", 1), _result(records)
    flags = np.column_stack([records["castling"] * (input_format == 1), records["side"]])
    targets = np.column_stack([_field(records, name) for name in _OTHER_TARGETS])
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


def _batch(input_format: int, records: Array) -> pa.RecordBatch:
    q, d = _result(records)
    plies_left = _field(records, "plies_left")
    arrays = {
        "planes": _planes(input_format, records),
        "policy": records["policy"],
        "outcome": q,
        "wdl": _wdl(q, d),
        "best_wdl": _wdl(_field(records, "best_q"), _field(records, "best_d")),
        # Old versions keep the count where later ones have flags.
        "plies_left": np.where(plies_left == 0, records["flags"], plies_left),
    }
    return batch_of_arrays(_layout(input_format), arrays)


def _wdl(q: Array, d: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.column_stack([(1 - d + q) / 2, d, (1 - d - q) / 2]).astype(np.float32)


def _planes(input_format: int, records: Array) -> Array:
    planes = np.zeros((len(records), 112, 8, 8), np.float32)
    planes[:, :_PIECE_PLANES] = np.unpackbits(records["pieces"], axis=3)
    if input_format == 1:
        planes[:, 104:108] = records["castling"][:, :, None, None]
    else:
        rook_files = _files(records["castling"])
        planes[:, 104:106, 0], planes[:, 104:106, 7] = rook_files[:, :2], rook_files[:, 2:]
    if input_format <= 2:
        planes[:, 108] = records["side"][:, None, None]
    else:
        planes[:, 108, 7] = _files(records["side"])
    planes[:, 109] = records["fifty_move_count"][:, None, None] / (100 if input_format > 3 else 99)
    if input_format >= 132:
        planes[:, 110] = records["flags"][:, None, None] >> 7
    planes[:, 111] = 1
    return planes


def _files(masks: Array) -> Array:
    """Unlike in the pieces' planes, file a is the lowest bit."""
    return np.unpackbits(masks[..., None], axis=-1, bitorder="little")
