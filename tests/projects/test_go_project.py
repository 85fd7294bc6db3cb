"""`interop new go`. Building one takes real gotch, which `make test-gotch` sets up."""

import os
import re

import numpy as np
import pytest
from support import ROOT, VECTORS

import interop
from interop.errors import InteropError
from interop.projects.creation import create
from interop.runtimes import gotch
from interop.runtimes.process import run
from interop.runtimes.toolchains import GO

ODD = 'a "b"\n@@TARGETS@@ \\ é'
CASES = ("table", "images", "sequences", "records", "model")


def table(path):
    x = np.random.default_rng(0).normal(size=(128, 2, 3)).astype("f4")
    y = (x[:, 0, 0] > 0).astype("i8")
    made = interop.Examples.from_arrays(inputs={ODD: x}, targets={"y": y}, classes={"y": 2})
    interop.write_examples(made, path)
    return path


def linear(path, inputs):
    torch = pytest.importorskip("torch")
    module = torch.nn.Sequential(torch.nn.Linear(inputs, 2))
    interop.write_model(interop.Model.from_torch(module, torch.zeros(1, inputs)), path)
    return str(path)


def project(case, folder):
    data = {
        "images": VECTORS / "examples/images.arrow",
        "sequences": VECTORS / "examples/ragged.arrow",
        "records": ROOT / "interop/demo",
    }.get(case) or table(folder / "table.arrow")
    model = linear(folder / "net.onnx", 6) if case == "model" else None
    create("go", folder / "project", str(data), model)
    return folder / "project"


@pytest.mark.parametrize("case", ["sequences", "model"])
def test_a_project_is_formatted_and_has_all_that_it_imports(go, tmp_path, case):
    folder = project(case, tmp_path)
    assert run([go.tools[GO].home / "bin/gofmt", "-l", folder], {}) == ""
    assert not list(folder.rglob("*_test.go"))
    assert (folder / "library/go/internal/verify/verify.go").exists()
    assert "gotchinterop => ./library/gotch" in (folder / "go.mod").read_text()


def test_a_name_stays_text(tmp_path):
    source = (project("table", tmp_path) / "data.go").read_text("utf-8")
    assert r'{name: "a \"b\"\n@@TARGETS@@ \\ é", shape: []int64{2, 3}},' in source
    assert "classes: 2, loss: crossEntropy, logits: true" in source


def test_a_model_that_does_not_fit_is_refused(tmp_path):
    data, model = table(tmp_path / "table.arrow"), linear(tmp_path / "net.onnx", 5)
    with pytest.raises(InteropError, match=r"it takes .*5\].* has the shape \[2, 3\]"):
        create("go", tmp_path / "project", str(data), model)
    assert not (tmp_path / "project").exists()


@pytest.mark.skipif(os.environ.get("INTEROP_TEST_GOTCH") != "1", reason="needs `make test-gotch`")
@pytest.mark.parametrize("case", CASES)
def test_the_loss_falls(tmp_path, case):
    folder = project(case, tmp_path)
    printed = run([GO.find().program, "run", "."], gotch.environment(), folder)
    losses = list(map(float, re.findall(r"loss (\S+)", printed)))
    assert len(losses) == 5 and losses[-1] < losses[0], printed
    assert interop.read_tensors(folder / "trained.gt")
