"""Models that hold every layer, operator and spelling of the libtorch targets.

Each has many outputs, since gotch takes a second to load any model.
"""

import itertools
from functools import cache

import numpy as np
from model_support import chain, random_weights

from interop.models import layers as nn
from interop.models.builder import Builder

ODD_NAMES = [
    'a"); os.Exit(1) //',
    "*/ \\u000a\n",
    "1st",
    "func",
    "class",
    "x",
    "名前",
    "to",
    "a.b.c",
]


class Many:
    """A `Builder` that draws the weights, and makes an output of whatever nothing takes."""

    def __init__(self):
        self.builder, self.random = Builder(), np.random.default_rng(0)
        self.input, self._ends = self.builder.input, {}

    def __call__(self, layer, *inputs, name="", weights=None, frozen=False):
        weights = random_weights(layer, self.random) | (weights or {})
        made = self.builder.add_all(name, layer, *inputs, weights=weights, frozen=frozen)
        return self._note(inputs, made)

    def op(self, kind, *inputs, count=1, **options):
        return self._note(inputs, self.builder.op_all("", kind, count, *inputs, **options))

    def normal(self, *shape):
        return self.random.normal(size=shape).astype(np.float32)

    def finish(self):
        return self.builder.finish(
            {f"{at} {y.name}": y for at, y in enumerate(self._ends.values())}
        )

    def _note(self, inputs, made):
        for x in inputs:
            self._ends.pop(id(x), None)
        self._ends |= {id(y): y for y in made}
        return made[0]


def pointwise():
    add = Many()
    x, ids, flags = (
        add.input("x", ("N", 5)),
        *(add.input(t, ("N", 5), t) for t in ("int32", "bool")),
    )
    wide, share, op = add.op("Mul", x, 4.0), add.op("Sigmoid", x), add.op
    for name, formula in nn.ACTIVATIONS.items():
        add(nn.Activation(name, formula.alpha and 0.7), wide)
    anywhere = "Abs Asinh Atan Ceil Cos Cosh Erf Exp Floor IsNaN Neg Round Sign Sin Sinh"
    for kind in anywhere.split():
        op(kind, wide)
    within_one = "Acos Asin Atanh Log Reciprocal Sqrt Tan"
    for kind in within_one.split():
        op(kind, share)
    op("Acosh", op("Add", share, 1.5))
    binary = "Add Sub Mul Div Pow Equal Greater GreaterOrEqual Less LessOrEqual PRelu"
    for kind in binary.split():
        op(kind, share, x), op(kind, share, -0.75), op(kind, share, add.normal(5))
    for kind in ("Max", "Min", "Sum", "Mean"):
        op(kind, x, share, 0.25)
    signed, small = op("Sub", ids, 50), op("Cast", ids, to="uint8")
    for kind in ("Div", "Mod", "BitwiseAnd", "BitwiseOr", "BitwiseXor"):
        op(kind, signed, -7), op(kind, signed, [3, -4, 5, 6, -9])
    op("Mod", wide, 1.5, fmod=1), op("Mod", wide, share, fmod=1), op("Sub", 1.0, x)
    op("BitwiseNot", signed), op("Pow", signed, 2), op("Relu", signed), op("Less", 3, signed)
    for direction in ("LEFT", "RIGHT"):
        op("BitShift", small, np.uint8([0, 1, 2, 3, 4]), direction=direction)
    for kind in ("And", "Or", "Xor"):
        op(kind, flags, op("Not", op("Greater", x, 0.3)))
    for dtype in ("bool", "int8", "int16", "int64", "float64"):
        op("Cast", wide, to=dtype)
    op("Cast", op("Cast", ids, to="float16"), to="float32")
    endless = op("Where", flags, x, np.float32([np.inf, -np.inf, np.nan, 1, -0.0]))
    op("IsInf", endless), op("IsInf", endless, detect_negative=0), op("Where", flags, x, np.nan)
    op("Where", flags, x, np.finfo(np.float32).min)
    op("Clip", x, -0.5, 0.5), op("Clip", x, op("ReduceMean", x, keepdims=0))
    op("HardSigmoid", x, alpha=0.3), op("Selu", x, alpha=2.0), op("Shrink", x, bias=0.2)
    return add.finish()


