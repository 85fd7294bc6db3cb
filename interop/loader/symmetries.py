"""The eight symmetries of a square board, under Minigo's names and in its order."""

from collections.abc import Sequence

import numpy as np

from interop.errors import InteropError, require_choice
from interop.records.dense import Array
from interop.records.layout import Layout
from interop.records.symmetries import SYMMETRIES


def allowed_symmetries(layout: Layout, wanted: bool | Sequence[str] | None) -> Array:
    """The numbers of those to draw from. None asks for all, if the encoding says that they hold."""
    stated = layout.encoding.symmetries
    if wanted is None:
        if stated not in ("dihedral", "none", None):
            raise InteropError(
                f"the {layout.encoding} encoding's symmetries is {stated!r}; expected dihedral or "
                "none. Say whether the board may be turned: pass symmetries=True or False"
            )
        wanted = stated == "dihedral"
    if isinstance(wanted, bool):
        wanted = SYMMETRIES if wanted else SYMMETRIES[:1]
    names = [wanted] if isinstance(wanted, str) else list(wanted) or ["identity"]
    for name in names:
        require_choice("symmetry", name, SYMMETRIES)
    if set(names) != {"identity"}:
        if stated == "none":
            raise InteropError(
                f"symmetries do not hold in the {layout.encoding} encoding; pass symmetries=False"
            )
        if not is_square(layout):
            raise InteropError(
                f"symmetries need planes [C,N,N] and a policy [N*N+1], found {layout}; "
                "pass symmetries=False"
            )
    return np.array(sorted(map(SYMMETRIES.index, set(names))), np.uint8)


def is_square(layout: Layout) -> bool:
    _, height, width = layout.planes.shape
    return height == width and layout.columns[1].size == width**2 + 1


def point_sources(layout: Layout) -> Array:
    """[symmetries, H, W]: where each point comes from. Other shapes have only the identity."""
    _, height, width = layout.planes.shape
    grid = np.arange(height * width, dtype=np.uint32).reshape(height, width)
    if not is_square(layout):
        return grid[None]
    return np.array([np.rot90(start, turns) for start in (grid, grid.T) for turns in range(4)])


def move_sources(layout: Layout) -> Array:
    """[symmetries, A]: the move that each one comes from. Pass stays where it is."""
    points = point_sources(layout)
    moves = np.tile(np.arange(layout.columns[1].size, dtype=np.uint32), (len(points), 1))
    if len(points) > 1:
        moves[:, :-1] = points.reshape(len(points), -1)
    return moves
