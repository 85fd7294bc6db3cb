"""Model and training commands. `test_syft.py` runs these again, so they take only `syft`."""

import json

import numpy as np
import onnxruntime
import syft_support
import torch
from syft_support import XOR, X, Y, assert_close, softmax
from torch.optim.adam import adam
from torch.optim.rmsprop import rmsprop

import interop
from interop.syft import Handle

syft = syft_support.syft


def keras(*layers):
    """As PySyft sends it, with `Linear` for `Dense`."""
    entries = [
        {"class_name": "Linear", "config": {"name": f"linear_{position}", **config}}
        for position, config in enumerate(layers)
    ]
    return json.dumps({"class_name": "Sequential", "config": entries})


def test_each_layer(syft):
    x = syft.send_tensor(X)
    for layer, expected in {
        "relu": np.maximum(X, 0),
        "sigmoid": 1 / (1 + np.exp(-X)),
        "tanh": np.tanh(X),
        "softmax 0": softmax(X, 0),
        "logsoftmax -1": np.log(softmax(X, 1)),
    }.items():
        model = syft.model(*layer.split())
        assert syft.call(model, "model_type") == layer.split()[0]
        assert_close(syft.values(model, "forward", x), expected)
    assert_close(syft.forward(syft.model("log"), abs(X)), np.log(abs(X)))
    linear = syft.model("linear", 3, 400, "Xavier")
    [weight] = syft.weights(linear)
    assert_close(np.array([weight.min(), weight.max()]), [-(3**-0.5), 3**-0.5], 0.01)
    assert_close(syft.forward(linear, X), X @ weight)
    syft.refuses(
        r"expected 3 features, found shape \[3, 2\]", linear, "forward", syft.send_tensor(X.T)
    )
    embedding = syft.model("embedding", 5, 2)
    assert_close(syft.forward(embedding, [[4, 0, 1]]), syft.weights(embedding)[0][[[4, 0, 1]]])
    syft.refuses("indices from 0 to 4, found 5", embedding, "forward", syft.send_tensor([1.0, 5]))
    dropped = syft.forward(syft.model("dropout", 0.75), np.ones((50, 40)))
    assert set(dropped.ravel()) == {0, 4}
    assert abs(dropped.mean() - 1) < 0.1


def test_each_loss(syft):
    target, chances = (
        np.float32([[0, 0, 1], [1, 0, 0]]),
        np.float32([[0.5, 0, 0.5], [0.25, 0.75, 0]]),
    )
    with np.errstate(divide="ignore"):
        cases = {
            "mseloss": (X, ((X - target) ** 2).mean()),
            "nllloss": (X, -10.5),
            "crossentropyloss 0": (X, -(target * np.log(softmax(X, 0))).sum()),
            "categorical_crossentropy": (chances, np.log(8)),
        }
    for name, (values, expected) in cases.items():
        loss, prediction = syft.model(*name.split()), syft.variable(values)
        result = syft.floats(loss, "forward", prediction, syft.send_tensor(target))
        assert_close(syft.fetch_tensor(result), expected)
        syft.call(result, "backward")
        assert np.isfinite(syft.values(prediction, "get", "grad")).all()
        syft.refuses("a target of the", loss, "forward", prediction, syft.send_tensor(target[0]))


def test_a_sequential_describes_itself(syft):
    model = syft.sequential("linear 3 4", "relu", "linear 4 2 Xavier True")
    assert syft.call("controller", "num_models") == "4"
    replies = [syft.call(model, each) for each in ("models", "params", "param_count", "activation")]
    assert replies == ["2,3,4,", "1,2,3,", "22", "-1"]
    first, relu, last = json.loads(syft.call(model, "config"))["config"]
    assert relu == {"class_name": "ReLU", "config": {"name": "relu"}}
    assert [first["config"][key] for key in ("input", "output", "bias")] == [3, 4, None]
    assert last["config"]["bias"] == {"data": [0, 0], "strides": [2, 1], "shape": [1, 2], "size": 2}
    assert syft.call(model, "set_id", 5) == ""
    assert syft.call(Handle("model", 5), "model_type") == "sequential"
    assert syft.model("tanh").id == 6
    syft.refuses("another model", Handle("model", 5), "set_id", 2)


