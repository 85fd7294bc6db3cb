"""The symmetries that a loader draws from, and what they do to the columns that it hands out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from interop.errors import InteropError, require_choice
from interop.records.dense import Array
from interop.records.encoding import Encoding, geometry_of
from interop.records.layout import Layout
from interop.records.symmetries import GROUPS, SYMMETRIES, Geometry, Sources
from interop.records.turning import ROLES, Turn, require_role, role_of

Wanted: TypeAlias = bool | str | Sequence[str | int] | None
Columns: TypeAlias = Sequence[str] | Mapping[str, str | None]
"""The names of extra columns, perhaps with their roles."""


class Turning(NamedTuple):
    allowed: Array
    """The numbers of the symmetries to draw from."""
    sources: Sources
    is_rigid: bool
    """Whether all are turns and reflections, which keep a row's points in a line."""
    columns: dict[str, Turn]

    @classmethod
    def of(cls, layout: Layout, wanted: Wanted, columns: Columns) -> Self:
        """None asks for all that the encoding states."""
        encoding, geometry = (
            layout.encoding,
            geometry_of(layout.planes.shape, layout.columns[1].size),
        )
        if isinstance(wanted, str) and wanted in GROUPS and encoding.symmetries is None:
            encoding = replace(encoding, symmetries=wanted)
        allowed = _allowed(encoding, wanted)
        if allowed == [0]:
            return cls(np.zeros(1, np.uint8), Sources.of(geometry, "none"), True, {})
        if misfit := encoding.misfit(geometry):
            raise InteropError(f"{misfit}; state others in the encoding, or pass symmetries=False")
        sources = Sources.of(geometry, encoding.tables or encoding.group)
        turns = _turns(layout, encoding, geometry, sources, columns)
        return cls(np.array(allowed, np.uint8), sources, not encoding.tables, turns)


def _allowed(encoding: Encoding, wanted: Wanted) -> list[int]:
    holding = GROUPS.get(encoding.group, range(len(encoding.tables) + 1))
    if wanted is None:
        if not encoding.tables and encoding.symmetries not in (None, *GROUPS):
            raise InteropError(
                f"the {encoding} encoding's symmetries is {encoding.symmetries!r}; expected one of "
                f"{', '.join(GROUPS)}. Say whether the board may be turned: pass symmetries=True "
                "or False"
            )
        return list(holding) if encoding.symmetries else [0]
    if isinstance(wanted, bool):
        if wanted and len(holding) == 1:
            raise InteropError(
                f"symmetries do not hold in the {encoding} encoding; pass symmetries=False"
            )
        return list(holding) if wanted else [0]
    chosen = GROUPS.get(wanted, [wanted]) if isinstance(wanted, str) else wanted
    for each in chosen:
        if isinstance(each, str):
            require_choice("symmetry", each, SYMMETRIES)
        is_misnamed = bool(encoding.tables) and isinstance(each, str) and each != "identity"
        if is_misnamed or _number(each) not in holding:
            names = [str(n) if encoding.tables else SYMMETRIES[n] for n in holding]
            raise InteropError(
                f"these symmetries do not hold in the {encoding} encoding; choose among "
                f"{', '.join(names):.200}, or pass symmetries=False"
            )
    return sorted(set(map(_number, chosen))) or [0]


def _number(symmetry: str | int) -> int:
    return SYMMETRIES.index(symmetry) if isinstance(symmetry, str) else symmetry


def _turns(
    layout: Layout, encoding: Encoding, geometry: Geometry, sources: Sources, columns: Columns
) -> dict[str, Turn]:
    turns = {}
    for column in (column for column in layout.extras if column.name in columns):
        given = columns[column.name] if isinstance(columns, Mapping) else None
        if not (role := given or role_of(column, encoding, geometry)):
            raise InteropError(
                f"column {column.name!r} is {column.signature}, which could be a board or a move, "
                f"and nothing says how it turns. Give it one of the roles {', '.join(ROLES)}, "
                f'as in columns={{"{column.name}": "fixed"}} here or in the Encoding; '
                "or pass symmetries=False"
            )
        require_role(role, column, geometry)
        if role != "fixed":
            turns[column.name] = Turn.of(role, column, geometry, sources)
    return turns
