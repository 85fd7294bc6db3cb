"""From what the user typed (files, folders, globs) to files of known formats."""

import os
import re
import stat
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from glob import has_magic
from itertools import takewhile
from typing import TypeAlias

from interop.errors import InteropError, attributed_to
from interop.formats import FORMATS, format_of_suffix, module_of
from interop.formats.common.exports.manifest import Manifest, read_json
from interop.formats.common.partitions import Partition, partitions_of
from interop.formats.common.shard_manifest import ShardManifest, lists_shards
from interop.storage.leftovers import is_bookkeeping, is_unfinished
from interop.storage.places import P, Place, local, matching, place_of
from interop.storage.places import StrPath as StrPath
from interop.storage.places import files_within as files_within
from interop.storage.places import in_natural_order as in_natural_order
from interop.storage.staging import (
    MANIFEST,
    UNFINISHED,
    beside,
    has_manifest,
    nothing_at,
    require_finished,
)
from interop.storage.streams import DAMAGE, Stream, member_names, streams

Paths: TypeAlias = StrPath | Iterable[StrPath]


@dataclass
class Source:
    """Files to be read together. For an export, it is the one folder."""

    format: str
    paths: list[Place]
    partitions: dict[Place, Partition] = field(default_factory=dict)

    def apart(self) -> list["Source"]:
        own = ({p: self.partitions[p]} if p in self.partitions else {} for p in self.paths)
        return [Source(self.format, [p], each) for p, each in zip(self.paths, own, strict=True)]


@dataclass
class Found:
    sources: list[Source] = field(default_factory=list)
    ignored: list[Place] = field(default_factory=list)
    """Files within the folders that hold no records of a format asked for."""
    sharded: dict[Place, ShardManifest] = field(default_factory=dict)
    """The folders of shards that have a manifest."""
    origins: dict[Place, Place] = field(default_factory=dict)
    """Where the exports came from that had to be fetched."""
    unfinished: list[Place] = field(default_factory=list)
    """Files that were passed over since they are named as still being written."""

    @property
    def places(self) -> list[Place]:
        return [self.origins.get(path, path) for source in self.sources for path in source.paths]

    def add(self, format: str, path: Place) -> None:
        path = path.absolute()  # It is read later, perhaps from another working folder.
        if FORMATS[format].export and (copy := local(path)) != path:
            self.origins[copy], path = path, copy
        if self.sources and self.sources[-1].format == format and not FORMATS[format].export:
            self.sources[-1].paths.append(path)
        else:
            self.sources.append(Source(format, [path]))


def find(paths: Paths, format: str | None = None, without: Collection[Place] = ()) -> Found:
    """Files in the folders `without` do not count when they lie within a folder that is given."""
    if format:
        module_of(format)
    found = Found()
    typed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    given = _without_manifests(expand(typed, found.unfinished))
    loose = {} if format else _formats_of([path for path in given if path.is_file()])
    for path in given:
        with attributed_to(path):
            _add(found, path, format, loose.get(path), without)
    if not found.sources:
        raise InteropError("expected at least one file or folder to read, found none")
    top = _common_folder(typed)
    for source in found.sources:
        if source.format in ("arrow", "parquet"):
            folders = {path: _names_below(top, path.parent) for path in source.paths}
            source.partitions = partitions_of(folders)
    return found


def expand(paths: Sequence[StrPath], unfinished: list[Place] | None = None) -> list[Place]:
    """A shell expands globs too, so a leftover is taken only where it is named alone."""
    places = []
    for given in paths:
        with attributed_to(place := place_of(given)):
            if not (matches := matching(given)):
                raise InteropError(nothing_at(place))
        places += matches
    if len(paths) == 1 and places == [place]:
        return places
    return without_leftovers(places, _common_folder(paths), unfinished) or places


def without_leftovers(
    places: Iterable[P], top: Sequence[str], unfinished: list[Place] | None = None
) -> list[P]:
    """Only the names below the folder `top` count."""
    kept = []
    for place in places:
        names = _names_below(top, place)
        if is_unfinished(names):
            if unfinished is not None:
                unfinished.append(place)
        elif not is_bookkeeping(names):
            kept.append(place)
    return kept


def data_within(folder: P, unfinished: list[Place] | None = None) -> list[P]:
    return without_leftovers(files_within(folder), _names(folder), unfinished)


def _names(place: Place) -> list[str]:
    return place.absolute().as_posix().rstrip("/").split("/")


def _names_below(top: Sequence[str], place: Place) -> list[str]:
    return _names(place)[len(top) :]


def _common_folder(typed: Sequence[StrPath]) -> Sequence[str]:
    """The names that all the paths start with, up to any wildcard."""
    fixed = [list(takewhile(lambda n: not has_magic(n), _names(place_of(t)))) for t in typed]
    return [
        each[0] for each in takewhile(lambda each: len(set(each)) == 1, zip(*fixed, strict=False))
    ]


