"""Sorting records by their draws, several times as fast as `np.argsort`.

Each record's position takes the place of its draw's lowest bits, so that a plain sort will do.
"""

import numba
import numpy as np

from interop.kernels import helper, kernel, readable
from interop.records.dense import Array, uninitialised
from interop.records.draws import MIXING, STEP

_SIGNATURE = numba.uint64, readable(numba.int64), numba.uint64, numba.uint64[::1]


def shuffled(key: int, indices: Array) -> Array:
    """`np.argsort(draw(key, indices))`."""
    low, packed = (1 << len(indices).bit_length()) - 1, uninitialised(indices.shape, np.uint64)
    _pack(key, indices, low, packed)
    packed.sort()
    _unpack(key, indices, low, packed)
    return packed.view(np.int64)


@helper
def _draw(key: int, index: int) -> int:
    z = key + numba.uint64(index + 1) * STEP
    for bits, factor in MIXING:
        z = (z ^ z >> bits) * factor
    return z ^ z >> numba.uint64(31)


@kernel(_SIGNATURE)
def _pack(key: int, indices: Array, low: int, packed: Array) -> None:
    for at in range(len(indices)):
        packed[at] = _draw(key, indices[at]) & ~low | numba.uint64(at)


@kernel(_SIGNATURE)
def _unpack(key: int, indices: Array, low: int, packed: Array) -> None:
    """The few whose draws differ only in the lowest bits are put in order here."""
    first, high = 0, ~numba.uint64(0)
    for at in range(len(packed)):
        own, place = packed[at] & low, at
        if packed[at] & ~low != high:
            first, high = at, packed[at] & ~low
        while place > first and _draw(key, indices[packed[place - 1]]) > _draw(key, indices[own]):
            packed[place] = packed[place - 1]
            place -= 1
        packed[place] = own
