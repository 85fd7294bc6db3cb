"""Models for DL4J: those that its own layers hold, and those that need our jar."""

import numpy as np

from interop.models import layers as nn
from interop.models.builder import Builder
from interop.models.losses import Loss
from tests.model_support import random_weights

END = 2**63 - 1
ONE = ((1, 1), (1, 1))
REPEAT = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
STOCK, WITH_JAR = {}, {}
"""Functions that make the models, by name."""


class Net:
    """A `Builder` that draws the weights. It takes layers, and the names of operators."""

    def __init__(self):
        self.builder, self.random = Builder(), np.random.default_rng(0)

    def __call__(self, layer, *inputs, name="", frozen=False, **options):
        if isinstance(layer, str) and layer not in nn.ACTIVATIONS:
            return self.builder.op(name, layer, *inputs, **options)
        layer = nn.Activation(layer, **options) if isinstance(layer, str) else layer
        weights = random_weights(layer, self.random)
        if frozen == "bias_hh":
            frozen = [key for key in weights if key.startswith("bias_hh")]
            weights |= {key: 0 * weights[key] for key in frozen}
        made = self.builder.add_all(name, layer, *inputs, weights=weights, frozen=frozen)
        return made if made[1:] else made[0]

    def input(self, *shape, dtype="float32"):
        return self.builder.input("x", ("N", *shape), dtype)

    def image(self, *size):
        """After a convolution, whose gradient shows whether later layers pass theirs back."""
        return self(nn.Conv(2, 4, (1,) * len(size)), self.input(2, *size))

    def sequence(self, steps="T"):
        return self(nn.Linear(3, 4), self.input(steps, 3))

    def rows(self):
        return self(nn.Linear(3, 5), self.input(3))

    def weight(self, *shape):
        return self.builder.weight("free", self.random.normal(size=shape).astype(np.float32))


def _listed_in(table, axis):
    def add(function, name=None):
        def made():
            n = Net()
            result = function(n)
            outputs, losses = result if isinstance(result, tuple) else (result, {})
            outputs = outputs if isinstance(outputs, list) else [outputs]
            model = n.builder.finish({f"y{i}": y for i, y in enumerate(outputs)}, losses)
            bare = (y for y in model.outputs if not model.loss_of(y))
            return model.with_losses({y: Loss("mse", axis=axis(model.outputs[y])) for y in bare})

        table[name or function.__name__] = made

    return add


stock = _listed_in(STOCK, lambda y: 1)
with_jar = _listed_in(WITH_JAR, lambda y: -1)


@stock
def mlp(n):
    x = n("ReLU", n(nn.BatchNorm(5, 1e-3, 0.25), n.rows(), name="block.norm"))
    return n("Softmax", n(nn.Linear(5, 3), x))


@stock
def dropouts(n):
    x = n(nn.Dropout(0.25, (2, 3)), n.image(3, 2))
    return n("Sigmoid", n(nn.Linear(24, 2, False), n(nn.Dropout(0.1), n("Flatten", x))))


@stock
def own_activations(n):
    x = n("Mul", n.rows(), 4.0)
    names = "ReLU ReLU6 ELU SELU SiLU Mish Sigmoid SteepHardsigmoid Tanh Hardtanh Softplus Softsign"
    ys = [n(name, x) for name in names.split()]
    ys += [n(name, x, alpha=0.3) for name in ("LeakyReLU", "ThresholdedReLU")]
    return n("Concat", *ys, axis=1)


@stock
def arithmetic(n):
    x = n.image(3, 2)
    y = n("Tanh", n("Sub", n("Div", x, 3.0), 0.5))
    return n("Mean", n("Mul", x, y), n("Sub", y, x), n("Add", x, x))


@stock
def embedding(n):
    x = n(nn.Embedding(9, 4), n.input(None, dtype="int64"))
    return n("Softmax", n(nn.Linear(4, 2), x))


