"""Inflating gzip and zlib as they are read, in bounded memory and within a limit."""

import io
import tarfile
import zipfile
import zlib
from contextlib import suppress
from typing import Any, BinaryIO, cast

from isal import igzip_lib

from interop import limits
from interop.limits import OverLimit

DAMAGE = cast(
    tuple[type[Exception], ...],
    (EOFError, igzip_lib.IsalError, tarfile.TarError, zipfile.BadZipFile, zlib.error, OverLimit),
)
"""What reading a damaged stream raises. EOFError means cut short, but sound up to there."""


class Allowance:
    """What all the layers in one file may inflate to, given how much of it has been read."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._reached, self._spent = file, 0, 0

    def spend(self, size: int) -> None:
        self._reached, self._spent = max(self._reached, self._file.tell()), self._spent + size
        limits.STREAM.require(self._spent, self._reached)


def wrapping_of(head: bytes) -> int | None:
    if head.startswith(b"\x1f\x8b"):
        return igzip_lib.DECOMP_GZIP
    # A plain TFRecord can start like zlib, but then has the zeros of a 64-bit length.
    if head.startswith((b"x\x01", b"x\x5e", b"x\x9c", b"x\xda")) and head[4:8] != bytes(4):
        return igzip_lib.DECOMP_ZLIB
    return None


class Inflated(io.RawIOBase):
    """A gzip or zlib stream. Unlike `isal.igzip`, it hands over all that comes before a cut."""

    def __init__(self, file: io.BufferedReader, wrapping: int, allowance: Allowance) -> None:
        self._file, self._wrapping, self._allowance = file, wrapping, allowance
        self._member = igzip_lib.IgzipDecompressor(self._wrapping)
        self._error: Exception | None = None
        self._taken, self._tail = 0, b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        """Fills the buffer even from many small gzip members. An error waits for the next call."""
        filled = 0
        try:
            while not self._error and filled < len(buffer):
                if not (data := self._inflate(len(buffer) - filled)):
                    break
                self._allowance.spend(len(data))
                buffer[filled : filled + len(data)] = data
                filled += len(data)
        except DAMAGE as error:
            self._error = error
        if self._error and not filled:
            raise self._error
        return filled

    def declared_size(self) -> int:
        """That of gzip's last four bytes, if the rest of the file could inflate to it."""
        if self._wrapping != igzip_lib.DECOMP_GZIP or isinstance(self._error, EOFError):
            return 0
        with suppress(*DAMAGE):
            while self._take():
                pass
        declared = int.from_bytes(self._tail, "little")
        return declared if declared <= limits.STREAM.ratio * self._taken else 0

    def _take(self) -> bytes:
        compressed = self._file.read1(1 << 16)
        self._taken, self._tail = self._taken + len(compressed), (self._tail + compressed[-4:])[-4:]
        return compressed

    def _inflate(self, limit: int) -> bytes:
        while True:
            compressed = b""
            if self._member.eof:
                compressed = self._member.unused_data
                while not (compressed := compressed.lstrip(b"\0")):  # Padding is allowed.
                    if not (compressed := self._take()):
                        return b""
                self._member = igzip_lib.IgzipDecompressor(self._wrapping)
            elif self._member.needs_input and not (compressed := self._take()):
                raise EOFError("the compressed stream ends early")
            if data := self._member.decompress(compressed, limit):
                return data
