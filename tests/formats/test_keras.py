"""Reading what real Keras wrote, and writing it again."""

import json
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from model_support import KINDS, assert_close, assert_same_model, chain, random_model, stored_io
from support import FIXTURES

import interop
from interop import InteropError, read_model, write_model
from interop.formats.keras.model import from_json
from interop.models import layers
from interop.models.examples import seeded_inputs
from interop.models.losses import Loss

KERAS_3, TF_KERAS = "keras-3.16.0-tensorflow", "tf_keras-2.22.0-tensorflow"
OLD = [f"keras-{v}-{backend}" for v in ("1.2.2", "2.1.6") for backend in ("tensorflow", "theano")]
MODERN_MODELS = ("mlp", "images", "channels_first", "nested", "named", "operations", "text")
WRITTEN = [
    *(f"{writer}/{name}" for writer in (KERAS_3, TF_KERAS) for name in MODERN_MODELS),
    *(f"{writer}/{name}" for writer in OLD for name in ("tf", "th", "graph", "text")),
    *(f"{TF_KERAS}-wide/{name}" for name in ("masks", "stacked", "functions")),
    *(f"keras-{v}-theano-wide/sequences" for v in ("1.2.2", "2.1.6")),
]
SUFFIXES = (".keras", ".json", ".h5")


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keras")
    for archive in (FIXTURES / "keras").glob("*.zip"):
        shutil.unpack_archive(archive, folder / archive.stem)
    return folder


def containers(folder):
    """Each (source, weights) that the folder's model can be read from."""
    weights = set(folder.glob("*weights.h5"))
    whole = {*folder.glob("*.h5"), *folder.glob("*.keras")} - weights
    return [(p, None) for p in sorted(whole)] + [
        (folder / "model.json", p) for p in sorted(weights)
    ]


def through(model, path):
    write_model(model, path, overwrite=True)
    return read_model(path)


@pytest.mark.parametrize("name", WRITTEN)
def test_every_container_gives_the_outputs_that_keras_computed(written, name):
    inputs, outputs = stored_io(written / name)
    assert len(containers(written / name)) >= 2
    for source, weights in containers(written / name):
        model = read_model(source, weights)
        assert model.seed is None
        assert_close(model.run(*inputs), outputs)


@pytest.mark.parametrize("name", ["masks", "stacked"])
def test_masks_go_as_far_as_in_the_release_that_wrote_the_file(written, name):
    """Keras 3.16 ends a mask after a recurrent layer, where earlier releases hand it on."""
    folder = written / "keras-3.15.0-tensorflow-wide" / name
    inputs, outputs = stored_io(folder)
    for whole in ("model.keras", "whole.h5"):
        assert_close(read_model(folder / whole).run(*inputs), outputs)
    assert "its mask ends here" in read_model(folder / "model.json", seed=0).notes[0]


def test_a_whole_model_can_lend_its_weights(written):
    folder = written / KERAS_3 / "mlp"
    for whole in (folder / "whole.h5", folder / "model.keras"):
        lent = read_model(folder / "model.json", whole)
        np.testing.assert_equal(lent.state_dict(), read_model(whole).state_dict())


@pytest.mark.parametrize("writer", [KERAS_3, TF_KERAS])
def test_names_rates_and_constants_are_kept(written, writer):
    model = read_model(written / writer / "mlp/model.keras")
    found = {node.name: node.layer for node in model.nodes}
    assert list(found)[:4] == ["z_first", "z_first_tanh", "dropout", "a_second"]
    assert found["dropout"] == layers.Dropout(0.25)
    assert found["batch_normalization"] == layers.BatchNorm(5, eps=0.01, momentum=0.1)
    assert (list(model.outputs), model.notes) == (["odds"], ())

    named = read_model(written / writer / "named/model.keras")
    assert ([x.name for x in named.inputs], list(named.outputs)) == (["y", "z"], ["moves", "wins"])


