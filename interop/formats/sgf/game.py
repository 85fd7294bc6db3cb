"""What the nodes of a game mean: the board, the result, and the stones placed and played."""

import re
import string
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from interop.formats.sgf.collection import BadGame, MainLine, Node
from interop.records.dense import Array

EMPTY, BLACK, WHITE = 0, 1, 2
SETUP = 4
"""Added to a colour, or to EMPTY, for a point that is set and not played."""

MAX_STEPS = 100_000

_LETTERS = string.ascii_letters
_SETUP_PROPERTIES = {"AE": SETUP + EMPTY, "AB": SETUP + BLACK, "AW": SETUP + WHITE}
_SIZE = re.compile(rb"\s*(\d{1,2})\s*(?::\s*(\d{1,2})\s*)?")
_WINNER = re.compile(rb"(?:(b|black)|w|white)\s*(?:\+|$|wins|won)")
_DRAW = re.compile(rb"0(\.0*)?|draw|jigo")
_HANDICAP = b"pd dp pp dd dj pj jd jp".split()
_KOMI = re.compile(rb"[-+]?\d{1,3}([.,]\d+)?")
# Chinese rules count komi in stones, of two points each, and Fox writes it in hundredths.
_KOMI_IN_POINTS: dict[float, float] = {
    **{2.75: 5.5, 3.25: 6.5, 3.75: 7.5},
    **{275: 5.5, 325: 6.5, 350: 7, 375: 7.5, 550: 5.5, 650: 6.5, 700: 7, 750: 7.5},
}
_SUICIDE_RULES = re.compile(rb"sui1|^nz$|new.?zealand|tromp|^goe$|^ing")


class Size(NamedTuple):
    rows: int
    columns: int

    @property
    def points(self) -> int:
        return self.rows * self.columns

    def __str__(self) -> str:
        return f"{self.columns}x{self.rows}"


class Game(NamedTuple):
    size: Size
    result: float | None
    """For Black."""
    komi: float | None
    allows_suicide: bool
    steps: Array
    """[steps, 2]: a colour, perhaps plus SETUP; and a point from the top left, with pass last."""


def size_of(nodes: list[Node]) -> Size:
    root = _opening(nodes)
    if _text(root, "GM") not in (b"", b"1"):
        raise BadGame(f"expected a game of Go, GM[1], found {_shown(root, 'GM')}")
    for name in {"S", "R"} & root.keys():  # What is left of Sz and Re; see `_set_up`.
        raise BadGame(f"expected SZ and RE in capitals, found {_shown(root, name)}")
    match = _SIZE.fullmatch(_text(root, "SZ") or b"19")
    size = match and Size(int(match[2] or match[1]), int(match[1]))
    if not size or not 1 <= min(size) <= max(size) <= len(_LETTERS):
        raise BadGame(
            f"expected a board size from 1 to {len(_LETTERS)}, found {_shown(root, 'SZ')}"
        )
    return size


def interpret(line: MainLine) -> Game:
    size = size_of(nodes := line.nodes)
    points, moves = _points(size), 0
    steps = _unplaced_handicap(nodes, size)
    for node in nodes:
        if len(node) > 1 or not ("B" in node or "W" in node):
            _set_up(steps, node, size, moves + 1)
        for name, colour in (("B", BLACK), ("W", WHITE)):
            if values := node.get(name):
                moves += 1
                point = points.get(values[0].strip())
                if point is None or len(values) > 1:
                    raise BadGame(
                        f"expected one point of a {size} board, found {_shown(node, name)}", moves
                    )
                steps += (colour, point)
    # Information about the game may stand in any node.
    result, rules, komi = (
        next((_text(n, name) for n in nodes if name in n), b"") for name in ("RE", "RU", "KM")
    )
    suicide = bool(_SUICIDE_RULES.search(rules))
    first = np.array(steps, np.int64).reshape(-1, 2)
    every = np.concatenate([first, _later_steps(line.later, size, moves)])
    return Game(size, _result(result), _komi(komi), suicide, every)


def _later_steps(later: Array, size: Size, before: int) -> Array:
    steps = _steps_by_letters(size)[later[:, 0], later[:, 1], later[:, 2]]
    if len(steps) and steps[at := int(steps[:, 1].argmin()), 1] < 0:
        white, column, row = later[at]
        found = f"{'BW'[white]}[{_LETTERS[column]}{_LETTERS[row]}]"
        raise BadGame(f"expected one point of a {size} board, found {found}", before + at + 1)
    return steps


