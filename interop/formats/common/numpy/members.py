"""The arrays in an npz archive, read a few rows at a time and never through pickle."""

import math
import zipfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from interop.errors import InteropError, attributed_to
from interop.formats.common.binary import checked, require_fit
from interop.formats.common.numpy.header import Header
from interop.records.dense import Array
from interop.records.layout import MAX_COLUMNS
from interop.storage import zips
from interop.storage.inflation import DAMAGE
from interop.storage.places import Place

MAX_READ_BYTES = 2**31
MAX_MEMBERS = 2 * MAX_COLUMNS  # A column may have a mask.


class Member:
    """One array, whose rows are read in order."""

    def __init__(self, file: Any, entry: zipfile.ZipInfo) -> None:
        self._file, self._name = file, entry.filename
        with attributed_to(self._name):
            self.shape, self._fortran, self.dtype = Header.read(file)
            stored = entry.file_size - file.tell()
            require_fit(self.dtype, self.shape, stored)
        if self.dtype.kind not in "biufSU" or not self.dtype.itemsize:
            raise InteropError(f"expected numbers or strings in {self._name}, found {self.dtype}")
        if not self.shape:
            raise InteropError(f"expected an entry of {self._name} per record, found a lone value")
        if math.prod(self.shape) * self.dtype.itemsize != stored:
            raise InteropError(
                f"{self._name} declares {self.dtype} values of shape {list(self.shape)}, "
                f"but holds {stored:,} bytes"
            )
        self._left = self.shape[0]

    @cached_property
    def _whole(self) -> Array:
        """A row of a column-major array is spread over all of it."""
        return self._values(self.shape[::-1]).T

    def read(self, rows: int | None = None) -> Array:
        """The next `rows`, or all that are left."""
        first = self.shape[0] - self._left
        rows = self._left if rows is None else min(rows, self._left)
        self._left -= rows
        if self._fortran:
            return self._whole[first : first + rows]
        return self._values((rows, *self.shape[1:]))

    def _values(self, shape: tuple[int, ...]) -> Array:
        size = math.prod(shape) * self.dtype.itemsize
        if size > MAX_READ_BYTES:
            raise InteropError(f"{self._name} would take over the limit of 2 GiB at once; split it")
        values = checked(np.frombuffer(self._file.read(size), self.dtype).reshape(shape))
        if self.dtype.kind == "U":
            require_characters(self._name, values)
        return values


def require_characters(name: str, texts: Array) -> None:
    """NumPy takes any number for a character, and Python and Arrow do not."""
    codes = texts.view(f"{texts.dtype.byteorder}u4")
    if ((codes > 0x10FFFF) | (codes >> 11 == 0xD800 >> 11)).any():
        raise InteropError(f"expected text in {name}, found what is no Unicode character")


class Archive(NamedTuple):
    members: dict[str, Member]
    comment: bytes
    names: list[str]
    """Those of all its arrays, opened or not."""


@contextmanager
def open_npz(path: Place, only: Collection[str] | None = None) -> Iterator[Archive]:
    """Errors inside the block are put down to the file."""
    with attributed_to(path, *DAMAGE), path.open("rb") as file, npz_in(file, only) as archive:
        yield archive


@contextmanager
def npz_in(file: BinaryIO, only: Collection[str] | None = None) -> Iterator[Archive]:
    with ExitStack() as files:
        archive = files.enter_context(zips.within(file))
        entries = {entry.filename.removesuffix(".npy"): entry for entry in archive.infolist()}
        wanted = [name for name in entries if only is None or name in only]
        if len(wanted) > MAX_MEMBERS:
            raise InteropError(f"it has {len(wanted):,} arrays, over the limit of {MAX_MEMBERS:,}")
        members = {
            name: Member(files.enter_context(archive.stream(entries[name])), entries[name])
            for name in wanted
        }
        yield Archive(members, archive.comment, list(entries))


def row_count(members: Mapping[str, Member]) -> int:
    counts = {member.shape[0] for member in members.values()}
    if len(counts) != 1:
        found = ", ".join(f"{member.shape[0]} of {name}" for name, member in members.items())
        raise InteropError(f"expected as many rows in every array, found {found}")
    return counts.pop()


def in_batches(members: Mapping[str, Member]) -> Iterator[dict[str, Array]]:
    """The same rows of every array, about 16 MB at a time; one empty batch if there are none."""
    width = sum(math.prod(each.shape[1:]) * each.dtype.itemsize for each in members.values())
    rows = max(1, min(4096, (1 << 24) // max(width, 1)))
    for _ in range(0, max(row_count(members), 1), rows):
        yield {name: member.read(rows) for name, member in members.items()}
