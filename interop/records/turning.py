"""How each extra column turns with the board (`schemas/order.md`)."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from interop.errors import InteropError, require_choice
from interop.records.symmetries import Geometry, Sources

if TYPE_CHECKING:
    from interop.records.encoding import Encoding
    from interop.records.layout import Column

ROLES = ("board", "policy", "move", "point", "fixed")

_MINIGO = {"c": "move", "q": "fixed", "n": "fixed"}
_BUILT_IN: dict[str, Mapping[str, str]] = {
    **dict.fromkeys(("minigo-agz", "minigo-mlperf07"), _MINIGO),
    "katago": {
        **dict.fromkeys(("ownership", "seki", "future_stones", "scoring"), "board"),
        **dict.fromkeys(("policy_counts", "reply_policy", "reply_counts", "q_values"), "policy"),
        **dict.fromkeys(("global_input", "global_targets", "metadata_input"), "fixed"),
        **dict.fromkeys(("win_loss_noresult", "score_distribution"), "fixed"),
    },
}
_LIKE_THE_POLICY = ("legal", "withheld_policy")
_COUNTERS = ("game", "ply", "weight", "row_weight", "policy_weight", "value_weight")


def role_of(column: "Column", encoding: "Encoding", geometry: Geometry) -> str | None:
    """None if nothing says, and it could be a board or a move."""
    name, shape = column.name, column.shape
    if stated := (encoding.columns or {}).get(name):
        return stated
    if (usual := _BUILT_IN.get(encoding.name, {}).get(name)) and _suits(usual, column, geometry):
        return usual
    if name in _LIKE_THE_POLICY and shape == (geometry.moves,):
        return "policy"
    if name in _COUNTERS and not shape:
        return "fixed"
    if geometry.is_square_with_pass and encoding.group == "dihedral":
        if shape[-1:] == (geometry.moves,):
            return "policy"
        if shape[-2:] == (geometry.height, geometry.width):
            return "board"
    could_turn = shape and (column.size % geometry.points == 0 or geometry.moves in shape)
    return None if could_turn or "int" in column.dtype else "fixed"


def require_role(role: str, column: "Column", geometry: Geometry) -> None:
    require_choice(f"role of {column.name}", role, ROLES)
    if not _suits(role, column, geometry):
        _, height, width, moves = geometry
        needs = {
            "board": f"a shape that starts or ends with {height},{width} or {height * width}",
            "policy": f"a shape that starts or ends with {moves}",
            "move": f"integers in a type that holds {moves - 1}",
            "point": f"integers in a type that holds {height * width - 1}",
        }
        raise InteropError(
            f"column {column.name!r} is {column.signature}, but the role {role} needs "
            f"{needs[role]}; correct the column or its role"
        )


def _suits(role: str, column: "Column", geometry: Geometry) -> bool:
    if role in ("move", "point"):
        count = geometry.moves if role == "move" else geometry.points
        return "int" in column.dtype and np.iinfo(column.dtype).max >= count - 1
    return role == "fixed" or _folded(role, column.shape, geometry) is not None


def _folded(role: str, shape: tuple[int, ...], geometry: Geometry) -> tuple[int, int, int] | None:
    """The shape as the values before the axes that turn, along them, and after them."""
    board = [(geometry.height, geometry.width), (geometry.points,)]
    forms = board if role == "board" else [(geometry.moves,)]
    count = math.prod(forms[0])
    if any(shape[-len(form) :] == form for form in forms):
        return math.prod(shape) // count, count, 1
    if any(shape[: len(form)] == form for form in forms):
        return 1, count, math.prod(shape) // count
    return None


class Turn(NamedTuple):
    """What the symmetries do to one column. Row k of `table` is for symmetry k."""

    table: NDArray[np.uint32]
    renumbers: bool
    """Whether the table has each number's new value, rather than each value's source."""

    @classmethod
    def of(cls, role: str, column: "Column", geometry: Geometry, sources: Sources) -> Self:
        """For any role but `fixed`, which must suit the column."""
        along = sources.points if role in ("board", "point") else sources.moves
        folded = role in ("board", "policy") and _folded(role, column.shape, geometry)
        if not folded:
            return cls(np.argsort(along, axis=1).astype(np.uint32), renumbers=True)
        places = np.arange(column.size, dtype=np.uint32).reshape(folded)
        table = places[:, along].swapaxes(0, 1).reshape(len(along), -1)
        return cls(np.ascontiguousarray(table), renumbers=False)

    def __call__(self, values: NDArray[Any], symmetries: NDArray[Any]) -> NDArray[Any]:
        """A copy with each row turned by its symmetry."""
        flat = np.ma.getdata(values).reshape(len(values), math.prod(values.shape[1:]))
        if not self.renumbers:
            return np.take_along_axis(flat, self.table[symmetries], axis=1).reshape(values.shape)
        turns = (flat >= 0) & (flat < self.table.shape[1])
        turns &= ~np.ma.getmaskarray(values).reshape(flat.shape)
        new = self.table[symmetries[:, None], np.where(turns, flat, 0)].astype(flat.dtype)
        turned = np.where(turns, new, flat).reshape(values.shape)
        return np.ma.MaskedArray(turned, np.ma.getmask(values)) if np.ma.isMA(values) else turned
