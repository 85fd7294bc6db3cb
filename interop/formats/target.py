"""Writing beside the destination and then renaming, so that a failure loses nothing."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from interop.errors import InteropError, blaming

MANIFEST, TRACE, SIDE_COLUMNS = ".manifest.json", ".checksums", ".extras.arrow"
_COMPANIONS = (TRACE, SIDE_COLUMNS, MANIFEST)
_OUR_FILE = re.compile(r"(batch|chunk|shard)-\d{6,}(\..+)?")
_OUR_MODEL_FILE = re.compile(r"architecture\.json|model\.py|Net\.cs|net\.go|weights\.(pt|dat|gt)")


class Target(NamedTuple):
    """Where a format writes: a file to create, or an empty folder."""

    path: Path
    is_folder: bool
    destination: Path | None = None
    """Where it will be once it is whole, if that is elsewhere."""


def beside(folder: Path, suffix: str) -> Path:
    folder = folder.resolve()
    return folder.parent / (folder.name + suffix)


def numbered(kind: str, index: int) -> str:
    return f"{kind}-{index:06}"


def names_folder(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).endswith(("/", os.sep)) or Path(path).is_dir() or not Path(path).suffix


@contextmanager
def staged(destination: Path, is_folder: bool, overwrite: bool) -> Iterator[Target]:
    """Give a hidden target, which takes the place of `destination` if the block succeeds.

    The files `beside` a folder move with it, and those of the folder it replaces are removed.
    """
    final, *_ = places = require_free(destination, is_folder, overwrite)
    with blaming(destination):
        final.parent.mkdir(parents=True, exist_ok=True)
        stage = Path(tempfile.mkdtemp(".partial", f".{final.name[:40]}.", final.parent))
    try:
        with _naming_write_errors(destination):
            (stage / "new" / final.name if is_folder else stage / "new").mkdir(parents=True)
            yield Target(stage / "new" / final.name, is_folder, final)
            require_free(destination, is_folder, overwrite)
            _swap(places, stage)
    finally:
        shutil.rmtree(stage, ignore_errors=True)


@contextmanager
def _naming_write_errors(destination: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise InteropError(f"{destination}: cannot write it: {reason}") from error


def require_free(destination: Path, is_folder: bool, overwrite: bool) -> list[Path]:
    """The paths that the output will take, if it may take them."""
    final = destination.resolve()
    places = [final, *(beside(final, suffix) for suffix in _COMPANIONS if is_folder)]
    with blaming(destination):
        if final.is_dir() and not is_folder:
            raise InteropError("it is a folder, but this format is written as one file")
        for place in filter(_is_taken, places):
            if not overwrite:
                name = "it" if place == final else place.name
                raise InteropError(
                    f"{name} already exists; use --overwrite (overwrite=True) to replace it"
                )
    return places


def _is_taken(place: Path) -> bool:
    """Whether something is there that could be replaced. What must not be is an error."""
    if not place.is_dir():
        if place.exists() and not place.is_file():
            raise InteropError("it is a device or a pipe; write to a file or a folder")
        return place.exists()
    inside = sorted(path.name for path in place.iterdir())
    ours = _OUR_MODEL_FILE if "architecture.json" in inside else _OUR_FILE
    if foreign := [name for name in inside if not ours.fullmatch(name)]:
        raise InteropError(
            f"the folder holds {foreign[0]}, which replacing it would delete; "
            "choose a new folder, or empty this one yourself"
        )
    return bool(inside)


def _swap(places: list[Path], stage: Path) -> None:
    new, old = stage / "new", stage / "old"
    if len(places) == 1:
        (new / places[0].name).replace(places[0])
        return
    old.mkdir()
    # The manifest leaves first and arrives last, so it never describes a half-moved export.
    moves = [(place, old / place.name) for place in reversed(places) if place.exists()]
    moves += [(new / place.name, place) for place in places if (new / place.name).exists()]
    done = []
    try:
        for source, destination in moves:
            source.rename(destination)
            done.append((source, destination))
    except BaseException:
        for source, destination in reversed(done):
            destination.rename(source)
        raise
