"""Reading chunk files and tars of them."""

from functools import partial

from interop.formats.common.chunks import (
    ChunkReader,
    Decoded,
    OtherDataset,
    RecordSize,
    first_found,
    is_named_as_chunk,
)
from interop.formats.leela import FORMAT, MARK, binary, side_of_text, text
from interop.formats.leela.board import BOARDS, USUAL_BOARD, Board
from interop.formats.leela.lines import RECORD_LINES
from interop.records.dataset import Records
from interop.storage.places import Place
from interop.storage.streams import Stream
from interop.storage.text import refuse_utf16


def read(paths: list[Place], *, skip_bad: bool) -> list[Records]:
    board = first_found(paths, _is_chunk, lambda chunk: _board_of(chunk.head)) or USUAL_BOARD
    decode, size = partial(_decode, board), partial(_size_of_record, board)
    reader = ChunkReader("Leela Zero chunk", _is_chunk, decode, skip_bad, size_of_record=size)
    return [Records(board.layout, reader.parts(paths))]


def _board_of(head: bytes) -> Board | None:
    return binary.board_of(head) if head.startswith(MARK) else BOARDS.get(side_of_text(head) or 0)


def _size_of_record(board: Board, head: bytes) -> RecordSize:
    if head.startswith(MARK):
        return RecordSize(bytes=binary.record_type(board).itemsize)
    return RecordSize(lines=RECORD_LINES)


def _is_chunk(member: Stream) -> bool:
    return is_named_as_chunk(FORMAT, member) or _board_of(member.head) is not None


def _decode(board: Board, chunk: Stream) -> Decoded:
    refuse_utf16(head := chunk.head)
    if (found := _board_of(head) or board) != board:
        raise OtherDataset(
            f"its board is {found}, but that of the chunks before it is {board}; "
            "convert each size separately"
        )
    return (binary if head.startswith(MARK) else text).decode(chunk.file, board)
