"""The ways in which a position can be turned without changing the game (`schemas/order.md`)."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from interop.errors import InteropError

SYMMETRIES = (
    "identity",
    "rot90",
    "rot180",
    "rot270",
    "flip",
    "fliprot90",
    "fliprot180",
    "fliprot270",
)
"""Those of a square, under Minigo's names and in its order."""
GROUPS = {"dihedral": tuple(range(8)), "mirror": (0, 7), "half-turn": (0, 2), "none": (0,)}
MAX_TABLES = 255


class Geometry(NamedTuple):
    """The sizes of the planes and of the policy."""

    planes: int
    height: int
    width: int
    moves: int

    @property
    def points(self) -> int:
        return self.height * self.width

    @property
    def is_by_point(self) -> bool:
        return self.moves - self.points in (0, 1)

    @property
    def is_square_with_pass(self) -> bool:
        return self.height == self.width and self.moves == self.points + 1

    def misfit(self, group: str) -> str | None:
        """What the group of that name needs, unless these sizes suit it."""
        if group == "dihedral":
            suits = self.height == self.width and self.is_by_point
            return None if suits else "an N x N board and N*N or N*N+1 moves"
        suits = group == "none" or self.is_by_point or self.moves - self.width in (0, 1)
        return None if suits else "a move for each point or each column, and perhaps a pass"


class Table(NamedTuple):
    """One symmetry, as where each point, move and plane comes from."""

    points: tuple[int, ...]
    moves: tuple[int, ...]
    planes: tuple[int, ...] | None = None

    @classmethod
    def of(cls, given: Any) -> Self:
        """From a mapping with these keys, or from the lists in this order."""
        try:
            table = cls(**given) if isinstance(given, Mapping) else cls(*given)
            planes = None if table.planes is None else _numbers(table.planes)
            return cls(_numbers(table.points), _numbers(table.moves), planes)
        except (TypeError, ValueError) as error:
            raise InteropError(
                "expected a symmetry as the lists of integers points, moves and perhaps planes, "
                f"found {given!r:.80}"
            ) from error

    @property
    def is_identity(self) -> bool:
        return all(each == tuple(range(len(each))) for each in self if each)

    def to_json(self) -> dict[str, list[int]]:
        return {key: list(each) for key, each in self._asdict().items() if each is not None}

    def misfit(self, geometry: Geometry) -> str | None:
        for key, sources in self.to_json().items():
            count = getattr(geometry, key)
            if len(sources) != count or sorted(sources) != list(range(count)):
                return f"{key} that hold each number from 0 to {count - 1} once"
        return None


def _numbers(given: Any) -> tuple[int, ...]:
    numbers = np.asarray(given)
    if numbers.dtype.kind not in "iu" or not numbers.ndim:
        raise TypeError
    return tuple(numbers.ravel().tolist())


class Sources(NamedTuple):
    """Where each plane, point and move comes from. Row k is for symmetry k."""

    planes: NDArray[np.uint32]
    points: NDArray[np.uint32]
    moves: NDArray[np.uint32]

    @classmethod
    def of(cls, geometry: Geometry, symmetries: str | Sequence[Table]) -> Self:
        """They must suit the geometry. A number that does not hold has the identity's row."""
        if isinstance(symmetries, str):
            tables = {number: _named(geometry, number) for number in GROUPS[symmetries][1:]}
        else:
            tables = dict(enumerate(symmetries, 1))
        counts = geometry.planes, geometry.points, geometry.moves
        rows = max(tables, default=0) + 1
        sources = cls(*(np.tile(np.arange(count, dtype=np.uint32), (rows, 1)) for count in counts))
        for number, table in tables.items():
            for key, each in table.to_json().items():
                getattr(sources, key)[number] = each
        return sources


def _named(geometry: Geometry, number: int) -> Table:
    grid = np.arange(geometry.points).reshape(geometry.height, geometry.width)
    points = np.rot90(grid.T if number >= 4 else grid, number % 4).ravel().tolist()
    moves = points if geometry.is_by_point else range(geometry.width)[::-1]
    return Table(tuple(points), (*moves, *range(len(moves), geometry.moves)))
