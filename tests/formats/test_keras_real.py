"""Keras 3 itself, on its torch backend, loads what we write and computes the same."""

import json

import numpy as np
import pytest
from model_support import assert_close, chain, random_model

from interop import read_model, write_model
from interop.models import layers
from interop.models.builder import Builder
from interop.models.examples import seeded_inputs

pytestmark = pytest.mark.filterwarnings(
    "ignore:You are using a softmax over axis", "ignore::DeprecationWarning:keras"
)
SUFFIXES = (".keras", ".json", ".h5")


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
    outputs = keras.tree.flatten(theirs(inputs if inputs[1:] else inputs[0]))
    assert_close([each.detach().numpy() for each in outputs], model.run(*inputs))
    return theirs


def test_random_graphs(keras, tmp_path):
    kinds = set()
    for seed in range(36):
        model = random_model(seed)
        theirs = loaded(keras, model, tmp_path / f"m{SUFFIXES[seed % 3]}")
        assert list(theirs.output_names) == list(model.outputs)
        kinds.update(
            entry["class_name"] for entry in json.loads(theirs.to_json())["config"]["layers"]
        )
    assert kinds >= {"Log", "Pad", "Maximum", "Rescaling", "ZeroPadding2D", "Permute", "Embedding"}


def test_weights_reach_their_layers_among_branches_of_one_shape(keras, tmp_path):
    """Keras finds weights by its own order of the layers, so no wrong shape would warn here."""
    for seed in range(6):
        random, builder = np.random.default_rng(seed), Builder(seed=seed)
        values = [builder.input("x", (3,))]
        for i in range(12):
            a, b = (values[at] for at in random.integers(len(values), size=2))
            x = builder.add(f"sum_{i}", layers.Add(), a, b) if i % 3 == 2 else a
            values.append(builder.add(f"fc_{i}", layers.Linear(3, 3), x))
        heads = {f"head_{i}": values[i] for i in random.permutation(len(values))[:6]}
        loaded(keras, builder.finish(heads), tmp_path / "m.keras")


def test_awkward_names(keras, tmp_path):
    names = ["blocks.0/fc", "blocks_0_fc", "_é", "y", "x"]
    model = chain((3,), *((name, layers.Linear(3, 3)) for name in names))
    for suffix in SUFFIXES:
        assert loaded(keras, model, tmp_path / f"m{suffix}").output_names == ["y"]


def test_a_model_trains_in_keras_and_comes_back(keras, tmp_path):
    conv = layers.Conv2d(2, 3, (3, 2), (2, 1), ((1, 1), (0, 1)))
    parts = (conv, layers.BatchNorm(3), layers.ReLU(), layers.Flatten(), layers.Linear(45, 4))
    model = chain((2, 6, 5), *parts)
    theirs, (x,) = loaded(keras, model, tmp_path / "m.keras"), seeded_inputs(model)
    theirs.compile("sgd", "mse")
    theirs.train_on_batch(x, np.zeros((len(x), 4), np.float32))
    theirs.save(tmp_path / "trained.keras")
    trained = read_model(tmp_path / "trained.keras")
    assert_close(trained.run(x), [theirs(x).detach().numpy()])
    before, after = model.state_dict(), trained.state_dict()
    assert not any(np.array_equal(before[key], after[key]) for key in before if key != "0.bias")
