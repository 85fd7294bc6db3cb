"""What an Arrow IPC file declares about its batches, read before pyarrow acts on it.

pyarrow tells a batch's length only by decoding it, and allocates whatever a buffer claims to need.
"""

import struct
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa

from interop.errors import InteropError
from interop.limits import ZSTD

BLOCK = struct.Struct("<qi4xq")
MAX_INFLATED_BYTES = 1 << 32
_UNREADABLE = (pa.ArrowException, OSError, EOFError)
END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"
PAIR = struct.Struct("<qq")

# The numbers of the fields in Arrow's FlatBuffers tables.
_DICTIONARIES, BATCHES = 2, 3  # Footer
_HEADER_TYPE, _HEADER, BODY_LENGTH = 1, 2, 3  # Message
_DATA = 1  # DictionaryBatch
LENGTH, NODES, BUFFERS, COMPRESSION = 0, 1, 2, 3  # RecordBatch
_DICTIONARY_BATCH, _RECORD_BATCH = 2, 3


class Block(NamedTuple):
    position: int
    metadata: int
    body: int


class Table(NamedTuple):
    """A FlatBuffers table."""

    data: bytes
    at: int

    @classmethod
    def root(cls, data: bytes) -> "Table":
        return cls(data, _number("<I", data, 0))

    def position(self, field: int) -> int | None:
        vtable, slot = self.at - _number("<i", self.data, self.at), 4 + 2 * field
        offset = slot < _number("<H", self.data, vtable) and _number("<H", self.data, vtable + slot)
        return self.at + offset if offset else None

    def number(self, field: int, layout: str) -> int:
        return _number(layout, self.data, at) if (at := self.position(field)) else 0

    def table(self, field: int) -> "Table":
        if (at := self.position(field)) is None:
            raise pa.ArrowInvalid("its metadata lacks a table")
        return Table(self.data, at + _number("<I", self.data, at))

    def structs(self, field: int, layout: struct.Struct) -> list[tuple[int, ...]]:
        if self.position(field) is None:
            return []
        start = self.table(field).at + 4
        end = start + layout.size * _number("<I", self.data, start - 4)
        if end > len(self.data):
            raise pa.ArrowInvalid("a list in its metadata is too long")
        return list(layout.iter_unpack(self.data[start:end]))


def _batch_blocks(file: pa.NativeFile) -> list[Block]:
    """Those of the record batches. pyarrow inflates dictionaries unasked, so they are judged."""
    end = file.size() - 10
    size = _number("<i", _read(file, end, 4), 0)
    footer = Table.root(_read(file, end - size, size))
    dictionaries, batches = (
        [Block(*each) for each in footer.structs(field, BLOCK)]
        for field in (_DICTIONARIES, BATCHES)
    )
    reached = 0
    for block in sorted(dictionaries + batches):
        if block.position < reached or min(block) < 0 or sum(block) > end:
            raise pa.ArrowInvalid("its batches overlap, or lie outside it")
        reached = sum(block)
    require_bounded(sum(_inflated_size(file, block) for block in dictionaries))
    return batches


def rows_of(file: pa.NativeFile, block: Block, row_bits: int = 1) -> int:
    """`row_bits` is the least that a row can take."""
    header = header_of(_read(file, block.position, block.metadata))
    rows = header.number(LENGTH, "<q")
    ratio = ZSTD.ratio if header.position(COMPRESSION) else 1
    if not 0 <= rows * row_bits <= 8 * ratio * block.body:
        raise pa.ArrowInvalid(f"a batch of {block.body:,} bytes declares {rows:,} rows")
    return rows


def rows_of_stream(file: pa.NativeFile) -> int:
    """It also finds every batch and dictionary of a stream to be within the limit."""
    rows = position = 0
    while position < file.size() and (size := _number("<i", _read(file, position + 4, 4), 0)):
        message = Table.root(_read(file, position + 8, size))
        block = Block(position, 8 + size, message.number(BODY_LENGTH, "<q"))
        if block.body < 0 or (position := sum(block)) > file.size():
            raise pa.ArrowInvalid("a batch lies outside it")
        kind = message.number(_HEADER_TYPE, "<B")
        if kind in (_DICTIONARY_BATCH, _RECORD_BATCH):
            require_bounded(_inflated_size(file, block))
            rows += rows_of(file, block) if kind == _RECORD_BATCH else 0
    return rows


def describe(file: pa.NativeFile) -> tuple[pa.Schema, list[Block]]:
    """The schema, and where the record batches lie."""
    schema, blocks = pa.ipc.open_file(file).schema, _batch_blocks(file)
    _require_body_to_agree(file, schema, blocks)
    return schema, blocks


