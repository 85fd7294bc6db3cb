"""Which records an epoch holds, and in what order."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from interop.loader.buckets import Buckets
from interop.loader.shuffle import shuffled
from interop.records.dense import Array, uninitialised
from interop.records.draws import Purpose, draws, key_of, unit

BLOCK = 4096
WINDOW_BYTES = 1 << 28
SEQUENCE_WINDOW = 65_536
"""The default for sequences, whose sizes are not known before they are read."""


def default_window(row_bytes: int) -> int:
    """In records, whose inputs and targets take `row_bytes` each. Ordering one takes 32 more."""
    return -(-WINDOW_BYTES // (row_bytes + 32))


class Stretch(NamedTuple):
    """Consecutive records of the epoch, all from one window."""

    blocks: tuple[range, ...]
    """The records of the window, ascending."""
    rows: Array
    """Positions within the window."""
    indices: Array
    """Positions within the dataset."""


@dataclass(frozen=True)
class Order:
    records: int
    seed: int
    shuffle: bool
    sample: float
    window_blocks: int
    rank: int
    world_size: int

    def share(self, epoch: int) -> int:
        """How many records each rank gets."""
        if self.sample == 1:
            return self.records // self.world_size
        return sum(self._kept(epoch, blocks) for blocks in self._windows(epoch)) // self.world_size

    def stretches(
        self, epoch: int, share: int, skip: int = 0, buckets: Buckets | None = None
    ) -> Iterator[Stretch]:
        """This rank's share, without its first `skip` records. Windows outside it cost no I/O."""
        start, stop = self.rank * share + skip, (self.rank + 1) * share
        for blocks in self._windows(epoch):
            kept = self._kept(epoch, blocks)
            if max(start, 0) < min(stop, kept):
                indices = _indices(blocks)
                rows = self._ordered(epoch, indices)
                if buckets:  # They are made of all that the window gives, whatever is skipped.
                    own = rows[max(start - skip, 0) : stop]
                    first = max(skip - start, 0)
                    own[:] = own[buckets.order(self.seed, epoch, indices[own], first, share)]
                rows = rows[max(start, 0) : stop]
                is_start = blocks[-1].stop == len(indices)  # Then a row's number is its index.
                yield Stretch(blocks, rows, rows if is_start else indices[rows])
            start, stop = start - kept, stop - kept
            if stop <= 0:
                return

    def symmetries(self, epoch: int, indices: Array, allowed: Array) -> Array:
        if len(allowed) == 1:
            return allowed.repeat(len(indices))
        drawn = draws(self.seed, epoch, Purpose.SYMMETRY, indices)
        return allowed[(drawn >> 32) * np.uint64(len(allowed)) >> 32]

    def _windows(self, epoch: int) -> Iterator[tuple[range, ...]]:
        blocks = np.arange(-(-self.records // BLOCK))
        if self.shuffle:
            blocks = np.argsort(draws(self.seed, epoch, Purpose.BLOCKS, blocks))
        for at in range(0, len(blocks), self.window_blocks):
            firsts = np.sort(blocks[at : at + self.window_blocks]) * BLOCK
            yield tuple(range(first, min(first + BLOCK, self.records)) for first in firsts.tolist())

    def _ordered(self, epoch: int, indices: Array) -> Array:
        """The rows of a window that the epoch keeps."""
        if not self.shuffle:
            return self._sampled(epoch, indices)
        key = key_of(self.seed, epoch, Purpose.SHUFFLE)
        if self.sample == 1:
            return shuffled(key, indices)
        rows = self._sampled(epoch, indices)
        return rows[shuffled(key, indices[rows])]

    def _kept(self, epoch: int, blocks: tuple[range, ...]) -> int:
        if self.sample == 1:
            return sum(map(len, blocks))
        return len(self._sampled(epoch, _indices(blocks)))

    def _sampled(self, epoch: int, indices: Array) -> Array:
        if self.sample == 1:
            return np.arange(len(indices))
        return np.flatnonzero(unit(draws(self.seed, epoch, Purpose.SAMPLE, indices)) < self.sample)


def _indices(blocks: tuple[range, ...]) -> Array:
    out = uninitialised((sum(map(len, blocks)),), np.int64)
    return np.concatenate([np.arange(block.start, block.stop) for block in blocks], out=out)
