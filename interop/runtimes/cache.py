"""The user's cache, where toolchains are installed and adapters are built."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from interop.errors import InteropError

_NOWHERE = Path(os.devnull, "no-home")


def cache_folder() -> Path:
    if given := os.environ.get("INTEROP_CACHE"):
        return Path(given).absolute()
    with suppress(RuntimeError):
        if (own := user_cache_path("tensor-interop")).is_absolute():
            return own
    return _NOWHERE


def home() -> Path:
    with suppress(RuntimeError):
        return Path.home()
    return _NOWHERE


def moved_from_home(usual: str, downloads: bool = False) -> Path | None:
    """A folder in the cache, if a toolchain's usual one in the home cannot be written.

    The toolchain would fail, or turn to a temporary folder that others can write. `downloads`
    that are there are used as they are, since the machine may have no network.
    """
    if is_writable(home() / usual) or (downloads and os.access(home() / usual, os.R_OK)):
        return None
    return cache_folder() / "home" / usual


def unless_set(**folders: Path | None) -> dict[str, str]:
    """Environment variables that give way to the user's own."""
    return {name: str(at) for name, at in folders.items() if at and not os.environ.get(name)}


def is_writable(folder: Path) -> bool:
    nearest = next(each for each in (folder, *folder.parents) if os.access(each, os.F_OK))
    return nearest.is_dir() and os.access(nearest, os.W_OK)


def is_complete(folder: Path) -> bool:
    return os.access(folder / ".complete", os.F_OK)  # `exists` raises where it may not look.


def make_once(
    folder: Path, make: Callable[[Path], None], is_usable: Callable[[Path], bool] = lambda _: True
) -> None:
    """Have `make` create `folder`, unless that has been done. An interrupted attempt is redone.

    Toolchains record their own path, so the folder cannot be made elsewhere and renamed.
    """
    if is_complete(folder) and is_usable(folder):
        return
    if not is_writable(folder.parent):
        raise InteropError(
            f"cannot write to the cache, {cache_folder()}; "
            "set INTEROP_CACHE to a folder that only you can write"
        )
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (is_complete(folder) and is_usable(folder)):
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            (folder / ".complete").touch()
