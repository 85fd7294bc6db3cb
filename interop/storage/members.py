"""A member of a zip as a file of its own, for a library that seeks within it."""

import io
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from interop.storage import zips
from interop.storage.raw import CHUNK_BYTES, crc32_of


def opener_of(path: Path, archive: zips.Archive, name: str) -> Callable[[], BinaryIO]:
    """Its checksum is verified first. Unless it is compressed, it stays on the disk."""
    size, entry = zips.size_of(archive, name), archive.getinfo(name)
    if entry.compress_type != zipfile.ZIP_STORED:
        return partial(io.BytesIO, zips.read_member(archive, name).tobytes())
    start, crc = archive.at_content(entry).tell(), 0

    def opener() -> BinaryIO:
        return io.BufferedReader(_Window(path, start, size))

    with opener() as file:
        while chunk := file.read(CHUNK_BYTES):
            crc = crc32_of(chunk, crc)
    if crc != entry.CRC:
        raise zipfile.BadZipFile(f"{name} does not match its checksum")
    return opener


class _Window(io.RawIOBase):
    def __init__(self, path: Path, start: int, size: int) -> None:
        self._file, self._start, self._size, self._at = io.FileIO(path), start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = max(offset + (0, self._at, self._size)[whence], 0)
        return self._at

    def readinto(self, buffer: Any) -> int:
        if self._at >= self._size:
            return 0
        self._file.seek(self._start + self._at)
        count = self._file.readinto(memoryview(buffer)[: self._size - self._at]) or 0
        self._at += count
        return count

    def close(self) -> None:
        self._file.close()
        super().close()
