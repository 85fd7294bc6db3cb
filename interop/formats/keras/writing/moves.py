"""The operators that move values, and those that work with sizes."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from interop.formats.keras.writing.draft import FIX_SIZES, Draft, Held, natural
from interop.formats.keras.writing.functional import Tensor
from interop.formats.keras.writing.layers import is_dense
from interop.models.builder import Builder
from interop.models.graph import Node
from interop.models.layers import Activation, Dropout, Linear
from interop.models.layers.base import given
from interop.models.refusals import require
from interop.models.values import Shape, Size, Value, Weight, factors, is_fixed

_FAR = 1 << 31
"""A slice that stops beyond this goes to the end."""


def transpose(d: Draft, node: Node) -> Held:
    axes = d.axes(node.input)
    return Held(d.tensor(node.input, axes), tuple(map(node.layer.options["perm"].index, axes)))


def _in_order(d: Draft, x: Value) -> Tensor:
    """With its values in their own order, though axes of size 1 may lie anywhere but first."""
    axes = d.axes(x)
    moved = [axis for axis in axes if x.shape[axis] != 1]
    return d.tensor(x, axes if moved == sorted(moved) and axes[:1] == (0,) else None)


def reshape(d: Draft, node: Node) -> Tensor:
    return _reshaped(d, _in_order(d, node.input), node.input.shape, node.output.shape)


def _reshaped(d: Draft, x: Tensor, old: Shape, new: Sequence[Size]) -> Tensor:
    """The layer keeps the first size, and both it and the operation can work out one other."""
    keeps_first = len(new) > 1 and old[:1] == (new[0],) and not is_fixed(old[:1])
    sizes = [size if isinstance(size, int) else -1 for size in new[keeps_first:]]
    require(sizes.count(-1) < 2, f"Keras cannot reshape to so many free sizes; {FIX_SIZES}")
    if keeps_first:
        return d.layer("Reshape", x, target_shape=sizes)
    return d.op("Reshape", x, newshape=sizes)


def flatten(d: Draft, node: Node) -> Tensor:
    """If only Dense layers see its order, their rows move instead of the values."""
    x, y, axes = node.input, node.output, d.axes(node.input)
    if node.layer.options["axis"] != 1 or x.rank < 2:
        return reshape(d, node)
    if axes[0] or not is_fixed(x.shape[1:]) or not _only_feeds_dense(d, y):
        return d.layer("Flatten", _in_order(d, x), data_format="channels_last")
    places = np.arange(y.size(1)).reshape(1, *map(int, x.shape[1:]))
    d.columns[y] = places.transpose(axes).ravel()
    return d.layer("Flatten", d.tensor(x, axes), data_format="channels_last")


def _only_feeds_dense(d: Draft, x: Value) -> bool:
    pending = list(d.model.takers[x])
    while pending:
        node = pending.pop()
        if node and isinstance(node.layer, Activation | Dropout):
            pending += d.model.takers[node.output]
        elif not (node and _is_lone_dense(d, node)):
            return False
    return True


def _is_lone_dense(d: Draft, node: Node) -> bool:
    is_one = isinstance(node.layer, Linear) and is_dense(d, node)
    return is_one and len(d.model.takers[node.stored["weight"]]) == 1


def squeeze(d: Draft, node: Node) -> Tensor:
    x, ones = d.tensor(node.input), [at for at, size in enumerate(node.input.shape) if size == 1]
    for axis in sorted(map(node.input.axis, node.constant(1, ones)), reverse=True):
        x = d.op("Squeeze", x, axis=axis)
    return x


def unsqueeze(d: Draft, node: Node) -> Tensor:
    x = d.tensor(node.input)
    for axis in sorted(map(node.output.axis, np.ravel(node.constant(1)).tolist())):
        x = d.op("ExpandDims", x, axis=axis)
    return x


def concat(d: Draft, node: Node) -> Held:
    axes = d.axes(next(iter(node.sources), node.input))
    xs, axis = [d.tensor(x, axes) for x in node.inputs if x], axes.index(node.layer.options["axis"])
    if len(xs) == 1:
        return Held(xs[0], axes)
    if axis and len({x.shape[axes[0]] for x in node.inputs if x}) == 1:
        return Held(d.layer("Concatenate", xs, axis=-1 if axis == len(axes) - 1 else axis), axes)
    return Held(d.op("Concatenate", xs, axis=axis), axes)


def _cut(d: Draft, x: Value, cuts: dict[int, slice]) -> Held:
    """PyTorch takes no negative steps, so those axes are turned round first."""
    axes = d.axes(x)
    tensor, key = d.tensor(x, axes), [cuts.get(axis, slice(None)) for axis in axes]
    for at, cut in enumerate(key):
        if (cut.step or 1) < 0:
            tensor = d.op("Flip", tensor, axis=at)
            key[at] = slice(-1 - cut.start, -1 - cut.stop, -cut.step)
    key = [
        slice(max(c.start or 0, -_FAR), None if (c.stop or 0) >= _FAR - 1 else c.stop, c.step)
        for c in key
    ]
    return Held(d.op("GetItem", tensor, tuple(key)), axes)


def sliced(d: Draft, node: Node) -> Held | Tensor:
    starts, stops = d.sizes(node.inputs[1]), d.sizes(node.inputs[2])
    axes = [*map(node.input.axis, node.constant(3, range(len(starts))))]
    bounds = list(zip(starts, stops, node.constant(4, [1] * len(starts)), strict=True))
    if is_fixed([*starts, *stops]):
        return _cut(d, node.input, {a: slice(*b) for a, b in zip(axes, bounds, strict=True)})
    x = d.tensor(node.input)
    for axis, (start, stop, step) in zip(axes, bounds, strict=True):
        require((start, step) == (0, 1), f"Keras cannot compute its bounds; {FIX_SIZES}")
        if stop != node.input.shape[axis]:
            x = d.op("Take", x, _counted(d, stop), axis=axis)
    return x


def split(d: Draft, node: Node) -> list[Held]:
    axis = node.layer.options["axis"]
    edges = pairwise([0, *accumulate(y.size(axis) for y in node.outputs)])
    return [_cut(d, node.input, {axis: slice(*each)}) for each in edges]


def gather(d: Draft, node: Node) -> Tensor:
    x, indices, axis = d.tensor(node.input), given(node.inputs, 1), node.layer.options["axis"]
    if isinstance(indices, Weight) and not indices.rank:
        return d.op("GetItem", x, (*[slice(None)] * axis, indices.values.item()))
    return d.op("Take", x, d.tensor(indices), axis=axis)


def gather_elements(d: Draft, node: Node) -> Tensor:
    indices, axis = given(node.inputs, 1), node.layer.options["axis"]
    pairs = enumerate(zip(node.input.shape, indices.shape, strict=True))
    cuts = {at: slice(0, b) for at, (a, b) in pairs if at != axis and a != b and isinstance(b, int)}
    x = d.tensor(node.input)
    if cuts:
        x = d.op("GetItem", x, tuple(cuts.get(at, slice(None)) for at in natural(indices)))
    return d.op("TakeAlongAxis", x, d.tensor(indices), axis=axis)


def pad(d: Draft, node: Node) -> Held:
    x, mode, axes = node.input, node.layer.options["mode"], d.axes(node.input)
    require(mode in ("constant", "reflect"), f"Keras has no padding in the mode {mode!r}")
    padded = map(x.axis, node.constant(3, natural(x)))
    given_sides = dict(zip(padded, np.reshape(node.constant(1), (2, -1)).T.tolist(), strict=True))
    sides = [given_sides.get(axis, [0, 0]) for axis in axes]
    y = d.op("Pad", d.tensor(x, axes), pad_width=np.maximum(sides, 0).tolist(), mode=mode)
    if mode == "constant":
        y.call.options["constant_values"] = np.ravel(node.constant(2, 0)).tolist()[0]
    if np.min(sides) < 0:
        y = d.op("GetItem", y, tuple(slice(max(-a, 0), min(b, 0) or None) for a, b in sides))
    return Held(y, axes)


def _counted(d: Draft, size: Size) -> Any:
    """0, 1, 2 and so on."""
    if isinstance(size, int):
        return np.arange(size, dtype=np.int32)
    return d.op("Subtract", d.op("Cumsum", d.op("Add", d.zeros(size), 1), axis=0), 1)


def _spread(d: Draft, x: Tensor, old: Shape, new: Sequence[Size]) -> Tensor:
    """Broadcast. A free size comes from adding zeros."""
    for _ in range(len(new) - len(old)):
        x, old = d.op("ExpandDims", x, axis=0), (1, *old)
    grown = {at: size for at, size in enumerate(new) if old[at] == 1 != size}
    repeats = [size if at in grown and isinstance(size, int) else 1 for at, size in enumerate(new)]
    x = d.op("Tile", x, repeats=repeats) if math.prod(repeats) > 1 else x
    for at, size in grown.items():
        if isinstance(size, str):
            x = d.op("Take", x, d.zeros(size), axis=at)
    return x


def expand(d: Draft, node: Node) -> Tensor:
    x, y = node.input, node.output
    return _spread(d, d.tensor(x), x.shape, y.shape)


def tile(d: Draft, node: Node) -> Tensor:
    x, repeats = node.input, d.sizes(node.inputs[1])
    require(
        all(isinstance(r, int) or n == 1 for r, n in zip(repeats, x.shape, strict=True)),
        f"Keras cannot compute its repeats; {FIX_SIZES}",
    )
    y = d.op("Tile", d.tensor(x), repeats=[r if isinstance(r, int) else 1 for r in repeats])
    shape = tuple(
        1 if isinstance(r, str) else n for r, n in zip(repeats, node.output.shape, strict=True)
    )
    return _spread(d, y, shape, node.output.shape)


def _count(d: Draft, size: Size) -> Tensor:
    """A size as a tensor."""
    number, free = factors([size])
    count = d.tensor(Builder().constant(number, "int32"))
    for name in free.elements():
        count = d.op("Multiply", count, d.op("Sum", d.op("Add", d.zeros(name), 1)))
    return count


def shape(d: Draft, node: Node) -> Tensor:
    sizes = d.sizes(node.output)
    return d.op("Cast", d.op("Stack", [_count(d, size) for size in sizes]), dtype="int64")


def ranged(d: Draft, node: Node) -> Tensor:
    start, stop, step = (d.sizes(x)[0] for x in node.inputs)
    require((start, step) == (0, 1), f"Keras cannot compute its bounds; {FIX_SIZES}")
    return d.op("Cast", _counted(d, stop), dtype=node.output.dtype)


def trilu(d: Draft, node: Node) -> Tensor:
    kind = "Triu" if node.layer.options["upper"] else "Tril"
    return d.op(kind, d.tensor(node.input), k=np.ravel(node.constant(1, 0)).tolist()[0])


def blocks(d: Draft, node: Node) -> Tensor:
    """DepthToSpace and SpaceToDepth."""
    x, b = node.input, node.layer.options["blocksize"]
    n, c, h, w = x.shape[0], *map(x.size, (1, 2, 3))
    if node.layer.kind == "SpaceToDepth":
        parts, order = (n, c, h // b, b, w // b, b), (0, 3, 5, 1, 2, 4)
    elif node.layer.options["mode"] == "DCR":
        parts, order = (n, b, b, c // b**2, h, w), (0, 3, 4, 1, 5, 2)
    else:
        parts, order = (n, c // b**2, b, b, h, w), (0, 1, 4, 2, 5, 3)
    y = d.op("Transpose", _reshaped(d, d.tensor(x), x.shape, parts), axes=order)
    return _reshaped(d, y, x.shape, node.output.shape)


def resize(d: Draft, node: Node) -> Held | Tensor:
    x, y, options = node.input, node.output, node.layer.options
    scales = dict(
        zip(map(x.axis, options.get("axes", natural(x))), node.constant(2, []), strict=False)
    )
    steps = [
        scales.get(at)
        or (1 if a == b else b / a if isinstance(a, int) and isinstance(b, int) else 0)
        for at, (a, b) in enumerate(zip(x.shape, y.shape, strict=True))
    ]
    manner = options["mode"], options["coordinate_transformation_mode"]
    still = [at for at in d.axes(x) if at and steps[at] == 1]
    axes = (0, *(at for at in range(1, x.rank) if [at] != still[-1:]), *still[-1:])
    is_image = bool(still) and steps[0] == 1
    is_whole = is_image and all(step >= 1 and step % 1 == 0 for step in steps)
    is_nearest = manner == ("nearest", "asymmetric") and options["nearest_mode"] == "floor"
    is_bilinear = manner == ("linear", "half_pixel") and x.rank == 4 and not options["antialias"]
    size = [int(steps[at]) for at in axes[1:-1]]
    own: dict[str, Any] = {"data_format": "channels_last"}
    if is_whole and x.rank == 3 and is_nearest:
        return Held(d.layer("UpSampling1D", d.tensor(x, axes), size=size[0]), axes)
    if is_whole and ((is_nearest and x.rank in (4, 5)) or is_bilinear):
        own |= {"interpolation": "bilinear"} if is_bilinear else {}
        return Held(d.layer(f"UpSampling{len(size)}D", d.tensor(x, axes), size=size, **own), axes)
    if is_bilinear and not scales and is_image:
        own |= {"height": y.size(axes[1]), "width": y.size(axes[2])}
        return Held(d.layer("Resizing", d.tensor(x, axes), **own), axes)
    return _by_matrices(d, node, {at: scales.get(at) for at, step in enumerate(steps) if step != 1})


def _by_matrices(d: Draft, node: Node, scales: dict[int, float | None]) -> Tensor:
    """Any resizing is a matrix for each axis, which is what it makes of the identity."""
    options = node.layer.options
    require(
        options["keep_aspect_ratio_policy"] == "stretch"
        and options["coordinate_transformation_mode"] != "tf_crop_and_resize",
        "Keras has no such resizing",
    )
    options.pop("axes", None)
    x, builder = d.tensor(node.input), Builder()
    for axis, scale in scales.items():
        size = node.input.size(axis)
        amounts = [[1, scale]] if scale else [None, [size, node.output.size(axis)]]
        require(
            size * node.output.size(axis) <= 1 << 18, "Keras has no such resizing of so many cells"
        )
        matrix = builder.op(
            "matrix", "Resize", np.eye(size, dtype=np.float32), None, *amounts, **options
        )
        x = d.op("Matmul", d.op("Swapaxes", x, axis1=axis, axis2=-1), d.operand(matrix))
        x = d.op("Swapaxes", x, axis1=axis, axis2=-1)
    return x


WRITERS: dict[str, Callable[[Draft, Node], Any]] = {
    "Transpose": transpose,
    "Reshape": reshape,
    "Flatten": flatten,
    "Squeeze": squeeze,
    "Unsqueeze": unsqueeze,
    "Concat": concat,
    "Slice": sliced,
    "Split": split,
    "Gather": gather,
    "GatherElements": gather_elements,
    "Pad": pad,
    "Expand": expand,
    "Tile": tile,
    "Shape": shape,
    "Range": ranged,
    "Trilu": trilu,
    "DepthToSpace": blocks,
    "SpaceToDepth": blocks,
    "Resize": resize,
}
