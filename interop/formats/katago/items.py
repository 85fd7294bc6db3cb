"""The words and arrays of a KataGo network's file, in the order in which they come."""

import math
import re

import numpy as np

from interop.errors import InteropError
from interop.formats.common.nets import decimals
from interop.formats.common.nets.files import PIECE_BYTES, File
from interop.models.limits import MAX_WEIGHTS
from interop.models.refusals import require
from interop.models.values import Array

_BINARY = b"@BIN@"
_SPACE, _WORD = re.compile(rb"\s*"), re.compile(rb"\S{1,%d}(?!\S)" % decimals.MAX_WORD)
_WORD_AT_END = re.compile(rb"\S*")
_DAMAGED = "the file is damaged"


class Items:
    def __init__(self, file: File) -> None:
        self._file, self._data, self._at, self._weights = file, b"", 0, 0
        self.place = "its header"
        """For errors: the item that is being read."""

    def name(self) -> str:
        """Each item starts with one."""
        name = self.word()
        self.place = f"item {name!a}"
        return name

    def word(self) -> str:
        self._require_more()
        if not (found := _WORD.match(self._data, self._at)):
            raise InteropError(f"found a word of over {decimals.MAX_WORD} characters; {_DAMAGED}")
        self._at = found.end()
        return found[0].decode("latin-1")

    def integer(self, least: int = 1, most: int = 1 << 20) -> int:
        word = self.word()
        require(
            re.fullmatch("-?[0-9]+", word) and least <= int(word) <= most,
            f"expected a whole number from {least} to {most:,}, found {word[:40]!a}; {_DAMAGED}",
        )
        return int(word)

    def real(self) -> float:
        word = self.word()
        values, _ = decimals.parse(word.encode("latin-1"))
        require(values.size == 1 and values[0] > 0, f"expected a positive number, found {word!a}")
        return float(str(values[0]))

    def array(self, *shape: int) -> Array:
        """It grows as the file bears out its declared size."""
        left, pieces = math.prod(shape), []
        self._weights += left
        require(self._weights <= MAX_WEIGHTS, f"it is over the limit of {MAX_WEIGHTS:,} weights")
        self._require_more()
        if is_binary := self._data.startswith(_BINARY, self._at):
            self._at += len(_BINARY)
        while left:
            pieces.append(self._floats(left) if is_binary else self._decimals(left))
            left -= pieces[-1].size
        return np.concatenate(pieces).reshape(shape)

    @property
    def is_at_end(self) -> bool:
        """It skips white space, and has a whole word in the buffer if there is one."""
        while self._buffered(2 * decimals.MAX_WORD):
            space = _SPACE.match(self._data, self._at)
            if not space or space.end() == self._at:
                return False
            self._at = space.end()
        return True

    def _floats(self, most: int) -> Array:
        count = min(self._buffered(4) // 4, most)
        if not count:
            raise _cut_short()
        self._at += 4 * count
        return np.frombuffer(self._data, "<f4", count, self._at - 4 * count)

    def _decimals(self, most: int) -> Array:
        self._require_more()
        end = min(self._at + 16 * most, len(self._data) - decimals.MAX_WORD)
        whole = _WORD_AT_END.match(self._data, max(end, self._at))
        values, used = decimals.parse(self._data[self._at : whole and whole.end()], most)
        require(used, f"expected numbers, found control characters; {_DAMAGED}")
        self._at += used
        return values

    def _require_more(self) -> None:
        if self.is_at_end:
            raise _cut_short()

    def _buffered(self, wanted: int) -> int:
        if len(self._data) - self._at < wanted:
            self._data, self._at = self._data[self._at :] + self._file.read(PIECE_BYTES), 0
        return len(self._data) - self._at


def _cut_short() -> InteropError:
    return InteropError("the file is cut short here; copy or write it again")
