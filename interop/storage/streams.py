"""The byte streams inside a file: itself, inflated if need be, or the members of an archive."""

import io
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import PurePosixPath
from typing import Any, NamedTuple, cast

import pyarrow as pa

from interop.errors import InteropError
from interop.limits import OverLimit
from interop.storage import tars, zips
from interop.storage.inflation import (
    DAMAGE,
    Allowance,
    Inflated,
    wrapping_of,
)
from interop.storage.leftovers import is_bookkeeping, is_unfinished
from interop.storage.places import Place

HEAD_BYTES = 1 << 16
MAX_NESTING = 4

_OTHER_PACKINGS = (b"BZh91AY", b"\xfd7zXZ\0", b"(\xb5/\xfd", b"7z\xbc\xaf'\x1c", b"Rar!\x1a\7")


class UnknownPacking(InteropError):
    """An archive's member may hold records, and cannot be looked into."""


class Stream(NamedTuple):
    name: str
    file: "io.BufferedReader[Any]"
    declared_size: Callable[[], int] = int
    """After damage: the bytes that it should have had, if its wrapping says; otherwise 0."""

    @property
    def head(self) -> bytes:
        return self.file.peek(HEAD_BYTES)[:HEAD_BYTES]


def streams(path: Place, wanted: Callable[[Stream], bool]) -> Generator[Stream, None, None]:
    """Each stream is valid until the next is drawn. `wanted` picks among an archive's members."""
    with path.open("rb", HEAD_BYTES) as file:
        stream = Stream(str(path), cast(io.BufferedReader, file))
        walk = _Walk(wanted, Allowance(file))
        if stream.head.startswith(zips.SIGNATURES):
            yield from walk.zip_members(stream, depth=0)
        else:
            yield from walk.open(stream, depth=0)


def member_names(path: Place) -> set[str]:
    """Those of a zip archive, without `.npy`; none for any other file."""
    with path.open("rb") as file:
        if not file.read(4).startswith(zips.SIGNATURES):
            return set()
        with zips.within(file) as members:
            return {name.removesuffix(".npy") for name in members.namelist()}


def read_up_to(
    file: io.BufferedReader, size: int, before: bytes = b""
) -> tuple[memoryview, EOFError | None]:
    """`before`, then the file, to `size` bytes or its end; and the error if it was cut short."""
    data, filled = memoryview(pa.allocate_buffer(size)).cast("B"), len(before)
    data[:filled] = before
    try:
        # Asking for no more than is buffered keeps it from being lost to an error after it.
        step = len(file.peek())
        while filled < size and (added := file.readinto1(data[filled : filled + step])):
            filled, step = filled + added, 1 << 18
    except EOFError as cut:
        return data[:filled], cut
    return data[:filled], None


class _Walk(NamedTuple):
    """The way down through the layers of one file."""

    wanted: Callable[[Stream], bool]
    allowance: Allowance

    def open(self, stream: Stream, depth: int) -> Generator[Stream, None, None]:
        try:
            if wrapping := wrapping_of(stream.head):
                inflated = Inflated(stream.file, wrapping, self.allowance)
                stream = _buffered(stream.name, inflated)._replace(
                    declared_size=inflated.declared_size
                )
            head, is_wanted = stream.head, not depth or self.wanted(stream)
        except DAMAGE as error:
            # A zip member reports a wrong CRC only once, and then seems to have ended.
            failed = _buffered(stream.name, _Failed(error))
            stream, head, is_wanted = stream._replace(file=failed.file), b"", True
        if head[257:262] == b"ustar":
            yield from self.tar_members(stream, _deeper(depth))
        elif head.startswith(zips.SIGNATURES) and stream.name.lower().endswith(".zip"):
            with self.spooled(stream) as copy:
                yield from self.zip_members(stream._replace(file=copy), _deeper(depth))
        elif is_wanted:
            yield stream
        elif head.startswith(_OTHER_PACKINGS):
            raise UnknownPacking(
                f"{stream.name} is packed in a way that is not read here; unpack it first"
            )

    @contextmanager
    def spooled(self, stream: Stream) -> Iterator[Any]:
        """A zip has its list of members at its end, so one within a stream is first copied."""
        with tempfile.TemporaryFile() as copy:
            while piece := stream.file.read(1 << 20):
                self.allowance.spend(copy.write(piece))
            yield copy

    def zip_members(self, archive: Stream, depth: int) -> Generator[Stream, None, None]:
        with zips.within(archive.file) as members:
            for entry in members.infolist():
                with members.stream(entry) as file:  # That checks even a hidden one's name.
                    if not (entry.filename.endswith("/") or _is_hidden(entry.filename)):
                        member = _buffered(f"{archive.name}/{entry.filename}", file)
                        sized = member._replace(declared_size=partial(int, entry.file_size))
                        yield from self.open(sized, max(depth, 1))

    def tar_members(self, archive: Stream, depth: int) -> Generator[Stream, None, None]:
        for member, content in tars.members(archive.file, self.allowance):
            name = f"{archive.name}/{member.name}"
            if _is_hidden(member.name):
                continue
            if content:
                yield from self.open(_buffered(name, content), depth)
            elif member.linkname and self.wanted(_buffered(name, io.BytesIO())):
                raise InteropError(f"its member {member.name} is a link; unpack the archive")


class _Failed(io.RawIOBase):
    """Keeps an error for the stream's reader to report."""

    def __init__(self, error: Exception) -> None:
        self._error = error

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        raise self._error


def _buffered(name: str, file: Any) -> Stream:
    return Stream(name, io.BufferedReader(file, HEAD_BYTES))


def _is_hidden(name: str) -> bool:
    path = PurePosixPath(name)
    return path.name.startswith(".") or is_unfinished(path.parts) or is_bookkeeping(path.parts)


def _deeper(depth: int) -> int:
    if depth == MAX_NESTING:
        raise OverLimit(f"archives are nested past the limit of {MAX_NESTING}; unpack them")
    return depth + 1
