"""Copies of remote files in the temporary folder, which last until the process ends."""

import shutil
import tempfile
import time
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from interop.errors import attributed_to
from interop.storage.places import Place
from interop.storage.staging import COMPANIONS, beside

if TYPE_CHECKING:
    from interop.storage.remote import Remote

_SETTLING_NS = 2 * 10**9


def local(place: Place) -> Path:
    """For a reader that needs a real file or folder. A remote one is fetched."""
    return place if isinstance(place, Path) else fetched(place)


def fetched(place: "Remote", siblings: Iterable[str] = ()) -> Path:
    """A copy of a file with those of `siblings` that exist, or of a folder with its companions."""
    with attributed_to(place):
        files, others = [place := place.looked_up()], [place.parent / name for name in siblings]
        if place.is_dir():
            files = place.iterdir(recursive=True)
            others = [beside(place, suffix) for suffix in COMPANIONS]
        files += [other.looked_up() for other in others if other.is_file()]
        stamps = tuple((file, _stamp(file)) for file in files if file.is_file())
        return Path(_copies(place.parent, stamps).name, place.name)


def _stamp(file: "Remote") -> object:
    """Stores tell the time to the second, so a file that is just written may change unnoticed."""
    status = file.stat()
    return status if time.time_ns() - status.st_mtime_ns > _SETTLING_NS else object()


@cache
def _copies(
    parent: "Remote", stamps: tuple[tuple["Remote", object], ...]
) -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory(prefix="interop-fetched-")
    for file, _ in stamps:
        copy = Path(folder.name, file.path.relative_to(parent.path))
        copy.parent.mkdir(parents=True, exist_ok=True)
        with file.open("rb", 0) as source, copy.open("wb") as target:
            shutil.copyfileobj(source, target, 1 << 23)
    return folder
