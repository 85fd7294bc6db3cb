"""Resize. libtorch has two of its many forms; the others look up each axis's cells by index."""

import math
from typing import Any, NamedTuple

from interop.formats.common.lowering.context import Lowering, Rule, is_float
from interop.formats.common.lowering.indexing import looked_up
from interop.formats.common.lowering.terms import Scalar, Tensor, Term, Whole, larger, where
from interop.models.graph import Node
from interop.models.layers.base import optional
from interop.models.refusals import require


class _Axis(NamedTuple):
    at: int
    before: Whole
    after: Whole
    scale: float | None
    """None if it is the ratio of two sizes that are not both fixed."""
    region: tuple[float, float]

    @property
    def is_even(self) -> bool:
        """Whether the scale is the ratio of the sizes, as libtorch takes it to be."""
        if self.scale is None or self.scale % 1 == 0:
            return True
        return isinstance(self.before, int) and self.before * self.scale == self.after


def _resize(low: Lowering, node: Node) -> Tensor:
    options, x, y = node.layer.options, node.input, low.input()
    mode, mapping = options["mode"], options["coordinate_transformation_mode"]
    require(mode in ("nearest", "linear", "cubic"), f"mode={mode!r} is not supported")
    require(mode == "nearest" or is_float(x), f"libtorch cannot interpolate {x.dtype}")
    axes = _axes(low, node)
    if axes and _is_bilinear(node, axes):
        sizes = dict(enumerate(low.sizes(x))) | {axis.at: axis.after for axis in axes}
        is_last = axes[0].at == 1
        image = y.permute(0, 3, 1, 2) if is_last else y
        size = (sizes[1], sizes[2]) if is_last else (sizes[2], sizes[3])
        y = image.then("bilinear", size, mapping == "align_corners")
        return y.permute(0, 2, 3, 1) if is_last else y
    for axis in axes:
        if mode == "nearest" and axis.scale and axis.scale % 1 == 0 and _repeats(options):
            y = y.then("repeat_interleave", int(axis.scale), axis.at)
            continue
        places = low.let("places", _places(low, mapping, axis))
        if mode == "nearest":
            nearest = _rounded(places, options["nearest_mode"]).cast("int64")
            y = y.then("index_select", axis.at, nearest.clamp(0, axis.before - 1))
        else:
            y = _blended(low, node, y, axis, places)
        if mapping == "tf_crop_and_resize":
            outside = (places < 0).then("logical_or", places > axis.before - 1)
            spread = outside.reshape(-1, *[1] * (x.rank - axis.at - 1))
            y = y.filled(spread, options["extrapolation_value"])
        y = low.let("resized", y)
    return y


def _axes(low: Lowering, node: Node) -> list[_Axis]:
    """Those that change."""
    options, x = node.layer.options, node.input
    chosen = list(map(x.axis, options.get("axes", range(x.rank))))
    crops = options["coordinate_transformation_mode"] == "tf_crop_and_resize"
    ends = (crops and node.constant(1)) or [0.0] * len(chosen) + [1.0] * len(chosen)
    scales: list[Any] = [None] * len(chosen)
    wanted = low.numbers(3) if optional(node.inputs, 3) else None
    if not wanted:
        scales = node.constant(2)
    elif (policy := options["keep_aspect_ratio_policy"]) != "stretch":
        ratios = [n / x.size(at) for n, at in zip(node.constant(3), chosen, strict=True)]
        scales, wanted = [(min if policy == "not_larger" else max)(ratios)] * len(chosen), None
    axes = []
    for place, (at, scale) in enumerate(zip(chosen, scales, strict=True)):
        before, after = low.size(x, at), low.known(node.output.shape[at])
        if after is None and wanted:
            after = wanted[place]
        elif after is None:
            is_whole = scale % 1 == 0
            after = before * int(scale) if is_whole else low.item(low.scalar(before) * scale)
        if wanted and isinstance(before, int) and isinstance(after, int):
            scale = after / before
        region = ends[place], ends[len(chosen) + place]
        stays = scale == 1 or (wanted and node.output.shape[at] == x.shape[at])
        if not stays or region != (0, 1):
            axes.append(_Axis(at, before, after, scale, region))
    return sorted(axes, key=lambda axis: axis.at)


