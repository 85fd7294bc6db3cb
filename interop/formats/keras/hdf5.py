"""HDF5 files, read only as far as they hold their own data."""

import math
from itertools import count, takewhile
from typing import Any

import h5py
import numpy as np

from interop.errors import InteropError
from interop.models.layers import Array, Shape
from interop.models.refusals import require

SIGNATURE = b"\x89HDF\r\n\x1a\n"
DAMAGE = (KeyError, OverflowError, RuntimeError, TypeError, ValueError)
"""With `OSError`, how h5py reports a damaged file."""
_MAX_INFLATION = 1100  # Deflate cannot pass 1,032 to 1.
_FILTERS = (
    *(h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_LZF),
    *(h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_FLETCHER32),
)
"""Any other would be looked for among plug-ins."""


def child(group: h5py.Group, path: str) -> Any:
    """The group or dataset at `path`, or None. A link is refused: it may leave the file."""
    node = group
    for name in filter(None, path.split("/")):
        link = node.get(name, getlink=True) if isinstance(node, h5py.Group) else None
        if link is None:
            return None
        require(
            isinstance(link, h5py.HardLink),
            f"{node.name.rstrip('/')}/{name} is a link, and links are never followed",
        )
        node = node[name]
    return node


def children(group: Any) -> dict[str, Any]:
    return {name: child(group, name) for name in group} if isinstance(group, h5py.Group) else {}


def text(node: Any, attribute: str) -> str:
    """Empty if it is absent."""
    return "".join(_strings(node, attribute)) if attribute in node.attrs else ""


def names(group: h5py.Group, attribute: str) -> list[str]:
    """Keras splits a long list over numbered attributes."""
    numbered = takewhile(group.attrs.__contains__, (f"{attribute}{i}" for i in count()))
    parts = [attribute] if attribute in group.attrs else numbered
    return [name for part in parts for name in _strings(group, part)]


def _strings(node: Any, attribute: str) -> list[str]:
    """The type is checked first, since reading one that is damaged can crash the HDF5 library."""
    stored = node.attrs.get_id(attribute)
    if not stored.get_space().get_simple_extent_npoints():
        return []
    if stored.get_type().get_class() != h5py.h5t.STRING:
        raise TypeError(f"{attribute} of {node.name} is not text")
    strings = np.array(node.attrs[attribute], object).ravel()
    return [each.decode() if isinstance(each, bytes) else each for each in strings]


def values(dataset: Any, role: str, shape: Shape) -> Array:
    if not isinstance(dataset, h5py.Dataset):
        raise InteropError(f"the file lacks its {role}")
    require(
        dataset.shape == shape,
        f"expected its {role} of shape {list(shape)}, found {list(dataset.shape or ())}",
    )
    require(dataset.dtype.kind == "f", f"expected its {role} to be float32, found {dataset.dtype}")
    require(
        not (dataset.is_virtual or dataset.external),
        f"its {role} lies in another file, and such files are never opened",
    )
    plan = dataset.id.get_create_plist()
    filters = [plan.get_filter(i)[0] for i in range(plan.get_nfilters())]
    require(set(filters) <= set(_FILTERS), f"its {role} is compressed by an HDF5 plug-in")
    require(_is_all_there(dataset, bool(filters)), f"its {role} declares more than the file holds")
    return dataset[()]


def _is_all_there(dataset: h5py.Dataset, is_compressed: bool) -> bool:
    """HDF5 lets a dataset of any size take no room, and reads what was never written as zeros."""
    stored = min(dataset.id.get_storage_size(), dataset.file.id.get_filesize())
    room = stored * (_MAX_INFLATION if is_compressed else 1)
    if not dataset.chunks:
        return dataset.nbytes <= room
    chunks = math.prod(-(-n // c) for n, c in zip(dataset.shape, dataset.chunks, strict=True))
    inflated = chunks * math.prod(dataset.chunks) * dataset.dtype.itemsize
    return inflated <= room and dataset.id.get_num_chunks() == chunks
