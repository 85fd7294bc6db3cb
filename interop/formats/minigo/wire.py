"""TFRecord's checksums, and the protobuf encoding of one `Feature` of an `Example`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from interop.formats.common.protobuf import DELIMITED, fields, integers_in
from interop.formats.common.varints import varint
from interop.records.dense import Array

HEADER_BYTES, FOOTER_BYTES = 12, 4
BYTES_LIST, FLOAT_LIST, INT64_LIST = 1, 2, 3
LAYOUTS = ("nhwc", "nchw")


def checksums(data: Array, starts: Array, ends: Array) -> Array:
    """TFRecord's masked CRC-32C of each stretch of `data`."""
    from interop.kernels.crc32c import crc32c

    crcs = crc32c(data, starts, ends)
    return (crcs >> 15 | crcs << 17) + np.uint32(0xA282EAD8)


def field(number: int, payload: bytes) -> bytes:
    return bytes([number << 3 | DELIMITED]) + varint(len(payload)) + payload


def feature(kind: int, payload: bytes) -> bytes:
    """A feature of one bytes item, or of packed numbers."""
    return feature_prefix(kind, len(payload)) + payload


def feature_prefix(kind: int, size: int) -> bytes:
    """What `feature` puts before a payload of `size` bytes."""
    inner = bytes([1 << 3 | DELIMITED]) + varint(size)
    return bytes([kind << 3 | DELIMITED]) + varint(len(inner) + size) + inner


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
    for kind, _, values in fields(message):
        items = [item for number, _, item in fields(values) if number == 1]
        if kind == BYTES_LIST:
            return items
        if kind == FLOAT_LIST:
            return np.frombuffer(b"".join(items), "<f4")
        if kind == INT64_LIST:
            return np.array(integers_in(b"".join(items)), np.int64)
    return []


def _submessages(message: bytes, wanted: int) -> Iterator[bytes]:
    return (
        value for number, kind, value in fields(message) if (number, kind) == (wanted, DELIMITED)
    )
