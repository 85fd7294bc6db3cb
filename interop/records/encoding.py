"""What the numbers in a dataset mean."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from interop.errors import InteropError, require_choice


@dataclass(frozen=True)
class Encoding:
    """The conventions of the program that made the records. None means "not stated"."""

    name: str
    planes: tuple[str, ...] | None = None
    """The name of each plane."""
    first_row: str | None = None
    """Where row 0 of the planes and the policy lies on the board: "top" or "bottom"."""
    outcome: str | None = None
    """Whose view the outcome takes: "mover" or "black"."""
    symmetries: str | None = None
    """"dihedral" if a square's eight symmetries hold, with pass last in the policy; or "none"."""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        match stored:
            case {"name": str(name)} if isinstance(planes := stored.get("planes"), list | None):
                facts = (stored.get(key) for key in ("first_row", "outcome", "symmetries"))
                return cls(name, None if planes is None else tuple(planes), *facts)
        raise InteropError(f"expected an encoding with a name, found {stored!r:.80}")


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
_KNOWN = {encoding.name: encoding for encoding in (LEELA, RAW)}


def as_encoding(encoding: Encoding | str) -> Encoding:
    if isinstance(encoding, Encoding):
        return encoding
    require_choice("encoding", encoding, tuple(_KNOWN))
    return _KNOWN[encoding]
