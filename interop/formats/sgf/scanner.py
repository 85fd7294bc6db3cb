"""The compiled reader of a game's plain moves, which are most of any game.

It refuses whatever else could bear on the records. sgfmill then parses the whole game.
"""

import numba
import numpy as np
from numpy.typing import NDArray

from interop.kernels import Bytes, kernel, readable
from interop.kernels.access import load8

REFUSED = -1
PASS = 26
"""In place of both letters of an empty move."""

_OPEN, _CLOSE, _NODE, _VALUE, _END, _ESCAPE, _A, _B, _W, _Z, _SMALL_A = b"();[]\\ABWZa"
_SPACE, _TAB, _CR = b" \t\r"
_MEANINGFUL = tuple(
    int.from_bytes(name) for name in (b"AB", b"AW", b"AE", b"SZ", b"RE", b"RU", b"KM")
)
_LONGEST_NAME = 7


@kernel((readable(numba.uint8), numba.int64, numba.uint8[:, ::1]))
def scan(text: Bytes, at: int, moves: NDArray[np.uint8]) -> tuple[int, int, int]:
    """Follow the game that opens at `at` to its end, along the first branch of every fork.

    Returns that end or REFUSED, where the node of the first move ends, and the number of `moves`
    after it. Each is whether White plays, and its two letters counted from a.
    """
    depth = count = name = opening = 0
    last, is_main, has_moved, node_has_move = _CLOSE, True, False, False
    while at < len(text):
        byte, start = load8(text, at), at
        at += 1
        if byte == _VALUE and (last in (_A, _VALUE)):
            while at < len(text) and load8(text, at) != _END:
                at += 2 if load8(text, at) == _ESCAPE else 1
            at += 1
            is_move = is_main and (name in (_B, _W))
            if opening and is_move:
                if node_has_move or count == len(moves) or at > len(text):
                    break
                column = row = PASS
                if at - start == 4:
                    column, row = (
                        load8(text, start + 1) - _SMALL_A,
                        load8(text, start + 2) - _SMALL_A,
                    )
                if at - start != 2 and not (0 <= column < PASS and 0 <= row < PASS):
                    break
                moves[count, 0], moves[count, 1], moves[count, 2] = name == _W, column, row
                count += 1
            elif opening and is_main and name in _MEANINGFUL:
                break
            has_moved, node_has_move, last = has_moved or is_move, node_has_move or is_move, byte
        elif _A <= byte <= _Z and (last in (_NODE, _VALUE)):
            name, last = byte, _A
            while at < min(len(text), start + _LONGEST_NAME) and _A <= load8(text, at) <= _Z:
                name, at = name << 8 | load8(text, at), at + 1
        elif byte in (_NODE, _OPEN, _CLOSE):
            # A node follows every "(" and no ")", and values follow every name.
            if last == _A or last == (_CLOSE if byte == _NODE else _OPEN):
                break
            if has_moved and not opening:
                opening = start
            if byte != _NODE and depth and not opening:  # A fork before the first move.
                break
            depth += (byte == _OPEN) - (byte == _CLOSE)
            if not depth:
                return at, opening, count
            last, is_main, node_has_move = byte, is_main and byte != _CLOSE, False
        elif byte != _SPACE and not _TAB <= byte <= _CR:
            break
    return REFUSED, 0, 0
