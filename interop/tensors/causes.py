"""The usual mistakes in porting a tensor, each with a test of whether it explains everything."""

from collections.abc import Callable

import numpy as np

from interop.tensors.dtypes import Array, is_float, plain
from interop.tensors.values import Tolerance, pieces

_EXACT = Tolerance()


def likely_cause(a: Array, b: Array, tolerance: Tolerance) -> str | None:
    """For arrays that differ in shape or values."""
    if not a.size or a.size != b.size:
        return None
    return next((name for name, holds in _CAUSES.items() if holds(a, b, tolerance)), None)


def cause_in_each_value(a: Array, b: Array) -> str | None:
    """Of the causes that leave every value in its place, and zeros as they are."""
    names = ("byte-swapped", "rounded to float16")
    return next((name for name in names if _CAUSES[name](a, b, _EXACT)), None)


def _transposed(a: Array, b: Array, tolerance: Tolerance) -> bool:
    return a.ndim >= 2 and any(tolerance.accepts(each, b) for each in (a.swapaxes(-1, -2), a.T))


def _channels_moved(a: Array, b: Array, tolerance: Tolerance) -> bool:
    orders = (0, 2, 3, 1), (0, 3, 1, 2)
    return a.ndim == 4 and any(tolerance.accepts(a.transpose(order), b) for order in orders)


def _other_order(a: Array, b: Array, tolerance: Tolerance) -> bool:
    return a.shape == b.shape and (
        tolerance.accepts(a.reshape(a.shape[::-1]), b.T)
        or tolerance.accepts(a.T, b.reshape(b.shape[::-1]))
    )


def _byte_swapped(a: Array, b: Array, _: Tolerance) -> bool:
    return (a.shape, a.dtype.name) == (b.shape, b.dtype.name) and all(
        left.byteswap().tobytes() == right.tobytes() for left, right in pieces(a, b)
    )


def _rounded(a: Array, b: Array, _: Tolerance) -> bool:
    def rounds_to(fine: Array, coarse: Array) -> bool:
        with np.errstate(all="ignore"):
            return _EXACT.accepts(plain(fine).astype(np.float16).astype(coarse.dtype), coarse)

    return is_float(a.dtype) and is_float(b.dtype) and (rounds_to(a, b) or rounds_to(b, a))


_CAUSES: dict[str, Callable[[Array, Array, Tolerance], bool]] = {
    "transposed": _transposed,
    "NCHW against NHWC": _channels_moved,
    "C against F order": _other_order,
    "byte-swapped": _byte_swapped,
    "rounded to float16": _rounded,
}
