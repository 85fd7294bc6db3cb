"""The extra columns to which an encoding gives a role, as they lie on the board."""

from typing import Any

import numpy as np

from interop.records.layout import Column
from interop.view.game import Board, Game, Record
from interop.view.text import cell_text


def overlays_of(game: Game) -> list[Column]:
    """Those that hold one value for each point, or one for each move of a policy that is drawn."""
    planes, policy = game.layout.columns[:2]
    sizes = {"board": planes.shape[1] * planes.shape[2]} | (
        {"policy": policy.size} if game.name else {}
    )
    return [each for each in game.layout.extras if sizes.get(role_of(game, each)) == each.size]


def role_of(game: Game, column: Column) -> str:
    return (game.layout.encoding.columns or {}).get(column.name, "fixed")


def overlay(game: Game, column: Column, record: Record, board: Board | None) -> Any:
    """As one more plane. A null is NaN."""
    value = record[column.name]
    values = np.full(column.size, np.nan, np.float32) if value is None else np.ravel(value)
    return game.heat(values, board) if role_of(game, column) == "policy" else values


def extra_text(game: Game, column: Column, record: Record, board: Board | None) -> str:
    """The number of a move or of a point is followed by its name."""
    value, role = record[column.name], role_of(game, column)
    text = cell_text(value, exact=True)
    if board and isinstance(value, np.integer):
        _, height, width = game.layout.planes.shape
        if role == "move" and 0 <= value < game.layout.columns[1].size:
            return f"{text} ({game.move(int(value), board).name})"
        if role == "point" and 0 <= value < height * width:
            return f"{text} ({board.move_at(*divmod(int(value), width)).name})"
    return text
