"""What each PyTorch function becomes.

A reader has the parameters of its function, with a `Value` for each tensor that depends on the
model's inputs. Other tensors are constants.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from interop.errors import InteropError
from interop.formats.torch.sites import Site, Traced, Truncated, as_array, as_image, as_value
from interop.models import layers
from interop.models.graph import Value
from interop.models.idioms import add_reduction, add_reshape, add_window, axis_of, padded
from interop.models.layers import Layer, shape_text
from interop.models.refusals import require


def _pair(sizes: int | Sequence[int]) -> Any:
    return tuple(np.broadcast_to(sizes, 2).tolist())


def _even(padding: int | Sequence[int]) -> Any:
    return tuple((size, size) for size in _pair(padding))


def _linear(site: Site, input: Any, weight: Any, bias: Any = None) -> Value:
    require(as_array(weight).ndim == 2, "its weight is not a matrix")
    layer = layers.Linear(weight.shape[1], weight.shape[0], bias is not None)
    return site.add(layer, input, weight=weight, bias=bias)


def _embedding(
    site: Site,
    input: Any,
    weight: Any,
    padding_idx: Any = None,
    max_norm: Any = None,
    *_: Any,
    **__: Any,
) -> Value:
    site.require_default("max_norm", max_norm, None)
    if padding_idx is not None:
        site.builder.notes.append(
            f"row {padding_idx} of {site.name!r} is no longer kept from training"
        )
    indices = input.indices if isinstance(input, Truncated) else input
    return site.add(layers.Embedding(*as_array(weight).shape), indices, weight=weight)


def _batch_norm(
    site: Site,
    input: Any,
    running_mean: Any,
    running_var: Any,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Value:
    require(not training, "it has no running statistics (track_running_stats=False)")
    return site.add(
        layers.BatchNorm(len(as_array(running_mean)), eps, momentum),
        input,
        weight=torch.ones_like(running_mean) if weight is None else weight,
        bias=torch.zeros_like(running_mean) if bias is None else bias,
        running_mean=running_mean,
        running_var=running_var,
    )


def _convolution(
    site: Site,
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Value:
    outputs, sources, rows, columns = as_array(weight).shape
    window = ((rows, columns), _pair(stride), _even(0 if isinstance(padding, str) else padding))
    layer = layers.Conv2d(
        sources * groups, outputs, *window, _pair(dilation), groups, bias is not None
    )
    if padding == "same":  # Its stride is 1, so the image's size does not matter.
        layer = replace(layer, padding=layers.same_padding((1, 1), layer.reach, (1, 1)))
    weights = {"weight": weight, "bias": bias}
    name = site.name_of(weights)
    return add_window(site.builder, name, layer, as_image(input), weights=site.arrays(weights))


def _max_pool(
    site: Site,
    input: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Value:
    site.require_default("return_indices", return_indices, False)
    window = (_pair(kernel_size), _pair(stride or kernel_size), _even(padding))
    layer = layers.MaxPool2d(*window, _pair(dilation))
    return add_window(site.builder, site.name, layer, as_image(input), ceil_mode)


def _average_pool(
    site: Site,
    input: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Value:
    site.require_default("divisor_override", divisor_override, None)
    window = (_pair(kernel_size), _pair(stride or kernel_size), _even(padding))
    layer = layers.AvgPool2d(*window, count_include_pad)
    return add_window(site.builder, site.name, layer, as_image(input), ceil_mode)


def _adaptive_pool(
    whole: Layer, part: Any, site: Site, input: Any, output_size: Any, return_indices: bool = False
) -> Value:
    site.require_default("return_indices", return_indices, False)
    size, wanted = as_value(input).shape[-2:], tuple(site.result.shape[-2:])
    if wanted == (1, 1):
        return site.add(whole, input)
    window, rest = np.divmod(size, wanted)
    require(not rest.any(), f"output_size={output_size} does not divide the image of {size}")
    return site.add(part(window, window), input)


def _divide(site: Site, input: Any, other: Any) -> Value:
    """Only as `UnevenAvgPool2d` does it, to take the padding out of an average."""
    node = site.builder.node_of(as_value(input))
    if node and isinstance(node.layer, layers.AvgPool2d) and isinstance(other, torch.Tensor):
        shares = node.layer.run({}, np.ones((1, 1, *node.inputs[0].shape[1:]), np.float32))[0]
        if other.shape == shares.shape and np.allclose(as_array(other), shares, 1e-6, 0):
            layer = replace(node.layer, count_include_pad=False)
            return site.builder.add(site.path, layer, node.inputs[0])
    raise InteropError("this operation is not supported")


def _reduce(pool: Layer, site: Site, input: Any, dim: Any = 0, keepdim: bool = False) -> Value:
    axes = np.ravel(dim).tolist() or [0]
    return add_reduction(site.builder, site.name, pool, as_value(input), axes, keepdim)


def _pad(site: Site, input: Any, pad: Any, mode: str = "constant", value: Any = None) -> Any:
    site.require_default("mode", mode, "constant")
    widths = np.reshape(pad, (-1, 2))[::-1].tolist()
    whole = [[0, 0]] * (len(as_value(input).shape) + 1 - len(widths)) + widths
    return padded(input, whole, value or 0)


def _elementwise(layer: Layer, site: Site, input: Any, inplace: bool = False) -> Value:
    return site.add(layer, input)


def _dropout(
    site: Site, input: Any, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Value:
    require(not training, "it stays on in eval mode (training=True)")
    return site.add(layers.Dropout(p), input)


def _softmax(
    kind: Any, site: Site, input: Any, dim: Any = None, _stacklevel: Any = 3, dtype: Any = None
) -> Value:
    site.require_default("dtype", dtype or torch.float32, torch.float32)
    if dim is None:
        dim = 0 if len(as_value(input).shape) in (0, 2) else 1
    return site.add(kind(axis_of(as_value(input), dim)), input)


def _add(site: Site, input: Any, other: Any, alpha: float = 1) -> Value:
    site.require_default("alpha", alpha, 1)
    if type(other) is int and other == 0:  # Python's `sum` starts so.
        return as_value(input)
    return site.add(layers.Add(), input, other)


def _concat(site: Site, tensors: Any, dim: int = 0, axis: int | None = None) -> Value:
    layer = layers.Concat(axis_of(as_value(tensors[0]), dim if axis is None else axis))
    return site.add(layer, *tensors) if tensors[1:] else tensors[0]


def _reshape(site: Site, input: Any, *_: Any, **__: Any) -> Value:
    x, shape = as_value(input), tuple(site.result.shape)
    require(isinstance(_cast(site, x), Value), "it takes the bits for another type")
    require(
        shape and np.prod(shape[1:]) == np.prod(x.shape),
        f"it turns {shape_text(x.shape)} into {list(shape)}, which loses the batch axis",
    )
    if site.owner in ("Flatten", "Reshape"):
        flat = site.owner == "Flatten" and len(shape) == 2
        return site.add(layers.Flatten() if flat else layers.Reshape(shape[1:]), x)
    return add_reshape(site.builder, site.name, x, shape[1:])


def _permute(site: Site, input: Any, *axes: Any, dims: Any = None) -> Value:
    order = np.ravel(axes or dims) % site.result.ndim
    return site.add(layers.Transpose(tuple(order)), input)


def _transpose(site: Site, input: Any, dim0: int, dim1: int) -> Value:
    order = list(range(site.result.ndim))
    order[dim0], order[dim1] = order[dim1], order[dim0]
    return site.add(layers.Transpose(tuple(order)), input)


def _cast(site: Site, input: Any, *_: Any, **__: Any) -> Value | Truncated:
    x, found = as_value(input), str(site.result.dtype).removeprefix("torch.")
    require(found in (x.dtype, "int64"), f"it casts {x.dtype} to {found}")
    return Truncated(x) if (x.dtype, found) == ("float32", "int64") else x


READERS: dict[str, Callable[..., Traced]] = {
    "linear": _linear,
    "embedding": _embedding,
    "batch_norm": _batch_norm,
    "conv2d": _convolution,
    "max_pool2d": _max_pool,
    "avg_pool2d": _average_pool,
    "adaptive_max_pool2d": partial(_adaptive_pool, layers.GlobalMaxPool2d(), layers.MaxPool2d),
    "adaptive_avg_pool2d": partial(_adaptive_pool, layers.GlobalAvgPool2d(), layers.AvgPool2d),
    "amax": partial(_reduce, layers.GlobalMaxPool2d()),
    "mean": partial(_reduce, layers.GlobalAvgPool2d()),
    "div": _divide,
    "pad": _pad,
    "relu": partial(_elementwise, layers.ReLU()),
    "sigmoid": partial(_elementwise, layers.Sigmoid()),
    "tanh": partial(_elementwise, layers.Tanh()),
    "log": partial(_elementwise, layers.Log()),
    "dropout": _dropout,
    "softmax": partial(_softmax, layers.Softmax),
    "log_softmax": partial(_softmax, layers.LogSoftmax),
    "permute": _permute,
    "transpose": _transpose,
    **dict.fromkeys(("add", "radd", "iadd"), _add),
    **dict.fromkeys(("cat", "concat", "concatenate"), _concat),
    **dict.fromkeys(("view", "reshape", "flatten", "unflatten", "squeeze", "unsqueeze"), _reshape),
    **dict.fromkeys(("contiguous", "clone", "detach", "to", "float", "long"), _cast),
}
