"""The files of `DataSet.save` and `MultiDataSet.save`, as arrays named `features_0` and so on.

Any metadata after the arrays is serialised Java, which is never read.
"""

import struct
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

import numpy as np

from interop.errors import InteropError, attributed_to
from interop.formats.common.binary import read_exactly
from interop.formats.dl4j.arrays import read_array, write_array
from interop.tensors.dtypes import Array, Tensors

GROUP_COUNTS = struct.Struct(">4i")
_FLAGS = {"features": 1, "labels": 2, "features_masks": 8, "labels_masks": 16}
_LABELS_ARE_FEATURES = 4


def is_null_mask(mask: Array) -> bool:
    """DL4J stores a null mask among real ones as a lone -1."""
    return mask.size == 1 and mask.item() == -1


def load(path: Path) -> Tensors:
    with attributed_to(path), path.open("rb") as file:
        flags = read_exactly(file, 1)[0]
        return _load_dataset(file, flags) if flags else _load_multi(file)


def _load_dataset(file: BinaryIO, flags: int) -> Tensors:
    if flags >= 64 or not flags & _FLAGS["features"]:
        raise InteropError(
            "expected a DataSet or a MultiDataSet with features; a folder must hold nothing else"
        )
    tensors = {f"{group}_0": read_array(file) for group, flag in _FLAGS.items() if flags & flag}
    return tensors | ({"labels_0": tensors["features_0"]} if flags & _LABELS_ARE_FEATURES else {})


def _load_multi(file: BinaryIO) -> Tensors:
    counts = GROUP_COUNTS.unpack(b"\0" + read_exactly(file, GROUP_COUNTS.size - 1))
    if min(counts) < 0 or counts[2] > counts[0] or counts[3] > counts[1]:
        raise InteropError(f"expected a DataSet or a MultiDataSet, found the counts {counts}")
    tensors = {
        f"{group}_{number}": read_array(file)
        for group, count in zip(_FLAGS, counts, strict=True)
        for number in range(count)
    }
    return {
        name: array
        for name, array in tensors.items()
        if not ("_masks_" in name and is_null_mask(array))
    }


def save(tensors: Mapping[str, Array], path: Path, multi: bool) -> None:
    """A `DataSet` where one will do, unless `multi`."""
    groups = grouped(tensors)
    with path.open("wb") as file:
        if multi or any(len(arrays) > 1 for arrays in groups.values()):
            file.write(GROUP_COUNTS.pack(*map(len, groups.values())))
        else:
            file.write(bytes([sum(flag for group, flag in _FLAGS.items() if groups[group])]))
        for arrays in groups.values():
            for array in arrays:
                write_array(file, array)


def grouped(tensors: Mapping[str, Array]) -> dict[str, list[Array]]:
    """A group of masks is empty or complete, since DL4J can load a null one as a mask of -1."""
    groups: dict[str, list[Array]] = {group: [] for group in _FLAGS}
    for role in ("features", "labels"):
        while (array := tensors.get(f"{role}_{len(groups[role])}")) is not None:
            groups[role].append(array)
        masks = [tensors.get(f"{role}_masks_{number}") for number in range(len(groups[role]))]
        if any(mask is not None for mask in masks):
            groups[f"{role}_masks"] = [
                _all_ones(array) if mask is None else mask
                for array, mask in zip(groups[role], masks, strict=True)
            ]
    return groups


def _all_ones(array: Array) -> Array:
    return np.ones((len(array), array.shape[2] if array.ndim == 3 else 1), np.float32)
