"""Giving operands one type, as Keras does."""

from typing import Any

import numpy as np

from interop.formats.keras.step import Step, shown
from interop.models.refusals import require
from interop.models.values import Value

_WIDENING = (
    *("bool", "uint8", "int8", "uint16", "int16", "uint32", "int32", "int64"),
    *("float16", "float32", "float64"),
)
_OF_CONSTANTS = {"b": "bool", "i": "int32", "f": "float32"}


def alike(step: Step, *operands: Any, floats: bool = False) -> list[Value]:
    """Tensors and constants as values of one type. A constant widens only the kind of a tensor."""
    constants = {at: _array(x) for at, x in enumerate(operands) if not isinstance(x, Value)}
    dtypes = [x.dtype for x in operands if isinstance(x, Value)]
    dtype = max(dtypes, key=_WIDENING.index, default="bool")
    for kind in [array.dtype.kind for array in constants.values()] + ["f"] * floats:
        if "bif".index(kind) > "bif".index(np.dtype(dtype).kind.replace("u", "i")):
            dtype = _OF_CONSTANTS[kind]
    return [
        step.builder.constant(constants[at], dtype) if at in constants else step.cast(x, dtype)
        for at, x in enumerate(operands)
    ]


def _array(constant: Any) -> Any:
    array = np.array(constant)
    require(
        array.dtype.kind in _OF_CONSTANTS, f"expected a tensor or numbers, found {shown(constant)}"
    )
    return array
