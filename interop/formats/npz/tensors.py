"""Named arrays, as from `numpy.savez`."""

import io
import math
from collections.abc import Mapping
from pathlib import Path

from interop.errors import InteropError, attributed_to
from interop.formats.common.binary import checked, require_fit
from interop.formats.common.numpy.header import MAX_HEADER_BYTES, Header, add_array
from interop.storage import zips
from interop.tensors.dtypes import NUMPY_DTYPES, Array, Tensors

DTYPES = NUMPY_DTYPES


def read(path: Path) -> Tensors:
    with zips.opened(path) as archive:
        return {name.removesuffix(".npy"): read_array(archive, name) for name in archive.namelist()}


def read_array(archive: zips.Archive, name: str, text: bool = False) -> Array:
    content = zips.read_member(archive, name)
    with attributed_to(name):
        header = Header.read(start := io.BytesIO(content[: 2 * MAX_HEADER_BYTES].data))
        if not (text and header.dtype.kind in "SU" and header.dtype.itemsize):
            header.require_numbers()
        stored = content[start.tell() :]
        require_fit(header.dtype, header.shape, len(stored))
        if extra := len(stored) - math.prod(header.shape) * header.dtype.itemsize:
            raise InteropError(f"expected one array in it, found {extra:,} more bytes after that")
        return header.arranged(checked(stored.view(header.dtype)))


def write(tensors: Mapping[str, Array], path: Path, *, compression: str) -> None:
    with zips.created(path, 6 if compression == "deflate" else 0) as archive:
        for name, array in tensors.items():
            add_array(archive, name, array.dtype.newbyteorder("<").str, array.shape, [array])
