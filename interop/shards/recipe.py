"""What a folder of shards is made from, and how. All of it can be sent to another machine."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple, Self

from interop.api.selection import Selection
from interop.api.sources import Found, Source
from interop.api.tables import read_found, require_options
from interop.errors import InteropError, attributed_to, require_choice, require_positive
from interop.formats.common.ipc.sinks import COMPRESSIONS, SHARD_SIZE
from interop.records.encoding import Encoding
from interop.records.table import FixedTable
from interop.storage.places import Place, files_within


class Input(NamedTuple):
    """One source file or export; or all of them, if a selection needs them together."""

    path: str
    sources: list[Source]
    files: list[Place]
    bytes: int
    modified_ns: int
    inodes: list[int]

    @classmethod
    def of(cls, sources: list[Source], path: object) -> Self:
        with attributed_to(path):
            files = [
                file
                for source in sources
                for place in source.paths
                for file in (files_within(place) if place.is_dir() else [place])
            ]
            found = [file.stat() for file in files]
        size, modified = sum(s.st_size for s in found), [s.st_mtime_ns for s in found]
        return cls(
            str(path), sources, files, size, max(modified, default=0), [s.st_ino for s in found]
        )

    def require_unchanged(self) -> None:
        """What was read, counted and hashed at different times must have been the same file."""
        looked_up = [replace(s, paths=[p.resolve() for p in s.paths]) for s in self.sources]
        if self.of(looked_up, self.path)[3:] != self[3:]:
            raise InteropError(f"{self.path} changed while it was being converted; run again")


class Opened(NamedTuple):
    records: FixedTable[Any]
    source: FixedTable[Any]
    """The same before any selection. It knows what was skipped."""
    is_replayed: bool = False
    """Whether it is games. They count from 0, and must follow those of the inputs before it."""


@dataclass(frozen=True)
class Recipe:
    encoding: Encoding | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)
    selection: Selection = field(default_factory=Selection)
    share: int = 0
    """Which of a split's shares."""
    compression: str = "zstd"
    shard_size: int = SHARD_SIZE
    planes: str | None = None

    def __post_init__(self) -> None:
        require_choice("compression", self.compression, COMPRESSIONS)
        require_positive("shard_size", self.shard_size)

    @property
    def skips_bad(self) -> bool:
        return bool(self.reading.get("skip_bad"))

    @cached_property
    def options(self) -> dict[str, Any]:
        """Those that decide what a sound source becomes, as JSON."""
        options = {k: v for k, v in self.reading.items() if k not in ("skip_bad", "checksums")}
        options |= {"encoding": self.encoding.name} if self.encoding else {}
        options |= {"share": self.share} if self.selection.split else {}
        return json.loads(json.dumps(options | self.selection.stated(), sort_keys=True))

    def key_of(self, given: Input) -> str:
        formats = [source.format for source in given.sources]
        return key_of(self.options, formats, given.path, given.bytes, given.modified_ns)

    def inputs(self, found: Found) -> list[Input]:
        require_options(found, self.reading)
        apart = [one for source in found.sources for one in source.apart()]
        names = [found.origins.get(source.paths[0], source.paths[0]) for source in apart]
        if self._needs_the_whole(found.sources):
            return [Input.of(found.sources, names[0])]
        return [Input.of([source], name) for source, name in zip(apart, names, strict=True)]

    def open(self, inputs: Sequence[Input]) -> list[Opened]:
        if not (inputs and self._needs_the_whole(inputs[0].sources)):
            return list(self._open_apart([each.sources[0] for each in inputs]))
        wholes = (read_found(Found(each.sources), self.encoding, self.reading) for each in inputs)
        return [Opened(self.selection.shares(whole)[self.share], whole) for whole in wholes]

    def _needs_the_whole(self, sources: Sequence[Source]) -> bool:
        """The classes and masks of examples follow from all their sources together."""
        return self.selection.needs_the_whole or sources[0].kind == "examples"

    def _open_apart(self, sources: list[Source]) -> Iterator[Opened]:
        """A reader is given its files together, so that a damaged one still has a layout."""
        options = {**self.reading, "encoding": self.encoding} if self.encoding else self.reading
        for _, group in groupby(sources, lambda source: source.format):
            alike = list(group)
            form, paths = alike[0].form, [source.paths[0] for source in alike]
            partitions = {path: each for one in alike for path, each in one.partitions.items()}
            datasets = (form.read_apart or form.read)(paths, partitions=partitions, **options)
            for records in datasets if len(datasets) == len(paths) else datasets[0].apart():
                records = records.with_encoding(self.encoding) if self.encoding else records
                yield Opened(records.drop(*self.selection.drop), records, bool(form.read_apart))


def key_of(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]
