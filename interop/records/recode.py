"""Exact conversion between the `leela` and `minigo-agz` encodings."""

from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa

from interop.errors import InteropError
from interop.records.dense import Array, from_dense, to_dense
from interop.records.encoding import BUILT_IN, LEELA, MINIGO_AGZ, Encoding
from interop.records.layout import Layout


def recoded_layout(layout: Layout, encoding: Encoding) -> Layout:
    if encoding == Encoding(encoding.name):
        encoding = BUILT_IN.get(encoding.name, encoding)
    if {layout.encoding, encoding} != {LEELA, MINIGO_AGZ}:
        raise InteropError(
            f"there is no exact way from the {layout.encoding} encoding to {encoding}; "
            "only leela and minigo-agz hold the same information"
        )
    layout.require_writable()
    shape = (len(encoding.planes or ()), *layout.planes.shape[1:])
    return Layout((replace(layout.planes, shape=shape), *layout.columns[1:]), encoding)


def recode(source: Layout, target: Layout, batch: pa.RecordBatch) -> pa.RecordBatch:
    """Reorder the planes, turn the board upside down, and change whose outcome it is."""
    planes = to_dense("planes", batch["planes"])
    names, (_, side, _) = list(source.encoding.planes or ()), source.planes.shape
    black = planes[:, names.index("black_to_move")]
    white = black == 0
    sound = (black == black[:, :1, :1]) & (white | (black == 1))
    if "white_to_move" in names:
        sound &= planes[:, names.index("white_to_move")] == white
    else:
        planes, names = np.concatenate([planes, white[:, None]], axis=1), [*names, "white_to_move"]
    if not sound.all():
        raise InteropError(
            f"a record's planes name no side to move, so it is not really {source.encoding} "
            f"and cannot become {target.encoding}"
        )

    order = [names.index(name) for name in target.encoding.planes or ()]
    dtype = "bool" if planes.dtype.kind == "b" else planes.dtype.name
    arrays = {
        "planes": planes[:, order, ::-1],
        "policy": to_dense("policy", batch["policy"])[:, upside_down(side, side)],
        "outcome": _negated(to_dense("outcome", batch["outcome"]), white[:, 0, 0]),
    }
    layout = target.with_planes(dtype)
    columns = [
        from_dense(column, arrays[column.name]) if column.name in arrays else batch[column.name]
        for column in layout.columns
    ]
    return pa.RecordBatch.from_arrays(columns, schema=layout.schema)


@cache
def upside_down(rows: int, columns: int) -> Array:
    """The number of each move when rows are counted from the other edge. Pass stays last."""
    points = rows * columns
    return np.append(np.arange(points).reshape(rows, columns)[::-1], points)


def _negated(outcome: Array, where: Array) -> Array:
    """A draw stays 0, and does not become -0.0."""
    values = np.ma.getdata(outcome)
    return np.ma.MaskedArray(
        np.where(where & (values != 0), -values, values), np.ma.getmask(outcome)
    )
