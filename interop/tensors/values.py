"""Which values of two arrays of one shape differ, and by how much (`schemas/tensors.md`)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from interop.errors import InteropError
from interop.tensors.cast import same_numbers
from interop.tensors.dtypes import FLOATS, Array, is_float, plain

_PIECE = 1 << 18  # Values at a time, which bounds the temporary arrays.


@dataclass(frozen=True)
class Tolerance:
    atol: float = 0
    rtol: float = 0

    def __post_init__(self) -> None:
        if not (self.atol >= 0 and self.rtol >= 0):
            raise InteropError(
                f"tolerances must be 0 or more, not atol {self.atol} and rtol {self.rtol}"
            )

    def accepts(self, a: Array, b: Array) -> bool:
        return a.shape == b.shape and not any(self.differs(*pair).any() for pair in pieces(a, b))

    def differs(self, a: Array, b: Array) -> Array:
        if "c" in (a.dtype.kind, b.dtype.kind):
            return self.differs(a.real, b.real) | self.differs(a.imag, b.imag)
        with np.errstate(all="ignore"):
            if a.dtype == b.dtype:
                differs = _bits(a) != _bits(b)
                if not differs.any():
                    return differs
                differs &= (a == a) | (b == b)
            else:
                differs = ~same_numbers(a, b)
            if self.atol or self.rtol:
                close = _distance(a, b) <= self.atol + self.rtol * np.abs(b.astype(np.float64))
                differs &= ~(close & np.isfinite(a) & np.isfinite(b))
        return differs


@dataclass
class Differences:
    """The largest errors are those among finite values, and None if there are no such."""

    count: int
    size: int
    index: list[int]
    a: str
    b: str
    absolute: float | None = None
    relative: float | None = None
    ulp: int | None = None

    def __str__(self) -> str:
        errors = [
            f"{name} {error:{',' if name == 'ULP' else '.3g'}}"
            for name, error in zip(("absolute", "relative", "ULP"), self._errors, strict=True)
            if error is not None
        ]
        return (
            f"{self.count:,} of {self.size:,} values differ, "
            f"first at {self.index}: {self.a} against {self.b}"
            + (f"; largest errors: {', '.join(errors)}" if errors else "")
        )

    @property
    def _errors(self) -> tuple[float | None, ...]:
        return self.absolute, self.relative, self.ulp

    def measure(self, a: Array, b: Array) -> None:
        """Take in the errors of more differing values."""
        if "c" in (a.dtype.kind, b.dtype.kind):
            self.measure(a.real, b.real)
            self.measure(a.imag, b.imag)
            return
        with np.errstate(all="ignore"):
            finite = np.isfinite(a) & np.isfinite(b)
            a, b = a[finite], b[finite]
            if not a.size:
                return
            distance = _distance(a, b)
            relative = np.where(distance > 0, distance / np.abs(b.astype(np.float64)), 0)
        self.absolute = max(self.absolute or 0, float(distance.max()))
        self.relative = max(self.relative or 0, float(relative.max()))
        if a.dtype == b.dtype and a.dtype.name in FLOATS:
            self.ulp = max(self.ulp or 0, int(_steps(a, b).max()))


def differences(a: Array, b: Array, tolerance: Tolerance) -> Differences | None:
    found = None
    for number, (left, right) in enumerate(pieces(a, b)):
        where = np.flatnonzero(tolerance.differs(left, right))
        if not where.size:
            continue
        if not found:
            first = np.unravel_index(number * _PIECE + where[0], a.shape)
            found = Differences(0, a.size, list(map(int, first)), str(a[first]), str(b[first]))
        found.count += where.size
        found.measure(left[where], right[where])
    return found


def pieces(a: Array, b: Array) -> Iterator[tuple[Array, Array]]:
    """The same row-major values of both, a few at a time."""
    left, right = (each.reshape(-1) if each.flags.c_contiguous else each.flat for each in (a, b))
    for at in range(0, a.size, _PIECE):
        yield plain(left[at : at + _PIECE]), plain(right[at : at + _PIECE])


def _bits(array: Array) -> Array:
    return array.view(f"u{array.itemsize}")


def _distance(a: Array, b: Array) -> Array:
    """As float64. That of two integers is rounded only after it is taken."""
    if is_float(a.dtype) or is_float(b.dtype):
        return np.abs(a.astype(np.float64) - b.astype(np.float64))
    sizes = (np.where(each < 0, -each.astype(np.uint64), each.astype(np.uint64)) for each in (a, b))
    return _apart(next(sizes), next(sizes), (a < 0) != (b < 0), np.float64)


def _steps(a: Array, b: Array) -> Array:
    """Without its sign, a float's bits count the values between it and zero."""
    sign = np.uint64(1 << (8 * a.itemsize - 1))
    left, right = _bits(a).astype(np.uint64), _bits(b).astype(np.uint64)
    return _apart(left & ~sign, right & ~sign, (left ^ right) >= sign, np.uint64)


def _apart(a: Array, b: Array, opposite: Array, dtype: type) -> Array:
    """The distance of two numbers, from their magnitudes and whether their signs differ."""
    nearer = np.maximum(a, b) - np.minimum(a, b)
    return np.where(opposite, a.astype(dtype) + b.astype(dtype), nearer.astype(dtype))
