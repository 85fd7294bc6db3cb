"""Models to and from real PyTorch."""

import copy
import io
import runpy
import zipfile
from collections import OrderedDict

import numpy as np
import pytest
import torch
from model_support import assert_close, assert_same_model, chain, op, random_model
from support import model_format
from torch import nn
from torch.nn import functional as F

from interop.api.models import read_model, write_model
from interop.errors import InteropError
from interop.models import layers
from interop.models.examples import seeded_inputs
from interop.models.graph import Model
from interop.models.names import module_paths


def outputs_of(module, inputs):
    with torch.no_grad():
        found = module(*map(torch.as_tensor, inputs))
    found = tuple(found.values()) if isinstance(found, dict) else found
    return [each.numpy() for each in (found if isinstance(found, tuple) else (found,))]


class Applying(nn.Module):
    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        self.parts = nn.ModuleDict(parts)

    def forward(self, x):
        return self.function(x, **self.parts)


class Tower(nn.Module):
    """As people write one: a shared ReLU, work in place, and Python that looks at shapes."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(2, 4, (3, 2), padding="same"), nn.BatchNorm2d(4, 0.1))
        self.blocks = nn.ModuleList(nn.Conv2d(4, 4, 3, padding=1, bias=False) for _ in range(2))
        self.relu = nn.ReLU(inplace=True)
        self.policy = nn.Linear(4 * 3 * 3, 7)
        self.value = nn.Sequential(nn.Dropout(0.3), nn.Identity(), nn.Linear(8, 1), nn.Tanh())

    def forward(self, x):
        assert x.shape[1] == 2
        x = self.relu(self.stem(x))
        for block in self.blocks:
            y = block(x)
            y += x
            x = self.relu(y)
        pooled = F.max_pool2d(x, 2, ceil_mode=True)
        summary = torch.cat([x.mean((2, 3)), F.adaptive_max_pool2d(x, 1).flatten(1)], dim=-1)
        policy = self.policy(pooled.view(x.size(0), -1)).log_softmax(-1)
        return {"policy": policy, "value": self.value(summary).squeeze(1)}


def test_random_graphs_agree_with_torch_and_are_read_back():
    for seed in range(20):
        model = random_model(seed)
        inputs, module = seeded_inputs(model, count=3), model.to_torch()
        assert isinstance(module, nn.Sequential) == model.is_chain
        assert_close(outputs_of(module, inputs), model.run(*inputs))
        again = Model.from_torch(module, *(each[:1] for each in inputs))
        assert_close(again.run(*inputs), model.run(*inputs))
        assert list(again.state_dict()) == list(model.state_dict())


def test_a_written_folder_builds_the_network_with_torch_alone(tmp_path):
    for seed in range(60, 68):
        model, folder = random_model(seed), tmp_path / str(seed)
        write_model(model, folder, "torch")
        assert "import interop" not in (folder / "model.py").read_text()
        net = runpy.run_path(folder / "model.py")["Net"]().eval()
        net.load_state_dict(torch.load(folder / "weights.pt", weights_only=True))
        inputs = seeded_inputs(model)
        assert_close(outputs_of(net, inputs), model.run(*inputs))
        assert_same_model(read_model(folder), model)


@pytest.mark.filterwarnings("ignore:Using padding='same'")
def test_a_handwritten_module_is_read_with_its_own_keys_and_left_as_it_was():
    torch.manual_seed(0)
    tower, x = Tower(), torch.randn(3, 2, 5, 6)
    tower(x)
    before = copy.deepcopy(tower.state_dict())
    model = Model.from_torch(tower, x[:1])
    assert tower.training and not tower._forward_hooks
    assert all(torch.equal(before[key], each) for key, each in tower.state_dict().items())
    assert list(model.outputs) == ["policy", "value"]
    assert layers.Dropout(0.3) in [node.layer for node in model.nodes]
    assert_close(model.run(x), outputs_of(tower.eval(), [x]))
    model.to_torch().load_state_dict(before)
    snapshot = model.with_weights(tower.state_dict(keep_vars=True))
    tower.policy.weight.data += 1
    assert_same_model(snapshot, model)


def test_ceil_mode_lets_a_window_be_larger_than_the_image():
    pool, x = nn.AvgPool2d((3, 2), 2, ceil_mode=True), torch.arange(12.0).view(2, 1, 2, 3)
    assert_close(Model.from_torch(pool, x).run(x), outputs_of(pool, [x]))


def test_a_chain_is_a_sequential_of_torchs_own_modules():
    inner = nn.Sequential(nn.Linear(4, 3, bias=False), nn.Sigmoid())
    module = nn.Sequential(nn.Embedding(5, 2), nn.Flatten(), inner, nn.Dropout(0.1), nn.Softmax(1))
    state = torch.get_rng_state()
    assert repr(Model.from_torch(module, np.array([[0, 4]])).to_torch()) == repr(module)
    assert torch.equal(state, torch.get_rng_state())


def test_training_in_torch_comes_back_as_weights(tmp_path):
    model = Model.from_torch(
        Applying(lambda x, a, b: x + b(a(x)), a=nn.Linear(3, 3), b=nn.BatchNorm1d(3)),
        torch.ones(2, 3),
    )
    write_model(model, tmp_path / "net.onnx")
    (x,), module = seeded_inputs(model), model.to_torch().train()
    untrained = model.run(x)
    module(torch.from_numpy(x)).square().mean().backward()
    for parameter in module.parameters():
        parameter.data -= 0.1 * parameter.grad
    assert_close(model.run(x), untrained, 0, 0)
    trained = outputs_of(module.eval(), [x])
    assert np.abs(trained[0] - untrained[0]).max() > 0.01

    wrapped = {f"module.{key}": each for key, each in module.state_dict().items()}
    for index, saved in enumerate([module.state_dict(), {"epoch": 3, "model": wrapped}]):
        torch.save(saved, path := tmp_path / f"{index}.pt")
        assert_close(read_model(tmp_path / "net.onnx", weights=path).run(x), trained)
    torch.save(module, pickled := io.BytesIO())
    assert_close(
        outputs_of(torch.load(io.BytesIO(pickled.getvalue()), weights_only=False), [x]), trained
    )


def test_one_file_is_a_state_dict_that_knows_its_architecture(tmp_path):
    model = chain((3,), layers.Linear(3, 2), layers.BatchNorm(2), op("Log"))
    write_model(model, path := tmp_path / "net.pt")
    model.to_torch().load_state_dict(torch.load(path, weights_only=True))
    assert_same_model(read_model(path), model)
    assert any(name.endswith("/model.py") for name in zipfile.ZipFile(path).namelist())

    torch.save(model.to_torch().state_dict(), path)
    assert model_format(path) is None
    with pytest.raises(InteropError, match="weights but no architecture; give it as --weights"):
        read_model(path)
    torch.save(nn.Linear(2, 2), path)
    with pytest.raises(InteropError, match="never run"):
        read_model(path)


def test_any_name_is_safe_in_a_module_and_in_source(tmp_path):
    names = [
        '")\nraise SystemExit("',
        "forward",
        "class",
        "a",
        "a.b",
        "c.0",
        "d",
        "c.1",
        "é",
        "è",
        "_x",
    ]
    model = chain((2,), *((name, layers.Linear(2, 2)) for name in names))
    inputs = seeded_inputs(model)
    write_model(model, tmp_path / "net", "torch")
    net = runpy.run_path(tmp_path / "net/model.py")["Net"]()
    net.load_state_dict(model.to_torch().state_dict())
    for module in (net, model.to_torch()):
        assert_close(outputs_of(module, inputs), model.run(*inputs))
    assert [node.name for node in read_model(tmp_path / "net").nodes] == names

    taken = {*dir(nn.Sequential()), "graph", "code", "meta"}
    assert not taken & set(module_paths(taken).values())


def test_every_refusal_is_named_in_one_message():
    module = nn.Sequential(
        OrderedDict(
            conv=nn.Conv2d(2, 2, 3, padding=1),
            act=nn.RReLU(),
            norm=nn.BatchNorm2d(2, track_running_stats=False),
            fine=nn.ReLU(),
            pool=nn.AvgPool2d(2, divisor_override=3),
        )
    )
    with pytest.raises(InteropError) as caught:
        Model.from_torch(module, torch.ones(2, 2, 4, 4))
    assert [line.strip() for line in str(caught.value).splitlines()[1:]] == [
        "layer 'act' (RReLU): this operation is not supported",
        "layer 'norm' (BatchNorm2d): it has no running statistics (track_running_stats=False)",
        "layer 'pool' (AvgPool2d): divisor_override=3 is not supported",
    ]


def changed_through_a_view(x):
    view = x.view(-1, 2, 2)
    x.relu_()
    return view.tanh()


def assigned(x):
    x[:, 0] = 0
    return x


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: x.relu() if x.tanh()[0, 0] else x, "bool"),
        (lambda x: torch.from_numpy(x.numpy()), "numpy"),
        (lambda x: F.dropout(x, 0.0), "stays on in eval mode"),
        (lambda x: x @ x.new_ones(3, 3), "fails on the example"),
        (changed_through_a_view, "changed in place"),
        (lambda x: x[x > 0], "values of a mask"),
        (lambda x: x / len(x) ** 0.5, "changes with a free size"),
        (lambda x: x.relu() if len(x) > 2 else x, "other calls at other sizes"),
        (assigned, "setitem"),
    ],
)
def test_what_the_example_would_hide_is_refused(function, cause):
    with pytest.raises(InteropError, match=cause):
        Model.from_torch(Applying(function), torch.zeros(2, 4))


def excited(x, conv, norm, gate):
    y = norm(conv(x))
    scale, shift = gate(y.mean((2, 3)))[..., None, None].chunk(2, dim=1)
    return F.interpolate(F.silu(x + y * scale.sigmoid() + shift), scale_factor=2)[:, ::2, 1:]


def recurrent(ids, words, lstm, gru, rnn):
    x, (h, _) = lstm(words(ids))
    y, last = gru(x.transpose(0, 1), h[-1:])
    weights = (ids != 0).float().unsqueeze(-1)
    mean = (rnn(y.transpose(0, 1))[0] * weights).sum(1) / weights.sum(1).clamp(min=1)
    return torch.cat([mean, last[0], x[:, -1]], -1), x[torch.arange(len(x)), (ids > 0).sum(1) - 1]


def encoded(ids, words, places, encoder):
    x = words(ids) * 2 + places(torch.arange(ids.size(1)))
    causal = nn.Transformer.generate_square_subsequent_mask(ids.size(1))
    return encoder(x, causal.isinf(), ids == 0) @ words.weight.T


def attended(x, qkv, attention):
    batch, steps, width = x.shape
    q, k, v = qkv(x).view(batch, steps, 3, 2, width // 2).permute(2, 0, 3, 1, 4).unbind()
    y = F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2)
    y = y.reshape(batch * steps, width).view(batch, steps, -1)
    scores = (y @ y.mT).masked_fill(torch.ones(steps, steps).tril() == 0, -torch.inf)
    y = F.normalize(scores.softmax(-1) @ y, dim=-1)[:, : steps - 1] / y.std(1, keepdim=True)
    return attention(y, x, x)


class Vit(nn.Module):
    def __init__(self):
        super().__init__()
        self.patches, self.head = nn.Conv2d(3, 4, 2, 2), nn.Linear(4, 3)
        self.token, self.places = (nn.Parameter(torch.randn(1, n, 4)) for n in (1, 7))
        self.block = nn.TransformerEncoderLayer(4, 2, 8, 0.1, "gelu", 1e-6, True, True)

    def forward(self, x):
        x = self.patches(x).flatten(2).transpose(1, 2)
        x = torch.cat([self.token.expand(len(x), -1, -1), x], 1) + self.places
        return self.head(self.block(x)[:, 0])


def everyday(name):
    """A module, and a maker of its input for a batch size and a length."""
    torch.manual_seed(0)
    ids, image = (
        lambda n, t: torch.randint(1, 9, (n, t)) * (torch.arange(t) < 4),
        lambda n, _: torch.randn(n, 3, 4, 6),
    )
    words, block = nn.Embedding(9, 4, 0), nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)
    tower = {"conv": nn.Conv2d(3, 3, 3, 1, 1, padding_mode="reflect"), "norm": nn.BatchNorm2d(3)}
    cells = {"lstm": nn.LSTM(4, 3, 2, batch_first=True, bidirectional=True), "gru": nn.GRU(6, 3)}
    stack = {"places": nn.Embedding(9, 4), "encoder": nn.TransformerEncoder(block, 2)}
    heads = {"qkv": nn.Linear(4, 12), "attention": nn.MultiheadAttention(4, 2, batch_first=True)}
    return {
        "se_tower": (Applying(excited, **tower, gate=nn.Linear(3, 6)), image),
        "recurrent": (
            Applying(recurrent, words=words, **cells, rnn=nn.RNN(3, 2, batch_first=True)),
            ids,
        ),
        "encoder": (Applying(encoded, words=words, **stack), ids),
        "attention": (Applying(attended, **heads), lambda n, t: torch.randn(n, t, 4)),
        "vit": (Vit(), image),
    }[name]


@pytest.mark.parametrize("name", ["se_tower", "recurrent", "encoder", "attention", "vit"])
def test_everyday_modules_keep_their_keys_outputs_and_gradients_at_other_sizes(name):
    module, example = everyday(name)
    model = Model.from_torch(module.eval(), example(1, 6))
    again = model.to_torch()
    again.load_state_dict(module.state_dict())
    for x in (example(1, 9), example(7, 3)):
        assert_close(model.run(x), outputs_of(module, [x]))
    for net in (module, again):
        outputs = net(x)
        sum(
            y.sin().sum() for y in (outputs if isinstance(outputs, tuple) else [outputs])
        ).backward()
    for key, weight in module.named_parameters():
        torch.testing.assert_close(again.get_parameter(key).grad, weight.grad, atol=1e-3, rtol=1e-3)


def test_tied_and_frozen_weights_are_read_as_such():
    module = nn.Sequential(nn.Embedding(5, 3), nn.BatchNorm1d(2), nn.Linear(3, 5))
    module[2].weight = module[0].weight
    module[1].requires_grad_(False).eval()
    model = Model.from_torch(module, torch.tensor([[1, 4]]))
    assert model.weights["0.weight"] is model.weights["2.weight"]
    assert model.weights["1.bias"].role == "frozen" and model.nodes[1].layer.frozen_statistics


def test_free_axes_can_be_named():
    x = torch.ones(1, 2, 6)
    assert Model.from_torch(nn.Conv1d(2, 2, 3), x, free_axes=[2]).inputs[0].shape == ("N", 2, "T")
    assert Model.from_torch(nn.GRU(6, 2, batch_first=True), x, free_axes=[]).inputs[0].shape == (
        "N",
        2,
        6,
    )
