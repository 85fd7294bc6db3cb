"""DL4J: one `MultiDataSet.save` file per batch, made of `Nd4j.write` arrays. All big-endian."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from interop.errors import InteropError, attributed_to
from interop.formats.common.binary import read_exactly
from interop.formats.common.exports.codec import Codec
from interop.formats.common.exports.manifest import Batch
from interop.formats.common.exports.reader import read_export
from interop.formats.common.exports.writer import write_export
from interop.formats.dl4j.arrays import read_array, write_array
from interop.formats.dl4j.datasets import GROUP_COUNTS, is_null_mask
from interop.records.dense import Array
from interop.records.layout import CORE

_UNMASKED, _MASKED = GROUP_COUNTS.pack(1, 2, 0, 0), GROUP_COUNTS.pack(1, 2, 0, 2)


def _save(tensors: Mapping[str, Array], stem: Path) -> list[Path]:
    path = stem.with_suffix(".bin")
    with path.open("wb") as file:
        file.write(_UNMASKED)
        for name in CORE:
            write_array(file, tensors[name])
        known = tensors["outcome_mask"]
        labelled = tensors.get("policy_mask", np.ones_like(known))
        if not (labelled.all() and known.all()):
            _add_masks(file, labelled, known)
    return [path]


def _add_masks(file: BinaryIO, labelled: Array, known: Array) -> None:
    """Both labels get a real mask, because DL4J mishandles a null one among real ones."""
    file.seek(0)
    file.write(_MASKED)
    file.seek(0, os.SEEK_END)
    write_array(file, labelled)
    write_array(file, known)


def _finish(folder: Path, batches: list[Batch]) -> None:
    """Give every file masks if one has them, or DL4J would misalign them when it merges batches.

    They are not always written because a merged policy mask is of a shape that softmax refuses.
    """
    unmasked = []
    for batch in batches:
        with (folder / batch.files[0]).open("rb") as file:
            if file.read(len(_UNMASKED)) == _UNMASKED:
                unmasked.append(batch)
    for batch in unmasked if len(unmasked) < len(batches) else []:
        with (folder / batch.files[0]).open("r+b") as file:
            ones = np.ones((batch.records, 1), np.float32)
            _add_masks(file, ones, ones)


def _load(files: list[Path]) -> dict[str, Array]:
    with attributed_to(files[0], ValueError), files[0].open("rb") as file:
        counts = GROUP_COUNTS.unpack(read_exactly(file, GROUP_COUNTS.size))
        if counts[:2] != (1, 2) or counts[2] not in (0, 1) or counts[3] not in (0, 2):
            raise InteropError(
                "expected a MultiDataSet with one input (planes) and two labels (policy, outcome), "
                f"found {counts[0]} and {counts[1]}; a folder for DL4J must hold nothing else"
            )
        masks = ["planes_mask"] * counts[2] + ["policy_mask", "outcome_mask"][: counts[3]]
        # Any metadata after the arrays is serialised Java, which is never read.
        tensors = {name: read_array(file) for name in (*CORE, *masks)}
    for name in masks:
        if is_null_mask(tensors[name]) or (name != "outcome_mask" and (tensors[name] == 1).all()):
            del tensors[name]
    return tensors


# Softmax refuses a [1, 1] mask.
_CODEC = Codec("dl4j", frozenset(), _save, _load, masks_lone_record=False, finish=_finish)
read = partial(read_export, _CODEC)
write = partial(write_export, _CODEC)
