"""The rules of Go, compiled: captures, simple ko and suicide."""

import numba
import numpy as np
from numpy.typing import NDArray

from interop.formats.sgf.game import BLACK, EMPTY, SETUP, WHITE
from interop.kernels import Bytes, helper, kernel, readable

Indices = NDArray[np.int64]

LEGAL, OCCUPIED, KO, SUICIDE = range(4)
CAPTURE = 4
"""In `marks`, a point where the mover would capture. 1, 2 and 3 are a stone's liberties."""

_NONE = -1
_STONES, _SEEN = 0, 1  # The rows of the scratch array.


@helper
def _chain(
    board: Bytes, around: Indices, start: int, scratch: Indices, enough: int
) -> tuple[int, int]:
    """The liberties of the chain at `start`, up to `enough`, and how many stones were listed."""
    stones, seen = scratch[_STONES], scratch[_SEEN]
    seen[-1] += 1  # The last cell counts the searches, so that `seen` never needs clearing.
    stones[0], seen[start] = start, seen[-1]
    liberties, listed, visited = 0, 1, 0
    while visited < listed and liberties < enough:
        for point in around[stones[visited]]:
            if point != _NONE and seen[point] != seen[-1]:
                seen[point] = seen[-1]
                liberties += board[point] == EMPTY
                if board[point] == board[start]:
                    stones[listed] = point
                    listed += 1
        visited += 1
    return liberties, listed


@helper
def _remove_if_dead(board: Bytes, around: Indices, start: int, scratch: Indices) -> int:
    liberties, listed = _chain(board, around, start, scratch, 1)
    if liberties:
        return 0
    for stone in scratch[_STONES, :listed]:
        board[stone] = EMPTY
    return listed


@helper
def _mark(
    board: Bytes, around: Indices, mover: int, banned: int, scratch: Indices, marks: Bytes
) -> None:
    marks[:] = 0
    for point in range(len(board)):
        if board[point] != EMPTY and not marks[point]:
            liberties, listed = _chain(board, around, point, scratch, len(board))
            for stone in scratch[_STONES, :listed]:
                marks[stone] = min(liberties, 3)
                for other in around[stone]:
                    last = liberties == 1 and other != _NONE and board[other] == EMPTY
                    if last and board[point] != mover and other != banned:
                        marks[other] = CAPTURE


@kernel(
    (
        readable(numba.int64, 2),
        readable(numba.int64, 2),
        numba.boolean,
        numba.int64[:, ::1],
        numba.uint8[:, ::1],
        numba.uint8[:, ::1],
    )
)
def replay(
    steps: Indices,
    around: Indices,
    allows_suicide: bool,
    scratch: Indices,
    boards: Bytes,
    marks: Bytes,
) -> tuple[int, int]:
    """Fill `boards`, which start empty, with the position before each move; and `marks`, if any.

    `around` lists each point's neighbours. Returns the moves played, and why the next is illegal.
    """
    points, move, ko_point, ko_colour = boards.shape[1], 0, _NONE, EMPTY
    for step in range(len(steps)):
        colour, point = steps[step, 0], steps[step, 1]
        if colour >= SETUP:
            boards[move, point], ko_point = colour - SETUP, _NONE
            continue
        banned = ko_point if colour == ko_colour else _NONE
        if len(marks):
            _mark(boards[move], around, colour, banned, scratch, marks[move])
        board = boards[move + 1]
        for each in range(points):
            board[each] = boards[move, each]
        ko_point, ko_colour = _NONE, BLACK + WHITE - colour
        if point < points:
            if board[point] != EMPTY or point == banned:
                return move, OCCUPIED if board[point] != EMPTY else KO
            board[point], captured = colour, 0
            for other in around[point]:
                if other != _NONE and board[other] == ko_colour:
                    removed = _remove_if_dead(board, around, other, scratch)
                    captured, ko_point = captured + removed, other if removed else ko_point
            if captured != 1 or _chain(board, around, point, scratch, 2) != (1, 1):
                ko_point = _NONE
            lost = 0 if captured else _remove_if_dead(board, around, point, scratch)
            if lost and not (allows_suicide and lost > 1):
                return move, SUICIDE
        move += 1
    return move, LEGAL
