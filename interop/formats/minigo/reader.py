"""Reading TFRecords: shapes come from the first example, the order of the axes from the data."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from interop.errors import InteropError, UnreachableError
from interop.formats.common.chunks import (
    MAX_BAD,
    ChunkReader,
    Decoded,
    Fault,
    OtherDataset,
    first_found,
)
from interop.formats.minigo import examples, has_header
from interop.formats.minigo.frames import read_frames
from interop.formats.minigo.parsing import parse_example
from interop.formats.minigo.wire import LAYOUTS
from interop.records.dataset import Records
from interop.records.dense import Array, from_dense, tensor_array
from interop.records.encoding import MINIGO_AGZ, MINIGO_MLPERF07, RAW
from interop.records.layout import Column, Layout
from interop.storage.places import Place
from interop.storage.streams import Stream

_ENCODINGS = {17: MINIGO_AGZ, 13: MINIGO_MLPERF07}
_USUAL = {"x": [bytes(17 * 361)], "pi": [bytes(4 * 362)]}


def read(paths: list[Place], *, layout: str | None, skip_bad: bool) -> list[Records]:
    first = first_found(paths, _is_tfrecord, _first_layout) or _layout_of(_USUAL)
    decode = partial(_decode, first, layout)
    reader = ChunkReader("TFRecord", _is_tfrecord, decode, skip_bad, has_checksums=True)
    return [Records(first, reader.parts(paths), may_widen=True)]


def _is_tfrecord(member: Stream) -> bool:
    return member.name.lower().endswith((".tfrecord", ".zz")) or has_header(member.head)


def _first_layout(stream: Stream) -> Layout | None:
    try:
        payload = _first_intact(stream)
    except UnreachableError:
        raise
    except InteropError:
        return None  # Reported when the file is read.
    try:
        return None if payload is None else _layout_of(parse_example(payload))
    except ValueError as error:
        raise InteropError(f"expected Minigo's examples, but in the first {error}") from error


def _first_intact(stream: Stream) -> bytes | None:
    bad = 0
    for frames in read_frames(stream.file, 4096, 1 << 16):
        if frames.intact.any():
            return frames.payload(int(frames.intact.argmax()))
        if (bad := bad + len(frames.intact)) > MAX_BAD:
            break
    return None


def _layout_of(example: dict[str, Any]) -> Layout:
    match example:
        case {"x": [bytes(x)], "pi": [bytes(pi)]}:
            side = math.isqrt(max(len(pi) // 4 - 1, 1))
            count, spare = divmod(len(x), side**2)
        case _:
            raise ValueError(f"x or pi is missing from the keys {', '.join(example)}")
    if len(pi) != 4 * (side**2 + 1) or spare:
        raise ValueError(f"{len(x)} bytes of x and {len(pi)} of pi fit no square board")
    core = (
        Column("planes", "bool", (count, side, side)),
        Column("policy", "float32", (side**2 + 1,)),
        Column("outcome", "float32"),
    )
    keys = sorted(example.keys() - {"x", "pi", "outcome"})
    extras = (examples.column_for(key, example[key]) for key in keys)
    return Layout((*core, *extras), _ENCODINGS.get(count, RAW))


def _decode(layout: Layout, axes: str | None, stream: Stream) -> Decoded:
    planes, policy, *others = layout.columns
    columns = {"x": Column("x", "uint8", (planes.size,)), "pi": policy}
    columns |= {column.name: column for column in others}
    first, decided = 0, False
    # Every record gets a row of the first one's size, even if it is too short to fill it.
    for frames in read_frames(stream.file, layout.with_planes("uint8").batch_rows):
        arrays, bad = examples.decode(frames, columns)
        yield from (Fault(first + row, bad[row]) for row in sorted(bad))
        first += len(frames.intact)
        if bad:
            sound = np.setdiff1d(np.arange(len(frames.intact)), list(bad))
            arrays = {key: array[sound] for key, array in arrays.items()}
        x = arrays.pop("x")
        if not len(x):
            continue
        if not decided:
            axes, decided = _decide_axes(x, layout, axes), True
        rest = (from_dense(columns[key], array) for key, array in arrays.items())
        dtype, tensors = _planes(x, planes, axes)
        yield pa.RecordBatch.from_arrays([tensors, *rest], schema=layout.with_planes(dtype).schema)


def _as_planes(x: Array, count: int, axes: str | None) -> Array:
    """A view of [n, planes, points]."""
    return x.reshape(len(x), count, -1) if axes == "nchw" else x.reshape(len(x), -1, count).mT


def _decide_axes(x: Array, layout: Layout, stated: str | None) -> str:
    """Files do not say. The plane for the side to move is constant, but only if read rightly."""
    names, count = list(layout.encoding.planes or ()), layout.planes.shape[0]
    fitting = []
    for axes in LAYOUTS if names else ():
        turn = _as_planes(x, count, axes)[:, names.index("black_to_move")]
        if (turn == turn[:, :1]).all() and turn[:, 0].max() <= 1:
            fitting.append(axes)
    if len(fitting) == 1 and stated in (None, *fitting):
        return fitting[0]
    if len(fitting) == 1:
        raise OtherDataset(f"its planes are {fitting[0]}, not {stated}; correct or omit --layout")
    if not stated:
        raise OtherDataset(
            "its values do not show whether the planes come last or first; say which with "
            "--layout nhwc or --layout nchw (layout=). Minigo's Python code writes nhwc"
        )
    return stated


def _planes(x: Array, column: Column, axes: str | None) -> tuple[str, pa.Array]:
    from interop.kernels.bits import join_rows, pack_interleaved

    count, points = column.shape[0], column.size // column.shape[0]
    if x.max() > 1:
        wide = _as_planes(x, count, axes).reshape(-1, *column.shape)
        return "uint8", from_dense(replace(column, dtype="uint8"), wide)
    if axes == "nchw" or count < 8:
        bits = np.packbits(_as_planes(x, count, axes), bitorder="little")
    else:
        rows = np.empty((len(x), count, -(-points // 8)), np.uint8)
        pack_interleaved(x, rows)
        bits = join_rows(rows.reshape(len(x) * count, -1), points)
    return "bool", tensor_array(column, len(x), bits)
