"""Files that others wrote: real exporters, and the first release."""

import json

import numpy as np
import onnx
import pytest
from model_support import assert_close, assert_same_model, stored_io
from support import FIXTURES

from interop.api.models import read_model, write_model
from interop.errors import InteropError
from interop.models.examples import seeded_inputs
from interop.models.migration import from_version_1
from interop.runtimes.model_onnx import Original, run_onnxruntime
from interop.runtimes.verify_model import run_torch

EXPORTED = FIXTURES / "onnx"


def state_of(path):
    with np.load(path.with_suffix(".npz")) as stored:
        return {key[6:]: stored[key] for key in stored if key.startswith("state/")}


def assert_gives_everywhere(model, inputs, outputs, folder):
    assert_close(model.run(*inputs), outputs)
    assert_close(run_onnxruntime(model, inputs)[1], outputs)
    assert_close(run_torch(model, inputs)[1], outputs)
    write_model(model, folder / "again.onnx", overwrite=True)
    assert_same_model(read_model(folder / "again.onnx"), model)
    one = [each[:1] for each in inputs]
    assert_close(model.run(*one), [each[:1] for each in outputs])


@pytest.mark.parametrize("path", sorted(EXPORTED.glob("*.onnx")), ids=lambda path: path.stem)
def test_an_exported_model_gives_its_frameworks_outputs(path, tmp_path):
    inputs, outputs = stored_io(path.with_suffix(".npz"))
    assert_gives_everywhere(read_model(path), inputs, outputs, tmp_path)


@pytest.mark.parametrize(
    "name",
    ["dynamo-encoder", "torchscript-recurrent", "torchscript-norms", "keras-gru", "keras-masked"],
)
def test_a_free_length_stays_free(name):
    model = read_model(path := EXPORTED / f"{name}.onnx")
    for count, length in ((1, 4), (5, 7)):
        inputs = seeded_inputs(model, count=count, length=length, seed=1)
        wanted = Original(path).run(model, inputs)[1]
        assert_close(model.run(*inputs), wanted)
        assert_close(run_torch(model, inputs)[1], wanted)


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("torchscript-recurrent", "LSTM GRU RNN Linear"),
        ("keras-lstm", "LSTM LSTM Slice Squeeze Linear"),
        ("keras-gru", "GRU RNN Slice Squeeze Linear"),
        *(
            (
                f"{exporter}-norms",
                "Conv1d GroupNorm SiLU ConvTranspose1d GroupNorm PRelu BatchNorm MaxPool1d ReLU6 "
                "ReduceMean Linear Hardswish Linear TanhGELU",
            )
            for exporter in ("torchscript", "dynamo")
        ),
    ],
)
def test_operators_are_raised_to_layers(name, kinds):
    assert [n.layer.kind for n in read_model(EXPORTED / f"{name}.onnx").nodes] == kinds.split()


@pytest.mark.parametrize("change", ["Sigmoid:Tanh", "Less:Greater", "Sub:Add", "MatMul:Mul"])
def test_a_loop_that_is_not_quite_a_layer_is_refused(change, tmp_path):
    file, (old, new) = onnx.load(EXPORTED / "keras-gru.onnx"), change.split(":")
    body = next(node.attribute[0].g for node in file.graph.node if node.op_type == "Loop")
    next(node for node in body.node if node.op_type == old).op_type = new
    onnx.save(file, tmp_path / "m.onnx")
    with pytest.raises(InteropError, match="a loop is supported only as"):
        read_model(tmp_path / "m.onnx")


@pytest.mark.parametrize("exporter", ["torchscript", "dynamo"])
@pytest.mark.parametrize("name", ["encoder", "vit", "norms", "recurrent"])
def test_weights_have_the_keys_and_the_ties_of_their_modules(exporter, name):
    model = read_model(path := EXPORTED / f"{exporter}-{name}.onnx")
    found = {k.replace("in_proj.", "in_proj_"): v for k, v in model.state_dict().items()}
    lost = ("act.", "bn.num_batches", *(("cls", "rnn.") if exporter == "dynamo" else ()))
    for key, values in state_of(path).items():
        assert key.startswith(lost) or np.array_equal(found[key], values), key
    if name == "encoder":
        assert model.weights["emb.weight"] is model.weights["head.weight"]
    if name == "norms":
        assert len(model.takers[model.weights["fc.weight"]]) == 2


@pytest.mark.parametrize("path", sorted(EXPORTED.glob("version-1/*.onnx")), ids=lambda p: p.stem)
def test_a_file_of_the_first_release_has_its_layers_names_and_keys(path):
    with np.load(path.with_suffix(".npz")) as stored:
        wanted = from_version_1(json.loads(str(stored["architecture"])))
    assert_same_model(model := read_model(path), wanted.with_weights(state_of(path)))
    inputs, outputs = stored_io(path.with_suffix(".npz"))
    assert_close(model.run(*inputs), outputs)


def test_every_onnx_sample_gives_its_stored_outputs(samples, tmp_path):
    folders = sorted(samples.glob("models/onnx_*"))
    assert len(folders) >= 13
    for folder in folders:
        model = read_model(folder / "model.onnx")
        assert_gives_everywhere(model, *stored_io(folder / "io.npz"), tmp_path)


def test_a_convolution_keeps_its_name_when_a_batch_norm_is_fused_into_it(samples):
    model = read_model(samples / "models/onnx_dynamo_op18_two_head/model.onnx")
    assert next(iter(model.state_dict())) == "stem.0.weight"


@pytest.mark.parametrize("name", ["torchscript_op9_mlp", "dynamo_newest_conv_pool"])
def test_layers_keep_the_names_of_their_torch_modules(samples, name):
    folder = samples / f"models/onnx_{name}"
    inputs, outputs = stored_io(folder / "io.npz")
    model = read_model(folder / "model.onnx", weights=folder / "state_dict.pt")
    assert_close(model.run(*inputs), outputs)
