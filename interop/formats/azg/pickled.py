"""Stand-ins for the few things that such a pickle names: deques, and NumPy's arrays and numbers."""

import math
import re
from typing import Any

import numpy as np

from interop.errors import InteropError
from interop.formats.common.libtorch.unpickling import Stateful, unpickle
from interop.limits import MAX_RANK
from interop.records.dense import Array

_MALFORMED = (AttributeError, LookupError, OverflowError, TypeError, ValueError)


class _Type(Stateful):
    def __init__(self, arguments: tuple[Any, ...]) -> None:
        if not re.fullmatch("b1|[iu][1248]|f[248]", code := arguments[0]):
            raise InteropError(f"expected arrays of numbers, found the type {code!r:.20}")
        self.dtype = np.dtype(code)

    def take(self, state: Any) -> None:
        self.dtype = self.dtype.newbyteorder(">" if state[1] == ">" else "<")


class PickledArray(Stateful):
    def __init__(self, _: object = None) -> None:
        self.values: Array = np.empty(0)

    def take(self, state: Any) -> None:
        _, shape, kind, is_fortran, content = state
        if len(shape) > MAX_RANK or not all(type(size) is int for size in shape):
            raise ValueError("an array has no shape")
        values = np.frombuffer(content, kind.dtype)
        if math.prod(shape) != len(values):
            raise ValueError("an array's values do not fill its shape")
        self.values = values.reshape(shape, order="F" if is_fortran is True else "C")


def _from_buffer(arguments: tuple[Any, ...]) -> PickledArray:
    content, kind, shape, order, *axes = arguments
    (array := PickledArray()).take((1, shape, kind, order == "F", content))
    if order == "K":
        array.values = array.values.transpose(*axes)
    return array


def _number(arguments: tuple[Any, ...]) -> Any:
    kind, content = arguments
    return np.frombuffer(content, kind.dtype).item()


def _deque(arguments: tuple[Any, ...]) -> list[Any]:
    """Its items follow."""
    if arguments[:1] not in ((), ((),)):
        raise ValueError("a deque is made from something else")
    return []


_NUMPY: dict[str, Any] = {
    "dtype": _Type,
    "ndarray": None,
    "_reconstruct": PickledArray,
    "_frombuffer": _from_buffer,
    "scalar": _number,
}


def _named(module: str, name: str) -> Any:
    if not (isinstance(module, str) and isinstance(name, str)):
        raise TypeError("a name is no text")
    if (module, name) == ("collections", "deque"):
        return _deque
    if module.partition(".")[0] == "numpy" and name in _NUMPY:
        return _NUMPY[name]
    raise InteropError(
        f"it names {module:.60}.{name:.60}, and no code is ever run from a file; only boards that "
        "are NumPy arrays can be read. Load it with the game's code, and use Records.from_arrays"
    )


def _stored(_: object) -> None:
    raise ValueError("it refers to something outside it")


def load(content: bytes) -> Any:
    try:
        return unpickle(content, _named, _stored)
    except _MALFORMED as error:
        raise EOFError(str(error)[:200]) from error
