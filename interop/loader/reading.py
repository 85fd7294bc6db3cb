"""Reading blocks of records into a window."""

from collections.abc import Collection, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from interop.errors import attributed_to, require_choice
from interop.loader.window import Piece, Window
from interop.records import scaled
from interop.records.conform import conformed
from interop.records.dataset import Records
from interop.records.dense import Array, to_dense
from interop.records.layout import CORE, Column
from interop.records.parts import Part
from interop.records.rebatch import joined
from interop.records.training import LEGAL, Training
from interop.threads import InOrder


class _Piece(NamedTuple):
    tensors: Piece
    best_moves: Array | None
    labels: Array
    extras: pa.RecordBatch


class WindowReader:
    def __init__(
        self, records: Records, columns: Collection[str], argmax: bool, threads: int
    ) -> None:
        layout = records.layout
        self._records, self._training = records, (training := Training(layout))
        stored, unasked = tuple(layout.extra_names), (LEGAL,) if training.has_marks else ()
        for name in columns:
            require_choice("extra column", name, stored + unasked)
        self._extras = [name for name in dict.fromkeys((*columns, *unasked)) if name in stored]
        self._derives_legal = training.has_marks and LEGAL not in stored
        self._argmax, self._threads, self._is_scaled = argmax, threads, scaled.is_scaled(layout)
        needed = {*CORE, *self._extras, *training.policy_weights, *training.outcome_weights}
        self._needed = layout.without(set(layout.names) - needed)
        planes = scaled.columns_of(layout.planes.shape) if self._is_scaled else [layout.planes]
        has_policy = self._derives_legal or not argmax
        self._tensors: list[Column] = [*planes, *[layout.columns[1]] * has_policy]
        self._whole: Window | None = None
        self._unfinished: tuple[int, pa.RecordBatch] = -1, None
        """The last part read, with its number, if it goes on. Unshuffled, it is wanted next."""

    def read(self, blocks: Sequence[range]) -> Window:
        """A window of all the records is read once and kept."""
        window = self._whole or self._read(blocks)
        if len(window) == len(self._records):
            self._whole = window
        return window

    def _read(self, blocks: Sequence[range]) -> Window:
        spans = self._records.spans(blocks)
        with closing(InOrder(partial(self._pieces, spans), self._threads)) as pool:
            pieces = [piece for each in pool.map(spans) for piece in each]
        if not pieces:
            return Window(self._tensors, [], np.empty((0, 3), np.float32), None, {})
        tensors, best_moves, labels, extras = zip(*pieces, strict=True)
        return Window(
            self._tensors,
            tensors,
            np.concatenate(labels),
            np.concatenate(best_moves) if self._argmax else None,
            {n: to_dense(n, pa.concat_arrays([each[n] for each in extras])) for n in self._extras},
        )

    def _pieces(self, spans: dict[int, list[slice]], number: int) -> list[_Piece]:
        """What a file's batch was read into is kept, unless much of that memory would be idle."""
        part, (begun, batch) = self._records.parts[number], self._unfinished
        if number != begun:
            batch = self._batch_of(part)
        if number == next(reversed(spans)):
            self._unfinished = (
                (number, batch) if spans[number][-1].stop < len(batch) else (-1, None)
            )
        with attributed_to(part.source):
            pieces = [self._piece(batch[rows]) for rows in spans[number]]
        if part.fetch and _fill_their_memory([x for piece in pieces for x in piece.tensors]):
            return pieces
        return [x._replace(tensors=[pa.concat_arrays([y]) for y in x.tensors]) for x in pieces]

    def _batch_of(self, part: Part) -> pa.RecordBatch:
        """Files of one dataset may differ in how they store their planes."""
        needed = self._needed
        batch = (
            part.fetch(needed.names) if part.fetch else joined([*Records(needed, [part]).batches()])
        )
        with attributed_to(part.source):
            if scaled.is_parted(batch.schema):
                return batch if self._is_scaled else needed.conform(scaled.joined(batch))
            return (
                scaled.parted(needed.conform(batch)) if self._is_scaled else needed.conform(batch)
            )

    def _piece(self, batch: pa.RecordBatch) -> _Piece:
        training, labels = self._training, np.empty((len(batch), 3), np.float32)
        labels[:, 0], labels[:, 1] = training.policy_mask(batch), training.outcome(batch)
        labels[:, 2] = training.outcome_mask(batch)
        return _Piece(
            [conformed(each, batch[each.name]).storage.flatten() for each in self._tensors],
            self._best(batch) if self._argmax else None,
            labels,
            batch.select(self._extras),
        )

    def _best(self, batch: pa.RecordBatch) -> Array:
        """Each record's best move. Neither NaN nor an illegal move wins, even against 0."""
        policy = np.fmax(to_dense("policy", batch["policy"]), -np.inf)
        if self._training.has_marks and not self._derives_legal:
            legal = self._training.legal(batch)
            if legal.shape == policy.shape:
                policy = np.where(legal, policy, -np.inf)
        return policy.argmax(axis=1)


def _fill_their_memory(arrays: Sequence[pa.Array]) -> bool:
    """Whether they are most of what they keep alive."""
    allocations = {}
    for array in arrays:
        memory = array.buffers()[1]
        while memory.parent is not None:
            memory = memory.parent
        allocations[memory.address] = memory.size
    return sum(array.nbytes for array in arrays) >= 0.75 * sum(allocations.values())
