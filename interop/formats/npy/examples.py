"""A file for each column, which is named after it."""

import math
from pathlib import Path

from interop.errors import InteropError, attributed_to
from interop.examples.dataset import Examples
from interop.examples.wishes import Wishes
from interop.formats.common.arrays import Stored, examples_of
from interop.formats.common.binary import remaining, require_fit
from interop.formats.common.numpy.header import Header
from interop.formats.common.numpy.members import require_characters


def read(paths: list[Path], *, wishes: Wishes, subset: str | None) -> list[Examples]:
    arrays = {path.stem: _stored(path) for path in paths}
    if len(arrays) < len(paths):
        raise InteropError(f"{paths[0]}: each of these files is a column, but two have one name")
    return [examples_of(paths[0], arrays, wishes, subset)]


def _stored(path: Path) -> Stored:
    with attributed_to(path), path.open("rb") as file:
        shape, fortran, dtype = header = Header.read(file)
        if dtype.kind not in "SU" or not dtype.itemsize:
            header.require_numbers()
        require_fit(dtype, shape, size := remaining(file))
        if math.prod(shape) * dtype.itemsize != size:
            raise InteropError("expected one array, found more bytes after it")
        stored = Stored(path, file.tell(), dtype, shape, fortran)
        if dtype.kind == "U" and shape:
            require_characters(path.stem, stored.rows(0, shape[0]))
        return stored