@stock
def indices_used_twice(n):
    x = n.input(2, 3, dtype="int32")
    turned = n(nn.Embedding(7, 2), n("Transpose", x, perm=(0, 2, 1)))
    parts = [turned, n(nn.Embedding(7, 3), x), n("Cast", x, to="float32")]
    return n(nn.Linear(36, 3), n("Concat", *(n("Flatten", part) for part in parts), axis=1))


@stock
def shared_values(n):
    """An input and a view feed layers that work in place, and outputs are used again."""
    flat = n("Flatten", x := n.input(3, 5))
    hidden = n(nn.Linear(15, 15), n("Add", n("ReLU", flat), flat))
    active = n("Tanh", hidden)
    joined = n("Concat", n("Sigmoid", hidden), active, hidden, axis=1)
    return [joined, active, active, x, n(nn.Linear(15, 4), hidden)]


@stock
def five_axes(n):
    x = n(nn.BatchNorm(2), n(nn.Linear(5, 3), n.input(2, 3, 4, 5)))
    x = n("Concat", n("Softmax", x, axis=2), x, axis=2)
    return n("Reshape", n("Transpose", x, perm=(0, 3, 1, 4, 2)), [0, 4, 36])


@stock
def channels_last(n):
    x = n(nn.Conv(2, 3, (2, 3)), n("Transpose", n.input(5, 4, 2), perm=(0, 3, 1, 2)))
    return n("Transpose", n("Softmax", x, axis=1), perm=(0, 2, 3, 1))


@stock
def convolutions(n):
    x = n(nn.Conv(4, 6, (2, 3), (2, 1), ((1, 1), (0, 2)), (2, 1), 2), n.image(7, 6))
    x = n(nn.Conv(6, 12, (3, 2), (1, 2), ((2, 0), (1, 1)), (1, 2), 6), x)
    return n(nn.Conv(12, 2, (2, 3), (1, 2), "same"), x)


@stock
def free_image(n):
    x = n(nn.Conv(4, 3, (3, 3), (2, 2), "same"), n.image(None, None))
    return n(nn.GlobalMaxPool(), n(nn.MaxPool((2, 2), (2, 2)), x))


@stock
def pools(n):
    x = n(nn.MaxPool((2, 3), (2, 2), "same"), n.image(9, 8))
    x = n(nn.MaxPool((3, 2), (1, 1), ((2, 2), (1, 1)), (1, 2)), x)
    x = n(nn.AvgPool((3, 2), (1, 1), ((2, 0), (1, 0)), count_include_pad=True), x)
    return n(nn.AvgPool((3, 3), (1, 1), ONE), n(nn.AvgPool((2, 3), (2, 2), "same"), x))


@stock
def one_axis(n):
    x = n(nn.Conv(4, 3, (3,), (1,), ((4, 0),), (2,)), n.image("T"))
    x = n(nn.Conv(3, 5, (3,), (2,), "same"), x)
    return n(nn.AvgPool((3,), (1,), ((1, 1),)), n(nn.MaxPool((2,), (1,)), x))


@stock
def three_axes(n):
    x = n(nn.Conv(4, 3, (2, 3, 2), (1, 2, 1), ((0, 1), (2, 0), (1, 1))), n.image(4, 5, 3))
    x = n(nn.AvgPool((2, 2, 3), (1, 1, 2), "same"), n(nn.MaxPool((2, 1, 2), (2, 1, 1)), x))
    return n("ReduceMean", x, [2, 3, 4], keepdims=0)


@stock
def transposed(n):
    x = n(nn.ConvTranspose(4, 3, (3, 2), (2, 1), ((1, 1), (0, 0))), n.image(3, 2))
    return n(nn.ConvTranspose(3, 2, (3, 4), (2, 2), "same"), x)


@stock
def transposed_in_three_axes(n):
    return n("Flatten", n(nn.ConvTranspose(4, 3, (3, 2, 2), (2, 1, 2), "same"), n.image(3, 2, 4)))


