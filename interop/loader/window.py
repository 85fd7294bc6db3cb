"""The records being shuffled, held packed in memory."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from interop.loader.pool import Pool
from interop.records.cells import copy_cells
from interop.records.dataset import Records
from interop.records.dense import Array, to_dense
from interop.threads import InOrder


class Window(NamedTuple):
    plane_bytes: Array
    """Each record's cell, so bits for bool planes; and then some slack."""
    cell_bytes: int
    policy: Array
    """The distributions, or the number of each one's best move."""
    outcome: Array
    known: Array
    extras: dict[str, Array]

    @property
    def planes(self) -> Array:
        """A view of [records, bytes]."""
        return self.plane_bytes[: len(self.outcome) * self.cell_bytes].reshape(-1, self.cell_bytes)


class WindowReader:
    def __init__(
        self, records: Records, columns: Sequence[str], argmax: bool, threads: int
    ) -> None:
        self._records, self._columns = records, columns
        self._argmax, self._threads = argmax, threads
        self._pools = Pool(1), Pool(1)

    def read(self, blocks: Sequence[range]) -> Window:
        planes, policy, *_ = self._records.layout.columns
        count = sum(map(len, blocks))
        form = ((count,), np.int64) if self._argmax else ((count, policy.size), np.float32)
        window = Window(
            self._pools[0].take((count, planes.cell_bytes), np.uint8)[1],
            planes.cell_bytes,
            self._pools[1].take(*form)[0],
            np.empty(count, np.float32),
            np.empty(count, np.float32),
            {},
        )

        def fill(placed: tuple[range, int]) -> list[pa.RecordBatch]:
            block, at = placed
            return self._fill(window, at, self._records[block.start : block.stop].batches())

        firsts = accumulate(map(len, blocks), initial=0)
        with closing(InOrder(fill, self._threads)) as pool:
            filled = pool.map(zip(blocks, firsts, strict=False))
            extras = [batch for batches in filled for batch in batches]
        for name in self._columns:
            window.extras[name] = to_dense(
                name, pa.concat_arrays([batch[name] for batch in extras])
            )
        return window

    def _fill(
        self, window: Window, at: int, batches: Iterable[pa.RecordBatch]
    ) -> list[pa.RecordBatch]:
        """Returns the extra columns, to be joined."""
        extras = []
        for batch in batches:
            rows = slice(at, at := at + len(batch))
            copy_cells(self._records.layout.planes, batch["planes"], window.planes[rows])
            policy = to_dense("policy", batch["policy"])
            # NaN marks an illegal move in some chess data.
            window.policy[rows] = (
                np.fmax(policy, -np.inf).argmax(axis=1) if self._argmax else policy
            )
            outcome = to_dense("outcome", batch["outcome"])
            window.outcome[rows] = np.ma.filled(outcome, 0)
            window.known[rows] = ~np.ma.getmaskarray(outcome)
            extras.append(batch.select(self._columns))
        return extras
