"""Changing the types of tensors on request: floats may round, and nothing else may change."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from interop.errors import InteropError
from interop.tensors.dtypes import Array, DType, dtype_named, is_float, plain

Cast: TypeAlias = str | DType | type | Mapping[str, str]
"""One type for every tensor, or a new type for each old one, also as `"old=new,old=new"`."""


def new_types(cast: Cast | None, present: set[str]) -> dict[str, DType]:
    """What each of the types `present` is to become."""
    if isinstance(cast, str) and "=" in cast:
        pairs = (pair.partition("=") for pair in cast.replace(" ", "").split(","))
        cast = {old: new for old, _, new in pairs}
    if cast is not None and not isinstance(cast, Mapping):
        return dict.fromkeys(present, dtype_named(cast))
    asked = {dtype_named(old).name: dtype_named(new) for old, new in (cast or {}).items()}
    return {name: asked.get(name, dtype_named(name)) for name in present}


def converted(array: Array, dtype: DType, rounding: bool = False) -> Array:
    """`array` as `dtype`. With `rounding`, a float is the nearest one, short of overflow."""
    if array.dtype.name == dtype.name:
        return array
    if array.dtype.kind == "c" and dtype.kind != "c":
        _require_none(array.imag != 0, array, dtype)
        array = array.real
    with np.errstate(all="ignore"):
        result = plain(array).astype(dtype)
        if rounding and (is_float(dtype) or dtype.kind == "c"):
            changed = np.isfinite(array) & ~np.isfinite(result)
        else:
            changed = ~same_numbers(array, result)
    _require_none(changed, array, dtype)
    return result


def same_numbers(a: Array, b: Array) -> Array:
    """Exact across types, where NumPy would compare int64 with a float as two floats."""
    a, b = (each.astype(np.float32) if _is_foreign(each.dtype) else each for each in (a, b))
    with np.errstate(all="ignore"):
        same = (a == b) | ((a != a) & (b != b))
        for whole, other in ((a, b), (b, a)):
            if whole.dtype.kind in "iu" and other.dtype.kind in "fc":
                within = other.real < np.float64(np.iinfo(whole.dtype.name).max + 1)
                same &= within & (other.real.astype(whole.dtype) == whole)
    return same


def _is_foreign(dtype: DType) -> bool:
    return is_float(dtype) and dtype.itemsize < 4


def _require_none(changed: Array, array: Array, dtype: DType) -> None:
    if changed.any():
        index = np.unravel_index(changed.argmax(), changed.shape)
        raise InteropError(
            f"the value at {list(map(int, index))} is {array[index]}, "
            f"which {dtype.name} cannot hold; choose a wider type"
        )
