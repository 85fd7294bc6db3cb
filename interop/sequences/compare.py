"""Sequences are equal if a trainer would get the same tensors from them."""

from interop.sequences.dataset import Sequences
from interop.tensors import compare as tensors
from interop.tensors.dtypes import Tensors


def compare(
    a: Sequences, b: Sequences, atol: float = 0, rtol: float = 0
) -> list[tensors.TensorDifference]:
    return tensors.compare(*without_implied_masks(a.to_tensors(), b.to_tensors()), atol, rtol)


def without_implied_masks(a: Tensors, b: Tensors) -> tuple[Tensors, Tensors]:
    """An absent mask equals one of all ones."""
    return _without_ones(a, b), _without_ones(b, a)


def _without_ones(own: Tensors, other: Tensors) -> Tensors:
    return {
        name: array
        for name, array in own.items()
        if name in other or "_masks_" not in name or (array != 1).any()
    }
