"""The entries that say which writes a segment holds."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from interop.errors import DamagedFileError
from interop.records.draws import draw

LOG, MERGED = "log-", "merged-"
DATA, INDEX, OPEN = ".arrows", ".index", ".open"

ENTRY = np.dtype(
    [
        *((name, "<u8") for name in ("time", "writer", "position")),
        *((name, "<u4") for name in ("size", "row", "rows", "planes")),
        ("check", "<u8"),
    ]
)
Entries = NDArray[np.void]

_WORDS = struct.Struct("<6Q")
_ALL_BITS = 2**64 - 1


def entry(
    time: int, writer: int, position: int, size: int, row: int, rows: int, planes: int
) -> bytes:
    """The check is `draw(sum, 0)`, in Python's integers, which for one value are far quicker."""
    words = time, writer, position, size | row << 32, rows | planes << 32
    z = (sum(words) + 0x9E3779B97F4A7C15) & _ALL_BITS
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & _ALL_BITS
    z = (z ^ z >> 27) * 0x94D049BB133111EB & _ALL_BITS
    return _WORDS.pack(*words, z ^ z >> 31)


def sound_entries(
    indexes: list[bytes], sizes: list[int], names: list[str]
) -> tuple[Entries, NDArray[np.int64]]:
    """Those of several indexes, whose segments have these `sizes`, and the number of each one's."""
    counts = np.array([len(index) // ENTRY.itemsize for index in indexes], np.int64)
    whole = (index[: len(index) - len(index) % ENTRY.itemsize] for index in indexes)
    entries = np.frombuffer(b"".join(whole), ENTRY)
    owners = np.repeat(np.arange(len(indexes)), counts)
    words = entries.view("<u8").reshape(-1, 6)
    sums: Any = words[:, :5].sum(axis=1)
    room = np.array(sizes, np.uint64)[owners]
    sound = (draw(sums, np.zeros_like(sums)) == entries["check"]) & (entries["position"] <= room)
    sound &= entries["size"] <= room - entries["position"]

    is_log = np.array([name.startswith(LOG) for name in names], bool)
    damaged = ~sound & ~is_log[owners]
    damaged[:-1] |= ~sound[:-1] & sound[1:] & (owners[:-1] == owners[1:])
    # No batch can hold more: a record takes 8 bytes, and zstd shrinks by 2^15 at best.
    most = entries["size"].astype(np.uint64) * np.where(is_log, 1, 4096).astype(np.uint64)[owners]
    senseless = (entries["rows"] == 0) | (entries["rows"] > most) | (entries["planes"] > 2)
    damaged |= sound & (senseless | (entries["time"] >= 2**53))
    cut = [at for at, index in enumerate(indexes) if len(index) % ENTRY.itemsize and not is_log[at]]
    for owner in [*owners[damaged][:1], *cut]:
        raise DamagedFileError(
            f"{names[owner]}{INDEX} is damaged, or its segment is cut short; restore both, or "
            "move them out of the folder to go on without their records"
        )
    return entries[sound], owners[sound]