def moves():
    add = Many()
    x, ids, op = add.input("x", ("N", "T", 4)), add.input("ids", ("N", "T"), "int64"), add.op
    shape, signed = op("Shape", x), op("Sub", op("Mod", ids, 8), 4)
    steps = op("Gather", shape, 1)
    length = op("Unsqueeze", steps, [0])
    op("Reshape", x, [0, 0, 2, 2]), op("Reshape", x, [-1, 4]), op("Size", x), op("Identity", x)
    op("Reshape", x, op("Concat", op("Mul", length, [2]), [-1, 2], axis=0))
    op("Reshape", op("ReduceSum", x), np.int64([])), op("Shape", x, start=1)
    op("Flatten", x), op("Flatten", x, axis=2), op("Transpose", x, perm=[2, 0, 1])
    op("Squeeze", op("Unsqueeze", x, [-1, 1]), [1]), op("Concat", x, x, axis=1)
    op("Split", x, [1, 3], axis=2, count=2), op("Split", x, axis=1, num_outputs=2, count=2)
    op("Slice", x, [1, -3], [2**63 - 1, -1], [1, 2]), op("Slice", x, [-2], [-(2**63)], [1], [-2])
    op("Slice", add.normal(40, 4), [0], length), op("Slice", x, [3], [0], [2], [-1])
    op("Expand", add.normal(1, 4), shape), op("Expand", x, [2, 1, 1, 1]), op("Tile", x, [1, 2, 3])
    op("Range", 0, steps, 1), op("Range", steps, 0, -2), op("Trilu", x), op("Trilu", x, -1, upper=0)
    for mode in ("constant", "edge", "reflect", "wrap"):
        op("Pad", x, [0, 2, 1, 0, 1, 3], mode=mode)
    op("Pad", x, [1, -1], 0.5, [2]), op("Pad", x, [0, 1], op("ReduceMax", x, keepdims=0), [1])
    op("Pad", x, [-5, 3], None, [2])
    op("Gather", x, -1, axis=1), op("Gather", x, [[0, -1], [2, 1]], axis=2)
    op("Gather", add.normal(4, 30), signed), op("OneHot", signed, 4, np.float32([-1, 2]), axis=1)
    places = op("Unsqueeze", signed, [2])
    op("GatherElements", x, places, axis=2), op("GatherND", x, [[0, -1], [1, 0]])
    op("GatherND", x, op("Unsqueeze", places, [3]), batch_dims=2)
    update = op("ReduceSum", x, [2])
    for reduction in ("none", "add"):
        op("ScatterElements", x, places, update, axis=2, reduction=reduction)
        op("ScatterND", x, [[0, 1], [1, -1]], add.normal(2, 4), reduction=reduction)
    lengths = op("Add", op("Mod", op("Gather", ids, 0, axis=1), 3), 1)
    op("ReverseSequence", x, lengths, batch_axis=0, time_axis=1)
    for kind in sorted(nn.REDUCTIONS):
        op(kind, op("Abs", x), [1, -1], keepdims=0), op(kind, op("Abs", x), [1])
    op("ReduceSum", op("Cast", ids, to="int32"), [1]), op("ReduceMean", ids, [1])
    op("ArgMax", x, axis=1), op("ArgMin", signed, axis=1, keepdims=0, select_last_index=1)
    op("CumSum", x, 1), op("CumSum", x, -1, exclusive=1, reverse=1), op("Hardmax", x, axis=1)
    op("TopK", x, [2], count=2), op("TopK", signed, [2], largest=0, count=2)
    op("Softmax", x, axis=1), op("LogSoftmax", x), op("LpNormalization", x)
    op("LayerNormalization", x, add.normal(4), add.normal(4), count=3)
    op("MatMul", x, add.normal(4, 3)), op("Einsum", x, x, equation="nif,njf->nij")
    op("Einsum", x, equation="ntf->fn")
    op("Gemm", op("ReduceMax", x, [1], keepdims=0), add.normal(3, 4), 1.0, transB=1, alpha=0.5)
    return add.finish()


