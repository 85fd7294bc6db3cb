"""NumPy archives."""

from functools import partial

from interop.formats.common.declaration import SUBSET, Form, Format, Match, Verb, compression
from interop.formats.common.probe import Probe, kind_of_columns

_READ_EXAMPLES = Verb("examples.read", (SUBSET,), needs=("wishes",))


def _holds(kind: str, probe: Probe) -> Match | bool:
    if probe.arrays is None:
        return False
    if b', "roles": {' in probe.zip_comment[:40]:
        return kind == "examples" or (kind == "tensors" and Match.LIKELY)
    if kind == "examples":
        return Match.IF_NAMED
    return Match.LIKELY if kind == "tensors" else kind_of_columns(probe.arrays) == kind


def _form(kind: str, *compressions: str) -> Form:
    write = Verb(f"{kind}.write", (compression(*compressions),))
    read = _READ_EXAMPLES if kind == "examples" else Verb(f"{kind}.read")
    return Form(kind, read, write, (".npz",), partial(_holds, kind))


FORMAT = Format(
    __name__,
    "named NumPy arrays",
    _form("records", "deflate", "none"),
    _form("sequences", "deflate", "none"),
    _form("examples", "deflate", "none"),
    _form("tensors", "none", "deflate"),
)
