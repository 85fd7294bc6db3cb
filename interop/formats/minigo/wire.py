"""TFRecord's checksums, and the protobuf encoding of one `Feature` of an `Example`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from interop.formats.common.varints import varint
from interop.records.dense import Array

HEADER_BYTES, FOOTER_BYTES = 12, 4
BYTES_LIST, FLOAT_LIST, INT64_LIST = 1, 2, 3
LAYOUTS = ("nhwc", "nchw")

MAX_ITEMS = 1 << 16
"""The fields of one message, or the integers of one list."""

_VARINT, _DELIMITED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}


def checksums(data: Array, starts: Array, ends: Array) -> Array:
    """TFRecord's masked CRC-32C of each stretch of `data`."""
    from interop.kernels.crc32c import crc32c

    crcs = crc32c(data, starts, ends)
    return (crcs >> 15 | crcs << 17) + np.uint32(0xA282EAD8)


def field(number: int, payload: bytes) -> bytes:
    return bytes([number << 3 | _DELIMITED]) + varint(len(payload)) + payload


def feature(kind: int, payload: bytes) -> bytes:
    """A feature of one bytes item, or of packed numbers."""
    return feature_prefix(kind, len(payload)) + payload


def feature_prefix(kind: int, size: int) -> bytes:
    """What `feature` puts before a payload of `size` bytes."""
    inner = bytes([1 << 3 | _DELIMITED]) + varint(size)
    return bytes([kind << 3 | _DELIMITED]) + varint(len(inner) + size) + inner


def entry(key: str, feature: bytes) -> bytes:
    return field(1, field(1, key.encode()) + field(2, feature))


def parse_example(message: bytes) -> dict[str, Any]:
    """The values under each key. A `ValueError` if the message is malformed."""
    example = {}
    for features in _submessages(message, 1):
        for pair in _submessages(features, 1):
            key = b"".join(_submessages(pair, 1)).decode()
            example[key] = parse_feature(b"".join(_submessages(pair, 2)))
    return example


def parse_feature(message: bytes) -> list[bytes] | Array:
    """A list of bytes, or an array of float32 or int64, packed or not."""
    for kind, _, values in _fields(message):
        items = [item for number, _, item in _fields(values) if number == 1]
        if kind == BYTES_LIST:
            return items
        if kind == FLOAT_LIST:
            return np.frombuffer(b"".join(items), "<f4")
        if kind == INT64_LIST:
            packed, at, numbers = b"".join(items), 0, []
            while at < len(packed):
                number, at = _read_varint(packed, at)
                numbers.append(number)
                _require_few(len(numbers))
            return np.array(numbers, np.uint64).view(np.int64)
    return []


def _submessages(message: bytes, wanted: int) -> Iterator[bytes]:
    return (
        value for number, kind, value in _fields(message) if (number, kind) == (wanted, _DELIMITED)
    )


def _fields(message: bytes) -> Iterator[tuple[int, int, bytes]]:
    """The number, wire type and bytes of each field."""
    at = count = 0
    while at < len(message):
        _require_few(count := count + 1)
        tag, start = _read_varint(message, at)
        kind = tag & 7
        if kind == _DELIMITED:
            length, start = _read_varint(message, start)
            at = start + length
        elif kind == _VARINT:
            at = _read_varint(message, start)[1]
        else:
            at = start + _FIXED_BYTES.get(kind, len(message) + 1)
        if at > len(message):
            raise ValueError("a field runs past the end")
        yield tag >> 3, kind, message[start:at]


def _require_few(items: int) -> None:
    if items > MAX_ITEMS:
        raise ValueError(f"a list has more than the limit of {MAX_ITEMS:,} items")


def _read_varint(message: bytes, at: int) -> tuple[int, int]:
    number = 0
    for index, byte in enumerate(message[at : at + 10]):
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return number & 2**64 - 1, at + index + 1
    raise ValueError("a number has no end")
