"""The members of a tar that is read once, from start to end."""

import io
import tarfile
from collections.abc import Callable, Generator
from typing import Any, TypeVar, cast

from interop.storage.inflation import Allowance, OverLimit

T = TypeVar("T")

MAX_HEADER_BYTES = 1 << 16


def members(
    file: io.BufferedReader, allowance: Allowance
) -> Generator[tuple[tarfile.TarInfo, io.RawIOBase | None], None, None]:
    """Each entry, with the content if it is a file. That is valid until the next is drawn."""
    forward = _Forward(file)
    tar: Any = forward.headers(0, lambda: tarfile.TarFile(fileobj=cast(Any, forward)))
    with tar:
        while member := forward.headers(tar.offset, tar.next):
            tar.members.clear()  # `tarfile` would keep these two to the end.
            tar.pax_headers.clear()
            if member.size < 0:
                raise tarfile.ReadError(f"{member.name} declares {member.size} bytes")
            allowance.spend(member.size if member.issparse() else 0)
            content = tar.extractfile(member) if member.isfile() else None
            yield member, content and content.raw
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

    def headers(self, start: int, parse: Callable[[], T]) -> T:
        """Run `parse`, which reads those of the member at `start`."""
        self._headers_end = start + MAX_HEADER_BYTES
        try:
            return parse()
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
