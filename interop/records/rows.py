"""Picking rows quickly. Arrow moves a tensor value by value, but a run of bytes in one copy."""

import numpy as np
import pyarrow as pa

from interop.records.cells import Cells
from interop.records.dense import Array, tensor_array
from interop.records.layout import Column, FixedLayout, TableLayout


def take(layout: TableLayout, batch: pa.RecordBatch, rows: Array) -> pa.RecordBatch:
    """The rows at `rows`, which are indices or a mask."""
    indices = np.flatnonzero(rows) if rows.dtype.kind == "b" else rows
    return as_tensors(layout, as_bytes(layout, batch).take(indices))


def as_bytes(layout: TableLayout, batch: pa.RecordBatch) -> pa.RecordBatch:
    """The batch with each tensor as one binary value."""

    def binary(column: Column) -> pa.Array:
        data = pa.py_buffer(Cells.of(column, batch[column.name]).data)
        return pa.Array.from_buffers(pa.binary(column.cell_bytes), len(batch), [None, data])

    tensors = _tensors(layout)
    columns = [binary(tensors[name]) if name in tensors else batch[name] for name in layout.names]
    return pa.RecordBatch.from_arrays(columns, layout.names)


def as_tensors(layout: TableLayout, batch: pa.RecordBatch) -> pa.RecordBatch:
    """Undoes `as_bytes`. Columns after those of `layout` are left out."""
    from interop.kernels.bits import join_rows

    def tensor(column: Column, array: pa.Array) -> pa.Array:
        width = column.cell_bytes
        cells = np.frombuffer(
            array.buffers()[1], np.uint8, len(array) * width, array.offset * width
        )
        stored = (
            join_rows(cells.reshape(-1, width), column.size) if column.dtype == "bool" else cells
        )
        return tensor_array(column, len(array), stored)

    tensors, pairs = _tensors(layout), zip(layout.names, batch.columns, strict=False)
    columns = [tensor(tensors[name], array) if name in tensors else array for name, array in pairs]
    return pa.RecordBatch.from_arrays(columns, schema=layout.schema)


def _tensors(layout: TableLayout) -> dict[str, Column]:
    columns = layout.columns if isinstance(layout, FixedLayout) else ()
    return {column.name: column for column in columns if column.shape}
