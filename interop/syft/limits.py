"""What a controller may take, and the count of what it holds."""

import math
import weakref
from collections.abc import Sequence
from dataclasses import dataclass

from interop.errors import InteropError, require_positive

MIB = 1 << 20
MAX_RANK = 16
MAX_LAYERS = 4096
"""In one model, counting a layer each time it is used."""
MAX_STEPS = 1_000_000
"""In one `fit`, or one Grid configuration."""
OVERHEAD = 1024
"""Bytes counted for each tensor, model or other object, beside its values."""


@dataclass(frozen=True)
class Limits:
    """In bytes."""

    message: int = 128 * MIB
    tensor: int = 256 * MIB
    memory: int = 2048 * MIB

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            require_positive(f"the {name} limit", value)


class Memory:
    def __init__(self, limits: Limits) -> None:
        self.limits, self._used = limits, 0
        self._sizes: dict[weakref.ref[Charge], int] = {}
        self._ended: list[weakref.ref[Charge]] = []

    @property
    def used(self) -> int:
        while self._ended:
            self._used -= self._sizes.pop(self._ended.pop())
        return self._used

    def count(self, charge: "Charge") -> None:
        self.require(charge.size)
        # A `__del__` would swallow a Ctrl-C that fell inside it, and might run on any thread.
        self._sizes[weakref.ref(charge, self._ended.append)] = charge.size
        self._used += charge.size

    def admit(self, shape: Sequence[int]) -> int:
        """The bytes of a tensor of this shape, if there may be one."""
        if not 0 < len(shape) <= MAX_RANK or min(shape) < 0:
            raise InteropError(
                f"expected a shape of 1 to {MAX_RANK} sizes from 0, found {list(shape)!s:.200}"
            )
        size = 4 * math.prod(filter(None, shape))  # A sum over an axis of 0 is not empty.
        if size > self.limits.tensor:
            raise InteropError(
                f"a tensor of shape {list(shape)} is over the limit of {self.limits.tensor:,} "
                "bytes; use smaller ones, or raise --max-tensor"
            )
        self.require(size)
        return size

    def require(self, size: int) -> None:
        if self.used + size > self.limits.memory:
            raise InteropError(
                f"it needs {size:,} bytes, and {self.used:,} of the memory limit of "
                f"{self.limits.memory:,} are in use; delete tensors, or raise --max-memory"
            )


class Charge:
    """Counts bytes as used for as long as something refers to it."""

    def __init__(self, memory: Memory, size: int = 0) -> None:
        self.size = size + OVERHEAD
        memory.count(self)
