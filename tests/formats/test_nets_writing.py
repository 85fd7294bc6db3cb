"""Towers from anywhere in Leela Zero's format, and the real engine's word on them."""

import os
from dataclasses import replace

import net_support as nets
import numpy as np
import pytest
from conftest import ready
from model_support import add_random, assert_close, chain
from support import FIXTURES

import interop
from interop import InteropError
from interop.models import layers as nn
from interop.models.builder import Builder
from interop.models.examples import seeded_inputs
from interop.records.encoding import LEELA, MINIGO_AGZ
from interop.runtimes.model_runners import Case, run_cases

pytestmark = pytest.mark.filterwarnings("ignore:::keras")


def tower(side=5, last=False, normed=True, heads=(2, 256), activation="ReLU", kernel=3):
    """With biases, scales of either sign and another epsilon. The value comes first."""
    b = Builder()

    def unit(name, x, channels, size):
        conv = nn.Conv(x.size(1), channels, (size, size), padding="same")
        x = add_random(b, name, conv, x)
        return add_random(b, f"{name}_norm", nn.BatchNorm(channels, 0.01), x) if normed else x

    def relu(x):
        return b.add("", nn.Activation(activation), x)

    def head(name, x, channels, width):
        x = relu(b.op("", "Add", unit(name, x, channels, 1), 1.5))
        x = b.op("", "Transpose", x, perm=(0, 2, 3, 1)) if last else x
        x = b.add("", nn.Dropout(), b.op("", "Reshape", x, [0, channels * side**2]))
        return add_random(b, f"{name}_dense", nn.Linear(x.size(1), width), x)

    x = b.input("x", ("N", side, side, 18) if last else ("N", 18, side, side))
    x = relu(unit("first", b.op("", "Transpose", x, perm=(0, 3, 1, 2)) if last else x, 6, 3))
    x = relu(b.op("", "Add", x, unit("second", relu(unit("one", x, 6, kernel)), 6, 3)))
    value = add_random(b, "last", nn.Linear(heads[1], 1), relu(head("v", x, 1, heads[1])))
    policy = b.op("", "Softmax", head("policy", x, heads[0], side**2 + 1))
    return b.finish({"v": b.op("", "Tanh", b.op("", "Mul", value, 0.25)), "p": policy})


def as_leela(model, folder):
    interop.write_model(model, folder / "out.txt.gz", overwrite=True)
    return interop.read_model(folder / "out.txt.gz")


def assert_alike(found, model):
    [x] = seeded_inputs(found)
    wanted = model.run(x if model.inputs[0].shape[1] == 18 else x.transpose(0, 2, 3, 1))
    assert_close(found.run(x), sorted(wanted, key=lambda y: -y.size), 1e-5, 1e-5)
    assert wanted[0].std(axis=0).max() > 3e-4 < wanted[1].std(axis=0).max()


@pytest.mark.parametrize("options", [{}, {"last": True}, {"normed": False}, {"heads": (1, 9)}])
def test_what_must_be_folded_is(tmp_path, options):
    assert_alike(as_leela(model := tower(**options), tmp_path), model)


@pytest.mark.parametrize("format", ["onnx", "keras", "dl4j", "torch", "gotch", "torchsharp"])
@pytest.mark.parametrize("version", [1, 2])
def test_a_net_comes_back_from_each_format_with_its_encoding(tmp_path, format, version):
    model = interop.read_model(nets.zipped(tmp_path / "net", nets.leela(version, 3, blocks=1)))
    interop.write_model(model, tmp_path / "there.x", format)
    there = interop.read_model(tmp_path / "there.x")
    assert there.encoding == LEELA
    assert interop.write_model(there, tmp_path / "back.txt") == [
        "leelaz must be built for a board of 3 to load it"
    ]
    lines = [(tmp_path / name).read_text().splitlines() for name in ("back.txt", "net")]
    assert_close(*([np.float32(line.split()) for line in each] for each in lines), 0, 2e-7)


