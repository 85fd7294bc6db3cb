"""`DEST.manifest.json` for a folder of shards (`schemas/shards.md`)."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeVar, get_type_hints

from interop.errors import InteropError, attributed_to
from interop.examples.layout import described_layout
from interop.records import scaled
from interop.records.layout import SCALED_VERSION, FixedLayout
from interop.storage.places import Place, files_within
from interop.storage.staging import MANIFEST, OUR_FILE, SHARDS

Entry = TypeVar("Entry", "SourceEntry", "ShardEntry")

_SHARD = re.compile(r"shard-\d{6,}(\.\w+)?\.arrow")


class SourceEntry(NamedTuple):
    path: str
    bytes: int
    modified_ns: int
    sha256: str
    records: int
    skipped: int
    first_skip: str | None
    games: int
    """How many numbers its games took, if the source does not number them itself."""


class ShardEntry(NamedTuple):
    file: str
    records: int
    bytes: int
    sha256: str


@dataclass(frozen=True)
class ShardManifest:
    layout: FixedLayout
    options: dict[str, Any]
    """Those that decide the values, which must stay the same when sources are added."""
    sources: list[SourceEntry]
    shards: list[ShardEntry]

    @property
    def records(self) -> int:
        return sum(shard.records for shard in self.shards)

    @property
    def skipped(self) -> int:
        return sum(source.skipped for source in self.sources)

    @property
    def first_skip(self) -> str | None:
        return next((source.first_skip for source in self.sources if source.first_skip), None)

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": self.layout.kind,
            "version": SCALED_VERSION if scaled.is_scaled(self.layout) else self.layout.version,
            "format": SHARDS,
            **self.layout.meaning,
            "records": self.records,
            "columns": [column.to_json() for column in self.layout.columns],
            "options": self.options,
            "sources": [source._asdict() for source in self.sources],
            "shards": [shard._asdict() for shard in self.shards],
        }

    def to_bytes(self) -> bytes:
        return json.dumps(self.to_json(), indent=1).encode() + b"\n"

    @classmethod
    def from_json(cls, content: Any) -> Self:
        match content:
            case {
                "records": int(records),
                "columns": list(),
                "options": dict(options),
                "sources": list(sources),
                "shards": list(shards),
            }:
                form = "scaled" if content.get("version") == SCALED_VERSION else None
                manifest = cls(
                    scaled.in_form(described_layout(content), form),
                    options,
                    [entry_of(SourceEntry, each) for each in sources],
                    [entry_of(ShardEntry, each) for each in shards],
                )
                if records == manifest.records == sum(each.records for each in manifest.sources):
                    return manifest
        raise _damaged("its counts do not add up, or a key is missing")

    def require_present(self, folder: Place) -> None:
        present = {file.name for file in folder.iterdir()}
        for shard in self.shards:
            if shard.file not in present:
                raise InteropError(
                    f"{shard.file} is missing; convert again to rebuild it, "
                    f"or to do without it, delete {folder.name}{MANIFEST}"
                )

    def require_intact(self, folder: Place) -> None:
        """The folder holds the listed shards and no others, with every byte as it was written."""
        self.require_only(folder)
        for shard in self.shards:
            with attributed_to(folder / shard.file):
                if sha256_of([folder / shard.file]) != shard.sha256:
                    raise InteropError(
                        "its bytes no longer have the SHA-256 in the manifest; "
                        "restore it, or delete it and convert again"
                    )

    def require_only(self, folder: Place) -> None:
        listed = {shard.file for shard in self.shards}
        for file in files_within(folder):
            if file.name not in listed and (
                file.suffix == ".arrow" or OUR_FILE.fullmatch(file.name)
            ):
                raise InteropError(f"{file}: it is not in the folder's manifest; move it out")


def lists_shards(content: Any) -> bool:
    return isinstance(content, dict) and content.get("format") == SHARDS


def sha256_of(files: Iterable[Place]) -> str:
    sha = hashlib.sha256()
    for place in files:
        with place.open("rb") as file:
            while piece := file.read(1 << 20):
                sha.update(piece)
    return sha.hexdigest()


def entry_of(kind: type[Entry], stored: Any) -> Entry:
    types = get_type_hints(kind)
    if isinstance(stored, dict) and all(isinstance(stored.get(k), t) for k, t in types.items()):
        entry = kind(*(stored.get(name) for name in types))  # type: ignore[arg-type]
        if entry.records >= 0 and (kind is SourceEntry or _SHARD.fullmatch(stored["file"])):
            return entry
    raise _damaged(f"found the entry {stored!r:.120}")


def _damaged(cause: str) -> InteropError:
    return InteropError(
        f"its manifest is damaged ({cause}); restore it, or delete it to read the shards unlisted"
    )
