"""The records being shuffled, held packed in memory with their training values."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import closing
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from interop.errors import require_choice
from interop.loader.pool import Pool
from interop.records.cells import copy_cells
from interop.records.dataset import Records
from interop.records.dense import Array, to_dense
from interop.records.training import LEGAL, Training
from interop.threads import InOrder


class Window(NamedTuple):
    plane_bytes: Array
    """Each record's cell, so bits for bool planes; and then some slack."""
    cell_bytes: int
    dtype: str
    """That of the planes, as they are stored."""
    policy: Array
    """The distributions, or the number of each one's best move."""
    policy_mask: Array
    outcome: Array
    outcome_mask: Array
    extras: dict[str, Array]

    @property
    def planes(self) -> Array:
        """A view of [records, bytes]."""
        return self.plane_bytes[: len(self.outcome) * self.cell_bytes].reshape(-1, self.cell_bytes)


class WindowReader:
    def __init__(
        self, records: Records, columns: Collection[str], argmax: bool, threads: int
    ) -> None:
        self._records, self._training = records, Training(records.layout)
        stored = tuple(column.name for column in records.layout.extras)
        unasked = (LEGAL,) if self._training.has_marks else ()
        for name in columns:
            require_choice("extra column", name, stored + unasked)
        self._columns = [name for name in dict.fromkeys((*columns, *unasked)) if name in stored]
        self._derives_legal = self._training.has_marks and LEGAL not in stored
        self._argmax, self._threads = argmax, threads
        self._pools = Pool(1), Pool(1)
        self._whole: Window | None = None

    def read(self, blocks: Sequence[range]) -> Window:
        """A window of all the records is read once and kept."""
        window = self._whole or self._read(blocks)
        if len(window.outcome) == len(self._records):
            self._whole = window
        return window

    def _read(self, blocks: Sequence[range]) -> Window:
        planes, policy, *_ = self._records.layout.columns
        count = sum(map(len, blocks))
        form = ((count,), np.int64) if self._argmax else ((count, policy.size), np.float32)
        window = Window(
            self._pools[0].take((count, planes.cell_bytes), np.uint8)[1],
            planes.cell_bytes,
            planes.dtype,
            self._pools[1].take(*form)[0],
            np.empty(count, np.float32),
            np.empty(count, np.float32),
            np.empty(count, np.float32),
            {LEGAL: np.empty((count, policy.size), bool)} if self._derives_legal else {},
        )

        def fill(placed: tuple[range, int]) -> list[pa.RecordBatch]:
            block, at = placed
            return self._fill(window, at, self._records[block.start : block.stop].batches())

        firsts = accumulate(map(len, blocks), initial=0)
        with closing(InOrder(fill, self._threads)) as pool:
            filled = pool.map(zip(blocks, firsts, strict=False))
            extras = [batch for batches in filled for batch in batches]
        for name in self._columns if extras else ():
            window.extras[name] = to_dense(
                name, pa.concat_arrays([batch[name] for batch in extras])
            )
        return window

    def _fill(
        self, window: Window, at: int, batches: Iterable[pa.RecordBatch]
    ) -> list[pa.RecordBatch]:
        """Returns the extra columns, to be joined."""
        extras, training = [], self._training
        for batch in batches:
            rows = slice(at, at := at + len(batch))
            copy_cells(self._records.layout.planes, batch["planes"], window.planes[rows])
            window.policy[rows] = self._best(batch) if self._argmax else training.policy(batch)
            window.policy_mask[rows] = training.policy_mask(batch)
            window.outcome[rows] = training.outcome(batch)
            window.outcome_mask[rows] = training.outcome_mask(batch)
            if self._derives_legal:
                window.extras[LEGAL][rows] = training.legal(batch)
            extras.append(batch.select(self._columns))
        return extras

    def _best(self, batch: pa.RecordBatch) -> Array:
        """Each record's best move. Neither NaN nor an illegal move wins, even against 0."""
        policy = np.fmax(to_dense("policy", batch["policy"]), -np.inf)
        if self._training.has_marks and not self._derives_legal:
            legal = self._training.legal(batch)
            if legal.shape == policy.shape:
                policy = np.where(legal, policy, -np.inf)
        return policy.argmax(axis=1)