@pytest.mark.parametrize("writer", [KERAS_3, TF_KERAS])
def test_what_is_shared_or_frozen_stays_so(written, writer):
    for source, weights in containers(written / writer / "nested"):
        model = read_model(source, weights)
        roles = {key: weight.role for key, weight in model.weights.items()}
        assert roles["block.inner.frozen.weight"] == "frozen"
        assert len(model.takers[model.weights["block.inner.shared.weight"]]) == 4
        assert (model.parameters, model.notes) == (4 * 20 + 8, ())
    norms = read_model(written / writer / "images/model.keras").weights
    assert (
        [key for key, weight in norms.items() if weight.role == "frozen"]
        == [
            key
            for key, weight in norms.items()
            if np.ptp(weight.values) == 0 and weight.rank == 1 and weight.shape[0] > 1
        ]
        != []
    )


@pytest.mark.parametrize("writer", [KERAS_3, TF_KERAS])
@pytest.mark.parametrize("name", ["model.keras", "whole.h5"])
def test_the_compiled_loss_is_kept(written, writer, name):
    assert read_model(written / writer / "mlp" / name).losses == {"odds": Loss("mse", axis=1)}


def test_channels_last_costs_one_transpose_and_none_on_the_way_back(written, tmp_path):
    model = read_model(written / OLD[0] / "tf/whole.h5")
    assert [node.layer.kind for node in model.nodes].count("Transpose") == 1
    assert_same_model(through(model, tmp_path / "m.json"), model)
    assert "Permute" not in (tmp_path / "m.json").read_text()


def test_a_chosen_layer_gives_what_it_gives_in_keras(written):
    folder = written / KERAS_3 / "images"
    inputs, (_, policy, *_) = stored_io(folder)
    model = read_model(folder / "model.keras", outputs=["policy", "residual", "policy_log_softmax"])
    first, residual, last = model.run(*inputs)
    assert_close([first, last], [policy, policy])
    assert residual.shape == (3, 5, 8, 4)
    with pytest.raises(InteropError, match="no output or layer 'nope'; its outputs are value, po"):
        read_model(folder / "model.keras", outputs=["nope"])


def test_json_alone_is_seeded_and_says_so(written, cli, tmp_path):
    path = written / KERAS_3 / "mlp/model.json"
    first, again, other = (read_model(path, seed=seed) for seed in (3, 3, 4))
    assert first.seed == 3
    assert_same_model(again, first)
    assert_same_model(from_json(path.read_text(), seed=3), first)
    assert not np.array_equal(first.nodes[0].weights["weight"], other.nodes[0].weights["weight"])
    result = cli("convert", shutil.copy(path, tmp_path), "-o", tmp_path / "m.onnx")
    assert "drawn from seed 0" in result.err


def test_json_takes_the_one_weight_file_beside_it(written, tmp_path):
    folder = written / KERAS_3 / "mlp"
    path = Path(shutil.copy(folder / "model.json", tmp_path / "net.json"))
    shutil.copy(folder / "model.weights.h5", tmp_path / "net_weights.h5")
    model = read_model(path)
    assert (model.seed, model.notes) == (None, ("the weights are those of net_weights.h5",))
    np.testing.assert_equal(model.state_dict(), read_model(folder / "model.keras").state_dict())
    shutil.copy(folder / "whole.h5", tmp_path / "net.h5")
    with pytest.raises(InteropError, match=r"several.*net_weights\.h5, net\.h5.*--weights"):
        read_model(path)


def test_weights_go_by_position_as_in_keras_whatever_their_names(written, tmp_path):
    folder = written / KERAS_3 / "mlp"
    text = (folder / "model.json").read_text()
    swapped = text.replace("z_first", "@").replace("a_second", "z_first").replace("@", "a_second")
    (tmp_path / "m.json").write_text(swapped)
    inputs, outputs = stored_io(folder)
    for weights in ("model.weights.h5", "whole.h5"):
        model = read_model(tmp_path / "m.json", folder / weights)
        assert_close(model.run(*inputs), outputs)
        assert "the position decided" in model.notes[0]


def test_json_as_people_save_it(written, tmp_path):
    for name in (f"{KERAS_3}/images", f"{TF_KERAS}/mlp", f"{OLD[0]}/tf"):
        text = (written / name / "model.json").read_text()
        wanted, top = from_json(text), json.loads(text)
        forms = [
            json.dumps(top, indent=2, sort_keys=True).replace("\n", "\r\n").encode("utf-8-sig"),
            text.encode("utf-16"),
            json.dumps(text).encode(),
            json.dumps(top["config"]).encode(),
        ]
        for form in forms:
            (tmp_path / "m.JSON").write_bytes(form)
            assert_same_model(read_model(tmp_path / "m.JSON"), wanted)


