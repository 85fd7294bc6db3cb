"""The graph itself."""

import json

import numpy as np
import pytest
from model_support import assert_same_model, chain, op, random_model, random_weights

from interop.errors import InteropError
from interop.models import layers
from interop.models.builder import Builder
from interop.models.comparison import compare
from interop.models.description import describe, restore
from interop.models.examples import seeded_inputs
from interop.models.layout import add_along, without_needless_transposes
from interop.models.tolerance import gap

MLP = (
    ("a", layers.Linear(4, 5)),
    layers.Activation("Tanh"),
    ("b", layers.Linear(5, 5)),
    ("c", layers.Linear(5, 2)),
)


def nudged(model, key):
    weights = {name: values.copy() for name, values in model.state_dict().items()}
    weights[key].flat[-1] += 0.5
    return model.with_weights(weights)


def test_inferred_shapes_are_those_of_the_values():
    for model in map(random_model, range(60)):
        for count in (0, 2):
            found = dict(model.trace(*seeded_inputs(model, count=count)))
            for node in model.nodes:
                assert found[node.name].shape == (count, *node.output.shape[1:])
                assert found[node.name].dtype == node.output.dtype


@pytest.mark.parametrize(
    ("layer", "cause"),
    [
        (layers.Linear(3, 2), r"3 features on the last axis, found \[N,2,5,4\]"),
        (layers.Linear(4, "2"), "whole numbers from 1 for out_features"),
        (layers.Linear(4, 1 << 40), "over the limit"),
        (layers.Conv(2, 3, (1, 1), groups=2), "does not divide"),
        (layers.Conv(2, 3, (6, 1)), "6x1 does not fit"),
        (layers.Conv(2, 3, (1, 1, 1)), "does not fit the axes"),
        (layers.MaxPool((2, 2), (0, 1)), "from 1 for stride"),
        (layers.AvgPool((2, 2), (1, 1), ((2, 0), (0, 0))), "as wide as its window"),
        (layers.Dropout(1.5), "p from 0 to 1"),
        (op("Softmax", axis=-5), "no axis -5"),
        (op("NonZero"), "operator is not supported"),
        (op("Relu", colour=1), "attribute colour"),
        (op("Add"), "cannot take"),
    ],
)
def test_a_layer_that_does_not_fit_is_refused(layer, cause):
    builder = Builder()
    with pytest.raises(InteropError, match=cause):
        builder.add("layer", layer, builder.input("x", ("N", 2, 5, 4)))


def test_layers_after_a_refused_one_are_judged_but_not_blamed():
    builder = Builder()
    x = builder.input(
        "x",
        (
            "N",
            3,
        ),
    )
    y = builder.attempt("a", "Dense", lambda: builder.add("a", layers.Linear(4, 2), x))
    z = builder.attempt("b", "Dense", lambda: builder.add("b", layers.Linear(9, 2), y))
    builder.attempt("c", "ReLU", lambda: builder.refusals.add("max_value=6") or z)
    with pytest.raises(InteropError, match=r":\n  layer 'a' \(Dense\): .*\n  layer 'c' .*=6$"):
        builder.finish({"z": z})


def test_missing_weights_are_drawn_from_the_seed_and_marked():
    def seeded(seed):
        builder = Builder(seed=seed)
        x = builder.add(
            "fc",
            layers.Linear(40, 20),
            builder.input(
                "x",
                (
                    "N",
                    40,
                ),
            ),
        )
        return builder.finish({"y": builder.add("bn", layers.BatchNorm(20), x)})

    assert_same_model(seeded(3), seeded(3))
    assert not compare(seeded(3), seeded(4)).equal
    assert 0.3 < np.abs(seeded(3).state_dict()["fc.weight"]).max() <= (6 / 60) ** 0.5
    assert (seeded(3).seed, seeded(3).parameters) == (3, 40 * 20 + 20 + 2 * 20)
    assert nudged(seeded(3), "fc.bias").seed is None


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ([], r"takes x int32\[N,2\]; found 0"),
        ([[1, 2]], r"expected shape \[N,2\].*found \[2\]"),
        ([[[1.5, 2]]], "expected int32 values"),
        ([[["a", "b"]]], "expected int32 values"),
        ([[[1, 5]]], "layer '0': expected indices below 5, found 5"),
    ],
)
def test_run_refuses_wrong_inputs(inputs, cause):
    with pytest.raises(InteropError, match=cause):
        chain((2,), layers.Embedding(5, 3), dtype="int32").run(*inputs)


