"""Reading and writing zips, with checks that `zipfile` lacks, and without its slow CRC."""

import io
import struct
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from interop import limits
from interop.errors import InteropError, attributed_to
from interop.storage.raw import buffer_for, crc32_of, reserve
from interop.storage.revisited import Revisited

_MEMBER, _LISTED, _END = b"PK\3\4", b"PK\1\2", b"PK\5\6"
SIGNATURES = (_MEMBER, _END)
_LOCAL_HEADER = struct.Struct("<26xHH")  # It ends in the lengths of the name and the extra field.
_END_BYTES, _MAX_SHORT, _MAX_LONG = 22, 0xFFFF, 0xFFFFFFFF
_NEEDS_ZIP64 = 1 << 31  # Some readers take sizes as signed, and deflate can add a little.
_FIRST_DAY = 0x21  # 1 January 1980.
_UNIX, _PERMISSIONS = 3, 0o600 << 16
_CHUNK_BYTES = 1 << 24
_MAX_DESCRIPTION_BYTES = 1 << 24
_ALIGNMENT = 64
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError)


class Archive(zipfile.ZipFile):
    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        self.file = file

    def require_whole_directory(self) -> None:
        """No checksum covers it, and `zipfile` neither counts the members nor keeps them apart."""
        entries, size = self.infolist(), self.file.seek(0, io.SEEK_END)
        self.file.seek(max(size - _END_BYTES - _MAX_SHORT, 0))
        before, _, end = self.file.read().rpartition(_END)
        stated = int.from_bytes(end[6:8], "little")
        if stated not in (len(entries) & _MAX_SHORT, _MAX_SHORT) or (before and not entries):
            raise zipfile.BadZipFile("its list of members is not whole")
        if sum(entry.compress_size for entry in entries) > size:
            raise zipfile.BadZipFile("its members are larger than it is")
        if min((entry.header_offset for entry in entries), default=0) > 0:
            # `zipfile` starts from the end, and so finds the last zip in a tar or after another.
            raise zipfile.BadZipFile("something else comes before its members, such as another zip")

    def stream(self, entry: zipfile.ZipInfo) -> IO[bytes]:
        """A member's content, in bounded memory. Opening it checks its name and its method."""
        member = self.open(entry)
        if entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            return member
        member.close()
        return io.BufferedReader(_Bounded(self.at_content(entry), entry))

    def at_content(self, entry: zipfile.ZipInfo) -> BinaryIO:
        self.file.seek(entry.header_offset)
        self.file.seek(sum(_LOCAL_HEADER.unpack(self.file.read(_LOCAL_HEADER.size))), io.SEEK_CUR)
        return self.file


@contextmanager
def within(file: BinaryIO) -> Iterator[Archive]:
    try:
        with Archive(file) as archive:
            archive.require_whole_directory()
            yield archive
    except (RuntimeError, ValueError) as error:  # A password, an unknown method, or a bad name.
        raise zipfile.BadZipFile(str(error)) from error


@contextmanager
def opened(path: Path) -> Iterator[Archive]:
    """One whose members are read by name. Errors inside the block are put down to the file."""
    with attributed_to(path, *_DAMAGE), path.open("rb") as file, within(file) as archive:
        names = archive.namelist()
        if len(set(names)) != len(names):
            raise InteropError(f"it has two members named {Counter(names).most_common(1)[0][0]}")
        for entry in archive.infolist():  # Or an optional one that damage renamed would be missed.
            try:
                archive.open(entry).close()
            except zipfile.BadZipFile as error:
                where = f"{entry.filename} is not where its list of members says"
                raise zipfile.BadZipFile(where) from error
        yield archive


@contextmanager
def reopened(archive: Archive, source: Revisited) -> Iterator[None]:
    """Lets one that was `opened` be read again, without going through its list of members."""
    with source.open(*_DAMAGE, RuntimeError, ValueError) as file:
        archive.fp = archive.file = file
        try:
            yield
        finally:
            archive.fp = None


