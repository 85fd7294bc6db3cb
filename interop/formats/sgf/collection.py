"""Cutting a stream into games and parsing each with sgfmill, in bounded memory."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import suppress

from sgfmill import sgf_grammar

from interop.errors import InteropError
from interop.formats.streams import read_up_to

Node = dict[str, list[bytes]]

MAX_GAME_BYTES = 1 << 24

_START = re.compile(rb"\(\s*;")
_ROOT = re.compile(rb"\(\s*;\s*(?:AP|CA|FF|GM|SZ)\s*\[")
# Where to go on after a malformed game. Some files start with information about the game.
_NEXT_ROOT = re.compile(rb"\(\s*;\s*(?:AP|CA|FF|GM|SZ|EV|GN|DT|PB|PW|RE|KM)\s*\[")
_FIRST_MOVE = re.compile(rb";\s*[BW]\s*\[")
_CHARSET = re.compile(rb"(?<![A-Z])CA\s*\[\s*([-\w]{1,40})\s*\]")
_HALF_CHARACTER = re.compile(rb"[\x81-\xfe]\\\]")
# The character sets in which "\" or "]" can be half of a character, each as its widest superset.
_UNSAFE_CHARSETS = {
    **dict.fromkeys(["shift_jis", "cp932"], "cp932"),
    **dict.fromkeys(["gb2312", "gbk", "gb18030"], "gb18030"),
    **dict.fromkeys(["big5", "cp950", "big5hkscs"], "big5hkscs"),
    "johab": "johab",
}


class BadGame(Exception):
    def __init__(self, cause: str, move: int | None = None) -> None:
        self.cause, self.move = cause, move


def main_lines(file: io.BufferedReader) -> Iterator[list[Node] | BadGame]:
    """The nodes of each game, along the first branch of every fork."""
    data, at, ended, cut, games = b"", 0, False, None, 0
    while True:
        if not ended and len(data) - at < MAX_GAME_BYTES:
            buffer, cut = read_up_to(file, 2 * MAX_GAME_BYTES, data[at:])
            data, at, ended = bytes(buffer), 0, len(buffer) < 2 * MAX_GAME_BYTES
        start = _START.search(data, at)
        if not start and ended:
            break
        if not start or (not ended and len(data) - start.start() < MAX_GAME_BYTES):
            at = start.start() if start else len(data) - 1
            continue
        games += 1
        try:
            nodes, at = _parse(data, start.start())
            yield nodes
        except ValueError as error:
            following = _NEXT_ROOT.search(data, start.end())
            at = following.start() if following else len(data)
            if following or not cut:
                yield BadGame(f"it is not well-formed SGF: {error}")
    if cut:
        raise cut
    if not games:
        utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        raise InteropError(
            "it is UTF-16 text; save it as UTF-8" if utf16 else "found no game in it"
        )


def _parse(data: bytes, start: int) -> tuple[list[Node], int]:
    """A game's main line and its end.

    A game that is never closed would swallow all those after it as variations. So the parser sees
    a short stretch first, and a longer one only while no run of other games is in sight.
    """
    size = 1 << 15
    while True:
        stretch = data[start : start + size]
        try:
            tree, length = _parse_first(stretch)
            return list(sgf_grammar.main_sequence_iter(tree)), start + length
        except ValueError:
            if size >= min(MAX_GAME_BYTES, len(data) - start) or len(_ROOT.findall(stretch)) > 3:
                raise
            size = min(4 * size, MAX_GAME_BYTES)


def _parse_first(stretch: bytes) -> tuple[object, int]:
    # sgfmill's public functions do not say where a game ends, nor go on after a bad one.
    parse = sgf_grammar._parse_sgf_game
    move = _FIRST_MOVE.search(stretch)
    declared = _CHARSET.search(stretch, 0, move.start() if move else len(stretch))
    if charset := declared and _unsafe_charset(declared[1].decode()):
        # Only ASCII matters to us, so every other character becomes one question mark.
        text = stretch.decode(charset, "surrogateescape")
        tree, end = parse(text.encode("ascii", "replace"), 0)
        return tree, len(text[:end].encode(charset, "surrogateescape"))
    tree, end = parse(stretch, 0)
    if not declared and _HALF_CHARACTER.search(stretch, 0, end):
        _require_utf8(stretch[:end])
    return tree, end


def _unsafe_charset(name: str) -> str | None:
    with suppress(LookupError):
        return _UNSAFE_CHARSETS.get(codecs.lookup(name).name)
    return None


def _require_utf8(game: bytes) -> None:
    try:
        game.decode()
    except UnicodeDecodeError:
        raise ValueError(
            "a backslash may be half of a character; name the character set, as in CA[Shift_JIS]"
        ) from None
