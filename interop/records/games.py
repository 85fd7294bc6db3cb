"""Telling where one game ends and the next begins: by a column, or by the planes' history."""

from typing import Any

import numpy as np
import pyarrow as pa

from interop.records.dense import Array, to_dense
from interop.records.layout import Layout

_SIDES = ("mover", "opponent")


def names_games(layout: Layout) -> bool:
    return "game" in _scalars(layout)


def has_history(layout: Layout) -> bool:
    return bool(_history(layout)[0])


def are_first_positions(layout: Layout, planes: Array) -> Array:
    """Whether each has no move behind it: its earlier boards are empty, or the same as itself."""
    stones = planes[:, _history(layout)]
    now, earlier = stones[:, :, :1], stones[:, :, 1:]
    return ~earlier.any(axis=(1, 2, 3, 4)) | (earlier == now).all(axis=(1, 2, 3, 4))


def _scalars(layout: Layout) -> list[str]:
    return [column.name for column in layout.extras if not column.shape]


def _history(layout: Layout) -> list[list[int]]:
    """For the mover and the opponent, the planes of their stones from the newest to the oldest."""
    names = {name: at for at, name in enumerate(layout.encoding.planes or ())}
    ages = [age for age in range(len(names)) if all(f"{s}_stones_{age}" in names for s in _SIDES)]
    if len(ages) < 2 or "black_to_move" not in names:
        return [[], []]
    return [[names[f"{side}_stones_{age}"] for age in ages] for side in _SIDES]


def within_a_game(layout: Layout, batch: pa.RecordBatch) -> Array:
    """Whether each record but the first is of the same game as the one before it."""
    if not names_games(layout):
        return _follows_on_the_board(layout, to_dense("planes", batch["planes"]))
    game = to_dense("game", batch["game"])
    unnamed = np.ma.getmaskarray(game)
    same = np.ma.filled(game[1:] == game[:-1], False) | (unnamed[1:] & unnamed[:-1])
    if "ply" in _scalars(layout):  # Games from two files can have the same number.
        ply = to_dense("ply", batch["ply"])
        same &= np.ma.filled(ply[1:] > ply[:-1], True)
    return same


def _follows_on_the_board(layout: Layout, planes: Array) -> Array:
    """A record follows another if its history is the other's, a move older."""
    mover, opponent = _history(layout)
    boards = np.packbits(planes.reshape(*planes.shape[:2], -1).astype(bool, copy=False), axis=2)
    is_black: Any = boards[:, (layout.encoding.planes or ()).index("black_to_move")].any(axis=1)
    stones = boards[:, [mover, opponent]]
    by_colour = np.where(is_black[:, None, None, None], stones, stones[:, ::-1])
    older, newer = by_colour[:-1, :, :-1], by_colour[1:, :, 1:]
    # Every game starts from an empty history, so after one, only a change of turn is a sign.
    has_moved = older.any(axis=(1, 2, 3)) | (is_black[1:] != is_black[:-1])
    return (older == newer).all(axis=(1, 2, 3)) & has_moved
