"""Scalars one at a time, in the manner of gotch's `Iterable`, and tensors from any iterable."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from interop.errors import InteropError, require_choice
from interop.tensors.cast import converted
from interop.tensors.dtypes import Array, dtype_named, signature
from interop.tensors.live import as_array, is_number


class Scalars:
    """The values of a 1-D tensor as `int64` or `float64`. It is a Python iterator too.

    Any other rank or `kind`, and a value that `kind` would change, is an error here and not later.

        total = sum(interop.Scalars(np.arange(5), "int64"))
    """

    def __init__(self, tensor: object, kind: object = "float64") -> None:
        array, dtype = as_array(tensor), dtype_named(kind)
        require_choice("kind of scalar", dtype.name, ("int64", "float64"))
        if array.ndim != 1:
            raise InteropError(f"expected a 1-D tensor, found {signature(array)}; flatten it")
        self._values, self.index = converted(array, dtype), 0

    def next(self) -> tuple[int | float | None, bool]:
        """The next item and True, or after the last, None and False."""
        item = next(self, None)
        return item, item is not None

    Next = next

    def __next__(self) -> int | float:
        if self.index == len(self):
            raise StopIteration
        self.index += 1
        return self._values.item(self.index - 1)

    def __iter__(self) -> "Scalars":
        return self

    def __len__(self) -> int:
        return len(self._values)


def from_iterable(items: Iterable[Any], dtype: object = None) -> Array:
    """A 1-D tensor of numbers, or batches joined along their first axis. No value is changed.

    Without `dtype`, batches must be of one type, and numbers get the one that holds them all.

        squares = interop.from_iterable(n * n for n in range(5))
    """
    remaining = iter(items)
    pieces = []
    for first in remaining:
        if is_number(first):
            pieces.append(_of_numbers([first, *remaining]))
        else:  # A copy, since a loader may use a batch's memory again.
            pieces.append(np.array(as_array(first), ndmin=1))
    if dtype is not None:
        pieces = [converted(piece, dtype_named(dtype)) for piece in pieces]
    for number, piece in enumerate(pieces):
        if (piece.dtype, piece.shape[1:]) != (pieces[0].dtype, pieces[0].shape[1:]):
            raise InteropError(
                f"batch {number} is {signature(piece)}, unlike the first, {signature(pieces[0])}; "
                "only the first axis may differ"
            )
    return np.concatenate(pieces) if pieces else np.empty(0, dtype_named(dtype or "float64"))


def _of_numbers(numbers: list[Any]) -> Array:
    for index, item in enumerate(numbers):
        if not is_number(item):
            raise InteropError(f"expected a number as item {index}, found {item!r:.40}")
    array = np.array(numbers)
    if array.dtype.kind in "biu":
        return array
    if all(isinstance(item, Integral) and 0 <= int(item) < 2**64 for item in numbers):
        return np.array(numbers, np.uint64)
    for index, (item, held) in enumerate(zip(numbers, array.tolist(), strict=True)):
        if isinstance(item, Integral) and (int(item) != held or array.dtype == object):
            raise InteropError(f"item {index} is {item}, and no type holds it with the others")
    return as_array(array)
