"""The attributes of convolutions and pools, as the options of those layers."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from interop.errors import InteropError
from interop.formats.common.onnx.foreign.calls import Call
from interop.models.layers import AvgPool, MaxPool, same_padding
from interop.models.limits import require_rank
from interop.models.refusals import require
from interop.models.values import Size, Value


def window_of(
    options: Mapping[str, Any], x: Value, kernel: Sequence[Any], transposed: bool = False
) -> dict[str, Any]:
    """An `InteropError` if the layers have no such window."""
    require_rank(kernel)
    ones, mode = (1,) * len(kernel), options.get("auto_pad") or "NOTSET"
    stride, dilation = (options.get(name) or ones for name in ("strides", "dilations"))
    pads = options.get("pads") or (0, 0) * len(kernel)
    require(
        len(kernel) == x.rank - 2 == len(stride) == len(dilation) == len(pads) / 2
        and min(*kernel, *stride, *dilation, 1) > 0
        and tuple(options.get("kernel_shape") or kernel) == tuple(kernel),
        "its window does not fit its input",
    )
    padding: Any = tuple(zip(pads, pads[len(kernel) :], strict=False))
    if mode in ("SAME_UPPER", "SAME_LOWER"):
        reach = [(k - 1) * d + 1 for k, d in zip(kernel, dilation, strict=True)]
        if transposed:
            spare = [span - step for span, step in zip(reach, stride, strict=True)]
            require(not any(options.get("output_padding", ())), "its padding is ambiguous")
            padding = tuple((each // 2, each - each // 2) for each in spare)
        else:
            padding = same_padding(x.shape[2:], reach, stride)
        if mode == "SAME_LOWER":
            require(padding != "same", "its padding depends on a free size")
            padding = tuple(side[::-1] for side in padding)
    else:
        require(mode == "NOTSET" or (mode == "VALID" and not any(pads)), f"auto_pad is {mode}")
    return {"kernel_size": kernel, "stride": stride, "padding": padding, "dilation": dilation}


def require_agreed(call: Call, kernel: Sequence[Size]) -> None:
    """Refuse the paddings for which onnxruntime and the standard give different values."""
    options = call.options
    mode, is_pool = options.get("auto_pad") or "NOTSET", call.kind != "Conv"
    require(
        mode in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"),
        f"auto_pad={mode!r} is not supported",
    )
    remedy = "; export it with its pads stated"
    require(
        not (mode == "VALID" and options.get("ceil_mode")),
        f"runtimes disagree on ceil_mode=1 with auto_pad='VALID'{remedy}",
    )
    is_dilated = max(options.get("dilations") or (1,)) > 1
    require(
        not (is_dilated and options.get("ceil_mode") and options.get("count_include_pad")),
        "runtimes disagree on a dilated average with ceil_mode=1 and count_include_pad=1",
    )
    if not mode.startswith("SAME"):
        return
    require(
        not (is_pool and is_dilated), f"runtimes disagree on a dilated pool with auto_pad{remedy}"
    )
    for n, size, step in zip(call.x.shape[2:], kernel, options.get("strides", ()), strict=False):
        rest = (n % step or step) if isinstance(n, int) and step > 0 else step
        require(
            is_dilated or isinstance(size, str) or rest - size < 2,
            f"runtimes disagree on auto_pad where the stride outruns the window{remedy}",
        )


def pool(call: Call) -> Sequence[Value]:
    """Nothing if it must stay an operator.

    It is raised at once, since ONNX infers for `ceil_mode` a shape that no runtime gives.
    """
    options = call.options
    require_agreed(call, options["kernel_shape"])
    if options.get("auto_pad", "").startswith("SAME"):
        options["ceil_mode"] = 0
    if call.count == 1 and call.x.dtype == "float32":
        with suppress(InteropError):
            window = window_of(options, call.x, options["kernel_shape"])
            window["ceil_mode"] = bool(options.get("ceil_mode"))
            counted = bool(options.get("count_include_pad"))
            is_max = call.kind == "MaxPool"
            layer = MaxPool(**window) if is_max else AvgPool(**window, count_include_pad=counted)
            return [call.builder.add(call.name, layer, call.x)]
    return ()
