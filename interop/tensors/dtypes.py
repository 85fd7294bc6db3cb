"""The types that a tensor can have, and arrays in the one form that every format is given."""

import hashlib
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from interop.errors import InteropError

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]
Tensors: TypeAlias = dict[str, Array]

MAX_RANK = 32
INTEGERS = tuple(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))
FLOATS = ("float16", "bfloat16", "float32", "float64")
COMPLEX = ("complex64", "complex128")
FLOAT8 = ("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu")
DTYPES: dict[str, DType] = {
    name: np.dtype(getattr(ml_dtypes, name, name))
    for name in ("bool", *INTEGERS, *FLOATS, *COMPLEX, *FLOAT8)
}


def dtype_named(name: object) -> DType:
    """From a name, or anything else that NumPy takes for a type."""
    try:
        return DTYPES[name if name in DTYPES else np.dtype(name).name]  # type: ignore[call-overload]
    except (KeyError, TypeError):
        raise InteropError(f"unknown dtype {name!r}; choose from {', '.join(DTYPES)}") from None


def is_float(dtype: DType) -> bool:
    return dtype.name in FLOATS or dtype.name in FLOAT8


def plain(array: Array) -> Array:
    """Row-major and in this machine's byte order. It is a copy only if `array` is not so."""
    if array.dtype.name not in DTYPES:
        raise InteropError(f"expected numbers or booleans, found {array.dtype}")
    return np.asarray(array, DTYPES[array.dtype.name], order="C")


def bytes_of(array: Array) -> NDArray[np.uint8]:
    """The row-major bytes; a view if `array` is `plain`."""
    return plain(array).reshape(-1).view(np.uint8)


def signature(array: Array) -> str:
    """Such as `float32[2,3]`."""
    return f"{array.dtype.name}[{','.join(map(str, array.shape))}]"


def is_numpys(dtype: DType) -> bool:
    """False for the types that `ml_dtypes` adds, which other libraries take for raw bytes."""
    return dtype.name != "bfloat16" and dtype.name not in FLOAT8


def sha256(array: Array) -> str:
    return hashlib.sha256(bytes_of(array).data).hexdigest()
