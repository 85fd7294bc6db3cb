"""DL4J's model zips: those that it wrote, and ours in the real library, all in one JVM."""

import json
import zipfile

import numpy as np
import pytest
from model_support import assert_close, chain, random_model, stored_io
from runner_support import (
    BEYOND_DL4J,
    COMMON,
    case_of,
    is_comparable,
    naming,
    residual,
    torch_gradients,
)
from support import ROOT, SAMPLES

import interop
from interop.models import layers as nn
from interop.runtimes import model_runners
from interop.runtimes.model_onnx import run_onnxruntime
from interop.runtimes.verify_model import run_torch

FIXTURES = ROOT / "tests/fixtures/dl4j_models"
SEEDS = range(25)
KINDS = [kind for kind in nn.LAYERS if not kind.startswith("Log")]


def accept(layer, *inputs):
    """Leaves out what DL4J lacks: most uneven padding of pools, and outputs of five axes."""
    if isinstance(layer, nn.MaxPool2d | nn.AvgPool2d):
        return layer.even_padding is not None
    return not isinstance(layer, nn.Reshape) or len(layer.shape) <= 3


def keras_resnet(folder):
    """The policy-value net in Keras's layout, through a Keras file."""
    interop.write_model(residual(channels_last=True), folder / "resnet.keras")
    return interop.read_model(folder / "resnet.keras")


def written(model, folder):
    interop.write_model(model, folder / "model.zip", overwrite=True)
    return folder / "model.zip"


def configuration(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("configuration.json"))


