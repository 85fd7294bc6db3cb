"""Weights in the one form that a model holds."""

import numpy as np
from numpy.typing import ArrayLike

from interop.models.layers import Array, Shape
from interop.models.refusals import require


def fitted(name: str, values: ArrayLike, shape: Shape) -> Array:
    """Row-major float32. Another type is accepted if no value changes."""
    array = np.asarray(values)
    require(
        array.shape == shape, f"expected {name} of shape {list(shape)}, found {list(array.shape)}"
    )
    require(
        np.can_cast(array.dtype, np.float64), f"expected {name} to be float32, found {array.dtype}"
    )
    with np.errstate(all="ignore"):
        narrow = np.asarray(array, np.float32, order="C")
    require(
        array.dtype == np.float32
        or np.array_equal(narrow, array.astype(np.float64), equal_nan=True),
        f"{name} holds {array.dtype.name} values that float32 would round; cast the model first",
    )
    return narrow
