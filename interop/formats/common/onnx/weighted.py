"""The operators that have weights, or slide a window."""

from dataclasses import replace
from typing import Any

import numpy as np

from interop.errors import InteropError
from interop.formats.common.onnx.folding import picks_same_rows
from interop.formats.common.onnx.steps import Folded, Indices, Step, Widened, shortest
from interop.models import layers
from interop.models.graph import Value
from interop.models.idioms import AnyWindow, add_window, padded
from interop.models.layers import Array
from interop.models.layout import add_along
from interop.models.refusals import require

SYFT = "openmined"
_MAX_ABSORBED = 64  # Each takes a pass over the weights.


def gemm(step: Step) -> Value | Folded:
    step.require_default("transA", 0)
    weight = _weight(step, 1, rank=2)
    weights = {"weight": _times(weight if step.attribute("transB", 0) else weight.T, step, "alpha")}
    if step.has_input(2):
        given = step.constant(2)
        bias = _per_output(given, len(weights["weight"]), axes_after=0, rank=2)
        if bias is None:
            raise InteropError(f"its bias of shape {list(given.shape)} differs between examples")
        if not (step.scope.producer == SYFT and given.shape == (1,) and not given[0]):
            weights["bias"] = _times(bias, step, "beta")
    return _linear(step, weights)


def matmul(step: Step) -> Value | Folded:
    return _linear(step, {"weight": _weight(step, 1, rank=2).T})


def convolution(step: Step) -> Value:
    weights = {"weight": _weight(step, 1, rank=4)}
    if step.has_input(2):
        weights["bias"] = step.constant(2)
    outputs, sources, rows, columns = weights["weight"].shape
    kernel, groups = step.attribute("kernel_shape", (rows, columns)), step.attribute("group", 1)
    name = _absorb_arithmetic(step, weights, axes_after=2, rank=4)
    layer = layers.Conv2d(sources * groups, outputs, kernel, groups=groups, bias="bias" in weights)
    return _window(
        step, name, replace(layer, dilation=step.attribute("dilations", (1, 1))), weights
    )


def max_pool(step: Step) -> Value:
    layer = layers.MaxPool2d(_kernel(step), (1, 1), dilation=step.attribute("dilations", (1, 1)))
    return _window(step, step.name, layer)


def average_pool(step: Step) -> Value:
    counted = bool(step.attribute("count_include_pad", 0))
    layer = layers.AvgPool2d(_kernel(step), (1, 1), count_include_pad=counted)
    step.require_default("dilations", (1, 1))
    return _window(step, step.name, layer)


def batch_norm(step: Step) -> Value:
    step.require_default("training_mode", 0)
    step.require_default("spatial", 1)
    require(step.attribute("is_test", step.scope.opset >= 7), "is_test=0 is not supported")
    require(not any(step.node.output[1:]), "it is in training mode; export the model for inference")
    kept = shortest(step.attribute("momentum", 0.9))
    eps = shortest(step.attribute("epsilon", 1e-5))
    layer = step.with_all_digits(layers.BatchNorm(step.constant(1).size, eps, round(1 - kept, 12)))
    weights = {role: step.constant(i) for i, role in enumerate(layer.weight_shapes(), 1)}
    return step.builder.add(step.module_name(), layer, step.value(), weights=weights)


def scale_and_shift(step: Step) -> Value:
    """Mul and then Add by a constant for each feature, which is how tf2onnx leaves a batch norm."""
    varying = [i for i, name in enumerate(step.inputs) if not step.scope.are_constant([name])]
    adds = step.sole_taker
    if len(varying) == 1 and adds and adds.kind == "Add":
        x = step.value(varying[0])
        rank = len(x.shape) + 1
        given = (_operand(step, step.inputs[varying[0]], rank), _operand(adds, step.output, rank))
        for axis, size in enumerate(x.shape, 1):
            scale, shift = (_per_output(each, size, rank - 1 - axis, rank) for each in given)
            if scale is not None and shift is not None and getattr(given[0], "size", 0) == size:
                step.scope.absorbed[adds] = step.output
                return _as_batch_norm(step, x, axis, scale, shift)
    raise InteropError("it is supported only in a batch norm, Linear or convolution")


def _as_batch_norm(step: Step, x: Value, axis: int, scale: Array, shift: Array) -> Value:
    eps = 2.0**-16  # With this variance, float32 divides by exactly 1.
    statistics = {"running_mean": np.zeros(len(scale)), "running_var": np.full(len(scale), 1 - eps)}
    step.builder.notes.append(
        f"{step.name!r} is a scale and a shift, and became a BatchNorm without its own statistics; "
        "it is exact for inference, but training will normalise there afresh"
    )
    weights = {"weight": scale, "bias": shift} | statistics
    return add_along(step.builder, axis, step.name, layers.BatchNorm(len(scale), eps), x, weights)


def gather(step: Step) -> Value:
    require(
        step.scope.are_constant(step.inputs[:1]), "only rows of a constant table can be gathered"
    )
    require(
        step.attribute("axis", 0) in (0, -2), f"axis={step.attribute('axis', 0)} is not supported"
    )
    table, indices = _weight(step, 0, rank=2), step.input(1)
    if isinstance(indices, Indices):
        require(picks_same_rows(indices, len(table)), "arithmetic before it changes its indices")
    x = indices.source if isinstance(indices, Indices) else step.value(1)
    layer = layers.Embedding(*table.shape)
    return step.builder.add(step.module_name(), layer, x, weights={"weight": table})


