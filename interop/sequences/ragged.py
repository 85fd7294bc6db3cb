"""A caller's sequences, an array each, as columns."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from interop.errors import InteropError, blaming
from interop.records.layout import Column
from interop.sequences.layout import Track
from interop.tensors.cast import converted
from interop.tensors.dtypes import signature
from interop.tensors.live import as_array


def column_of(name: str, rows: Iterable[Any], timed: bool | None = None) -> tuple[Track, pa.Array]:
    """Unless told, arrays of rank 2 or more have steps, and others are one row per sequence."""
    with blaming(name):
        arrays = [as_array(row) for row in rows]
    if not arrays:
        raise InteropError(f"expected at least one sequence of {name}, found none")
    first = next((array for array in arrays if array.size), arrays[0])
    timed = first.ndim >= 2 if timed is None else timed
    shape = first.shape[1:] if timed else first.shape or (1,)
    for number, array in enumerate(arrays):
        fits = array.ndim and array.shape[1:] == shape if timed else array.shape == first.shape
        if not (fits or (timed and array.shape == (0,))):
            raise InteropError(
                f"sequence {number} of {name} is {signature(array)}, unlike {signature(first)}; "
                "give each as [steps, size], or all as [size] for one row per sequence"
            )
    dtype = np.result_type(first.dtype, *{array.dtype for array in arrays if array.size})
    track = Track(Column(name, dtype.name, shape), timed)
    cells = np.concatenate([converted(array, dtype).reshape(-1, *shape) for array in arrays])
    return track, track.column(cells, np.array(list(map(len, arrays))) if timed else None)
