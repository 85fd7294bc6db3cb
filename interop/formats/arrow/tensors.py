"""A file of one row with a column per tensor (`schemas/tensors.md`), or any table of numbers."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from interop.errors import InteropError, attributed_to
from interop.formats.common.binary import checked, read_values, remaining, require_fit
from interop.formats.common.ipc.blocks import describe, open_bounded
from interop.formats.common.ipc.buffers import Buffer, Contents, contents_of, write_batch
from interop.formats.common.ipc.framing import IpcFile, encode_batch
from interop.formats.common.ipc.sinks import write_options
from interop.formats.common.tables import ARROW_DAMAGE
from interop.limits import ZSTD
from interop.records.dense import to_dense
from interop.records.layout import ARROW_TYPES, declared_kind, kind_metadata
from interop.storage.places import arrow_input
from interop.storage.raw import crc32_of
from interop.storage.revisited import Revisited
from interop.storage.text import parse_json
from interop.tensors.dtypes import DTYPES as ALL
from interop.tensors.dtypes import Array, DType, Tensors, bytes_of, dtype_named, is_numpys
from interop.tensors.lazy import LazyTensor, LazyTensors
from interop.tensors.live import as_array, label

DTYPES = list(ALL)
_CRC, _DTYPE, _METADATA = b"interop.crc32", b"interop.dtype", b"interop.metadata"
_STORED = {kind: name for name, kind in ARROW_TYPES.items() if name in ALL}
_NO_NULLS = np.empty(0, np.uint8)


def read(path: Path, *, checksums: bool) -> LazyTensors:
    source = Revisited(path)
    with attributed_to(path, ValueError, *ARROW_DAMAGE), arrow_input(path) as file:
        schema, blocks = describe(file)
        entries = None
        if declared_kind(schema) == "tensors" and len(blocks) == 1:
            entries = _listed(source, schema, contents_of(file, blocks[0]), checksums)
        metadata = parse_json((schema.metadata or {}).get(_METADATA, b"{}"))
        if not (isinstance(metadata, dict) and all(isinstance(x, str) for x in metadata.values())):
            raise ValueError("its metadata is not text by name")
    return LazyTensors(entries or LazyTensors.of(_read_whole(path, checksums)).entries, metadata)


def _listed(
    source: Revisited, schema: pa.Schema, contents: Contents, checksums: bool
) -> dict[str, LazyTensor] | None:
    """None unless it is laid out as `write` does it: one row, row-major, and without nulls."""
    entries, nodes = {}, []
    buffers = iter(contents.buffers)
    for field in schema:
        is_tensor = isinstance(field.type, pa.FixedShapeTensorType)
        kind, shape = (field.type.value_type, field.type.shape) if is_tensor else (field.type, [])
        own = list(islice(buffers, 2 + is_tensor))
        if kind not in _STORED or len(own) < 2 + is_tensor or (shape and field.type.permutation):
            return None
        nodes += [(1, 0), (math.prod(shape), 0)][: 1 + is_tensor]
        with attributed_to(label(field.name)):
            entries[field.name] = _lazy(
                source, field, own[-1], ALL[_STORED[kind]], shape, checksums
            )
    is_sound = contents.rows == 1 and contents.nodes == nodes and len(entries) == len(schema)
    return entries if is_sound else None


def _lazy(
    source: Revisited, field: pa.Field, buffer: Buffer, dtype: DType, shape: list[int], check: bool
) -> LazyTensor:
    require_fit(dtype, shape, 8 * buffer.stored * (ZSTD.ratio if buffer.codec else 1))
    count, stated = math.prod(shape), field.metadata or {}

    def load() -> Array:
        with source.open(ValueError, *ARROW_DAMAGE) as file, attributed_to(label(field.name)):
            if dtype.kind == "b":
                values = np.unpackbits(buffer.read(file, -(-count // 8)), 0, count, "little")
            else:
                values = buffer.read(file, count * dtype.itemsize)
            return _restored(values.view(dtype).reshape(shape), stated, check)

    meant = dtype_named(stated[_DTYPE].decode()) if _DTYPE in stated else dtype
    tensor = LazyTensor(meant, tuple(shape[:-1] if meant.kind == "c" else shape), load)
    if tensor.nbytes != count * dtype.itemsize:
        raise ValueError(f"{meant} is not stored as {dtype} of shape {shape}")
    return tensor


def _read_whole(path: Path, checksums: bool) -> Tensors:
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
    return checked(array.reshape(-1).view(dtype).reshape(shape))


def write(
    tensors: Mapping[str, Array], path: Path, *, compression: str, metadata: dict[str, str] | None
) -> None:
    """It goes through the tensors twice, since their checksums come before all their values."""
    entries = LazyTensors.of(tensors).entries
    fields = [_field(name, tensor) for name, tensor in entries.items()]
    stated = {_METADATA: json.dumps(metadata)} if metadata else {}
    shapes = [_as_stored(tensor)[1] for tensor in entries.values()]
    small = [
        pa.array([[0]], pa.list_(pa.int8(), 1)) if shape else pa.array([0]) for shape in shapes
    ]
    like = encode_batch(pa.record_batch(small, names=list(entries)), write_options(compression))
    lengths = [length for shape in shapes for length in [1, math.prod(shape)][: 1 + bool(shape)]]
    with path.open("wb") as file:
        ipc = IpcFile(file, pa.schema(fields, kind_metadata("tensors") | stated))
        ipc.include(write_batch(file, like, lengths, _buffers(entries.values()), compression))
        ipc.finish()


def _as_stored(tensor: LazyTensor) -> tuple[str, tuple[int, ...]]:
    """Its type and shape, among the types that Arrow has."""
    dtype = tensor.dtype
    if dtype.kind == "c":
        return f"float{4 * dtype.itemsize}", (*tensor.shape, 2)
    return dtype.name if is_numpys(dtype.name) else f"uint{8 * dtype.itemsize}", tensor.shape


def _field(name: str, tensor: LazyTensor) -> pa.Field:
    dtype, shape = _as_stored(tensor)
    if math.prod(shape) >= 2**31:
        raise InteropError(f"{label(name)} has over 2^31 values; split it, or write safetensors")
    stated = {_CRC: str(crc32_of(bytes_of(tensor.load())))}
    stated |= {_DTYPE: tensor.dtype.name} if dtype != tensor.dtype.name else {}
    kind = pa.fixed_shape_tensor(ARROW_TYPES[dtype], shape) if shape else ARROW_TYPES[dtype]
    return pa.field(name, kind, False, stated)


def _buffers(tensors: Iterable[LazyTensor]) -> Iterator[Array]:
    for tensor in tensors:
        yield from [_NO_NULLS] * (1 + bool(_as_stored(tensor)[1]))
        content = bytes_of(tensor.load())
        yield np.packbits(content, bitorder="little") if tensor.dtype.kind == "b" else content
