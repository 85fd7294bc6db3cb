"""Named arrays, as from `numpy.savez`."""

import io
import math
from collections.abc import Mapping
from pathlib import Path

from interop.errors import InteropError, attributed_to
from interop.formats.common.binary import checked, require_fit
from interop.formats.common.numpy.header import MAX_HEADER_BYTES, Header, add_array
from interop.storage import zips
from interop.storage.revisited import Revisited
from interop.tensors.dtypes import NUMPY_DTYPES, Array
from interop.tensors.lazy import LazyTensor, LazyTensors

DTYPES = NUMPY_DTYPES


def read(path: Path) -> LazyTensors:
    source = Revisited(path)
    with zips.opened(path) as archive:
        names = archive.namelist()
        return LazyTensors({n.removesuffix(".npy"): _listed(source, archive, n) for n in names})


def _listed(source: Revisited, archive: zips.Archive, name: str) -> LazyTensor:
    def load() -> Array:
        with zips.reopened(archive, source):
            return read_array(archive, name)

    size = zips.size_of(archive, name)
    with archive.stream(archive.getinfo(name)) as member, attributed_to(name):
        header = Header.read(io.BytesIO(member.read(2 * MAX_HEADER_BYTES)))
        header.require_numbers()
        require_fit(header.dtype, header.shape, size)
    return LazyTensor(header.dtype.newbyteorder("="), header.shape, load)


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
