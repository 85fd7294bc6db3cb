"""The rules of Go, compiled: captures, simple ko and suicide."""

import numpy as np
from numpy.typing import NDArray

from interop.formats.sgf.game import BLACK, EMPTY, SETUP, WHITE
from interop.kernels import Bytes, helper, kernel

Indices = NDArray[np.int64]

LEGAL, OCCUPIED, KO, SUICIDE = range(4)
CAPTURE = 4
"""In `marks`, a point where the mover would capture. 1, 2 and 3 are a stone's liberties."""

_NONE = -1


@helper
def _chain(
    board: Bytes, around: Indices, start: int, stones: Indices, seen: Indices, enough: int
) -> tuple[int, int]:
    """The liberties of the chain at `start`, up to `enough`, and how many `stones` were listed."""
    search = seen[len(board)] + 1  # The last cell counts them, so that `seen` needs no clearing.
    stones[0], seen[start], seen[len(board)] = start, search, search
    liberties, listed, side = 0, 1, 0
    while side < 4 * listed and (side & 3 or liberties < enough):
        point = around[stones[side >> 2], side & 3]
        if point != _NONE and seen[point] != search:
            seen[point] = search
            liberties += board[point] == EMPTY
            if board[point] == board[start]:
                stones[listed] = point
                listed += 1
        side += 1
    return liberties, listed


@kernel
def mark(
    boards: Bytes,
    around: Indices,
    movers: Indices,
    banned: Indices,
    stones: Indices,
    seen: Indices,
    marks: Bytes,
) -> None:
    """Fill `marks`, which start as 0, for the position before each move."""
    for move in range(len(marks)):
        board, marked = boards[move], marks[move]
        for point in range(len(board)):
            if board[point] != EMPTY and not marked[point]:
                liberties, listed = _chain(board, around, point, stones, seen, len(board))
                for stone in stones[:listed]:
                    marked[stone] = min(liberties, 3)
                    for other in around[stone]:
                        last = liberties == 1 and other != _NONE and board[other] == EMPTY
                        if last and board[point] != movers[move] and other != banned[move]:
                            marked[other] = CAPTURE


@kernel
def replay(
    steps: Indices,
    around: Indices,
    allows_suicide: bool,
    stones: Indices,
    seen: Indices,
    boards: Bytes,
    banned: Indices,
) -> tuple[int, int]:
    """Fill `boards`, which start empty, with the position before each move; and its `banned` ko.

    `around` lists each point's neighbours. Returns the moves played, and why the next is illegal.
    """
    points, move, ko_point, ko_colour = boards.shape[1], 0, _NONE, EMPTY
    for step in range(len(steps)):
        colour, point = steps[step, 0], steps[step, 1]
        before = boards[move]
        if colour >= SETUP:
            before[point], ko_point = colour - SETUP, _NONE
            continue
        banned[move], board = ko_point if colour == ko_colour else _NONE, boards[move + 1]
        for each in range(points):
            board[each] = before[each]
        ko_point, ko_colour = _NONE, BLACK + WHITE - colour
        if point < points:
            if board[point] != EMPTY or point == banned[move]:
                return move, OCCUPIED if board[point] != EMPTY else KO
            board[point], captured = colour, 0
            for side in range(5):  # The opponent's chains around the stone, and then its own.
                start = around[point, side] if side < 4 else point
                if start == _NONE or (side < 4 and board[start] != ko_colour):
                    continue
                liberties, listed = _chain(board, around, start, stones, seen, 2)
                if side == 4 and not liberties and not (allows_suicide and listed > 1):
                    return move, SUICIDE
                if side == 4 and (captured != 1 or liberties != 1 or listed != 1):
                    ko_point = _NONE
                if not liberties:
                    for index in range(listed):
                        board[stones[index]] = EMPTY
                    if side < 4:
                        captured, ko_point = captured + listed, start
        move += 1
    return move, LEGAL
