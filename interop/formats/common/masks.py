"""Nulls in formats that have only arrays: a zero in the column, and a zero in a mask beside it."""

import numpy as np

from interop.errors import InteropError
from interop.records.dense import Array
from interop.records.layout import require_core
from interop.records.training import POLICY_WEIGHT, POLICY_WEIGHTS

POLICY_MASK = "policy_mask"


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
            columns[name] = masked(name, values, columns.pop(mask_name(name)))
    return columns


def fold_policy_mask(arrays: dict[str, Array]) -> dict[str, Array]:
    """The columns, with a trainer's mask of whole policies as their weight, unless it adds nothing.

    A mask of single moves stays the column that it is.
    """
    records = len(arrays["policy"])
    mask = arrays.get(POLICY_MASK)
    if mask is None or mask.shape not in ((records,), (records, 1)):
        return arrays
    columns = {name: values for name, values in arrays.items() if name != POLICY_MASK}
    implied = np.ones(records, bool)
    for weight in (arrays[name] for name in POLICY_WEIGHTS if name in arrays):
        if weight.shape == implied.shape:
            implied &= np.ma.filled(weight, 1) != 0
    if np.array_equal(mask := mask.reshape(records), implied):
        return columns
    if POLICY_WEIGHT in arrays:
        raise InteropError(
            f"expected {POLICY_MASK} to be 0 where a weight is 0 and 1 elsewhere, "
            f"found {mask[mask != implied][0]}; keep only one of it and {POLICY_WEIGHT}"
        )
    return columns | {POLICY_WEIGHT: mask.astype(np.float32)}


def masked(name: str, values: Array, mask: Array) -> Array:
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
