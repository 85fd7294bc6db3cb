"""One text record, read line by line: slow, tolerant, and able to say what is wrong."""

import re
from typing import NamedTuple

import numpy as np

from interop.formats.leela.board import STONE_PLANES, Board, invalid_shares
from interop.records.dense import Array

RECORD_LINES = STONE_PLANES + 3

_HEX_LINE = re.compile(rb"[0-9a-fA-F]*")
_NUMBER = re.compile(rb"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")


class Record(NamedTuple):
    planes: Array
    policy: Array
    outcome: float


class BadLine(Exception):
    def __init__(self, index: int, cause: str) -> None:
        self.index, self.cause = index, cause


def parse_record(lines: list[bytes], board: Board) -> Record:
    """Read the record at the start of `lines`, which are stripped and not blank."""
    stones = [_plane(index, line, board) for index, line in enumerate(lines[:STONE_PLANES])]
    rest = lines[STONE_PLANES:RECORD_LINES]
    if rest and rest[0] not in (b"0", b"1"):
        raise BadLine(STONE_PLANES, f"expected the side to move, 0 or 1, found {_shown(rest[0])}")
    if len(lines) < RECORD_LINES:
        raise BadLine(
            len(lines) - 1, f"the chunk ends after {len(lines)} of its {RECORD_LINES} lines"
        )
    side, shares, result = rest
    policy = _policy(shares, board)
    if not _NUMBER.fullmatch(result) or abs(float(result)) != 1:
        raise BadLine(RECORD_LINES - 1, f"expected the outcome, 1 or -1, found {_shown(result)}")
    return Record(board.planes(np.array([stones]), np.array([int(side)])), policy, float(result))


def lines_to_skip(lines: list[bytes], board: Board) -> int:
    """How many lines belong to the bad record at the start, even if it lacks one or has one more.

    The next record starts at the first plane after two other lines, since a record ends in three.
    Stray lines just before a whole set of planes are taken on their own.
    """
    kinds = "".join("P" if len(line) == board.line_length else "x" for line in lines)
    bad = re.match(r"x+(?=P{16})|.*?xx(?=P)", kinds)
    return bad.end() if bad else len(lines)


def _plane(index: int, line: bytes, board: Board) -> Array:
    if len(line) != board.line_length or not _HEX_LINE.fullmatch(line):
        raise BadLine(
            index,
            f"expected plane {index} as {board.line_length} hex digits ({board} board), "
            f"found {len(line)} characters: {_shown(line)}",
        )
    if line[-1:] not in b"01":
        raise BadLine(
            index,
            f"the last character of plane {index} is one point, so expected 0 or 1, "
            f"found {_shown(line[-1:])}",
        )
    packed = np.frombuffer(bytes.fromhex(line[:-1].decode()), np.uint8)
    return np.append(np.unpackbits(packed), int(line[-1:]))


def _policy(line: bytes, board: Board) -> Array:
    index, words = STONE_PLANES + 1, line.split()
    if len(words) != board.points + 1:
        raise BadLine(
            index,
            f"expected a policy of {board.points + 1} numbers with spaces between, "
            f"found {len(words)}: {_shown(line)}",
        )
    with np.errstate(over="ignore"):
        policy = np.array([float(w) if _NUMBER.fullmatch(w) else np.nan for w in words], np.float32)
    if (invalid := invalid_shares(policy)).any():
        move = invalid.argmax()
        raise BadLine(
            index, f"expected policy[{move}] to be a share, 0 or more, found {_shown(words[move])}"
        )
    return policy


def _shown(text: bytes) -> str:
    shown = repr(text[:100])[1:]
    return shown if len(shown) <= 100 else f"{shown[:40]}' and more"
