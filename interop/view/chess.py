"""Chess boards and moves from Lc0's planes and policy.

Lc0 numbers the squares from the mover's side: 0 is a1 for White and a8 for Black.

From input format 3 on it may also turn the board, and says how in the flags. It flips and mirrors
planes and moves alike. But where it transposes the planes, it gives the moves half a turn instead.
"""

from dataclasses import replace
from itertools import product

import numpy as np
import pyarrow as pa

from interop.records.dense import Array, to_dense
from interop.records.encoding import LC0
from interop.records.layout import Column, Layout
from interop.view.game import Board, Game, Move, Point, Record

_FILES, _PIECES = "abcdefgh", "PNBRQK"
_ROOK, _KING = _PIECES.index("R"), _PIECES.index("K")
_STEP = 13  # The planes of one position: the mover's pieces, the opponent's, and repetition.
_SIDE_PLANES = {"input format 1": 108, "input format 2": 108}
_ARMAGEDDON_SIDE_PLANES = {"input format 132": 110, "input format 133": 110}
_FLIP, _MIRROR, _TRANSPOSE, _BLACK = 1, 2, 4, 128  # The bits of the flags.


def _moves() -> list[tuple[int, int, str]]:
    """The policy's order: what a queen or a knight could do, and then promotions."""
    moves = []
    for origin, target in product(range(64), repeat=2):
        up, across = abs(origin // 8 - target // 8), abs(origin % 8 - target % 8)
        if origin != target and (up == across or up * across in (0, 2)):
            moves.append((origin, target, ""))
    for origin, target, piece in product(range(48, 56), range(56, 64), "qrb"):
        if abs(origin % 8 - target % 8) <= 1:
            moves.append((origin, target, piece))
    return moves


MOVES = _moves()
_TARGETS = np.array([target for _, target, _ in MOVES])


class Chess(Game):
    name, marks_illegal_moves = "chess", True

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        variant = str(layout.encoding.variant or "input format 1")
        self._side_plane = (_SIDE_PLANES | _ARMAGEDDON_SIDE_PLANES).get(variant)
        self._is_canonical = variant not in _SIDE_PLANES
        # The history of these two formats holds only repeated positions.
        self._has_history = variant not in ("input format 5", "input format 133")
        self._has_flags = self._is_canonical and Column("flags", "uint8") in layout.extras
        self.side_column = "flags" if self._has_flags else "planes"
        self.knows_colours = self._has_flags or self._side_plane is not None
        self.note = None
        if self._has_flags:
            self.note = "Boards that Lc0 stored turned are turned back, with planes and moves."
        elif self._is_canonical:
            self.note = (
                "Without the flags column, a board without castling rights may be turned, "
                "and its moves may not fit it."
            )
        if not self.knows_colours:
            self.note = f"{self.note} No colours are stored, so the mover is drawn as White."

    @staticmethod
    def fits(layout: Layout) -> bool:
        shapes = [column.shape for column in layout.columns[:2]]
        return layout.encoding.name == LC0.name and shapes == [(112, 8, 8), (len(MOVES),)]

    def board(self, record: Record) -> Board | None:
        planes, flags = self.planes(record) != 0, self._flags(record)
        is_black = flags & _BLACK if self._has_flags else self.black_to_move(planes[None])[0]
        files, ranks = (bool(flags & (bit | _TRANSPOSE)) for bit in (_FLIP, _MIRROR))
        letters = _PIECES.lower() + _PIECES if is_black else _PIECES + _PIECES.lower()
        squares = np.select(list(planes[:12]), list(letters), ".")
        downwards = 1 if is_black else -1
        board = Board(
            rows=list(map("".join, squares[::downwards].tolist())),
            row_names=list("87654321"),
            column_names=list(_FILES),
            corner=(0 if is_black else 7, 0),
            downwards=downwards,
            to_move="black" if is_black else "white",
            policy_turn=0o07 * files + 0o70 * ranks,
        )
        now, before = (planes[at + 6 : at + 12].reshape(6, 64) for at in (0, _STEP))
        last = _move_between(before, now, board) if self._has_history else None
        return replace(board, last_move=last)

    def planes(self, record: Record) -> Array:
        planes, flags = super().planes(record), self._flags(record)
        if flags & _TRANSPOSE:  # About the diagonal from h1 to a8.
            planes = planes[:, ::-1, ::-1].swapaxes(1, 2)
        return planes[:, :: -1 if flags & _MIRROR else 1, :: -1 if flags & _FLIP else 1]

    def _flags(self, record: Record) -> int:
        return int(record["flags"] or 0) if self._has_flags else 0

    def move(self, index: int, board: Board) -> Move:
        origin, target, promotion = MOVES[index]
        origin, target = origin ^ board.policy_turn, target ^ board.policy_turn
        points = _point(origin, board), _point(target, board)
        piece, taken = (board.rows[row][column] for row, column in points)
        if piece + taken in ("KR", "kr"):  # Castling is stored as the king taking its own rook.
            return _castling(points[0], is_short=target > origin)
        if piece in "Pp" and target >= 56:
            promotion = promotion or "n"
        return _named(*points, promotion)

    def heat(self, policy: Array, board: Board) -> Array | None:
        """The share of the moves that end on each square."""
        shares = np.bincount(_TARGETS ^ board.policy_turn, np.where(policy > 0, policy, 0), 64)
        with np.errstate(over="ignore"):
            return shares.astype(np.float32)

    def black_to_move(self, values: Array) -> Array:
        if self._has_flags:
            return np.ma.filled(values, 0) & _BLACK != 0
        if self._side_plane is None:
            return super().black_to_move(values)
        return values[:, self._side_plane, 0, 0] != 0

    @property
    def games_found_by(self) -> str | None:
        if self.has_game_column:
            return super().games_found_by
        if not self._is_canonical:
            return "the planes of earlier positions"
        counts_down = Column("plies_left", "float32") in self.layout.extras
        return "the plies_left column" if counts_down else None

    def continues(self, batch: pa.RecordBatch) -> Array:
        if self.has_game_column:
            return super().continues(batch)
        if self._is_canonical:
            left = np.ma.filled(to_dense("plies_left", batch["plies_left"]), np.nan)
            return left[1:] == left[:-1] - 1
        planes = to_dense("planes", batch["planes"])
        as_the_next_sees_it = np.roll(planes[:-1, :12, ::-1], 6, axis=1)
        return (as_the_next_sees_it == planes[1:, _STEP : _STEP + 12]).all(axis=(1, 2, 3))


def _point(square: int, board: Board) -> Point:
    return (square // 8 - board.corner[0]) * board.downwards, square % 8


def _named(origin: Point, target: Point, promotion: str) -> Move:
    squares = (f"{_FILES[column]}{8 - row}" for row, column in (origin, target))
    return Move("".join(squares) + promotion, (origin, target))


def _castling(king: Point, is_short: bool) -> Move:
    return Move("O-O" if is_short else "O-O-O", (king, (king[0], 6 if is_short else 2)))


def _move_between(before: Array, now: Array, board: Board) -> Move | None:
    """From the opponent's pieces, as [piece, square]."""
    left, came = np.argwhere(before & ~now).tolist(), np.argwhere(now & ~before).tolist()
    match left, came:
        case [[piece, origin]], [[became, target]]:
            promotion = _PIECES[became].lower() if became != piece else ""
            return _named(_point(origin, board), _point(target, board), promotion)
        case [[rook, corner], [king, origin]], [_, _] if (rook, king) == (_ROOK, _KING):
            return _castling(_point(origin, board), is_short=corner > origin)
    return None