def test_running_again_leaves_only_what_a_client_was_told_of(syft):
    relu = syft.model("relu")
    model, x = syft.sequential("linear 3 4", relu, "linear 4 2"), syft.send_tensor(X)
    first = syft.floats(model, "forward", x)
    assert syft.floats(model, "activation") == first
    hidden = syft.floats(relu, "activation")
    syft.forward(model, Y)
    count, used = syft.call("controller", "num_tensors"), syft.controller.memory_used
    syft.forward(model, Y)
    assert (syft.call("controller", "num_tensors"), syft.controller.memory_used) == (count, used)
    weights = syft.weights(model)
    assert_close(syft.fetch_tensor(hidden), np.maximum(X @ weights[0], 0))
    assert_close(syft.fetch_tensor(first), np.maximum(X @ weights[0], 0) @ weights[1])


def test_bad_models_are_refused(syft):
    inner = syft.sequential("tanh", "embedding 2 2")
    outer = syft.sequential("dropout 0.5", inner)
    syft.refuses("cannot contain itself", inner, "add", outer)
    syft.refuses("is a mseloss", inner, "add", syft.model("mseloss"))
    syft.refuses("expected a sequential", syft.model("relu"), "add", inner)
    syft.refuses("indices from 0", outer, "forward", syft.send_tensor(-np.ones(50)))
    syft.refuses("a kind of model", "model", "create", "conv")
    syft.refuses("at least 1", "model", "create", "linear", 0, 2)
    syft.refuses("rate from 0 to 1", "model", "create", "dropout", 1.5)
    syft.call(syft.listed(inner, "params")[0], "view_", 4)
    syft.refuses("reshaped", inner, "forward", syft.send_tensor([0.0]))
    syft.refuses("reshaped", inner, "config")
    for _ in range(10):
        inner = syft.sequential(inner, inner)
    syft.refuses("4,096 layers", inner, "add", Handle("model", inner.id - 1))


def test_optimisers_step_as_pytorchs_do(syft):
    """At a learning rate divided by the batch size, which is 4."""
    usual = {"lr": 0.05, "weight_decay": 0, "maximize": False, "eps": 1e-3}
    for name, settings in (("rmsprop", [0.8, 1e-3, 0]), ("adam", [0.7, 0.9, 1e-3, 0])):
        w, twin, steps = syft.variable(X), torch.tensor(X), [torch.tensor(0.0)]
        optimiser = syft.optimiser(name, [w, w, syft.variable(Y)], 0.2, *settings)
        first, second = [torch.zeros_like(twin)], [torch.zeros_like(twin)]
        for iteration in range(3):
            syft.call(syft.floats(w, "sin"), "backward")
            assert syft.call(optimiser, "step", 4, iteration) == ""
            # The functions, since PyTorch's classes take seconds to import its compiler.
            given = [twin], [twin.cos()], first, second, [], steps
            if name == "adam":
                adam(*given, amsgrad=False, beta1=0.7, beta2=0.9, **usual)
            else:
                rmsprop(*given, alpha=0.8, momentum=0, centered=False, **usual)
        assert_close(syft.fetch_tensor(w), twin.numpy())
        assert syft.call(optimiser, "zero_grad") == ""
        assert not syft.values(w, "get", "grad").any()
    syft.refuses("lr, momentum, decay", "Optimizer", "create", "sgd", w, hyperParams=["0.1"])
    syft.refuses("momentum from 0", "Optimizer", "create", "sgd", w, hyperParams=[0.1, 1, 0])
    syft.refuses("at least 1", optimiser, "step", 0, 0)


def test_momentum_and_decay_are_unitys(syft):
    w = syft.variable([0])
    optimiser = syft.optimiser("sgd", [w], 1, 0.75, 0.5)
    syft.call(syft.floats(w, "neg"), "backward")
    for iteration in (2, 0):
        syft.call(optimiser, "step", 1, iteration)
    assert_close(syft.fetch_tensor(w), 0.25 + 0.5 * (0.75 * 0.25 + 0.25))


