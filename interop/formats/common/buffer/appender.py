"""One writer's part in a buffer: its logs, and the numbers of its games."""

import io
import operator
import os
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow as pa

from interop.errors import InteropError, attributed_to
from interop.formats.common.buffer.adoption import adopt
from interop.formats.common.buffer.index import DATA, INDEX, LOG, OPEN, entry
from interop.formats.common.buffer.marker import join
from interop.records.dense import Array
from interop.records.encoding import Encoding
from interop.records.layout import CHECKSUM, PLANE_DTYPES, Column, Layout
from interop.records.making import Maker, layout_made_of
from interop.storage.durable import sync

LOG_BYTES = 1 << 26
MAX_WRITE_BYTES = 2**31 - 1

_GAME = Column("game", "int64")


class Appender:
    """For one thread at a time. With `numbers_games`, its games differ from any other writer's."""

    def __init__(self, folder: Path, encoding: Encoding, numbers_games: bool) -> None:
        self.folder, self._encoding, self._numbers_games = folder, encoding, numbers_games
        self._maker: Maker | None = None
        self._log: _Log | None = None
        self._begin()

    def _begin(self) -> None:
        self._process, self._writer = os.getpid(), secrets.randbits(63)
        self._time = self._writes = 0
        self._names = (f"{LOG}{self._writer:016x}-{number}" for number in count())
        self._left: list[Path] = []

    def write(self, given: Mapping[str, Array]) -> None:
        """When it returns, the records are with the operating system."""
        if self._process != os.getpid():  # A forked copy must not share its parent's log.
            self._log = None
            self._begin()
        maker = self._maker or self._join(given)
        arrays = self._numbered(given, maker.layout)
        if not maker.is_like(arrays):
            self._require_fit(maker.layout, arrays)
        maker = maker.widened_for(arrays["planes"])
        if not len(batch := maker.stored(arrays)):
            return
        if (message := batch.serialize()).size > MAX_WRITE_BYTES:
            raise InteropError(
                f"one write takes {message.size:,} bytes, over the limit of 2 GiB; split it"
            )
        if self._log and (maker is not self._maker or self._log.size > LOG_BYTES):
            self.leave()
        self._maker, self._writes = maker, self._writes + 1
        self._time = max(time.time_ns() // 1000, self._time + 1)
        try:
            while True:
                self._log = self._log or _Log(self.folder / next(self._names), maker.layout)
                if self._log.add(message, len(batch), self._time, self._writer):
                    return
                self.leave()
        except BaseException:  # The log may end in half a write.
            self.leave()
            raise

    def close(self) -> None:
        """Afterwards, even a power cut loses nothing."""
        if self._process == os.getpid():
            self.leave()
            for path in self._left:
                with suppress(FileNotFoundError):  # It has been merged.
                    sync(path)
            sync(self.folder)

    def leave(self) -> None:
        """End the current log."""
        log, self._log = self._log, None
        if log:
            self._left += log.paths
            log.close()

    def _join(self, given: Mapping[str, Array]) -> Maker:
        arrays = self._numbered(given, None)
        wanted = layout_made_of(arrays, self._encoding)
        Maker(wanted).stored(arrays)  # A write that is refused must not shape the buffer.
        adopt(self.folder)
        layout = join(self.folder, wanted)
        self._require_fit(layout, self._numbered(given, layout))
        self._maker = Maker(layout)
        return self._maker

    def _require_fit(self, layout: Layout, arrays: Mapping[str, Array]) -> None:
        with attributed_to(f"the batch for {self.folder}"):
            own = layout_made_of(arrays, self._encoding)
            if own.encoding != layout.encoding:
                ours, theirs = own.encoding.contrast(layout.encoding)
                raise InteropError(f"its encoding is {ours}, but the records there are {theirs}")
            # An extra column may come in any type that the stored one holds exactly.
            shapes = ({each.name: each.shape for each in side.columns} for side in (own, layout))
            if operator.ne(*shapes):
                raise InteropError(f"it has {own}, but the records there have {layout}")

    def _numbered(self, arrays: Mapping[str, Array], layout: Layout | None) -> Mapping[str, Array]:
        """`layout` is the buffer's, once that is known."""
        if not self._numbers_games or (layout and _GAME not in layout.columns):
            return arrays
        if (given := arrays.get("game")) is None:
            game = (self._writer + self._writes) % 2**63
            return {**arrays, "game": np.full(len(arrays["outcome"]), game, np.int64)}
        if given.dtype.kind not in "iu":
            return arrays
        games = given.astype(np.int64)
        values = np.ma.getdata(games)
        counters = values >> 32 == 0
        values[counters] = (values[counters] + self._writer) & (2**63 - 1)
        return {**arrays, "game": games}


class _Log:
    def __init__(self, stem: Path, layout: Layout) -> None:
        self._planes = PLANE_DTYPES.index(layout.planes.dtype)
        self._open, self.paths = f"{stem}{OPEN}", [Path(f"{stem}{s}") for s in (DATA, INDEX)]
        Path(self._open).touch(exist_ok=False)
        schema = layout.schema.append(pa.field(CHECKSUM, pa.uint32())).serialize()
        self._data = io.FileIO(self.paths[0], "x")
        _write_all(self._data, schema)
        self._index, self.size = io.FileIO(self.paths[1], "x"), schema.size

    def add(self, message: pa.Buffer, rows: int, time: int, writer: int) -> bool:
        """False if a merge has taken the log, and perhaps missed this write."""
        _write_all(self._data, message)
        _write_all(self._index, entry(time, writer, self.size, message.size, 0, rows, self._planes))
        self.size += message.size
        return os.access(self._open, os.F_OK)

    def close(self) -> None:
        self._data.close()
        self._index.close()
        Path(self._open).unlink(missing_ok=True)


def _write_all(file: io.FileIO, content: pa.Buffer | bytes) -> None:
    left = memoryview(content)
    while left:
        left = left[file.write(left) :]
