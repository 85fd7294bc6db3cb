"""Loops compiled by numba.

Importing this takes half a second, so other modules import it inside the function that needs it.
Kernels allocate nothing and release the GIL. `NUMBA_BOUNDSCHECK=1` covers every array access in
them. A first run waits for the compiler, so only those that it calls are compiled.
"""

import gc
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial, wraps
from pathlib import Path
from typing import Any, TypeAlias

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

Bytes: TypeAlias = NDArray[np.uint8]

_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_compiler = partial(numba.njit, nogil=True, **_OPTIONS)
# Unlike `njit`, this does not compile a function again for each constant that it is given.
helper = register_jitable(forceinline=True, **_OPTIONS)
inlined = _compiler(inline="always")
"""For a large helper that is called once. It is compiled only as a part of its caller."""


def kernel(given: Any) -> Any:
    """Decorates a function, bare or with the types of its arguments. A first call compiles it."""
    return _compiled(None, given) if callable(given) else partial(_when_called, given)


def _when_called(signature: Any, function: Callable[..., Any]) -> Any:
    @cache
    def compiled() -> Any:
        collects = gc.isenabled()
        gc.disable()  # The compiler makes so many objects that looking at them adds a tenth.
        try:
            return _compiled(signature, function)
        finally:
            if collects:
                gc.enable()

    return wraps(function)(lambda *arguments: compiled()(*arguments))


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
