"""CRC-32C of many short byte strings, which costs a Python call each in the usual libraries."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from interop.kernels import Bytes, kernel, readable
from interop.kernels.access import load8, load64

_POLYNOMIAL = 0x82F63B78
_ONES = 0xFFFFFFFF


def _tables() -> NDArray[np.int64]:
    """Row k holds the CRC of each byte followed by k zero bytes."""
    crc, rows = np.arange(256), []
    for _ in range(8):
        for _ in range(8):
            crc = crc >> 1 ^ (crc & 1) * _POLYNOMIAL
        rows.append(crc)
    return np.array(rows)


_TABLES = _tables()


def _add_word_by_table(crc: int, word: int) -> int:
    word ^= crc
    crc = 0
    for byte in range(8):
        crc ^= _TABLES[7 - byte, word >> 8 * byte & 0xFF]
    return crc


@intrinsic
def _add_word(_typing: Any, _crc: Any, _word: Any) -> Any:
    """Extend a CRC by eight bytes: one instruction on x86, eight table look-ups elsewhere."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _, _, features = context.codegen().magic_tuple()
        if "+crc32" not in features.split(","):
            return context.compile_internal(builder, _add_word_by_table, signature, arguments)
        int64 = ir.IntType(64)
        instruction = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(int64, [int64, int64]), "llvm.x86.sse42.crc32.64.64"
        )
        return builder.call(instruction, arguments)

    return numba.int64(numba.int64, numba.int64), generate


@kernel((readable(numba.uint8), readable(numba.int64), readable(numba.int64), numba.uint32[::1]))
def _crc32c_each(
    data: Bytes, starts: NDArray[np.int64], ends: NDArray[np.int64], out: NDArray[np.uint32]
) -> None:
    """Set `out[i]` to the CRC-32C of `data[starts[i]:ends[i]]`."""
    # Three strings advance together, because each step waits three cycles for the one before.
    last = len(out) - 1
    for i in range(0, len(out), 3):
        a, b, c = i, min(i + 1, last), min(i + 2, last)
        from_a, from_b, from_c = starts[a], starts[b], starts[c]
        shared = min(ends[a] - from_a, ends[b] - from_b, ends[c] - from_c) & ~7
        crc_a = crc_b = crc_c = _ONES
        for at in range(0, shared, 8):
            crc_a = _add_word(crc_a, load64(data, from_a + at))
            crc_b = _add_word(crc_b, load64(data, from_b + at))
            crc_c = _add_word(crc_c, load64(data, from_c + at))
        out[a], out[b], out[c] = crc_a, crc_b, crc_c
        for each in range(a, c + 1):
            crc, at, end = numba.int64(out[each]), starts[each] + shared, ends[each]
            while at + 8 <= end:
                crc, at = _add_word(crc, load64(data, at)), at + 8
            while at < end:
                crc, at = _TABLES[0, (crc ^ load8(data, at)) & 0xFF] ^ crc >> 8, at + 1
            out[each] = crc ^ _ONES


def crc32c(data: Bytes, starts: NDArray[np.int64], ends: NDArray[np.int64]) -> NDArray[np.uint32]:
    crcs = np.empty(len(starts), np.uint32)
    _crc32c_each(data, np.ascontiguousarray(starts), np.ascontiguousarray(ends), crcs)
    return crcs