def _resized(n, *size):
    rank = len(size)
    x = n("Pad", n.image(*size), [0, 0, *[1] * rank, 0, 0, *range(2, 2 + rank)])
    x = n("Resize", x, None, [1.0, 1.0, *[2.0, 3.0, 1.0][:rank]], **REPEAT)
    return n("Flatten", n("Slice", x, [1] * rank, [-2, END, 4][:rank], list(range(2, 2 + rank))))


for _size in [(3,), (3, 2), (2, 3, 2)]:
    (stock if _size[1:] else with_jar)(
        lambda n, size=_size: _resized(n, *size), f"pad_upsample_crop_{len(_size)}"
    )


@stock
def pooled_steps(n):
    x = n.sequence()
    return [n(kind, x, [1], keepdims=0) for kind in ("ReduceMean", "ReduceMax", "ReduceSum")]


@stock
def lstm(n):
    x = n(nn.RNN(4, 3, activation="ReLU"), n.sequence(), frozen="bias_hh")[0]
    _, h, _ = n(nn.LSTM(3, 5), x, frozen="bias_hh")
    return n("Softmax", n(nn.Linear(5, 3), h))


@stock
def bidirectional(n):
    layer = nn.LSTM(4, 3, direction="both", recurrent_activation="SteepHardsigmoid")
    x = n(layer, n.sequence(), frozen="bias_hh")[0]
    _, ahead, back = n(nn.RNN(6, 2, direction="both"), x, frozen="bias_hh")
    return n("Concat", ahead, back, axis=1)


@stock
def frozen_base(n):
    x = n(nn.Conv(2, 3, (2, 2)), n.input(2, 4, 3), frozen=True)
    x = n("ReLU", n(nn.BatchNorm(3, frozen_statistics=True), x, frozen=True))
    x = n(nn.BatchNorm(4), n(nn.Linear(18, 4), n("Flatten", x)))
    return n(nn.Linear(4, 2), n("Tanh", x), frozen=True)


@stock
def frozen_text(n):
    x = n(nn.Embedding(9, 4), n.input(5, dtype="int32"), frozen=True)
    x = n(nn.Linear(4, 3), x)
    return n(nn.LSTM(3, 2), x, frozen="bias_hh")[1]


@stock
def sparse_labels(n):
    return n("Softmax", n.rows()), {"y0": Loss("cross_entropy", sparse=True)}


@with_jar
def se_tower(n):
    x = n.image(4, 3)
    y = n(nn.BatchNorm(4), n(nn.Conv(4, 4, (3, 3), (), ONE, bias=False), x))
    squeezed = n("Mish", n(nn.Linear(4, 3), n("Flatten", n(nn.GlobalAvgPool(), y))))
    gates = n("Unsqueeze", n(nn.Linear(3, 8), squeezed), [2, 3])
    scale, shift = n.builder.op_all("", "Split", 2, gates, axis=1, num_outputs=2)
    x = n("ReLU", n("Add", x, n("Add", n("Mul", y, n("Sigmoid", scale)), shift)))
    policy, value = (n(nn.Linear(48, size), n("Flatten", x)) for size in (7, 1))
    losses = {"y0": Loss("cross_entropy", logits=True), "y1": Loss("mse", weight=0.25)}
    return [policy, n("Tanh", value)], losses


@with_jar
def transformer(n):
    ids = n.input("T", dtype="int64")
    places = n("Range", 0, n("Gather", n("Shape", ids), 1), 1)
    x = n("Add", n(nn.Embedding(9, 4, padding_idx=0), ids), n(nn.Embedding(16, 4), places))
    mask = n("Unsqueeze", n("Greater", ids, 0), [1, 2])
    x = n(nn.LayerNorm((4,)), n("Add", x, n(nn.MultiheadAttention(4, 2), x, x, x, mask)[0]))
    x = n("Add", x, n(nn.Linear(6, 4), n("GELU", n(nn.Linear(4, 6), x))))
    x = n(nn.MultiheadAttention(4, 2, is_causal=True, head_dim=3), x, x, x)[0]
    return n("LogSoftmax", n(nn.Linear(4, 3), x))


