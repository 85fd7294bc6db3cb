"""Importing a folder of batches: our own export by its manifest, or one that a trainer wrote."""

from collections.abc import Iterator
from functools import partial
from itertools import accumulate
from pathlib import Path

import numpy as np
import pyarrow as pa

from interop.errors import BadRecordError, InteropError, attributed_to
from interop.formats.common.exports.codec import Codec
from interop.formats.common.exports.manifest import Batch, Manifest, require_only
from interop.formats.common.exports.side import SideFile
from interop.formats.common.masks import POLICY_MASK, fold_masks, fold_policy_mask
from interop.limits import STREAM
from interop.records.cells import batch_cells, crc_table
from interop.records.conform import batch_of_arrays, infer_layout, plane_dtype
from interop.records.dataset import Records
from interop.records.dense import Array, to_dense
from interop.records.encoding import RAW
from interop.records.layout import widest
from interop.records.parts import Part
from interop.records.training import POLICY_WEIGHT, Training
from interop.storage.listing import data_within
from interop.storage.staging import MANIFEST, TRACE, beside


def read_export(codec: Codec, paths: list[Path], *, checksums: bool) -> list[Records]:
    return [
        Export(path).records(codec, checksums)
        if beside(path, MANIFEST).exists()
        else _read_unlisted(codec, path)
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
        self.derivation = Training.behind(self.manifest.layout)
        """How the files' records came from those that were exported, if they differ."""

    def records(self, codec: Codec, checksums: bool) -> Records:
        """Those that were exported, with what was withheld from the trainer put back."""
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
        return Records(self.manifest.layout, parts)

    def _count(self, batch: Batch) -> int:
        """Others size their arrays by it before any file is read, so the files must have room."""
        least = batch.records * sum(each.cell_bytes for each in self.manifest.layout.columns[:2])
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
        arrays = _load(codec, files)
        # The first release let a column have the mask's name.
        is_column = POLICY_MASK in set(layout.names) - set(self.manifest.side_columns)
        policy_mask = None if is_column else arrays.pop(POLICY_MASK, None)
        arrays |= self._side_columns(number)
        with attributed_to(files[0]):
            batch = batch_of_arrays(layout, arrays, keep_nan=True)
            if batch.num_rows != listed.records:
                raise InteropError(f"expected {listed.records} records, found {batch.num_rows}")
        if verified:
            self._verify(batch, number, first, files[0])
        self._require_policy_mask(policy_mask, batch, files[0])
        yield batch

    def _require_policy_mask(self, mask: Array | None, batch: pa.RecordBatch, file: Path) -> None:
        """It has no checksum, but it follows from the weights."""
        training, ones = Training(self.manifest.layout), np.ones(len(batch), bool)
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
            )


def _read_unlisted(codec: Codec, path: Path) -> Records:
    with attributed_to(path):
        groups = codec.group(data_within(path) if path.is_dir() else [path])
        if not groups:
            raise InteropError(f"found no {codec.format} files in it")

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
