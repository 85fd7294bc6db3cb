"""Binary ("v2") chunks: records of a fixed size, each starting with the number 1."""

import io
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from interop.formats.common.chunks import Checks, Decoded, decode_fixed
from interop.formats.leela import MARK
from interop.formats.leela.board import (
    BOARDS,
    STONE_PLANES,
    USUAL_BOARD,
    Board,
    invalid_shares,
)
from interop.records.dense import Array


def record_type(board: Board) -> np.dtype[Any]:
    return np.dtype(
        [
            ("version", "<i4"),
            ("policy", "<f4", board.points + 1),
            ("stones", "u1", STONE_PLANES * board.points // 8),
            ("white_to_move", "u1"),
            ("won", "u1"),
        ]
    )


def board_of(head: bytes) -> Board:
    """The board whose record size best explains where the marks and the end of `head` lie."""

    def fit(board: Board) -> tuple[float, bool, bool]:
        size = record_type(board).itemsize
        ends = range(size, len(head) + 1, size)
        sound = [
            max(head[end - 2 : end]) <= 1 and MARK.startswith(head[end : end + 4]) for end in ends
        ]
        whole = len(head) % size == 0
        return sum(sound) / max(len(sound), 1), whole, board is USUAL_BOARD

    return max(BOARDS.values(), key=fit)


def decode(file: io.BufferedReader, board: Board) -> Decoded:
    return decode_fixed(file, record_type(board), 1, _checks, partial(_batch, board))


def encode(planes: Array, policy: Array, outcome: Array, board: Board) -> bytes:
    records = np.empty(len(planes), record_type(board))
    records["version"] = 1
    records["policy"] = policy
    records["stones"] = np.packbits(planes[:, :STONE_PLANES].reshape(len(planes), -1), axis=1)
    records["white_to_move"] = planes[:, -1, 0]
    records["won"] = outcome > 0
    return records.tobytes()


def _batch(board: Board, records: Array) -> pa.RecordBatch:
    stones = np.unpackbits(records["stones"], axis=1).reshape(-1, STONE_PLANES, board.points)
    bits = np.packbits(board.planes(stones, records["white_to_move"]), bitorder="little")
    return board.batch(bits, records["policy"].copy(), records["won"] * np.float32(2) - 1)


def _checks(records: Array) -> Checks:
    policy, side, won = records["policy"], records["white_to_move"], records["won"]
    invalid = invalid_shares(policy)

    def bad_share(row: int) -> str:
        move = invalid[row].argmax()
        return f"expected policy[{move}] to be a share, 0 or more, found {policy[row, move]}"

    return [
        (invalid.any(axis=1), bad_share),
        (side > 1, lambda row: f"expected the side to move, 0 or 1, found {side[row]}"),
        (won > 1, lambda row: f"expected the outcome, 0 or 1, found {won[row]}"),
    ]
