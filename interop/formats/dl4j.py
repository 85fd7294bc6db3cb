"""DL4J: one `MultiDataSet.save` file per batch, made of `Nd4j.write` arrays. All big-endian."""

import math
import os
import struct
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from interop.errors import InteropError, blaming
from interop.formats.exports.codec import MAX_RANK, Codec, read_exactly, read_values
from interop.formats.exports.manifest import Batch
from interop.formats.exports.reader import read_export
from interop.formats.exports.writer import write_export
from interop.records.dense import Array
from interop.records.layout import CORE
from interop.records.rebatch import rebatch

_UNSIGNED = 1 << 23
_TYPES = {  # NumPy's name: ND4J's name, and its flags in the shape information.
    "bool": ("BOOL", 1 << 19),
    "int8": ("BYTE", 1 << 15),
    "int16": ("SHORT", 1 << 16),
    "int32": ("INT", 1 << 17),
    "int64": ("LONG", 1 << 18),
    "uint8": ("UBYTE", 1 << 15 | _UNSIGNED),
    "uint16": ("UINT16", 1 << 16 | _UNSIGNED),
    "uint32": ("UINT32", 1 << 17 | _UNSIGNED),
    "uint64": ("UINT64", 1 << 18 | _UNSIGNED),
    "float16": ("HALF", 1 << 12),
    "float32": ("FLOAT", 1 << 13),
    "float64": ("DOUBLE", 1 << 14),
}
_DTYPES = {name: np.dtype(dtype).newbyteorder(">") for dtype, (name, _) in _TYPES.items()}
_MODE = "MIXED_DATA_TYPES"
_COUNT_BYTES = {_MODE: 8, "LONG_SHAPE": 8, "JAVACPP": 4, "HEAP": 4, "DIRECT": 4}
_GROUP_COUNTS = struct.Struct(">4i")  # Inputs, labels, input masks, label masks.
_UNMASKED, _MASKED = _GROUP_COUNTS.pack(1, 2, 0, 0), _GROUP_COUNTS.pack(1, 2, 0, 2)


def write_array(file: BinaryIO, array: Array) -> None:
    strides = [math.prod(array.shape[axis + 1 :]) for axis in range(array.ndim)]
    flags = _TYPES[array.dtype.name][1]
    information = np.array([array.ndim, *array.shape, *strides, flags, 1, ord("c")], np.int64)
    for buffer in (information, array):
        name = _TYPES[buffer.dtype.name][0]
        file.write(_spelled(_MODE) + struct.pack(">q", buffer.size) + _spelled(name))
        file.write(np.ascontiguousarray(buffer, _DTYPES[name]).data)


def read_array(file: BinaryIO) -> Array:
    information = _read_buffer(file)[: 2 * MAX_RANK + 5]
    rank = int(information[0]) if information.size and information.dtype.kind == "i" else -1
    if len(information) != 2 * rank + 4 or rank < 0:
        raise InteropError(f"expected the shape of an ND4J array, found {information.tolist()}")
    shape, strides = information[1 : 2 * rank + 1].reshape(2, rank).tolist()
    values = _read_buffer(file)
    # The strides are the truth. The letter for the order can say "c" of a permuted array.
    last = sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    if min(shape + strides, default=0) < 0 or not (
        math.prod(shape) <= len(values) and last < max(len(values), 1)
    ):
        raise InteropError(
            f"shape {shape} with strides {strides} does not fit {len(values)} values"
        )
    steps = [
        stride * values.itemsize * (size > 1) for size, stride in zip(shape, strides, strict=True)
    ]
    view = np.lib.stride_tricks.as_strided(values, shape, steps)
    return view.astype(values.dtype.name, order="C", copy=False)


def _spelled(text: str) -> bytes:
    return struct.pack(">H", len(text)) + text.encode()


def _read_word(file: BinaryIO, known: Mapping[str, object], what: str) -> str:
    word = file.read(int.from_bytes(read_exactly(file, 2))).decode(errors="replace")
    if word not in known:
        raise InteropError(f"expected an ND4J {what} ({', '.join(known)}), found {word[:20]!r}")
    return word


def _read_buffer(file: BinaryIO) -> Array:
    mode = _read_word(file, _COUNT_BYTES, "allocation mode")
    count = int.from_bytes(read_exactly(file, _COUNT_BYTES[mode]), signed=True)
    dtype = _DTYPES[_read_word(file, _DTYPES, "data type")]
    return read_values(file, dtype, [count], os.fstat(file.fileno()).st_size - file.tell())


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
        counts = _GROUP_COUNTS.unpack(read_exactly(file, _GROUP_COUNTS.size))
        if counts[:2] != (1, 2) or counts[2] not in (0, 1) or counts[3] not in (0, 2):
            raise InteropError(
                "expected a MultiDataSet with one input (planes) and two labels (policy, outcome), "
                f"found {counts[0]} and {counts[1]}; a folder for DL4J must hold nothing else"
            )
        masks = ["planes_mask"] * counts[2] + ["policy_mask", "outcome_mask"][: counts[3]]
        # Any metadata after the arrays is serialised Java, which is never read.
        tensors = {name: read_array(file) for name in (*CORE, *masks)}
    for name in masks:
        no_mask = tensors[name].size == 1 and tensors[name].item() == -1  # DL4J's mark for null.
        if no_mask or (name != "outcome_mask" and (tensors[name] == 1).all()):
            del tensors[name]
    return tensors


_CODEC = Codec("dl4j", frozenset(), _save, _load, rebatch=_rebatch, finish=_finish)
read = partial(read_export, _CODEC)
write = partial(write_export, _CODEC)
