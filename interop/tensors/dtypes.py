"""The types that a tensor can have, and arrays in the one form that every format is given."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import import_module
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from interop.errors import InteropError

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]
Tensors: TypeAlias = dict[str, Array]

INTEGERS = tuple(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))
FLOATS = ("float16", "bfloat16", "float32", "float64")
COMPLEX = ("complex64", "complex128")
FLOAT8 = ("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu")
NUMPY_SPELLING = r"[<>|=]?[?b-zA-Z]\w*(?:\[\w+\])?"
"""Of one type. NumPy has Python compile other text, and warns of the old letter `a`."""
_NAMES = ("bool", *INTEGERS, *FLOATS, *COMPLEX, *FLOAT8)


def is_numpys(name: str) -> bool:
    """False for the types that `ml_dtypes` adds, which other libraries take for raw bytes."""
    return name != "bfloat16" and name not in FLOAT8


class _DTypes(Mapping[str, DType]):
    """`ml_dtypes` takes a second to import, so that waits until one of its types is needed."""

    def __getitem__(self, name: str) -> DType:
        if name not in self:
            raise KeyError(name)
        return np.dtype(name if is_numpys(name) else getattr(import_module("ml_dtypes"), name))

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in _NAMES

    def __iter__(self) -> Iterator[str]:
        return iter(_NAMES)

    def __len__(self) -> int:
        return len(_NAMES)


DTYPES = _DTypes()


def dtype_named(name: object) -> DType:
    """From a name, or anything else that NumPy takes for a type."""
    if not isinstance(name, str) or re.fullmatch(NUMPY_SPELLING, name):
        with suppress(KeyError, TypeError, ValueError):
            return DTYPES[name if name in DTYPES else np.dtype(name).name]  # type: ignore[call-overload,index]
    raise InteropError(f"unknown dtype {name!r}; choose from {', '.join(DTYPES)}")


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


class Shaped(Protocol):
    @property
    def dtype(self) -> DType: ...

    @property
    def shape(self) -> tuple[int, ...]: ...


def signature(array: Shaped) -> str:
    """Such as `float32[2,3]`."""
    return f"{array.dtype.name}[{','.join(map(str, array.shape))}]"


def sha256(array: Array) -> str:
    return hashlib.sha256(bytes_of(array).data).hexdigest()


NUMPY_DTYPES = list(filter(is_numpys, DTYPES))
