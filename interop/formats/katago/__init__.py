"""KataGo's training rows and networks."""

from interop.formats.common.declaration import SKIP_BAD, Form, Format, Option, Shape, Verb
from interop.formats.common.probe import Probe

PLANES, INPUTS = "binaryInputNCHWPacked", "globalInputNC"
POLICIES, TARGETS = "policyTargetsNCMove", "globalTargetsNC"

_NET = rb"\S{1,200}\s+(?:\d+\s+){3}(?:[-+.\deE]+\s+){0,32}\S*trunk\s"
_BOARD_SIZE = Option("board_size", int, 19, "The side of the board that it is to play on.")


def _recognise(probe: Probe) -> bool:
    """Within an archive there is no list of members, so the first one's name must do."""
    first = any(name.encode() in probe.head[:100] for name in (PLANES, INPUTS, POLICIES, TARGETS))
    return probe.is_zip and (first or probe.has(PLANES) or probe.has(f"{PLANES}.npy"))


FORMAT = Format(
    __name__,
    "KataGo's training rows and networks",
    Form(
        "records",
        Verb("reader.read", (SKIP_BAD,)),
        Verb(
            "writer.write",
            (Option("shard_size", int, None, "Rows in a file of several: 8,192 by default."),),
        ),
        suffixes=(".npz", ".gz", ".tar", ".tgz"),
        recognise=_recognise,
        shape=Shape.EITHER,
        is_packable=True,
    ),
    Form(
        "model",
        Verb("net.read", (_BOARD_SIZE,)),
        suffixes=(".bin.gz",),
        recognise=lambda probe: probe.starts(_NET),
        is_packable=True,
    ),
)
