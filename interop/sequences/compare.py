"""Sequences are equal if a trainer would get the same tensors from them. None is padded to tell."""

from collections.abc import Mapping

import numpy as np

from interop.sequences.padding import Padded, filled
from interop.tensors.causes import cause_in_each_value
from interop.tensors.compare import TensorDifference, compare_pair, paired
from interop.tensors.dtypes import Array, signature
from interop.tensors.values import Differences, Tolerance, differences

Side = Mapping[str, Padded | Array]
"""`Sequences.unpadded()`, or plain tensors."""

_SMALL = 1 << 20


def compare(a: Side, b: Side, atol: float = 0, rtol: float = 0) -> list[TensorDifference]:
    """The report for the padded tensors."""
    tolerance = Tolerance(atol, rtol)
    pairs = paired(without_implied_masks(a, b), without_implied_masks(b, a))
    found = (_compare(*pair, tolerance) for pair in pairs)
    return [each for each in found if each.a != each.b or each.values]


def without_implied_masks(own: Side, other: Side) -> Side:
    """An absent mask equals one of all ones."""
    return {name: x for name, x in own.items() if name in other or not is_implied(name, x)}


def is_implied(name: str, tensor: Padded | Array) -> bool:
    if "_masks_" not in name:
        return False
    if isinstance(tensor, Padded):
        return tensor.placement.is_full and is_implied(name, tensor.steps)
    return bool((tensor == 1).all())


def _compare(
    name: str, a: Padded | Array | None, b: Padded | Array | None, tolerance: Tolerance
) -> TensorDifference:
    ours, theirs = (None if x is None else signature(x) for x in (a, b))
    found = TensorDifference(name, ours, theirs)
    if a is None or b is None or a.size != b.size:
        return found
    held = sum(x.steps.size if isinstance(x, Padded) else x.size for x in (a, b))
    if isinstance(a, Padded) and isinstance(b, Padded) and a.shape == b.shape:
        left, right, places = _side_by_side(a, b)
        if not (values := differences(left, right, tolerance)):
            return found
        found.values = _located(values, left, right, places, a, tolerance)
        found.cause = cause_in_each_value(left, right)
    if a.size <= max(held, _SMALL):  # So little padding that every cause can be tried.
        return compare_pair(name, filled(a), filled(b), tolerance)
    return found


def _side_by_side(a: Padded, b: Padded) -> tuple[Array, Array, Array]:
    """The steps that either has, and their places. Everywhere else, both hold zeros."""
    own = a.placement.places, b.placement.places
    if np.array_equal(*own):
        return a.steps, b.steps, own[0]
    places = np.union1d(*own)
    left, right = (np.zeros((len(places), x.steps.shape[1]), x.dtype) for x in (a, b))
    left[np.searchsorted(places, own[0])], right[np.searchsorted(places, own[1])] = a.steps, b.steps
    return left, right, places


def _located(
    found: Differences, a: Array, b: Array, places: Array, padded: Padded, tolerance: Tolerance
) -> Differences:
    """With the size and the first index of the padded tensor, in which time is the last axis."""
    time = padded.placement.time
    row = int(places[found.index[0]]) // time
    steps = slice(*np.searchsorted(places, [row * time, (row + 1) * time]))
    first = differences(a[steps].T, b[steps].T, tolerance)
    assert first, "this sequence has the first difference"
    value, step = first.index[0], int(places[steps][first.index[1]]) % time
    found.index = [row, value, step] if len(padded.shape) == 3 else [row, step]
    found.size, found.a, found.b = padded.size, first.a, first.b
    return found
