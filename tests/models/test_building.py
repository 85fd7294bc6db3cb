"""Operators, free sizes, shared weights and losses, and what files and comparisons make of them."""

import json
import subprocess
import sys

import numpy as np
import onnx
import onnx.parser
import pytest
from model_scales import KINDS
from model_support import add_random, assert_close, assert_same_model, chain, op, random_model

from interop import InteropError, read_model, write_model
from interop.models import layers
from interop.models.builder import Builder
from interop.models.comparison import compare
from interop.models.description import describe, restore
from interop.models.examples import seeded_inputs
from interop.models.layout import add_along, without_needless_transposes
from interop.models.losses import Loss


def language_model(seed=0):
    b = Builder(seed=seed)
    ids = b.input("ids", ("N", "T"), "int32")
    words = b.add("words", layers.Embedding(11, 4), ids, frozen=True)
    x = b.add("memory", layers.GRU(4, 4), words, b.op("counts", "Greater", ids, 0))
    x = b.add("attention", layers.MultiheadAttention(4, 2, is_causal=True), x, x, x)
    x = b.op("scaled", "Mul", x, b.weight("scale", [1.0, 2, 3, 4]))
    once = b.add("fc", layers.Linear(4, 4), b.op("cut", "Clip", x, -np.inf, 9))
    x = b.add("fc", layers.Linear(4, 4), once, weights=b.node_of(once).stored)
    y = b.add("head", layers.Linear(4, 11, False), x, weights=b.node_of(words).stored)
    return b.finish({"y": y}, {"y": "cross_entropy"})


def test_shared_and_frozen_weights_and_losses_are_kept(tmp_path):
    model = language_model()
    assert model.weights["head.weight"] is model.weights["words.weight"]
    assert model.weights["head.weight"].role == "frozen" and "fc_1.weight" not in model.weights
    assert (model.parameters, model.outputs["y"].shape) == (120 + 80 + 4 + 20, ("N", "T", 11))
    assert model.losses == {"y": Loss("cross_entropy", logits=True, axis=2)}
    write_model(model, tmp_path / "m.onnx")
    assert_same_model(read_model(tmp_path / "m.onnx"), model)
    assert read_model(tmp_path / "m.onnx", input_shape=[5]).outputs["y"].shape == ("N", 5, 11)
    state, text = model.state_dict(), json.dumps(describe(model, ""), allow_nan=False)
    assert_same_model(restore(json.loads(text), state), model)
    with pytest.raises(InteropError, match="is tied to"):
        model.with_weights(state | {"head.weight": state["head.weight"] + 1})
    assert compare(model, language_model()).equal and compare(model, language_model(1)).differs
    [ids] = seeded_inputs(model)
    assert ids.max() == 10 and (ids[:, -1] == 0).sum() > 3


def test_a_last_activation_settles_the_loss():
    model = chain((3, 4), op("Softmax", axis=1), op("Transpose", perm=(0, 2, 1)))
    assert model.loss_of("y") == Loss("cross_entropy", axis=2)
    assert chain((3,), op("Sigmoid")).loss_of("y").name == "binary_cross_entropy"
    assert chain((3,), op("Tanh")).loss_of("y") is None


def test_free_sizes_are_followed_through_shape_arithmetic():
    b = Builder()
    x = b.input("x", ("N", "T", 6))
    sizes = b.op("", "Shape", x)
    assert b.op("", "Gather", sizes, 2).values == 6
    start = b.op("", "Slice", sizes, [0], [2])
    heads = b.op("", "Reshape", x, b.op("", "Concat", start, [2, -1], axis=0))
    rows = b.op("", "Reshape", heads, [-1, 3])
    back = b.op("", "Reshape", rows, sizes)
    steps = b.op("", "Range", 0, b.op("", "Gather", sizes, 1), 1)
    found = [each.shape for each in (heads, rows, back, steps)]
    assert found == [("N", "T", 2, 3), ("2*N*T", 3), x.shape, ("T",)]
    model, given = b.finish({"y": back, "steps": steps}), np.arange(36.0).reshape(2, 3, 6)
    assert_close(model.run(given), [given, np.arange(3)])
    assert compare(model, model).equal


def test_sizes_are_limited_before_anything_runs():
    b = Builder()
    x = b.input("x", ("N", "T"))
    with pytest.raises(InteropError, match="depends on the values"):
        b.op("", "Expand", x, b.input("sizes", (2,), "int64"))
    square = b.op("square", "Mul", b.op("", "Unsqueeze", x, [1]), b.op("", "Unsqueeze", x, [2]))
    with pytest.raises(InteropError, match=r"'square'.* over the limit"):
        b.finish({"y": square}).run(np.ones((1, 100_000)), [1, 1])