def test_fit_equals_stepping_by_hand(syft):
    model, loss = syft.sequential("linear 3 5", "tanh", "linear 5 1"), syft.model("mseloss")
    twin = syft.send_model(syft.fetch_model(model))
    fitted, stepped = (
        syft.optimiser("sgd", syft.listed(each, "params"), 0.5, 0.5, 0.1) for each in (model, twin)
    )
    x, y = map(syft.send_tensor, XOR)
    syft.refuses("prepare_to_fit first", model, "fit", 0, 1, 1)
    syft.refuses("batch size from 1 to the 4", model, "prepare_to_fit", x, y, loss, fitted, 5)
    syft.refuses("a target of", model, "prepare_to_fit", x, x, loss, fitted, 2)
    assert syft.call(model, "prepare_to_fit", x, y, loss, fitted, 2) == "2"
    syft.refuses("within 0 to 2", model, "fit", 0, 3, 1)
    syft.refuses("over the limit", model, "fit", 0, 2, 10**6)
    losses = []
    for iteration in (1, 2):
        for inputs, targets in zip(
            *(syft.listed(t, "batchify", 0, 2) for t in (x, y)), strict=True
        ):
            result = syft.floats(loss, "forward", syft.floats(twin, "forward", inputs), targets)
            assert syft.call(twin, "zero_grad") == ""
            syft.call(result, "backward")
            syft.call(stepped, "step", 2, iteration)
            losses.append(syft.fetch_tensor(result) / 2)
    assert_close(np.float32([syft.call(model, "fit", 0, 2, 2)]), np.mean(losses))
    for ours, theirs in zip(syft.weights(model), syft.weights(twin), strict=True):
        assert_close(ours, theirs)


def test_a_fit_that_fails_halfway_changes_nothing(syft):
    model = syft.sequential("embedding 3 1", "dropout 0.1")
    optimiser = syft.optimiser("adam", syft.listed(model, "params"), 0.1, 0.9, 0.99, 1e-6, 0)
    x, y = syft.send_tensor([0.0, 1, 2, 3]), syft.send_tensor(XOR[1])
    syft.call(model, "prepare_to_fit", x, y, syft.model("mseloss"), optimiser, 1)
    syft.refuses("found 3", model, "fit", 0, 4, 1)


def test_evaluate_drops_nothing(syft):
    model = syft.sequential("linear 3 1", "dropout 0.9")
    loss, predictions = syft.listed(
        model, "evaluate", *map(syft.send_tensor, XOR), syft.model("mseloss"), 3
    )
    expected = XOR[0] @ syft.weights(model)[0]
    assert_close(syft.fetch_tensor(predictions), expected)
    assert_close(syft.fetch_tensor(loss), ((expected - XOR[1])[:3] ** 2).mean() / 3)


def test_an_agent_and_a_policy_learn_the_rewarded_action(syft):
    for kind, *name in (("agent",), ("model", "policy")):
        model = syft.sequential("linear 1 3", "softmax 1")
        optimiser = syft.optimiser("sgd", syft.listed(model, "params"), 5, 0, 0)
        agent = Handle(kind, int(syft.call(kind, "create", *name, model, optimiser)))
        states = syft.send_tensor(np.ones((64, 1)))
        assert syft.call(agent, "get_history") == ""
        syft.refuses("no action yet", agent, "hook_reward", states)
        for _ in range(5):
            actions = syft.fetch_tensor(syft.ints(agent, "sample", states))
            reward = syft.send_tensor(np.float32(actions == 2))
            assert syft.call(agent, "hook_reward", reward) == str(agent.id)
            syft.call(agent, "sample", states)
            (chances, rewarded), (_, none) = json.loads(syft.call(agent, "get_history") + "]")
            assert (rewarded, none) == (reward.id, -1)
            expected = syft.forward(model, [[1]])[0, actions]
            assert_close(syft.fetch_tensor(Handle("FloatTensor", chances)), expected)
            assert syft.call(agent, "learn") == str(agent.id)
        assert syft.forward(model, [[1]])[0, 2] > 0.9
        syft.refuses("at least 2 rewards", agent, "learn")
    assert syft.call(Handle("agent", 1), "deploy") == "1234"
    assert syft.call(Handle("agent", 1234), "get_history") == ""


