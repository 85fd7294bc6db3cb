"""Python's files become C# projects, which need NuGet to train."""

import os
import re

import numpy as np
import pytest
from conftest import ready
from support import ROOT, VECTORS

from interop import InteropError, read_examples
from interop.projects.creation import create
from interop.runtimes.process import run
from interop.runtimes.toolchains import DOTNET

SOURCES = {
    "Convolved(1, 4, 5)": VECTORS / "examples/images.arrow",
    "Dense(3)": VECTORS / "examples/several.arrow",
    "LSTM(2,": VECTORS / "examples/ragged.arrow",
    "Convolved(2, 3, 5)": VECTORS / "bool.arrow",
}
needs_nuget = pytest.mark.skipif(
    os.environ.get("INTEROP_TEST_NUGET") != "1",
    reason="it needs packages from NuGet; set INTEROP_TEST_NUGET=1 where it can be reached",
)


def classifier(path, size):
    from onnx import numpy_helper, parser, save

    model = parser.parse_model(
        f'<ir_version: 9, opset_import: ["": 20]> net (float[N, {size}] x) => (float[N, 3] y)'
        "{ z = MatMul(x, w) y = Softmax(z) }"
    )
    weights = np.random.default_rng(0).normal(0, 0.001, (size, 3)).astype("f4")
    model.graph.initializer.append(numpy_helper.from_array(weights, "w"))
    save(model, path)
    return str(path)


@pytest.mark.parametrize("layer", SOURCES)
def test_a_project_has_a_network_for_its_data_and_all_that_it_refers_to(layer, tmp_path):
    create("csharp", tmp_path / "a", str(SOURCES[layer]), None)
    assert layer in (tmp_path / "a/model/Net.cs").read_text()
    projects = list(tmp_path.rglob("*.csproj"))
    referred = {
        (project.parent / path).resolve()
        for project in projects
        for path in re.findall(r'ProjectReference Include="(.*?)"', project.read_text())
    }
    assert referred == {path.resolve() for path in projects if path.name != "Train.csproj"}


def test_a_model_is_fitted_to_the_data_or_refused(tmp_path):
    data = VECTORS / "examples/images.arrow"
    with pytest.raises(InteropError, match=r"has the shape \[1, 4, 5\]"):
        create("csharp", tmp_path / "a", str(data), classifier(tmp_path / "other.onnx", 21))
    create("csharp", tmp_path / "a", str(data), classifier(tmp_path / "net.onnx", 20))
    program = (tmp_path / "a/Program.cs").read_text()
    assert ".reshape(batch.Count, 20)" in program
    assert "CrossEntropy(output0.clamp_min(1e-9).log(), y[0]" in program
    assert read_examples(tmp_path / "a/data.arrow").digest() == read_examples(data).digest()


@needs_nuget
@pytest.mark.parametrize("source", ["images", "model", "ragged", "demo"])
def test_dotnet_builds_and_trains_it(source, tmp_path):
    data = {"ragged": SOURCES["LSTM(2,"], "demo": ROOT / "interop/demo"}
    model = classifier(tmp_path / "net.onnx", 20) if source == "model" else None
    path = data.get(source, VECTORS / "examples/images.arrow")
    command = create("csharp", tmp_path / "a", str(path), model)
    dotnet = ready("dotnet")
    arguments = [dotnet.tools[DOTNET].program, *command.split()[1:], "--disable-build-servers"]
    printed = run(arguments, dotnet.environment(), tmp_path / "a")
    first, *later = map(float, re.findall(r"loss (\S+)", printed))
    assert min(later) < first and (tmp_path / "a/trained.dat").exists()