def windows():
    add = Many()
    for rank in (1, 2, 3):
        x = add.input(f"x{rank}", ("N", 2, "T", 5, 4)[: 2 + rank])
        twos, kernel = (2,) * rank, (3, 2, 2)[:rank]
        even, uneven = ((1, 1),) * rank, ((2, 0), (0, 1), (1, 1))[:rank]
        x = add(nn.Conv(2, 4, kernel, padding=even, groups=2), x)
        add(nn.BatchNorm(4, 1e-3, 0.25), x), add(nn.GlobalMaxPool(), x), add(nn.GlobalAvgPool(), x)
        for padding in (even, uneven, "same"):
            add(nn.Conv(4, 2, kernel, twos, padding, bias=False), x)
            add(nn.ConvTranspose(4, 2, kernel, twos, padding), x)
            for ceil in (False, True)[: 1 + (padding != "same")]:
                add(nn.MaxPool(kernel, twos, padding, ceil_mode=ceil), x)
                for counts in (False, True):
                    add(nn.AvgPool(kernel, twos, padding, (), ceil, counts), x)
        add(nn.MaxPool(twos, twos, even, twos), x), add(nn.AvgPool(twos, twos, even, twos), x)
        add(nn.Conv(4, 2, twos, (), even, twos), x)
        weight = add.normal(4, 4, *kernel)
        add.op("Conv", x, weight, add.normal(4), auto_pad="SAME_LOWER", strides=twos)
        add.op("ConvTranspose", x, weight, add.normal(4), strides=twos, pads=[1, 0] * rank)
        add.op("MaxPool", x, kernel_shape=kernel, pads=[1, 0] * rank)
        add.op("AveragePool", x, kernel_shape=kernel, auto_pad="SAME_UPPER")
    add.op("GlobalMaxPool", x), add.op("GlobalAveragePool", x)
    return add.finish()


def images():
    add = Many()
    x, op = add.input("x", ("N", 4, "H", 6)), add.op
    mappings = ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners")
    for mode, mapping in itertools.product(
        ("nearest", "linear", "cubic"), (*mappings, "asymmetric")
    ):
        options = {"mode": mode, "coordinate_transformation_mode": mapping}
        op("Resize", x, None, [1, 1, 2, 3], **options)
        op("Resize", x, None, None, [3, 4], axes=[2, 3], **options)
    op("Resize", op("Transpose", x, perm=[0, 2, 3, 1]), None, [1, 2, 2, 1], mode="linear")
    op("Resize", x, None, [1, 1, 1, 0.6], mode="linear", antialias=1)
    op("SpaceToDepth", op("DepthToSpace", x, blocksize=2), blocksize=2)
    op("DepthToSpace", x, blocksize=2, mode="CRD"), op("LRN", x, size=3, alpha=0.5)
    op("InstanceNormalization", x, add.normal(4), add.normal(4))
    op("BatchNormalization", x, *add.normal(3, 4), np.abs(add.normal(4)))
    op("MeanVarianceNormalization", x, axes=[2, 3])
    return add.finish()


def sequences():
    add = Many()
    x, mask = add.input("x", ("N", "T", 3)), add.input("mask", ("N", "T"), "bool")
    state = add(nn.Linear(3, 2), add.op("ReduceMean", x, [1], keepdims=0))
    for kind in (nn.LSTM, nn.GRU, nn.RNN):
        add(kind(3, 2), x), add(kind(3, 2, direction="reverse", bias=False), x)
        firsts = [add.op("Mul", state, 0.3 * at - 0.5) for at in range(4 * kind.states)]
        add(kind(3, 2, 2, direction="both"), x, None, *firsts)
        for masking in ("repeat", "zero", "reset"):
            layer = kind(3, 2, direction="both", masking=masking)
            add(layer, x, add.op("Not", mask), *firsts[: 2 * kind.states])
    add(nn.RNN(3, 2, activation="ReLU"), x), add(nn.GRU(3, 2, 2, reset_after=False), x)
    add(nn.LSTM(3, 2, activation="Softsign", recurrent_activation="SteepHardsigmoid"), x, mask)
    steps = add.op("Transpose", x, perm=[1, 0, 2])
    lengths = add.op("ReduceSum", add.op("Cast", mask, to="int32"), [1], keepdims=0)
    for kind, rows in (("LSTM", 8), ("GRU", 6), ("RNN", 2)):
        inputs = [add.normal(2, rows, 3), add.normal(2, rows, 2), add.normal(2, 2 * rows), lengths]
        inputs += [None, None, add.normal(2, 6)] * (kind == "LSTM")
        count = 2 + (kind == "LSTM")
        add.op(kind, steps, *inputs, hidden_size=2, direction="bidirectional", count=count)
    allowed = add.op("Unsqueeze", add.op("Not", mask), [1, 2])
    add(nn.MultiheadAttention(3, 3, is_causal=True), x, x, x)
    add(nn.MultiheadAttention(3, 1), x, x, x, add.op("Cast", allowed, to="float32"))
    for unattended in ("zero", "uniform"):
        sizes = {"head_dim": 2, "value_head_dim": 4, "out_features": 5}
        add(nn.MultiheadAttention(3, 2, unattended=unattended, **sizes), x, x, x, allowed)
    return add.finish()


