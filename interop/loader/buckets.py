"""Putting sequences of like length in one batch (`schemas/order.md`)."""

from dataclasses import dataclass

import numpy as np

from interop.records.dense import Array
from interop.records.draws import Purpose, draws

POOL_BATCHES = 64


@dataclass(frozen=True)
class Buckets:
    lengths: Array
    """Those of all the sequences."""
    pool_batches: int
    batch_size: int
    drop_last: bool

    def order(self, seed: int, epoch: int, indices: Array, first: int, share: int) -> Array:
        """A permutation of `indices`, which fill the rank's `share` from position `first` on."""
        size, end = self.batch_size, first + len(indices)
        start = -first % size
        stop = len(indices) - (0 if end == share and not self.drop_last else end % size)
        order = np.arange(len(indices))
        for at in range(start, stop, self.pool_batches * size):
            pool = order[at : min(at + self.pool_batches * size, stop)]
            pool[:] = pool[np.argsort(self.lengths[indices[pool]], kind="stable")]
            full = pool[: len(pool) // size * size].reshape(-1, size)
            full[:] = full[np.argsort(draws(seed, epoch, Purpose.BUCKET, indices[full[:, 0]]))]
        return order
