"""Leela Zero's training chunks, text or binary, and its networks, for any odd board size."""

import re
from collections import Counter

from interop.formats.common.declaration import SKIP_BAD, Form, Format, Match, Option, Shape, Verb
from interop.formats.common.probe import Probe

MARK = b"\1\0\0\0"
"""Each binary record starts with it."""
SIDES = range(3, 100, 2)

_SAMPLE_BYTES = 12_000  # Four plane lines of the largest board.
_NET = rb"\d[ \r]*\n *(?:[-+]?[\d.]{1,60}(?:[eE][-+]?\d+)? +){8}"  # A version, and a kernel.
_PLANE_LINE = re.compile(rb"[\r\n][ \t]*([0-9a-fA-F]{2,}[01])[ \t]*(?=[\r\n])")


def side_of_text(head: bytes) -> int | None:
    """That of the board which most of the plane lines fit, if there are a few."""
    lengths = Counter(map(len, _PLANE_LINE.findall(b"\n" + head[:_SAMPLE_BYTES])))
    usual = [length for length, lines in lengths.most_common(1) if lines >= 4]
    return next((side for side in SIDES if side**2 // 4 + 1 in usual), None)


def _recognise(probe: Probe) -> Match | bool:
    if not probe.head.startswith(MARK):
        is_named = probe.ends(".gz") and probe.starts(rb"\s*[0-9a-fA-F]{21}")
        return side_of_text(probe.head) is not None or (is_named and Match.LIKELY)
    sizes = (6 * side**2 + 10 for side in SIDES)  # Those of a record.
    fits = any(len(probe.head) == size or probe.head.startswith(MARK, size) for size in sizes)
    return Match.LIKELY if fits or probe.ends(".gz") else False


FORMAT = Format(
    __name__,
    "Leela Zero's chunks and networks",
    Form(
        "records",
        Verb("reader.read", (SKIP_BAD,)),
        Verb(
            "writer.write",
            (
                Option("binary", bool, False, "Write binary chunks."),
                Option(
                    "compression", str, None, "By default, by the name.", choices=("gzip", "none")
                ),
                Option("shard_size", int, None, "Records in a chunk of several: 8,192 by default."),
            ),
        ),
        (".gz", ".tar", ".tgz"),
        _recognise,
        Shape.EITHER,
        is_packable=True,
    ),
    Form(
        "model",
        Verb("net_reader.read"),
        Verb("net_writer.write"),
        (".txt.gz", ".txt"),
        lambda probe: probe.starts(_NET),
        is_packable=True,
    ),
)