@with_jar
def recurrent(n):
    x = n.sequence()
    mask = n("Greater", n("ReduceMax", x, [2], keepdims=0), 0.9)
    y, h = n(nn.GRU(4, 3, masking="repeat"), x, mask)
    return [y, n(nn.LSTM(3, 3, direction="reverse"), y, None, h, h)[2]]


@with_jar
def stacked_gru(n):
    return n(nn.GRU(4, 2, 2, direction="both", reset_after=False), n.sequence(3))[0]


@with_jar
def other_activations(n):
    x = n("Mul", n.rows(), 3.0)
    names = "CELU GELU TanhGELU LogSigmoid Hardsigmoid Hardswish Tanhshrink Softshrink Hardshrink"
    ys = [n(name, x) for name in names.split()]
    return n("Concat", *ys, n("ELU", x, alpha=0.3), n("PRelu", x, n.weight(5)), axis=1)


@with_jar
def norms(n):
    x = n(nn.BatchNorm(4, frozen_statistics=True), n(nn.GroupNorm(2, 4), n.image("T")))
    return n("LpNormalization", n(nn.BatchNorm(4), x, frozen=["weight"]), axis=1)


@with_jar
def other_windows(n):
    x = n(nn.Conv(4, 4, (3,), (2,), "same", (), 2), n.image(9))
    x = n(nn.ConvTranspose(4, 6, (3,), (2,), ((0, 0),), (2,), 2, output_padding=(1,)), x)
    x = n(nn.MaxPool((3,), (1,), ((2, 0),)), x)
    return n(nn.AvgPool((3,), (2,), ((1, 1),), ceil_mode=True, count_include_pad=True), x)


@with_jar
def moves(n):
    x = n("Pad", n.image(4, 2), [0, 0, 2, 1, 0, 0, 0, 1], mode="reflect")
    x = n("DepthToSpace", n("SpaceToDepth", x, blocksize=2), blocksize=2, mode="CRD")
    x = n(
        "Resize", n("Slice", x, [-1], [-END], [2], [-2]), None, [1.0, 1.0, 2.0, 1.5], mode="linear"
    )
    x = n("Gather", n("Tile", x, [1, 1, 1, 2]), [[0, -1], [2, 2]], axis=1)
    return n("CumSum", n("Trilu", x), 3, reverse=1)


@with_jar
def products(n):
    x = n.sequence()
    scores = n("Einsum", x, n("MatMul", x, n.weight(4, 4)), equation="...ik,...jk->...ji")
    scores = n(
        "Softmax",
        n("Where", n("Less", scores, n("Sub", n("ReduceMean", scores, [2]), 0.1)), -np.inf, scores),
    )
    x = n(
        "Add", n("MatMul", n("Where", n("Greater", scores, 0.0), scores, 0.0), x), n("Pow", x, 2.0)
    )
    x = n("Max", x, n("ReLU", x), n("ReduceMin", n("Concat", x, x, axis=1), [1]))
    top = n("ArgMax", x, axis=2)
    picked = n("Clip", n("GatherElements", x, top, axis=2), -1.0, 3.0)
    return n("ReduceLogSumExp", n("Mul", picked, n("Add", n("Round", x), x)), [1, 2], keepdims=0)


@with_jar
def losses(n):
    x = n.sequence()
    stated = [Loss("cross_entropy", True, sparse=True), Loss("binary_cross_entropy", True)]
    stated += [Loss("huber"), Loss("mae"), Loss("cross_entropy", weight=2)]
    ys = [n(nn.Linear(4, 3), x) for _ in stated]
    return [*ys[:-1], n("Softmax", ys[-1])], {f"y{i}": loss for i, loss in enumerate(stated)}
