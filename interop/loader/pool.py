"""Memory that is used again once nothing refers to it, which spares page faults."""

import math
import weakref
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from interop.records.dense import Array

SLACK = 64
"""Bytes after every array that a kernel may read or overwrite."""


class Pool:
    def __init__(self, spare: int) -> None:
        self._free: deque[Array] = deque(maxlen=spare)

    def __reduce__(self) -> tuple[Any, ...]:
        return Pool, (self._free.maxlen,)

    def take(self, shape: tuple[int, ...], dtype: DTypeLike) -> tuple[Array, Array]:
        """An uninitialised array; and the same memory as flat bytes, with the slack."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        try:
            memory = self._free.pop()
        except IndexError:
            memory = np.empty(0, np.uint8)
        if len(memory) < size + SLACK:
            memory = np.empty(size + SLACK, np.uint8)
        # Views name `lent` as their base and not `memory`, since a memoryview lies between.
        lent = np.frombuffer(memory.data, np.uint8, size + SLACK)
        weakref.finalize(lent, self._free.append, memory)
        return lent[:size].view(dtype).reshape(shape), lent
