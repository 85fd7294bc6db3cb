"""Importing a folder of batches: our own export by its manifest, or one that a trainer wrote."""

from collections.abc import Iterator
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from interop.errors import BadRecordError, InteropError, attributed_to
from interop.examples.dataset import Examples
from interop.examples.foreign import layout_of_arrays
from interop.examples.layout import ExampleLayout
from interop.formats.common.exports.codec import Codec
from interop.formats.common.exports.manifest import Batch, Manifest, require_only
from interop.formats.common.exports.packing import ExamplePacking
from interop.formats.common.exports.side import SideFile
from interop.formats.common.masks import POLICY_MASK, fold_masks, fold_policy_mask
from interop.limits import STREAM
from interop.records.cells import batch_cells, crc_table
from interop.records.conform import batch_of_arrays, infer_layout, plane_dtype
from interop.records.dataset import Records
from interop.records.dense import Array, to_dense
from interop.records.encoding import RAW
from interop.records.layout import Layout, widest
from interop.records.parts import Part
from interop.records.training import POLICY_WEIGHT, Training
from interop.storage.listing import data_within
from interop.storage.staging import MANIFEST, TRACE, beside


def read_export(codec: Codec, paths: list[Path], *, checksums: bool) -> list[Records]:
    return [
        Export(path).table(codec, checksums)
        if beside(path, MANIFEST).exists()
        else _read_unlisted(codec, path)
        for path in paths
    ]


def read_examples(codec: Codec, paths: list[Path], *, checksums: bool) -> list[Examples]:
    return [
        Export(path).table(codec, checksums)
        if beside(path, MANIFEST).exists()
        else _unlisted_examples(codec, path)
        for path in paths
    ]


class Export:
    """A folder whose files are exactly those that its manifest lists."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.trace, self._side = beside(folder, TRACE), SideFile(folder)
        with attributed_to(folder):
            self.manifest = Manifest.read(folder)
        require_only(folder, (name for batch in self.manifest.batches for name in batch.files))
        layout = self.manifest.layout
        self.derivation = Training.behind(layout) if isinstance(layout, Layout) else None
        """How the files' records came from those that were exported, if they differ."""

    def table(self, codec: Codec, checksums: bool) -> Any:
        """The records or examples that were exported, with whatever was withheld put back."""
        batches = self.manifest.batches
        firsts = accumulate((batch.records for batch in batches), initial=0)
        verified = checksums and self.trace.exists()
        parts = [
            Part(
                self.folder,
                partial(self._read, codec, number, first, verified),
                partial(self._count, batch),
            )
            for number, (batch, first) in enumerate(zip(batches, firsts, strict=False))
        ]
        if training := self.derivation:
            return Records(training.layout, [part.mapped(training.restore) for part in parts])
        face: Any = Records if isinstance(self.manifest.layout, Layout) else Examples
        return face(self.manifest.layout, parts)

    def _count(self, batch: Batch) -> int:
        """Others size their arrays by it before any file is read, so the files must have room."""
        least = batch.records * sum(each.cell_bytes for each in self.manifest.layout.trained[:2])
        with attributed_to(self.folder):
            stored = sum((self.folder / name).stat().st_size for name in batch.files)
            if least > stored * STREAM.ratio:
                raise InteropError(
                    f"{batch.files[0]} is too small for the {batch.records:,} records in the "
                    "manifest; restore it or export again"
                )
        return batch.records

    def _read(
        self, codec: Codec, number: int, first: int, verified: bool
    ) -> Iterator[pa.RecordBatch]:
        layout, listed = self.manifest.layout, self.manifest.batches[number]
        files = [self.folder / name for name in listed.files]
        if isinstance(layout, ExampleLayout):
            tensors, side = codec.load(files), self._side_columns(number)
            with attributed_to(files[0]):
                arrays = ExamplePacking(codec, layout).arrays(tensors, self.manifest.tensors)
                batch = layout.batch(arrays | side)
            yield self._verified(batch, number, first if verified else None)
            return
        assert isinstance(layout, Layout)
        arrays = _load(codec, files)
        # The first release let a column have the mask's name.
        is_column = POLICY_MASK in set(layout.names) - set(self.manifest.side_columns)
        policy_mask = None if is_column else arrays.pop(POLICY_MASK, None)
        arrays |= self._side_columns(number)
        with attributed_to(files[0]):
            batch = batch_of_arrays(layout, arrays, keep_nan=True)
        self._verified(batch, number, first if verified else None)
        self._require_policy_mask(Training(layout), policy_mask, batch, files[0])
        yield batch

    def _verified(self, batch: pa.RecordBatch, number: int, first: int | None) -> pa.RecordBatch:
        """Its count, and given the number of its `first` row, its checksums."""
        count, (name, *_) = self.manifest.batches[number]
        if batch.num_rows != count:
            raise InteropError(
                f"{self.folder / name}: expected {count} {self.manifest.layout.kind}, "
                f"found {batch.num_rows}"
            )
        if first is not None:
            self._verify(batch, number, first, self.folder / name)
        return batch

    def _require_policy_mask(
        self, training: Training, mask: Array | None, batch: pa.RecordBatch, file: Path
    ) -> None:
        """It has no checksum, but it follows from the weights."""
        ones = np.ones(len(batch), bool)
        expected = training.policy_mask(batch) if training.is_derived else ones
        if not np.array_equal(ones if mask is None else mask.reshape(-1), expected):
            raise InteropError(
                f"{self.folder}: the {POLICY_MASK} of {file.name.split('.')[0]} does not agree "
                "with its records' weights; restore it or export again"
            )

    def _side_columns(self, number: int) -> dict[str, Array]:
        if not self.manifest.side_columns:
            return {}
        with self._side.blamed():
            batch = self._side.batch(number)
            return {name: to_dense(name, batch[name]) for name in batch.schema.names}

    def _verify(self, batch: pa.RecordBatch, number: int, first: int, file: Path) -> None:
        layout = self.manifest.layout
        found = crc_table(batch_cells(layout, batch))
        with attributed_to(self.trace, ValueError):
            stored = np.fromfile(self.trace, "<u4", found.size, offset=first * found[0].nbytes)
            changed = np.argwhere(stored.reshape(found.shape) != found)
        for row, column in changed[:1].tolist():
            raise BadRecordError(
                str(self.folder),
                first + row,
                f"its {layout.names[column]} has changed since it was exported (row {row} of "
                f"{file.name.split('.')[0]}). Export again, or to accept the change, delete "
                f"{self.trace.name}",
                number,
                layout.noun,
            )


