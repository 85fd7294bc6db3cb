"""The folders of source code for gotch and TorchSharp, and the real libraries where they are."""

import json
import os
import re
import shutil

import numpy as np
import pytest
import torch
from lowering_cases import Many, models
from model_support import assert_close, assert_same_model, chain, op, random_model
from support import SAMPLES

import interop
from interop.models import layers as nn
from interop.models.examples import seeded_inputs
from interop.runtimes import model_runners
from interop.runtimes.process import run
from interop.runtimes.toolchains import GO

MLP = chain((4,), nn.Linear(4, 6), nn.BatchNorm(6), nn.Linear(6, 3))
RELU = nn.Activation("ReLU")
FILES = {"gotch": ("net.go", "weights.gt"), "torchsharp": ("Net.cs", "weights.dat")}
TRAINED = ("windows", "sequences", "tied_and_frozen", "se_tower", "transformer", "odd_names")
ONE_CELL = ((1, 1), (1, 1))
each_format = pytest.mark.parametrize("format", FILES)


def gotch_samples():
    """Each net with its weights, its input, and the output that gotch computed."""
    nets = {
        "mlp": chain((4,), nn.Linear(4, 3), RELU, nn.Linear(3, 2)),
        "cnn": chain(
            (2, 3, 4),
            *(nn.Conv(2, 3, (3, 3), padding=ONE_CELL), nn.BatchNorm(3), RELU),
            *(op("Flatten"), nn.Linear(36, 2)),
        ),
    }
    for name, net in nets.items():
        stored = interop.read_tensors(SAMPLES / f"gotch/{name}.io.gt")
        yield net, SAMPLES / f"gotch/{name}.varstore.gt", stored["input"], stored["output"]


def torchsharp_samples():
    add = Many()
    x = add(
        nn.Conv(3, 4, (3, 3), padding=ONE_CELL, bias=False),
        add.input("x", ("N", 3, 5, 5)),
        name="conv_in",
    )
    x = add(RELU, add(nn.BatchNorm(4), x, name="bn_in"))
    y = add(nn.Conv(4, 4, (3, 3), padding=ONE_CELL), x, name="conv_res")
    x = add(RELU, add(op("Sum"), x, add(nn.BatchNorm(4), y, name="bn_res")))
    policy = add(op("Flatten"), add(nn.Conv(4, 2, (1, 1)), x, name="policy.conv"))
    policy = add(nn.Linear(50, 26), policy, name="policy.fc")
    value = add(op("Tanh"), add(nn.Linear(100, 1), add(op("Flatten"), x), name="value.1"))
    embedding = ("embed", nn.Embedding(130, 4)), op("Flatten"), ("out", nn.Linear(12, 2))
    nets = {
        "mlp": chain((4,), nn.Linear(4, 8), RELU, nn.Dropout(0.25), nn.Linear(8, 3), op("Softmax")),
        "embedding": chain((3,), *embedding, dtype="int64"),
        "convnet": add.builder.finish({"y": add(op("Concat", axis=1), policy, value)}),
    }
    for name, net in nets.items():
        path = SAMPLES / f"torchsharp/models/{name}.dat"
        stored = json.loads(path.with_suffix(".json").read_bytes())
        x, y = (np.reshape(stored[k]["values"], stored[k]["shape"]) for k in ("input", "output"))
        yield net, path, x.astype(net.inputs[0].dtype), y


SAMPLE_NETS = {"gotch": gotch_samples, "torchsharp": torchsharp_samples}


def written(model, folder, format, **options):
    interop.write_model(model, folder, format, **options)
    return folder


@each_format
def test_a_folder_reads_back_as_the_same_model(format, tmp_path):
    for name, model in models().items():
        folder = written(model, tmp_path / name, format)
        assert {path.name for path in folder.iterdir()} == {"architecture.json", *FILES[format]}
        assert_same_model(interop.read_model(folder), model)


@each_format
def test_samples_give_their_stored_outputs(format, samples, tmp_path):
    for i, (net, weights, x, y) in enumerate(SAMPLE_NETS[format]()):
        model = interop.read_model(written(net, tmp_path / str(i), format), weights=weights)
        assert_close(model.run(x), [y], 1e-6, 0)


@each_format
def test_names_cannot_become_code(format, tmp_path):
    folder = written(models()["odd_names"], tmp_path / "net", format)
    source = (folder / FILES[format][0]).read_text("ascii")
    assert not re.search(r"Exit\(|\*/|\\", source)


