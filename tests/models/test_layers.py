"""Each layer against PyTorch, as `run` computes it and as stock onnxruntime runs its file."""

import itertools
import math
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from model_support import assert_close, assert_same_model
from torch import nn
from torch.nn import functional

from interop.formats.common.onnx.reader import from_proto
from interop.formats.common.onnx.writer import expanded
from interop.models import layers
from interop.models.builder import Builder


def normal(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def weights_of(module):
    """Random ones, which the module takes too."""
    state = {k: v for k, v in module.eval().state_dict().items() if "num_batches" not in k}
    random = torch.Generator().manual_seed(0)
    for key, tensor in state.items():
        tensor.uniform_(0.5 if "var" in key else -0.7, 0.7, generator=random)
    return {key: tensor.numpy() for key, tensor in state.items()}


def check(layer, inputs, wanted, weights=None, free=()):
    builder, given = Builder(), [x.numpy() for x in inputs if x is not None]
    values = [
        None
        if x is None
        else builder.input(
            f"x{i}",
            [None if at in (0, *free) else n for at, n in enumerate(x.shape)],
            x.numpy().dtype.name,
        )
        for i, x in enumerate(inputs)
    ]
    outputs = builder.add_all("layer", layer, *values, weights=weights)
    model = builder.finish({f"y{i}": y for i, y in enumerate(outputs)})
    wanted = [y.detach().numpy() for y in wanted]
    assert list(model.state_dict()) == [f"layer.{key}" for key in weights or {}]
    for value, y in zip(outputs, wanted, strict=True):
        assert all(isinstance(a, str) or a == b for a, b in zip(value.shape, y.shape, strict=True))
    assert_close(model.run(*given), wanted, 2e-5)
    content = b"".join(expanded(model).pieces())
    onnx.checker.check_model(content, full_check=True)
    feed = {value.name: x for value, x in zip(model.inputs, given, strict=True)}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    assert_close(onnxruntime.InferenceSession(content, options).run(None, feed), wanted, 2e-5)
    assert_same_model(from_proto(onnx.load_from_string(content), Path()), model)


PAIRS = [
    (layers.Linear(4, 3), nn.Linear(4, 3), (2, 4)),
    (layers.Linear(4, 3), nn.Linear(4, 3), (2, 5, 6, 4)),
    (layers.Linear(4, 3, False), nn.Linear(4, 3, False), (2, 5, 4)),
    (layers.Conv(4, 6, (3,), (2,), ((1, 1),), (2,), 2), nn.Conv1d(4, 6, 3, 2, 1, 2, 2), (2, 4, 9)),
    (layers.Conv(2, 3, (1, 2, 3)), nn.Conv3d(2, 3, (1, 2, 3)), (2, 2, 3, 4, 5)),
    (
        layers.ConvTranspose(4, 6, (3, 2), (2, 3), ((1, 1), (0, 0)), (2, 1), 2, True, (1, 2)),
        nn.ConvTranspose2d(4, 6, (3, 2), (2, 3), (1, 0), (1, 2), 2, True, (2, 1)),
        (2, 4, 5, 3),
    ),
    (
        layers.ConvTranspose(2, 3, (1,), (3,), "same"),
        nn.ConvTranspose1d(2, 3, 1, 3, 0, 2),
        (2, 2, 5),
    ),
    (layers.ConvTranspose(2, 3, (4,), (2,), "same"), nn.ConvTranspose1d(2, 3, 4, 2, 1), (2, 2, 5)),
    (layers.BatchNorm(3, 0.1), nn.BatchNorm1d(3, 0.1), (2, 3)),
    (layers.BatchNorm(3), nn.BatchNorm3d(3), (2, 3, 2, 4, 5)),
    (layers.LayerNorm((3, 4), 0.1), nn.LayerNorm((3, 4), 0.1), (2, 5, 3, 4)),
    (layers.LayerNorm((4,), bias=False), nn.LayerNorm(4, bias=False), (2, 4)),
    (layers.LayerNorm((4,), 1e-5, False), nn.LayerNorm(4, 1e-5, False), (2, 3, 4)),
    (layers.GroupNorm(2, 6, 0.1), nn.GroupNorm(2, 6, 0.1), (2, 6, 3, 4)),
    (layers.GroupNorm(3, 3, affine=False), nn.InstanceNorm1d(3), (2, 3, 5)),
    (layers.Dropout(0.3, (2,)), nn.Dropout1d(0.3), (2, 3, 4)),
    (
        layers.MaxPool((2,), (2,), ((1, 1),), (), True),
        nn.MaxPool1d(2, 2, 1, 1, False, True),
        (2, 3, 5),
    ),
    (layers.MaxPool((2, 2, 3), (1, 2, 1)), nn.MaxPool3d((2, 2, 3), (1, 2, 1)), (2, 2, 3, 4, 5)),
    *(
        (
            layers.AvgPool((3, 3), (2, 2), ((1, 1), (1, 1)), (), ceil, counted),
            nn.AvgPool2d(3, 2, 1, ceil, counted),
            (2, 3, 6, 5),
        )
        for ceil, counted in itertools.product((False, True), repeat=2)
    ),
    (layers.MaxPool((1,), (2,), ceil_mode=True), nn.MaxPool1d(1, 2, ceil_mode=True), (2, 3, 4)),
    (layers.GlobalAvgPool(), nn.AdaptiveAvgPool1d(1), (2, 3, 5)),
    (layers.GlobalMaxPool(), nn.AdaptiveMaxPool3d(1), (2, 3, 2, 4, 5)),
]


@pytest.mark.parametrize(("layer", "module", "shape"), PAIRS, ids=lambda x: type(x).__name__)
def test_modules(layer, module, shape):
    weights, x = weights_of(module), normal(*shape)
    check(layer, [x], [module(x)], weights)


def test_embedding():
    weights, x = weights_of(module := nn.Embedding(5, 3)), torch.tensor([[4, 0], [1, 2]])
    for indices in (x, x.int(), x + 0.5):
        check(layers.Embedding(5, 3), [indices], [module(x)], weights)


UNLIKE_TORCH = {
    "ThresholdedReLU": nn.Threshold(1, 0),
    "TanhGELU": nn.GELU("tanh"),
    "SteepHardsigmoid": lambda x: (0.2 * x + 0.5).clamp(0, 1),
}


@pytest.mark.parametrize("name", layers.ACTIVATIONS)
def test_activations(name):
    x = torch.linspace(-8, 8, 60).reshape(2, 30)
    check(layers.Activation(name), [x], [(UNLIKE_TORCH.get(name) or getattr(nn, name)())(x)])
    if layers.ACTIVATIONS[name].alpha and hasattr(nn, name):
        check(layers.Activation(name, 0.3), [x], [getattr(nn, name)(0.3)(x)])


@pytest.mark.parametrize("free", [(), (2,)])
@pytest.mark.parametrize(
    ("kernel", "stride", "dilation"), [(4, 1, 1), (3, 2, 1), (2, 4, 1), (2, 2, 5)]
)
def test_same_padding(kernel, stride, dilation, free):
    window = (kernel,), (stride,), "same", (dilation,)
    weights = weights_of(conv := nn.Conv1d(2, 3, kernel, stride, 0, dilation))
    for size in (7, 8):
        x, reach = normal(2, 2, size), (kernel - 1) * dilation + 1
        total = max((math.ceil(size / stride) - 1) * stride + reach - size, 0)
        padded = functional.pad(x, (total // 2, total - total // 2), value=math.nan)
        seen = padded.unfold(2, reach, stride)[..., ::dilation]
        check(layers.Conv(2, 3, *window), [x], [conv(padded.nan_to_num())], weights, free)
        check(layers.MaxPool(*window), [x], [seen.nan_to_num(-math.inf).amax(-1)], free=free)
        check(layers.AvgPool(*window), [x], [seen.nanmean(-1)], free=free)


@pytest.mark.parametrize("kind", ["LSTM", "GRU", "RNN"])
@pytest.mark.parametrize("is_masked", [False, True])
@pytest.mark.parametrize("is_full", [False, True])
def test_recurrent_layers(kind, is_masked, is_full):
    stack, x, lengths = 1 + is_full, normal(3, 5, 2), torch.tensor([5, 2, 3])
    module = getattr(nn, kind)(2, 4, stack, bias=is_full, batch_first=True, bidirectional=is_full)
    layer = getattr(layers, kind)(2, 4, stack, is_full, "both" if is_full else "forward")
    weights, first = weights_of(module), normal(layer.states, stack * stack, 3, 4) * is_full
    packed = nn.utils.rnn.pack_padded_sequence(x, lengths, True, False)
    y, last = module(packed if is_masked else x, tuple(first) if kind == "LSTM" else first[0])
    y = nn.utils.rnn.pad_packed_sequence(y, True)[0] if is_masked else y
    last = torch.stack(last, 1).flatten(0, 1) if kind == "LSTM" else last
    mask = torch.arange(5) < lengths[:, None] if is_masked else None
    states = first.transpose(0, 1).flatten(0, 1) if is_full else []
    check(layer, [x, mask, *states], [y, *last], weights, free=() if is_full else (1,))


@pytest.mark.parametrize("masking", ["repeat", "zero", "reset"])
@pytest.mark.parametrize("direction", ["forward", "reverse"])
def test_masks_with_gaps(masking, direction):
    cell = nn.LSTMCell(2, 3)
    weights = {f"{k}_l0": v for k, v in weights_of(cell).items()}
    x, mask = normal(2, 5, 2), torch.tensor([[0, 1, 0, 1, 0], [1, 1, 0, 0, 1]]).bool()
    first, outputs, y = normal(2, 2, 3), [None] * 5, torch.zeros(2, 3)
    h, c = first
    for t in range(5)[:: 1 if direction == "forward" else -1]:
        counts, new = mask[:, t, None], cell(x[:, t], (h, c))
        y = outputs[t] = torch.where(counts, new[0], y * (masking == "repeat"))
        h, c = torch.where(counts, torch.stack(new), torch.stack([h, c]) * (masking != "reset"))
    layer = layers.LSTM(2, 3, direction=direction, masking=masking)
    check(layer, [x, mask, *first], [torch.stack(outputs, 1), h, c], weights)


@pytest.mark.parametrize("gate", ["Sigmoid", "SteepHardsigmoid"])
def test_a_gru_that_resets_before(gate):
    weights, x, h, outputs = weights_of(nn.GRU(2, 3)), normal(2, 4, 2), torch.zeros(2, 3), []
    w, u, a, b = map(torch.from_numpy, weights.values())
    for seen in (x @ w.T + a + b).unbind(1):
        r, z = UNLIKE_TORCH.get(gate, torch.sigmoid)(seen[:, :6] + h @ u[:6].T).chunk(2, 1)
        outputs.append(h := z * h + (1 - z) * torch.relu(seen[:, 6:] + (r * h) @ u[6:].T))
    layer = layers.GRU(2, 3, activation="ReLU", recurrent_activation=gate, reset_after=False)
    check(layer, [x], [torch.stack(outputs, 1), h], weights)


@pytest.mark.parametrize("kdim", [6, 5])
@pytest.mark.parametrize("mask", ["none", "padding", "added", "causal"])
def test_attention(kdim, mask):
    module = nn.MultiheadAttention(6, 2, bias=kdim == 6, kdim=kdim, batch_first=True)
    weights, inputs = weights_of(module), [normal(2, 3, 6), normal(2, 4, kdim), normal(2, 4, 6)]
    padding, added = torch.arange(4) >= torch.tensor([[4], [2]]), normal(2, 2, 3, 4)
    ours, theirs = {
        "none": (None, {}),
        "padding": (~padding[:, None, None], {"key_padding_mask": padding}),
        "added": (added, {"attn_mask": added.flatten(0, 1)}),
        "causal": (None, {"attn_mask": torch.ones(3, 4).triu(1).bool()}),
    }[mask]
    layer = layers.MultiheadAttention(6, 2, kdim == 6, is_causal=mask == "causal", kdim=kdim)
    wanted = module(*inputs, **theirs, average_attn_weights=False)
    check(layer, [*inputs, ours], wanted, weights)
    again = layer.weights_of(layer.projections(weights))
    assert all(np.array_equal(again[key], weights[key]) for key in weights)


def test_attention_with_heads_of_other_sizes():
    parts = [nn.Linear(*sizes) for sizes in ((5, 6), (5, 6), (5, 8), (8, 7))]
    layer = layers.MultiheadAttention(5, 2, head_dim=3, value_head_dim=4, out_features=7)
    found = layer.weights_of([tuple(weights_of(part).values()) for part in parts])
    x, mask = normal(2, 4, 5), torch.ones(2, 1, 4, 4).tril(-1).bool()
    q, k, v = (part(x).unflatten(2, (2, -1)).transpose(1, 2) for part in parts[:3])
    shares = (q @ k.mT / 3**0.5).masked_fill(~mask, -math.inf).softmax(-1).nan_to_num()
    y = parts[3]((shares @ v).transpose(1, 2).flatten(2))
    check(layer, [x, x, x, mask], [y, shares], {key: found[key] for key in layer.weight_shapes()})
