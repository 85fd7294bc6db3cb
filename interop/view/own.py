"""The board of a user's own game, in which two players put stones on a grid."""

from string import ascii_uppercase

import numpy as np

from interop.records.dense import Array
from interop.records.encoding import BUILT_IN, geometry_of
from interop.records.layout import Layout
from interop.view.game import Board, Game, Move, Record

_BY_TURN = [
    ("mover", "opponent"),
    ("own", "opponent"),
    ("current", "opponent"),
    ("player", "opponent"),
    ("mine", "theirs"),
    ("ours", "theirs"),
    ("us", "them"),
]
_BY_PLAYER = [
    ("black", "white"),
    ("red", "yellow"),
    ("red", "blue"),
    ("x", "o"),
    ("first", "second"),
]


class OwnGame(Game):
    name = "grid"

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self._geometry = geometry_of(layout.planes.shape, layout.columns[1].size)
        self._names = names = layout.plane_names or ()
        self._players = _pair_in(names, _BY_PLAYER)
        self._planes = self._players or _pair_in(names, _BY_TURN) or (0, 1)
        self.knows_colours = "black_to_move" in names
        first, second = (f"Plane {self._planes[0]}", f"plane {self._planes[1]}")
        self.note = (
            f"{first} is drawn as Black, and {second} as White."
            if self._players
            else f"{first} is drawn as the mover's stones, and {second} as the opponent's."
        )
        if not self.knows_colours:
            self.note += " Black is taken to move at even plies, or with an even number of stones."

    @staticmethod
    def fits(layout: Layout) -> bool:
        """Planes without names are taken for a board only if the encoding says how it lies."""
        encoding, names = layout.encoding, layout.plane_names
        geometry = geometry_of(layout.planes.shape, layout.columns[1].size)
        if names:
            has_sides = bool(_pair_in(names, _BY_PLAYER + _BY_TURN))
        else:
            has_sides = bool(encoding.first_row or encoding.symmetries not in (None, "none"))
        return (
            has_sides
            and encoding.name not in BUILT_IN
            and geometry.planes >= 2
            and min(geometry.height, geometry.width) > 0
            and max(geometry.height, geometry.width) <= len(ascii_uppercase)
            and (geometry.is_by_point or geometry.moves - geometry.width in (0, 1))
        )

    def board(self, record: Record) -> Board | None:
        """None for planes that cannot be stones, which a board would misreport."""
        stones = record["planes"][list(self._planes)]
        if not np.isin(stones, (0, 1)).all() or stones.all(axis=0).any():
            return None
        if self.knows_colours:
            is_black = self.black_to_move(record["planes"][None])[0]
        else:
            ply = record.get("ply")
            is_black = (ply if isinstance(ply, np.integer) else np.count_nonzero(stones)) % 2 == 0
        black, white = stones if self._players or is_black else stones[::-1]
        height, downwards = len(black), -1 if self.layout.encoding.first_row == "bottom" else 1
        points = np.where(black, "X", np.where(white, "O", "."))[::downwards]
        return Board(
            rows=list(map("".join, points.tolist())),
            row_names=[str(number) for number in range(height, 0, -1)],
            column_names=list(ascii_uppercase[: self._geometry.width]),
            corner=(0 if downwards == 1 else height - 1, 0),
            downwards=downwards,
            to_move="black" if is_black else "white",
        )

    def move(self, index: int, board: Board | None) -> Move:
        """A column's move lies on its top point."""
        if not board:
            return super().move(index, board)
        if self.has_pass and index == self._geometry.moves - 1:
            return Move("pass")
        if self._geometry.is_by_point:
            return board.move_at(*divmod(index, self._geometry.width))
        return Move(board.column_names[index], ((0, index),))

    def heat(self, policy: Array, board: Board | None) -> Array | None:
        if self._geometry.is_by_point:
            return super().heat(policy, board)
        return np.tile(policy[: self._geometry.width], self._geometry.height)

    @property
    def has_pass(self) -> bool:
        geometry = self._geometry
        return geometry.moves > (geometry.points if geometry.is_by_point else geometry.width)

    def black_to_move(self, values: Array) -> Array:
        return values[:, self._names.index("black_to_move"), 0, 0] != 0


def _pair_in(names: tuple[str, ...], pairs: list[tuple[str, str]]) -> tuple[int, int] | None:
    """The first plane whose name starts with each word of a pair, as `mover_discs_0` does."""
    words = [
        "" if name.endswith("_to_move") else name.lower().replace(" ", "_").partition("_")[0]
        for name in names
    ]
    for first, second in pairs:
        if first in words and second in words:
            return words.index(first), words.index(second)
    return None
