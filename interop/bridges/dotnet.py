"""Arrays to and from .NET, through pythonnet. Every function starts the runtime if need be."""

import ctypes
import mmap
import sys
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from interop.errors import InteropError
from interop.limits import MAX_RANK
from interop.runtimes.clr import load
from interop.runtimes.languages import Dotnet
from interop.tensors.dotnet import view_of
from interop.tensors.dtypes import Array, signature
from interop.tensors.live import as_array, as_torch

if TYPE_CHECKING:
    import torch

_MAX_BYTES = 0x7FFFFFC7  # Array.MaxLength
_PIECE_BYTES = 1 << 18
_HUGE_BYTES = 1 << 22


@cache
def start() -> None:
    """Load the CLR and the C# core, or only the core if the CLR runs. Then `import TensorInterop`.

    If you load the CLR yourself and start a JVM after it, first set the environment variable
    `DOTNET_EnableAlternateStackCheck` to 1.
    """
    runtime = Dotnet()
    if missing := runtime.missing():
        raise InteropError("; ".join(missing))
    load(runtime.built / "bin/TensorInterop.dll", runtime.environment()["DOTNET_ROOT"])


def to_array(array: Any) -> Any:
    """A copy as a .NET array of the same rank and type, which .NET's collector owns.

    It is one bulk copy from any strides and byte order. .NET has no rank 0, so a scalar becomes an
    array of one value.
    """
    source = as_array(array)
    _require_room(source, source.itemsize)
    return _copy(source, source.shape or (1,))


def to_tensor(array: Any) -> Any:
    """A copy as an `IntTensor` or a `FloatTensor`, which .NET's collector owns.

    `int32` and `float32` take one bulk copy. Other integers, booleans and floats are first
    converted to those, and refused if that would change a value. In Python, read `t[i, j]` and
    assign to `t[[i, j]]`.
    """
    source = as_array(array)
    _require_room(source, 4)
    start()
    from TensorInterop import FloatTensor, IntTensor

    kind, dtype = (IntTensor, "int32") if source.dtype.kind in "biu" else (FloatTensor, "float32")
    return kind(_copy(_exactly(source, dtype), (source.size,)), list(source.shape))


def to_numpy(value: Any, copy: bool = False) -> Array:
    """A writable view of a .NET array of any rank, an `IntTensor`, `FloatTensor` or `TensorData`.

    The .NET array stays alive and pinned until the view, and every view made from it, is gone. With
    `copy` the result is one bulk copy, and nothing stays pinned.
    """
    start()
    # pythonnet's isinstance would hold on to the value until some later collection.
    if not hasattr(value, "GetType"):
        raise InteropError(f"expected a .NET array or tensor, found {type(value).__name__}")
    view = view_of(value)
    return _fill(np.empty_like(view), view) if copy else view


def to_torch(value: Any, copy: bool = False) -> "torch.Tensor":
    """As `to_numpy`. The .NET array stays alive and pinned for as long as the tensor's storage."""
    return as_torch(to_numpy(value, copy))


def _require_room(source: Array, itemsize: int) -> None:
    if max((source.size * itemsize, *source.shape)) > _MAX_BYTES or source.ndim > MAX_RANK:
        raise InteropError(
            f"expected under 2 GiB and at most {MAX_RANK} axes, found {signature(source)}"
        )


def _copy(source: Array, shape: tuple[int, ...]) -> Any:
    start()
    from TensorInterop import PinnedTensor

    target = PinnedTensor.NewArray(source.dtype.name, list(shape))
    if target is None:
        wider = "complex128" if source.dtype.kind == "c" else "float32"
        raise InteropError(
            f".NET has no {source.dtype.name}; convert it to {wider}, which is exact"
        )
    view = to_numpy(target).reshape(source.shape)
    if view.nbytes >= _HUGE_BYTES and sys.platform == "linux":
        # As NumPy does for its own arrays. Faulting in small pages costs several times the copy.
        page = ctypes.c_void_p(view.ctypes.data & -mmap.PAGESIZE)
        ctypes.CDLL(None).madvise(page, ctypes.c_size_t(view.nbytes), mmap.MADV_HUGEPAGE)
    _fill(view, source)
    return target


def _fill(target: Array, source: Array) -> Array:
    if not source.flags.c_contiguous:
        np.copyto(target, source)
        return target
    # NumPy's and .NET's large arrays start at nearly the same offset in a page, and between such
    # addresses glibc's routine for large copies runs at half the speed of that for small ones.
    into, values = target.reshape(-1), source.reshape(-1)
    step = _PIECE_BYTES // source.itemsize
    for at in range(0, source.size, step):
        into[at : at + step] = values[at : at + step]
    return target


def _exactly(source: Array, dtype: str) -> Array:
    if source.dtype.name == dtype:
        return source
    if source.dtype.kind != "c":
        with np.errstate(all="ignore"):
            converted = source.astype(dtype)
            if ((converted == source) | (source != source)).all():
                return converted
    raise InteropError(
        f"{dtype} cannot hold these {source.dtype.name} values; cast them yourself, or use to_array"
    )
