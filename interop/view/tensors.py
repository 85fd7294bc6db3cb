"""The page of tensors: each one's range and distribution, and a corner of its values."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np

from interop.tensors.dtypes import Array, signature
from interop.tensors.lazy import LazyTensors
from interop.view.charts import MOST_BINS, histogram
from interop.view.page import Page
from interop.view.text import cell_text, visible
from interop.view.window import Window

_CORNER, _PIECE = 48, 1 << 18


def page_of(tensors: Mapping[str, Array], window: Window) -> Page:
    window.end_at(len(tensors))
    entries = LazyTensors.of(tensors).entries.values()
    names = islice(tensors, window.shown.start, window.shown.stop)
    shown = ((name, tensors[name]) for name in names)
    content = {"tensors": [described(name, array) | _corner(array) for name, array in shown]}
    facts = {
        "values": f"{sum(array.size for array in entries):,}",
        "bytes": f"{sum(array.nbytes for array in entries):,}",
    }
    notes = ["Complex values are shown by their magnitude."]
    has_complex = any(array.dtype.kind == "c" for array in entries)
    return Page("tensors", content, facts, window.scope(charts=False), notes * has_complex)


def described(name: str, array: Array) -> dict[str, Any]:
    """The range, mean and histogram are those of the finite values."""
    ends, finite, zeros = [], 0, 0
    for piece in _finite_pieces(array):
        ends += [piece.min(), piece.max()]
        finite, zeros = finite + piece.size, zeros + int((piece == 0).sum())
    facts = {"name": visible(name) or "(unnamed)", "type": signature(array), "size": array.size}
    facts |= {"zeros": zeros, "notFinite": array.size - finite}
    if not finite:
        return facts
    least, most = min(ends), max(ends)
    # Scaled to at most 1, so that neither the sum nor the range can overflow.
    scale = max(abs(float(least)), abs(float(most))) or 1
    low, high = float(least) / scale, float(most) / scale
    bins, total = np.zeros(MOST_BINS, np.int64), 0.0
    for piece in _finite_pieces(array):
        scaled = piece.astype(np.float64) / scale
        bins += histogram(scaled - low, (high - low or 1) / MOST_BINS, MOST_BINS)
        total += scaled.sum()
    numbers = {"least": least, "most": most, "mean": total / finite * scale}
    return facts | {key: cell_text(each) for key, each in numbers.items()} | {"bins": bins.tolist()}


def _real(values: Array) -> Array:
    """Integers stay exact, and anything else becomes float64."""
    with np.errstate(all="ignore"):
        values = abs(values) if values.dtype.kind == "c" else values
        if values.dtype.kind == "b":
            return values.astype(np.uint8)
        return values if values.dtype.kind in "iu" else values.astype(np.float64)


def _finite_pieces(array: Array) -> Iterator[Array]:
    flat = array.ravel("K")
    for at in range(0, flat.size, _PIECE):
        piece = _real(flat[at : at + _PIECE])
        if (piece := piece[np.isfinite(piece)]).size:
            yield piece


def _corner(array: Array) -> dict[str, Any]:
    """The first axis runs down, and the others are flattened across."""
    if not array.size:
        return {}
    matrix = np.atleast_2d(array)
    rows = [_real(row.flat[:_CORNER]) for row in matrix[:_CORNER]]
    return {"corner": np.array(rows), "columns": len(rows[0])}
