"""DL4J: one `MultiDataSet.save` file per batch, made of `Nd4j.write` arrays. All big-endian."""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from interop.errors import InteropError, blaming
from interop.formats.binary import read_exactly
from interop.formats.dl4j.arrays import read_array, write_array
from interop.formats.dl4j.datasets import GROUP_COUNTS, is_null_mask
from interop.formats.exports.codec import Codec
from interop.formats.exports.manifest import Batch
from interop.formats.exports.reader import read_export
from interop.formats.exports.writer import write_export
from interop.records.dense import Array
from interop.records.layout import CORE
from interop.records.rebatch import rebatch

_UNMASKED, _MASKED = GROUP_COUNTS.pack(1, 2, 0, 0), GROUP_COUNTS.pack(1, 2, 0, 2)


def _rebatch(batches: Iterable[pa.RecordBatch], size: int) -> Iterator[pa.RecordBatch]:
    """With masks, a lone last record joins the batch before: softmax refuses a [1, 1] mask."""
    held, masked = None, False
    for batch in rebatch(batches, size):
        masked = masked or batch["outcome"].null_count > 0
        if held and masked and batch.num_rows == 1 < size:
            batch = pa.concat_batches([held, batch])
        elif held:
            yield held
        held = batch
    if held:
        yield held


def _save(tensors: Mapping[str, Array], stem: Path) -> list[Path]:
    path = stem.with_suffix(".bin")
    with path.open("wb") as file:
        file.write(_UNMASKED)
        for name in CORE:
            write_array(file, tensors[name])
        if not tensors["outcome_mask"].all():
            _add_masks(file, tensors["outcome_mask"])
    return [path]


def _add_masks(file: BinaryIO, known: Array) -> None:
    """Both labels get a real mask, because DL4J mishandles a null one among real ones."""
    file.seek(0)
    file.write(_MASKED)
    file.seek(0, os.SEEK_END)
    write_array(file, np.ones_like(known))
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
            _add_masks(file, np.ones((batch.records, 1), np.float32))


def _load(files: list[Path]) -> dict[str, Array]:
    with blaming(files[0], ValueError), files[0].open("rb") as file:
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


_CODEC = Codec("dl4j", frozenset(), _save, _load, rebatch=_rebatch, finish=_finish)
read = partial(read_export, _CODEC)
write = partial(write_export, _CODEC)
