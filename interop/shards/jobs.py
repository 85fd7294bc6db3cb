"""The work that an executor hands out: counting inputs, and writing consecutive shards."""

import hashlib
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, BinaryIO, NamedTuple, cast

import pyarrow as pa

from interop.errors import InteropError, attributed_to
from interop.formats.common.ipc.sinks import FileSink
from interop.formats.common.shard_manifest import ShardEntry, SourceEntry, sha256_of
from interop.records.dataset import WiderPlanes
from interop.records.layout import FixedLayout
from interop.records.rebatch import Cutter
from interop.records.table import FixedTable, Progress
from interop.shards.ledger import Ledger, Receipt, flush
from interop.shards.recipe import Input, Opened, Recipe
from interop.storage.staging import numbered
from interop.threads import read_ahead


class Step(NamedTuple):
    input: Input
    key: str
    """Names the input as it now is."""
    key_so_far: str
    """Names the conversion up to and including it."""


class Stretch(NamedTuple):
    """Consecutive shards, which start `skip` records into a job's inputs."""

    first_shard: int
    shard_size: int
    skip: int
    shards: int | None
    """None for as many as there are records, of which the last may be short."""
    first_game: int
    final_key: str


class WideInput(InteropError):
    """Its arguments are the key of an input whose planes are not all 0 and 1, and a message."""


@dataclass(frozen=True)
class Job:
    """Without a stretch it only counts. Either way its results are notes in the ledger."""

    recipe: Recipe
    layout: FixedLayout
    ledger: Ledger
    steps: Sequence[Step]
    stretch: Stretch | None = None

    def run(
        self, opened: Sequence[Opened] = (), workers: int = 1, progress: Progress | None = None
    ) -> int:
        """Returns the number of records written."""
        opened = opened or self.recipe.open([step.input for step in self.steps])
        reading, written = _Reading(self, opened, workers, progress), 0
        with closing(reading.batches()) as batches:
            if self.stretch:
                written = self._write(self.stretch, reading, batches, workers)
            else:
                all(batches)
        if tallies := reading.take_tallies():
            self.ledger.note(tallies)
        return written

    def _write(
        self, at: Stretch, reading: "_Reading", batches: Iterator[pa.RecordBatch], workers: int
    ) -> int:
        cutter, number, written = Cutter(batches), at.first_shard, 0
        all(cutter.take(at.skip))
        while number - at.first_shard != at.shards:
            pieces = cutter.take(at.shard_size)
            first = list(islice(pieces, 1))
            if not first and number:  # A dataset without records still has a shard, for its layout.
                break
            shard = self._write_shard(number, chain(first, pieces), workers)
            key = reading.key_so_far if shard.records == at.shard_size else at.final_key
            receipt = Receipt(number, key, self.recipe.skips_bad, shard)
            self.ledger.note(reading.take_tallies(), receipt)
            number, written = number + 1, written + shard.records
        return written

    def _write_shard(
        self, number: int, batches: Iterator[pa.RecordBatch], workers: int
    ) -> ShardEntry:
        self.layout.require_writable()  # Before a file is opened.
        path = self.ledger.new_file(numbered("shard", number), ".arrow")
        file = _Hashed(path.open("wb"))
        sink = FileSink(self.layout, cast(BinaryIO, file), self.recipe.compression, workers)
        with closing(sink):
            for batch in batches:
                sink.add(batch)
            sink.finish()
        flush(path)
        return ShardEntry(path.name, sink.records, file.size, file.sha.hexdigest())


class _Reading:
    """A job's records in order, with a tally of each input once its end is reached."""

    def __init__(
        self, job: Job, opened: Sequence[Opened], workers: int, progress: Progress | None
    ) -> None:
        self._job, self._opened, self._progress = job, opened, progress
        # Replaying holds the GIL, so threads would only slow it.
        self._workers = 1 if any(each.is_replayed for each in opened) else workers
        self._tallies: dict[str, SourceEntry] = {}
        self.key_so_far = job.steps[0].key_so_far

    def take_tallies(self) -> dict[str, SourceEntry]:
        tallies, self._tallies = self._tallies, {}
        return tallies

    def batches(self) -> Generator[pa.RecordBatch, None, None]:
        steps, index = self._job.steps, 0
        games = self._job.stretch.first_game if self._job.stretch else 0
        with closing(read_ahead(map(self._read, steps, self._opened), self._workers)) as items:
            for item in items:
                if isinstance(item, SourceEntry):
                    self._tallies[steps[index].key] = item
                    index, games = index + 1, games + item.games
                    continue
                self.key_so_far = steps[index].key_so_far
                yield _after_games(item, games) if self._numbers(self._opened[index]) else item
                if self._progress:
                    self._progress(len(item), index / len(steps))

    def _numbers(self, opened: Opened) -> bool:
        return opened.is_replayed and "game" in self._job.layout.names

    def _read(
        self, step: Step, opened: Opened
    ) -> Generator[pa.RecordBatch | SourceEntry, None, None]:
        layout, given, records, games = self._job.layout, step.input, 0, 0
        _require_fit(layout, opened.records, given.path)
        workers = self._workers if len(self._opened) == 1 else 1
        try:
            for batch in type(opened.records)(layout, opened.records.parts).batches(workers):
                records += len(batch)
                games = batch["game"][-1].as_py() + 1 if self._numbers(opened) else 0
                yield batch
        except WiderPlanes as error:
            raise WideInput(step.key, str(error)) from None
        with attributed_to(given.path):
            sha256 = sha256_of(given.files)
        given.require_unchanged()
        skips = opened.source.skipped, opened.source.first_skip
        yield SourceEntry(
            given.path, given.bytes, given.modified_ns, sha256, records, *skips, games
        )


def _require_fit(layout: FixedLayout, records: FixedTable[Any], path: str) -> None:
    """An input that is all damage has only a guessed layout, which does not matter."""
    try:
        with attributed_to(path):
            layout.joined(records.narrowest_layout)
    except InteropError:
        if len(records):
            raise


def _after_games(batch: pa.RecordBatch, games: int) -> pa.RecordBatch:
    at = batch.schema.get_field_index("game")
    return batch.set_column(at, "game", pa.array(batch["game"].to_numpy() + games))


class _Hashed:
    """A file that takes its SHA-256 as it is written."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.sha, self.size = file, hashlib.sha256(), 0

    def write(self, data: bytes | memoryview) -> None:
        self._file.write(data)
        self.sha.update(data)
        self.size += len(data)

    def tell(self) -> int:
        return self.size

    def close(self) -> None:
        self._file.close()
