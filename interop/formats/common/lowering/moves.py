"""Operators that change shapes, cut and join. What they do to sizes is followed as numbers."""

import math
from typing import Any

import numpy as np

from interop.formats.common.lowering.context import Lowering, Rule, computed_as, is_float
from interop.formats.common.lowering.terms import Count, Tensor, Whole, joined, larger, smaller
from interop.formats.common.lowering.windows import padded
from interop.models.graph import Node
from interop.models.layers.base import given, optional
from interop.models.refusals import require
from interop.models.values import is_fixed

END = 2**63 - 1
"""Of a slice that goes as far as there are values."""


def _shape(low: Lowering, node: Node) -> Tensor:
    options = node.layer.options
    low.follow(sizes := low.sizes(node.input)[options["start"] : options.get("end")])
    return Tensor("sizes", tuple(sizes), low.device)


def _size(low: Lowering, node: Node) -> Tensor:
    low.follow(count := math.prod(low.sizes(node.input)))
    return low.scalar(count, "int64")


def _unchanged(low: Lowering, node: Node) -> Tensor:
    """The input, of a node that keeps the values in their order."""
    if (numbers := low.followed(node.input)) is not None:
        low.follow(numbers)
    return low.input()


def _linked(low: Lowering, node: Node, reshaped: Tensor) -> Tensor:
    """By a module, where a chain needs one and only the first axis is free."""
    rest = node.output.shape[1:]
    if node.output.rank and is_fixed(rest) and 0 not in rest:
        return low.apply("Reshape", low.input(), rest, otherwise=reshaped)
    return reshaped


def _reshape(low: Lowering, node: Node) -> Tensor:
    x, shape = _unchanged(low, node), node.output.shape
    free = [size for size in shape if isinstance(size, str)]
    if len(free) <= 1 and 0 not in shape:
        sizes: list[Whole] = [size if isinstance(size, int) else -1 for size in shape]
        return _linked(low, node, x.reshape(*sizes))
    sizes, own = low.numbers(1), low.sizes(node.input)
    is_unseen = low.followed(given(node.inputs, 1)) is None
    for at, size in enumerate(sizes):
        copies = at < len(own) and not node.layer.options["allowzero"]
        if shape[at] in node.input.shape:
            sizes[at] = own[node.input.shape.index(shape[at])]
        elif (known := low.known(shape[at])) is not None:
            sizes[at] = known
        elif copies and (size == 0 or is_unseen):  # ONNX's 0 is the input's size.
            sizes[at] = size + own[at] * (1 - smaller(size * size, 1))
    return x.reshape(*sizes)


def _flatten(low: Lowering, node: Node) -> Tensor:
    x, axis, rank = _unchanged(low, node), node.layer.options["axis"], node.input.rank
    if axis == 1 == rank:
        return _linked(low, node, x.then("unsqueeze", 1))
    if axis == 1:
        return low.apply("Flatten", x, otherwise=x.then("flatten", 1, -1))
    sizes: list[Any] = low.sizes(node.input)
    return x.reshape(math.prod(sizes[:axis]), math.prod(sizes[axis:]))


def _squeeze(low: Lowering, node: Node) -> Tensor:
    x, ones = _unchanged(low, node), [at for at, n in enumerate(node.input.shape) if n == 1]
    for axis in sorted({*map(node.input.axis, np.ravel(node.constant(1, ones)).tolist())})[::-1]:
        x = x.then("squeeze", axis)
    return _linked(low, node, x)


def _unsqueeze(low: Lowering, node: Node) -> Tensor:
    x = _unchanged(low, node)
    for axis in sorted(map(node.output.axis, np.ravel(node.constant(1)).tolist())):
        x = x.then("unsqueeze", axis)
    return _linked(low, node, x)


def _transpose(low: Lowering, node: Node) -> Tensor:
    x, axes = low.input(), tuple(node.layer.options["perm"])
    return low.apply("Permute", x, axes, otherwise=x.permute(*axes))


def _concat(low: Lowering, node: Node) -> Tensor:
    axis, values = node.layer.options["axis"], [x for x in node.inputs if x]
    parts: list[Any] = list(map(low.followed, values))
    if all(part is not None for part in parts):
        low.follow(np.concatenate(parts, axis))
    return joined(list(map(low.tensor, values)), axis)


