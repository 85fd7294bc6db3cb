"""The commands, on models."""

import numpy as np
import pytest
from conftest import ready
from model_support import chain, op

from interop import InteropError
from interop.api.models import read_model, write_model
from interop.models import layers
from interop.models.builder import Builder
from interop.runtimes import model_runners, verify_model

NET = (
    ("conv", layers.Conv(2, 3, (3, 2))),
    ("norm", layers.BatchNorm(3)),
    op("Flatten"),
    ("fc", layers.Linear(27, 4)),
)


@pytest.fixture
def model():
    return chain((2, 5, 4), *NET)


@pytest.fixture
def path(model, tmp_path):
    write_model(model, tmp_path / "net.onnx")
    return tmp_path / "net.onnx"


def weights_file(model, folder, key, change):
    weights = model.state_dict()
    np.savez(folder / "weights.npz", **weights | {key: weights[key] + np.float32(change)})
    return folder / "weights.npz"


def test_info_lists_layers_shapes_and_parameters(cli, path):
    rows = [line.split() for line in cli("info", path).out.splitlines()]
    assert ["parameters", "157"] in rows and ["input", "x", "float32[N,2,5,4]"] in rows
    assert ["conv", "Conv2d", "[N,3,3,3]", "39", "kernel_size=(3,2)"] in rows
    facts = cli("info", path, "--json", "--outputs", "norm").json
    assert (facts["kind"], facts["format"], facts["parameters"]) == ("model", "onnx", 45)
    assert [(each["name"], each["parameters"]) for each in facts["layers"]] == [
        ("conv", 39),
        ("norm", 6),
    ]
    assert facts["outputs"] == [{"name": "norm", "dtype": "float32", "shape": [None, 3, 3, 3]}]


def test_a_conversion_is_equal_to_its_source(cli, path, tmp_path):
    for output in (["-o", tmp_path / "net.pt"], ["-o", tmp_path / "net", "--to", "torch"]):
        assert "4 layers, 157 parameters, as torch" in cli("convert", path, *output).out
        assert cli("diff", path, output[1]) == (
            0,
            "equal: largest error 0 on 8 seeded examples\n",
            "",
        )
    refused = cli("convert", path, "-o", tmp_path / "syft.onnx", "--to", "syft")
    assert refused.status == 2 and "'conv' (Conv2d)" in refused.err and "'norm'" in refused.err


def test_diff_names_the_first_layer_that_diverges(cli, model, path, tmp_path):
    weights = weights_file(model, tmp_path, "norm.bias", 0.01)
    result = cli("diff", path, path, "--weights", weights)
    assert result.status == 1 and "first layer that diverges: norm in A, norm in B" in result.out
    assert cli("diff", path, path, "--weights", weights, "--atol", "0.1").status == 0
    write_model(chain((2, 5, 4), *NET[:2]), tmp_path / "part.onnx")
    result = cli("diff", path, tmp_path / "part.onnx", "--json")
    assert result.status == 1
    assert result.json["structure"] == ["the outputs are [N,4] in A and [N,3,3,3] in B"]


def test_untrained_weights_are_pointed_out_until_trained_ones_come(cli, model, path, tmp_path):
    builder = Builder(seed=7)
    x = builder.input("x", ("N", 2, 5, 4))
    for node in model.nodes:
        x = builder.add(node.name, node.layer, x)
    write_model(builder.finish({"y": x}), bare := tmp_path / "bare.onnx")
    assert "untrained, drawn from seed 7" in cli("info", bare).err
    result = cli("diff", bare, path, "--weights", weights_file(model, tmp_path, "fc.bias", 0))
    assert (result.status, result.err) == (0, "")


def test_check_finds_weights_that_are_not_numbers(cli, model, path, tmp_path):
    assert cli("check", path, "--json").json["ok"]
    result = cli("check", path, "--weights", weights_file(model, tmp_path, "fc.bias", np.nan))
    assert result.status == 2 and "'fc' (Linear): its bias holds NaN" in result.err


def test_verify_runs_the_real_frameworks(cli, path):
    result = cli("verify", path, "--runtimes", "onnxruntime,torch", "--json")
    rows = [(each["runtime"], each["route"], each["status"]) for each in result.json["results"]]
    assert result.status == 0 and rows == [
        ("onnxruntime", "converted", "equal"),
        ("onnxruntime", "original", "equal"),
        ("torch", "converted", "equal"),
    ]
    assert all(each["largest_error"] < 1e-5 for each in result.json["results"])
    assert cli("verify", path, "--runtimes", "caffe").status == 2


def test_verify_fails_for_a_wrong_output_an_error_or_a_skip_that_was_asked_for(
    cli, path, monkeypatch
):
    def off(model, inputs):
        return "a faulty runner", [each + 0.01 for each in model.run(*inputs)]

    monkeypatch.setattr(model_runners, "missing", lambda name: [f"no {name} here"])
    monkeypatch.setattr(verify_model, "ALWAYS", ("onnxruntime", "torch"))
    result = cli("verify", path)
    assert result.status == 0 and "skipped: no gotch here" in result.out
    assert cli("verify", path, "--runtimes", "torch,go").status == 1
    for runner, verdict in (
        (off, "0.01 different: output y"),
        (lambda *_: 1 / 0, "failed: division"),
    ):
        monkeypatch.setitem(verify_model._IN_PYTHON, "torch", runner)
        result = cli("verify", path)
        assert result.status == 1 and verdict in " ".join(result.out.split())


def test_a_model_that_a_framework_cannot_hold_is_skipped_with_the_reason(cli, tmp_path):
    ready("jvm")
    write_model(chain((3,), ("odds", op("Hardmax"))), tmp_path / "m.onnx")
    result = cli("verify", tmp_path / "m.onnx", "--runtimes", "dl4j", "--json")
    [verdict] = result.json["results"]
    assert (result.status, verdict["status"], "'odds'" in verdict["detail"]) == (1, "skipped", True)


def test_our_own_folder_can_be_replaced_until_it_holds_other_files(cli, tmp_path):
    write_model(chain((3,), ("a", layers.Linear(3, 2))), tmp_path / "m.onnx")
    command = [
        "convert",
        tmp_path / "m.onnx",
        "-o",
        tmp_path / "go",
        "--to",
        "gotch",
        "--overwrite",
    ]
    assert [cli(*command).status, cli(*command, "--package", "net").status] == [0, 0]
    (tmp_path / "go/main.go").touch()
    assert "holds main.go" in cli(*command).err


def test_a_loss_is_taken_for_one_output_or_all_and_kept_in_the_file(cli, path, tmp_path):
    assert cli("info", path, "--json").json["losses"] == {}
    assert cli("convert", path, "-o", tmp_path / "b.onnx", "--loss", "y=cross_entropy").status == 0
    assert "y: cross_entropy of logits" in cli("info", tmp_path / "b.onnx").out
    assert cli("info", path, "--loss", "mae", "--json").json["losses"]["y"]["name"] == "mae"
    assert read_model(path, loss={"y": "huber"}).loss_of("y").name == "huber"
    assert "its outputs are y" in cli("info", path, "--loss", "z=mse").err
    assert "cross_entropy" in cli("info", path, "--loss", "y=crossentropy").err


def test_a_name_that_is_not_unicode_is_refused():
    with pytest.raises(InteropError, match="expected text for a name"):
        chain((3,), ("\udc80", layers.Activation("ReLU")))
