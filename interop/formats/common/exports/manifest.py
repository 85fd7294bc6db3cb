"""`DEST.manifest.json`, which says what an export holds."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from interop.errors import InteropError, attributed_to
from interop.examples.layout import described_layout
from interop.records.digest import Digest
from interop.records.layout import Column, FixedLayout, require_version
from interop.storage.places import Place
from interop.storage.staging import MANIFEST, SHARDS, beside
from interop.storage.text import parse_json

MAX_MANIFEST_BYTES = 1 << 30


class Batch(NamedTuple):
    records: int
    files: list[str]


@dataclass(frozen=True)
class Manifest:
    format: str
    layout: FixedLayout
    tensors: Mapping[str, str]
    """For each column that is no side column, its name in a batch."""
    batches: list[Batch]
    digest: Digest

    @property
    def side_columns(self) -> list[str]:
        return [name for name in self.layout.names if name not in self.tensors]

    def write(self, folder: Path) -> None:
        columns: list[dict[str, Any]] = [
            column.to_json()
            | {"side": column.name not in self.tensors, "sha256": self.digest.columns[column.name]}
            for column in self.layout.columns
        ]
        for column in columns if self.layout.kind == "examples" else ():
            column |= {} if column["side"] else {"tensor": self.tensors[column["name"]]}
        content = {
            "kind": self.layout.kind,
            "version": self.layout.version,
            "format": self.format,
            **self.layout.meaning,
            "records": self.digest.records,
            "columns": columns,
            "batches": [batch._asdict() for batch in self.batches],
        }
        beside(folder, MANIFEST).write_text(json.dumps(content, indent=1) + "\n", "utf-8")

    @classmethod
    def read(cls, folder: Place) -> Self:
        content = read_json(folder)
        with attributed_to(beside(folder, MANIFEST).name):
            return cls._from_json(content)

    @classmethod
    def _from_json(cls, content: Any) -> Self:
        match content:
            case {
                "kind": "records" | "examples" as kind,
                "format": str(format),
                "records": int(records),
                "columns": list(columns),
                "batches": list(listed),
            } if ("roles" in content) == (kind == "examples"):
                stated = list(map(_tensor, columns))
                layout = described_layout(content)
                tensors = {
                    name: tensor
                    for name, (tensor, is_side) in zip(layout.names, stated, strict=True)
                    if not is_side or name in layout.roles.columns
                }
                digest = Digest(records, {column["name"]: column["sha256"] for column in columns})
                batches = list(map(_batch, listed))
                if (total := sum(batch.records for batch in batches)) != records:
                    raise InteropError(f"it states {records} records, but its batches hold {total}")
                _require_possible(layout, max((batch.records for batch in batches), default=0))
                return cls(format, layout, tensors, batches, digest)
        raise malformed("the manifest of an export", content)


def read_json(folder: Place) -> Any:
    path = beside(folder, MANIFEST)
    with attributed_to(path.name, ValueError):
        if (size := path.stat().st_size) > MAX_MANIFEST_BYTES:
            raise InteropError(
                f"it has {size:,} bytes, over the limit of {MAX_MANIFEST_BYTES >> 30} GiB"
            )
        content = parse_json(path.read_bytes())
        if isinstance(content, dict) and "version" in content:
            is_shards = (content.get("format"), content.get("kind")) == (SHARDS, "records")
            require_version(content["version"], may_be_scaled=is_shards)
        return content


def require_only(folder: Path, names: Iterable[str]) -> None:
    with attributed_to(folder):
        listed = Counter(names)
        for name in (name for name, times in listed.items() if times > 1):
            raise InteropError(f"its manifest lists {name} twice; export again")
        present = {path.name for path in folder.iterdir()}
        if missing := listed.keys() - present:
            raise InteropError(f"{min(missing)} is missing; restore it or export again")
        if stray := present - listed.keys():
            raise InteropError(
                f"{min(stray)} is not in the manifest, and a trainer that lists the folder would "
                "load it; move it out"
            )


def _require_possible(layout: FixedLayout, records: int) -> None:
    widest = max(layout.trained or layout.columns, key=lambda column: column.cell_bytes)
    if records * widest.cell_bytes > 2**31:
        raise InteropError(
            f"it declares a batch of {records:,} records of {widest.signature}, "
            "over the limit of 2 GiB a tensor; export again"
        )


def _tensor(entry: Any) -> tuple[str, bool]:
    """A column's name in a batch, and whether it is a side column."""
    match entry:
        case {"side": bool(is_side), "sha256": str()}:
            return str(entry.get("tensor", Column.from_json(entry).name)), is_side
    raise malformed("a column", entry)


def _batch(entry: Any) -> Batch:
    match entry:
        case {"records": int(records), "files": [_, *_] as files} if records > 0 and all(
            isinstance(name, str) and name == Path(name).name for name in files
        ):
            return Batch(records, list(files))
    raise malformed("a batch of files within the folder", entry)


def malformed(expected: str, found: Any) -> InteropError:
    return InteropError(f"expected {expected}, found {json.dumps(found):.120}; export again")
