"""Zip members as arrays, without the copies and the slow CRC that `zipfile` would add."""

import struct
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from interop.errors import InteropError, attributed_to
from interop.formats.common.binary import buffer_for, crc32_of, read_exactly, reserve
from interop.storage.inflation import open_member, require_whole_directory

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)
_LOCAL_HEADER = struct.Struct("<26xHH")  # It ends in the lengths of the name and the extra field.
_CHUNK_BYTES = 1 << 24
_MAX_INFLATION = 1100  # Deflate cannot pass 1,032 to 1.
_MAX_DESCRIPTION_BYTES = 1 << 24
_ALIGNMENT = 64


@contextmanager
def opened(path: Path) -> Iterator[zipfile.ZipFile]:
    """Errors inside the block are put down to the file."""
    with attributed_to(path, *_DAMAGE), zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        if len(set(names)) != len(names):
            raise InteropError(f"it has two members named {Counter(names).most_common(1)[0][0]}")
        require_whole_directory(archive)
        _require_names_in_place(archive)
        yield archive


def _require_names_in_place(archive: zipfile.ZipFile) -> None:
    """An optional member that damage hides or renames would be passed over."""
    file: Any = archive.fp
    if archive.start_dir and not archive.filelist:
        raise zipfile.BadZipFile("its list of members is not whole")
    for entry in archive.filelist:
        file.seek(entry.header_offset)
        length, _ = _LOCAL_HEADER.unpack(read_exactly(file, _LOCAL_HEADER.size))
        if file.read(length).decode("utf-8" if entry.flag_bits & 0x800 else "cp437") != (
            entry.orig_filename
        ):
            raise zipfile.BadZipFile(f"{entry.filename} is not where its list of members says")


def read_description(archive: zipfile.ZipFile, name: str) -> bytes:
    """JSON or a pickle, which takes many times its size once it is parsed."""
    entry = archive.NameToInfo.get(name)
    if entry and entry.file_size > max(entry.compress_size, _MAX_DESCRIPTION_BYTES):
        raise InteropError(
            f"{name} inflates to {entry.file_size:,} bytes, over the limit of "
            f"{_MAX_DESCRIPTION_BYTES >> 20} MiB; pack the archive again without compression"
        )
    return read_member(archive, name).tobytes()


def read_member(archive: zipfile.ZipFile, name: str) -> NDArray[np.uint8]:
    if name not in archive.NameToInfo:
        raise zipfile.BadZipFile(f"it lacks the member {name}")
    entry = archive.getinfo(name)
    is_stored = entry.compress_type == zipfile.ZIP_STORED
    if entry.file_size > entry.compress_size * (1 if is_stored else _MAX_INFLATION):
        raise zipfile.BadZipFile(
            f"{name} declares {entry.file_size:,} bytes in {entry.compress_size:,}"
            + ("" if is_stored else f", over the limit of {_MAX_INFLATION:,} to 1")
        )
    with open_member(archive, entry) as member:
        file: Any = _at_content(archive.fp, entry) if is_stored else member
        content = buffer_for(file, entry.file_size)
        for chunk in np.array_split(content, len(content) // _CHUNK_BYTES + 1):
            if file.readinto(chunk.data) != len(chunk):
                raise EOFError(f"{name} ends early")
    if crc32_of(content) != entry.CRC:
        raise zipfile.BadZipFile(f"{name} does not match its checksum")
    return content


def _at_content(file: Any, entry: zipfile.ZipInfo) -> Any:
    file.seek(entry.header_offset)
    file.seek(sum(_LOCAL_HEADER.unpack(read_exactly(file, _LOCAL_HEADER.size))), 1)
    return file


def add_member(archive: zipfile.ZipFile, name: str, *pieces: Any) -> None:
    """Equal content gives equal bytes. Stored content starts on a multiple of 64, for mapping."""
    entry = zipfile.ZipInfo(name)
    if entry.filename != name:
        raise InteropError(f"a zip archive cannot hold the name {name!r}; rename it")
    entry.file_size = entry.compress_size = sum(memoryview(piece).nbytes for piece in pieces)
    entry.compress_type = archive.compression
    if archive.compression != zipfile.ZIP_STORED:
        with archive.open(entry, "w") as member:
            member.writelines(pieces)
        return
    file: Any = archive.fp
    entry.header_offset, entry.CRC = file.tell(), 0
    padding = -(entry.header_offset + len(entry.FileHeader()) + 4) % _ALIGNMENT
    entry.extra = b"FB" + struct.pack("<H", padding) + bytes(padding)
    for piece in pieces:
        entry.CRC = crc32_of(piece, entry.CRC)
    file.write(entry.FileHeader())
    reserve(file, entry.file_size)
    file.writelines(pieces)
    archive.start_dir = file.tell()
    entry.extra = b""
    archive.filelist.append(entry)
    archive.NameToInfo[name] = entry
