"""Unrelated models are never called equal, whatever the scale of their outputs."""

import onnx
import onnx.reference.ops.op_tanh
import pytest
import torch
from model_scales import KINDS, net
from model_support import chain
from support import ROOT

from interop import InteropError, Model, read_model, write_model
from interop.models import layers
from interop.runtimes import verify_model
from interop.testing import assert_equal


@pytest.fixture
def saved(tmp_path):
    def save(model, name="a.onnx"):
        write_model(model, tmp_path / name, overwrite=True)
        return tmp_path / name

    return save


def rows(result):
    return [(each["route"], each["status"]) for each in result.json["results"]]


@pytest.mark.parametrize("make", KINDS.values(), ids=KINDS)
def test_diff_tells_unrelated_models_from_conversions(cli, saved, make):
    a = saved(make(0))
    assert cli("diff", a, saved(make(0), "a.pt")).status == 0
    for seed in range(1, 6):
        result = cli("diff", a, saved(make(seed), "b.onnx"), "--json")
        assert (result.status, result.json["equal"]) == (1, False)
        with pytest.raises(AssertionError):
            assert_equal(make(0), make(seed))


@pytest.mark.parametrize("kind", KINDS)
def test_verify_tells_a_wrong_conversion_from_a_right_one(cli, saved, monkeypatch, kind):
    command = ("verify", saved(KINDS[kind](0)), "--runtimes", "onnxruntime,torch", "--json")
    assert cli(*command).status == 0

    def with_other_weights(model, inputs):
        other = KINDS[kind](1).state_dict()
        return "faulty", model.with_weights({k: other[k] for k in model.state_dict()}).run(*inputs)

    monkeypatch.setitem(verify_model._IN_PYTHON, "torch", with_other_weights)
    result = cli(*command)
    assert result.status == 1 and rows(result)[2][1] in ("different", "inconclusive")


def test_outputs_that_prove_nothing_are_pointed_out(cli, saved):
    a, b = (saved(KINDS["saturated tanh"](seed), f"{seed}.onnx") for seed in (0, 1))
    for flags in ([], ["--atol", "1e-3"]):
        result = cli("diff", a, b, *flags)
        assert result.status == 1 and "inconclusive:\n  output 'y' varies too little" in result.out
    result = cli("diff", a, a)
    assert result.status == 0 and "so the layers before it were compared" in result.err

    constant = saved(net(0, 2, by=0, offset=0.5))
    assert cli("diff", constant, constant).status == 0
    result = cli("verify", constant, "--runtimes", "onnxruntime", "--json")
    assert result.status == 1 and {status for _, status in rows(result)} == {"inconclusive"}


def test_a_stated_tolerance_holds_but_is_called_too_wide(cli, saved):
    a, b = (saved(KINDS["tiny"](seed), f"{seed}.onnx") for seed in (0, 1))
    result = cli("diff", a, b, "--atol", "1e-4")
    assert result.status == 0 and "the tolerance is wider than output 'y' varies" in result.err
    assert cli("diff", a, b, "--rtol", "1e-4").status == 1


def test_embeddings_that_differ_in_one_row_or_in_size(cli, saved):
    model = chain((3,), ("words", layers.Embedding(5000, 2)), dtype="int64")
    table = model.state_dict()["words.weight"].copy()
    table[4321] += 1
    changed = saved(model.with_weights({"words.weight": table}), "b.onnx")
    assert cli("diff", saved(model), changed).status == 1
    fewer = chain((3,), ("words", layers.Embedding(4000, 2)), dtype="int64")
    assert "below 5,000 in A and 4,000 in B" in cli("diff", saved(model), saved(fewer, "b.pt")).out


def test_an_original_that_cannot_be_opened_is_a_failure(cli, saved):
    message = onnx.load(path := saved(net(0, 3)))
    message.ir_version = 99
    onnx.save(message, path)
    result = cli("verify", path, "--runtimes", "onnxruntime", "--json")
    assert (result.status, rows(result)) == (1, [("converted", "equal"), ("original", "failed")])


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("flags", [[], ["--outputs", "fc"]])
def test_the_original_runs_for_any_layer_and_batch_size(cli, saved, batch, flags):
    message = onnx.load(path := saved(KINDS["saturated tanh"](0)))
    message.graph.input[0].type.tensor_type.shape.dim[0].dim_value = batch
    onnx.save(message, path, save_as_external_data=True, size_threshold=0)
    result = cli("verify", path, "--runtimes", "onnxruntime", "--json", *flags)
    assert rows(result) == [("converted", "equal"), ("original", "equal")]


@pytest.mark.parametrize("name", ["graph_0.9.1.zip", "min_max.zip"])
def test_real_models_with_steady_outputs_pass(name):
    model = read_model(ROOT / "tests/fixtures/dl4j_models" / name)
    [verdict] = verify_model.verify(model, ["onnxruntime"])
    assert verdict.status == "equal" and "varies too little" in verdict.detail


def test_the_reference_evaluator_is_a_second_judge(cli, saved, monkeypatch):
    command = ("verify", saved(net(0, 3)), "--runtimes", "reference", "--json")
    assert rows(cli(*command)) == [("converted", "equal")]
    monkeypatch.setattr(onnx.reference.ops.op_tanh.Tanh, "_run", lambda _, x: (x,))
    assert rows(cli(*command)) == [("converted", "different")]


@pytest.mark.filterwarnings("ignore:::keras")
def test_keras_runs_its_own_file_only_if_named_and_read_whole(cli, saved):
    command = ("verify", saved(net(0, 3), "a.keras"), "--runtimes", "keras", "--json")
    assert rows(cli(*command)) == [("converted", "equal"), ("original", "equal")]
    assert rows(cli(*command, "--outputs", "fc"))[1] == ("original", "skipped")
    assert "keras" not in verify_model.ALWAYS + verify_model.OPT_IN


def test_tracing_notices_a_hidden_step_in_tiny_outputs():
    class Hiding(torch.nn.Linear):
        def forward(self, x):
            result = super().forward(x)
            with torch._C.DisableTorchFunction():
                result.numpy()[:] *= -1
            return result

    module = Hiding(2, 2, bias=False)
    module.weight.data = torch.tensor([[1e-6, 2e-6], [3e-6, 5e-6]])
    with pytest.raises(InteropError, match="outside PyTorch's functions"):
        Model.from_torch(module, torch.ones(1, 2))
