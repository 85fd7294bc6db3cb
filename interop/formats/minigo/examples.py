"""From many examples to one array per key."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from interop.formats.common.chunks import OtherDataset
from interop.formats.minigo import wire
from interop.formats.minigo.frames import Frames
from interop.formats.minigo.parsing import parse_example
from interop.records.dense import Array
from interop.records.layout import Column


def column_for(key: str, values: list[bytes] | Array) -> Column:
    """The column for an extra key, from its values in the first example."""
    if isinstance(values, list):
        return Column(key, "binary")
    return Column(key, values.dtype.name, (len(values),) if len(values) > 1 else ())


def decode(
    frames: Frames, columns: Mapping[str, Column]
) -> tuple[dict[str, Array], dict[int, str]]:
    """An array for each key, and why some of the records are bad."""
    from interop.formats.minigo.kernel import find_features

    count, keys = len(frames.intact), [key.encode() for key in columns]
    spans, plain = np.zeros((len(keys), count, 2), np.int64), np.empty(count, bool)
    offsets = np.cumsum([0, *map(len, keys)])
    find_features(
        frames.data, frames.starts, np.frombuffer(b"".join(keys), "u1"), offsets, spans, plain
    )
    arrays = {}
    for (key, column), bounds in zip(columns.items(), spans, strict=True):
        arrays[key], done = _decode_usual(frames.data, bounds, key, column)
        plain &= done

    bad = dict.fromkeys(np.flatnonzero(~frames.intact).tolist(), "its content fails its CRC")
    for row in np.flatnonzero(~plain & frames.intact).tolist():
        try:
            _store(parse_example(frames.payload(row)), columns, arrays, row)
        except ValueError as error:
            bad[row] = f"expected an Example like the first, but {error}"
    return arrays, bad


def _decode_usual(data: Array, spans: Array, key: str, column: Column) -> tuple[Array, Array]:
    """The values that are spelled as TensorFlow spells them, and which those are."""
    from interop.formats.minigo.kernel import copy_fixed, copy_integers

    dtype = object if column.dtype == "binary" else column.dtype
    values, done = np.empty((len(spans), *column.shape), dtype), np.zeros(len(spans), bool)
    if column.dtype in ("uint8", "float32"):
        rows = values.reshape(len(spans), -1).view(np.uint8)
        kind = wire.BYTES_LIST if key in ("x", "pi") else wire.FLOAT_LIST
        prefix = wire.feature_prefix(kind, rows.shape[1])
        copy_fixed(data, spans, np.frombuffer(prefix, np.uint8), rows, done)
    elif column.signature == "int64[]":
        copy_integers(data, spans, values, done)
    return values, done


def _store(
    example: dict[str, Any], columns: Mapping[str, Column], arrays: dict[str, Array], row: int
) -> None:
    if unknown := example.keys() - columns.keys():
        raise OtherDataset(
            f"it has the key {min(unknown)!r}, which the first record lacks; convert it separately"
        )
    for key, column in columns.items():
        values = example.get(key, [])
        if key in ("x", "pi"):
            arrays[key][row] = _raw_tensor(key, column, values)
        elif not len(values) and not column.shape and key != "outcome":
            arrays[key] = np.ma.asarray(arrays[key])
            arrays[key][row] = np.ma.masked
        elif column_for(key, values) == column and len(values) == column.size:
            arrays[key][row] = values if column.shape else values[0]
        else:
            raise ValueError(f"{key} has {len(values)} values and should be {column.signature}")


def _raw_tensor(key: str, column: Column, values: Any) -> Array:
    size = column.size * np.dtype(column.dtype).itemsize
    if not isinstance(values, list) or len(values) != 1:
        raise ValueError(f"{key} is not one string of bytes")
    if len(values[0]) != size:
        raise OtherDataset(
            f"its {key} has {len(values[0])} bytes, but that of the first record has {size}; "
            "convert each board size and set of planes separately"
        )
    return np.frombuffer(values[0], column.dtype)