def test_weights_that_do_not_fit_are_all_named():
    model = chain((4,), *MLP)
    weights = model.state_dict() | {"extra": np.ones(1), "c.bias": np.array([0.1, 0.5])}
    weights["a.weight"] = weights["a.weight"].T
    weights["a.bias"] = weights["a.bias"].astype(np.float64)
    del weights["b.bias"]
    with pytest.raises(InteropError) as caught:
        model.with_weights(weights)
    causes = ["shape [5, 4], found [4, 5]", "no tensor 'b.bias'", "would round", "takes 'extra'"]
    lines = str(caught.value).splitlines()[1:]
    assert all(cause in line for cause, line in zip(causes, lines, strict=True))


def test_channels_last_costs_one_transpose():
    builder, random = Builder(), np.random.default_rng(0)

    def along(name, layer, x):
        return add_along(builder, -1, name, layer, x, random_weights(layer, random))

    x = along("conv", layers.Conv(2, 3, (3, 2)), builder.input("x", ("N", 6, 5, 2)))
    x = builder.add("sum", op("Add"), x, along("bn", layers.BatchNorm(3), x))
    x = along(
        "pool", layers.MaxPool((2, 1), (2, 1)), builder.add("cat", op("Concat", axis=3), x, x)
    )
    x = builder.add("drop", layers.Dropout(), builder.add("flat", op("Flatten"), x))
    model = builder.finish({"y": builder.add("fc", layers.Linear(48, 3), x)})
    simple = without_needless_transposes(model)
    assert [node.layer.kind for node in simple.nodes].count("Transpose") == 1
    assert compare(model, simple).equal
    kinds = [
        "Transpose",
        "Transpose",
        "Flatten",
        "Linear",
        "Tanh",
        "Add",
        "Concat",
        "Softmax",
        "Reshape",
    ]
    for model in (random_model(seed, kinds) for seed in range(100)):
        assert not compare(model, without_needless_transposes(model)).differs


def test_a_description_is_json_and_damage_to_it_is_an_error():
    model = random_model(5)
    described = json.loads(json.dumps(describe(model, "torch")))
    assert_same_model(restore(described, model.state_dict()), model)
    unknown = [each | {"kind": "Novel"} for each in described["layers"]]
    for damage in ({"interop_model": 3}, {"layers": unknown}, {"inputs": [{}]}, {"outputs": []}):
        with pytest.raises(InteropError, match=r"upgrade|damaged"):
            restore(described | damage, model.state_dict())


def test_gap_takes_nan_and_infinity_for_values():
    odd = np.array([np.nan, np.inf, 1000.0])
    assert gap(odd, odd) == (0, True)
    assert gap(odd + 0.05, odd, 0, 1e-4).close and not gap(odd + 0.2, odd, 0, 1e-4).close
    for other in ([0, np.inf, 1000], [np.nan, -np.inf, 1000], [np.nan, 1, 1000]):
        assert gap(np.array(other), odd) == gap(odd, np.array(other)) == (np.inf, False)


def test_the_first_layer_that_diverges_is_found_across_renaming_and_fusion():
    model = chain((4,), *MLP)
    for key in ("a.weight", "b.bias", "c.weight"):
        assert compare(model, nudged(model, key)).layers == (key[0], key[0])
    w = model.state_dict()
    fused = chain(
        (4,), layers.Linear(4, 5), layers.Activation("Tanh"), layers.Linear(5, 2)
    ).with_weights(
        {
            "0.weight": w["a.weight"],
            "0.bias": w["a.bias"],
            "2.weight": w["c.weight"] @ w["b.weight"],
        }
        | {"2.bias": w["c.weight"] @ w["b.bias"] + w["c.bias"]}
    )
    assert compare(model, fused).equal
    assert compare(model, nudged(fused, "2.bias")).layers == ("b", "2")


def test_models_that_give_only_nan_are_not_called_equal():
    model = chain((4,), op("LogSoftmax"), op("Log"))
    with pytest.raises(InteropError, match="would prove nothing"):
        compare(model, model)
