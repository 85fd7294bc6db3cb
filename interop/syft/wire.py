"""How replies spell errors, lists and numbers."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from interop.models.refusals import require
from interop.models.values import Array

ADDRESS = "tcp://127.0.0.1:5555"
ERROR = "Unity Error:"
FLOAT, INT = "FloatTensor", "IntTensor"
VALUE_BYTES = 16
"""The most that a value takes in a reply."""

_CHUNK = 1 << 16
_PROTO_TYPES = {"float32": ("FLOAT", "floatData"), "int32": ("INT32", "int32Data")}


def listed(items: Iterable[object]) -> str:
    """A list ends with a comma."""
    return "".join(f"{item}," for item in items)


def unlisted(reply: str) -> list[int]:
    return [int(item) for item in reply.split(",") if item]


def numbers(array: Array, separator: str, quote: str = "") -> str:
    """The fewest digits that give each value back. `quote` encloses NaN and the infinities."""
    values = array.ravel()
    text = separator.join(
        separator.join(_spelled(values[at : at + _CHUNK])) for at in range(0, len(values), _CHUNK)
    )
    if "n" in text:
        for ours, theirs in (("-inf", "-Infinity"), ("inf", "Infinity"), ("nan", "NaN")):
            text = text.replace(ours, quote + theirs + quote if quote else theirs)
    return text


def _spelled(values: Array) -> list[str]:
    if len(values) <= 64:  # Arrow is faster for each value, but slow to begin.
        return [str(value).removesuffix(".0") for value in values]
    return pa.array(values).cast(pa.string()).to_pylist()


def json_numbers(array: Array) -> str:
    quoted = numbers(array, ",", '"')
    return f"[{quoted}]"


def parse_json(reply: str) -> Any:
    """Numbers stay text for `from_texts`. By way of a double, a float32 would be rounded twice."""
    return json.loads(reply, parse_float=str, parse_int=str, parse_constant=str)


def from_texts(texts: list[str], sizes: list[str], dtype: str) -> Array:
    values = np.array(pa.array(texts, pa.string()).cast(dtype))
    shape = [int(size) for size in sizes]
    require(
        len(values) == np.prod(shape),
        f"the controller sent {len(values):,} values for the shape {shape}; "
        "call `contiguous` on the tensor first",
    )
    return values.reshape(shape)


def to_tensor_proto(array: Array, name: object) -> str:
    """ONNX's TensorProto as JSON."""
    kind, field = _PROTO_TYPES[array.dtype.name]
    dims = json.dumps([str(size) for size in array.shape])
    values = json_numbers(array)
    return f'{{"dims": {dims}, "dataType": "{kind}", "{field}": {values}, "name": "{name}"}}'


def from_tensor_proto(reply: str) -> Array:
    proto = parse_json(reply)
    dtype = {kind: dtype for dtype, (kind, _) in _PROTO_TYPES.items()}[proto["dataType"]]
    return from_texts(proto.get(_PROTO_TYPES[dtype][1], []), proto["dims"], dtype)