def _weight(step: Step, index: int, rank: int) -> Array:
    weight = step.constant(index)
    require(weight.dtype == np.float32, f"its weight is {weight.dtype}, not float32")
    require(weight.ndim == rank, f"expected a weight of {rank} axes, found {list(weight.shape)}")
    return weight


def _times(values: Array, step: Step, attribute: str) -> Array:
    factor = step.attribute(attribute, 1)
    return values if factor == 1 else values * np.float32(factor)


def _linear(step: Step, weights: dict[str, Array]) -> Value | Folded:
    folded = isinstance(step.input(), Folded)
    x = step.input().value if folded else step.value()
    name = _absorb_arithmetic(step, weights, axes_after=0, rank=len(x.shape) + (not folded))
    outputs, sources = weights["weight"].shape
    require(len(x.shape) > folded, "it multiplies along the batch axis")
    layer = layers.Linear(sources, outputs, "bias" in weights)
    result = step.builder.add(name, layer, x, weights=weights)
    return Folded(result) if folded else result


def _absorb_arithmetic(step: Step, weights: dict[str, Array], axes_after: int, rank: int) -> str:
    """Move into `weights` the constants that are added to each output, or multiply it.

    That is how exporters write a bias, and some a batch norm. Returns the layer's name.
    """
    scope, last = step.scope, step
    unfolds = step.sole_taker if isinstance(step.input(), Folded) else None
    if unfolds and unfolds.kind == "Reshape":
        last, rank = unfolds, 1
    for _ in range(_MAX_ABSORBED):
        if not (taker := last.sole_taker):
            break
        given = _operand(taker, last.output, rank)
        constant = _per_output(given, len(weights["weight"]), axes_after, rank)
        if constant is None:
            break
        if taker.kind == "Mul":
            weights.update({role: (each.T * constant).T for role, each in weights.items()})
        else:
            weights["bias"] = weights["bias"] + constant if "bias" in weights else constant
        if last is unfolds:
            scope.before_bias.add(last)
        scope.absorbed[taker], last = last.output, taker
    return last.name if step.ours else step.module_name()


def _operand(step: Step, varying: str, rank: int) -> Array | None:
    """The constant that `step` adds to `varying` or multiplies it by, if that is what it does."""
    others = [each for each in step.inputs if each != varying]
    is_linear = step.kind in ("Add", "Mul") or (step.kind == "Sub" and step.inputs[1:] == others)
    if not (is_linear and len(others) == 1 and others[0] and step.scope.are_constant(others)):
        return None
    given = step.scope[others[0]]
    if "axis" in step.attributes:  # Before opset 7, it said where the constant's axes begin.
        given = given.reshape(given.shape + (1,) * (rank - step.attribute("axis") - given.ndim))
    return -given if step.kind == "Sub" else given


def _per_output(constant: Array | None, outputs: int, axes_after: int, rank: int) -> Array | None:
    """One value for each output feature, if the constant varies in no other way."""
    if constant is None or constant.ndim > rank:
        return None
    shape = (1,) * (rank - constant.ndim) + constant.shape
    if constant.size not in (1, outputs) or constant.size != shape[-1 - axes_after]:
        return None
    return np.array(np.broadcast_to(constant.reshape(-1), outputs))


def _kernel(step: Step) -> Any:
    kernel = step.attribute("kernel_shape")
    require(len(kernel) == 2, f"kernel_shape={list(kernel)} is not supported: it is not 2-D")
    return kernel


def _window(
    step: Step, name: str, layer: AnyWindow, weights: dict[str, Array] | None = None
) -> Value:
    given = step.input() if isinstance(step.input(), Widened) else step.value()
    x = (
        padded(given.value, given.widths.tolist(), given.fill)
        if isinstance(given, Widened)
        else given
    )
    layer = replace(layer, stride=step.attribute("strides", (1, 1)))
    mode = step.attribute("auto_pad", "NOTSET")
    if mode in ("SAME_UPPER", "SAME_LOWER"):
        size = given.shape[1:]
        rows, columns = layers.same_padding(size, layer.kernel_size, layer.stride, layer.dilation)
        if mode == "SAME_LOWER":
            rows, columns = rows[::-1], columns[::-1]
        layer = replace(layer, padding=(rows, columns))
    elif mode in ("NOTSET", ""):
        top, left, bottom, right = step.attribute("pads", (0, 0, 0, 0))
        layer = replace(layer, padding=((top, bottom), (left, right)))
    else:
        require(mode == "VALID", f"auto_pad={mode!r} is not supported")
    ceil_mode = bool(step.attribute("ceil_mode", 0)) and not mode.startswith("SAME")
    require(
        not (ceil_mode and mode == "VALID"),
        "runtimes disagree on ceil_mode=1 with auto_pad='VALID'",
    )
    return add_window(step.builder, name, layer, x, ceil_mode, weights)
