"""Where a file lies: at a local `Path`, or at a URI of one of `pyarrow.fs`'s file systems."""

import glob
import os
import re
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypeVar, cast

from interop.errors import InteropError
from interop.uris import Uri

if TYPE_CHECKING:
    import pyarrow as pa

    from interop.storage.remote import Remote

Place: TypeAlias = "Path | Remote"
StrPath: TypeAlias = str | os.PathLike[str]
P = TypeVar("P", bound=Place)


def place_of(given: "StrPath | Remote") -> Place:
    if not isinstance(given, str):
        return Path(given) if isinstance(given, os.PathLike) else given
    if not (uri := Uri.parse(given)):
        return Path(given)
    if uri.scheme.lower() == "file":
        return Path(uri.path)
    from interop.storage.remote import Remote

    return Remote.at(uri)


def source_at(given: "StrPath | Remote") -> Place:
    """The place to read. An output that is being replaced is the old one until the new is whole."""
    place = place_of(given)
    return place if isinstance(place, Path) else place.last_whole()


def before_settings(given: str) -> tuple[str, str]:
    """What was typed, cut before the `?` that starts a URI's settings."""
    settings = uri.settings if (uri := Uri.parse(given)) else ""
    return given.removesuffix(settings), settings


def matching(given: "StrPath | Remote") -> list[Place]:
    """What is there, or if nothing is, what matches it as a glob, in order."""
    place = place_of(given)
    matched: set[Place]
    if not isinstance(place, Path):
        matched = set(place.matches())
    elif os.path.lexists(pattern := str(place)):
        return [place]
    else:
        matched = set(map(Path, glob.glob(pattern, recursive=True)))  # noqa: PTH207 (absolute)
    # `**` matches a folder and its files too; each must be read once.
    return in_natural_order(each for each in matched if matched.isdisjoint(each.parents))


def files_within(folder: P) -> list[P]:
    """Every file at any depth, once, except hidden ones."""
    files: list[P] = []
    top = folder.resolve()

    def add(within: P, ancestors: tuple[Place, ...]) -> None:
        for path in cast(Iterable[P], within.iterdir()):
            # A link such as `latest` to what is listed anyway would double it, or never end.
            real = path.resolve() if isinstance(path, Path) and path.is_symlink() else None
            if path.name.startswith(".") or (real and (real in ancestors or _shows(top, real))):
                continue
            if path.is_dir():
                add(path, (*ancestors, path.resolve()))
            else:
                files.append(path)

    add(folder, (top, *top.parents))
    return in_natural_order(files)


def _shows(folder: Place, path: Path) -> bool:
    if folder not in path.parents:
        return False
    return not any(part.startswith(".") for part in path.relative_to(cast(Path, folder)).parts)


def require_file(place: Place) -> None:
    if not stat.S_ISREG(place.stat().st_mode):
        raise InteropError("expected a file, found a folder, a pipe or a device")


def identity_of(place: Place) -> tuple[int, int, int]:
    """It changes when the file is written to or replaced."""
    status = place.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def arrow_input(place: Place, is_mapped: bool = True) -> "pa.NativeFile":
    import pyarrow as pa

    if isinstance(place, Path):
        return (pa.memory_map if is_mapped else pa.OSFile)(str(place))
    return pa.PythonFile(place.open("rb", 0), "r")


def in_natural_order(places: Iterable[P]) -> list[P]:
    """Sorted by name, with `train.2.gz` before `train.10.gz`."""

    def key(place: P) -> tuple[list[str | int], list[str]]:
        pieces = re.split("([0-9]+)", name := place.as_posix())
        return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], name.split("/")

    return sorted(places, key=key)
