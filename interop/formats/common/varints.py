"""The variable-length integers that protobuf and TorchSharp both write."""

from typing import BinaryIO

from interop.errors import InteropError


def varint(number: int) -> bytes:
    """Seven bits a byte, lowest first. A negative number is taken modulo 2^64."""
    number &= 2**64 - 1
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def read_varint(file: BinaryIO) -> int:
    number = 0
    for shift in range(0, 64, 7):
        if not (byte := file.read(1)):
            raise InteropError("the file is cut short within a number")
        number |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return number
    raise InteropError("found a number of over 64 bits; the file is damaged or of another format")
