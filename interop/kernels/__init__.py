"""Loops compiled by numba, and the byte access that they share.

Importing this takes half a second, so other modules import it inside the function that needs it.
Kernels allocate nothing and release the GIL. `NUMBA_BOUNDSCHECK=1` covers every array
access in them. LLVM joins the byte loads and stores below into whole words.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numba
import numpy as np
from numpy.typing import NDArray

Bytes: TypeAlias = NDArray[np.uint8]

_compiler = partial(numba.njit, nogil=True, error_model="numpy", _nrt=False)
helper = _compiler(forceinline=True)


def kernel(given: Any) -> Any:
    """Decorates a function, bare or with the types of its arguments."""
    return _compiled(None, given) if callable(given) else partial(_compiled, given)


def _compiled(signature: Any, function: Callable[..., Any]) -> Any:
    """The machine code is cached if numba has a folder for it, and else lasts for this process.

    The cache is pickle, so a temporary folder that others could fill must not stand in.
    """
    with suppress(RuntimeError, OSError):  # No folder is writable, or it is full.
        beside = Path(function.__code__.co_filename).parent
        if not (os.environ.get("NUMBA_CACHE_DIR") or os.access(beside, os.W_OK)):
            Path.home()  # It raises if there is none, where numba would make `./~`.
        return _compiler(signature, cache=True)(function)
    return _compiler(signature)(function)


def readable(dtype: Any, ndim: int = 1) -> Any:
    """The type of an input array. It also matches writable ones, so one compilation serves."""
    return numba.types.Array(dtype, ndim, "C", readonly=True)


@helper
def load8(data: Bytes, at: int) -> int:
    # An unsigned index spares the test for a negative one.
    return numba.int64(data[numba.uint64(at)])


@helper
def load16(data: Bytes, at: int) -> int:
    return load8(data, at) | load8(data, at + 1) << 8


@helper
def load64(data: Bytes, at: int) -> int:
    low = load16(data, at) | load16(data, at + 2) << 16
    return low | load16(data, at + 4) << 32 | load16(data, at + 6) << 48


@helper
def store8(data: Bytes, at: int, value: int) -> None:
    data[numba.uint64(at)] = value


@helper
def store64(data: Bytes, at: int, value: int) -> None:
    for byte in range(8):
        store8(data, at + byte, value >> 8 * byte)


@helper
def shift_down(word: int, bits: int) -> int:
    """`word >> bits` with zeros coming in, for 0 to 63 bits."""
    return numba.int64(numba.uint64(word) >> numba.uint64(bits))
