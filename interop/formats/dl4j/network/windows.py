"""Where DL4J's convolutions and pools put their windows."""

from typing import Any

from interop.formats.dl4j.network.vertices import Options
from interop.models.layers import Padding, Shape, Window, same_padding
from interop.models.refusals import require


def geometry(layer: Window) -> Options:
    """Without padding."""
    return {
        "kernelSize": layer.kernel_size,
        "stride": layer.stride,
        "dilation": layer.dilation,
        "convolutionMode": "Truncate",
        "padding": (0, 0),
    }


def stated_padding(layer: Window, size: Shape) -> Options | None:
    """The options that start the windows where `layer` does and fit as many, if any do."""
    starts = [before for before, _ in layer.padding]
    counts = list(layer.infer((layer.options.get("in_channels", 1), *size))[1:])
    even = geometry(layer) | {"padding": starts}
    if [positions(even, axis, size[axis]) for axis in (0, 1)] == counts:
        return even
    same = geometry(layer) | {"convolutionMode": "Same"}
    if [positions(same, axis, size[axis]) for axis in (0, 1)] == counts:
        return same if [_same_start(same, axis, size[axis]) for axis in (0, 1)] == starts else None
    return None


def padding_of(options: Options, size: Shape) -> Padding:
    mode = options.get("convolutionMode") or "Truncate"
    require(mode in ("Strict", "Truncate", "Same"), f"convolutionMode={mode} is not supported")
    if mode != "Same":
        rows, columns = options["padding"]
        return (rows, rows), (columns, columns)
    padding = same_padding(size, options["kernelSize"], options["stride"], dilation_of(options))
    require(
        min(_same_start(options, axis, size[axis]) for axis in (0, 1)) >= 0,
        "convolutionMode=Same with a stride so much longer than its window crops the image",
    )
    return padding


def dilation_of(options: Options) -> Any:
    return options.get("dilation") or (1, 1)


def positions(options: Options, axis: int, size: Any) -> Any:
    """How many windows fit along an axis of this size, or of each of these sizes."""
    stride = options["stride"][axis]
    if options.get("convolutionMode") == "Same":
        return -(-size // stride)
    return (size + 2 * options["padding"][axis] - _reach(options, axis)) // stride + 1


def _reach(options: Options, axis: int) -> int:
    return int((options["kernelSize"][axis] - 1) * dilation_of(options)[axis] + 1)


def _same_start(options: Options, axis: int, size: int) -> int:
    """The padding before the first cell. Unlike other frameworks, DL4J lets it be negative."""
    last = (positions(options, axis, size) - 1) * options["stride"][axis]
    return int((last + _reach(options, axis) - size) / 2)
