"""One unnamed tensor: the file that `save` writes, or the JSON of a `create` message."""

import json
import math
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from interop.errors import InteropError, attributed_to
from interop.formats.common.binary import (
    read_exactly,
    read_values,
    require_end,
    require_fit,
    write_values,
)
from interop.storage.text import parse_json
from interop.tensors.cast import converted
from interop.tensors.dtypes import Array, Tensors, dtype_named, signature

DTYPES = {"float32": "FloatTensor", "int32": "IntTensor"}

_CLASSES = {name: dtype_named(dtype) for dtype, name in DTYPES.items()}
_SHAPE = struct.Struct("<10i")  # It ends at the first zero.


def read(path: Path) -> Tensors:
    with attributed_to(path, ValueError), path.open("rb") as file:
        if b"\0" in file.peek()[: _SHAPE.size]:
            return {"": read_tensor(file)}
        return {"": from_message(parse_json(file.read(), parse_int=float))}


def read_tensor(file: BinaryIO) -> Array:
    padded = _SHAPE.unpack(read_exactly(file, _SHAPE.size))
    shape = [size for size in padded if size]
    if not 0 < len(shape) < len(padded) or any(padded[len(shape) :]):
        raise InteropError(f"expected a Syft shape of 1 to 9 axes and zeros, found {list(padded)}")
    array = read_values(file, _CLASSES["FloatTensor"], shape)
    require_end(file, f"a tensor of shape {shape}")
    return array


def from_message(message: Any) -> Array:
    match message:
        case {"objectType": str(kind), "functionCall": "create", "data": list(data)} if (
            kind in _CLASSES
        ):
            values, sizes = _numbers(data, "data"), _numbers(message.get("shape"), "shape")
            shape = converted(sizes, np.dtype(np.int32)).tolist()
            require_fit(values.dtype, shape, 1 << 62)
            if len(values) != math.prod(shape):
                raise InteropError(
                    f"its shape {shape} has {math.prod(shape):,} values, its data {len(values):,}"
                )
            return converted(values, _CLASSES[kind], rounding=True).reshape(shape)
    raise InteropError(
        "expected the message that creates a Syft FloatTensor or IntTensor, "
        f"found {json.dumps(message):.80}"
    )


def _numbers(listed: Any, key: str) -> Array:
    if not isinstance(listed, list) or not set(map(type, listed)) <= {int, float}:
        raise InteropError(f"expected a flat list of numbers as its {key}, found {listed!r:.60}")
    return np.array(listed, np.float64)


def write(tensors: Mapping[str, Array], path: Path) -> None:
    """A name that ends in `.json` gets the message, and any other the file."""
    [array] = tensors.values()
    if path.suffix.lower() == ".json":
        path.write_text(json.dumps(to_message(array)) + "\n", "utf-8")
    else:
        with path.open("wb") as file:
            write_tensor(file, array)


def write_tensor(file: BinaryIO, array: Array) -> None:
    if array.dtype.name != "float32":
        raise InteropError(
            f"Syft saves only float32, not {array.dtype.name}; write a .json message, "
            "or use --cast float32 (cast=)"
        )
    if not 0 < array.ndim < 10 or not 0 < min(array.shape) <= max(array.shape) < 2**31:
        raise InteropError(
            f"a Syft file has 1 to 9 axes, none of length 0, unlike {signature(array)}; reshape it"
        )
    file.write(_SHAPE.pack(*array.shape, *[0] * (10 - array.ndim)))
    write_values(file, array)


def to_message(array: Array) -> dict[str, Any]:
    if not array.ndim:
        raise InteropError("Syft has no tensors of rank 0; reshape it to [1]")
    if not np.isfinite(array).all():
        raise InteropError("it has NaN or an infinity, which JSON lacks; write a .tensor file")
    if array.dtype.kind == "i" and (past := (array > 2**24) | (array < -(2**24))).any():
        raise InteropError(
            f"it has the value {array[past][0]}, and Syft would round one past 2^24 on the way in; "
            "to send it rounded, use --cast float32 (cast=)"
        )
    return {
        "objectType": DTYPES[array.dtype.name],
        "functionCall": "create",
        "data": array.ravel().tolist(),
        "shape": list(array.shape),
    }
