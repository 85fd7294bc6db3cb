"""The variable-length integers that protobuf and TorchSharp both write."""


def varint(number: int) -> bytes:
    """Seven bits a byte, lowest first. A negative number is taken modulo 2^64."""
    number &= 2**64 - 1
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)
