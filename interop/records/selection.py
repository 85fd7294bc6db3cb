"""Sampling and shuffling a stream of batches, reproducibly and in bounded memory."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa

from interop.records.dense import Array
from interop.records.draws import Purpose, draws, unit
from interop.records.layout import TableLayout
from interop.records.rebatch import rebatch
from interop.records.rows import as_bytes, as_tensors

Batches = Iterable[pa.RecordBatch]
Chooser = Callable[[pa.RecordBatch, Array], Array]
"""Gives something for each record of a batch, from the batch and the records' indices."""

_SHUFFLE_BYTES = 1 << 26
_MOST_PILES = 500


def numbered(batches: Batches) -> Iterator[tuple[pa.RecordBatch, Array]]:
    first = 0
    for batch in batches:
        yield batch, np.arange(first, first + len(batch))
        first += len(batch)


def sampler(fraction: float, seed: int) -> Chooser:
    return lambda _, indices: unit(draws(seed, 0, Purpose.SAMPLE, indices)) < fraction


def shuffle(
    layout: TableLayout, batches: Batches, count: int, row_bytes: int, seed: int
) -> Iterator[pa.RecordBatch]:
    """Sort by a draw for each record: first into piles on disk, then each pile in memory."""
    rows = max(1, _SHUFFLE_BYTES // row_bytes)
    piles = min(-(-count // rows), _MOST_PILES)
    keyed = (
        as_bytes(layout, batch).append_column(
            "key", pa.array(draws(seed, 0, Purpose.SHUFFLE, indices))
        )
        for batch, indices in numbered(batches)
    )
    with tempfile.TemporaryDirectory(prefix="interop-shuffle-") as folder:
        for pile in (
            _into_piles(rebatch(keyed, rows), piles, Path(folder)) if piles > 1 else [keyed]
        ):
            if pieces := list(pile):
                whole = pa.concat_batches(pieces)
                pieces.clear()
                order = np.argsort(whole.columns[-1].to_numpy())
                for at in range(0, len(order), layout.batch_rows):
                    yield as_tensors(layout, whole.take(order[at : at + layout.batch_rows]))


def _into_piles(batches: Batches, piles: int, folder: Path) -> Iterator[Batches]:
    """Each pile takes one range of the keys, so the result does not depend on their number."""
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    paths = [str(folder / str(pile)) for pile in range(piles)]
    with ExitStack() as files:
        writers: list[pa.RecordBatchStreamWriter] = []
        for batch in batches:
            writers = writers or [
                files.enter_context(pa.ipc.new_stream(path, batch.schema, options=options))
                for path in paths
            ]
            chosen = (batch.columns[-1].to_numpy() >> 32) * np.uint64(piles) >> 32
            for pile, writer in enumerate(writers):
                writer.write_batch(batch.take(np.flatnonzero(chosen == pile)))
    for path in paths:
        with pa.OSFile(path) as file:
            yield pa.ipc.open_stream(file)
