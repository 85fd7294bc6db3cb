"""Go boards from the planes of Leela Zero, Minigo and KataGo."""

from dataclasses import replace

import numpy as np

from interop.records.dense import Array
from interop.records.encoding import KATAGO, LEELA, MINIGO_AGZ, MINIGO_MLPERF07, geometry_of
from interop.records.layout import Column, Layout
from interop.view.game import Board, Game, Move, Record

_LETTERS = "ABCDEFGHJKLMNOPQRSTUVWXYZ"
_COLUMNS = [*_LETTERS, *(first + second for first in "AB" for second in _LETTERS)]
_LARGEST = 52  # As in SGF.
_JUST_PASSED, _MOVERS_KOMI = 0, 5  # Among KataGo's global inputs.


class Go(Game):
    """Planes that hold each side's stones, now and in earlier positions."""

    name, knows_colours = "go", True
    note: str | None = None

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self._names, self._side = layout.plane_names, layout.planes.shape[1]

    @staticmethod
    def fits(layout: Layout) -> bool:
        known = [each.planes for each in (LEELA, MINIGO_AGZ, MINIGO_MLPERF07)]
        return _is_square(layout) and layout.plane_names in known

    def board(self, record: Record) -> Board | None:
        planes = record["planes"] != 0
        mover, opponent = (self._history(planes, side) for side in ("mover", "opponent"))
        is_black = self.black_to_move(planes[None])[0]
        board = self._drawn(mover[0], opponent[0], is_black, np.ones_like(mover[0]))
        stones = [ours | theirs for ours, theirs in zip(mover, opponent, strict=True)]
        # Handicap stones may fill the whole history, and then nobody has passed.
        passed = (stones[0] == stones[1]).all() and (stones[0] != stones[1:]).any()
        return self._after(board, stones[0] & ~stones[1], passed)

    def move(self, index: int, board: Board) -> Move:
        if index == self._side**2:
            return Move("pass")
        return board.move_at(*divmod(index, self._side))

    @property
    def has_pass(self) -> bool:
        return True

    def black_to_move(self, values: Array) -> Array:
        return values[:, self._names.index("black_to_move"), 0, 0] != 0

    @property
    def games_found_by(self) -> str | None:
        return super().games_found_by or "the planes of earlier positions"

    def _history(self, planes: Array, side: str) -> list[Array]:
        names = (f"{side}_stones_{age}" for age in range(len(planes)))
        return [planes[self._names.index(name)] for name in names if name in self._names]

    def _drawn(self, mover: Array, opponent: Array, is_black: bool, on_board: Array) -> Board:
        black, white = (mover, opponent) if is_black else (opponent, mover)
        downwards = -1 if self.layout.encoding.first_row == "bottom" else 1
        rows, columns = _extent(on_board)[::downwards], _extent(on_board.T)
        points = np.where(black, "X", np.where(white, "O", "."))[np.ix_(rows, columns)]
        return Board(
            rows=list(map("".join, points.tolist())),
            row_names=[str(number) for number in range(len(rows), 0, -1)],
            column_names=_COLUMNS[: len(columns)],
            corner=(rows[0], columns[0]),
            downwards=downwards,
            to_move="black" if is_black else "white",
        )

    def _after(self, board: Board, placed: Array, passed: object) -> Board:
        indices = [self._side**2] if passed else np.flatnonzero(placed).tolist()
        last = self.move(indices[0], board) if len(indices) == 1 else None
        return replace(board, last_move=last)


class KataGo(Go):
    """Its board may be smaller than the planes, and it stores no colours."""

    knows_colours = False
    note = (
        "KataGo's records store no colours, so these may be swapped. The side that receives komi "
        "is drawn as White; without komi, Black moves at even plies."
    )

    @staticmethod
    def fits(layout: Layout) -> bool:
        is_katago = layout.encoding.name == KATAGO.name
        return is_katago and _is_square(layout) and layout.planes.shape[0] >= 3

    def board(self, record: Record) -> Board | None:
        planes, ply = record["planes"] != 0, record.get("ply")
        inputs = record.get("global_input")
        if not isinstance(inputs, np.ndarray) or inputs.size <= _MOVERS_KOMI:
            inputs = np.zeros(_MOVERS_KOMI + 1)
        komi = inputs.flat[_MOVERS_KOMI]
        is_black = komi < 0 if komi else not (isinstance(ply, np.integer) and ply % 2)
        board = self._drawn(planes[1], planes[2], bool(is_black), planes[0])
        if "move_1_ago" not in self._names:
            return board
        placed = planes[self._names.index("move_1_ago")]
        return self._after(board, placed, inputs.flat[_JUST_PASSED])

    @property
    def games_found_by(self) -> str | None:
        return super().games_found_by if self.has_game_column else None

    def rises(self, ply: Column) -> bool:
        """Rows are repeated, and side positions follow the main line."""
        return False


def _is_square(layout: Layout) -> bool:
    geometry = geometry_of(layout.planes.shape, layout.columns[1].size)
    is_go = layout.encoding.symmetries == "dihedral" and geometry.is_square_with_pass
    return is_go and geometry.height <= _LARGEST


def _extent(on_board: Array) -> range:
    """From the first row with a point to the last; all of them if none has one."""
    used = on_board.max(axis=1)
    return range(int(used.argmax()), len(used) - int(used[::-1].argmax()))
