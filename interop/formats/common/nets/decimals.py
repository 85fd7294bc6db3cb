"""Float32 as decimal text, by Arrow's parser and printer: NumPy's take several times as long."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from interop.errors import InteropError
from interop.models.values import Array

MAX_WORD = 256
"""Characters in a number or a name."""


def parse(text: bytes | memoryview, most: int | None = None) -> tuple[Array, int]:
    """The first `most` numbers between white space, or all; and where the last one ends."""
    is_word = np.zeros(len(text) + 2, bool)
    np.greater(np.frombuffer(text, np.uint8), ord(" "), out=is_word[1:-1])
    edges = np.flatnonzero(is_word[1:] != is_word[:-1])[: most and 2 * most]
    if not edges.size:
        return np.empty(0, np.float32), 0
    # Words and the gaps between them take turns. With the gaps as nulls, no text is copied.
    valid = b"\x55" * (edges.size // 8 + 1)
    buffers = [pa.py_buffer(each) for each in (valid, edges, text)]
    words = pa.Array.from_buffers(pa.large_string(), edges.size - 1, buffers)
    with suppress(pa.ArrowInvalid, UnicodeError):
        numbers = words.cast(pa.float32())
        return np.frombuffer(numbers.buffers()[1], np.float32, len(words))[::2], int(edges[-1])
    while len(words) > 1:  # Halving finds the word at fault.
        half = words[: len(words) // 2]
        words = words[len(half) :] if _are_numbers(half) else half
    found = words.view(pa.large_binary())[0].as_py()[:40].decode("latin-1")
    raise InteropError(f"expected a number, found {found!a}; the file is cut short or damaged")


def spelled(values: Array) -> memoryview:
    """With spaces between them, each in the fewest digits that give it back."""
    flat = np.ascontiguousarray(values, np.float32).ravel()
    words = pa.Array.from_buffers(pa.float32(), flat.size, [None, pa.py_buffer(flat)])
    ends = pa.py_buffer(np.array([0, flat.size], np.int32))
    row = pa.ListArray.from_arrays(
        pa.Array.from_buffers(pa.int32(), 2, [None, ends]), words.cast(pa.string())
    )
    return memoryview(pc.binary_join(row, " ")[0].as_buffer())


def _are_numbers(words: pa.Array) -> bool:
    with suppress(pa.ArrowInvalid, UnicodeError):
        return words.cast(pa.float32()) is not None
    return False
