"""What a Parquet row group and its pages declare, read before pyarrow allocates for it."""

import io
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import pyarrow as pa

from interop.errors import InteropError
from interop.formats.parquet.thrift import count_in, read_struct
from interop.limits import ZSTD
from interop.records.layout import MAX_CELL_VALUES

FREE_PAGE_BYTES = 1 << 26
_MOST_ROWS, _BATCH_BYTES = 512, 1 << 29
_VALUE_BYTES = 12  # Parquet spends four bytes of bookkeeping on every value in memory, even a bit.

# The numbers of the fields in Parquet's structs, and of the types of pages and values.
_ROW_GROUPS, _COLUMNS, _METADATA = 4, 1, 3  # FileMetaData, RowGroup, ColumnChunk
_TYPE, _VALUES, _SIZE, _DATA_AT, _DICTIONARY_AT = 1, 5, 7, 9, 11  # ColumnMetaData
_INFLATED, _STORED = 2, 3  # PageHeader, after its type
_DICTIONARY_PAGE = 2
_DETAILS = {0: 5, _DICTIONARY_PAGE: 7, 3: 8}  # By type. Each starts with the number of values.
_STRINGS = (6, 7)


class Chunk(NamedTuple):
    """One column of a row group."""

    start: int
    size: int
    values: int
    holds_strings: bool

    @classmethod
    def of(cls, stated: Any) -> Self:
        start, size, values, kind = (count_in(stated, n) for n in (_DATA_AT, _SIZE, _VALUES, _TYPE))
        if stated.get(_DICTIONARY_AT):
            start = min(start or 2**63, count_in(stated, _DICTIONARY_AT))
        return cls(start, size, values, kind in _STRINGS)


def row_groups(source: pa.NativeFile) -> list[list[Chunk]]:
    """From a footer that pyarrow has read. Asking it for a damaged column ends the process."""
    end = source.size() - 8
    size = int.from_bytes(source.read_at(4, end), "little")
    footer = read_struct(io.BytesIO(source.read_at(size, end - size)))
    try:
        groups = [[each[_METADATA] for each in group[_COLUMNS]] for group in footer[_ROW_GROUPS]]
    except (LookupError, TypeError) as error:
        raise pa.ArrowInvalid("its footer lacks a column") from error
    return [list(map(Chunk.of, group)) for group in groups]


class Span(io.RawIOBase):
    """A file of which only one row group is held, so that two passes over it fetch it once."""

    def __init__(self, source: pa.NativeFile, chunks: list[Chunk]) -> None:
        self._size = source.size()
        self._position = self._start = min((chunk.start for chunk in chunks), default=0)
        end = max((chunk.start + chunk.size for chunk in chunks), default=0)
        if end > self._size or sum(chunk.size for chunk in chunks) > end - self._start:
            raise pa.ArrowInvalid("its columns overlap, or lie outside it")
        source.seek(self._start)
        # For the files of one old writer, pyarrow reads a little past a column's end.
        self._held = memoryview(source.read_buffer(min(end + 100, self._size) - self._start))

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read_buffer(self, size: int) -> memoryview:
        if (at := self._position - self._start) < 0:
            raise pa.ArrowInvalid("a column lies outside its row group")
        self._position += len(piece := self._held[at : at + size])
        return piece

    def read(self, size: int = -1) -> bytes:
        return bytes(self.read_buffer(size))


def rows_at_once(file: Span, chunks: list[Chunk], rows: int) -> int:
    """How many rows may be decoded together. A row group that declares too much is refused."""
    row_bytes = 1
    for chunk in chunks:
        values = chunk.values // max(rows, 1)
        if values > MAX_CELL_VALUES:
            raise InteropError(
                f"a column declares {values:,} values per record, "
                f"over the limit of {MAX_CELL_VALUES:,}"
            )
        largest = max(_page_sizes(file, chunk), default=0)
        # Every row can repeat a string that is as long as a page.
        row_bytes += values * (largest if chunk.holds_strings else _VALUE_BYTES)
    return max(1, min(_MOST_ROWS, _BATCH_BYTES // row_bytes))


def _page_sizes(file: Span, chunk: Chunk) -> Iterator[int]:
    """What each page inflates to."""
    left = chunk.values
    file.seek(chunk.start)
    while left > 0:
        header = read_struct(file)
        kind, inflated, stored = (count_in(header, n) for n in (_TYPE, _INFLATED, _STORED))
        if inflated > max(FREE_PAGE_BYTES, ZSTD.ratio * stored):
            raise InteropError(
                f"a page of {stored:,} bytes would inflate to {inflated:,}, over the limit of "
                f"{FREE_PAGE_BYTES >> 20} MiB or {ZSTD.ratio:,} times its size"
            )
        values = count_in(header.get(_DETAILS[kind]), 1) if kind in _DETAILS else 0
        if values > (inflated if kind == _DICTIONARY_PAGE else left):
            raise pa.ArrowInvalid(f"a page declares {values:,} values")
        left -= 0 if kind == _DICTIONARY_PAGE else values
        file.seek(stored, io.SEEK_CUR)
        yield inflated
