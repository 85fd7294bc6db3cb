"""A caller's sequences, an array each, as columns."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from interop.errors import InteropError, attributed_to
from interop.records.layout import Column
from interop.sequences.layout import Track, mask_name
from interop.tensors.cast import converted
from interop.tensors.dtypes import Array, signature
from interop.tensors.live import as_array


class Ragged(NamedTuple):
    name: str
    cells: Array
    """Those of every sequence, end to end."""
    lengths: Array | None

    @property
    def track(self) -> Track:
        cell = Column(self.name, self.cells.dtype.name, self.cells.shape[1:])
        return Track(cell, self.lengths is not None)

    @classmethod
    def of(cls, name: str, rows: Iterable[Any], timed: bool | None = None) -> Self:
        """Unless told, arrays of rank 2 or more have steps; others are one row per sequence."""
        with attributed_to(name):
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
                    f"sequence {number} of {name} is {signature(array)}, unlike "
                    f"{signature(first)}; give each as [steps, size], or all as [size] for one "
                    "row per sequence"
                )
        dtype = np.result_type(first.dtype, *{array.dtype for array in arrays if array.size})
        cells = np.concatenate([converted(array, dtype).reshape(-1, *shape) for array in arrays])
        return cls(name, cells, np.array(list(map(len, arrays))) if timed else None)


def with_nan_masked(labels: Ragged, mask: Ragged | None) -> tuple[Ragged, Ragged] | None:
    """The labels with 0 for NaN, and a mask that hides those too. None if there is no NaN."""
    if labels.cells.dtype.kind != "f" or not (missing := np.isnan(labels.cells)).any():
        return None
    known = known_mask(missing.reshape(len(missing), -1), labels.lengths is not None)
    if mask:
        given = mask.cells.reshape(len(missing), -1)
        if given.shape[1] not in (1, missing[0].size):
            raise InteropError(f"{labels.name} has NaN, and its mask does not fit it")
        joint = given * known.reshape(len(missing), -1).astype(given.dtype)
        known = joint.reshape(mask.cells.shape) if joint.size == given.size else joint
    zeroed = labels._replace(cells=np.where(missing, 0, labels.cells))
    return zeroed, Ragged(mask_name(labels.name), known, labels.lengths)


def known_mask(missing: Array, timed: bool) -> Array:
    """For labels of [n, size]. It is per output only if it must be, which a softmax refuses."""
    if (missing != missing[:, :1]).any():
        return (~missing).astype(np.float32)
    return (~missing[:, 0] if timed else ~missing[:, :1]).astype(np.float32)
