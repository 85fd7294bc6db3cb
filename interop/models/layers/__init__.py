"""Everything that a node can compute. One class holds a layer's options, weights and arithmetic.

Options and weights have PyTorch's names and layouts. Images are [N, channels, ...] and sequences
[N, T, features]. What is not a layer is an `Operator`, as ONNX defines it.
"""

from interop.models.layers.activations import ACTIVATIONS, Activation, Dropout
from interop.models.layers.attention import MultiheadAttention
from interop.models.layers.base import Layer
from interop.models.layers.convolutions import Conv, ConvTranspose
from interop.models.layers.dense import Embedding, Linear
from interop.models.layers.norms import BatchNorm, GroupNorm, LayerNorm
from interop.models.layers.operators import ELEMENTWISE, OPERATORS, REDUCTIONS, Operator
from interop.models.layers.pools import AvgPool, GlobalAvgPool, GlobalMaxPool, MaxPool
from interop.models.layers.recurrent import GRU, LSTM, RNN, Recurrent
from interop.models.layers.windows import Padding, Window, same_padding

__all__ = [
    "ACTIVATIONS",
    "ELEMENTWISE",
    "GRU",
    "LAYERS",
    "LSTM",
    "OPERATORS",
    "REDUCTIONS",
    "RNN",
    "Activation",
    "AvgPool",
    "BatchNorm",
    "Conv",
    "ConvTranspose",
    "Dropout",
    "Embedding",
    "GlobalAvgPool",
    "GlobalMaxPool",
    "GroupNorm",
    "Layer",
    "LayerNorm",
    "Linear",
    "MaxPool",
    "MultiheadAttention",
    "Operator",
    "Padding",
    "Recurrent",
    "Window",
    "same_padding",
]

LAYERS: dict[str, type[Layer]] = {
    layer.__name__: layer
    for layer in (
        *(Linear, Embedding, Conv, ConvTranspose, BatchNorm, LayerNorm, GroupNorm),
        *(LSTM, GRU, RNN, MultiheadAttention, Activation, Dropout),
        *(MaxPool, AvgPool, GlobalMaxPool, GlobalAvgPool),
    )
}