@lru_cache(32)
def _steps_by_letters(size: Size) -> Array:
    """For each move that the scanner can give. The point of one that is off the board is -1."""
    letters, points = [*string.ascii_lowercase, ""], _points(size)
    grid = [[points.get(f"{column}{row}".encode(), -1) for row in letters] for column in letters]
    return np.stack(np.broadcast_arrays(np.array([BLACK, WHITE])[:, None, None], grid), axis=-1)


def _opening(nodes: list[Node]) -> Node:
    """The root, with what editors put in further nodes, up to that of the first move."""
    count = sum(1 for _ in takewhile(lambda node: "B" not in node and "W" not in node, nodes))
    return {name: values for node in nodes[: count + 1][::-1] for name, values in node.items()}


def _unplaced_handicap(nodes: list[Node], size: Size) -> list[int]:
    """The steps that set the stones which `HA` promises, if White starts on an empty board."""
    opening = _opening(nodes)
    stated = _text(opening, "HA")
    count = int(stated) if stated.isdigit() and len(stated) < 4 else 0
    if count < 2 or "W" not in opening or any(opening.get("AB", ())):
        return []
    if size != (19, 19) or count == 3 or count > 9:  # Servers differ on where these go.
        raise BadGame(f"it has {_shown(opening, 'HA')} but no stones; add them with AB")
    stars = _HANDICAP[: count - count % 2] + [b"jj"] * (count % 2)
    return [each for star in stars for each in (SETUP + BLACK, _points(size)[star])]


def spell(size: Size, colour: int, point: int) -> str:
    row, column = divmod(point, size.columns)
    return f"{'B' if colour == BLACK else 'W'}[{_LETTERS[column]}{_LETTERS[row]}]"


@lru_cache(32)
def _points(size: Size) -> dict[bytes, int]:
    points = {
        f"{_LETTERS[column]}{_LETTERS[row]}".encode(): row * size.columns + column
        for row in range(size.rows)
        for column in range(size.columns)
    }
    points |= {b"": size.points, b"pass": size.points} | (
        {b"tt": size.points} if max(size) <= 19 else {}
    )
    # Capitals name further lines only on boards that have run out of small letters.
    return points | (
        {name.upper(): point for name, point in points.items()} if max(size) <= 26 else {}
    )


def _set_up(steps: list[int], node: Node, size: Size, move: int) -> None:
    if "" in node:  # sgfmill drops the small letters of a name, as old versions of SGF ask.
        raise BadGame("a property's name has no capital letter; write B[..], not b[..]", move)
    if move > 1 and "SZ" in node and _text(node, "SZ") != b"%d" % size.rows:
        raise BadGame(f"{_shown(node, 'SZ')} comes after moves on a {size} board", move)
    if "B" in node and "W" in node:
        raise BadGame("one node has moves of both colours, so their order is unknown", move)
    for name, step in _SETUP_PROPERTIES.items():
        for value in filter(None, map(bytes.strip, node.get(name, ()))):
            corners = [_points(size).get(corner, size.points) for corner in value.split(b":")]
            if size.points in corners or len(corners) > 2:
                raise BadGame(
                    f"expected points of a {size} board, found {_shown(node, name)}", move
                )
            rows, columns = zip(*(divmod(corner, size.columns) for corner in corners), strict=True)
            for row in range(min(rows), max(rows) + 1):
                for column in range(min(columns), max(columns) + 1):
                    steps += (step, row * size.columns + column)
            if len(steps) > 2 * MAX_STEPS:
                raise BadGame(f"it sets more than the limit of {MAX_STEPS:,} points", move)


def _result(text: bytes) -> float | None:
    if winner := _WINNER.match(text):
        return 1.0 if winner[1] else -1.0
    return 0.0 if _DRAW.fullmatch(text) else None


def _komi(text: bytes) -> float | None:
    if not _KOMI.fullmatch(text):
        return None
    komi = float(text.replace(b",", b"."))
    return _KOMI_IN_POINTS.get(komi, komi)


def _text(node: Node, name: str) -> bytes:
    return node.get(name, [b""])[0].strip().lower()


def _shown(node: Node, name: str) -> str:
    return f"{name}[{repr(b']['.join(node[name])[:60])[2:-1]}]"
