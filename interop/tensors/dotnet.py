""".NET's live arrays as NumPy's. The CLR that holds them is running already."""

import math
import weakref
from typing import Any

import numpy as np

from interop.errors import InteropError
from interop.tensors.dtypes import DTYPES, Array


def view_of(value: Any) -> Array:
    """`interop.bridges.dotnet.to_numpy` says what keeps it alive."""
    import System

    try:
        from TensorInterop import PinnedTensor
    except ImportError:  # In a CLR without our core, pythonnet's own buffer serves plain arrays.
        try:
            return np.array(memoryview(value))
        except (BufferError, TypeError) as error:
            raise InteropError(f"{value.GetType()} is no tensor: {error}") from error
    try:
        memory = _Pinned(PinnedTensor(value))
    except System.ArgumentException as error:
        raise InteropError(f"{value.GetType()} is no tensor: {error.Message}") from error
    return np.asarray(memory).view(memory.dtype).reshape(memory.shape)


class _Pinned:
    """The base of a NumPy view. When it is collected, .NET may move or free the memory again."""

    def __init__(self, pinned: Any) -> None:
        weakref.finalize(self, pinned.Dispose).atexit = False
        self.dtype, self.shape = DTYPES[pinned.TypeName], tuple(pinned.Shape)
        self.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "shape": (math.prod(self.shape) * self.dtype.itemsize,),
            "data": (pinned.Address, False),
        }
