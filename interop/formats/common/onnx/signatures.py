"""How ONNX's messages start. They have no signature, so their first fields are followed."""

import os
from contextlib import suppress

from interop.errors import InteropError
from interop.formats.common.probe import Probe
from interop.formats.common.varints import read_varint

_NUMBERS, _TEXTS, _GRAPH = b"\x08\x28", b"\x12\x1a\x22\x32\x42\x72", b"\x3a"


def starts_like_a_model(probe: Probe) -> bool:
    """Whether a ModelProto's fields lead to its graph. A TensorProto's second is a number."""
    if not (probe.place and probe.head and probe.head[:1] in _NUMBERS + _TEXTS + _GRAPH):
        return False
    with suppress(InteropError), probe.place.open("rb") as file:
        for _ in range(64):
            if not (tag := file.read(1)) or tag not in _NUMBERS + _TEXTS + _GRAPH:
                break
            value = read_varint(file)
            if tag == _GRAPH:
                return file.read(1) in (b"\x0a", b"\x12")  # Its first node, or else its name.
            if tag in _TEXTS:
                file.seek(min(value, 1 << 40), os.SEEK_CUR)
    return False


def starts_like_a_tensor(probe: Probe) -> bool:
    """Its sizes, one by one or packed, and then its type."""
    packed = probe.starts(rb"\x0a.") and probe.head[2 + probe.head[1] :].startswith(b"\x10")
    return packed or probe.starts(rb"(?:\x08[\x80-\xff]*[\0-\x7f])*\x10")
