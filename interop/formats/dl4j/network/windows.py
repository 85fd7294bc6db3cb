"""Where DL4J's convolutions and pools put their windows."""

from typing import Any

from interop.formats.dl4j.network.vertices import Options
from interop.models.layers import Padding, Window, same_padding
from interop.models.refusals import require
from interop.models.values import Shape, Size


def geometry(layer: Window) -> Options:
    """Without padding. A layer of one axis states a second."""
    second = (1,) * (layer.rank == 1)
    return {
        "kernelSize": layer.kernel_size + second,
        "stride": layer.stride + second,
        "dilation": layer.dilation + second,
        "convolutionMode": "Truncate",
        "padding": (0,) * max(layer.rank, 2),
        **({"dataFormat": "NCDHW"} if layer.rank == 3 else {}),
    }


def stated_padding(layer: Window, size: Shape, counts: Shape) -> Options | None:
    """The options that start the windows where `layer` does and fit as many, if any do."""
    same = geometry(layer) | {"convolutionMode": "Same"}
    crops = any(_may_crop(same, axis, n) for axis, n in enumerate(size))
    if layer.padding == "same":
        return None if crops else same
    starts = [start for start, _ in layer.padding]
    even = geometry(layer) | {"padding": starts + [0] * (layer.rank == 1)}
    if all(
        start == end or (isinstance(n, int) and positions(even, axis, n) == counts[axis])
        for axis, (n, (start, end)) in enumerate(zip(size, layer.padding, strict=True))
    ):
        return even
    is_same = layer.padding == same_padding(size, layer.reach, layer.stride)
    return same if is_same and not crops else None


def sees_only_padding(layer: Window, size: Shape) -> bool:
    """Whether a dilated window may. DL4J's maximum of nothing is not -inf."""
    is_padded = layer.padding == "same" or any(map(any, layer.padding))
    pairs = zip(size, layer.dilation, strict=True)
    return is_padded and any(isinstance(n, str) or n < step for n, step in pairs)


def padding_of(options: Options, size: Shape) -> Padding:
    mode, axes = options.get("convolutionMode") or "Truncate", range(len(size))
    reach = [_reach(options, axis) for axis in axes]
    if mode == "Causal" and len(size) == 1:
        return ((reach[0] - 1, 0),)
    require(mode in ("Strict", "Truncate", "Same"), f"convolutionMode={mode} is not supported")
    if mode != "Same":
        return tuple((options["padding"][axis],) * 2 for axis in axes)
    require(
        not any(_may_crop(options, axis, size[axis]) for axis in axes),
        "convolutionMode=Same with a stride so much longer than its window crops the image",
    )
    return same_padding(size, reach, options["stride"][: len(size)])


def dilation_of(options: Options) -> Any:
    return options.get("dilation") or (1, 1, 1)


def positions(options: Options, axis: int, size: Any) -> Any:
    """How many windows fit along an axis of this size, or of each of these sizes."""
    stride = options["stride"][axis]
    if options.get("convolutionMode") == "Same":
        return -(-size // stride)
    return (size + 2 * options["padding"][axis] - _reach(options, axis)) // stride + 1


def _reach(options: Options, axis: int) -> int:
    return int((options["kernelSize"][axis] - 1) * dilation_of(options)[axis] + 1)


def _may_crop(options: Options, axis: int, size: Size) -> bool:
    """Unlike other frameworks, DL4J lets the padding of `Same` be negative."""
    stride = options["stride"][axis]
    rest = (size % stride if isinstance(size, int) else 0) or stride
    return bool(rest - _reach(options, axis) >= 2)
