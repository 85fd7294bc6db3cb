"""DL4J's model zips without a JVM: those that it wrote, and ours when they are read back."""

import json
import zipfile

import numpy as np
import pytest
from dl4j_networks import STOCK, WITH_JAR, Net
from model_support import assert_close, chain, op, stored_io
from support import ROOT

import interop
from interop.models import layers as nn
from interop.models.examples import seeded_inputs
from interop.models.losses import Loss

FIXTURES = ROOT / "tests/fixtures/dl4j_models"
MODELS = STOCK | WITH_JAR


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


@pytest.mark.parametrize("name", MODELS)
def test_round_trip_keeps_shapes_weights_and_roles(name, tmp_path):
    model = MODELS[name]()
    notes = interop.write_model(model, path := tmp_path / "model.zip")
    needs_jar = "tensorinterop" in json.dumps(configuration(path))
    assert needs_jar == (name in WITH_JAR) == ("needs the tensor-interop jar" in "".join(notes))
    back, inputs = interop.read_model(path), seeded_inputs(model, count=3)
    assert_close(back.run(*map(np.float32, inputs)), model.run(*inputs), atol=1e-6)

    def outline(model):
        shapes = [[n if isinstance(n, int) else None for n in x.shape] for x in model.inputs]
        weights = (w for w in model.weights.values() if np.ptp(w.values))
        return shapes, sorted((w.role, np.sort(w.values.ravel()).tobytes()) for w in weights)

    assert outline(back) == outline(model)


def test_round_trip_keeps_names_and_rates(tmp_path):
    back = interop.read_model(written(model := MODELS["se_tower"](), tmp_path))
    assert ([x.name for x in back.inputs], list(back.outputs)) == (["x"], ["y0", "y1"])
    assert list(back.state_dict()) == list(model.state_dict())
    back = interop.read_model(written(MODELS["mlp"](), tmp_path))
    assert {node.name: node.layer for node in back.nodes}["block.norm"] == nn.BatchNorm(
        5, 1e-3, 0.25
    )
    path = written(chain((4,), nn.Linear(4, 2), nn.Dropout(0.1)), tmp_path)
    assert configuration(path)["confs"][1]["layer"]["idropout"]["p"] == 0.9
    assert interop.read_model(path).nodes[1].layer == nn.Dropout(0.1)


@pytest.mark.parametrize("name", ["mlp", "channels_last", "embedding", "lstm", "pools"])
def test_a_chain_is_a_multi_layer_network(name, tmp_path):
    assert "confs" in configuration(written(MODELS[name](), tmp_path))


def test_no_loss_is_guessed(tmp_path):
    model = chain((4,), nn.Linear(4, 3))
    (note,) = interop.write_model(model, path := tmp_path / "bare.zip")
    assert "will not fit. Choose with --loss y=NAME" in note
    assert "lossFn" not in json.dumps(configuration(path))
    back = interop.read_model(written(model.with_losses({"y": "cross_entropy"}), tmp_path))
    assert back.losses == {"y": Loss("cross_entropy", logits=True, axis=1)}


def test_writing_names_all_that_dl4j_lacks(tmp_path):
    n = Net()
    x = n(nn.Linear(3, 3), n.input(3), name="first")
    x = n.builder.add("again", nn.Linear(3, 3), x, weights=n.builder.node_of(x).stored)
    x = n("Pow", n("Acos", x, name="angle"), x, name="power")
    with pytest.raises(interop.InteropError) as refused:
        written(n.builder.finish({"y": x}), tmp_path)
    for part in (
        "'first', 'again' (Linear): its weights are shared",
        "'angle' (Acos): neither DL4J nor our jar",
        "'power' (Pow): a power needs one constant exponent",
    ):
        assert part in str(refused.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["standardized", "pixels"])
def test_a_normaliser_stays_fixed(name, tmp_path):
    model = interop.read_model(FIXTURES / f"{name}.zip")
    for each in (model, interop.read_model(written(model, tmp_path))):
        first = each.nodes[0]
        assert first.layer.frozen_statistics
        assert not first.parameters


def test_a_one_axis_convolution_of_an_older_version_is_refused(tmp_path):
    source = written(chain((1, 5), nn.Conv(1, 2, (3,)), op("Flatten")), tmp_path)
    interop.write_tensors(np.ones((1, 8), np.float32), tmp_path / "row", "dl4j")
    path = edited(source, tmp_path / "old.zip", coefficients=(tmp_path / "row").read_bytes())
    with pytest.raises(interop.InteropError, match=r"saved before DL4J 1\.0\.0-M2\.1"):
        interop.read_model(path)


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
    for part in ("hasLayerNorm", "GaussianNoise"):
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
    assert model.inputs[0].shape == ("N", 2, "size_1", "size_2")
    assert [model.run(np.ones((1, 2, *size), np.float32))[0].ndim for size in ((6, 4), (7, 5))] == [
        2,
        2,
    ]
    assert "from [N,2,6,4] to [N,2,7,5]" in model.notes[0]
    assert interop.read_model(path, input_shape=(2, 7, 4)).inputs[0].shape == ("N", 2, 7, 4)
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


@pytest.mark.parametrize("name", ["channels_last", "text", "cnn_0.9.1", "bidirectional", "norms"])
def test_a_damaged_configuration_never_crashes(name, tmp_path):
    source = FIXTURES / f"{name}.zip"
    source = source if source.exists() else written(MODELS[name](), tmp_path)
    random = np.random.default_rng(0)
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
