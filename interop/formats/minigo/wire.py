"""TFRecord's checksums, and the protobuf encoding of one `Feature` of an `Example`."""

import numpy as np

from interop.formats.common.protobuf import DELIMITED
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
