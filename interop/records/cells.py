"""The canonical bytes of each record's value in a column, and their checksums.

`schemas/digest.md` defines them. Both the digest and the stored checksums are built on these bytes.
"""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from interop.records.dense import to_dense
from interop.records.layout import TEXT_DTYPES, Column, FixedLayout


class Cells(NamedTuple):
    """Cell i is `data[offsets[i]:offsets[i + 1]]`."""

    data: NDArray[np.uint8]
    offsets: NDArray[np.int64]

    @classmethod
    def of(cls, column: Column, array: pa.Array) -> Self:
        if column.shape:
            rows = _tensor_rows(column, array)
            return cls(rows.reshape(-1), np.arange(len(rows) + 1) * rows.shape[1])
        data, lengths = _text(array) if column.dtype in TEXT_DTYPES else _scalars(column, array)
        return cls(data, np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]))

    def crcs(self) -> NDArray[np.uint32]:
        from interop.kernels.crc32c import crc32c

        return crc32c(self.data, self.offsets[:-1], self.offsets[1:])


def batch_cells(layout: FixedLayout, batch: pa.RecordBatch) -> list[Cells]:
    return [Cells.of(column, batch[column.name]) for column in layout.columns]


def crc_table(cells: list[Cells]) -> NDArray[np.uint32]:
    """The CRC-32C of every cell, as [records, columns]."""
    return np.stack([column.crcs() for column in cells], axis=1)


def record_checksums(layout: FixedLayout, batch: pa.RecordBatch) -> NDArray[np.uint32]:
    return crc_table(batch_cells(layout, batch)).sum(axis=1, dtype=np.uint32)


def _tensor_rows(column: Column, array: pa.Array) -> NDArray[np.uint8]:
    if column.dtype != "bool":
        return to_dense(column.name, array).reshape(len(array), column.size).view(np.uint8)
    from interop.kernels.bits import align_rows

    rows = np.empty((len(array), column.cell_bytes), np.uint8)
    if len(array):
        bits = array.storage.flatten()
        align_rows(np.frombuffer(bits.buffers()[1], np.uint8), bits.offset, column.size, rows)
    return rows


def _scalars(column: Column, array: pa.Array) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    dense = to_dense(column.name, array)
    present = ~np.ma.getmaskarray(dense)
    rows = np.column_stack([present, np.ma.getdata(dense)[:, None].view(np.uint8)])
    lengths = np.where(present, rows.shape[1], 1)
    return rows[np.arange(rows.shape[1]) < lengths[:, None]], lengths


def _text(array: pa.Array) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    cells = [
        b"\0" if value is None else b"\1" + len(value).to_bytes(4, "little") + value
        for value in array.view(pa.binary()).to_pylist()
    ]
    return np.frombuffer(b"".join(cells), np.uint8), np.fromiter(map(len, cells), np.int64)