def _split(low: Lowering, node: Node) -> list[Tensor]:
    axis, count = node.layer.options["axis"], len(node.outputs)
    if optional(node.inputs, 1):
        lengths = low.numbers(1)
    else:
        whole = low.size(node.input, axis)
        each = low.count("length", (whole + (count - 1)) // count)
        lengths = [*[each] * (count - 1), whole - each * (count - 1)]
    starts: list[Whole] = [0]
    for length in lengths[:-1]:
        starts.append(low.count("start", starts[-1] + length))
    return [low.input().then("narrow", axis, *part) for part in zip(starts, lengths, strict=True)]


def _slice(low: Lowering, node: Node) -> Tensor:
    """libtorch has no negative steps, so those go forwards through a flipped copy."""
    x, numbers, starts = low.input(), low.followed(node.input), low.numbers(1)
    axes = map(node.input.axis, node.constant(3, range(len(starts))))
    steps = node.constant(4, [1] * len(starts))
    for axis, start, end, step in zip(axes, starts, low.numbers(2), steps, strict=True):
        require(step, "its step is 0")
        if step < 0:
            x, numbers = x.then("flip", (axis,)), None
            if not (isinstance(start, int) and start >= -1):
                start = larger(start, -low.size(node.input, axis))
            start, end = -1 - start, -1 - end
        start, end, step = (_within(each) for each in (start, end, abs(step)))
        if numbers is not None and is_fixed([start, end]):  # type: ignore[list-item]
            numbers = numbers[(slice(None),) * axis + (slice(start, end, step),)]
        else:
            numbers = None
        if (start, end, step) != (0, END, 1):
            x = x.then("slice", axis, start, end, min(step, 2**31 - 1))  # type: ignore[type-var]
    if numbers is not None:
        low.follow(numbers)
    return x


def _within(place: Whole) -> Whole:
    """Exporters have several numbers for "the end", and libtorch overflows on some."""
    if isinstance(place, Count):
        return place
    return END if place >= 2**31 - 1 else 0 if place <= 1 - 2**31 else place


def _expand(low: Lowering, node: Node) -> Tensor:
    """In ONNX the shape broadcasts too."""
    rank, sizes = node.output.rank, []
    own, wanted = ([1] * (rank - len(s)) + s for s in (low.sizes(node.input), low.numbers(1)))
    for size, ours, theirs in zip(node.output.shape, own, wanted, strict=True):
        if (known := low.known(size)) is None:
            known = ours if theirs == 1 else theirs if ours == 1 else larger(ours, theirs)
        sizes.append(known)
    return low.input().then("expand", tuple(sizes)) if sizes else low.input()


def _tile(low: Lowering, node: Node) -> Tensor:
    return low.input().then("repeat", tuple(low.numbers(1))) if node.input.rank else low.input()


def _pad(low: Lowering, node: Node) -> Tensor:
    x, mode, amounts = node.input, node.layer.options["mode"], low.numbers(1)
    axes = list(map(x.axis, node.constant(3, range(x.rank))))
    sides = dict(zip(axes, zip(amounts, amounts[len(axes) :], strict=False), strict=True))
    sides = {axis: side for axis, side in sides.items() if side != (0, 0)}
    if mode != "constant":
        y = low.input()
        for axis, (before, after) in sides.items():
            y = y.then("index_select", axis, _beyond(low, mode, low.size(x, axis), before, after))
        return y
    last = [sides.get(axis, (0, 0)) for axis in range(min(sides, default=x.rank), x.rank)]
    value = optional(node.inputs, 2)
    fill = low.operand(value) if value else 0
    if not isinstance(fill, Tensor):
        return padded(low.input(), last, fill)  # type: ignore[arg-type]
    inside = padded(low.full(low.sizes(x), True, "bool"), last)
    return Tensor("where", inside, padded(low.input(), last), fill)


def _beyond(low: Lowering, mode: str, size: Whole, before: Whole, after: Whole) -> Tensor:
    """The place that each cell of a padded axis copies. libtorch pads so only some axes."""
    require(mode in ("edge", "reflect", "wrap"), f"mode={mode!r} is not supported")
    cut = larger(-before, 0)
    kept = low.count("size", size - cut - larger(-after, 0))
    places = low.arange(size + before + after) - larger(before, 0)
    if mode == "edge":
        return places.clamp(0, kept - 1) + cut
    if mode == "wrap":
        return places.combine("remainder", kept) + cut
    folded = (places + (kept - 1)).combine("remainder", larger(2 * (kept - 1), 1))
    return (folded - (kept - 1)).then("abs") + cut


def _depth_to_space(low: Lowering, node: Node) -> Tensor:
    (n, c, h, w), side = low.sizes(node.input), node.layer.options["blocksize"]
    c //= side * side
    if node.layer.options["mode"] == "DCR":
        blocks = low.input().reshape(n, side, side, c, h, w).permute(0, 3, 4, 1, 5, 2)
    else:
        blocks = low.input().reshape(n, c, side, side, h, w).permute(0, 1, 4, 2, 5, 3)
    return blocks.reshape(n, c, h * side, w * side)


def _space_to_depth(low: Lowering, node: Node) -> Tensor:
    (n, c, h, w), side = low.sizes(node.input), node.layer.options["blocksize"]
    blocks = low.input().reshape(n, c, h // side, side, w // side, side)
    return blocks.permute(0, 3, 5, 1, 2, 4).then("flatten", 1, 3)


def _triangle(low: Lowering, node: Node) -> Tensor:
    [diagonal] = low.numbers(1) if optional(node.inputs, 1) else [0]
    return low.input().then("triu" if node.layer.options["upper"] else "tril", diagonal)


def _range(low: Lowering, node: Node) -> Tensor:
    start, limit, step = (low.operand(given(node.inputs, at)) for at in range(3))
    dtype = computed_as(node.input)
    if step == 1 and not is_float(node.input):
        [first], [last] = low.numbers(0), low.numbers(1)
        count = last - first
        is_size = isinstance(count, Count) and count.name == "size"
        return low.arange(count if is_size else larger(count, 0), dtype) + first
    span = low.input(1) if isinstance(limit, Tensor) else low.scalar(limit, dtype)
    steps = ((span - start).cast("float64") / step).then("ceil")
    return low.arange(larger(low.item(steps), 0), dtype) * step + start


OPERATORS: dict[str, Rule] = {
    "Concat": _concat,
    "DepthToSpace": _depth_to_space,
    "Expand": _expand,
    "Flatten": _flatten,
    "Identity": _unchanged,
    "Pad": _pad,
    "Range": _range,
    "Reshape": _reshape,
    "Shape": _shape,
    "Size": _size,
    "Slice": _slice,
    "SpaceToDepth": _space_to_depth,
    "Split": _split,
    "Squeeze": _squeeze,
    "Tile": _tile,
    "Transpose": _transpose,
    "Trilu": _triangle,
    "Unsqueeze": _unsqueeze,
}
