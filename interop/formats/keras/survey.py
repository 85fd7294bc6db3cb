"""The structure of an HDF5 file as plain objects.

Damage can make the HDF5 library crash or loop for ever, so it only ever reads `isolated`.
"""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import h5py
import numpy as np

from interop.formats.keras.isolation import Step, isolated
from interop.models.refusals import require
from interop.models.values import Array

MAX_OBJECTS = 1_000_000
MAX_DEPTH = 100
_MAX_INFLATION = 1100  # Deflate cannot pass 1,032 to 1.
_FILTERS = {
    *(h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_LZF),
    *(h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_FLETCHER32),
}
"""Any other would be looked for among plug-ins."""
Opener = Callable[[], BinaryIO]


@dataclass(eq=False)
class Group:
    name: str
    attrs: dict[str, list[str] | None]
    """None for one that is not text."""
    members: dict[str, "Group | Dataset | None"] = field(default_factory=dict)
    """None for a link, which may leave the file."""


@dataclass(eq=False)
class Dataset:
    name: str
    shape: tuple[int, ...] | None
    dtype: np.dtype[Any]
    fault: str
    """Why its values may not be read."""
    offset: int | None
    """Where its values are, if they lie there just as NumPy holds them."""

    def read(self, opener: Opener) -> Array:
        values = np.empty(self.shape or (), self.dtype)
        if self.offset is None:
            return _within(opener, lambda root, _: root[self.name][()], 2 * values.nbytes)
        with opener() as file:
            file.seek(self.offset)
            found = file.readinto(values.reshape(-1).view(np.uint8))  # type: ignore[attr-defined]
        require(found == values.nbytes, f"the file ends within {self.name}")
        return values


def survey(opener: Opener) -> Group:
    with opener() as file:
        size = file.seek(0, os.SEEK_END)
    return _within(opener, lambda root, step: _Survey(size, step).visit(root, 0), size)


def _within(opener: Opener, work: Callable[[h5py.File, Step], Any], size: int) -> Any:
    def opened(step: Step) -> Any:
        with opener() as file, h5py.File(file, "r") as root:
            return work(root, step)

    return isolated(opened, size)


class _Survey:
    def __init__(self, size: int, step: Step) -> None:
        self._size, self._step, self._count = size, step, 0
        self._seen: dict[int, Dataset | None] = {}

    def visit(self, node: Any, depth: int) -> Any:
        """A group's second name counts as a link, so that the groups form a tree."""
        require(depth <= MAX_DEPTH, f"its groups are nested over the limit of {MAX_DEPTH} levels")
        if (identity := h5py.h5o.get_info(node.id).addr) in self._seen:
            return self._seen[identity]
        if isinstance(node, h5py.Dataset):
            return self._seen.setdefault(identity, _dataset(node, self._size))
        group, self._seen[identity] = Group(node.name, {}), None
        for name in node.attrs:
            self._advance()
            group.attrs[name] = _strings(node, name)
        for name in node if isinstance(node, h5py.Group) else ():
            self._advance()
            is_own = isinstance(node.get(name, getlink=True), h5py.HardLink)
            group.members[name] = self.visit(node[name], depth + 1) if is_own else None
        return group

    def _advance(self) -> None:
        self._step()
        self._count += 1
        require(self._count <= MAX_OBJECTS, f"it is over the limit of {MAX_OBJECTS:,} HDF5 objects")


def _strings(node: Any, attribute: str) -> list[str] | None:
    stored = node.attrs.get_id(attribute)
    if not stored.get_space().get_simple_extent_npoints():
        return []
    if stored.get_type().get_class() != h5py.h5t.STRING:
        return None
    strings = np.array(node.attrs[attribute], object).ravel()
    return [s.decode(errors="surrogateescape") if isinstance(s, bytes) else s for s in strings]


def _dataset(node: h5py.Dataset, size: int) -> Dataset:
    is_usual = node.dtype.kind == "f" and node.id.get_type() == h5py.h5t.py_create(node.dtype)
    offset = node.id.get_offset() if is_usual else None
    return Dataset(node.name, node.shape, node.dtype, _fault(node, size), offset)


def _fault(node: h5py.Dataset, size: int) -> str:
    """HDF5 lets a dataset of any size take no room, and reads what was never written as zeros."""
    plan = node.id.get_create_plist()
    if plan.get_layout() == h5py.h5d.VIRTUAL or plan.get_external_count():
        return "lies in another file, and such files are never opened"
    filters = {plan.get_filter(i)[0] for i in range(plan.get_nfilters())}
    if not filters <= _FILTERS:
        return "is compressed by an HDF5 plug-in"
    room = min(node.id.get_storage_size(), size) * (_MAX_INFLATION if filters else 1)
    if plan.get_layout() == h5py.h5d.CHUNKED:
        chunks = math.prod(-(-n // c) for n, c in zip(node.shape, node.chunks, strict=True))
        inflated = chunks * math.prod(node.chunks) * node.dtype.itemsize
        is_there = inflated <= room and node.id.get_num_chunks() == chunks
    else:
        is_there = math.prod(node.shape or ()) * node.dtype.itemsize <= room
    return "" if is_there else "declares more than the file holds"
