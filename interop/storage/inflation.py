"""Inflating gzip, zlib and zip as they are read, in bounded memory and within a limit."""

import io
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, BinaryIO, cast

from isal import igzip_lib

from interop.errors import InteropError

FREE_BYTES, MAX_RATIO = 1 << 28, 4096  # One layer of deflate cannot pass 1,032 to 1.
_ZIP_END = b"PK\5\6"


class OverLimit(InteropError):
    """A container asks for more than is allowed. Like damage, that is for its reader to report."""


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
        if self._spent > FREE_BYTES + MAX_RATIO * self._reached:
            raise _over_limit()


def _over_limit() -> OverLimit:
    return OverLimit(
        f"it inflates past the limit of {FREE_BYTES >> 20} MiB and {MAX_RATIO:,} times its size; "
        "if it is sound, unpack it first"
    )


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
        return declared if declared <= MAX_RATIO * self._taken else 0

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


@contextmanager
def opened_zip(file: BinaryIO) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(file) as archive:
            require_whole_directory(archive)
            yield archive
    except (RuntimeError, ValueError) as error:  # A password, an unknown method, or a bad name.
        raise zipfile.BadZipFile(str(error)) from error


def require_whole_directory(archive: zipfile.ZipFile) -> None:
    """No checksum covers it, and `zipfile` neither counts the members nor keeps them apart."""
    file: Any = archive.fp
    file.seek(archive.start_dir)
    stated = int.from_bytes(file.read().rpartition(_ZIP_END)[2][6:8], "little")
    if stated not in (len(archive.filelist) & 0xFFFF, 0xFFFF):
        raise zipfile.BadZipFile("its list of members is not whole")
    if sum(entry.compress_size for entry in archive.filelist) > archive.start_dir:
        raise zipfile.BadZipFile("its members are larger than it is")
    if min((entry.header_offset for entry in archive.filelist), default=0) > 0:
        # `zipfile` starts from the end, and so finds the last zip in a tar or after another.
        raise zipfile.BadZipFile("something else comes before its members, such as another zip")


def open_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    member: Any = archive.open(entry)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        member._decompressor = _Stepwise(member._decompressor, entry.file_size)
    return member


class _Stepwise:
    """`zipfile` inflates bzip2 and LZMA without a bound, and 32 bytes of them can give 45 MB."""

    def __init__(self, decompressor: Any, declared: int) -> None:
        self._decompressor, self._left, self.eof = decompressor, declared, False

    def decompress(self, data: bytes) -> bytes:
        inflated = bytearray()
        for at in range(0, len(data), 32):
            try:
                inflated += self._decompressor.decompress(data[at : at + 32])
            except Exception as error:  # Python may lack the module that has LZMA's.
                raise zipfile.BadZipFile(str(error)) from error
            if len(inflated) > FREE_BYTES + MAX_RATIO * at:
                raise _over_limit()
            if len(inflated) > self._left:
                raise zipfile.BadZipFile("a member inflates to more than it declares")
            if self._decompressor.eof:
                self.eof = True
                break
        self._left -= len(inflated)
        return bytes(inflated)
