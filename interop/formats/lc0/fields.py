"""The fields of Lc0's records as columns, with the planes that its trainer builds, and back."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from interop.formats.lc0.inputs import MOVES, encoding_of
from interop.records.conform import batch_of_arrays
from interop.records.dense import Array, uninitialised
from interop.records.layout import Column, Layout

_PIECE_PLANES = 104


def _floats(*names: str) -> list[tuple[Any, ...]]:
    return [(name, "<f4") for name in names]


_ADDED_IN: dict[int, list[tuple[Any, ...]]] = {
    3: [
        ("policy", "<f4", MOVES),
        ("pieces", "u1", (_PIECE_PLANES, 8, 1)),
        ("castling", "u1", 4),  # Our long, our short, their long, their short.
        ("side", "u1"),  # From input format 3 on, the en-passant files.
        ("fifty_move_count", "u1"),
        ("flags", "u1"),
        ("result", "i1"),
    ],
    4: _floats("root_q", "best_q", "root_d", "best_d"),
    5: _floats("root_m", "best_m", "plies_left"),
    6: [
        *_floats("result_q", "result_d"),
        *_floats(*(f"{whose}_{part}" for whose in ("played", "orig") for part in "qdm")),
        *(("visits", "<u4"), ("played_move", "<u2"), ("best_move", "<u2")),
        *_floats("policy_kld", "q_st"),
    ],
    7: [*_floats("d_st"), ("reply_move", "<u2"), ("next_move", "<u2"), ("reserved", "u1", 32)],
}
RECORD_TYPES = {
    version: np.dtype(
        [("version", "<u4"), *[("input_format", "<u4")] * (version >= 5)]
        + [field for since, fields in _ADDED_IN.items() if since <= version for field in fields]
    )
    for version in _ADDED_IN
}

_KEPT = {
    **{
        Column(f"{whose}_qdm", "float32", (3,)): tuple(f"{whose}_{part}" for part in "qdm")
        for whose in ("root", "best", "played", "orig")
    },
    Column("qd_st", "float32", (2,)): ("q_st", "d_st"),
    Column("policy_kld", "float32"): ("policy_kld",),
    Column("visits", "uint32"): ("visits",),
    **{
        Column(f"{whose}_move", "uint16"): (f"{whose}_move",)
        for whose in ("played", "best", "reply", "next")
    },
    Column("version", "uint32"): ("version",),
    Column("flags", "uint8"): ("flags",),
    Column("other_bytes", "uint8", (37,)): ("result", "plies_left", "reserved"),
}
"""Columns that are the bytes of some fields, and zeros where a version lacks one."""
NEEDED = ("wdl", *(column.name for column in _KEPT))


@cache
def layout_of(input_format: int) -> Layout:
    columns = (
        Column("planes", "float32", (112, 8, 8)),
        Column("policy", "float32", (MOVES,)),
        Column("outcome", "float32"),
        Column("wdl", "float32", (3,)),
        Column("best_wdl", "float32", (3,)),
        Column("plies_left", "float32"),
        *_KEPT,
    )
    return Layout(columns, encoding_of(input_format), is_scaled=True)


@cache
def _places(column: Column, version: int) -> tuple[Array, Array]:
    """Which of the column's bytes that version has, and where they lie in its records."""
    places: list[int] = []
    fields: Any = RECORD_TYPES[version].fields
    for name in _KEPT[column]:
        size = RECORD_TYPES[7][name].itemsize
        places += range(fields[name][1], fields[name][1] + size) if name in fields else [-1] * size
    present = np.flatnonzero(np.array(places) >= 0)
    return present, np.array(places)[present]


def field(records: Array, name: str, absent: int = 0) -> Array:
    """As float64, in which upstream computes."""
    if name not in (records.dtype.names or ()):
        return np.full(len(records), float(absent))
    with np.errstate(invalid="ignore"):
        return records[name].astype(np.float64)


