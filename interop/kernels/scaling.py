"""Planes of float32, as words, to and from a flag for each point and a value for each plane."""

import numba
import numpy as np
from numpy.typing import NDArray

from interop.kernels import Bytes, kernel, readable

Words = NDArray[np.uint32]
_ONE = int(np.float32(1).view(np.uint32))


@kernel((readable(numba.uint32, 2), numba.uint8[:, ::1], numba.uint32[::1]))
def part(planes: Words, flags: Bytes, values: Words) -> int:
    """Returns the number of the first plane that has two values besides 0, or else -1."""
    for index in range(len(planes)):
        plane, marks = planes[index], flags[index]
        some, all_have = np.uint32(0), ~np.uint32(0)
        for at in range(len(plane)):
            marks[at] = plane[at] != 0
            some = np.uint32(some | plane[at])
            all_have = np.uint32(all_have & (plane[at] | -np.uint32(plane[at] == 0)))
        if some and some != all_have:
            return index
        values[index] = some or _ONE
    return -1


@kernel((readable(numba.uint8, 2), readable(numba.uint32), numba.uint32[:, ::1]))
def join(flags: Bytes, values: Words, planes: Words) -> None:
    for index in range(len(planes)):
        plane, marks, value = planes[index], flags[index], values[index]
        for at in range(len(plane)):
            plane[at] = value if marks[at] else np.uint32(0)
