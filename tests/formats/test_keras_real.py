"""Keras 3 itself, on its torch backend, judges what we read and loads what we write."""

import collections
import json
import os

import numpy as np
import pytest
from keras_cases import CASES
from keras_zoo import ZOO, examples, outputs, unsettled
from model_support import assert_close, chain, op, random_model

from interop import read_model, write_model
from interop.models import layers
from interop.models.builder import Builder
from interop.models.examples import seeded_inputs
from interop.models.losses import Loss

pytestmark = pytest.mark.filterwarnings(
    "ignore:You are using a softmax over axis",
    "ignore::DeprecationWarning:keras",
    "ignore:Layer .* was passed an input with a mask",
)
SUFFIXES = (".keras", ".json", ".h5")
QUICK = (*CASES, "mnist_cnn", "se_tower", "transfer_learning", "transformer", "siamese")


@pytest.fixture(scope="module")
def keras(tmp_path_factory):
    pytest.importorskip("torch")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KERAS_BACKEND", "torch")
        patch.setenv("KERAS_TORCH_DEVICE", "cpu")
        patch.setenv("KERAS_HOME", str(tmp_path_factory.mktemp("keras_home")))
        return pytest.importorskip("keras", minversion="3")


def loaded(keras, model, path):
    """The Keras model, once it has given the outputs that `model` gives."""
    write_model(model, path, overwrite=True)
    if path.suffix == ".json":
        theirs = keras.models.model_from_json(path.read_text())
        theirs.load_weights(path.with_suffix(".weights.h5"))
    else:
        theirs = keras.saving.load_model(path, compile=False)
    inputs = seeded_inputs(model)
    assert_close(outputs(keras, theirs, inputs), model.run(*inputs))
    return theirs


@pytest.mark.parametrize("name", [*CASES, *ZOO])
def test_a_model_is_read_and_written_with_its_outputs(keras, name, tmp_path):
    if name not in QUICK and not os.environ.get("INTEROP_TEST_LONG"):
        pytest.skip("INTEROP_TEST_LONG is not set")
    source = unsettled((CASES | ZOO)[name](keras))
    source.save(tmp_path / "source.keras")
    model = read_model(tmp_path / "source.keras")
    for count, length in (3, 7), (2, 6):
        inputs = examples(source, count, length)
        assert_close(model.run(*inputs), wanted := outputs(keras, source, inputs))
    write_model(model, tmp_path / "back.keras")
    back = keras.saving.load_model(tmp_path / "back.keras")
    assert_close(outputs(keras, back, inputs), wanted)
    assert trained(back) == model.parameters == trained(source)


def trained(model):
    return sum(np.prod(weight.shape) for weight in model.trainable_weights)


@pytest.mark.parametrize("kind", [dict, collections.OrderedDict])
def test_a_nested_model_casts_its_input_and_orders_its_heads(keras, kind, tmp_path):
    L, whole, x = keras.layers, keras.Input((4,), dtype="int32"), keras.Input((4,))
    heads = keras.Model(whole, kind(value=L.Dense(4)(whole), policy=L.Dense(4)(whole)))(x * 3)
    source = keras.Model(x, [L.Identity()(heads[key]) for key in ("value", "policy")])
    source.save(tmp_path / "m.keras")
    inputs = examples(source)
    assert_close(read_model(tmp_path / "m.keras").run(*inputs), outputs(keras, source, inputs))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_tied_and_frozen_weights_and_the_losses_reach_keras(keras, suffix, tmp_path):
    b = Builder()
    e = b.add("table", layers.Embedding(6, 4), b.input("ids", ("N", "T"), "int32"))
    x = b.add("fixed", layers.Linear(4, 4), e, frozen=True)
    x = b.add(
        "twice", layers.Linear(4, 4), b.op("shifted", "Add", x, b.weight("shift", [1, 2, 3, 4]))
    )
    x = b.add("again", layers.Linear(4, 4), x, weights=b.node_of(x).stored)
    words = b.add("words", layers.Linear(4, 6, False), x, weights=b.node_of(e).stored)
    losses = {
        "words": Loss("cross_entropy", logits=True, sparse=True),
        "x": Loss("mae", weight=0.5),
    }
    model, path = b.finish({"words": words, "x": x}, losses), tmp_path / f"m{suffix}"
    assert trained(loaded(keras, model, path)) == model.parameters == 24 + 4 + 20
    assert read_model(path).losses == model.losses
    if suffix != ".json":
        theirs, ids = keras.saving.load_model(path), np.int32([[1, 2, 5]])
        labels = [ids, np.ones((1, 3, 4), np.float32)]
        logits, y = model.run(ids)
        entropy = np.log(np.exp(logits).sum(-1)) - logits[0, range(3), ids[0]]
        found = theirs.train_on_batch(ids, labels)[0]
        assert found == pytest.approx(entropy.mean() + abs(y - 1).mean() / 2, 1e-4)


def test_random_graphs(keras, tmp_path):
    kinds = set()
    for seed in range(36):
        model = random_model(seed)
        theirs = loaded(keras, model, tmp_path / f"m{SUFFIXES[seed % 3]}")
        assert list(theirs.output_names) == list(model.outputs)
        kinds.update(
            entry["class_name"] for entry in json.loads(theirs.to_json())["config"]["layers"]
        )
    assert kinds >= {"Log", "Pad", "Maximum", "ZeroPadding2D", "Permute", "Embedding"}


def test_weights_reach_their_layers_among_branches_of_one_shape(keras, tmp_path):
    """Keras finds weights by its own order of the layers, so no wrong shape would warn here."""
    for seed in range(6):
        random, builder = np.random.default_rng(seed), Builder(seed=seed)
        values = [builder.input("x", ("N", 3))]
        for i in range(12):
            a, b = (values[at] for at in random.integers(len(values), size=2))
            x = builder.op(f"sum_{i}", "Add", a, b) if i % 3 == 2 else a
            values.append(builder.add(f"fc_{i}", layers.Linear(3, 3), x))
        heads = {f"head_{i}": values[i] for i in random.permutation(len(values))[:6]}
        loaded(keras, builder.finish(heads), tmp_path / "m.keras")


def test_awkward_names(keras, tmp_path):
    names = ["blocks.0/fc", "blocks_0_fc", "_é", "y", "x"]
    model = chain((3,), *((name, layers.Linear(3, 3)) for name in names))
    for suffix in SUFFIXES:
        assert loaded(keras, model, tmp_path / f"m{suffix}").output_names == ["y"]


def test_a_model_trains_in_keras_and_comes_back(keras, tmp_path):
    conv = layers.Conv(2, 3, (3, 2), (2, 1), ((1, 1), (0, 1)))
    parts = (
        conv,
        layers.BatchNorm(3),
        layers.Activation("ReLU"),
        op("Flatten"),
        layers.Linear(45, 4),
    )
    model = chain((2, 6, 5), *parts)
    theirs, (x,) = loaded(keras, model, tmp_path / "m.keras"), seeded_inputs(model)
    theirs.compile("sgd", "mse")
    theirs.train_on_batch(x, np.zeros((len(x), 4), np.float32))
    theirs.save(tmp_path / "trained.keras")
    trained = read_model(tmp_path / "trained.keras")
    assert_close(trained.run(x), [theirs(x).detach().numpy()])
    before, after = model.state_dict(), trained.state_dict()
    assert not any(np.array_equal(before[key], after[key]) for key in before if key != "0.bias")