def _without_manifests(given: list[Place]) -> list[Place]:
    """A manifest stands for its folder, unless that is given too, as it is by `run*`."""
    folders, kept = set(given), []
    for path in given:
        if not path.name.endswith(MANIFEST):
            kept.append(path)
        elif (folder := path.with_name(path.name.removesuffix(MANIFEST))) not in folders:
            kept.append(folder)
    return kept


def _add(
    found: Found,
    path: Place,
    format: str | None,
    recognised: str | None,
    without: Collection[Place],
) -> None:
    if not (path.is_dir() or stat.S_ISREG(path.stat().st_mode)):
        raise InteropError(
            "it is a pipe or a device, which cannot be read twice; save it to a file"
        )
    require_finished(path)
    is_listed = path.is_dir() and has_manifest(path)
    if is_listed and lists_shards(content := read_json(path)):
        manifest = found.sharded[path.absolute()] = ShardManifest.from_json(content)
        manifest.require_present(path)
        _add_folder(found, path, format or "arrow", ())
    elif is_listed:
        stated = Manifest.read(path).format
        if format not in (None, stated):
            raise InteropError(f"its manifest says that it is a {stated} export, not {format}")
        found.add(stated, path)
    elif format and FORMATS[format].export:
        found.add(format, path)
    elif path.is_dir():
        _add_folder(found, path, format, without)
    elif format := format or recognised:
        found.add(format, path)
    else:
        reason = "" if path.stat().st_size else "it is empty; "
        raise InteropError(f"{reason}cannot tell its format; {_NAME_IT}")


def _add_folder(
    found: Found, folder: Place, format: str | None, without: Collection[Place]
) -> None:
    files, whole = data_within(folder, found.unfinished), folder.resolve()
    for inner in (each for each in without if whole in each.parents):
        own = (inner, beside(inner, MANIFEST))
        files = [f for f in files if f.resolve() not in own and f.parent.resolve() != inner]
    for file in files:
        if file.name == UNFINISHED:
            with attributed_to(file.parent):
                require_finished(file.parent)
        if "_delta_log" in _names_below(_names(folder), file):
            raise InteropError(
                "it is a Delta table, whose folder keeps deleted rows too; "
                "open it with Delta's own library, and give that to Records.from_arrow"
            )
    formats = _formats_of(files, format)
    present = sorted({name for name in formats.values() if name and format in (None, name)})
    if not present:
        raise InteropError(
            f"found no {format} files in it" if format else f"found no records in it; {_NAME_IT}"
        )
    if len(present) > 1:
        raise InteropError(f"it holds both {' and '.join(present)} files; choose with --from")
    # A file that is named like the others but is damaged must reach the reader, to be reported.
    series = {_series(file) for file, name in formats.items() if name == present[0]}
    for file, name in formats.items():
        if name == "parquet" and _is_set_aside(_names_below(_names(folder), file)):
            found.ignored.append(file)
        elif name == present[0] or (not name and _series(file) in series):
            found.add(present[0], file)
        elif not (present == ["arrow"] and file.name.endswith(MANIFEST)):
            found.ignored.append(file)


def _is_set_aside(names: list[str]) -> bool:
    """Hadoop's rule, which every reader of Parquet folders follows."""
    return any(name.startswith("_") and "=" not in name for name in names)


def _series(file: Place) -> str:
    return re.sub("[0-9]+", "0", file.name)


_NAME_IT = f"if it is one of {', '.join(FORMATS)}, say which with --from (format=)"


def _formats_of(files: list[Place], asked: str | None = None) -> dict[Place, str | None]:
    """By content, and otherwise by name, so that a damaged file still reaches its reader.

    A suffix can stand for several formats, so it counts only for those that are present.
    """
    formats = {file: format_of_content(file) for file in files}
    known = {asked, *formats.values()}
    present = [name for name in FORMATS if name in known] or FORMATS
    return {file: name or format_of_suffix(file.name, present) for file, name in formats.items()}


def format_of_content(path: Place) -> str | None:
    if path.exists() and not path.is_file():
        return None
    with attributed_to(path), suppress(*DAMAGE):
        if format := _first_with("recognise_members", member_names(path)):
            return format
        with closing(streams(path, lambda member: bool(_recognise(member)))) as contents:
            return next(map(_recognise, contents), None)
    return None


def _recognise(stream: Stream) -> str | None:
    return _first_with("recognise", stream.head)


def _first_with(verb: str, evidence: bytes | set[str]) -> str | None:
    for name, format in FORMATS.items():
        test = evidence and not format.export and getattr(module_of(name), verb, None)
        if test and test(evidence):
            return name
    return None
