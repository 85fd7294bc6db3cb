"""The values of one tensor and nothing else, packed or in decimal. The caller knows the rest."""

import math
import string
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from interop.errors import InteropError, attributed_to, require_choice
from interop.formats.common.binary import read_values, require_fit, write_values
from interop.formats.common.declaration import spelled
from interop.storage.text import decode
from interop.tensors.cast import converted
from interop.tensors.dtypes import Array, DType, Tensors, dtype_named, plain

DTYPES = ["uint8", "int16", "int32", "int64", "float32", "float64"]

_DIGITS = {"float32": "%.9g", "float64": "%.17g"}
_PRINTABLE = string.printable.encode()
_PIECE = 1 << 16


def read(
    path: Path,
    *,
    dtype: object,
    shape: Sequence[int] | None,
    ascii: bool | None,
    byte_order: str,
) -> Tensors:
    """One axis of `shape` may be -1. Without `ascii`, the form is the only one that fits."""
    with attributed_to(path):
        if dtype is None or shape is None:
            raise InteropError(
                f"a TH file has only values; give {spelled('dtype')} and {spelled('shape')}"
            )
        kind, swapped = dtype_named(dtype), _is_swapped(byte_order)
        require_choice("dtype for a TH file", kind.name, tuple(DTYPES))
        require_fit(kind, [1 if size == -1 else size for size in shape], 1 << 62)
        if kind == np.uint8:
            return {"": _shaped(_raw_bytes(path, shape, ascii), shape)}
        if _is_text(path, kind, shape) if ascii is None else ascii:
            return {"": _shaped(_parsed(path, kind), shape)}
        count, rest = divmod(size := path.stat().st_size, kind.itemsize)
        if rest:
            raise InteropError(f"its {size:,} bytes are no whole number of {kind.name} values")
        with path.open("rb") as file:
            return {"": _shaped(read_values(file, kind, [count], swapped), shape)}


def _is_swapped(byte_order: str) -> bool:
    require_choice("byte order", byte_order, ("little", "big"))
    return byte_order == "big"


def _is_text(path: Path, dtype: DType, shape: Sequence[int]) -> bool:
    with path.open("rb") as file:
        head = file.read(_PIECE)
    if head.removeprefix(b"\xef\xbb\xbf").translate(None, _PRINTABLE) or not head:
        return False
    if path.stat().st_size == math.prod(shape) * dtype.itemsize:
        raise InteropError(
            "it looks like text, but has the size of the packed values; "
            "say which with --ascii or --no-ascii (ascii=)"
        )
    return True


def _raw_bytes(path: Path, shape: Sequence[int], ascii: bool | None) -> Array:
    """TH writes bytes raw in both forms, and in ASCII ends them with a new line."""
    values = np.fromfile(path, np.uint8)
    count = math.prod(shape)
    has_spare = len(values) == count + 1 if ascii is None else ascii and len(values) != count
    return values[:-1] if has_spare and values[-1:].tobytes() == b"\n" else values


def _parsed(path: Path, dtype: DType) -> Array:
    words = decode(path.read_bytes()).split()
    wide = np.float64 if dtype.kind == "f" else np.int64
    try:
        # Before 2.3, NumPy only warns as it cuts 1.5 to an integer.
        with warnings.catch_warnings(action="error", category=DeprecationWarning):
            values = np.loadtxt(words, wide, comments=None, ndmin=1) if words else np.empty(0, wide)
    except ValueError as error:
        raise InteropError(
            f"expected {dtype.name} values with white space between them and nothing else ({error})"
        ) from error
    return converted(values, dtype, rounding=True)


def _shaped(values: Array, shape: Sequence[int]) -> Array:
    try:
        return values.reshape(shape)
    except ValueError:
        raise InteropError(
            f"it holds {len(values):,} values of {values.dtype.name}, which do not make the shape "
            f"{list(shape)}; check the dtype and the shape"
        ) from None


def write(tensors: Mapping[str, Array], path: Path, *, ascii: bool, byte_order: str) -> None:
    [array], swapped = tensors.values(), _is_swapped(byte_order)
    with path.open("wb") as file:
        if not ascii or array.dtype == np.uint8:
            write_values(file, array, swapped)
        else:
            values = plain(array).reshape(-1)
            for at in range(0, len(values), _PIECE):
                file.write((" " * (at > 0) + " ".join(_spelled(values[at : at + _PIECE]))).encode())
        if ascii and array.size:
            file.write(b"\n")


def _spelled(values: Array) -> list[str]:
    nans = np.flatnonzero(values != values)
    if np.abs(values[nans]).tobytes() != np.full(len(nans), np.nan).astype(values.dtype).tobytes():
        raise InteropError("a NaN has a payload, which ASCII would lose; write it as binary")
    words = [_DIGITS.get(values.dtype.name, "%d") % value for value in values.tolist()]
    for at in nans[np.signbit(values[nans])]:
        words[at] = "-nan"
    return words