def read_description(archive: Archive, name: str) -> bytes:
    """JSON or a pickle, which takes many times its size once it is parsed."""
    entry = _entry(archive, name)
    if entry.file_size > max(entry.compress_size, _MAX_DESCRIPTION_BYTES):
        raise InteropError(
            f"{name} inflates to {entry.file_size:,} bytes, over the limit of "
            f"{_MAX_DESCRIPTION_BYTES >> 20} MiB; pack the archive again without compression"
        )
    return read_member(archive, name).tobytes()


def size_of(archive: Archive, name: str) -> int:
    """That of a member's content, which is within the limit on inflation."""
    entry = _entry(archive, name)
    is_stored = entry.compress_type == zipfile.ZIP_STORED
    limit = limits.Inflation(1) if is_stored else limits.DEFLATE
    if not limit.allows(entry.file_size, entry.compress_size):
        raise zipfile.BadZipFile(
            f"{name} declares {entry.file_size:,} bytes in {entry.compress_size:,}"
            + ("" if is_stored else f", over the limit of {limit.ratio:,} to 1")
        )
    return entry.file_size


def read_member(archive: Archive, name: str) -> NDArray[np.uint8]:
    size, entry = size_of(archive, name), _entry(archive, name)
    is_stored = entry.compress_type == zipfile.ZIP_STORED
    with archive.stream(entry) as member:
        file: Any = archive.at_content(entry) if is_stored else member
        content = buffer_for(file, size)
        for chunk in np.array_split(content, len(content) // _CHUNK_BYTES + 1):
            if file.readinto(chunk.data) != len(chunk):
                raise EOFError(f"{name} ends early")
    if crc32_of(content) != entry.CRC:
        raise zipfile.BadZipFile(f"{name} does not match its checksum")
    return content


def _entry(archive: Archive, name: str) -> zipfile.ZipInfo:
    try:
        return archive.getinfo(name)
    except KeyError:
        raise zipfile.BadZipFile(f"it lacks the member {name}") from None


class _Bounded(io.RawIOBase):
    """`zipfile` inflates bzip2 and LZMA without a bound, and 32 bytes of them can give 45 MB."""

    def __init__(self, file: BinaryIO, entry: zipfile.ZipInfo) -> None:
        self._file, self._entry, self._start = file, entry, file.tell()
        self._taken = self._given = self._crc = 0
        self._decompressor: Any = None

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._given

    def readinto(self, buffer: Any) -> int:
        entry = self._entry
        limits.STREAM.require(entry.file_size, entry.compress_size)
        data = self._inflate(len(buffer))
        self._given, self._crc = self._given + len(data), zlib.crc32(data, self._crc)
        is_last = not data or self._given >= entry.file_size
        if self._given > entry.file_size or (is_last and self._inflate(1)):
            raise zipfile.BadZipFile(f"{entry.filename} inflates to more than it declares")
        if is_last and (self._given, self._crc) != (entry.file_size, entry.CRC):
            raise zipfile.BadZipFile(f"{entry.filename} does not match its checksum")
        buffer[: len(data)] = data
        return len(data)

    def _inflate(self, most: int) -> bytes:
        data = b""
        while not (data or (self._decompressor and self._decompressor.eof)):
            packed = b""
            if not self._decompressor or self._decompressor.needs_input:
                self._file.seek(self._start + self._taken)
                packed = self._file.read(min(self._entry.compress_size - self._taken, 1 << 16))
                if not packed:
                    break
                self._taken += len(packed)
            try:
                if not self._decompressor:
                    self._decompressor, packed = _decompressor(self._entry.compress_type, packed)
                data = self._decompressor.decompress(packed, most)
            except Exception as error:  # Python may lack the module that has LZMA's.
                raise zipfile.BadZipFile(str(error)) from error
        return data


def _decompressor(method: int, start: bytes) -> tuple[Any, bytes]:
    """With the start of the stream as it expects that."""
    if method == zipfile.ZIP_BZIP2:
        import bz2

        return bz2.BZ2Decompressor(), start
    if method == zipfile.ZIP_LZMA:
        import lzma

        # Zip has four bytes before the five of settings, and lacks the size after them.
        return lzma.LZMADecompressor(lzma.FORMAT_ALONE), start[4:9] + b"\xff" * 8 + start[9:]
    from compression import zstd  # type: ignore[import-not-found, unused-ignore]

    return zstd.ZstdDecompressor(), start


class Writer:
    """Equal content gives equal bytes. Aligned content starts on a multiple of 64, for mapping."""

    def __init__(self, file: BinaryIO, level: int, aligned: bool) -> None:
        self._file, self._level, self._aligned = file, level, aligned and not level
        self._directory: list[bytes] = []

    def add(self, name: str, size: int, pieces: Iterable[Any]) -> None:
        """`pieces` are buffers of `size` bytes in all."""
        spelled, file, start = name.encode(), self._file, self._file.tell()
        if zipfile.ZipInfo(name).filename != name or len(spelled) > _MAX_SHORT:
            raise InteropError(f"a zip archive cannot hold the name {name!r:.200}; rename it")
        is_large = max(size, start) >= _NEEDS_ZIP64
        used = start + _LOCAL_HEADER.size + len(spelled) + len(_zip64(0, 0)) * is_large
        padding = _extra(b"FB", bytes(-(used + 4) % _ALIGNMENT)) if self._aligned else b""
        file.seek(used + len(padding))
        crc = self._write(size, pieces)
        stored = (end := file.tell()) - used - len(padding)
        version, flags = 45 if is_large else 20, 0 if name.isascii() else 0x800
        method = zipfile.ZIP_DEFLATED if self._level else zipfile.ZIP_STORED
        *sizes, offset = (_MAX_LONG if is_large else each for each in (stored, size, start))
        facts = struct.pack(
            "<5H3IH", version, flags, method, 0, _FIRST_DAY, crc, *sizes, len(spelled)
        )
        extra = _zip64(size, stored) * is_large + padding
        file.seek(start)
        file.write(_MEMBER + facts + struct.pack("<H", len(extra)) + spelled + extra)
        file.seek(end)
        extra = _zip64(size, stored, start) * is_large
        place = struct.pack("<H6xII", len(extra), _PERMISSIONS, offset)
        self._directory.append(_LISTED + bytes([version, _UNIX]) + facts + place + spelled + extra)

    def _write(self, size: int, pieces: Iterable[Any]) -> int:
        library: Any = isal_zlib if self._level == 1 else zlib  # Four times as fast, 5% larger.
        deflate = library.compressobj(self._level, wbits=-15) if self._level else None
        reserve(self._file, 0 if deflate else size)
        crc = 0
        for piece in pieces:
            crc = crc32_of(piece, crc)
            self._file.write(deflate.compress(piece) if deflate else piece)
        self._file.write(deflate.flush() if deflate else b"")
        return crc

    def finish(self, comment: bytes) -> None:
        file, count, start = self._file, len(self._directory), self._file.tell()
        size = file.write(b"".join(self._directory))
        if count >= _MAX_SHORT or start + size >= _NEEDS_ZIP64:
            file.write(struct.pack("<4sQHH8x4Q", b"PK\6\6", 44, 45, 45, count, count, size, start))
            file.write(struct.pack("<4s4xQI", b"PK\6\7", start + size, 1))
        count, size, start = min(count, _MAX_SHORT), min(size, _MAX_LONG), min(start, _MAX_LONG)
        file.write(struct.pack("<4s4xHHIIH", _END, count, count, size, start, len(comment)))
        file.write(comment)


@contextmanager
def created(
    path: Path, level: int = 0, comment: bytes = b"", aligned: bool = True
) -> Iterator[Writer]:
    """`level` is that of deflate; with 0, the members are stored as they are."""
    if len(comment) > _MAX_SHORT:
        raise InteropError("its description is over zip's limit of 64 KiB; use another format")
    with path.open("wb") as file:
        yield (archive := Writer(file, level, aligned))
        archive.finish(comment)


def add_member(archive: Writer, name: str, *pieces: Any) -> None:
    archive.add(name, sum(memoryview(piece).nbytes for piece in pieces), pieces)


def _extra(kind: bytes, content: bytes) -> bytes:
    return kind + struct.pack("<H", len(content)) + content


def _zip64(*numbers: int) -> bytes:
    return _extra(b"\1\0", struct.pack(f"<{len(numbers)}Q", *numbers))
