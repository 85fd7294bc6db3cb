"""The limits that several layers share. `docs/limits.md` lists them all."""

from typing import NamedTuple

from interop.errors import InteropError

MAX_RANK = 32


class OverLimit(InteropError):
    """A container asks for more than is allowed. Like damage, that is for its reader to report."""


class Inflation(NamedTuple):
    """What stored bytes may inflate to: `ratio` times as many, and `free_bytes` more."""

    ratio: int
    free_bytes: int = 0

    def allows(self, size: int, stored: int) -> bool:
        return size <= self.free_bytes + self.ratio * stored

    def require(self, size: int, stored: int) -> None:
        if not self.allows(size, stored):
            raise OverLimit(
                f"it inflates past the limit of {self.free_bytes >> 20} MiB and {self.ratio:,} "
                "times its size; if it is sound, unpack it first"
            )


DEFLATE = Inflation(1100)  # It cannot pass 1,032 to 1.
ZSTD = Inflation(1 << 15)  # Its best is a block of 128 KiB in four bytes.
STREAM = Inflation(4096, 1 << 28)  # All the layers of a file that is read a piece at a time.
TEXT = Inflation(256, 1 << 27)  # Slow to parse, and some tables are held whole.
