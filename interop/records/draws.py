"""The generator behind every random choice (`schemas/order.md`).

A draw depends only on a key and an index, so it is the same however the records are cut up.
"""

from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from interop.errors import InteropError


class Purpose(IntEnum):
    BLOCKS = 0
    SAMPLE = 1
    SHUFFLE = 2
    SYMMETRY = 3
    SPLIT = 4
    BUCKET = 5


def draw(key: int, indices: ArrayLike) -> NDArray[np.uint64]:
    """Those outputs of SplitMix64, seeded with `key`."""
    z = (np.array(indices, np.uint64, ndmin=1) + 1) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(key)
    z = (z ^ z >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> 27) * np.uint64(0x94D049BB133111EB)
    return z ^ z >> 31


def draws(seed: int, epoch: int, purpose: Purpose, indices: ArrayLike) -> NDArray[np.uint64]:
    key = int(seed) % 2**64
    for step in (epoch, purpose):
        key = int(draw(key, step)[0])
    return draw(key, indices)


def unit(drawn: NDArray[np.uint64]) -> NDArray[np.float64]:
    """Evenly spread from 0 up to 1."""
    return (drawn >> 11) * 2.0**-53


def require_share(name: str, share: float) -> None:
    if not 0 < share <= 1:
        raise InteropError(f"{name} must be above 0 and at most 1, not {share}")
