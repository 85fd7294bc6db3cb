"""A file that is read a part at a time, and is not kept open in between."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from interop.errors import InteropError, attributed_to
from interop.storage.places import identity_of


class Revisited:
    """All visits see the same file, or fail."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with attributed_to(path):
            self._identity = identity_of(path)

    @contextmanager
    def open(self, *damage: type[Exception]) -> Iterator[BinaryIO]:
        """Errors inside the block are put down to the file, as by `attributed_to`."""
        with attributed_to(self.path, *damage), self.path.open("rb") as file:
            self._require_unchanged()
            yield file
            self._require_unchanged()

    def _require_unchanged(self) -> None:
        if identity_of(self.path) != self._identity:
            raise InteropError("it changed while it was read; try again once it is written")