def edited(source, target, **members):
    """`members` are by stem: bytes, or a function of the old ones."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        contents = {name: old.read(name) for name in old.namelist()}
        for stem, content in members.items():
            name = f"{stem}.json" if stem == "configuration" else f"{stem}.bin"
            contents[name] = content(contents[name]) if callable(content) else content
        for name, content in contents.items():
            new.writestr(name, content)
    return target


def test_dl4j_runs_trains_and_saves_what_we_write(tmp_path, cli):
    """One test, so that there is one JVM however the tests are spread over processes."""
    if missing := model_runners.missing("dl4j"):
        pytest.skip("; ".join(missing))
    models = COMMON | {seed: random_model(seed, KINDS, accept) for seed in SEEDS}
    models["keras"] = keras_resnet(tmp_path)
    if SAMPLES.is_dir():
        models["keras sample"] = interop.read_model(
            SAMPLES / "models/keras3_two_head_resnet/model.keras"
        )
    cases = [case_of(model) for model in models.values()]
    library, outcomes = model_runners.run_cases("dl4j", cases, tmp_path)
    assert library == "DL4J 1.0.0-M2.1"
    for name, case, outcome in zip(models, cases, outcomes, strict=True):
        with naming(name):
            assert_close(outcome.outputs, case.model.run(*case.inputs))
            if name in SEEDS:
                assert_close(outcome.outputs, run_torch(case.model, case.inputs)[1])
                assert_close(outcome.outputs, run_onnxruntime(case.model, case.inputs)[1])
            if case.labels:
                trained = interop.read_model(outcome.trained)
                assert not trained.notes
                assert_close(trained.run(*case.inputs), outcome.trained_outputs)
                if name in COMMON and is_comparable(case.model):
                    check_step(case, trained)
            if name in ("keras", "keras sample"):
                check_keras_reaches_onnx(case, outcome, cli)


def check_step(case, trained):
    """Adam's first step is as long for every weight, and goes against PyTorch's gradient."""
    last = {node.output: node.layer for node in case.model.nodes}

    def loss(output, y, label):
        layer = last.get(case.model.outputs[output])
        if isinstance(layer, nn.Softmax) and layer.axis in (1, 3):
            return -(label * y.log()).sum()
        if isinstance(layer, nn.Sigmoid):
            return -(label * y.log() + (1 - label) * (1 - y).log()).sum()
        return ((y - label) ** 2).sum() / y.shape[1]

    before, after = case.model.state_dict(), trained.state_dict()
    gradients, _ = torch_gradients(case, loss)
    assert max(abs(gradient).max() for gradient in gradients.values()) > 1e-3
    for key, gradient in gradients.items():
        clear = abs(gradient) > 1e-3
        step = (after[key] - before[key])[clear]
        np.testing.assert_allclose(step, -1e-3 * np.sign(gradient[clear]), 0.1, err_msg=key)


def check_keras_reaches_onnx(case, outcome, cli):
    import onnxruntime

    path = outcome.trained.with_suffix(".onnx")
    assert cli("convert", outcome.trained, "-o", path).status == 0
    session = onnxruntime.InferenceSession(path)
    outputs = session.run(list(case.model.outputs), {case.model.inputs[0].name: case.inputs[0]})
    assert_close(outputs, outcome.trained_outputs, atol=1e-5, rtol=0)
    assert abs(outputs[1] - outcome.outputs[1]).max() > 1e-4


@pytest.mark.parametrize("name", COMMON)
def test_round_trip_keeps_shapes_and_weights(name, tmp_path):
    case = case_of(COMMON[name])
    back = interop.read_model(written(case.model, tmp_path))
    assert [x.shape for x in back.inputs] == [x.shape for x in case.model.inputs]
    assert_close(back.run(*case.inputs), case.model.run(*case.inputs), atol=1e-6)
    weights = [{k: w.tobytes() for k, w in m.state_dict().items()} for m in (back, case.model)]
    assert weights[0] == weights[1]


def test_round_trip_keeps_names_and_rates(tmp_path):
    back = interop.read_model(written(COMMON["residual"], tmp_path))
    assert ([x.name for x in back.inputs], list(back.outputs)) == (["planes"], ["policy", "value"])
    assert {node.name: node.layer for node in back.nodes}["block.norm"] == nn.BatchNorm(
        4, 1e-3, 0.25
    )
    path = written(COMMON["dropout"], tmp_path)
    assert configuration(path)["confs"][1]["layer"]["idropout"]["p"] == 0.9
    assert interop.read_model(path).nodes[1].layer == nn.Dropout(0.1)


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("mlp", "confs"),
        ("channels_last", "confs"),
        ("embedding", "confs"),
        ("residual", "vertices"),
    ],
)
def test_a_chain_is_a_multi_layer_network(name, key, tmp_path):
    assert key in configuration(written(COMMON[name], tmp_path))


def test_a_loss_that_may_not_suit_is_noted(tmp_path):
    assert interop.write_model(COMMON["residual"], tmp_path / "heads.zip") == []
    (note,) = interop.write_model(COMMON["one_number"], tmp_path / "logits.zip")
    assert "train '1' by squared error" in note


def test_writing_names_all_that_dl4j_lacks(tmp_path):
    model = chain(
        (2, 7, 6),
        ("pool", BEYOND_DL4J["uneven_pools"].nodes[1].layer),
        ("gone", nn.Dropout(1)),
        ("log", nn.Log()),
        ("embed", nn.Embedding(4, 2)),
        ("scores", nn.LogSoftmax()),
    )
    with pytest.raises(interop.InteropError) as refused:
        written(model, tmp_path)
    for part in (
        *("'pool' (MaxPool2d): padding=", "'gone' (Dropout): p=1", "'log' (Log)"),
        *("'embed' (Embedding)", "'scores' (LogSoftmax)", "output 'y' ([N,2,7,6,2])"),
    ):
        assert part in str(refused.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.npz")), ids=lambda path: path.stem)
def test_fixtures_give_what_dl4j_computed(path):
    with np.load(path) as stored:
        inputs, outputs = ([stored[k] for k in stored if k.startswith(s)] for s in ("in", "out"))
    assert_close(interop.read_model(path.with_suffix(".zip")).run(*inputs), outputs, 1e-6, 1e-6)


def test_samples_give_what_dl4j_computed(samples):
    folders = sorted((samples / "dl4j/models").iterdir())
    assert len(folders) == 6
    for folder in folders:
        inputs, outputs = stored_io(folder)
        assert_close(interop.read_model(folder / "model.zip").run(*inputs), outputs, 1e-6, 0)


@pytest.mark.parametrize(
    ("name", "p"), [("cnn_0.9.1", 0.2), ("cnn_1.0.0-beta3", 0.2), ("channels_last", 0.25)]
)
def test_dropout_is_stored_as_the_share_that_is_kept(name, p):
    layers = [node.layer for node in interop.read_model(FIXTURES / f"{name}.zip").nodes]
    assert [layer for layer in layers if isinstance(layer, nn.Dropout)] == [nn.Dropout(p)]


def test_reading_names_all_that_is_unsupported():
    with pytest.raises(interop.InteropError) as refused:
        interop.read_model(FIXTURES / "unsupported.zip")
    for part in (
        *("input 'steps'", "'memory' (LSTM)", "poolingType=SUM", "activation ELU"),
        *("hasLayerNorm", "GaussianNoise", "max=6.0", "'product' (ElementWiseVertex): op=Product"),
    ):
        assert part in str(refused.value)


def test_a_custom_class_is_not_taken_for_its_namesake(tmp_path):
    def rename(text):
        return text.replace(b"org.deeplearning4j.nn.conf.layers.Dense", b"com.example.Dense")

    path = edited(FIXTURES / "min_max.zip", tmp_path / "custom.zip", configuration=rename)
    with pytest.raises(interop.InteropError, match=r"'layer0' \(com.example.DenseLayer\)"):
        interop.read_model(path)


def test_an_input_size_that_strides_leave_open(tmp_path):
    def with_stride(text):
        network = json.loads(text)
        network["confs"][0]["layer"]["stride"] = [2, 2]
        return json.dumps(network)

    path = edited(FIXTURES / "pixels.zip", tmp_path / "strided.zip", configuration=with_stride)
    model = interop.read_model(path, normalizer=False)
    assert model.inputs[0].shape == (2, 6, 4)
    assert "from [N,2,6,4] to [N,2,7,5]" in model.notes[0]
    assert interop.read_model(path, input_shape=(2, 7, 4)).inputs[0].shape == (2, 7, 4)
    with pytest.raises(interop.InteropError, match=r"expected \[N,2,3,2\], found \[N,2,4,2\]"):
        interop.read_model(path, input_shape=(2, 8, 4))


@pytest.mark.parametrize(
    ("members", "reason"),
    [
        ({"preprocessor": b"\xac\xed\0\5sr"}, "preprocessor.bin: it is serialised Java"),
        ({"normalizer": b"\xac\xed\0\5sr"}, "normalizer.bin: it is serialised Java"),
        ({"normalizer": b"\0\x0aNORMALIZER\0\0\0\1\0\6CUSTOM"}, "the kind CUSTOM"),
        ({"normalizer": lambda old: old[:-3]}, "normalizer.bin: .*cut short"),
    ],
)
def test_a_normaliser_is_never_ignored_unasked(members, reason, tmp_path):
    path = edited(FIXTURES / "min_max.zip", tmp_path / "model.zip", **members)
    with pytest.raises(interop.InteropError, match=f"{reason}.*normalizer=False"):
        interop.read_model(path)
    bare = interop.read_model(path, normalizer=False)
    assert [node.layer.kind for node in bare.nodes] == ["Linear", "Tanh", "Linear", "Tanh"]


def test_coefficients_of_another_network_are_refused(tmp_path):
    with zipfile.ZipFile(FIXTURES / "pixels.zip") as other:
        coefficients = other.read("coefficients.bin")
    path = edited(FIXTURES / "min_max.zip", tmp_path / "mixed.zip", coefficients=coefficients)
    with pytest.raises(interop.InteropError, match=r"have 26 weights, but .* holds 44"):
        interop.read_model(path)


@pytest.mark.parametrize("name", ["channels_last", "text", "cnn_0.9.1"])
def test_a_damaged_configuration_never_crashes(name, tmp_path):
    source, random = FIXTURES / f"{name}.zip", np.random.default_rng(0)
    odd = [None, -1, 0, 10**12, 0.5, "x", [], [1], [0, 0], {}, True]

    def places(node):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            if isinstance(node[key], dict | list):
                yield from places(node[key])

    network, refused = configuration(source), 0
    every = list(places(network))
    for i in random.permutation(len(every))[:60]:
        (node, key), old = every[i], every[i][0][every[i][1]]
        node[key] = odd[random.integers(len(odd))]
        path = edited(source, tmp_path / "damaged.zip", configuration=json.dumps(network))
        node[key] = old
        try:
            interop.read_model(path)
        except interop.InteropError:
            refused += 1
    assert refused