def test_an_unzipped_archive_is_a_model(written, tmp_path):
    path = written / KERAS_3 / "mlp/model.keras"
    shutil.unpack_archive(path, tmp_path, "zip")
    assert_same_model(read_model(tmp_path), read_model(path))


def syft_reply(*entries):
    layers = [{"class_name": kind, "config": config} for kind, config in entries]
    return json.dumps({"class_name": "Sequential", "config": layers, "backend": "openmined"})


def syft_linear(weights, bias=None):
    def tensor(array):
        strides = [step // array.itemsize for step in array.strides]
        return {"data": array.ravel().tolist(), "shape": array.shape, "strides": strides}

    sizes = dict(zip(("input", "output"), weights.shape, strict=True))
    tensors = {"weights": tensor(weights), "bias": None if bias is None else tensor(bias)}
    return "Linear", {
        "name": "linear",
        "activation": "linear",
        "use_bias": True,
        **sizes,
        **tensors,
    }


def test_syfts_config_reply_brings_its_weights():
    first, second = np.arange(6.0).reshape(2, 3) / 10, np.arange(12.0).reshape(3, 4) / -7
    bias, x = np.array([[0.5, -1, 2, 0.25]]), np.float32([[1, -2], [0.5, 3]])
    inner = json.loads(syft_reply(("Tanh", {"name": "tanh_4"}), syft_linear(second, bias)))
    model = from_json(
        syft_reply(
            ("Dropout", {"name": "dropout", "rate": 0.5}),
            syft_linear(first),
            ("Sequential", inner),
            ("Softmax", {"name": "softmax", "dim": 1}),
            ("Log", {"name": "log"}),
            ("LogSoftmax", {"name": "logsoftmax_7"}),
        )
    )
    logits = np.tanh(x @ first) @ second + bias
    assert_close(model.run(x), [logits - np.log(np.exp(logits).sum(1, keepdims=True))])
    assert model.seed is None
    assert ["never rescales" in model.notes[0], "its axis" in model.notes[1]] == [True, True]


def test_syfts_linear_is_dense_by_another_name(written):
    text = (written / KERAS_3 / "mlp/model.json").read_text()
    renamed = text.replace("Dense", "Linear")
    assert_same_model(from_json(renamed), from_json(text))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"shape": [3, 2]}, r"expected weights of shape \[2, 3\], found \[3, 2\]"),
        ({"strides": [1, 2]}, r"expected weights with strides \[3, 1\]"),
        ({"data": [1, 2, 3, 4, 5, None]}, "expected only numbers"),
    ],
)
def test_syfts_weights_are_checked(change, message):
    kind, config = syft_linear(np.ones((2, 3)))
    with pytest.raises(InteropError, match=message):
        from_json(syft_reply((kind, config | {"weights": config["weights"] | change})))


def test_random_graphs_come_back_with_their_outputs_and_names(tmp_path):
    kinds = set()
    for seed in range(45):
        model = random_model(seed)
        back, inputs = through(model, tmp_path / f"m{SUFFIXES[seed % 3]}"), seeded_inputs(model)
        assert (back.inputs, list(back.outputs)) == (model.inputs, list(model.outputs))
        assert back.parameters == model.parameters
        assert_close(back.run(*inputs), model.run(*inputs))
        kinds.update(node.layer.kind for node in model.nodes)
    assert kinds == set(KINDS)


@pytest.mark.parametrize(
    "window",
    [
        layers.MaxPool((3, 3), (2, 2), ((1, 1), (1, 1))),
        layers.AvgPool((3, 3), (1, 1), ((1, 1), (1, 1)), count_include_pad=True),
        layers.Conv(2, 4, (2, 3), (2, 1), ((2, 0), (1, 3)), groups=2),
    ],
    ids=str,
)
def test_a_window_that_keras_lacks_comes_back_as_one_layer(window, tmp_path):
    model = chain((2, 8, 6), ("window", window))
    (node,) = through(model, tmp_path / "m.keras").nodes
    assert (node.name, node.layer) == ("window", model.nodes[0].layer)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_equal_models_give_equal_bytes(suffix, tmp_path):
    for folder in "ab":
        write_model(random_model(1), tmp_path / folder / f"m{suffix}")
    a, b = ({path.name: path.read_bytes() for path in (tmp_path / f).iterdir()} for f in "ab")
    assert a == b


