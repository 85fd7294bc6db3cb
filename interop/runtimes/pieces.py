"""The forms of a dataset that runtimes are given to read, and what they should see in them."""

import shutil
import tempfile
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from interop.api.records import write_records
from interop.api.sources import Found
from interop.errors import InteropError
from interop.formats.common.declaration import Shape
from interop.formats.common.ipc.file import ArrowFile
from interop.records.dataset import Records
from interop.records.digest import Digest, digest_of
from interop.records.encoding import LC0, RAW, Encoding
from interop.records.layout import Layout
from interop.records.parts import Part
from interop.records.rebatch import Cutter
from interop.records.training import Training
from interop.runtimes.verify_tasks import Trial, loader_trial
from interop.storage.places import files_within, in_natural_order
from interop.threads import read_ahead

PIECE_BYTES = 1 << 27
_PIECE_BATCHES, _LEAST_BATCH = 16, 256


class Piece(NamedTuple):
    """Records for a runtime to read."""

    path: Path
    promised: Digest | Future[Digest]
    trace: Path
    """The CRC of every cell, if that file exists once there is a digest."""

    @property
    def digest(self) -> Digest:
        return self.promised.result() if isinstance(self.promised, Future) else self.promised


class Dataset:
    """The records to verify, with the forms of them that all the runtimes share."""

    def __init__(self, found: Found, records: Records, scratch: Path) -> None:
        self._found, self._records, self._scratch = found, _writable(records), scratch
        self._training = Training(self._records.layout)
        self.export = found.sources[0].export if len(found.sources) == 1 else None
        self._background, self._is_closed = ThreadPoolExecutor(2), False

    def close(self) -> None:
        """What is still reading the records on another thread comes to an early end."""
        self._is_closed = True
        self._background.shutdown()

    @property
    def piece_count(self) -> int:
        """That of a fresh export."""
        _ = self._canonical  # Writing it also counts records that do not know their number.
        return -(-len(self._records) // self._piece_records)

    def obstacle_to(self, route: str) -> str | None:
        """Why the route would need an export that cannot be made."""
        if route == "arrow" or (self.export and self.export.manifest.format == route):
            return None
        try:
            _ = self._training.derived_layout
        except InteropError as error:
            return str(error)
        return None

    def pieces(self, route: str) -> Generator[Piece, None, None]:
        """A fresh export is dense, so each piece of it is deleted when the next is drawn."""
        if self.export and self.export.manifest.format == route:
            yield Piece(self.export.folder, self.export.manifest.digest, self.export.trace)
        elif route == "arrow":
            yield self._whole
        else:
            with (
                tempfile.TemporaryDirectory(dir=self._scratch) as folder,
                closing(read_ahead([self._exports(route, Path(folder))], 2, items=1)) as pieces,
            ):
                for piece in pieces:
                    yield piece
                    shutil.rmtree(piece.path.parent)

    @property
    def _piece_records(self) -> int:
        planes, row_bytes = self._records.layout.planes, self._training.derived_layout.row_bytes
        return max(1, PIECE_BYTES // (row_bytes + planes.size * (planes.dtype == "bool")))

    def _batches(self) -> Generator[pa.RecordBatch, None, None]:
        with closing(self._records.batches()) as batches:
            yield from takewhile(lambda _: not self._is_closed, batches)

    def _exports(self, route: str, scratch: Path) -> Generator[Piece, None, None]:
        layout, derived = self._records.layout, self._training.derived_layout
        with closing(self._batches()) as batches:
            cutter = Cutter(batches)
            for number in count():
                held = list(cutter.take(self._piece_records))
                if number and not held:
                    return
                piece, folder = (
                    Records(layout, list(map(Part.holding, held))),
                    scratch / str(number),
                )
                folder.mkdir()
                expected, trace = map(self._training.derive, held), folder / "reference"
                digest = self._background.submit(_traced, derived, expected, trace)
                size = max(_LEAST_BATCH, self._piece_records // _PIECE_BATCHES)
                write_records(piece, folder / "export", route, batch_size=size)
                yield Piece(folder / "export", digest.result(), trace)

    @cached_property
    def _whole(self) -> Piece:
        """Python reads the records while the first runtime does."""
        path, trace = self._canonical, self._scratch / "reference"
        expected = map(self._training.applied, self._batches())
        digest = self._background.submit(_traced, self._records.layout, expected, trace)
        return Piece(path, digest, trace)

    @cached_property
    def batches(self) -> Trial:
        return loader_trial(self._canonical)

    @cached_property
    def _canonical(self) -> Path:
        """The user's own file or folder if the adapters can open it, and otherwise a copy."""
        source, *others = self._found.sources
        files = [path for path in source.paths if isinstance(path, Path) and path.is_file()]
        if (
            source.form.shape is Shape.SHARDS
            and files == source.paths
            and not (others or self._records.skipped)
        ):
            shards = [ArrowFile(file) for file in files]
            if all(shard.is_canonical and shard.schema == shards[0].schema for shard in shards):
                if len(files) == 1:
                    return files[0]
                folder = files[0].parent
                if files == files_within(folder) == in_natural_order(folder.glob("*.arrow")):
                    return folder
        write_records(self._records, self._scratch / "records.arrow")
        return self._scratch / "records.arrow"


def _writable(records: Records) -> Records:
    """Writers refuse an unsound stored encoding. Of that, only the name lc0 bears on values."""
    layout = records.layout
    try:
        layout.require_writable()
    except InteropError:
        plain = Encoding(LC0.name, variant="unsound") if Training(layout).has_marks else RAW
        return Records(replace(layout, encoding=plain), records.parts)
    return records


def _traced(layout: Layout, expected: Iterable[pa.RecordBatch], trace: Path) -> Digest:
    with trace.open("wb") as file:
        return digest_of(layout, expected, file)
