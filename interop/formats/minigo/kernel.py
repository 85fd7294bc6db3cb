"""Compiled loops over many examples. What they refuse is read by `wire.py`."""

import numba
import numpy as np
from numpy.typing import NDArray

from interop.formats.minigo.wire import FOOTER_BYTES, HEADER_BYTES, INT64_LIST
from interop.kernels import Bytes, helper, kernel, readable
from interop.kernels.access import load8, load64

Indices = NDArray[np.int64]
_BYTES, _INDICES, _SPANS = readable(numba.uint8), readable(numba.int64), readable(numba.int64, 2)
_REFUSED = -1


@kernel((_BYTES, numba.int64[::1]))
def find_frames(data: Bytes, starts: Indices) -> int:
    """Note where each whole record starts, and where the next would. Returns their number."""
    count = at = 0
    while count < len(starts) - 1 and at + HEADER_BYTES <= len(data):
        length = load64(data, at)
        if not 0 <= length <= len(data) - at - HEADER_BYTES - FOOTER_BYTES:
            break
        starts[count] = at
        count, at = count + 1, at + HEADER_BYTES + length + FOOTER_BYTES
    starts[count] = at
    return count


@helper
def _varint(data: Bytes, at: int, end: int) -> tuple[int, int]:
    number = 0
    for index in range(min(10, end - at)):
        number |= (load8(data, at + index) & 0x7F) << 7 * index
        if load8(data, at + index) < 0x80:
            return number, at + index + 1
    return 0, _REFUSED


@helper
def _enter(data: Bytes, at: int, end: int, number: int) -> tuple[int, int]:
    """The start and end of the content of the delimited field `number`, which must lie at `at`."""
    if not 0 <= at < end or load8(data, at) != number << 3 | 2:
        return _REFUSED, _REFUSED
    length, start = _varint(data, at + 1, end)
    if start == _REFUSED or not 0 <= length <= end - start:
        return _REFUSED, _REFUSED
    return start, start + length


@helper
def _equal(data: Bytes, at: int, other: Bytes, start: int, length: int) -> bool:
    differing = 0
    for index in range(length):
        differing |= load8(data, at + index) ^ load8(other, start + index)
    return differing == 0


@kernel((_BYTES, _INDICES, _BYTES, _INDICES, numba.int64[:, :, ::1], numba.boolean[::1]))
def find_features(
    data: Bytes, starts: Indices, keys: Bytes, key_offsets: Indices, spans: Indices, plain: Indices
) -> None:
    """Set `spans[key, record]` to the bounds of each feature.

    A record is `plain` if it holds nothing but entries for `keys`, each key before its feature.
    """
    for record in range(len(plain)):
        end = starts[record + 1] - FOOTER_BYTES
        at, last = _enter(data, starts[record] + HEADER_BYTES, end, 1)
        known = last == end
        while known and at < end:
            at, entry_end = _enter(data, at, end, 1)
            name, name_end = _enter(data, at, entry_end, 1)
            value, at = _enter(data, name_end, entry_end, 2)
            known = False
            for key in range(len(key_offsets) - 1):
                length = key_offsets[key + 1] - key_offsets[key]
                fits = value != _REFUSED and at == entry_end and length == name_end - name
                if fits and _equal(data, name, keys, key_offsets[key], length):
                    spans[key, record, 0], spans[key, record, 1] = value, at
                    known = True
        plain[record] = known


@kernel((_BYTES, _SPANS, _BYTES, numba.uint8[:, ::1], numba.boolean[::1]))
def copy_fixed(data: Bytes, spans: Indices, prefix: Bytes, rows: Bytes, done: Indices) -> None:
    """Copy the features that are `prefix` and then exactly a row's worth of bytes."""
    width = rows.shape[1]
    for record in range(len(rows)):
        start, end = spans[record, 0], spans[record, 1]
        fits = end - start == len(prefix) + width
        done[record] = fits and _equal(data, start, prefix, 0, len(prefix))
        if done[record]:
            row, source = rows[record], data[end - width : end]
            for index in range(width):
                row[numba.uint64(index)] = source[numba.uint64(index)]


@kernel((_BYTES, _SPANS, numba.int64[::1], numba.boolean[::1]))
def copy_integers(data: Bytes, spans: Indices, values: Indices, done: Indices) -> None:
    """Decode the features that are one packed integer."""
    for record in range(len(values)):
        end = spans[record, 1]
        at, list_end = _enter(data, spans[record, 0], end, INT64_LIST)
        at, packed_end = _enter(data, at, list_end, 1)
        values[record], at = _varint(data, at, packed_end)
        done[record] = at == end and at != _REFUSED
