"""Loops compiled by numba.

Importing this takes half a second, so other modules import it inside the function that needs it.
Kernels allocate nothing and release the GIL. `NUMBA_BOUNDSCHECK=1` covers every array access in
them. A first run waits for the compiler, so only those that it calls are compiled.
"""

import gc
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial, wraps
from pathlib import Path
from typing import Any, TypeAlias

import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock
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
    made: list[Any] = []

    @wraps(function)
    def call(*arguments: Any) -> Any:
        if not made:
            with global_compiler_lock, _without_collecting():
                made[:] = made or [_compiled(signature, function)]
        return made[0](*arguments)

    return call


@contextmanager
def _without_collecting() -> Iterator[None]:
    """The compiler makes so many objects that looking through them would add a tenth."""
    collects = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collects:
            gc.enable()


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
