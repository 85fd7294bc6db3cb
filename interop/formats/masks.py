"""Nulls in formats that have only arrays: a zero in the column, and a zero in a mask beside it."""

import numpy as np

from interop.errors import InteropError
from interop.records.dense import Array
from interop.records.layout import require_core


def mask_name(column: str) -> str:
    return f"{column}_mask"


def fold_masks(arrays: dict[str, Array]) -> dict[str, Array]:
    """The columns, with each scalar's mask turned into its nulls."""
    require_core(list(arrays))
    columns = dict(arrays)
    for name, values in arrays.items():
        if values.ndim == 0:
            raise InteropError(f"expected one entry of {name} per record, found a lone value")
        scalar = name == "outcome" or values.ndim == 1
        if scalar and name in columns and mask_name(name) in columns:
            columns[name] = _masked(name, values, columns.pop(mask_name(name)))
    return columns


def _masked(name: str, values: Array, mask: Array) -> Array:
    if mask.size != values.size or mask.dtype.kind not in "biuf":
        raise InteropError(
            f"{name} has {values.size} values, but its mask has {mask.size} of {mask.dtype}"
        )
    mask = mask.reshape(values.shape)
    if (weighted := (mask != 0) & (mask != 1)).any():
        raise InteropError(f"expected a mask of 0 and 1 for {name}, found {mask[weighted][0]}")
    # NaN is the one value that differs from itself, and it means "unknown" too.
    if (hidden := (mask == 0) & values.astype(bool) & (values == values)).any():
        raise InteropError(f"expected 0 where {name} is masked, found {values[hidden][0]}")
    return np.ma.MaskedArray(values, mask == 0)
