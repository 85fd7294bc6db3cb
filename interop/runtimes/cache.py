"""The user's cache, where toolchains are installed and adapters are built."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path


def cache_folder() -> Path:
    return Path(os.environ.get("INTEROP_CACHE") or user_cache_path("tensor-interop")).absolute()


def is_complete(folder: Path) -> bool:
    return (folder / ".complete").exists()


def make_once(
    folder: Path, make: Callable[[Path], None], is_usable: Callable[[Path], bool] = lambda _: True
) -> None:
    """Have `make` create `folder`, unless that has been done. An interrupted attempt is redone.

    Toolchains record their own path, so the folder cannot be made elsewhere and renamed.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (is_complete(folder) and is_usable(folder)):
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            (folder / ".complete").touch()
