"""Decoding a text chunk as a stream, in constant memory."""

import codecs
import io
import re
from itertools import islice

import numpy as np
import pyarrow as pa

from interop.formats.common.chunks import Decoded, Fault
from interop.formats.leela.board import PLANES, Board
from interop.formats.leela.lines import RECORD_LINES, BadLine, Record, lines_to_skip, parse_record
from interop.records.dense import uninitialised

MAX_RECORD_BYTES = 1 << 19

_READ_BYTES = 1 << 18
_LINES_AHEAD = 3 * RECORD_LINES
_LINE = re.compile(rb"[^ \t\r\n](?:[^\r\n]*[^ \t\r\n])?")


def decode(file: io.BufferedReader, board: Board) -> Decoded:
    from interop.formats.leela.kernel import PADDING, parse_records

    text, rows = _Window(file, PADDING), _Rows(board, PADDING)
    passed = 0  # Records before those in `rows`, bad ones included.
    while True:
        text.at, rows.count, lines = parse_records(
            text.view, text.at, rows.bits, rows.policy, rows.outcome, rows.count
        )
        text.line += lines
        if rows.count == len(rows.outcome):
            passed += rows.count
            yield rows.batch()
            rows = _Rows(board, PADDING)
        elif text.may_be_cut():
            text.extend()
        elif matches := text.lines():
            contents = [match[0] for match in matches]
            try:
                text.require_room(matches)
                rows.append(parse_record(contents, board))
                text.move_to(matches[RECORD_LINES - 1].end())
            except BadLine as bad:
                if text.cut and len(contents) < RECORD_LINES:
                    break
                line = text.line_at(matches[bad.index].start())
                yield Fault(passed + rows.count, f"line {line}: {bad.cause}")
                passed += 1
                text.move_to(matches[lines_to_skip(contents, board) - 1].end())
        else:
            break
    yield rows.batch()
    if text.cut:
        raise text.cut


class _Window:
    """The stretch of the chunk being parsed. Its bytes from `at` to `end` are still unread."""

    def __init__(self, file: io.BufferedReader, padding: int) -> None:
        self._file, self._padding = file, padding
        self._buffer = uninitialised((MAX_RECORD_BYTES + _READ_BYTES + 1 + padding,), np.uint8)
        head = file.read(len(file.peek())).removeprefix(codecs.BOM_UTF8)
        self._buffer[: len(head)] = np.frombuffer(head, np.uint8)
        self.at, self.end = 0, len(head)
        self.line = 1
        self.ended = False
        self.cut: EOFError | None = None
        self.extend()

    def may_be_cut(self) -> bool:
        """Whether the next record might run past what has been read."""
        return not self.ended and self.end - self.at < MAX_RECORD_BYTES

    def extend(self) -> None:
        kept = self.end - self.at
        self._buffer[:kept] = self._buffer[self.at : self.end]
        try:
            added = self._file.readinto1(self._buffer[kept : kept + _READ_BYTES].data)
        except EOFError as error:
            added, self.cut = 0, error
        self.at, self.end, self.ended = 0, kept + added, not added
        if self.ended:
            self._buffer[self.end] = ord("\n")
            self.end += 1
        self._buffer[self.end : self.end + self._padding] = 0
        self.view = self._buffer[: self.end + self._padding]

    def lines(self) -> list[re.Match[bytes]]:
        return list(islice(_LINE.finditer(self._buffer.data, self.at, self.end), _LINES_AHEAD))

    def require_room(self, lines: list[re.Match[bytes]]) -> None:
        """The record that starts with `lines` must end before what has been read does."""
        if not self.ended and (
            len(lines) < RECORD_LINES or lines[RECORD_LINES - 1].end() == self.end
        ):
            raise BadLine(0, f"the record is over the limit of {MAX_RECORD_BYTES >> 10} KiB")

    def line_at(self, position: int) -> int:
        passed = self._buffer[self.at : position].tobytes()
        return self.line + passed.count(b"\n") + passed.count(b"\r") - passed.count(b"\r\n")

    def move_to(self, position: int) -> None:
        self.line, self.at = self.line_at(position), position


class _Rows:
    """The arrays of the batch being filled."""

    def __init__(self, board: Board, padding: int) -> None:
        self._board, self._record_bits = board, PLANES * board.points
        capacity, moves = board.layout.batch_rows, board.points + 1
        self.bits = uninitialised((capacity * self._record_bits // 8 + padding,), np.uint8)
        self.policy = uninitialised((capacity, moves), np.float32)
        self.outcome = np.empty(capacity, np.float32)
        self.count = 0

    def append(self, record: Record) -> None:
        start, shift = divmod(self.count * self._record_bits, 8)
        before = np.unpackbits(self.bits[start : start + 1], count=shift, bitorder="little")
        packed = np.packbits(np.append(before, record.planes), bitorder="little")
        self.bits[start : start + len(packed)] = packed
        self.policy[self.count], self.outcome[self.count] = record.policy, record.outcome
        self.count += 1

    def batch(self) -> pa.RecordBatch:
        whole, spare = divmod(self.count * self._record_bits, 8)
        self.bits[whole] &= (1 << spare) - 1
        arrays = (
            self.bits[: whole + bool(spare)],
            self.policy[: self.count],
            self.outcome[: self.count],
        )
        if self.count < len(self.outcome) // 2:  # A short batch must not pin a long one's memory.
            return self._board.batch(*(array.copy() for array in arrays))
        return self._board.batch(*arrays)