def test_json_and_its_weights_are_written_and_replaced_together(tmp_path):
    first, second = (chain((3,), ("y", layers.Linear(3, 2)), seed=seed) for seed in (1, 2))
    path, weights = tmp_path / "net.json", tmp_path / "net.weights.h5"
    assert write_model(first, path) == ["the weights are in net.weights.h5, beside it"]
    assert_same_model(through(second, path), second)

    path.unlink()
    kept = weights.read_bytes()
    with pytest.raises(InteropError, match=r"net\.weights\.h5.*already exists"):
        write_model(first, path)
    assert (list(tmp_path.iterdir()), weights.read_bytes()) == ([weights], kept)
    with pytest.raises(InteropError, match=r"name it NAME\.json"):
        write_model(first, tmp_path / "other.weights.h5")


def test_an_archive_has_the_members_that_keras_expects(tmp_path):
    write_model(random_model(1), tmp_path / "m.keras")
    with zipfile.ZipFile(tmp_path / "m.keras") as archive:
        assert archive.testzip() is None
        assert archive.namelist() == ["metadata.json", "config.json", "model.weights.h5"]


def test_converting_imports_nothing_heavy(written, tmp_path):
    source = written / KERAS_3 / "mlp/model.keras"
    command = ["-X", "importtime", "-m", "interop", "convert", source, "-o", tmp_path / "m.onnx"]
    log = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in log.stderr.splitlines()}
    assert "h5py" in imported
    assert not imported & {"pyarrow", "numba", "torch", "keras", "tensorflow"}


def trips(model, inputs, folder):
    import torch

    yield model
    for suffix in (".onnx", ".keras", ".json"):
        yield through(model, folder / f"m{suffix}")
    yield interop.Model.from_torch(model.to_torch(), *map(torch.from_numpy, inputs))


def test_the_keras_samples(samples, tmp_path):
    pytest.importorskip("torch")
    folders = [f for f in sorted(samples.glob("models/keras*")) if "lambda" not in f.name]
    assert folders
    for folder in folders:
        inputs, outputs = stored_io(folder)
        models = [read_model(source, weights) for source, weights in containers(folder)]
        for model in models[1:]:
            assert_same_model(replace(model, losses=models[0].losses), models[0])  # JSON has none.
        for model in trips(models[0], inputs, tmp_path):
            assert_close(model.run(*inputs), outputs, rtol=0)


def test_the_onnx_samples_through_keras(samples, tmp_path):
    folders = sorted(samples.glob("models/onnx_*"))
    assert folders
    for folder in folders:
        inputs, outputs = stored_io(folder)
        chosen = {"outputs": ["output_probability"]} if "classifier" in folder.name else {}
        model = through(read_model(folder / "model.onnx", **chosen), tmp_path / "m.keras")
        assert_close(model.run(*inputs), outputs[len(chosen) :], rtol=0)


def test_the_other_samples(samples):
    with pytest.raises(InteropError, match=r"'square_plus_one' \(Lambda"):
        read_model(samples / "models/keras3_refuse_lambda/model.json")
    public = {p.parent.name: read_model(p) for p in samples.glob("models/public_*/model.json")}
    assert public["public_keras122_cnn_th"].parameters == 600_810
    chess = public["public_keras2_chess_two_head"].outputs
    assert {name: y.shape for name, y in chess.items()} == {
        "policy_out": ("N", 1968),
        "value_out": ("N", 1),
    }

    stored = json.loads((samples / "syft/mlp_softmax.io.json").read_bytes())
    x, y = (np.float32(stored[side]).reshape(2, -1) for side in ("input", "output"))
    assert_close(read_model(samples / "syft/mlp_softmax.config.json").run(x), [y])
