"""ND4J's types, and its live arrays as NumPy's. The JVM that holds them is running already."""

from typing import Any

import numpy as np

from interop.errors import InteropError
from interop.tensors.dtypes import DTYPES, Array

_UNSIGNED = 1 << 23
TYPES = {  # NumPy's name: ND4J's name, and its flags in the shape information.
    "bool": ("BOOL", 1 << 19),
    "int8": ("BYTE", 1 << 15),
    "int16": ("SHORT", 1 << 16),
    "int32": ("INT", 1 << 17),
    "int64": ("LONG", 1 << 18),
    "uint8": ("UBYTE", 1 << 15 | _UNSIGNED),
    "uint16": ("UINT16", 1 << 16 | _UNSIGNED),
    "uint32": ("UINT32", 1 << 17 | _UNSIGNED),
    "uint64": ("UINT64", 1 << 18 | _UNSIGNED),
    "float16": ("HALF", 1 << 12),
    "bfloat16": ("BFLOAT16", 1 << 11),
    "float32": ("FLOAT", 1 << 13),
    "float64": ("DOUBLE", 1 << 14),
}
_NAMES = {spelling: dtype for dtype, (spelling, _) in TYPES.items()}


def view_of(indarray: Any, copy: bool = False) -> Array:
    """`interop.bridges.jvm.to_numpy` says what keeps it alive."""
    if not isinstance(indarray, java_class("org.nd4j.linalg.api.ndarray.INDArray")):
        raise InteropError(f"expected an INDArray, found {type(indarray).__name__}")
    spelling = "COMPRESSED" if indarray.isCompressed() else str(indarray.dataType().name())
    if spelling not in _NAMES:
        raise InteropError(f"expected an INDArray of numbers or booleans, found {spelling}")
    if indarray.isEmpty():  # `Nd4j.empty()` has no axes.
        return np.empty(tuple(indarray.shape()) or (0,), DTYPES[_NAMES[spelling]])
    _require_open(indarray)

    view = np.asarray(_Memory(indarray)).view(DTYPES[_NAMES[spelling]])
    if copy or indarray.isAttached():
        return view.copy(order="K")
    data = indarray.data()
    owner = data.originalDataBuffer()
    (data if owner is None else owner).setConstant(True)  # ND4J closes no constant buffer.
    return view


def _require_open(indarray: Any) -> None:
    if indarray.wasClosed():
        raise InteropError("the INDArray has been closed")
    try:
        java_class("org.nd4j.linalg.workspace.WorkspaceUtils").assertValidArray(indarray, None)
    except java_class("org.nd4j.linalg.workspace.ND4JWorkspaceException") as error:
        raise InteropError(
            "the INDArray's workspace has been closed; convert or `detach()` it before that"
        ) from error


def java_class(name: str) -> Any:
    import jpype

    try:
        return jpype.JClass(name)
    except TypeError as error:
        raise InteropError(
            f"the running JVM has no {name}; put ND4J on its class path, "
            "or let `interop.bridges.jvm.start()` start it"
        ) from error


class _Memory:
    """The base of a NumPy view. Java cannot collect the array while this refers to it."""

    def __init__(self, indarray: Any) -> None:
        self._indarray = indarray
        width = int(indarray.dataType().width())
        self.__array_interface__ = {
            "version": 3,
            "typestr": np.dtype(f"u{width}").str,
            "data": (int(indarray.data().addressPointer().address()), False),
            "shape": tuple(map(int, indarray.shape())),
            "strides": tuple(int(step) * width for step in indarray.stride()),
        }