def open_bounded(file: pa.NativeFile) -> pa.RecordBatchFileReader:
    """pyarrow's reader, once every batch is known to be within the limit."""
    for block in describe(file)[1]:
        require_bounded(_inflated_size(file, block))
    return pa.ipc.open_file(file)


def read_batch(
    file: pa.NativeFile, blocks: list[Block], number: int, fields: list[int] | None = None
) -> pa.RecordBatch:
    """One of the `blocks` that `describe` gave, perhaps for an earlier opening."""
    if number >= len(blocks):
        raise pa.ArrowInvalid(f"it lacks batch {number}")
    require_bounded(_inflated_size(file, blocks[number]))
    options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=fields)
    return pa.ipc.open_file(file, options=options).get_batch(number)


def read_message(message: pa.Buffer, schema: pa.Schema) -> pa.RecordBatch:
    """A batch of a stream, which is not yet validated."""
    view = memoryview(message)
    metadata = 8 + _number("<i", view, 4)
    if not 8 < metadata <= len(view):
        raise pa.ArrowInvalid("a batch's metadata lies outside it")
    if header_of(bytes(view[:metadata])).position(COMPRESSION):
        block = Block(0, metadata, len(view) - metadata)
        require_bounded(_inflated_size(pa.BufferReader(message), block))
    return pa.ipc.read_record_batch(message, schema)


def _require_body_to_agree(file: pa.NativeFile, schema: pa.Schema, blocks: list[Block]) -> None:
    """No checksum covers the footer, but the body of the file repeats what it says."""
    try:
        file.seek(8)
        first, agrees = pa.ipc.open_stream(file).schema, True  # `read_schema` could crash here.
    except _UNREADABLE:
        # Some writers start the body without the usual mark, so that only the footer leads on.
        # .NET's leaves the schema out of a body without batches.
        start = file.read_at(8, 8)
        first, agrees = schema, b"\xff" not in start[:4] if blocks else start == END_OF_STREAM
    with suppress(*_UNREADABLE):
        file.seek(max(map(sum, blocks), default=file.tell()))
        agrees &= pa.ipc.read_message(file).type != "record batch"
    if _has_our_keys(first, schema) and not (agrees and first.equals(schema, True)):
        raise pa.ArrowInvalid("its footer and its body disagree")


def _has_our_keys(*schemas: pa.Schema) -> bool:
    """Any one will do, since the damage may have hit the others."""
    holders = [holder for schema in schemas for holder in (schema, *schema)]
    return any(key.startswith(b"interop.") for each in holders for key in each.metadata or {})


def _inflated_size(file: pa.NativeFile, block: Block) -> int:
    if isinstance(file, pa.PythonFile):  # A remote one. It keeps this, which spares requests.
        _read(file, block.position, block.metadata + block.body)
    header = header_of(_read(file, block.position, block.metadata))
    buffers = header.structs(BUFFERS, PAIR)
    if sum(abs(stored) for _, stored in buffers) > block.body:
        raise pa.ArrowInvalid("the buffers of a batch are larger than it is")
    if not header.position(COMPRESSION):
        return 0
    file.seek(block.position + block.metadata)
    body = memoryview(file.read_buffer(block.body))
    sizes = [(_number("<q", body, at), stored) for at, stored in buffers if stored]
    for size, stored in sizes:
        if not -1 <= size <= ZSTD.ratio * stored:
            raise pa.ArrowInvalid(f"a buffer of {stored:,} bytes declares {size:,}")
    return sum(size for size, _ in sizes)


def require_bounded(size: int) -> None:
    if size > MAX_INFLATED_BYTES:
        raise InteropError(
            f"a batch would inflate to {size:,} bytes, over the limit of "
            f"{MAX_INFLATED_BYTES >> 30} GiB; write it in smaller batches, or uncompressed"
        )


def header_of(metadata: bytes) -> Table:
    """The RecordBatch table of a message. Before Arrow 0.15 its prefix was four bytes."""
    message = Table.root(metadata[8 if metadata.startswith(b"\xff\xff\xff\xff") else 4 :])
    kind = message.number(_HEADER_TYPE, "<B")
    if kind not in (_DICTIONARY_BATCH, _RECORD_BATCH):
        raise pa.ArrowInvalid("its footer points at something other than a batch")
    return message.table(_HEADER) if kind == _RECORD_BATCH else message.table(_HEADER).table(_DATA)


def _read(file: pa.NativeFile, position: int, size: int) -> bytes:
    if min(position, size) < 0:
        raise pa.ArrowInvalid("its footer lies outside it")
    return file.read_at(size, position)


def _number(layout: str, data: bytes | memoryview, at: int) -> int:
    if not 0 <= at <= len(data) - struct.calcsize(layout):
        raise pa.ArrowInvalid("its metadata points outside itself")
    return struct.unpack_from(layout, data, at)[0]
