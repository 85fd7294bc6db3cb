"""The generator behind every random choice (`schemas/order.md`).

A draw depends only on a key and an index, so it is the same however the records are cut up.
"""

from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from interop.errors import InteropError

STEP = np.uint64(0x9E3779B97F4A7C15)
MIXING = (
    (np.uint64(30), np.uint64(0xBF58476D1CE4E5B9)),
    (np.uint64(27), np.uint64(0x94D049BB133111EB)),
)


class Purpose(IntEnum):
    BLOCKS = 0
    SAMPLE = 1
    SHUFFLE = 2
    SYMMETRY = 3
    SPLIT = 4
    BUCKET = 5


def draw(key: int, indices: ArrayLike) -> NDArray[np.uint64]:
    """Those outputs of SplitMix64, seeded with `key`."""
    z = np.array(indices, np.uint64, ndmin=1)
    z += 1
    z *= STEP
    z += np.uint64(key)
    shifted = np.empty_like(z)  # In place, since fresh memory costs more than the arithmetic.
    for bits, factor in MIXING:
        z ^= np.right_shift(z, bits, shifted)
        z *= factor
    z ^= np.right_shift(z, 31, shifted)
    return z


def key_of(seed: int, epoch: int, purpose: Purpose) -> int:
    return int(draw(int(draw(int(seed) % 2**64, epoch)[0]), purpose)[0])


def draws(seed: int, epoch: int, purpose: Purpose, indices: ArrayLike) -> NDArray[np.uint64]:
    return draw(key_of(seed, epoch, purpose), indices)


def unit(drawn: NDArray[np.uint64]) -> NDArray[np.float64]:
    """Evenly spread from 0 up to 1."""
    return (drawn >> 11) * 2.0**-53


def require_share(name: str, share: float) -> None:
    if not 0 < share <= 1:
        raise InteropError(f"{name} must be above 0 and at most 1, not {share}")