@pytest.mark.parametrize(
    ("format", "option", "good", "bad"),
    [("gotch", "package", "towers", "func"), ("torchsharp", "namespace", "Go.Towers", "A;class B")],
)
def test_the_package_or_namespace_can_be_chosen(format, option, good, bad, tmp_path):
    folder = written(MLP, tmp_path / "good", format, **{option: good})
    assert re.search(rf"^{option} {good};?$", (folder / FILES[format][0]).read_text(), re.M)
    with pytest.raises(interop.InteropError, match=option):
        written(MLP, tmp_path / "bad", format, **{option: bad})


@each_format
def test_faults_of_a_folder_are_named(format, tmp_path):
    folder = written(MLP, tmp_path / "mlp", format)
    weights = folder / FILES[format][1]
    with pytest.raises(interop.InteropError, match=r"holds no architecture.*--weights"):
        interop.read_model(weights, format=format)
    shutil.copy(
        written(chain((4,), nn.Linear(4, 6, False)), tmp_path / "other", format) / weights.name,
        weights,
    )
    with pytest.raises(interop.InteropError, match=r"there is no tensor '0\.bias'"):
        interop.read_model(folder)
    (folder / "architecture.json").write_text("{")
    with pytest.raises(interop.InteropError, match=r"architecture\.json: the file is damaged"):
        interop.read_model(folder, format=format)


def test_torchsharp_has_no_module_of_seven_inputs(tmp_path):
    add = Many()
    model = add.builder.finish({"y": add(op("Sum"), *(add.input("x", ("N", 2)) for _ in range(7)))})
    with pytest.raises(interop.InteropError, match="at most 6 inputs"):
        written(model, tmp_path / "net", "torchsharp")


def test_go_source_is_as_gofmt_would_have_it(tmp_path):
    if not (go := GO.find()):
        pytest.skip(f"no {GO}")
    for name, model in models().items():
        written(model, tmp_path / name, "gotch")
    assert run([go.home / "bin/gofmt", "-l", tmp_path], {}) == ""


def test_torchsharp_is_looked_for_among_restored_packages(tmp_path, monkeypatch):
    monkeypatch.setenv("NUGET_PACKAGES", str(tmp_path))
    assert f"no TorchSharp-cpu in {tmp_path}" in model_runners.missing("torchsharp")[-1]


@each_format
def test_the_real_library_runs_and_trains_the_source(format, tmp_path):
    if format == "gotch" and os.environ.get("INTEROP_TEST_GOTCH") != "1":
        pytest.skip("building gotch takes minutes; `make test-gotch` does it")
    if missing := model_runners.missing(format):
        pytest.skip("; ".join(missing))
    chosen = models() | {seed: random_model(seed) for seed in range(4)}
    cases = {name: case_of(model, name in TRAINED) for name, model in chosen.items()}
    for net, weights, x, _ in SAMPLE_NETS[format]() if SAMPLES.is_dir() else ():
        cases[weights.name] = model_runners.Case(
            net.with_weights(interop.read_tensors(weights)), [x]
        )
    library, outcomes = model_runners.run_cases(format, list(cases.values()), tmp_path)
    assert library.lower().startswith(format)
    for (name, case), outcome in zip(cases.items(), outcomes, strict=True):
        wanted = case.model.run(*case.inputs)
        for output, *pair in zip(case.model.outputs, outcome.outputs, wanted, strict=True):
            np.testing.assert_allclose(*pair, 1e-4, 1e-4, err_msg=f"{name}: {output}", strict=True)
        if case.labels:
            check_step(name, case, outcome, format)


def case_of(model, trains):
    inputs, random = seeded_inputs(model, count=3, length=6), np.random.default_rng(1)
    labels = [random.random(y.shape, np.float32) for y in model.run(*inputs)] if trains else ()
    return model_runners.Case(model, inputs, labels)


def check_step(name, case, outcome, format):
    """The weights come back as `--weights`, and are those of the same step in PyTorch."""
    saved = outcome.trained.rename(outcome.trained.with_name(FILES[format][1]))
    trained = interop.read_model(saved.with_name("model"), weights=saved)
    assert_close(trained.run(*case.inputs), outcome.trained_outputs)
    module = case.model.to_torch().train()
    outputs = module(*map(torch.from_numpy, case.inputs))
    pairs = zip(outputs if isinstance(outputs, tuple) else [outputs], case.labels, strict=True)
    sum((y - torch.from_numpy(label)).square().mean() for y, label in pairs).backward()
    torch.optim.SGD(module.parameters(), 0.01).step()
    for key, weight in trained.state_dict().items():
        wanted = module.state_dict()[key]
        np.testing.assert_allclose(weight, wanted, 1e-5, 1e-5, err_msg=f"{name}: {key}")
