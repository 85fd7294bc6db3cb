"""From the paths, globs and folders that were typed to the files that are data."""

import os
from collections.abc import Iterable, Sequence
from glob import has_magic
from itertools import takewhile
from typing import TypeAlias

from interop.errors import InteropError, attributed_to
from interop.storage.journals import standing_in
from interop.storage.leftovers import is_bookkeeping, is_unfinished
from interop.storage.places import P, Place, StrPath, files_within, matching, place_of
from interop.storage.staging import MANIFEST, OUR_FILE, nothing_at

Paths: TypeAlias = StrPath | Iterable[StrPath]


def as_list(paths: Paths) -> list[StrPath]:
    if not (typed := [paths] if isinstance(paths, str | os.PathLike) else list(paths)):
        raise InteropError("expected at least one file or folder to read, found none")
    return typed


def expand(
    paths: Sequence["StrPath | Place"], unfinished: list[Place] | None = None
) -> list[Place]:
    """A shell expands globs too, so a leftover is taken only where it is named alone."""
    places: list[Place] = []
    journals: list[Place] = []
    for given in paths:
        with attributed_to(place := place_of(given)):
            journal = standing_in(place)
            if not (matches := [journal] if journal else matching(given)):
                raise InteropError(nothing_at(place))
        places += matches
        journals += filter(None, [journal])
    if len(paths) == 1 and places == [place]:
        return _without_manifests(places)
    others = [place for place in places if place not in journals]
    named = {*journals, *without_leftovers(others, common_folder(paths), unfinished)}
    kept = [place for place in places if place in named] or places
    return _without_manifests(kept)


def without_leftovers(
    places: Iterable[P], top: Sequence[str], unfinished: list[Place] | None = None
) -> list[P]:
    """Only the names below the folder `top` count."""
    kept = []
    for place in places:
        names = names_below(top, place)
        if is_unfinished(names):
            if unfinished is not None:
                unfinished.append(place)
        elif not is_bookkeeping(names):
            kept.append(place)
    return kept


def data_within(folder: P, unfinished: list[Place] | None = None) -> list[P]:
    return without_leftovers(files_within(folder), names_of(folder), unfinished)


def times_written(files: Iterable[P]) -> dict[P, int]:
    """In nanoseconds. Our numbered files were written together, so they share their last time."""
    times = {file: file.stat().st_mtime_ns for file in files}
    series = {file: file.parent if OUR_FILE.fullmatch(file.name) else file for file in times}
    last = {series[file]: times[file] for file in sorted(times, key=times.__getitem__)}
    return {file: last[series[file]] for file in times}


def names_of(place: Place) -> list[str]:
    return place.absolute().as_posix().rstrip("/").split("/")


def names_below(top: Sequence[str], place: Place) -> list[str]:
    return names_of(place)[len(top) :]


def common_folder(typed: Sequence["StrPath | Place"]) -> Sequence[str]:
    """The names that all the paths start with, up to any wildcard."""
    fixed = [list(takewhile(lambda n: not has_magic(n), names_of(place_of(t)))) for t in typed]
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