def _is_bilinear(node: Node, axes: list[_Axis]) -> bool:
    options, places = node.layer.options, {axis.at for axis in axes}
    mapping = options["coordinate_transformation_mode"]
    grows = all(axis.scale and axis.scale > 1 for axis in axes)
    return bool(
        (options["mode"], node.input.rank) == ("linear", 4)
        and (places <= {1, 2} or places <= {2, 3})
        and (mapping in ("half_pixel", "align_corners") or (mapping, grows) == _PYTORCHS)
        and (grows or not options["antialias"])
        and all(axis.is_even for axis in axes)
    )


_PYTORCHS = ("pytorch_half_pixel", True)


def _repeats(options: dict[str, Any]) -> bool:
    """Whether a whole scale just repeats each cell."""
    mapping, rounding = options["coordinate_transformation_mode"], options["nearest_mode"]
    if mapping == "asymmetric":
        return bool(rounding == "floor")
    return "half_pixel" in mapping and rounding.startswith("round")


def _places(low: Lowering, mapping: str, axis: _Axis) -> Tensor:
    """Where each cell of the output lies in the input."""
    cells, (start, end) = low.arange(axis.after, "float32"), axis.region
    scale = axis.scale or low.scalar(axis.after) / axis.before
    centred, gaps = (cells + 0.5) / scale - 0.5, larger(axis.after - 1, 1)
    match mapping:
        case "asymmetric":
            return cells / scale
        case "align_corners":
            return cells * (axis.before - 1) / gaps
        case "half_pixel":
            return centred
        case "pytorch_half_pixel":
            return where(low.scalar(axis.after) > 1, centred, low.scalar(0.0))
        case "half_pixel_symmetric":
            return centred + (-(low.scalar(axis.after) / scale) + axis.before) / 2
    require(mapping == "tf_crop_and_resize", f"the coordinates {mapping!r} are not supported")
    shares = cells * (end - start) * (axis.before - 1) / gaps
    places = shares + low.scalar(start) * (axis.before - 1)
    middle = low.scalar((start + end) / 2) * (axis.before - 1)
    return where(low.scalar(axis.after) > 1, places, middle)


def _rounded(places: Tensor, rounding: str) -> Tensor:
    if rounding == "round_prefer_floor":
        return (places - 0.5).then("ceil")
    if rounding == "round_prefer_ceil":
        return (places + 0.5).then("floor")
    require(rounding in ("floor", "ceil"), f"nearest_mode={rounding!r} is not supported")
    return places.then(rounding)


def _blended(low: Lowering, node: Node, x: Tensor, axis: _Axis, places: Tensor) -> Tensor:
    """Each cell of the output as a weighted sum of the cells around its place."""
    options, dtype, narrowing = node.layer.options, node.input.dtype, 1.0
    if options["antialias"]:
        require(axis.scale, "antialiasing needs fixed sizes; give --input-shape (input_shape=)")
        narrowing = min(axis.scale or 1.0, 1.0)
    reach = math.ceil((1 if options["mode"] == "linear" else 2) / narrowing)
    column = places.then("unsqueeze", 1)
    taps = low.let("taps", column.then("floor") + low.arange(2 * reach, "float32") + (1 - reach))
    gap = low.let("gap", (taps - column).then("abs") * narrowing)
    if options["mode"] == "linear":
        weights = (1.0 - gap).then("clamp_min", Scalar(0.0))
    else:
        a = options["cubic_coeff_a"]
        near = (gap * (a + 2) - (a + 3)) * gap * gap + 1.0
        far = (((gap - 5.0) * gap + 8.0) * gap - 4.0) * a
        weights = where(gap < 1.0, near, far).filled(gap > 2.0, 0.0)
    if options["exclude_outside"]:
        weights = weights.filled((taps < 0).then("logical_or", taps > axis.before - 1), 0.0)
    weights = low.let("weights", weights)
    shares = (weights / weights.then("sum", (1,), True, Term("float32"))).cast(dtype)
    indices, shape = taps.cast("int64").clamp(0, axis.before - 1), (axis.after, 2 * reach)
    spread = shares.reshape(*shape, *[1] * (node.input.rank - axis.at - 1))
    terms = looked_up(x, axis.at, indices, shape) * spread
    return terms.then("sum", (axis.at + 1,), False, Term(dtype))


OPERATORS: dict[str, Rule] = {"Resize": _resize}
