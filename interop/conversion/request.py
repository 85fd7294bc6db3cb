"""What a conversion is asked to do, and what it did."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from interop.api.identify import Destination
from interop.storage.places import StrPath
from interop.wording import counted

if TYPE_CHECKING:
    from interop.records.table import Progress


@dataclass
class Request:
    sources: list[StrPath]
    format: str | None
    kind: str
    output: str
    destination: Destination
    reading: dict[str, Any]
    writing: dict[str, Any]
    overwrite: bool
    progress: "Progress | None"

    @property
    def to(self) -> str:
        return self.destination.form.format


@dataclass
class Output:
    path: str
    count: int
    """Of its records, sequences, tensors or layers."""
    sentence: str


@dataclass
class Converted:
    kind: str
    format: str
    outputs: list[Output]
    """One, or one for each share of a split."""
    facts: dict[str, Any]
    """Its counts, as `--json` prints them."""
    notes: list[str] = field(default_factory=list)
    """What was left out or changed on the way."""

    def __str__(self) -> str:
        return "\n".join(output.sentence for output in self.outputs)


def wrote(count: int, noun: str, path: str, format: str) -> Output:
    return Output(path, count, f"Wrote {counted(count, noun)} to {path} ({format}).")
