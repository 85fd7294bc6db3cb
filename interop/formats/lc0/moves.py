"""Where each of Lc0's 1,858 moves lies among the planes of a convolutional policy head.

A plane is a kind of step, and the cell in it is the square that the piece leaves.
"""

from functools import cache

_DIRECTIONS = [(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)]
_KNIGHTS = [(1, 2), (2, 1), (2, -1), (1, -2), (-1, -2), (-2, -1), (-2, 1), (-1, 2)]
_STEPS = [(x * far, y * far) for x, y in _DIRECTIONS for far in range(1, 8)] + _KNIGHTS
_PROMOTIONS = (2, 0, 1)
"""The moves go queen, rook, bishop, and the planes rook, bishop, queen. A knight's is a step."""


@cache
def places() -> list[int]:
    """The moves are ordered by the square left and the square reached. Promotions come last."""
    planes = {step: plane for plane, step in enumerate(_STEPS)}
    moves = [
        64 * planes[step] + start
        for start in range(64)
        for end in range(64)
        if (step := (end % 8 - start % 8, end // 8 - start // 8)) in planes
    ]
    promotions = [
        64 * (len(_STEPS) + 3 * (aside + 1) + piece) + 48 + file
        for file in range(8)
        for aside in (-1, 0, 1)
        if 0 <= file + aside < 8
        for piece in _PROMOTIONS
    ]
    return moves + promotions
