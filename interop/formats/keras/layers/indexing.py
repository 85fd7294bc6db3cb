"""The operations of `keras.ops` that only move values."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from interop.formats.keras.layers.operands import alike
from interop.formats.keras.layers.recurrent import flipped
from interop.formats.keras.layers.shaping import END, resize, sizes_of
from interop.formats.keras.step import Step, listed, shown
from interop.models.limits import MAX_LAYERS
from interop.models.refusals import require
from interop.models.values import Value, quotient

_WHOLE = {"start": None, "stop": None, "step": None}


def get_item(step: Step, x: Value, key: Any) -> Value:
    """In the JSON a slice is a dict, and a tuple of keys is a list."""
    keys = listed(key)
    spare = x.rank - sum(not (each is None or _is_ellipsis(each)) for each in keys)
    keys = [k for each in keys for k in ([_WHOLE] * spare if _is_ellipsis(each) else [each])]
    picks = [each for each in keys if each is not None and not isinstance(each, dict)]
    is_plain = all(
        type(each) is int or (isinstance(each, Value) and not each.rank) for each in picks
    )
    require(is_plain or len(picks) == 1, "indexing by several arrays is not supported")
    axis, y = 0, x
    for each in keys:
        if each is None:
            y, axis = step.op("Unsqueeze", y, [axis]), axis + 1
        elif isinstance(each, dict):
            y, axis = _sliced(step, y, axis, **each), axis + 1
        else:
            [indices] = alike(step, each)
            require("int" in indices.dtype, f"indexing by {indices.dtype} is not supported")
            y, axis = (
                step.op("Gather", y, step.cast(indices, "int64"), axis=axis),
                axis + indices.rank,
            )
    return step.copy(x) if y is x else y


def _is_ellipsis(key: Any) -> bool:
    return isinstance(key, dict) and key.get("class_name") == "__ellipsis__"


def _sliced(call: Step, x: Value, axis: int, /, start: Any, stop: Any, step: Any) -> Value:
    if start is stop is None and step in (None, 1):
        return x
    first, last = (-1, -END) if (step or 1) < 0 else (0, END)
    bounds = (first if start is None else start, last if stop is None else stop, axis, step or 1)
    return call.op("Slice", x, *(sizes_of(call, [each]) for each in bounds))


def sliced(step: Step, x: Value, start_indices: Any, shape: list[int]) -> Value:
    stops = [END if n == -1 else at + n for at, n in zip(start_indices, shape, strict=True)]
    return step.end("Slice", x, sizes_of(step, start_indices), sizes_of(step, stops))


def reshape(step: Step, x: Value, newshape: Any) -> Value:
    """A -1 that can only be the batch is written as 0, so that every target sees it."""
    if isinstance(newshape, list) and newshape[:1] == [-1] and x.rank:
        is_known = all(type(size) is int and size > 0 for size in newshape[1:])
        if is_known and quotient(x.shape, newshape[1:]) == x.shape[0]:
            newshape = [0, *newshape[1:]]
    sizes = newshape if isinstance(newshape, Value) else listed(newshape)
    return step.end("Reshape", x, sizes_of(step, sizes))


def transpose(step: Step, x: Value, axes: Any = None) -> Value:
    order = reversed(range(x.rank)) if axes is None else map(x.axis, axes)
    return step.end("Transpose", x, perm=list(order))


def swap_axes(step: Step, x: Value, axis1: int, axis2: int) -> Value:
    order = list(range(x.rank))
    order[axis1], order[axis2] = order[axis2], order[axis1]
    return transpose(step, x, order)


def move_axis(step: Step, x: Value, source: Any, destination: Any) -> Value:
    marked = np.broadcast_to(0, [2 + axis for axis in range(x.rank)][:12])
    return transpose(step, x, [size - 2 for size in np.moveaxis(marked, source, destination).shape])


def expand_dims(step: Step, x: Value, axis: Any) -> Value:
    return step.end("Unsqueeze", x, listed(axis))


def squeeze(step: Step, x: Value, axis: Any = None) -> Value:
    ones = [at for at, size in enumerate(x.shape) if size == 1]
    return step.end("Squeeze", x, ones if axis is None else listed(axis))


def concatenate(step: Step, xs: Any, axis: int = 0) -> Value:
    return step.end("Concat", *alike(step, *listed(xs)), axis=axis)


def stack(step: Step, x: Any, axis: int = 0) -> Value:
    parts = [step.op("Unsqueeze", each, [axis]) for each in alike(step, *listed(x))]
    return step.end("Concat", *parts, axis=axis)


def split(step: Step, x: Value, indices_or_sections: Any, axis: int = 0) -> list[Value]:
    if isinstance(cuts := indices_or_sections, list):
        edges = pairwise([0, *cuts, END])
        return [step.op("Slice", x, [start], [stop], [axis]) for start, stop in edges]
    require(0 < cuts <= MAX_LAYERS, f"expected from 1 to {MAX_LAYERS:,} parts, found {shown(cuts)}")
    return split_by_sizes(step, x, [x.size(axis) // cuts] * cuts, axis)


def split_by_sizes(
    step: Step, x: Value, num_or_size_splits: Any, axis: int = 0, num: Any = None
) -> list[Value]:
    if not isinstance(sizes := num_or_size_splits, list):
        return split(step, x, sizes, axis)
    sizes = [x.size(axis) - sum(sizes) - 1 if size == -1 else size for size in sizes]
    return list(step.builder.op_all(step.name, "Split", len(sizes), x, sizes, axis=axis))


def unstack(step: Step, x: Value, num: Any = None, axis: int = 0) -> list[Value]:
    return [step.op("Squeeze", each, [axis]) for each in split(step, x, x.size(axis), axis)]


def take(step: Step, x: Any, indices: Any, axis: int | None = None) -> Value:
    [x], [indices] = alike(step, x), alike(step, indices)
    x = step.op("Reshape", x, [-1]) if axis is None else x
    return step.end("Gather", x, step.cast(indices, "int64"), axis=axis or 0)


def take_along_axis(step: Step, x: Value, indices: Any, axis: int) -> Value:
    [indices] = alike(step, indices)
    others = [
        1 if at == x.axis(axis) else step.op("Shape", x, start=at, end=at + 1)
        for at in range(x.rank)
    ]
    indices = step.op("Expand", step.cast(indices, "int64"), sizes_of(step, others))
    return step.end("GatherElements", x, indices, axis=axis)


def tile(step: Step, x: Any, repeats: Any) -> Value:
    [x] = alike(step, x)
    if not isinstance(repeats, Value):
        repeats = [1] * (x.rank - len(listed(repeats))) + listed(repeats)
        if len(repeats) > x.rank:
            x = step.op("Unsqueeze", x, list(range(len(repeats) - x.rank)))
    return step.end("Tile", x, sizes_of(step, repeats))


def repeat(step: Step, x: Value, repeats: int, axis: int) -> Value:
    require(type(repeats) is int, f"repeats={shown(repeats)} is not supported")
    axis = x.axis(axis)
    copies = [repeats if at == axis + 1 else 1 for at in range(x.rank + 1)]
    y = step.op("Tile", step.op("Unsqueeze", x, [axis + 1]), sizes_of(step, copies))
    after = [step.op("Shape", x, start=axis + 1)] if axis + 1 < x.rank else []
    return step.end("Reshape", y, sizes_of(step, [*[0] * axis, -1, *after]))


def broadcast_to(step: Step, x: Any, shape: Any) -> Value:
    return step.end("Expand", *alike(step, x), sizes_of(step, shape))


def flip(step: Step, x: Value, axis: Any = None) -> Value:
    return flipped(step, x, list(range(x.rank)) if axis is None else listed(axis))


def roll(step: Step, x: Value, shift: Any, axis: Any) -> Value:
    for amount, along in zip(listed(shift), listed(axis), strict=True):
        if cut := -amount % x.size(along):
            x = step.op("Concat", *reversed(split(step, x, [cut], along)), axis=along)
    return x


def pad(
    step: Step, x: Value, pad_width: Any, mode: str = "constant", constant_values: Any = None
) -> Value:
    require(mode.lower() in ("constant", "reflect"), f"mode={shown(mode)} is not supported")
    sides = np.broadcast_to(pad_width, (x.rank, 2))
    fill = [constant_values] if constant_values else []
    return step.end("Pad", x, sizes_of(step, sides.T.ravel().tolist()), *fill, mode=mode.lower())


def _triangle(upper: int) -> Callable[..., Value]:
    return lambda step, x, k=0: step.end("Trilu", x, k, upper=upper)


RULES: dict[str, Callable[..., Any]] = {
    "GetItem": get_item,
    "Slice": sliced,
    "Reshape": reshape,
    "Ravel": lambda step, x: reshape(step, x, [-1]),
    "Transpose": transpose,
    "Swapaxes": swap_axes,
    "Moveaxis": move_axis,
    "ExpandDims": expand_dims,
    "Squeeze": squeeze,
    "Concatenate": concatenate,
    "Hstack": lambda step, xs: concatenate(step, xs, min(xs[0].rank - 1, 1)),
    "Stack": stack,
    "Split": split,
    "Unstack": unstack,
    "Take": take,
    "TakeAlongAxis": take_along_axis,
    "Tile": tile,
    "Repeat": repeat,
    "BroadcastTo": broadcast_to,
    "Flip": flip,
    "Roll": roll,
    "Pad": pad,
    "Tril": _triangle(0),
    "Triu": _triangle(1),
    "Resize": resize,
}
