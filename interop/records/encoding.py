"""What the numbers in a dataset mean."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from interop.errors import InteropError, require_choice

_CHOICES = {
    "first_row": ("top", "bottom", "mover"),
    "outcome": ("mover", "black"),
    "symmetries": ("dihedral", "none"),
}
_WAY_OUT = "Correct the encoding, or state none with --encoding raw"


@dataclass(frozen=True)
class Encoding:
    """The conventions of the program that made the records. None means "not stated"."""

    name: str
    planes: tuple[str, ...] | None = None
    """The name of each plane."""
    first_row: str | None = None
    """Where row 0 of the planes and the policy lies on the board: "top", "bottom" or "mover"."""
    outcome: str | None = None
    """Whose view the outcome takes: "mover" or "black"."""
    symmetries: str | None = None
    """"dihedral" if a square's eight symmetries hold, with pass last in the policy; or "none"."""

    variant: str | None = None
    """Tells apart versions of one program's planes that must not be mixed."""

    def __str__(self) -> str:
        return f"{self.name} ({self.variant})" if self.variant else self.name

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        match stored:
            case {"name": str(name)} if isinstance(planes := stored.get("planes"), list | None):
                keys = (*_CHOICES, "variant")
                facts = {key: stored[key] for key in keys if stored.get(key) is not None}
                if all(isinstance(text, str) for text in (*(planes or ()), *facts.values())):
                    facts = {key: _respelled(key, fact) for key, fact in facts.items()}
                    return cls(name, None if planes is None else tuple(planes), **facts)
        raise InteropError(
            f"expected an encoding with a name, all in strings, found {stored!r:.80}"
        )

    def completed(self, shape: tuple[int, ...], moves: int) -> Self:
        """With the facts that a built-in name brings, for planes of `shape`. Stated ones win."""
        if not (known := BUILT_IN.get(self.name)):
            return self
        facts = asdict(known)
        if len(known.planes or ()) != shape[0] or (self.variant and self.name != "lc0"):
            facts["planes"] = None
        if known.symmetries == "dihedral" and not is_square_with_pass(shape, moves):
            facts["symmetries"] = "none"
        return replace(self, **{key: facts[key] for key in facts if getattr(self, key) is None})

    def require_spelling(self) -> None:
        """The checks of a writer that need no shapes."""
        if not self.name or (self.name not in BUILT_IN and self.name.lower() in BUILT_IN):
            raise InteropError(
                f"the encoding's name is {self.name!r}; expected one of {', '.join(BUILT_IN)}, "
                f"or another name of your own. {_WAY_OUT}"
            )
        for key, choices in _CHOICES.items():
            if (found := getattr(self, key)) not in (None, *choices):
                raise InteropError(
                    f"the {self.name} encoding's {key} is {found!r}; "
                    f"expected one of {', '.join(choices)}. {_WAY_OUT}"
                )

    def require_fit(self, shape: tuple[int, ...], moves: int) -> None:
        """Every check of a writer, for planes of `shape`."""
        self.require_spelling()
        count, height, width = shape
        usual = None if self.variant else BUILT_IN.get(self.name, RAW).planes
        for names in (self.planes, usual):
            if names is not None and len(names) != count:
                raise InteropError(
                    f"the {self.name} encoding has {len(names)} planes, "
                    f"but the records have {count}. {_WAY_OUT}"
                )
        if self.symmetries == "dihedral" and not is_square_with_pass(shape, moves):
            raise InteropError(
                f"the {self.name} encoding has an N x N board and N*N+1 moves, but the records "
                f"have {height} x {width} and {moves}, so its symmetries must be none, not "
                f"dihedral. {_WAY_OUT}"
            )

    def contradicts(self, other: "Encoding") -> bool:
        """Whether they differ in a fact that both state."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return any(ours != theirs for ours, theirs in pairs if None not in (ours, theirs))

    def contrast(self, other: "Encoding") -> tuple[str, str]:
        """A description of each that tells the two apart."""
        if str(self) == str(other):
            for key in ("planes", *_CHOICES):
                if (ours := getattr(self, key)) != (theirs := getattr(other, key)):
                    return f"{self} with {key} {ours!r:.80}", f"{other} with {key} {theirs!r:.80}"
        return str(self), str(other)


def is_square_with_pass(shape: tuple[int, ...], moves: int) -> bool:
    _, height, width = shape
    return height == width and moves == height * width + 1


def _respelled(key: str, fact: str) -> str:
    plain = fact.strip().lower()
    return plain if plain in _CHOICES.get(key, ()) else fact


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
