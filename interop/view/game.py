"""What a record means, as far as its encoding says."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from interop.records.dense import Array
from interop.records.games import within_a_game
from interop.records.layout import TEXT_DTYPES, Column, Layout

Record: TypeAlias = Mapping[str, Any]
Point: TypeAlias = tuple[int, int]
"""The row from the top and the column from the left, on the board as it is drawn."""


@dataclass(frozen=True)
class Move:
    name: str
    points: tuple[Point, ...] = ()
    """No point for a pass, one for a stone, and two for a piece."""


@dataclass(frozen=True)
class Board:
    rows: list[str]
    """From the top. A point is `.`, `X` (Black), `O` (White), or a piece's letter as in FEN."""
    row_names: list[str]
    column_names: list[str]
    corner: Point
    """Where the top left point is in the planes."""
    downwards: int
    """1 if the planes' rows run down the board, and -1 if they run up."""
    to_move: str
    last_move: Move | None = None
    policy_turn: int = 0
    """In chess, the bits in which a square of the policy differs from the real one."""

    def move_at(self, row: int, column: int) -> Move:
        """The point at that row and column of the planes."""
        row, column = (row - self.corner[0]) * self.downwards, column - self.corner[1]
        if not (0 <= row < len(self.rows) and 0 <= column < len(self.column_names)):
            return Move("off board")
        return Move(self.column_names[column] + self.row_names[row], ((row, column),))


class Game:
    """Records that state no board. `Go`, `Chess` and `OwnGame` add to this."""

    name: str | None = None
    note: str | None = (
        "This encoding has no known board, so its planes are drawn as stored, row 0 at the top."
    )
    knows_colours = False
    """Whether records store the mover's colour. If not, a board's colours are assumed."""
    side_column = "planes"
    """The column that stores it."""
    marks_illegal_moves = False
    """Whether NaN and negative numbers in a policy are as they should be."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.has_game_column = any(each.name == "game" and not each.shape for each in layout.extras)

    def board(self, record: Record) -> Board | None:
        return None

    def planes(self, record: Record) -> Array:
        """As they lie on the board."""
        planes: Array = record["planes"]
        return planes

    def move(self, index: int, board: Any) -> Move:
        return Move(f"#{index}")

    def heat(self, policy: Array, board: Any) -> Array | None:
        """The policy as one more plane, if it has a value for each point."""
        _, height, width = self.layout.planes.shape
        fits = len(policy) - height * width in (0, 1)
        return policy[: height * width] if fits else None

    def black_to_move(self, values: Array) -> Array:
        """For each record, from a batch of the `side_column`, if the game `knows_colours`."""
        return np.zeros(len(values), bool)

    @property
    def has_pass(self) -> bool:
        """Whether the policy's last move lies on no point of the board."""
        return False

    @property
    def games_found_by(self) -> str | None:
        return "the game column" if self.has_game_column else None

    def continues(self, batch: pa.RecordBatch) -> Array:
        """Whether each record but the first is of the same game as the one before it."""
        columns = (each for each in self.layout.columns if each.name != "ply" or self.rises(each))
        return within_a_game(replace(self.layout, columns=tuple(columns)), batch)

    def rises(self, ply: Column) -> bool:
        """Whether this column only goes up within a game, so that a fall begins another."""
        return ply.dtype not in TEXT_DTYPES


class GameStarts:
    """Finds the records that begin a game, in consecutive batches."""

    def __init__(self, game: Game) -> None:
        self._game = game
        self._last: pa.RecordBatch | None = None

    def among(self, batch: pa.RecordBatch) -> Array:
        if not (batch.num_rows and self._game.games_found_by):
            return np.zeros(batch.num_rows, bool)
        last, self._last = self._last, batch[-1:]
        goes_on = last is not None and self._game.continues(pa.concat_batches([last, batch[:1]]))
        return ~np.append(goes_on, self._game.continues(batch))
