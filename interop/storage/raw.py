"""Moving many bytes quickly: buffers, room on the disk, and checksums."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

CHUNK_BYTES = 1 << 20  # Swapping bytes is nearly free while they are in the cache.
LARGE_BYTES = 1 << 24
PAGE = 4096
THREADS = 4


def buffer_for(file: BinaryIO, size: int) -> NDArray[np.uint8]:
    """Bytes to copy the file's next ones to or from.

    AMD's Zen copies three times slower if the destination lies just past the source, counted within
    a page. So a large buffer starts half a page from the file's position.
    """
    if size < CHUNK_BYTES:
        return np.empty(size, np.uint8)
    spacious = np.empty(size + PAGE, np.uint8)
    start = (file.tell() // 64 * 64 + PAGE // 2 - spacious.ctypes.data) % PAGE
    return spacious[start : start + size]


def reserve(file: BinaryIO, size: int) -> None:
    """Claim the next `size` bytes on the disk at once, which makes writing them a third faster."""
    if size >= LARGE_BYTES and hasattr(os, "posix_fallocate"):
        with suppress(OSError):  # The write itself reports a full disk.
            os.posix_fallocate(file.fileno(), file.tell(), size)


def crc32_of(data: Any, before: int = 0) -> int:
    """The CRC-32 of gzip and zip. That of a large buffer is taken in parts, on several cores."""
    from isal.isal_zlib import crc32, crc32_combine

    data = np.frombuffer(data, np.uint8)
    if len(data) < LARGE_BYTES:
        return crc32(data.data, before)
    parts = [part.data for part in np.array_split(data, THREADS)]
    with ThreadPoolExecutor(THREADS) as pool:
        for part, crc in zip(parts, pool.map(crc32, parts), strict=True):
            before = crc32_combine(before, crc, len(part))
    return before
