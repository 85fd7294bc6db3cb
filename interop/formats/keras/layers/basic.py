"""Dense layers, embeddings, masking and dropout."""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from interop.formats.keras.step import Slot, Step, bias_slots, channel_axis, listed, shown
from interop.models.layers import Dropout, Embedding, Linear
from interop.models.refusals import require
from interop.models.values import Array, Value

_SPECIAL_FLOATS = ("NaN", "Infinity", "-Infinity")


def dense(step: Step, x: Value, *, units: int, use_bias: bool = True) -> Value:
    require(x.rank > 1, "its input has no axis but the batch")
    layer = Linear(x.size(-1), units, bool(use_bias))
    slots = [Slot("kernel", (x.size(-1), units)), *bias_slots(units, use_bias)]
    return step.add(
        layer, x, step.weights(layer, slots, lambda kernel, *b: with_bias(kernel.T, *b))
    )


def with_bias(weight: Array, *bias: Array) -> dict[str, Array]:
    return dict(zip(("weight", "bias"), (weight, *bias), strict=False))


def einsum_dense(
    step: Step, x: Value, *, equation: str, output_shape: Any, bias_axes: str | None = None
) -> Value:
    parts = re.fullmatch(r"(?:\.{3})?([a-zA-Z]+),([a-zA-Z]+)->(?:\.{3})?([a-zA-Z]+)", equation)
    require(parts, f"equation={shown(equation)} is not supported")
    source, kernel, result = parts.groups() if parts else ()
    sizes = dict(zip(result[::-1], listed(output_shape)[::-1], strict=False))
    sizes |= zip(source[::-1], x.shape[::-1], strict=False)
    weight = step.weight(Slot("kernel", tuple(sizes[axis] for axis in kernel)), None)
    y = step.end("Einsum", step.cast(x), weight, equation=equation)
    if not bias_axes:
        return y
    spanned = result[min(map(result.index, bias_axes)) :]
    shape = tuple(sizes[axis] if axis in bias_axes else 1 for axis in spanned)
    return step.op("Add", y, step.weight(Slot("bias", shape), 0.0))


def syft_linear(
    step: Step,
    x: Value,
    *,
    input: int,
    output: int,
    weights: Any,
    bias: Any = None,
    use_bias: bool = True,
) -> Value:
    """From Syft's `config` reply, where `use_bias` is true even without a bias."""
    own = {"weight": _syft_tensor("weights", weights, (input, output)).T}
    if bias is not None:
        own["bias"] = _syft_tensor("bias", bias, (output,))
    return step.builder.add(step.name, Linear(input, output, bias is not None), x, weights=own)


def _syft_tensor(name: str, tensor: Any, shape: tuple[int, ...]) -> Array:
    data, stated = tensor["data"], tuple(tensor["shape"])
    require(
        stated in (shape, (1, *shape)) and len(data) == math.prod(shape),
        f"expected {name} of shape {list(shape)}, found {list(stated)} with {len(data)} values",
    )
    strides = [math.prod(stated[axis + 1 :]) for axis in range(len(stated))]
    require(tensor.get("strides", strides) == strides, f"expected {name} with strides {strides}")
    require(
        all(type(each) in (int, float) or each in _SPECIAL_FLOATS for each in data),
        f"expected only numbers in {name}",
    )
    with np.errstate(over="ignore"):
        return np.array(data, np.float64).astype(np.float32).reshape(shape)


def embedding(
    step: Step, x: Value, *, input_dim: int, output_dim: int, mask_zero: bool = False
) -> Value:
    layer = Embedding(input_dim, output_dim)
    weights = step.weights(layer, [Slot("embeddings", (input_dim, output_dim))])
    indices = x if x.dtype in layer.takes else step.cast(x, "int64")
    y = step.builder.add(step.name, layer, indices, weights=weights)
    return step.masked(y, step.op("Not", step.op("Equal", indices, 0)) if mask_zero else None)


def masking(step: Step, x: Value, *, mask_value: float = 0) -> Value:
    x = step.cast(x)
    mask = any_along(step, step.op("Not", step.op("Equal", x, mask_value)), [-1])
    if mask_value == 0:
        return step.masked(step.copy(x), mask)
    return step.masked(step.end("Where", step.op("Unsqueeze", mask, [-1]), x, 0.0), mask)


def any_along(step: Step, x: Value, axes: list[int], keepdims: bool = False) -> Value:
    return step.cast(step.op("ReduceMax", step.cast(x), axes, keepdims=int(keepdims)), "bool")


def dropout(step: Step, x: Value, *, rate: float, noise_shape: Any = None) -> Value:
    if step.reading.backend == "openmined":
        step.note("Syft always drops values and never rescales; here, as usual, only training does")
    if step.is_inference:
        return x
    shared = [at - len(noise_shape) for at, size in enumerate(noise_shape or ()) if size == 1]
    return step.add(Dropout(rate, tuple(shared)), x)


def spatial_dropout(
    step: Step, x: Value, *, rate: float, data_format: str | None = None, noise_shape: Any = None
) -> Value:
    shape = [1] * x.rank
    shape[0] = shape[channel_axis(data_format)] = 0
    return dropout(step, x, rate=rate, noise_shape=shape)


def layer_scale(step: Step, x: Value, *, init_values: float, projection_dim: int) -> Value:
    """ConvNeXt's."""
    return step.end("Mul", x, step.weight(Slot("gamma", (projection_dim,)), init_values))


def scaled_sum(step: Step, inputs: list[Value], *, scale: float) -> Value:
    """InceptionResNetV2's."""
    x, y = inputs
    return step.end("Add", x, step.op("Mul", y, scale))


def identity(step: Step, x: Value) -> Value:
    return x


RULES: dict[str, Callable[..., Value]] = {
    "Dense": dense,
    "EinsumDense": einsum_dense,
    "SyftLinear": syft_linear,
    "Embedding": embedding,
    "Masking": masking,
    "Dropout": dropout,
    **{f"SpatialDropout{rank}D": spatial_dropout for rank in (1, 2, 3)},
    "LayerScale": layer_scale,
    "CustomScaleLayer": scaled_sum,
    "Activation": identity,
    "Identity": identity,
}
