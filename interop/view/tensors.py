"""The page of tensors: each one's range and distribution, and a picture of its values."""

from collections.abc import Iterator, Mapping
from itertools import islice, product
from typing import Any

import numpy as np

from interop.tensors.dtypes import Array, signature
from interop.tensors.lazy import LazyTensors
from interop.view.charts import MOST_BINS, histogram
from interop.view.page import Page
from interop.view.text import cell_text, visible
from interop.view.window import Window

_MOST_ROWS, _MOST_CELLS, _MOST_LISTED, _PIECE = 64, 4096, 8, 1 << 18


def page_of(tensors: Mapping[str, Array], window: Window) -> Page:
    window.end_at(len(tensors))
    entries = LazyTensors.of(tensors).entries.values()
    names = islice(tensors, window.shown.start, window.shown.stop)
    shown = ((name, tensors[name]) for name in names)
    content = {
        "first": window.shown.start,
        "tensors": [described(name, array) | _picture(array) for name, array in shown],
    }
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


def _picture(array: Array) -> dict[str, Any]:
    """The first axis runs down, and the others across. A cell stands for a block of values."""
    if not array.size:
        return {}
    matrix = np.ascontiguousarray(array).reshape(len(array) if array.ndim > 1 else 1, -1)
    rows, columns = matrix.shape
    down = -(-rows // max(_MOST_ROWS, _MOST_CELLS // columns))
    across = -(-columns // (_MOST_CELLS // -(-rows // down)))
    picture: dict[str, Any] = {
        "shape": array.shape,
        "columns": -(-columns // across),
        "faults": _faults(matrix),
    }
    if down == across == 1:
        values = matrix.ravel()
    else:
        places = np.concatenate(list(_extremes(matrix, down, across)))
        values = matrix.ravel()[places]
        picture |= {"places": places, "block": [down, across]}
    return picture | {"cells": _real(values) if values.dtype.kind == "c" else values.copy()}


def _extremes(matrix: Array, down: int, across: int) -> Iterator[Array]:
    """For each block, the flat place of a NaN or infinity, or else of the largest magnitude."""
    rows, columns = matrix.shape
    stride = across * max(_PIECE // (down * across), 1)
    for top, left in product(range(0, rows, down), range(0, columns, stride)):
        weights = abs(_real(matrix[top : top + down, left : left + stride]).astype(np.float64))
        weights[np.isnan(weights)] = np.inf
        best = np.append(weights.max(axis=0), np.full(-weights.shape[1] % across, -1))
        chosen = best.reshape(-1, across).argmax(axis=1) + np.arange(0, len(best), across)
        yield (top + weights[:, chosen].argmax(axis=0)) * columns + left + chosen


def _faults(matrix: Array) -> list[int]:
    """The flat places of the first values that are not finite."""
    flat, found = matrix.ravel(), list[int]()
    for at in range(0, flat.size, _PIECE):
        places = np.flatnonzero(~np.isfinite(_real(flat[at : at + _PIECE])))
        found += (at + places[: _MOST_LISTED - len(found)]).tolist()
        if len(found) == _MOST_LISTED:
            break
    return found
