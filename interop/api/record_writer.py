"""`RecordWriter`, for records that are made as they are written, as in self-play."""

import shutil
from contextlib import ExitStack
from types import TracebackType
from typing import Self

from numpy.typing import ArrayLike

from interop.api.records import read_records
from interop.errors import InteropError, attributed_to, require_choice
from interop.formats.common.ipc.sinks import COMPRESSIONS, ArrowSink
from interop.records.conform import conform
from interop.records.dataset import Records
from interop.records.encoding import Encoding, as_encoding
from interop.records.layout import Layout
from interop.storage.places import StrPath, place_of
from interop.storage.staging import names_folder, staged


class RecordWriter:
    """Writes an Arrow file, or a folder of shards, in constant memory.

        with interop.RecordWriter("games.arrow") as writer:
            for game in self_play():
                writer.write(game.planes, game.policy, game.outcome, ply=game.ply)

    The output appears when the writer closes, and not at all if the block raises.
    """

    def __init__(
        self,
        path: StrPath,
        *,
        encoding: Encoding | str = "raw",
        compression: str = "zstd",
        shard_size: int | None = None,
        overwrite: bool = False,
    ) -> None:
        require_choice("compression", compression, COMPRESSIONS)
        self._path, self._encoding = place_of(path), as_encoding(encoding)
        self._compression, self._shard_size = compression, shard_size
        self._sink: ArrowSink | None = None
        self._closed = False
        self._cleanup = ExitStack()
        self._target = self._cleanup.enter_context(
            staged(self._path, names_folder(path), overwrite)
        )

    def write(
        self, planes: ArrayLike, policy: ArrayLike, outcome: ArrayLike, **extras: ArrayLike
    ) -> None:
        """Append copies of some records, given as for `Records.from_arrays`."""
        if self._closed:
            raise ValueError("the writer is closed")
        records = Records.from_arrays(planes, policy, outcome, encoding=self._encoding, **extras)
        sink = self._sink or self._start(records.layout)
        if records.layout != sink.layout:
            with attributed_to(f"the batch for {self._path}"):
                layout = sink.layout.joined(records.layout)
            if layout != sink.layout:
                sink = self._widen(sink, layout)
        _append(sink, records)

    def close(self) -> None:
        """Finish the output and put it in place."""
        if self._closed:
            return
        self._closed = True
        with self._cleanup:
            if not self._sink:
                raise InteropError(f"{self._path}: nothing was written, so the shapes are unknown")
            self._sink.finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if error is None:
            self.close()
        else:
            self._closed = True
            # The block's own error must reach the caller as it is, so staging sees a stand-in.
            self._cleanup.__exit__(GeneratorExit, GeneratorExit(), None)

    def _start(self, layout: Layout) -> ArrowSink:
        self._sink = ArrowSink(layout, self._target, self._compression, self._shard_size)
        self._cleanup.callback(self._sink.close)
        return self._sink

    def _widen(self, narrow: ArrowSink, layout: Layout) -> ArrowSink:
        """Start again with wider planes. That happens at most twice: bool, uint8, float32."""
        narrow.finish()
        path = self._target.path
        written = path.rename(path.with_name(f"{path.name}.{narrow.layout.planes.dtype}"))
        if self._target.is_folder:
            path.mkdir()
        wide = self._start(layout)
        _append(wide, read_records(written, "arrow"))
        shutil.rmtree(written) if self._target.is_folder else written.unlink()
        return wide


def _append(sink: ArrowSink, records: Records) -> None:
    for batch in records.batches():
        sink.add(conform(sink.layout, batch))
