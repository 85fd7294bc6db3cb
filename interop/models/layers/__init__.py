"""Every layer. One class holds a layer's options, weights, shape rule and arithmetic.

Options have PyTorch's names. A shape is that of one example, without the batch axis. An axis
counts the batch as 0, and is never 0 or negative: no layer mixes the examples of a batch.
"""

from interop.models.layers.activations import (
    Dropout,
    Log,
    LogSoftmax,
    ReLU,
    Sigmoid,
    Softmax,
    Tanh,
)
from interop.models.layers.base import Array, Elementwise, Layer, Shape, Weights, shape_text
from interop.models.layers.dense import BatchNorm, Embedding, Linear
from interop.models.layers.images import (
    NO_PADDING,
    AvgPool2d,
    Conv2d,
    GlobalAvgPool2d,
    GlobalMaxPool2d,
    MaxPool2d,
    Padding,
    Pair,
    Window,
    same_padding,
)
from interop.models.layers.shapes import Add, Concat, Flatten, Reshape, Transpose

__all__ = [
    "LAYERS",
    "NO_PADDING",
    "Add",
    "Array",
    "AvgPool2d",
    "BatchNorm",
    "Concat",
    "Conv2d",
    "Dropout",
    "Elementwise",
    "Embedding",
    "Flatten",
    "GlobalAvgPool2d",
    "GlobalMaxPool2d",
    "Layer",
    "Linear",
    "Log",
    "LogSoftmax",
    "MaxPool2d",
    "Padding",
    "Pair",
    "ReLU",
    "Reshape",
    "Shape",
    "Sigmoid",
    "Softmax",
    "Tanh",
    "Transpose",
    "Weights",
    "Window",
    "same_padding",
    "shape_text",
]

LAYERS: dict[str, type[Layer]] = {
    layer.__name__: layer
    for layer in (
        *(Linear, Embedding, BatchNorm, Conv2d),
        *(ReLU, Sigmoid, Tanh, Log, Dropout, Softmax, LogSoftmax),
        *(MaxPool2d, AvgPool2d, GlobalMaxPool2d, GlobalAvgPool2d),
        *(Flatten, Reshape, Transpose, Add, Concat),
    )
}