def _groups(codec: Codec, path: Path) -> list[list[Path]]:
    with attributed_to(path):
        if groups := codec.group(data_within(path) if path.is_dir() else [path]):
            return groups
        raise InteropError(f"found no {codec.format} files in it")


def _unlisted_examples(codec: Codec, path: Path) -> Examples:
    groups = _groups(codec, path)
    first = codec.load(groups[0])
    with attributed_to(groups[0][0]):
        layout = layout_of_arrays(first)

    def read(files: list[Path]) -> Iterator[pa.RecordBatch]:
        tensors = codec.load(files)
        with attributed_to(files[0]):
            yield layout.batch(tensors)

    return Examples(layout, [Part(files[0], partial(read, files)) for files in groups])


def _read_unlisted(codec: Codec, path: Path) -> Records:
    groups = _groups(codec, path)

    def load(files: list[Path]) -> dict[str, Array]:
        arrays = _load(codec, files)
        with attributed_to(files[0]):
            return fold_policy_mask(arrays)

    first = load(groups[0])
    dtypes, weighted = {plane_dtype(first["planes"])}, POLICY_WEIGHT in first
    for arrays in map(load, groups[1:]):
        dtypes.add("float32" if "float32" in dtypes else plane_dtype(arrays["planes"]))
        weighted |= POLICY_WEIGHT in arrays

    def completed(arrays: dict[str, Array]) -> dict[str, Array]:
        """Only the batches in which a mask hides a policy have come with a weight."""
        if weighted:
            arrays.setdefault(POLICY_WEIGHT, np.ones(len(arrays["policy"]), np.float32))
        return arrays

    with attributed_to(groups[0][0]):
        layout = infer_layout([completed(first)], RAW).with_planes(widest(dtypes))

    def read(files: list[Path]) -> Iterator[pa.RecordBatch]:
        arrays = completed(load(files))
        with attributed_to(files[0]):
            yield batch_of_arrays(layout, arrays)

    return Records(layout, [Part(files[0], partial(read, files)) for files in groups])


def _load(codec: Codec, files: list[Path]) -> dict[str, Array]:
    tensors = codec.load(files)
    with attributed_to(files[0]):
        return fold_masks(tensors)
