"""Syft's ONNX, both ways."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from google.protobuf import json_format
from model_support import assert_close, assert_same_model, chain, op, random_model
from onnx import helper
from support import model_format

from interop.api.models import read_model, write_model
from interop.errors import InteropError
from interop.models import layers
from interop.models.examples import seeded_inputs
from interop.runtimes.model_onnx import run_onnxruntime
from interop.runtimes.verify_model import Source, run_torch, verify

MLP = (
    layers.Linear(4, 5, False),
    layers.Activation("ReLU"),
    layers.Dropout(0.25),
    layers.Linear(5, 3),
)


@pytest.mark.parametrize("name", ["mlp_softmax.onnx", "mlp_softmax.onnx.json"])
def test_syfts_own_model_gives_its_outputs(samples, tmp_path, name):
    stored = json.loads((samples / "syft/mlp_softmax.io.json").read_text())
    inputs, outputs = ([np.float32(stored[key])] for key in ("input", "output"))
    model = read_model(samples / "syft" / name)
    assert model.nodes[0].layer == layers.Linear(4, 5, bias=False)
    write_model(model, tmp_path / "again.onnx", "syft")
    for each in (model, read_model(tmp_path / "again.onnx", format="syft")):
        assert_close(each.run(*inputs), outputs)
        assert_close(run_onnxruntime(each, inputs)[1], outputs)
        assert_close(run_torch(each, inputs)[1], outputs)


def test_syfts_dropout_keeps_its_rate(samples):
    model = read_model(samples / "syft/mlp_dropout.onnx")
    assert model.nodes[2].layer == layers.Dropout(0.5)


def test_opset_2_is_read_as_syft_means_it(tmp_path):
    weight = helper.make_tensor("2", 1, (4, 6), np.arange(24) / 10)
    nodes = [
        helper.make_node("Gemm", ["1", "2", "3"], ["4"], "linear", broadcast=1),
        helper.make_node("Dropout", ["4"], ["5", "6"], is_test=1, ratio=0.1),
        helper.make_node("Reshape", ["5"], ["7"], shape=(2, 2, 3)),
        helper.make_node("Softmax", ["7"], ["8"], axis=1),
    ]
    x, y = helper.make_tensor_value_info("1", 1, (2, 4)), helper.make_empty_tensor_value_info("8")
    graph = helper.make_graph(nodes, "g", [x], [y], [weight, helper.make_tensor("3", 1, [1], [0])])
    opsets = [helper.make_opsetid("", 2)]
    message = helper.make_model(
        graph, producer_name="openmined", opset_imports=opsets, ir_version=2
    )
    onnx.save(message, path := tmp_path / "m.onnx")
    model = read_model(path)
    wanted = [
        layers.Linear(4, 6, False),
        layers.Dropout(0.1),
        op("Reshape", allowzero=0),
        op("Softmax", axis=1),
    ]
    assert [node.layer for node in model.nodes] == wanted
    verdicts = list(verify(model, ["onnxruntime"], source=Source("onnxruntime", path)))
    assert [(v.status, v.required) for v in verdicts] == [("equal", True), ("skipped", False)]
    text = json_format.MessageToJson(message).replace('Type": 1', 'Type": "FLOAT"')
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        (tmp_path / "reply.txt").write_text(text, encoding)
        assert model_format(tmp_path / "reply.txt") == "syft"
        assert_same_model(read_model(tmp_path / "reply.txt"), model)


@pytest.mark.parametrize("dropout", [False, True])
def test_what_is_written_keeps_to_the_rules_of_from_proto(tmp_path, dropout):
    model, path = chain((4,), *MLP, op("Softmax", axis=1)), tmp_path / "m.onnx"
    notes = write_model(model, path, "syft", dropout=dropout)
    assert ["Dropout '2' is left out" in note for note in notes] == [True] * (not dropout)
    onnx.checker.check_model(path, full_check=True)
    graph = onnx.load(path).graph
    assert [each.name for each in graph.input] == ["x", *(w.name for w in graph.initializer)]
    found = [
        (n.op_type, len(n.input), [(a.name, a.i or a.f) for a in n.attribute]) for n in graph.node
    ]
    kept = [("Dropout", 1, [("ratio", 0.25)])] * dropout
    assert found == [
        ("Gemm", 3, []),
        ("Relu", 1, []),
        *kept,
        ("Gemm", 3, []),
        ("Softmax", 1, [("axis", 1)]),
    ]
    (x,) = seeded_inputs(model)
    assert_close(onnxruntime.InferenceSession(path).run(None, {"x": x}), model.run(x))


def test_what_syft_cannot_load_is_refused_and_nothing_is_written(tmp_path):
    model = chain((4,), *MLP, ("squash", layers.Activation("Tanh")), ("last", op("Log")))
    with pytest.raises(InteropError, match=r"(?s)'squash' \(Tanh\).*'last' \(Log\)"):
        write_model(model, tmp_path / "m.onnx", "syft")
    with pytest.raises(InteropError, match="it has branches"):
        write_model(random_model(1, ["ReLU", "Add"]), tmp_path / "m.onnx", "syft")
    assert not list(tmp_path.iterdir())