def test_grid_trains_a_copy_for_each_configuration(syft):
    model, (x, y) = syft.sequential("linear 3 1"), map(syft.send_tensor, XOR)
    [start] = syft.weights(model)
    good = {"model": model.id, "lr": 0.5, "criterion": "mseloss", "iters": 3}
    configurations = [good, good | {"criterion": "nll_loss", "iters": 1}]
    for cause, bad in (
        ("criterion", {"criterion": "x"}),
        ("iters", {"iters": 10**7}),
        ("lr", {"lr": None}),
    ):
        syft.refuses(f"1: .*{cause}", "Grid", "learn", x, y, configurations=[good, good | bad])
    name = syft.call("Grid", "learn", x, y, configurations=configurations)
    reply = syft.call("Grid", "getResults", experimentId=name)
    assert syft.call("Grid", "getResults", experimentId=name) == reply
    assert syft.call("Grid", "checkStatus", experimentId=name) == "Complete"
    first, second = (syft.weights(Handle("model", id))[0] for id in json.loads(reply))
    expected = start
    for _ in range(3):
        expected = expected - 0.5 / 4 * XOR[0].T @ (XOR[0] @ expected - XOR[1]) / 2
    assert_close(first, expected)
    assert_close(second, start + 0.5 / 4 * XOR[0].T @ XOR[1])
    assert np.array_equal(syft.weights(model)[0], start)
    syft.refuses("no experiment 'other'", "Grid", "checkStatus", experimentId="other")
    failing = [good | {"model": syft.sequential("embedding 1 1").id}]
    name = syft.call("Grid", "learn", syft.send_tensor([0.0, 0, 0, 7]), y, configurations=failing)
    assert "found 7" in syft.controller.handle(
        {"objectType": "Grid", "functionCall": "getResults", "experimentId": name}
    )


def test_keras_json_gives_each_layer_the_width_of_the_one_before(syft):
    text = keras(
        {"batch_input_shape": [None, 3], "units": 5, "activation": "relu", "use_bias": False},
        {"units": 2, "activation": "softmax", "use_bias": True},
    )
    model = Handle("model", int(syft.call("controller", "model_from_json", text)))
    assert model.id == 1
    layers = [syft.call(each, "model_type") for each in syft.listed(model, "models", kind="model")]
    assert layers == ["linear", "relu", "linear", "softmax"]
    first, second, bias = syft.weights(model)
    assert (first.shape, second.shape, bias.shape) == ((3, 5), (5, 2), (1, 2))
    expected = softmax(np.maximum(X @ first, 0) @ second, 1)
    assert_close(syft.forward(model, X), expected)
    again = syft.call("controller", "model_from_json", syft.call(model, "config"))
    assert_close(syft.forward(Handle("model", int(again)), X), expected)
    syft.refuses("JSON", "controller", "model_from_json", text[:-1])
    syft.refuses("gelu", "controller", "model_from_json", text.replace("relu", "gelu"))


def test_onnxruntime_and_from_proto_agree_with_forward(syft):
    for position, (layers, inputs, ir_version) in enumerate(
        [
            (("linear 3 4", "relu", "dropout 0", "linear 4 2", "softmax -1"), X, 3),
            (("linear 3 4", "tanh", "linear 4 2", "sigmoid", "log", "logsoftmax 1"), X, 9),
            (("embedding 4 3", "linear 3 2", "softmax 1"), np.float32([[3, 0], [1, 2]]), 9),
        ]
    ):
        model, x, name = syft.sequential(*layers), syft.send_tensor(inputs[:1]), f"{position}.onnx"
        expected, path = syft.forward(model, inputs), syft.root / name
        assert syft.call("controller", "to_proto", model, x, name, "file") == str(path)
        [found] = onnxruntime.InferenceSession(path).run(None, {"input": inputs})
        assert_close(found, expected)
        loaded = Handle("model", int(syft.call("controller", "from_proto", name)))
        assert_close(syft.forward(loaded, inputs), expected)
        text = syft.call("controller", "to_proto", model, x, "", "json")
        assert json.loads(text)["irVersion"] == str(ir_version)
        path.with_suffix(".json").write_text(text)
        assert_close(interop.read_model(path.with_suffix(".json")).run(inputs)[0], expected)
    path.write_bytes(path.read_bytes()[:50])
    syft.refuses("damaged", "controller", "from_proto", name)
    syft.refuses("a form", "controller", "to_proto", model, x, name, "yaml")
