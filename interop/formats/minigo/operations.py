"""The TensorFlow operations that Minigo's graphs hold, as layers."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from interop.errors import InteropError
from interop.formats.common.nets.builder import NetBuilder
from interop.formats.minigo.graphdef import FLOAT, TfNode
from interop.models import limits
from interop.models.layers import BatchNorm, Conv, GlobalAvgPool, Layer, Linear
from interop.models.layout import add_along
from interop.models.protos import shortest
from interop.models.refusals import require
from interop.models.values import Array, Value, is_fixed

Tensor: TypeAlias = Any
"""A `Value`, or the array of a constant. In a shape, the batch is -1."""

_ACTIVATIONS = {"Relu": "ReLU", "Sigmoid": "Sigmoid", "Tanh": "Tanh", "swish_f32": "SiLU"}
_ARITHMETIC = {"Add": "Add", "AddV2": "Add", "Mul": "Mul"}
_ON_SIZES: dict[str, Callable[..., Array]] = {  # A dense layer computes these for four axes.
    "GatherV2": lambda sizes, indices, _: sizes[indices],
    "Prod": lambda sizes, _: sizes.prod(),
    "Pack": lambda *sizes: np.stack(sizes),
    "ConcatV2": lambda *sizes: np.concatenate(sizes[:-1]),
}


def outputs_of(
    b: NetBuilder, name: str, node: TfNode, inputs: Sequence[Tensor], bias: Array | None
) -> Sequence[Tensor]:
    """`bias` is that of a BiasAdd which is merged into this node."""
    kind = node.kind
    if kind == "Const":
        return [node.constant()]
    if kind in ("Identity", "IdentityN"):
        return inputs
    if kind in _ON_SIZES and all(map(_are_sizes, inputs)):
        return [np.asarray(_ON_SIZES[kind](*inputs))]
    if kind == "Split":
        axis, x, count = (
            int(inputs[0]),
            _computed(inputs[1]),
            node.attribute("num_split").integer(3),
        )
        require(count == 2, f"expected two parts, found {count}")
        return b.op_all(name, "Split", count, x, axis=axis, num_outputs=count)
    if kind in _ARITHMETIC:
        operands = [x if isinstance(x, Value) else b.constant(x) for x in inputs]
        return [b.op(name, _ARITHMETIC[kind], *operands)]
    require(kind in _ACTIVATIONS or kind in _ON_ONE_VALUE, "this operation is not supported")
    x, constants = _computed(inputs[0]), inputs[1:]
    if kind in _ACTIVATIONS:
        return [b.activated(name, x, _ACTIVATIONS[kind])]
    require(not any(isinstance(each, Value) for each in constants), "its weights are computed")
    return [_ON_ONE_VALUE[kind](b, name, node, x, *constants, *([] if bias is None else [bias]))]


def _conv(
    b: NetBuilder, name: str, node: TfNode, x: Value, kernel: Array, bias: Array | None = None
) -> Value:
    steps = {*node.integers("strides"), *node.integers("dilations")}
    require(
        steps == {1} and node.text("padding") == "SAME" and kernel.ndim == 4,
        "only convolutions that keep the board's size are supported",
    )
    *size, inputs, outputs = kernel.shape
    layer = Conv(inputs, outputs, tuple(size), padding="same", bias=bias is not None)
    weights = {"weight": kernel.transpose(3, 2, 0, 1)} | ({} if bias is None else {"bias": bias})
    return _on_channels(b, name, node, layer, x, weights)


def _norm(b: NetBuilder, name: str, node: TfNode, x: Value, *arrays: Array) -> Value:
    require(not node.flag("is_training", True), "it is in training mode; freeze it for inference")
    layer = BatchNorm(arrays[0].size, shortest(node.attribute("epsilon").real(4)) or 1e-4)
    return _on_channels(
        b, name, node, layer, x, dict(zip(layer.weight_shapes(), arrays, strict=True))
    )


def _mean(b: NetBuilder, name: str, node: TfNode, x: Value) -> Value:
    board = slice(1, 3) if _channel_axis(node) == -1 else slice(2, 4)
    require(
        node.text("padding") == "VALID" and tuple(node.integers("ksize")[board]) == x.shape[board],
        "only a pool over the whole board is supported",
    )
    return _on_channels(b, name, node, GlobalAvgPool(), x, {})


def _dense(
    b: NetBuilder, name: str, node: TfNode, x: Value, matrix: Array, bias: Array | None = None
) -> Value:
    require(not node.flag("transpose_a") and matrix.ndim == 2, "it is not a dense layer")
    matrix = matrix if node.flag("transpose_b") else matrix.T
    weights = {"weight": matrix} | ({} if bias is None else {"bias": bias})
    return b.add(name, Linear(matrix.shape[1], len(matrix), bias is not None), x, weights=weights)


def _biased(b: NetBuilder, name: str, node: TfNode, x: Value, bias: Array) -> Value:
    shape = (-1,) + (1,) * (x.rank - 1 - x.axis(_channel_axis(node)))
    return b.op(name, "Add", x, b.weight(f"{name}_bias", bias.reshape(shape)))


def _reshape(b: NetBuilder, name: str, _: TfNode, x: Value, shape: Array) -> Value:
    """A value for each example stays a column."""
    limits.require_rank(shape)
    sizes = tuple(shape[1:].tolist()) or (1,)
    require(
        shape[0] == -1 and min(sizes) > 0 and math.prod(sizes) == math.prod(_sizes(x)[1:]),
        "it does not keep the batch axis",
    )
    if sizes == x.shape[1:]:
        return x
    return b.flat(name, x) if len(sizes) == 1 else b.op(name, "Reshape", x, [0, *sizes])


def _cast(_: NetBuilder, __: str, node: TfNode, x: Value) -> Value:
    """The planes are float32 here, whatever the graph was fed."""
    require(node.attribute("DstT").integer(6) == FLOAT, "only float32 is supported")
    return x


def _on_channels(
    b: NetBuilder, name: str, node: TfNode, layer: Layer, x: Value, weights: dict[str, Array]
) -> Value:
    return add_along(b, _channel_axis(node), name, layer, x, weights)


def _channel_axis(node: TfNode) -> int:
    return 1 if node.text("data_format") == "NCHW" else -1


def _sizes(x: Value) -> list[int]:
    require(is_fixed(x.shape[1:]), "it does not keep the batch axis")
    return [-1, *map(int, x.shape[1:])]


def _are_sizes(x: Tensor) -> bool:
    return not isinstance(x, Value) and x.dtype.kind == "i" and x.ndim < 2 and x.size <= 8


def _computed(x: Tensor) -> Value:
    if not isinstance(x, Value):
        raise InteropError("it works on constants alone, which is not supported")
    return x


_ON_ONE_VALUE: dict[str, Callable[..., Tensor]] = {
    "Conv2D": _conv,
    **dict.fromkeys(("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"), _norm),
    "AvgPool": _mean,
    "MatMul": _dense,
    "BiasAdd": _biased,
    "Reshape": _reshape,
    "Cast": _cast,
    "Shape": lambda b, name, node, x: np.array(_sizes(x)),
    "Softmax": lambda b, name, node, x: b.op(name, "Softmax", x),
    "Transpose": lambda b, name, node, x, axes: b.op(name, "Transpose", x, perm=axes),
}
