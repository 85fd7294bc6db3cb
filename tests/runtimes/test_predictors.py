"""The ONNX files that we write, in each language's ONNX Runtime."""

import pytest
from model_support import add_random, assert_close, chain, random_model

from interop import write_model
from interop.models import layers
from interop.models.builder import Builder
from interop.models.examples import seeded_inputs
from interop.runtimes.predictors import PREDICTORS, GoPredictor
from interop.runtimes.process import ProgramError


def recurrent(kind, masking, **options):
    b = Builder()
    ids = b.input("ids", ("N", "T"), "int32")
    x, mask = add_random(b, "words", layers.Embedding(4, 3), ids), b.input("m", ("N", "T"), "bool")
    layer = kind(3, 2, num_layers=2, direction="both", masking=masking, **options)
    return b.finish({f"y{i}": y for i, y in enumerate(b.add_all("cell", layer, x, mask))})


def attention():
    b = Builder()
    x = add_random(b, "norm", layers.LayerNorm((4,)), b.input("x", ("N", "T", 4)))
    y = b.add_all("attend", layers.MultiheadAttention(4, 2), x, x, x)[0]
    return b.finish({"y": b.add("gelu", layers.Activation("GELU"), y)})


@pytest.fixture(scope="module")
def cases():
    kinds, maskings = (layers.LSTM, layers.GRU, layers.RNN), ("repeat", "zero", "reset")
    models = [
        *(recurrent(kind, masking) for kind in kinds for masking in maskings),
        recurrent(layers.LSTM, "zero", activation="Softsign"),
        attention(),
        *map(random_model, range(6)),
    ]
    return [(model, seeded_inputs(model, count=3)) for model in models]


def ready(kind):
    predictor = kind()
    if missing := predictor.missing():
        pytest.skip("; ".join(missing))
    return predictor


@pytest.mark.parametrize("name", PREDICTORS)
def test_functions_recurrence_and_masks_run(name, cases):
    library, found = ready(PREDICTORS[name]).run_all(cases)
    assert library.startswith("onnxruntime 1.")
    for (model, inputs), outputs in zip(cases, found, strict=True):
        assert_close(outputs, model.run(*inputs))


def test_verify_runs_go_and_names_what_is_lacking(cli, tmp_path, monkeypatch):
    ready(GoPredictor)
    monkeypatch.setenv("NUGET_PACKAGES", str(tmp_path))
    write_model(chain((3,), layers.Linear(3, 2)), path := tmp_path / "m.onnx")
    result = cli("verify", path, "--runtimes", "onnxruntime-go,onnxruntime-dotnet", "--json")
    go, dotnet = result.json["results"]
    assert go["status"] == "equal" and go["library"].endswith(" in Go")
    assert dotnet["status"] == "skipped" and "no Microsoft.ML.OnnxRuntime" in dotnet["detail"]


def test_go_says_how_to_name_its_library(cases, tmp_path, monkeypatch):
    monkeypatch.setenv("ONNXRUNTIME_LIBRARY", str(tmp_path / "absent.so"))
    with pytest.raises(ProgramError, match=r"absent\.so; set ONNXRUNTIME_LIBRARY"):
        ready(GoPredictor).run(*cases[0])
