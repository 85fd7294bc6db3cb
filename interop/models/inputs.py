"""A reader's `input_shape` option: the sizes after the batch axis."""

from collections.abc import Sequence
from typing import Any

from interop.models.limits import require_inputs
from interop.models.refusals import require
from interop.models.values import Size


def input_shapes(given: Sequence[Any] | None, count: int) -> list[tuple[int, ...] | None]:
    """From one shape, or one for each input, to one for each input."""
    require_inputs(count)
    if given is None:
        return [None] * count
    shapes = [each for each in given if isinstance(each, Sequence)] or [given]
    require(
        len(shapes) == count,
        f"expected an input shape for each of {count} inputs, found {len(shapes)}",
    )
    return [tuple(shape) for shape in shapes]


def pinned(declared: Sequence[Size | None], given: Sequence[int] | None) -> Sequence[Size | None]:
    """An input's whole shape, with the free sizes after the batch axis taken from `given`."""
    if given is None:
        return declared
    own = declared[1:]
    require(
        len(given) == len(own)
        and all(a == b or not isinstance(a, int) for a, b in zip(own, given, strict=True)),
        f"the input shape {list(given)} contradicts its own, {list(own)} after the batch axis",
    )
    return (*declared[:1], *given)
