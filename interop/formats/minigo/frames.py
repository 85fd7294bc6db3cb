"""Cutting a TFRecord stream into whole records, and checking their CRCs."""

import io
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from interop.errors import InteropError
from interop.formats.minigo import has_header
from interop.formats.minigo.wire import FOOTER_BYTES, HEADER_BYTES, checksums
from interop.records.dense import Array
from interop.storage.streams import read_up_to

MAX_RECORD_BYTES = 1 << 26
_READ_BYTES = 1 << 22


class Frames(NamedTuple):
    """Record i, with its header and footer, is `data[starts[i]:starts[i + 1]]`."""

    data: Array
    starts: Array
    intact: Array
    """Whether each record's payload has its CRC."""

    def payload(self, record: int) -> bytes:
        start, end = self.starts[record : record + 2]
        return self.data[start + HEADER_BYTES : end - FOOTER_BYTES].tobytes()


def read_frames(file: io.BufferedReader, most: int, size: int = _READ_BYTES) -> Iterator[Frames]:
    """Up to `most` records at a time."""
    from interop.formats.minigo.kernel import find_frames

    rest, passed = b"", 0
    while True:
        buffer, cut = read_up_to(file, size + 2 * len(rest), rest)
        data, ended = np.frombuffer(buffer, np.uint8), len(buffer) < size + 2 * len(rest)
        starts = np.empty(most + 1, np.int64)
        while frames := _checked(data, starts[: find_frames(data, starts) + 1].copy()):
            yield frames
            data, passed = data[frames.starts[-1] :], passed + len(frames.intact)
        rest = data.tobytes()
        if len(rest) >= HEADER_BYTES and not has_header(rest):
            raise InteropError(f"the length of record {passed} fails its CRC, so the rest is lost")
        if len(rest) >= HEADER_BYTES and int.from_bytes(rest[:8], "little") > MAX_RECORD_BYTES:
            raise InteropError(f"record {passed} is over the limit of {MAX_RECORD_BYTES:,} bytes")
        if ended:
            if cut or rest:
                raise cut or EOFError(f"it ends within record {passed}")
            return


def _checked(data: Array, starts: Array) -> Frames | None:
    """The frames before the first whose length fails its CRC."""
    bounds = np.column_stack([starts[:-1, None] + [0, 8, HEADER_BYTES], starts[1:] - FOOTER_BYTES])
    stored = data[bounds[:, 1::2, None] + np.arange(4)].view("<u4")[..., 0]
    length_ok, intact = (
        checksums(data, bounds[:, at], bounds[:, at + 1]) == stored[:, at // 2] for at in (0, 2)
    )
    count = len(length_ok) if length_ok.all() else int(length_ok.argmin())
    return Frames(data, starts[: count + 1], intact[:count]) if count else None
