"""The `.examples` files of alpha-zero-general. Read only."""

from interop.formats.common.declaration import Form, Format, Verb
from interop.formats.common.probe import Probe


def _recognise(probe: Probe) -> bool:
    """A pickle of a list, whose first item is a deque unless somebody has rearranged it."""
    is_list = probe.starts(rb"\x80(?:\x03|[\4\5]\x95.{8})\]")
    return is_list and (probe.ends(".examples") or probe.starts(rb".{5,32}collections.{1,3}deque"))


FORMAT = Format(
    __name__,
    "alpha-zero-general's examples",
    Form("records", Verb("records.read"), suffixes=(".examples",), recognise=_recognise),
)
