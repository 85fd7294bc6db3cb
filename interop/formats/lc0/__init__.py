"""Leela Chess Zero's chunks and networks."""

from interop.formats.common.declaration import SKIP_BAD, Form, Format, Match, Option, Shape, Verb
from interop.formats.common.probe import Probe

NET_MARK = b"\x0d\xc0\x01\0\0"
_RECORD_BYTES = {3: 8276, 4: 8292, 5: 8308, 6: 8356, 7: 8396}


def _recognise(probe: Probe) -> Match | bool:
    """Each record starts with its version, which alone is a weak sign."""
    version = probe.head[:4]
    size = len(probe.head) >= 8 and _RECORD_BYTES.get(int.from_bytes(version, "little"))
    if size and (len(probe.head) == size or probe.head.startswith(version, size)):
        return True
    return Match.LIKELY if size and probe.ends(".gz") else False


FORMAT = Format(
    __name__,
    "Leela Chess Zero's chunks and networks",
    Form(
        "records",
        Verb("reader.read", (SKIP_BAD,)),
        Verb(
            "writer.write",
            (Option("shard_size", int, None, "Records in a chunk of several: a game by default."),),
        ),
        suffixes=(".gz", ".tar", ".tgz"),
        recognise=_recognise,
        shape=Shape.EITHER,
        is_packable=True,
    ),
    Form(
        "model",
        Verb("net.read"),
        suffixes=(".pb.gz",),
        recognise=lambda probe: probe.head.startswith(NET_MARK),
        is_packable=True,
    ),
)
