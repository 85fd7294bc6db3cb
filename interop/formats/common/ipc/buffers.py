"""One batch that is larger than memory, a buffer at a time. pyarrow takes a batch only whole."""

import struct
from collections.abc import Iterable
from typing import BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa

from interop.formats.common.binary import read_exactly, read_values, write_values
from interop.formats.common.ipc import blocks
from interop.limits import ZSTD
from interop.tensors.dtypes import DTYPES, Array

_CODECS = ("lz4", "zstd")
_SIZE, _AS_IT_IS = struct.Struct("<q"), -1  # What comes before a compressed buffer.


class Buffer(NamedTuple):
    position: int
    stored: int
    codec: str | None

    def read(self, file: BinaryIO, size: int) -> Array:
        """Its first `size` bytes, which are writable."""
        file.seek(self.position)
        stated, stored = _AS_IT_IS, self.stored
        if self.codec and size:
            (stated,), stored = _SIZE.unpack(read_exactly(file, _SIZE.size)), stored - _SIZE.size
        if not size <= (stored if stated == _AS_IT_IS else stated) <= ZSTD.ratio * stored:
            raise pa.ArrowInvalid(f"a buffer of {self.stored:,} bytes is to hold {size:,}")
        if stated == _AS_IT_IS:
            return read_values(file, DTYPES["uint8"], [size])
        blocks.require_bounded(stated)
        inflating = pa.CompressedInputStream(pa.BufferReader(file.read(stored)), self.codec)
        if inflating.readinto(content := np.empty(size, np.uint8)) != size:
            raise pa.ArrowInvalid("a buffer inflates to less than it declares")
        return content


class Contents(NamedTuple):
    rows: int
    nodes: list[tuple[int, ...]]
    """The length and the count of nulls of each array, parents before their children."""
    buffers: list[Buffer]


def contents_of(file: pa.NativeFile, block: blocks.Block) -> Contents:
    header = blocks.header_of(file.read_at(block.metadata, block.position))
    codec = None
    if header.position(blocks.COMPRESSION):
        if (number := header.table(blocks.COMPRESSION).number(0, "<B")) >= len(_CODECS):
            raise pa.ArrowInvalid("its compression is unknown")
        codec = _CODECS[number]
    places = header.structs(blocks.BUFFERS, blocks.PAIR)
    is_inside = all(min(place) >= 0 and sum(place) <= block.body for place in places)
    if not is_inside or sum(stored for _, stored in places) > block.body:
        raise pa.ArrowInvalid("the buffers of a batch are larger than it is")
    start = block.position + block.metadata
    return Contents(
        header.number(blocks.LENGTH, "<q"),
        header.structs(blocks.NODES, blocks.PAIR),
        [Buffer(start + at, stored, codec) for at, stored in places],
    )


def write_batch(
    file: BinaryIO, like: memoryview, lengths: list[int], buffers: Iterable[Array], compression: str
) -> blocks.Block:
    """`like` is the message of a small batch with as many rows, arrays and buffers, and no nulls.

    Its metadata is taken over, with the `lengths` of the arrays and the places of the `buffers`.
    """
    metadata = bytearray(like[: 8 + struct.unpack_from("<i", like, 4)[0]])
    start, places = file.seek(len(metadata), 1), []
    for content in buffers:
        at = file.tell()
        if content.size and compression != "none":
            file.write(_SIZE.pack(content.nbytes))
            file.write(pa.compress(content.data, compression))
        else:
            write_values(file, content)
        places.append((at - start, file.tell() - at))
        file.write(bytes(-file.tell() % 8))
    block = blocks.Block(start - len(metadata), len(metadata), file.tell() - start)
    message, header = blocks.Table.root(bytes(metadata[8:])), blocks.header_of(bytes(metadata))
    if field := message.position(blocks.BODY_LENGTH):
        _SIZE.pack_into(metadata, 8 + field, block.body)
    for number, pairs in ((blocks.NODES, [(n, 0) for n in lengths]), (blocks.BUFFERS, places)):
        for index, pair in enumerate(pairs):
            first = 8 + header.table(number).at + 4
            blocks.PAIR.pack_into(metadata, first + index * blocks.PAIR.size, *pair)
    file.seek(block.position)
    file.write(metadata)
    file.seek(sum(block))
    return block
