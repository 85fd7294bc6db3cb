"""Tensors whose types and shapes are known, and whose values are read when they are asked for."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from interop.tensors.dtypes import Array, DType


@dataclass(frozen=True, slots=True)
class LazyTensor:
    dtype: DType
    shape: tuple[int, ...]
    load: Callable[[], Array]

    @classmethod
    def of(cls, array: Array) -> "LazyTensor":
        return cls(array.dtype, array.shape, lambda: array)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize


@dataclass(frozen=True, eq=False)
class LazyTensors(Mapping[str, Array]):
    """Each look-up reads a tensor, so going through them takes the memory of one."""

    entries: dict[str, LazyTensor]
    metadata: dict[str, str] = field(default_factory=dict)
    """What the file says about itself, as safetensors' `__metadata__` does."""

    @classmethod
    def of(cls, tensors: Mapping[str, Array]) -> "LazyTensors":
        if isinstance(tensors, LazyTensors):
            return tensors
        return cls({name: LazyTensor.of(array) for name, array in tensors.items()})

    def __getitem__(self, name: str) -> Array:
        return self.entries[name].load()

    def __contains__(self, name: object) -> bool:
        return name in self.entries

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)


def shared_metadata(parts: list[LazyTensors]) -> dict[str, str]:
    """That of several files, without the keys on which they disagree."""
    merged = {key: value for part in parts for key, value in part.metadata.items()}
    disputed = {key for part in parts for key, text in part.metadata.items() if text != merged[key]}
    return {key: value for key, value in merged.items() if key not in disputed}
