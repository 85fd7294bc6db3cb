"""Records that are made rather than converted: from a program's own arrays, a game at a time."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from interop.errors import InteropError
from interop.records.cells import record_checksums
from interop.records.conform import batch_of_arrays, copy_arrays, infer_layout, plane_dtype
from interop.records.dense import Array, tensor_array
from interop.records.encoding import Encoding
from interop.records.layout import ARROW_TYPES, CHECKSUM, CORE, TEXT_DTYPES, Column, Layout, widest


def made_arrays(columns: Mapping[str, ArrayLike]) -> dict[str, Array]:
    """Private copies, with wider floats in planes, policy and outcome as the nearest float32."""
    arrays = copy_arrays(columns)
    for name in CORE:
        if (wide := arrays[name]).dtype.kind == "f" and wide.itemsize > 4:
            with np.errstate(over="ignore", under="ignore", invalid="ignore"):
                arrays[name] = narrow = wide.astype(np.float32)
            if np.isinf(narrow).any() and (lost := np.isinf(narrow) & ~np.isinf(wide)).any():
                where = np.argwhere(lost)[0].tolist()
                raise InteropError(f"{name}{where} is {wide[tuple(where)]}, too large for float32")
    return arrays


def layout_made_of(arrays: Mapping[str, Array], encoding: Encoding) -> Layout:
    layout = infer_layout([arrays], encoding)
    layout.require_writable()
    return layout


class Maker:
    """Makes stored batches of one layout. Games are short, so it is quick for few records."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._schema = layout.schema.append(pa.field(CHECKSUM, pa.uint32()))
        self._shapes = {column.name: column.shape for column in layout.columns}

    def is_like(self, arrays: Mapping[str, Array]) -> bool:
        """Whether they have just the columns' names and shapes."""
        return {name: array.shape[1:] for name, array in arrays.items()} == self._shapes

    def widened_for(self, planes: Array) -> Self:
        """Itself, or one whose planes are wide enough."""
        if (stored := self.layout.planes.dtype) == "float32":
            return self
        dtype = widest([stored, plane_dtype(planes)])
        return self if dtype == stored else type(self)(self.layout.with_planes(dtype))

    def stored(self, arrays: Mapping[str, Array]) -> pa.RecordBatch:
        """With checksums. The planes must fit their type, as `widened_for` sees to."""
        if self._is_plain(arrays):
            return self._plain(arrays)
        batch = batch_of_arrays(self.layout, arrays)
        return batch.append_column(CHECKSUM, pa.array(record_checksums(self.layout, batch)))

    def _is_plain(self, arrays: Mapping[str, Array]) -> bool:
        """Whether all are numbers of the right shape, with no nulls and nothing to round."""
        rows = len(arrays["planes"])
        if not self.is_like(arrays):
            return False
        for column in self.layout.columns:
            array = arrays[column.name]
            if type(array) is not np.ndarray or len(array) != rows or not _fits(column, array):
                return False
        return rows > 0 and not np.isnan(arrays["outcome"]).any()

    def _plain(self, arrays: Mapping[str, Array]) -> pa.RecordBatch:
        from interop.kernels.crc32c import crc32c

        rows, columns, cells = len(arrays["planes"]), [], []
        for column in self.layout.columns:
            values = np.ascontiguousarray(arrays[column.name], column.dtype)
            columns.append(_array(column, values))
            flat = values.reshape(rows, -1)
            if not column.shape:
                cells.append(np.ones((rows, 1 + values.itemsize), np.uint8))
                cells[-1][:, 1:] = flat.view(np.uint8)
            elif column.dtype == "bool":
                cells.append(np.packbits(flat, axis=1, bitorder="little"))
            else:
                cells.append(flat.view(np.uint8))
        edges = np.array([0, *(each.shape[1] for each in cells)]).cumsum()
        edges = edges + np.arange(0, rows * edges[-1], edges[-1])[:, None]
        data = np.concatenate(cells, axis=1).reshape(-1)
        crcs = crc32c(data, edges[:, :-1].ravel(), edges[:, 1:].ravel())
        sums = crcs.reshape(rows, -1).sum(axis=1, dtype=np.uint32)
        checksums = pa.Array.from_buffers(pa.uint32(), rows, [None, pa.py_buffer(sums)])
        return pa.RecordBatch.from_arrays([*columns, checksums], schema=self._schema)


def _fits(column: Column, array: Array) -> bool:
    if column.dtype in TEXT_DTYPES or array.dtype.kind not in "biuf":
        return False
    if array.dtype == column.dtype or (column.name == "planes" and column.dtype != "float32"):
        return True
    if column.name not in CORE:
        return False
    return array.dtype.kind in "iu" and bool(((array >= -(2**24)) & (array <= 2**24)).all())


def _array(column: Column, values: Array) -> pa.Array:
    stored = np.packbits(values, bitorder="little") if column.dtype == "bool" else values
    if column.shape:
        return tensor_array(column, len(values), stored)
    buffers = [None, pa.py_buffer(stored)]
    return pa.Array.from_buffers(ARROW_TYPES[column.dtype], len(values), buffers)
