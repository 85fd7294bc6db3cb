"""Reading chunk files and tars of them, and what happens at a bad record or a damaged file."""

import codecs
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import pyarrow as pa

from interop.errors import BadRecordError, InteropError, blaming
from interop.formats.leela import binary, text
from interop.formats.leela.board import USUAL_BOARD, Board, Fault
from interop.formats.streams import DAMAGE, Stream, streams
from interop.records.dataset import Records
from interop.records.parts import Part, Skipped

_HELD_BYTES = 1 << 26
_WAY_OUT = "--skip-bad (skip_bad=True) drops what is bad and counts it"


def recognise(head: bytes) -> bool:
    return _board_of(head) is not None


def read(paths: list[Path], *, skip_bad: bool = False) -> list[Records]:
    board = next(filter(None, map(_first_board, paths)), USUAL_BOARD)
    parts = [Part(path, partial(_read_file, path, board, skip_bad)) for path in paths]
    return [Records(board.layout, parts)]


def _board_of(head: bytes) -> Board | None:
    return binary.board_of(head) if head.startswith(binary.MARK) else text.board_of(head)


def _is_chunk(member: Stream) -> bool:
    return member.name.lower().endswith(".gz") or recognise(member.head)


def _first_board(path: Path) -> Board | None:
    with blaming(path), closing(streams(path, _is_chunk)) as chunks:
        try:
            return next(filter(None, (_board_of(chunk.head) for chunk in chunks)), None)
        except DAMAGE:
            return None  # Reported when the file is read.


class _OtherBoard(InteropError):
    """Sound records that belong to another dataset, which `skip_bad` must not hide."""


def _read_file(path: Path, board: Board, skip_bad: bool) -> Iterator[pa.RecordBatch | Skipped]:
    chunks = 0
    with closing(streams(path, _is_chunk)) as members:
        while True:
            try:
                with blaming(path, *DAMAGE):
                    chunk = next(members, None)
                    if chunk is None and not chunks:
                        raise InteropError("found no Leela Zero chunk in this archive")
            except InteropError as error:
                yield _skipped(error, 1, skip_bad)
                return
            if chunk is None:
                return
            chunks += 1
            yield from _read_chunk(chunk, board, skip_bad)


def _read_chunk(chunk: Stream, board: Board, skip_bad: bool) -> Iterator[pa.RecordBatch | Skipped]:
    # gzip reveals changed bytes only at its end. When the run is to go on after that, the records
    # are held back until then, since any of them may be wrong.
    held: list[pa.RecordBatch] = []
    released = not skip_bad
    try:
        for item in _decode(chunk, board):
            if isinstance(item, Fault):
                if not skip_bad:
                    raise BadRecordError(chunk.name, item.record, f"{item.cause}. {_WAY_OUT}")
                yield Skipped(1, str(BadRecordError(chunk.name, *item)))
                continue
            held.append(item)
            if released or sum(batch.nbytes for batch in held) > _HELD_BYTES:
                yield from held
                held, released = [], True
    except (BadRecordError, _OtherBoard):
        raise
    except InteropError as error:
        if isinstance(error.__cause__, EOFError):
            yield from held
            held = []
        elif released and skip_bad:
            raise InteropError(f"{error}. It is too long to take back, so leave it out") from error
        yield _skipped(error, max(1, sum(map(len, held))), skip_bad)
    else:
        yield from held


def _decode(chunk: Stream, board: Board) -> Iterator[pa.RecordBatch | Fault]:
    with blaming(chunk.name, *DAMAGE):
        head = chunk.head
        found = _board_of(head) or board
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise InteropError("it is UTF-16 text; save it as ASCII or UTF-8")
    if found != board:
        raise _OtherBoard(
            f"{chunk.name}: its board is {found}, but that of the chunks before it is {board}; "
            "convert each size separately"
        )
    with blaming(chunk.name, *DAMAGE):
        yield from (binary if head.startswith(binary.MARK) else text).decode(chunk.file, board)


def _skipped(error: InteropError, records: int, skip_bad: bool) -> Skipped:
    if not skip_bad:
        raise InteropError(f"{error}. {_WAY_OUT}") from error
    return Skipped(records, str(error))
