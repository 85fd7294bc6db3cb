"""Memory that is used again once nothing refers to it, which spares page faults."""

import math
import weakref
from collections import deque
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from interop.records.dense import Array

SLACK = 64
"""Bytes after every array that a kernel may read or overwrite."""
_BYTE = np.dtype(np.uint8)

Loans = dict[int, tuple[weakref.ref[Array], memoryview]]


class Pool:
    def __init__(self, spare: int) -> None:
        self._free: deque[memoryview] = deque(maxlen=spare)
        self._loans: Loans = {}
        self._give_back = partial(_give_back, self._loans, self._free)

    def __reduce__(self) -> tuple[Any, ...]:
        return Pool, (self._free.maxlen,)

    def take(self, shape: tuple[int, ...], dtype: DTypeLike) -> tuple[Array, Array]:
        """An uninitialised array; and the same memory as flat bytes, with the slack."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        lent = self.flat(size + SLACK, _BYTE)
        return lent[:size].view(dtype).reshape(shape), lent

    def flat(self, count: int, dtype: np.dtype[Any]) -> Array:
        """So many uninitialised values, without the slack."""
        size = count * dtype.itemsize
        try:
            memory = self._free.pop()
        except IndexError:
            memory = _fresh(size)
        if len(memory) < size:
            memory = _fresh(size)
        # Views name `lent` as their base and not the memory, since a memoryview lies between.
        lent = np.frombuffer(memory, dtype, count)
        loan = weakref.ref(lent, self._give_back)
        self._loans[id(loan)] = loan, memory
        return lent


def _give_back(loans: Loans, free: deque[memoryview], loan: weakref.ref[Array]) -> None:
    free.append(loans.pop(id(loan))[1])


def _fresh(size: int) -> memoryview:
    """It starts on a cache line, so that no vector is stored across two."""
    memory = np.empty(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].data
