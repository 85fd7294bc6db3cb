"""A file of one row with a column per tensor (`schemas/tensors.md`), or any table of numbers."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa

from interop.errors import InteropError, attributed_to
from interop.formats.common.binary import read_values, remaining
from interop.formats.common.ipc.blocks import open_bounded
from interop.formats.common.ipc.sinks import write_options
from interop.formats.common.tables import ARROW_DAMAGE
from interop.records.dense import to_dense
from interop.records.layout import ARROW_TYPES, declared_kind, kind_metadata
from interop.storage.raw import crc32_of, reserve
from interop.tensors.dtypes import DTYPES as ALL
from interop.tensors.dtypes import Array, Tensors, bytes_of, dtype_named, is_numpys, plain
from interop.tensors.live import as_array, label

DTYPES = list(ALL)
_CRC, _DTYPE = b"interop.crc32", b"interop.dtype"


def read(path: Path, *, checksums: bool) -> Tensors:
    with attributed_to(path, ValueError, *ARROW_DAMAGE), path.open("rb") as file:
        content = read_values(file, ALL["uint8"], [remaining(file)])
        table = open_bounded(pa.BufferReader(pa.py_buffer(content))).read_all()
        table.validate(full=True)
        is_summed = table.num_rows == 1 and all(_CRC in (f.metadata or {}) for f in table.schema)
        kind = declared_kind(table.schema) or ("tensors" if is_summed else None)
        if len(set(table.column_names)) != table.num_columns:
            raise InteropError("it has two columns of one name; rename one")
        if kind == "tensors" and table.num_columns and table.num_rows != 1:
            raise InteropError(f"expected one row of tensors, found {table.num_rows:,}")
        tensors = {}
        for field, column in zip(table.schema, table.columns, strict=True):
            with attributed_to(label(field.name)):
                joined = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
                array = _writable(as_array(to_dense(field.name, joined)), content)
                if kind == "tensors":
                    array = _restored(array[0, ...], field.metadata or {}, checksums)
            tensors[field.name] = array
        return tensors


def _writable(array: Array, content: Array) -> Array:
    """Arrow calls a view of the file's `content` read-only, though that memory is ours."""
    offset = array.ctypes.data - content.ctypes.data
    if 0 <= offset < len(content):
        return np.ndarray(array.shape, array.dtype, content, offset)
    return np.require(array, requirements="W")


def _restored(array: Array, stated: Mapping[bytes, bytes], checksums: bool) -> Array:
    if checksums and _CRC in stated and crc32_of(bytes_of(array)) != int(stated[_CRC]):
        raise InteropError("its values do not match its checksum; restore the file")
    if _DTYPE not in stated:
        return array
    dtype = dtype_named(stated[_DTYPE].decode())
    shape = array.shape[:-1] if dtype.kind == "c" else array.shape
    return array.reshape(-1).view(dtype).reshape(shape)


def write(tensors: Mapping[str, Array], path: Path, *, compression: str) -> None:
    columns = [_column(name, plain(array)) for name, array in tensors.items()]
    schema = pa.schema([field for field, _ in columns], kind_metadata("tensors"))
    batch = pa.record_batch([array for _, array in columns], schema=schema)
    with path.open("wb") as file:
        reserve(file, batch.nbytes if compression == "none" else 0)
        with pa.ipc.new_file(file, schema, options=write_options(compression)) as writer:
            writer.write_batch(batch)


def _column(name: str, array: Array) -> tuple[pa.Field, pa.Array]:
    stated, shape = {_CRC: str(crc32_of(bytes_of(array)))}, array.shape
    values = array.reshape(-1)
    if array.dtype.kind == "c":
        stated[_DTYPE], values, shape = array.dtype.name, values.view(array.real.dtype), (*shape, 2)
    elif not is_numpys(array.dtype.name):
        stated[_DTYPE], values = array.dtype.name, values.view(f"u{array.itemsize}")
    if math.prod(shape) >= 2**31:
        raise InteropError(f"{label(name)} has over 2^31 values; split it, or write safetensors")
    column = pa.array(values, ARROW_TYPES[values.dtype.name])
    if shape:
        tensor = pa.fixed_shape_tensor(column.type, shape)
        storage = pa.Array.from_buffers(tensor.storage_type, 1, [None], children=[column])
        column = pa.ExtensionArray.from_storage(tensor, storage)
    return pa.field(name, column.type, False, stated), column