def tied_and_frozen():
    add = Many()
    ids, x = add.input("ids", ("N", "T"), "int32"), add.input("x", ("N", 4, 3, 2))
    stored = lambda y: add.builder.node_of(y).stored  # noqa: E731
    words = add(nn.Embedding(7, 4), ids, name="words")
    again = add(nn.Embedding(7, 4, 2), ids, name="again", weights=stored(words))
    hidden = add(nn.Linear(4, 4), add.op("Add", words, again), name="twice", frozen={"bias"})
    hidden = add(nn.Linear(4, 4), hidden, weights=stored(hidden))
    add(nn.Linear(4, 7), hidden, name="head", weights=stored(words))
    add.op("Mul", hidden, add.builder.weight("twice.scale", np.float32(1.5)))
    add.op("Add", hidden, add.builder.weight("shift", add.normal(4), "frozen"))
    add(nn.LSTM(4, 2), hidden, frozen={"bias_hh_l0"})
    add(nn.BatchNorm(4, frozen_statistics=True), x, name="still", frozen=True)
    add(nn.BatchNorm(4), add.op("Unsqueeze", x, [2, 3]))
    for first, second in (
        (nn.LayerNorm((3, 2)), nn.LayerNorm((3, 2), 0.1)),
        (nn.GroupNorm(2, 4), nn.GroupNorm(4, 4)),
        *((kind(4, 2, (2, 1)), kind(4, 2, (2, 1), (2, 1))) for kind in (nn.Conv, nn.ConvTranspose)),
    ):
        add(second, x, weights=stored(add(first, x)))
    add(nn.LayerNorm((2,), elementwise_affine=False), x)
    return add.finish()


def se_tower():
    add, padding = Many(), ((1, 1), (1, 1))
    x = add(
        nn.Conv(3, 4, (3, 3), padding=padding), add.input("planes", ("N", 3, 5, 4)), name="stem"
    )
    y = add(nn.Conv(4, 4, (3, 3), padding=padding, bias=False), x, name="block.conv")
    y = add(nn.BatchNorm(4), y, name="block.norm")
    gate = add(nn.Linear(4, 2), add.op("Flatten", add(nn.GlobalAvgPool(), y)), name="block.squeeze")
    gate = add.op("Sigmoid", add(nn.Linear(2, 4), add.op("Relu", gate), name="block.excite"))
    x = add.op("Relu", add.op("Add", x, add.op("Mul", y, add.op("Unsqueeze", gate, [2, 3]))))
    add.op("LogSoftmax", add(nn.Linear(80, 21), add.op("Flatten", x), name="policy"))
    add.op("Tanh", add(nn.Linear(80, 1), add.op("Flatten", x), name="value"))
    return add.finish()


def transformer():
    add = Many()
    ids = add.input("ids", ("N", "T"), "int64")
    table = add.builder.weight("positions", add.normal(32, 4))
    places = add.op("Slice", table, [0], add.op("Shape", ids, start=1))
    x = add.op("Add", add(nn.Embedding(9, 4, 0), ids, name="words"), places)
    mask = add.op("Unsqueeze", add.op("Greater", ids, 0), [1, 2])
    for at, masks in enumerate([[mask], []]):
        attention = nn.MultiheadAttention(4, 2)
        weights = random_weights(attention, add.random)
        mixed = add.builder.add(f"{at}.attention", attention, x, x, x, *masks, weights=weights)
        x = add(nn.LayerNorm((4,)), add.op("Add", x, mixed), name=f"{at}.norm")
        wide = add.op("Gelu", add(nn.Linear(4, 8), x, name=f"{at}.up"))
        x = add.op("Add", x, add(nn.Linear(8, 4), wide, name=f"{at}.down"))
    return add.builder.finish({"y": x})


def dropouts():
    add = Many()
    x = add(nn.Linear(3, 3), add.input("x", ("N", "T", 3)))
    add(nn.Dropout(0.2), x), add(nn.Dropout(0.5, (1,)), x)
    add(nn.MultiheadAttention(3, 1, dropout=0.5), x, x, x), add(nn.GRU(3, 2, 2, dropout=0.5), x)
    return add.finish()


def odd_names():
    named = [(name, nn.Linear(3, 3)) for name in ODD_NAMES]
    return chain((3,), *named, ("s", nn.Activation("Tanh")), ("n", nn.BatchNorm(3)))


def repeated_outputs():
    add = Many()
    x = add.input("x", ("N", 3))
    y = add.op("Tanh", x)
    return add.builder.finish({"y": y, "again": y, "same": x, "fixed": add.builder.constant([1.5])})


MAKERS = (
    *(pointwise, moves, windows, images, sequences, tied_and_frozen, se_tower, transformer),
    *(dropouts, odd_names, repeated_outputs),
)


@cache
def models():
    return {make.__name__: make() for make in MAKERS}
