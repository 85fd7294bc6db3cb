"""Every operator that can be read: what it becomes, and the attributes that are understood."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from interop.errors import InteropError
from interop.formats.common.onnx import weighted
from interop.formats.common.onnx.folding import Batch, shape_of
from interop.formats.common.onnx.schema import dtype_name
from interop.formats.common.onnx.steps import Folded, Step, Widened, shortest
from interop.models import layers
from interop.models.graph import Value
from interop.models.idioms import add_reduction, add_reshape, axis_of
from interop.models.layers import Layer, shape_text
from interop.models.refusals import require


class Operator(NamedTuple):
    read: Callable[[Step], Any]
    attributes: str = ""


def _elementwise(layer: Layer, step: Step) -> Value | Folded:
    if isinstance(x := step.input(), Folded):
        return Folded(step.builder.add(step.name, layer, x.value))
    return step.builder.add(step.name, layer, step.value())


def _dropout(step: Step) -> Value | Folded:
    require(not step.setting("training_mode", 2, False), "training_mode=True is not supported")
    require(step.attribute("is_test", step.scope.opset >= 7), "is_test=0 is not supported")
    layer = layers.Dropout(shortest(step.setting("ratio", 1, 0.5)))
    return _elementwise(step.with_all_digits(layer), step)


def _clip(step: Step) -> Value | Folded:
    low, high = step.setting("min", 1, -math.inf), step.setting("max", 2, math.inf)
    unbounded = high >= float(np.finfo(np.float32).max)
    require(low == 0 and unbounded, f"min={low} with max={high} is not supported")
    return _elementwise(layers.ReLU(), step)


def _softmax(kind: Callable[[int], Layer], step: Step) -> Value:
    x, early = step.value(), step.scope.opset < 13
    axis = axis_of(x, step.attribute("axis", 1 if early else -1))
    # Early opsets normalise over all axes from `axis` on. Syft declares one, but never did so.
    if not early or step.scope.producer == weighted.SYFT or math.prod(x.shape[axis:]) == 1:
        return step.builder.add(step.name, kind(axis), x)
    merged = (*x.shape[: axis - 1], math.prod(x.shape[axis - 1 :]))
    flat = add_reshape(step.builder, f"{step.name}_merge", x, merged)
    result = step.builder.add(step.name, kind(axis), flat)
    return add_reshape(step.builder, f"{step.name}_split", result, x.shape)


def _values(step: Step) -> list[Value]:
    return [step.value(index) for index in range(max(len(step.inputs), 1))]


def _add(step: Step) -> Value:
    inputs = [step.input(index) for index in range(len(step.inputs))]
    require(
        not any(isinstance(each, np.ndarray) for each in inputs),
        "a constant can be added only as the bias of a Linear or a convolution",
    )
    values = _values(step)
    return step.builder.add(step.name, layers.Add(), *values) if values[1:] else values[0]


def _concat(step: Step) -> Value:
    values = _values(step)
    layer = layers.Concat(axis_of(values[0], step.attribute("axis", 1)))
    return step.builder.add(step.name, layer, *values) if values[1:] else values[0]


def _transpose(step: Step) -> Value | Widened:
    given = step.input()
    x = given.value if isinstance(given, Widened) else step.value()
    axes = step.attribute("perm", tuple(range(len(x.shape), -1, -1)))
    x = step.builder.add(step.name, layers.Transpose(axes), x)
    return Widened(x, given.widths[list(axes)], given.fill) if isinstance(given, Widened) else x


def _move_single_axes(step: Step, x: Widened, shape: Sequence[int]) -> Widened:
    """tf2onnx writes the transpose of an image with one channel as a Reshape."""
    old, new = ([i for i, size in enumerate(each, 1) if size > 1] for each in (x.shape, shape))
    require(
        [x.shape[i - 1] for i in old] == [shape[i - 1] for i in new],
        "its input is padded by a Pad node, which only a convolution or a pool can follow",
    )
    widths = np.zeros((len(shape) + 1, 2), np.int64)
    widths[new] = x.widths[old]
    inner = (shape - widths[1:].sum(1)).tolist()
    return Widened(add_reshape(step.builder, step.name, x.value, inner), widths, x.fill)


def _reshaped(step: Step, x: Value, rows: int, rest: Sequence[int]) -> Value | Folded:
    """`x` as [N * rows, *rest]."""
    if rows != 1:
        return Folded(add_reshape(step.builder, step.name, x, (rows, *rest)))
    if step.ours:
        return step.builder.add(step.name, layers.Reshape(tuple(rest)), x)
    return add_reshape(step.builder, step.name, x, rest)


def _reshape(step: Step) -> Value | Folded | Widened:
    given, sizes = step.setting("shape", 1), shape_of(step).tolist()
    x = step.input()
    if not isinstance(x, Widened):
        x = x.value if isinstance(x, Folded) else step.value()
    if not step.attribute("allowzero", 0):
        given = [size or sizes[axis] for axis, size in enumerate(given)]
    first, *rest = given or [0]
    fixed, total = step.scope.batch_size, math.prod(x.shape)
    mixes = InteropError(f"it reshapes {shape_text(x.shape)} to {given}, which mixes examples")
    if any(isinstance(size, Batch) for size in rest):
        raise mixes
    if isinstance(first, Batch):
        rows = first.times
    elif first == -1:
        rows = total // max(math.prod(rest), 1)
    elif fixed and first % fixed == 0:
        rows = first // fixed
    else:
        raise mixes
    if rest.count(-1) == 1 and first != -1:
        rest[rest.index(-1)] = total // max(-rows * math.prod(rest), 1)
    if rows * math.prod(rest) != total:
        raise mixes
    if step in step.scope.before_bias:
        require(rest[-1:] == sizes[-1:], "it moves the features of a MatMul before its bias")
    if isinstance(x, Widened):
        return _move_single_axes(step, x, rest)
    return _reshaped(step, x, rows, rest)


def _flatten(step: Step) -> Value | Folded:
    x = step.value()
    axis = axis_of(x, step.attribute("axis", 1)) if x.shape else step.attribute("axis", 1)
    if axis == 1:
        return step.builder.add(step.name, layers.Flatten(), x)
    return _reshaped(step, x, math.prod(x.shape[: axis - 1]), [math.prod(x.shape[axis - 1 :])])


def _squeeze(step: Step) -> Value:
    x = step.value()
    ones = [axis for axis, size in enumerate((step.scope.batch_size, *x.shape)) if size == 1]
    axes = {axis_of(x, axis) for axis in step.setting("axes", 1, ones)}
    shape = [size for axis, size in enumerate(x.shape, 1) if axis not in axes]
    return add_reshape(step.builder, step.name, x, shape)


def _unsqueeze(step: Step) -> Value:
    x, axes = step.value(), tuple(step.setting("axes", 1))
    first, *shape = np.expand_dims(np.empty((0, *x.shape)), axes).shape
    require(first == 0, "it puts an axis before the batch axis")
    return add_reshape(step.builder, step.name, x, shape)


def _global_pool(pool: Layer, step: Step) -> Value:
    x = step.value()
    return add_reduction(step.builder, step.name, pool, x, range(2, len(x.shape) + 1), True)


def _reduce(pool: Layer, step: Step) -> Value:
    x, axes = step.value(), step.setting("axes", 1, ())
    if not axes and step.attribute("noop_with_empty_axes", 0):
        return x
    return add_reduction(
        step.builder, step.name, pool, x, axes or [0], step.attribute("keepdims", 1)
    )


def _pad(step: Step) -> Value | Widened:
    step.require_default("mode", "constant")
    x, pads = step.value(), step.setting("pads", 1)
    widths = np.zeros((len(x.shape) + 1, 2), np.int64)
    widths[step.setting("axes", 3, slice(None))] = np.reshape(pads, (2, -1)).T
    fill = np.ravel(step.setting("value", 2, 0.0)).item()
    require(
        not widths[0].any() and widths.min() >= 0, f"pads={list(pads)} crops, or pads the batch"
    )
    return Widened(x, widths, fill) if widths.any() else x


def _cast(step: Step) -> Value:
    x, to = step.value(), dtype_name(step.attribute("to"))
    require(x.dtype == to, f"it casts {x.dtype} to {to}")
    return x


def _zip_map(step: Step) -> Value:
    step.builder.notes.append(
        f"{step.output} was a list of dictionaries, and is a tensor with a column for each class"
    )
    return step.value()


_WINDOW = "kernel_shape strides pads auto_pad dilations"
_REDUCTION = "axes keepdims noop_with_empty_axes"
OPERATORS = {
    "Gemm": Operator(weighted.gemm, "alpha beta transA transB broadcast"),
    "MatMul": Operator(weighted.matmul),
    "Gather": Operator(weighted.gather, "axis"),
    "Conv": Operator(weighted.convolution, f"{_WINDOW} group"),
    "BatchNormalization": Operator(
        weighted.batch_norm, "epsilon momentum training_mode spatial is_test"
    ),
    "MaxPool": Operator(weighted.max_pool, f"{_WINDOW} ceil_mode storage_order"),
    "AveragePool": Operator(weighted.average_pool, f"{_WINDOW} ceil_mode count_include_pad"),
    "GlobalMaxPool": Operator(partial(_global_pool, layers.GlobalMaxPool2d())),
    "GlobalAveragePool": Operator(partial(_global_pool, layers.GlobalAvgPool2d())),
    "ReduceMax": Operator(partial(_reduce, layers.GlobalMaxPool2d()), _REDUCTION),
    "ReduceMean": Operator(partial(_reduce, layers.GlobalAvgPool2d()), _REDUCTION),
    "Relu": Operator(partial(_elementwise, layers.ReLU())),
    "Clip": Operator(_clip, "min max"),
    "Sigmoid": Operator(partial(_elementwise, layers.Sigmoid())),
    "Tanh": Operator(partial(_elementwise, layers.Tanh())),
    "Log": Operator(partial(_elementwise, layers.Log())),
    "Dropout": Operator(_dropout, "ratio is_test seed"),
    "Softmax": Operator(partial(_softmax, layers.Softmax), "axis"),
    "LogSoftmax": Operator(partial(_softmax, layers.LogSoftmax), "axis"),
    "Add": Operator(_add, "broadcast axis"),
    "Mul": Operator(weighted.scale_and_shift, "broadcast axis"),
    "Sum": Operator(_add),
    "Concat": Operator(_concat, "axis"),
    "Transpose": Operator(_transpose, "perm"),
    "Reshape": Operator(_reshape, "shape allowzero"),
    "Flatten": Operator(_flatten, "axis"),
    "Squeeze": Operator(_squeeze, "axes"),
    "Unsqueeze": Operator(_unsqueeze, "axes"),
    "Pad": Operator(_pad, "mode pads value"),
    "Shape": Operator(shape_of, "start end"),
    "Cast": Operator(_cast, "to saturate round_mode"),
    "Identity": Operator(Step.input),
    "ai.onnx.ml.ZipMap": Operator(_zip_map, "classlabels_int64s classlabels_strings"),
}
