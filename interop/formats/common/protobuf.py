"""Protobuf's wire format, without a schema. A malformed message is a `ValueError`."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from typing import TypeVar

Bytes = TypeVar("Bytes", bytes, memoryview)

MAX_ITEMS = 1 << 16
"""The fields of one message, or the integers of one list."""

VARINT, DELIMITED, FIXED32 = 0, 2, 5
_FIXED_BYTES = {1: 8, FIXED32: 4}


class Message:
    """Its fields by their numbers, as views. One that is absent has protobuf's default."""

    def __init__(self, content: bytes | memoryview = b"") -> None:
        self._fields: dict[int, list[memoryview]] = defaultdict(list)
        for number, _, value in fields(memoryview(content)):
            self._fields[number].append(value)

    def __contains__(self, number: int) -> bool:
        return number in self._fields

    def __getitem__(self, number: int) -> "Message":
        return Message(self.data(number))

    def all(self, number: int) -> list[memoryview]:
        return self._fields.get(number, [])

    def messages(self, number: int) -> Iterator["Message"]:
        return map(Message, self.all(number))

    def data(self, number: int) -> memoryview:
        return self._fields[number][-1] if number in self else memoryview(b"")

    def text(self, number: int) -> str:
        return str(self.data(number), "utf-8")

    def integers(self, number: int) -> list[int]:
        """Packed or not."""
        return integers_in(b"".join(self.all(number)))

    def integer(self, number: int) -> int:
        return (self.integers(number) or [0])[-1]

    def real(self, number: int) -> float:
        if len(data := self.data(number)) not in (0, 4):
            raise ValueError(f"field {number} is no float")
        return struct.unpack("<f", data)[0] if data else 0.0


def fields(message: Bytes) -> Iterator[tuple[int, int, Bytes]]:
    """The number, wire type and bytes of each field."""
    at = count = 0
    while at < len(message):
        _require_few(count := count + 1)
        tag, start = _read_varint(message, at)
        kind = tag & 7
        if kind == DELIMITED:
            length, start = _read_varint(message, start)
            at = start + length
        elif kind == VARINT:
            at = _read_varint(message, start)[1]
        else:
            at = start + _FIXED_BYTES.get(kind, len(message) + 1)
        if at > len(message):
            raise ValueError("a field runs past the end")
        yield tag >> 3, kind, message[start:at]


def integers_in(packed: bytes) -> list[int]:
    """As int64."""
    at, numbers = 0, []
    while at < len(packed):
        number, at = _read_varint(packed, at)
        numbers.append(number - (number >> 63 << 64))
        _require_few(len(numbers))
    return numbers


def _require_few(items: int) -> None:
    if items > MAX_ITEMS:
        raise ValueError(f"a list has more than the limit of {MAX_ITEMS:,} items")


def _read_varint(message: bytes | memoryview, at: int) -> tuple[int, int]:
    number = 0
    for index, byte in enumerate(message[at : at + 10]):
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return number & 2**64 - 1, at + index + 1
    raise ValueError("a number has no end")
