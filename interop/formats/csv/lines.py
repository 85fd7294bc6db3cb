"""A file's text in blocks of whole lines, and the lines that hold no row."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from interop.errors import InteropError

SEPARATORS = ("\t", ";", "|", ",")
MAX_LINE_BYTES = 1 << 24
QUOTED_NOTHING = '""'
"""How pandas writes a missing value in a table of one column."""

_WRAPPED = re.compile(r'"(?<![^,;\t|\n]")(?:[^"\n]|"")*+\n(?:[^"]|"")*+"(?![^,;\t|\n])')
"""A quoted cell of several lines."""
_LONE_RETURN = re.compile(r"\r(?!\n)")
_COMMENT = re.compile(r"#(?!N/A|\S+[!?]$|.*[,;\t|] *\"?[-+.]?\d)")
"""A row of data can start with `#` too, in an id or a spreadsheet's error."""


@dataclass(frozen=True)
class Dialect:
    """What the user stated. The rest is found in each file."""

    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    header_rows: int = 1
    skip_rows: int = 0
    charset: str | None = None
    blank_rows: str | None = None
    is_ragged: bool = False
    """Whether rows may differ in length."""

    def __post_init__(self) -> None:
        given = {"tab": "\t", "\\t": "\t", "space": " "}.get(self.separator or "", self.separator)
        if given is not None and (len(given.encode()) != 1 or given in '\r\n"'):
            raise InteropError(f"expected one character, tab or space as separator, not {given!r}")
        object.__setattr__(self, "separator", given)


class Block(NamedTuple):
    first: int
    """The number of its first line, counting from 1."""
    size: int
    text: str
    content: bytes
    """The text in UTF-8."""

    def lines(self) -> list[str]:
        """The further lines of a quoted cell are joined to its first."""
        text = self.text
        if '"' in text:
            text = re.sub(r"\r+\n?", "\n", text)
            text = _WRAPPED.sub(lambda cell: cell[0].replace("\n", "\0"), text)
        lines = text.split("\n")[:-1]
        if "\0" in text:  # Comments in their place keep the numbers of the lines below.
            joined = ([line.replace("\0", " "), *"#" * line.count("\0")] for line in lines)
            lines = [line for each in joined for line in each]
        return [line.rstrip("\r") for line in lines] if "\r" in text else lines


def blocks(pieces: Iterable[str]) -> Iterator[Block]:
    """Those that hold more than white space."""
    first = 1
    for text in pieces:
        if "\0" in text:
            raise InteropError("it is not text; save it as CSV")
        text = (text.removeprefix("\ufeff") if first == 1 else text).rstrip("\x1a")
        if "\r" in text and _LONE_RETURN.search(text):
            text = re.sub(r"\r+\n?", "\n", text)
        text += "" if text.endswith("\n") else "\n"
        size = int(np.count_nonzero(np.frombuffer(content := text.encode(), np.uint8) == ord("\n")))
        if len(text) - text.rfind("\n", 0, -1) > MAX_LINE_BYTES:
            raise InteropError(
                f"line {first + size - 1} is over the limit of {MAX_LINE_BYTES >> 20} MiB"
            )
        if not text.isspace():
            yield Block(first, size, text, content)
        first += size


def is_comment(line: str) -> bool:
    return line.startswith("#") and bool(_COMMENT.match(line))


def is_blank(line: str, separators: str) -> bool:
    return not line.strip(f'{separators} \t\xa0"') and line != QUOTED_NOTHING
