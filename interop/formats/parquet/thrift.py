"""The integers in a message of Thrift's compact protocol, in which Parquet describes itself."""

from typing import Any

import pyarrow as pa

from interop.formats.common.binary import read_exactly
from interop.formats.common.varints import read_varint

Struct = dict[int, Any]
"""By the fields' numbers: integers, structs and lists, and None for a value of any other type."""

_MAX_DEPTH = 16
_BOOLEANS, _INTEGERS, _BINARY, _LISTS, _STRUCT = (1, 2), (4, 5, 6), 8, (9, 10), 12
_FIXED_BYTES = {1: 1, 2: 1, 3: 1, 7: 8}


def read_struct(file: Any, depth: int = 0) -> Struct:
    fields: Struct = {}
    number = 0
    while head := read_exactly(file, 1)[0]:
        number = number + (head >> 4) if head >> 4 else _integer(file)
        # A field that is a boolean has its value in its type.
        fields[number] = None if head & 15 in _BOOLEANS else _value(file, head & 15, depth + 1)
    return fields


def count_in(struct: Any, field: int) -> int:
    if not isinstance(struct, dict) or type(count := struct.get(field)) is not int or count < 0:
        raise pa.ArrowInvalid("its metadata lacks a size")
    return count


def _value(file: Any, kind: int, depth: int) -> Any:
    if kind in _INTEGERS:
        return _integer(file)
    if kind == _STRUCT and depth < _MAX_DEPTH:
        return read_struct(file, depth)
    if kind in _LISTS and depth < _MAX_DEPTH:
        head = read_exactly(file, 1)[0]
        count = head >> 4 if head >> 4 < 15 else read_varint(file)
        return [_value(file, head & 15, depth + 1) for _ in range(count)]
    if kind == _BINARY or kind in _FIXED_BYTES:
        size = _FIXED_BYTES.get(kind) or read_varint(file)
        if size < 2**31 and len(file.read(size)) == size:
            return None
    raise pa.ArrowInvalid("its metadata is malformed")


def _integer(file: Any) -> int:
    zigzag = read_varint(file)
    return zigzag >> 1 ^ -(zigzag & 1)
