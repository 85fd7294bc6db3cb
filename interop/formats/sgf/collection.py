"""Cutting a stream into games and parsing each, in bounded memory."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from sgfmill import sgf_grammar

from interop.errors import InteropError
from interop.records.dense import Array
from interop.storage.streams import read_up_to
from interop.storage.text import open_text

Node = dict[str, list[bytes]]

MAX_GAME_BYTES = 1 << 24
MAX_TOKENS = 1_000_000
"""The parentheses, nodes, names, values and escapes of one game. Each takes about 150 bytes."""
_SCANNED_BYTES, _SCANNED_MOVES = MAX_TOKENS, 2000

_START = re.compile(rb"\(\s*(?:;|(?=[A-Z]{2}\s*\[))")  # Some leave out the first semicolon.
_STRAY = re.compile(rb";\s*[BW]\[[a-zA-Z]{2}\]|SZ\[\d")
_ROOT = re.compile(rb"\(\s*;\s*(?:AP|CA|FF|GM|SZ)\s*\[")
# Where to go on after a malformed game. Some files start with information about the game.
_NEXT_ROOT = re.compile(rb"\(\s*+;?\s*+(?:AP|CA|FF|GM|SZ|EV|GN|DT|PB|PW|RE|KM|TE)\s*\[")
_TOKEN = rb"\s*+(?:(?:\[|\\.)[^\\\]]*+\]?+|[A-Za-z]{1,64}+|[;()])"
_FIRST_MOVE = re.compile(rb";\s*[BW]\s*\[")
_CHARSET = re.compile(rb"(?<![A-Z])CA\s*\[\s*([-\w]{1,40})\s*\]")
_SPELLED_NEWLINES = re.compile(rb"(?<=[\];\n])(?:\\[rn])+")  # As Fox writes between properties.
_AFTER_VALUE = rb"\s*+(?:[\[)]|[;(\s]*+[A-Za-z]++\s*+\[|[;(][;(\s]*+\))"
_REST_OF_VALUE = rb"(?:[^\[\]]|(?<![A-Z\]])\[)*+\]"
_HALF_CHARACTER = re.compile(
    rb"[\x81-\xfe](?:\](?!%b)(?=%b)|\\(?=\]%b)(?!\]%b))" % ((_AFTER_VALUE, _REST_OF_VALUE) * 2)
)
"""A bracket where no value can end, or a backslash before one where it must."""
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


class MainLine(NamedTuple):
    """A game along the first branch of every fork."""

    nodes: list[Node]
    later: Array = np.empty((0, 3), np.uint8)
    """The moves after those nodes, as `scanner.scan` gives them."""

    @property
    def moves(self) -> int:
        return sum("B" in node or "W" in node for node in self.nodes) + len(self.later)


class _Ascii(io.RawIOBase):
    """Only ASCII matters to us, so every other character becomes one question mark."""

    def __init__(self, text: io.TextIOWrapper) -> None:
        self._text = text

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._text.read(len(buffer)).encode("ascii", "replace")
        buffer[: len(data)] = data
        return len(data)


def main_lines(file: io.BufferedReader, charset: str | None) -> Iterator[MainLine | BadGame]:
    head = file.peek()
    if not (charset or b"\0" in head[:16]):  # SGF is bytes, and each game names its own set.
        yield from _main_lines(file)
        return
    text = open_text(file, head, charset)
    try:
        yield from _main_lines(io.BufferedReader(_Ascii(text)))
    finally:
        with suppress(ValueError):  # The file is its opener's, who may have closed it.
            text.detach()


def _main_lines(file: io.BufferedReader) -> Iterator[MainLine | BadGame]:
    data, at, ended, cut, games = b"", 0, False, None, 0
    searched = [0] * 3  # The farthest that malformed games were followed, in order.
    while True:
        if not ended and len(data) - at < MAX_GAME_BYTES:
            buffer, cut = read_up_to(file, 2 * MAX_GAME_BYTES, data[at:])
            data, at, ended = bytes(buffer), 0, len(buffer) < 2 * MAX_GAME_BYTES
            searched = [0] * 3
        start = _START.search(data, at)
        if stray := _STRAY.search(data, at, start.start() if start else len(data)):
            # The variations of a game that lost its root would pass for games on an empty board.
            games, at = games + 1, _next_root(data, stray.end())
            if start or games > 1:
                yield BadGame(f"{stray[0].decode()!r} stands outside the parentheses of a game")
                continue
            raise InteropError("found no game in it, as it lacks the opening parenthesis")
        if not start and ended:
            break
        if not start or (not ended and len(data) - start.start() < MAX_GAME_BYTES):
            at = start.start() if start else len(data) - 1
            continue
        games += 1
        # Where three games have found no end, the next get only the text before another root.
        bound = _next_root(data, start.end()) if start.start() < searched[0] else len(data)
        game, at = _parse(data, start.start(), bound)
        if isinstance(game, BadGame):
            searched, at = sorted([*searched, at])[1:], _next_root(data, start.end())
        if not (cut and at == len(data) and isinstance(game, BadGame)):
            yield game
    if cut:
        raise cut
    if not games:
        raise InteropError("found no game in it")


def _next_root(data: bytes, at: int) -> int:
    return following.start() if (following := _NEXT_ROOT.search(data, at)) else len(data)


def _parse(data: bytes, start: int, bound: int) -> tuple[MainLine | BadGame, int]:
    """A game's main line and its end; or what is wrong, and how far the parser looked.

    A game that is never closed would swallow all those after it as variations. So the parser sees
    a short stretch first, and a longer one only while no run of other games is in sight.
    """
    if (end := _scan(data, start, min(bound, start + _SCANNED_BYTES))[0]) > 0:
        with suppress(ValueError):  # Its character set may yet put the end elsewhere.
            line, length = _parse_first(data[start:end])
            return line, start + length
    size = 1 << 15
    while True:
        stretch = data[start : (end := min(start + size, bound))]
        try:
            line, length = _parse_first(stretch)
            return line, start + length
        except BadGame as bad:
            return bad, end
        except ValueError as error:
            cause = f"it is not well-formed SGF: {error}"
        if end == bound or len(_ROOT.findall(stretch)) > 3:
            return BadGame(cause), end
        if size >= MAX_GAME_BYTES:
            return BadGame(f"{cause}, within the limit of {MAX_GAME_BYTES >> 20} MiB a game"), end
        size = min(4 * size, MAX_GAME_BYTES)


def _parse_first(stretch: bytes) -> tuple[MainLine, int]:
    move = _FIRST_MOVE.search(stretch)
    declared = _CHARSET.search(stretch, 0, move.start() if move else len(stretch))
    if charset := declared and _unsafe_charset(declared[1].decode()):
        text = stretch.decode(charset, "surrogateescape")
        line, end = _line(text.encode("ascii", "replace"))
        return line, len(text[:end].encode(charset, "surrogateescape"))
    return _line(stretch if declared or stretch.isascii() else _HALF_CHARACTER.sub(b"??", stretch))


def _line(text: bytes) -> tuple[MainLine, int]:
    if b"\\" in text:
        text = _SPELLED_NEWLINES.sub(lambda found: b" " * len(found[0]), text)
    if re.match(rb"\(\s*;", text):
        return _strict_line(text)
    line, end = _strict_line(b"(;" + text[1:])
    return line, end - 1


def _strict_line(text: bytes) -> tuple[MainLine, int]:
    end, opening, later = _scan(text, 0, _SCANNED_BYTES)
    if end > 0:
        return MainLine(_nodes(text[:opening] + b")")[0], later), end
    most = len(text) > MAX_TOKENS and re.match(rb"(?s:%b){%d}+" % (_TOKEN, MAX_TOKENS), text)
    try:
        nodes, end = _nodes(text[: most.end()] if most else text)
    except ValueError:
        if most:
            raise BadGame(f"it has no end within the limit of {MAX_TOKENS:,} tokens") from None
        raise
    return MainLine(nodes), end


def _nodes(text: bytes) -> tuple[list[Node], int]:
    # sgfmill's public functions do not say where a game ends, nor go on after a bad one.
    tree, end = sgf_grammar._parse_sgf_game(text, 0)
    return list(sgf_grammar.main_sequence_iter(tree)), end


def _scan(text: bytes, start: int, bound: int) -> tuple[int, int, Array]:
    from interop.formats.sgf.scanner import scan

    moves = np.empty((_SCANNED_MOVES, 3), np.uint8)
    end, opening, count = scan(np.frombuffer(text, np.uint8)[:bound], start, moves)
    return end, opening, moves[:count]


def _unsafe_charset(name: str) -> str | None:
    with suppress(LookupError):
        return _UNSAFE_CHARSETS.get(codecs.lookup(name).name)
    return None
