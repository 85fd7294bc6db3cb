"""The members of a tar that is read once, from start to end."""

import io
import tarfile
from collections.abc import Generator
from typing import Any, cast

from interop.limits import OverLimit
from interop.storage.inflation import Allowance

MAX_HEADER_BYTES = 1 << 16


def members(
    file: io.BufferedReader, allowance: Allowance
) -> Generator[tuple[tarfile.TarInfo, io.RawIOBase | None], None, None]:
    """Each entry, with the content if it is a file. That is valid until the next is drawn."""
    forward, start = _Forward(file), 0
    while True:
        # A `TarFile` keeps every header that it has seen, so each member gets one of its own.
        tar = forward.tar_at(start)
        if not (member := next(iter(tar), None)):
            break
        if member.size < 0:
            raise tarfile.ReadError(f"{member.name} declares {member.size} bytes")
        allowance.spend(member.size if member.issparse() else 0)
        content: Any = tar.extractfile(member) if member.isfile() else None
        yield member, content and content.raw
        start = tar.offset
    # tarfile stops silently at a header that is cut or damaged. A real end is all zeros.
    end = b""
    while (rest := file.read(1 << 16)) and not end.strip(b"\0"):
        end = rest
    if not end or end.strip(b"\0"):
        raise tarfile.ReadError("the archive has no proper end")


class _Forward:
    """`tarfile`'s own stream reads a header of any size whole, and skips on past the end."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._file, self._position = file, 0
        self._headers_end: int | None = None

    def tar_at(self, start: int) -> tarfile.TarFile:
        """It has read the headers of the member that starts there."""
        self.seek(start)
        self._headers_end = start + MAX_HEADER_BYTES
        try:
            return tarfile.TarFile(fileobj=cast(Any, self))
        except (ValueError, IndexError) as error:
            raise tarfile.ReadError(f"a header is malformed: {error}") from error
        finally:
            self._headers_end = None

    def tell(self) -> int:
        return self._position

    def seekable(self) -> bool:
        return False

    def seek(self, position: int) -> None:
        while self._position != position:
            if not self.read(min(position - self._position, 1 << 16)):
                raise tarfile.ReadError("unexpected end of data")

    def read(self, size: int) -> bytes:
        if size < 0:
            raise tarfile.ReadError("a header points backwards")
        if self._headers_end and self._position + size > self._headers_end:
            raise OverLimit(
                f"the headers of a member pass the limit of {MAX_HEADER_BYTES >> 10} KiB; "
                "if it is sound, unpack it first"
            )
        data = self._file.read(size)
        self._position += len(data)
        return data
