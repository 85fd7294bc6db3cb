"""NumPy archives."""

from functools import partial

from interop.formats.common.declaration import Form, Format, Match, Verb, compression
from interop.formats.common.probe import Probe, kind_of_columns


def _holds(kind: str, probe: Probe) -> Match | bool:
    if probe.arrays is None:
        return False
    return Match.LIKELY if kind == "tensors" else kind_of_columns(probe.arrays) == kind


def _form(kind: str, *compressions: str) -> Form:
    write = Verb(f"{kind}.write", (compression(*compressions),))
    return Form(kind, Verb(f"{kind}.read"), write, (".npz",), partial(_holds, kind))


FORMAT = Format(
    __name__,
    "named NumPy arrays",
    _form("records", "deflate", "none"),
    _form("sequences", "deflate", "none"),
    _form("tensors", "none", "deflate"),
)
