"""The byte streams inside a file: itself, inflated if need be, or the members of a tar."""

import io
import tarfile
from collections.abc import Callable, Generator
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, cast

from isal import igzip_lib

from interop.errors import InteropError

HEAD_BYTES = 1 << 16
DAMAGE = cast(tuple[type[Exception], ...], (EOFError, igzip_lib.IsalError, tarfile.TarError))
"""What reading a damaged stream raises. EOFError means cut short, but sound up to there."""

_MAX_NESTING = 4


class Stream(NamedTuple):
    name: str
    file: "io.BufferedReader[Any]"

    @property
    def head(self) -> bytes:
        return self.file.peek(HEAD_BYTES)[:HEAD_BYTES]


def streams(path: Path, wanted: Callable[[Stream], bool]) -> Generator[Stream, None, None]:
    """Each stream is valid until the next is drawn. `wanted` picks among a tar's members."""
    with io.BufferedReader(io.FileIO(path), HEAD_BYTES) as file:
        yield from _open(Stream(str(path), file), wanted, depth=0)


def _open(
    stream: Stream, wanted: Callable[[Stream], bool], depth: int
) -> Generator[Stream, None, None]:
    if stream.head.startswith(b"\x1f\x8b"):
        stream = Stream(stream.name, io.BufferedReader(_Inflated(stream.file), HEAD_BYTES))
    try:
        is_tar, is_wanted = stream.head[257:262] == b"ustar", not depth or wanted(stream)
    except DAMAGE:
        is_tar, is_wanted = False, True  # Its reader meets the same error, and reports it.
    if is_tar:
        yield from _members(stream, wanted, depth)
    elif is_wanted:
        yield stream


def _members(
    archive: Stream, wanted: Callable[[Stream], bool], depth: int
) -> Generator[Stream, None, None]:
    if depth == _MAX_NESTING:
        raise InteropError(f"archives are nested more than {_MAX_NESTING} deep; unpack them")
    with tarfile.open(fileobj=archive.file, mode="r|", bufsize=1 << 16) as tar:
        for member in tar:
            name = f"{archive.name}/{member.name}"
            if PurePosixPath(member.name).name.startswith("."):
                continue
            if member.isfile():
                file = cast(io.BufferedReader, tar.extractfile(member))
                buffered = io.BufferedReader(file.raw, HEAD_BYTES)
                yield from _open(Stream(name, buffered), wanted, depth + 1)
            elif member.linkname and wanted(Stream(name, io.BufferedReader(io.BytesIO()))):
                raise InteropError(f"its member {member.name} is a link; unpack the archive")
        # tarfile stops silently at a header that is cut or damaged. A real end is all zeros.
        end = b""
        while (rest := cast(Any, tar.fileobj).read(1 << 16)) and not end.strip(b"\0"):
            end = rest
        if not end or end.strip(b"\0"):
            raise tarfile.ReadError("the archive has no proper end")


class _Inflated(io.RawIOBase):
    """A gzip stream. Unlike `isal.igzip`, it hands over all that comes before a cut."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._file = file
        self._member = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP)
        self._error: Exception | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._error:
            raise self._error
        try:
            data = self._inflate(len(buffer))
        except DAMAGE as error:
            self._error = error
            raise
        buffer[: len(data)] = data
        return len(data)

    def _inflate(self, limit: int) -> bytes:
        while True:
            compressed = b""
            if self._member.eof:
                compressed = self._member.unused_data
                while not (compressed := compressed.lstrip(b"\0")):  # Padding is allowed.
                    if not (compressed := self._file.read1(1 << 16)):
                        return b""
                self._member = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP)
            elif self._member.needs_input and not (compressed := self._file.read1(1 << 16)):
                raise EOFError("the gzip stream ends early")
            if data := self._member.decompress(compressed, limit):
                return data
