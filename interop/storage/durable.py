"""Making sure that files outlast a power cut."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any


def write_synced(path: Path, content: Any) -> Path:
    path.write_bytes(content)
    sync(path)
    return path


def sync(path: Path) -> None:
    """A file's content, or a folder's names where the system can do that."""
    with suppress(*[OSError] * path.is_dir()):
        descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
