"""What the numbers in a dataset mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

from interop.errors import InteropError, require_choice
from interop.records.symmetries import GROUPS, MAX_TABLES, Geometry, Table
from interop.records.turning import ROLES, require_role

if TYPE_CHECKING:
    from interop.records.layout import Column

_CHOICES = {
    "first_row": ("top", "bottom", "mover"),
    "outcome": ("mover", "black"),
    "symmetries": tuple(GROUPS),
}
_IN_VERSION_2 = ("mirror", "half-turn", "tables")
_WAY_OUT = "Correct the encoding, or state none with --encoding raw"


@dataclass(frozen=True)
class Encoding:
    """The conventions of the program that made the records. None means "not stated".

    interop.Encoding("connect4", symmetries="mirror", columns={"played": "move"})
    """

    name: str
    planes: tuple[str, ...] | None = None
    """The name of each plane."""
    first_row: str | None = None
    """Where row 0 of the planes and the policy lies on the board: "top", "bottom" or "mover"."""
    outcome: str | None = None
    """Whose view the outcome takes: "mover" or "black"."""
    symmetries: str | Sequence[Any] | None = None
    """"dihedral", "mirror", "half-turn" or "none"; or a list with a table for each symmetry.

    A table is `{"points": [...], "moves": [...]}`, and perhaps `"planes"`: where each comes from.
    """
    variant: str | None = None
    """Tells apart versions of one program's planes that must not be mixed."""
    columns: Mapping[str, str] | None = field(default=None, hash=False)
    """How extra columns turn: as a "board", a "policy", a "move" or a "point", or "fixed"."""

    def __post_init__(self) -> None:
        if self.planes is not None:
            object.__setattr__(self, "planes", tuple(self.planes))
        if not isinstance(self.symmetries, str | None):
            # The identity always holds, and would be drawn twice as often if it were listed.
            tables = ((Table.of(each), isinstance(each, Table)) for each in self.symmetries)
            kept = tuple(table for table, is_stored in tables if is_stored or not table.is_identity)
            object.__setattr__(self, "symmetries", kept or "none")
        if not isinstance(self.columns, Mapping | None):
            raise InteropError(f"expected a role by each column's name, found {self.columns!r:.80}")
        object.__setattr__(self, "columns", dict(self.columns) if self.columns else None)

    def __str__(self) -> str:
        return f"{self.name} ({self.variant})" if self.variant else self.name

    @property
    def tables(self) -> tuple[Table, ...]:
        return self.symmetries if isinstance(self.symmetries, tuple) else ()

    @property
    def group(self) -> str:
        """The kind of symmetries that a caller may choose among."""
        if self.tables:
            return "tables"
        return str(self.symmetries) if self.symmetries in GROUPS else "dihedral"

    @property
    def version(self) -> int:
        """That of the format. A reader of version 1 would train without what 2 adds."""
        return 2 if self.columns or self.group in _IN_VERSION_2 else 1

    def to_json(self) -> dict[str, Any]:
        stored = dict(vars(self))
        if self.tables:
            stored |= {"symmetries": "tables", "tables": [each.to_json() for each in self.tables]}
        return {key: fact for key, fact in stored.items() if fact or key != "columns"}

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        match stored:
            case {"name": str(name)} if isinstance(planes := stored.get("planes"), list | None):
                keys = (*_CHOICES, "variant")
                facts = {key: stored[key] for key in keys if stored.get(key) is not None}
                roles = stored["columns"] if isinstance(stored.get("columns"), dict) else {}
                roles = {name: role for name, role in roles.items() if isinstance(role, str)}
                if all(isinstance(text, str) for text in (*(planes or ()), *facts.values())):
                    facts = {key: _respelled(key, fact) for key, fact in facts.items()}
                    tables = stored.get("tables")
                    if facts.get("symmetries") == "tables" and isinstance(tables, list):
                        facts["symmetries"] = list(map(Table.of, tables))
                    names = None if planes is None else tuple(planes)
                    return cls(name, names, columns=roles, **facts)
        raise InteropError(
            f"expected an encoding with a name, all in strings, found {stored!r:.80}"
        )

    def completed(self, shape: tuple[int, ...], moves: int) -> Self:
        """With the facts that a built-in name brings, for planes of `shape`. Stated ones win."""
        if not (known := BUILT_IN.get(self.name)):
            return self
        facts = dict(vars(known))
        if len(known.planes or ()) != shape[0] or (self.variant and self.name != "lc0"):
            facts["planes"] = None
        if known.symmetries == "dihedral" and not geometry_of(shape, moves).is_square_with_pass:
            facts["symmetries"] = "none"
        return replace(self, **{key: facts[key] for key in facts if getattr(self, key) is None})

    def require_spelling(self) -> None:
        """The checks of a writer that need no shapes."""
        if not self.name or (self.name not in BUILT_IN and self.name.lower() in BUILT_IN):
            raise InteropError(
                f"the encoding's name is {self.name!r}; expected one of {', '.join(BUILT_IN)}, "
                f"or another name of your own. {_WAY_OUT}"
            )
        stated = [(key, getattr(self, key), choices) for key, choices in _CHOICES.items()]
        stated += [(f"role of {name}", role, ROLES) for name, role in (self.columns or {}).items()]
        for key, found, choices in stated:
            if found not in (None, *choices) and not (self.tables and key == "symmetries"):
                raise InteropError(
                    f"the {self.name} encoding's {key} is {found!r}; "
                    f"expected one of {', '.join(choices)}. {_WAY_OUT}"
                )

    def require_fit(self, columns: Sequence["Column"]) -> None:
        """Every check of a writer, for planes, policy, outcome and the extra columns."""
        self.require_spelling()
        geometry = geometry_of(columns[0].shape, columns[1].size)
        usual = None if self.variant else BUILT_IN.get(self.name, RAW).planes
        for names in (self.planes, usual):
            if names is not None and len(names) != geometry.planes:
                raise InteropError(
                    f"the {self.name} encoding has {len(names)} planes, "
                    f"but the records have {geometry.planes}. {_WAY_OUT}"
                )
        if self.symmetries is not None and (misfit := self.misfit(geometry)):
            raise InteropError(f"{misfit}. {_WAY_OUT}")
        for at, column in enumerate(columns):
            if role := (self.columns or {}).get(column.name):
                if at < 3:
                    raise InteropError(f"only extra columns take a role, not {column.name}")
                require_role(role, column, geometry)

    def misfit(self, geometry: Geometry) -> str | None:
        """Why its `group` does not suit records of these sizes, if it does not."""
        if len(self.tables) > MAX_TABLES:
            return f"it has {len(self.tables):,} symmetries, over the limit of {MAX_TABLES}"
        for number, table in enumerate(self.tables, 1):
            if needs := table.misfit(geometry):
                return f"symmetry {number} of the {self.name} encoding needs {needs}"
        if not self.tables and (needs := geometry.misfit(self.group)):
            return (
                f"the {self.name} encoding's {self.group} symmetries need {needs}, but the records "
                f"have {geometry.height} x {geometry.width} and {geometry.moves}"
            )
        return None

    def contradicts(self, other: "Encoding") -> bool:
        """Whether they differ in a fact that both state."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return any(ours != theirs for ours, theirs in pairs if None not in (ours, theirs))

    def contrast(self, other: "Encoding") -> tuple[str, str]:
        """A description of each that tells the two apart."""
        if str(self) == str(other):
            for key in ("planes", *_CHOICES, "columns"):
                if (ours := getattr(self, key)) != (theirs := getattr(other, key)):
                    return f"{self} with {key} {ours!r:.80}", f"{other} with {key} {theirs!r:.80}"
        return str(self), str(other)


def geometry_of(shape: tuple[int, ...], moves: int) -> Geometry:
    planes, height, width = shape
    return Geometry(planes, height, width, moves)


def _respelled(key: str, fact: str) -> str:
    plain = fact.strip().lower()
    return plain if plain in _CHOICES.get(key, ()) and plain not in _IN_VERSION_2 else fact


RAW = Encoding("raw")
LEELA = Encoding(
    "leela",
    planes=(
        *(f"{side}_stones_{age}" for side in ("mover", "opponent") for age in range(8)),
        "black_to_move",
        "white_to_move",
    ),
    first_row="bottom",
    outcome="mover",
    symmetries="dihedral",
)


def _minigo(name: str, depth: int, *others: str) -> Encoding:
    stones = (f"{side}_stones_{age}" for age in range(depth) for side in ("mover", "opponent"))
    return Encoding(name, (*stones, "black_to_move", *others), "top", "black", "dihedral")


MINIGO_AGZ = _minigo("minigo-agz", 8)
MINIGO_MLPERF07 = _minigo(
    "minigo-mlperf07", 4, "liberties_1", "liberties_2", "liberties_3_or_more", "would_capture"
)
KATAGO = Encoding(
    "katago",
    planes=(
        *("on_board", "mover_stones", "opponent_stones"),
        *(f"liberties_{count}" for count in (1, 2, 3)),
        *("ko_ban", "encore_ko_0", "encore_ko_1"),
        *(f"move_{age}_ago" for age in range(1, 6)),
        *(f"ladder_{index}" for index in range(4)),
        *("mover_area", "opponent_area", "mover_encore_stones", "opponent_encore_stones"),
    ),
    first_row="top",
    outcome="mover",
    symmetries="dihedral",
)
_PIECES = [
    f"{side}_{piece}"
    for side in ("mover", "opponent")
    for piece in ("pawns", "knights", "bishops", "rooks", "queens", "king")
]
LC0 = Encoding(
    "lc0",
    planes=(
        *(f"{name}_{age}" for age in range(8) for name in (*_PIECES, "repetition")),
        *(f"castling_{index}" for index in range(4)),
        *("side_or_en_passant", "fifty_move_count", "armageddon_side", "ones"),
    ),
    first_row="mover",
    outcome="mover",
    symmetries="none",
)
BUILT_IN = {each.name: each for each in (LEELA, MINIGO_AGZ, MINIGO_MLPERF07, KATAGO, LC0, RAW)}


def as_encoding(encoding: Encoding | str) -> Encoding:
    if isinstance(encoding, Encoding):
        encoding.require_spelling()
        return encoding
    require_choice("encoding", encoding, tuple(BUILT_IN))
    return BUILT_IN[encoding]