def test_a_torch_module_and_its_onnx_export(tmp_path):
    torch = pytest.importorskip("torch")

    def unit(inputs, outputs, size):
        conv = torch.nn.Conv2d(inputs, outputs, size, padding=size // 2)
        return torch.nn.Sequential(conv, torch.nn.BatchNorm2d(outputs, momentum=1))

    class Tower(torch.nn.Module):
        def __init__(self):
            super().__init__()
            sizes = [(18, 4, 3), (4, 4, 3), (4, 4, 3), (4, 2, 1), (4, 1, 1)]
            self.units = torch.nn.ModuleList(unit(*each) for each in sizes)
            sizes = [(18, 10), (9, 256), (256, 1)]
            self.dense = torch.nn.ModuleList(torch.nn.Linear(*each) for each in sizes)

        def forward(self, x):
            x = self.units[0](x).relu()
            x = (self.units[2](self.units[1](x).relu()) + x).relu()
            policy = self.dense[0](self.units[3](x).relu().view(x.size(0), -1))
            value = self.dense[1](self.units[4](x).flatten(1).relu()).relu()
            return policy.softmax(1), self.dense[2](value).tanh()

    torch.manual_seed(0)
    module, x = Tower(), torch.rand(4, 18, 3, 3)
    module(x)
    model = interop.Model.from_torch(module.eval(), x)
    assert_alike(as_leela(model, tmp_path), model)
    with pytest.warns(DeprecationWarning):
        torch.onnx.export(module, (x[:1],), tmp_path / "a.onnx", dynamo=False)
    assert_alike(as_leela(interop.read_model(tmp_path / "a.onnx"), tmp_path), model)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: chain((3,), nn.Linear(3, 2)), "a policy and a value as outputs"),
        (lambda: tower(activation="Mish"), r"expected a ReLU, found 'mish\w*' \(Mish"),
        (lambda: tower(kernel=5), "a plain 3x3 convolution, found 'one'"),
        (lambda: tower(heads=(3, 256)), r"'policy': .* room for weights of \[2, 6, 1, 1\]"),
        (lambda: tower(heads=(2, 257)), r"room for weights of \[256, 25\]"),
        (lambda: tower().with_outputs(["p", "last"]), "the value's tanh"),
        (lambda: replace(tower(), encoding=MINIGO_AGZ), "takes the minigo-agz encoding, but"),
    ],
)
def test_other_shapes_are_refused(tmp_path, make, message):
    with pytest.raises(InteropError, match=message):
        interop.write_model(make(), tmp_path / "out", "leela")
    assert not list(tmp_path.iterdir())


def test_real_leelaz_reads_the_smallest_numbers(tmp_path):
    model = tower(19, normed=False)
    weights = model.state_dict()
    weights["first.weight"][0, 0].flat = [1e-45, -1.1754942e-38, 1.2345678e-37, 1e-7, -0.0]
    weights["policy_dense.weight"] *= 2
    nets.assert_leelaz_agrees(tmp_path / "out.txt.gz", as_leela(model, tmp_path))


def test_real_leelaz_plays_a_net_that_real_dl4j_trained(tmp_path):
    nets.leelaz_program(), ready("jvm")
    leela = interop.read_model(nets.zipped(tmp_path / "net", nets.leela()))
    data = interop.read_records(FIXTURES / "leelaz-corners.gz").to_numpy()
    cases = [Case(leela, [data["planes"]], [data["policy"], data["outcome"][:, None]])]
    if os.environ.get("INTEROP_TEST_LONG") == "1":
        katago = interop.read_model(nets.zipped(tmp_path / "kata", nets.katago()), board_size=9)
        inputs = seeded_inputs(katago)
        cases.append(Case(katago, inputs, [y[::-1] for y in katago.run(*inputs)]))
    _, outcomes = run_cases("dl4j", cases, tmp_path)
    for case, outcome in zip(cases, outcomes, strict=True):
        assert_close(outcome.outputs, case.model.run(*case.inputs))
        assert np.abs(outcome.trained_outputs[1] - outcome.outputs[1]).max() > 1e-3

    trained = interop.read_model(outcomes[0].trained)
    assert_close(trained.run(data["planes"]), outcomes[0].trained_outputs)
    interop.convert(outcomes[0].trained, tmp_path / "trained.gz", to="leela")
    nets.assert_leelaz_agrees(tmp_path / "trained.gz", trained)
