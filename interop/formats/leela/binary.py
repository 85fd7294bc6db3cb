"""Binary ("v2") chunks: records of a fixed size, each starting with the number 1."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from interop.errors import InteropError
from interop.formats.leela.board import (
    BOARDS,
    STONE_PLANES,
    USUAL_BOARD,
    Board,
    Fault,
    invalid_shares,
)
from interop.records.dense import Array

MARK = b"\1\0\0\0"


def record_type(board: Board) -> np.dtype[Any]:
    return np.dtype(
        [
            ("mark", "<i4"),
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


def decode(file: io.BufferedReader, board: Board) -> Iterator[pa.RecordBatch | Fault]:
    dtype, passed = record_type(board), 0
    while True:
        data, cut = _read(file, board.layout.batch_rows * dtype.itemsize)
        records = np.frombuffer(data, dtype, len(data) // dtype.itemsize)
        unmarked = records["mark"] != 1
        if (twice := unmarked[:-1] & unmarked[1:]).any():
            raise InteropError(
                f"from record {passed + twice.argmax()} on, records do not start every "
                f"{dtype.itemsize} bytes ({board} board); bytes were lost or added"
            )
        bad = unmarked | invalid_shares(records["policy"]).any(axis=1)
        bad |= (records["white_to_move"] > 1) | (records["won"] > 1)
        for index in np.flatnonzero(bad).tolist():
            yield Fault(passed + index, _cause(records[index]))
        yield _batch(records[~bad], board)
        passed += len(records)
        if cut:
            raise cut
        if spare := len(data) % dtype.itemsize:
            yield Fault(passed, f"the chunk ends after {spare} of its {dtype.itemsize} bytes")
        if len(records) < board.layout.batch_rows:
            return


def encode(planes: Array, policy: Array, outcome: Array, board: Board) -> bytes:
    records = np.empty(len(planes), record_type(board))
    records["mark"] = 1
    records["policy"] = policy
    records["stones"] = np.packbits(planes[:, :STONE_PLANES].reshape(len(planes), -1), axis=1)
    records["white_to_move"] = planes[:, -1, 0]
    records["won"] = outcome > 0
    return records.tobytes()


def _read(file: io.BufferedReader, size: int) -> tuple[bytearray, EOFError | None]:
    data = bytearray()
    try:
        while piece := file.read1(min(size - len(data), 1 << 18)):
            data += piece
    except EOFError as cut:
        return data, cut
    return data, None


def _batch(records: Array, board: Board) -> pa.RecordBatch:
    stones = np.unpackbits(records["stones"], axis=1).reshape(-1, STONE_PLANES, board.points)
    bits = np.packbits(board.planes(stones, records["white_to_move"]), bitorder="little")
    return board.batch(bits, records["policy"].copy(), records["won"] * np.float32(2) - 1)


def _cause(record: Any) -> str:
    if record["mark"] != 1:
        return f"expected it to start with the number 1, found {record['mark']}"
    if (invalid := invalid_shares(record["policy"])).any():
        move = invalid.argmax()
        return f"expected policy[{move}] to be a share, 0 or more, found {record['policy'][move]}"
    if record["white_to_move"] > 1:
        return f"expected the side to move, 0 or 1, found {record['white_to_move']}"
    return f"expected the outcome, 0 or 1, found {record['won']}"
