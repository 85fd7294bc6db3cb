"""An Arrow IPC file assembled from batches that were compressed apart.

pyarrow's file writer compresses one batch at a time, and that is over half of a conversion. Here
pyarrow still encodes the schema, every batch and the footer, on any thread; this module only puts
them in order and lists the batches' positions in the footer.
"""

import struct
from typing import BinaryIO, cast

import pyarrow as pa

from interop.formats.common.ipc.blocks import BATCHES, BLOCK, END_OF_STREAM, Block, Table

_MAGIC = b"ARROW1"


def encode_batch(batch: pa.RecordBatch, options: pa.ipc.IpcWriteOptions) -> memoryview:
    """The batch as one IPC message."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema, options=options) as writer:
        writer.write_batch(batch)
    stream = memoryview(sink.getvalue())
    return stream[_metadata_size(stream) : -len(END_OF_STREAM)]


class IpcFile:
    def __init__(self, file: BinaryIO, schema: pa.Schema) -> None:
        sink = pa.BufferOutputStream()
        pa.ipc.new_file(sink, schema).close()
        empty = sink.getvalue().to_pybytes().removesuffix(_MAGIC)
        footer_start = len(empty) - 4 - _number("<i", empty, len(empty) - 4)
        self._footer = empty[footer_start:-4]
        self._blocks: list[bytes] = []
        self._file = file
        self._file.write(empty[:footer_start].removesuffix(END_OF_STREAM))

    def append(self, message: memoryview) -> None:
        metadata = _metadata_size(message)
        self._blocks.append(BLOCK.pack(self._file.tell(), metadata, len(message) - metadata))
        self._file.write(message)

    def include(self, block: Block) -> None:
        """List a batch that was written straight to the file."""
        self._blocks.append(BLOCK.pack(*block))

    def finish(self) -> None:
        """Add the list of blocks to the footer's end, and point the footer's empty list there."""
        footer = bytearray(self._footer)
        field = cast(int, Table.root(self._footer).position(BATCHES))
        footer += bytes(-(len(footer) + 4) % 8)  # The blocks, after their count, are aligned.
        struct.pack_into("<I", footer, field, len(footer) - field)
        footer += struct.pack("<I", len(self._blocks)) + b"".join(self._blocks)
        self._file.write(END_OF_STREAM + footer + struct.pack("<i", len(footer)) + _MAGIC)
        self.close()

    def close(self) -> None:
        self._file.close()


def _metadata_size(message: memoryview) -> int:
    return 8 + _number("<i", message, 4)


def _number(layout: str, data: bytes | bytearray | memoryview, at: int) -> int:
    return struct.unpack_from(layout, data, at)[0]
