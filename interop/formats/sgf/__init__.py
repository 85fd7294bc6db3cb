"""SGF games of Go, replayed into one record per move. Read only."""

import re

from interop.formats.common.declaration import (
    CHARSET,
    SKIP_BAD,
    Form,
    Format,
    Match,
    Option,
    Verb,
    unzipped,
)
from interop.formats.common.probe import Probe

START = re.compile(
    rb"[^\0]{0,1000}?(?<!\S)(?:\xef\xbb\xbf)?\(\s*(?:;\s*[A-Z][A-Za-z]*\s*|[A-Z]{2})\["
)
_OPTIONS = (
    SKIP_BAD,
    Option("board_size", int, None, "Read only games of this size."),
    Option("komi", bool, False, "Add a column with each game's komi."),
    CHARSET,
)


def _recognise(probe: Probe) -> Match | bool:
    """Any text may come before the first game, so another format's signature goes first."""
    is_named = unzipped(probe.name).endswith((".sgf", ".sgfs"))
    return Match.LIKELY if START.match(probe.head) or is_named else False


FORMAT = Format(
    __name__,
    "games of Go",
    Form(
        "records",
        Verb("reader.read", _OPTIONS, needs=("encoding",)),
        suffixes=(".sgf", ".sgfs", ".zip", ".gz", ".tar", ".tgz"),
        recognise=_recognise,
        is_packable=True,
        read_apart=Verb("reader.read_apart", _OPTIONS, needs=("encoding",)),
    ),
)
