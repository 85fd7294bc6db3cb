"""Writing beside the destination and then renaming, so that a failure loses nothing."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, cast

from interop.errors import InteropError, OutputExistsError, attributed_to
from interop.storage.leftovers import UNFINISHED
from interop.storage.places import P, Place, StrPath, before_settings, place_of, source_at

MANIFEST, TRACE, SIDE_COLUMNS = ".manifest.json", ".checksums", ".extras.arrow"
COMPANIONS = (TRACE, SIDE_COLUMNS, MANIFEST)
SHARDS = "arrow"
"""What the manifest of a folder of shards has as its `format`."""
OUR_FILE = re.compile(r"(batch|chunk|shard)-\d{6,}(\..+)?")
_OUR_MODEL_FILE = re.compile(r"architecture\.json|model\.py|Net\.cs|net\.go|weights\.(pt|dat|gt)")


class Target(NamedTuple):
    """Where a format writes: a file to create, or an empty folder.

    Any other file that it leaves beside that path goes beside the destination.
    """

    path: Path
    is_folder: bool

    def clear(self) -> None:
        """Remove what an earlier attempt wrote."""
        shutil.rmtree(self.path.parent)
        (self.path if self.is_folder else self.path.parent).mkdir(parents=True)


def beside(folder: P, suffix: str) -> P:
    whole = folder.resolve()
    return cast(P, whole.parent / (whole.name + suffix))


def numbered(kind: str, index: int) -> str:
    return f"{kind}-{index:06}"


def work_folder(folder: P) -> P:
    """Where the shards for `folder` wait until they are all there."""
    whole = folder.resolve()
    return cast(P, whole.parent / f".{whole.name}.partial")


def has_manifest(folder: Place) -> bool:
    """One whose shards were all deleted counts for nothing: that is how people start afresh."""
    if not (manifest := beside(folder, MANIFEST)).is_file():
        return manifest.exists()
    with manifest.open("rb") as file:
        lists_shards = f'"format": "{SHARDS}"'.encode() in file.read(100)
    files = folder.iterdir() if folder.is_dir() else ()
    return not lists_shards or any(file.name.startswith("shard-") for file in files)


def nothing_at(place: Place) -> str:
    if place.name and work_folder(place).exists():
        return "its conversion has not finished; run the same command again"
    return "no such file or folder"


def require_finished(place: Place) -> None:
    if not place.is_dir():
        return
    names = [file.name for file in place.iterdir()]
    if UNFINISHED in names or (not names and place.name and work_folder(place).exists()):
        raise InteropError("it is being written, or that was cut off; run the same command again")


def names_folder(path: "StrPath | Place") -> bool:
    place = place_of(path)
    typed, _ = before_settings(str(path))
    return typed.endswith(("/", os.sep)) or not place.suffix or place.is_dir()


@contextmanager
def staged(destination: "StrPath | Place", is_folder: bool, overwrite: bool) -> Iterator[Target]:
    """Give a hidden target, which takes the place of `destination` if the block succeeds."""
    with staged_together([place_of(destination)], is_folder, overwrite) as [target]:
        yield target


@contextmanager
def staged_together(
    destinations: Sequence[Place], is_folder: bool, overwrite: bool, obsolete: Sequence[Place] = ()
) -> Iterator[list[Target]]:
    """The same for several in one folder, which appear all or none, as the `obsolete` go.

    The files `beside` a folder move with it, and those of the folder it replaces are removed.
    """
    finals = [require_free(each, is_folder, overwrite)[0] for each in destinations]
    here = finals[0].parent if isinstance(finals[0], Path) else None
    with attributed_to(destinations[0]):
        if here:
            here.mkdir(parents=True, exist_ok=True)
        stage = Path(tempfile.mkdtemp(".partial", f".{finals[0].name[:40]}.", here))
    targets = [Target(stage / f"new{n or ''}" / f.name, is_folder) for n, f in enumerate(finals)]
    try:
        with naming_write_errors(destinations[0]):
            for target in targets:
                (target.path if is_folder else target.path.parent).mkdir(parents=True)
            yield targets
            changes = dict.fromkeys(
                p for old in obsolete for p in require_free(old, is_folder, True)
            )
            for destination, target in zip(destinations, targets, strict=True):
                changes |= _changes(destination, target, overwrite)
            if here:
                _swap(changes, stage / "old", stamp=len(targets) > 1)
            else:
                with attributed_to(destinations[0]):
                    _upload([*finals, *obsolete], changes)
    finally:
        if not (stage / "old").exists():  # Or else it has old files that could not be put back.
            shutil.rmtree(stage, ignore_errors=True)


def _changes(destination: Place, target: Target, overwrite: bool) -> dict[Any, Path | None]:
    """Each place that the output takes or clears, with what is to be there."""
    final, *companions = require_free(destination, target.is_folder, overwrite)
    written = {final.with_name(new.name): new for new in target.path.parent.iterdir()}
    if target.is_folder:
        return {place: written.get(place) for place in (final, *companions)}
    for twin in written.keys() - {final}:
        if source_at(twin).exists() and not source_at(final).exists():
            raise InteropError(
                f"{twin} already exists, without {final.name}; remove it or choose another name"
            )
        require_free(twin, False, overwrite)
    return dict(written)


def _upload(outputs: list[Any], changes: Mapping[Any, Path | None]) -> None:
    from interop.storage.upload import replace_together

    files: dict[Any, Path | None] = {}
    for place, new in changes.items():
        if (old := place.last_whole()).is_dir():
            files |= dict.fromkeys(place / file.name for file in old.iterdir())
        if new and new.is_dir():
            files |= {place / file.name: file for file in new.iterdir()}
        elif not old.is_dir():
            files[place] = new
    replace_together(outputs, files)


@contextmanager
def naming_write_errors(destination: Place) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise InteropError(f"{destination}: cannot write it: {reason}") from error


def require_free(destination: Place, is_folder: bool, overwrite: bool) -> list[Any]:
    """The places that the output will take, if it may take them."""
    final = destination.resolve()
    places = [final, *(beside(final, suffix) for suffix in COMPANIONS if is_folder)]
    with attributed_to(destination):
        if not final.name:
            raise InteropError("it is the top of a bucket or a disk; name something inside it")
        whole = source_at(final)
        if whole.is_dir() and not is_folder:
            raise InteropError("it is a folder, but this format is written as one file")
        for place in filter(_is_taken, (whole.with_name(each.name) for each in places)):
            if not overwrite and (place.name != final.name + MANIFEST or has_manifest(whole)):
                name = "it" if place == final else place.name
                raise OutputExistsError(
                    f"{name} already exists; use --overwrite (overwrite=True) to replace it"
                )
    return places


def _is_taken(place: Place) -> bool:
    """Whether something is there that could be replaced. What must not be is an error."""
    if not place.is_dir():
        if place.exists() and not place.is_file():
            raise InteropError("it is a device or a pipe; write to a file or a folder")
        return place.exists()
    inside = sorted(path.name for path in place.iterdir())
    ours = _OUR_MODEL_FILE if "architecture.json" in inside else OUR_FILE
    if foreign := [name for name in inside if name != UNFINISHED and not ours.fullmatch(name)]:
        raise InteropError(
            f"the folder holds {foreign[0]}, which replacing it would delete; "
            "choose a new folder, or empty this one yourself"
        )
    return bool(inside)


def _swap(changes: Mapping[Path, Path | None], old: Path, stamp: bool) -> None:
    """With `stamp`, the new ones get one time of change, which shows that they belong together."""
    arrivals = [(new, place) for place, new in changes.items() if new]
    if len(changes) == 1:
        arrivals[0][0].replace(arrivals[0][1])
        return
    now = time.time_ns()
    for new, _ in arrivals if stamp else ():
        os.utime(new, ns=(now, now))
    # A manifest leaves first and arrives last, so it never describes a half-moved export.
    leaving = [place for place in reversed(list(changes)) if place.exists()]
    old.mkdir()
    done = []
    try:
        for source, destination in [*((each, old / each.name) for each in leaving), *arrivals]:
            source.rename(destination)
            done.append((source, destination))
    except BaseException:
        for source, destination in reversed(done):
            destination.rename(source)
        old.rmdir()
        raise
    shutil.rmtree(old, ignore_errors=True)