def test_refusals_are_grouped_by_reason():
    b = Builder()
    for at, kind in enumerate(["Loop"] * 5 + ["If"]):
        b.attempt(f"n{at}", kind, lambda kind=kind: b.op("", kind))
    line = r"layers 'n0', 'n1', 'n2' and 2 more \(Loop\), 'n5' \(If\): this operator is not"
    with pytest.raises(InteropError, match=line):
        b.finish({})


def test_a_channels_last_tower_with_squeeze_and_excitation_stays_channels_first():
    b = Builder()
    x = add_along(
        b, -1, "conv", layers.Conv(2, 3, (3, 3), (), "same"), b.input("x", ("N", None, None, 2))
    )
    gate = b.op("", "Squeeze", add_along(b, -1, "pool", layers.GlobalAvgPool(), x), [1, 2])
    gate = b.op("", "Reshape", add_random(b, "fc", layers.Linear(3, 3), gate), [0, 1, 1, 3])
    x = b.op("", "Add", b.op("", "Mul", gate, x), [1, 2, 3])
    x = b.op("", "Resize", b.op("", "Pad", x, [0, 1, 0, 0, 0, 2, 1, 0]), None, [1, 2, 3, 1])
    x = b.op("", "Slice", b.op("", "Mul", x, b.weight("scale", [3, 1, 2])), [1], [-1], [1])
    model = b.finish({"y": b.op("", "ReduceMean", x, [1, 2], keepdims=0)})
    simple = without_needless_transposes(model)
    moved = [node.output.shape for node in simple.nodes if node.layer.kind == "Transpose"]
    assert [shape for shape in moved if shape[2:] != (1, 1)] == [("N", 2, "size_1", "size_2")]
    assert compare(model, simple).equal


@pytest.mark.parametrize("make", KINDS.values(), ids=KINDS)
def test_unrelated_models_are_never_equal(make):
    assert compare(make(0), make(0)).equal
    assert not any(compare(make(0), make(seed)).equal for seed in range(1, 6))


def test_a_mask_of_numbers_does_not_widen_the_tolerance():
    def masked(seed):
        b = Builder(seed=seed)
        scores = b.add("fc", layers.Linear(5, 5), b.input("x", ("N", 5)))
        hidden = b.op("", "Mul", b.op("", "Sub", 1, b.input("mask", ("N", 5))), -1e9)
        return b.finish({"y": b.op("", "Softmax", b.op("", "Add", scores, hidden))})

    assert set(seeded_inputs(masked(0))[1].flat) == {0, 1}
    assert compare(masked(0), masked(1)).differs


def test_our_files_come_back_whole_and_edited_ones_as_they_stand(tmp_path):
    for model in map(random_model, range(20)):
        write_model(model, path := tmp_path / "m.onnx", overwrite=True)
        assert_same_model(read_model(path), model)
        file = onnx.load(path)
        assert not file.functions
        file.graph.node[-1].doc_string = "edited"
        onnx.save(file, path)
        edited = read_model(path)
        assert "was changed" in edited.notes[0] and not compare(model, edited).differs


@pytest.mark.parametrize("opset", [11, 20, 24])
def test_a_foreign_graph_comes_in_at_any_opset(tmp_path, opset):
    text = f"""<ir_version: 8, opset_import: ["": {opset}]>
    net (float[batch,2] x) => (float[batch,2] y) <float[2,2] w = {{1, 2, 3, 4}}> {{
        product = MatMul(x, w)  same = Cast<to=1>(product)  y = LeakyRelu<alpha=0.5>(same) }}"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "m.onnx")
    model = read_model(tmp_path / "m.onnx")
    assert [node.layer.kind for node in model.nodes] == ["Linear", "LeakyReLU"]
    assert (len(model.state_dict()), model.inputs[0].shape) == (1, ("N", 2))
    assert model.run([[3, -1.25]])[0].tolist() == [[-0.375, 1]]


def test_writing_onnx_imports_nothing_slow_and_leaves_onnx_importable():
    program = """import sys, interop.formats.common.onnx.reader, interop.models.layout
assert not {"onnx", "ml_dtypes", "onnxruntime"} & set(sys.modules)
import onnx; assert onnx.onnx_cpp2py_export.defs.has_schema("Relu")"""
    assert subprocess.run([sys.executable, "-W", "error", "-c", program]).returncode == 0