def result_of(records: Array) -> tuple[Array, Array]:
    """Win minus loss, and the share of a draw."""
    if "result_q" in (records.dtype.names or ()):
        return field(records, "result_q"), field(records, "result_d")
    return field(records, "result"), (records["result"] == 0).astype(np.float64)


def batch_of(input_format: int, version: int, records: Array) -> pa.RecordBatch:
    q, d = result_of(records)
    plies_left = field(records, "plies_left")
    arrays = {
        "planes": _planes(input_format, records),
        "policy": records["policy"],
        "outcome": q,
        "wdl": _wdl(q, d),
        "best_wdl": _wdl(field(records, "best_q"), field(records, "best_d")),
        # Old versions keep the count where later ones have flags.
        "plies_left": np.where(plies_left == 0, records["flags"], plies_left),
    }
    stored = records[:, None].view(np.uint8)
    for column in _KEPT:
        cells = np.zeros((len(records), column.cell_bytes), np.uint8)
        present, places = _places(column, version)
        cells[:, present] = stored[:, places]
        arrays[column.name] = cells.view(column.dtype).reshape(len(records), *column.shape)
    return batch_of_arrays(layout_of(input_format), arrays)


def records_of(input_format: int, version: int, columns: Mapping[str, Array]) -> Array:
    """The reverse of `batch_of`, for columns that it could have made."""
    planes = columns["planes"]
    records = np.zeros(len(planes), RECORD_TYPES[version])
    for column in _KEPT:
        present, places = _places(column, version)
        cells = np.ascontiguousarray(columns[column.name]).reshape(len(planes), -1).view(np.uint8)
        records[:, None].view(np.uint8)[:, places] = cells[:, present]
    if version >= 5:
        records["input_format"] = input_format
    if version >= 6:
        records["result_q"], records["result_d"] = columns["outcome"], columns["wdl"][:, 1]
    records["policy"] = columns["policy"]
    records["pieces"] = np.packbits(planes[:, :_PIECE_PLANES] != 0, axis=3)
    if input_format == 1:
        records["castling"] = planes[:, 104:108, 0, 0] != 0
    else:
        records["castling"] = _mask(np.hstack([planes[:, 104:106, 0], planes[:, 104:106, 7]]))
    records["side"] = planes[:, 108, 0, 0] != 0 if input_format <= 2 else _mask(planes[:, 108, 7])
    with np.errstate(invalid="ignore"):
        records["fifty_move_count"] = np.rint(planes[:, 109, 0, 0] * _fifty_moves(input_format))
    return records


def _wdl(q: Array, d: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.column_stack([(1 - d + q) / 2, d, (1 - d - q) / 2]).astype(np.float32)


def _fifty_moves(input_format: int) -> int:
    return 100 if input_format > 3 else 99


def _planes(input_format: int, records: Array) -> Array:
    planes, ranks = uninitialised((len(records), 112, 8, 8), np.float32), records["pieces"]
    planes[:, :_PIECE_PLANES] = np.unpackbits(ranks).reshape(-1, _PIECE_PLANES, 8, 8)
    planes[:, _PIECE_PLANES:] = 0
    if input_format == 1:
        planes[:, 104:108] = records["castling"][:, :, None, None]
    else:
        rook_files = _files(records["castling"])
        planes[:, 104:106, 0], planes[:, 104:106, 7] = rook_files[:, :2], rook_files[:, 2:]
    if input_format <= 2:
        planes[:, 108] = records["side"][:, None, None]
    else:
        planes[:, 108, 7] = _files(records["side"])
    planes[:, 109] = records["fifty_move_count"][:, None, None] / _fifty_moves(input_format)
    if input_format >= 132:
        planes[:, 110] = records["flags"][:, None, None] >> 7
    planes[:, 111] = 1
    return planes


def _files(masks: Array) -> Array:
    """Unlike in the pieces' planes, file a is the lowest bit."""
    return np.unpackbits(masks[..., None], axis=-1, bitorder="little")


def _mask(files: Array) -> Array:
    return np.packbits(files != 0, axis=-1, bitorder="little")[..., 0]
