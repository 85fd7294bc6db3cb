"""What recognisers may ask about a file or a folder. Each fact is found once, on demand."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from interop.storage.places import Place, arrow_input
from interop.storage.text import decode

if TYPE_CHECKING:
    import pyarrow as pa

HEAD_BYTES = 1 << 16
DESCRIPTION = "architecture.json"


@dataclass
class Probe:
    name: str
    head: bytes
    """The first 64 KiB. For what lies within gzip or an archive, those of the content."""
    place: "Place | None" = None
    """None for what lies within another file."""
    is_folder: bool = False

    @classmethod
    def of(cls, place: Place) -> Self:
        if place.is_dir():
            return cls(place.name, b"", place, is_folder=True)
        with place.open("rb") as file:
            return cls(place.name, file.read(HEAD_BYTES), place)

    def starts(self, pattern: bytes) -> bool:
        return bool(re.match(pattern, self.head, re.DOTALL))

    def ends(self, *suffixes: str) -> bool:
        return self.name.lower().endswith(suffixes)

    @property
    def is_text(self) -> bool:
        return self.starts(rb"[^\0-\x08\x0e-\x1f]+\Z")

    @cached_property
    def is_zip(self) -> bool:
        return self.head.startswith((b"PK\3\4", b"PK\5\6"))

    @cached_property
    def members(self) -> set[str] | None:
        """The names in a zip or a folder; none in any other file, and None if a zip is damaged."""
        if self.place and self.is_folder:
            return {entry.name for entry in self.place.iterdir()}
        if not (self.place and self.is_zip):
            return set()
        from zipfile import BadZipFile

        from interop.storage.zips import Archive

        with suppress(BadZipFile, RuntimeError, ValueError), self.place.open("rb") as file:
            return set(Archive(file).namelist())
        return None

    def has(self, *members: str) -> bool:
        return set(members) <= (self.members or set())

    def has_inside(self, *members: str) -> bool:
        """Within a zip's top folder, whatever that is called."""
        return set(members) <= {name.partition("/")[2] for name in self.members or ()}

    @cached_property
    def arrays(self) -> set[str] | None:
        """Their names, if it is a zip of nothing but NumPy files."""
        if not self.is_zip or self.members is None or not self.place:
            return None
        is_npz = all(name.endswith(".npy") for name in self.members)
        return {name.removesuffix(".npy") for name in self.members} if is_npz else None

    @cached_property
    def schema(self) -> "pa.Schema | None":
        """That of an Arrow file, unless it is damaged."""
        if not (self.place and self.head.startswith(b"ARROW1")):
            return None
        import pyarrow as pa

        with suppress(pa.ArrowException, OSError), arrow_input(self.place) as file:
            return pa.ipc.open_file(file).schema
        return None

    @cached_property
    def is_arrow_stream(self) -> bool:
        if not (self.place and self.head.startswith(b"\xff" * 4)):
            return False
        import pyarrow as pa

        with suppress(pa.ArrowException, OSError), arrow_input(self.place) as file:
            return pa.ipc.read_message(file).type == "schema"
        return False

    @cached_property
    def parquet_columns(self) -> tuple[set[str], bytes | None] | None:
        """Their names and the stated kind, unless it is damaged."""
        if not (self.place and self.head.startswith(b"PAR1")):
            return None
        import pyarrow as pa
        import pyarrow.parquet as pq

        with suppress(pa.ArrowException, OSError, ValueError), arrow_input(self.place) as file:
            schema = pq.read_schema(file)
            return set(schema.names), (schema.metadata or {}).get(b"interop.kind")
        return None

    @cached_property
    def zip_comment(self) -> bytes:
        """Whatever follows the last record of a zip."""
        if not (self.place and self.is_zip):
            return b""
        with self.place.open("rb") as file:
            file.seek(max(file.seek(0, 2) - HEAD_BYTES - 22, 0))
            return file.read().rpartition(b"PK\5\6")[2][18:]

    @cached_property
    def json_keys(self) -> set[str]:
        """Those near the start of what begins like JSON, even of JSON within a string."""
        start = decode(self.head[:1024], "ignore").lstrip()
        if start and not start.startswith(("{", "[", '"{')):
            return set()
        return set(re.findall(r'"(\w+)\\?"\s*:', decode(self.head, "ignore")))

    @cached_property
    def described_format(self) -> Any:
        """What the `architecture.json` in a folder says."""
        if self.place and self.is_folder and self.has(DESCRIPTION):
            with suppress(AttributeError, OSError, RecursionError, ValueError):
                return json.loads(decode((self.place / DESCRIPTION).read_bytes())).get("format")
        return None


def kind_of_columns(names: set[str]) -> str:
    if {"planes", "policy", "outcome"} <= names:
        return "records"
    return "sequences" if "features_0" in names else "tensors"
