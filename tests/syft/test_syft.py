"""The controller as a whole: its tables, limits and refusals, and Unity's recorded replies."""

import json
import random
import tracemalloc

import numpy as np
import pytest
import syft_support
import test_syft_models
import test_syft_tensors
from syft_support import XOR, Session, X, assert_close

from interop.syft import Controller, Handle, Limits
from interop.syft.commands import COMMANDS
from interop.syft.commands.access import GETTERS
from interop.syft.commands.models import MAKERS
from interop.syft.optimisers import RULES

syft = syft_support.syft


def test_the_tests_exercise_every_command(tmp_path_factory):
    succeeded = set()
    for name, test in (vars(test_syft_tensors) | vars(test_syft_models)).items():
        if name.startswith("test_"):
            with Session(tmp_path_factory.mktemp("root")) as session:
                test(session)
            succeeded |= session.controller.succeeded
    commands = {(kind, name) for kind, table in COMMANDS.items() for name in table}
    commands |= {("FloatTensor", "get", name) for name in GETTERS}
    commands |= {("model", "create", name) for name in MAKERS}
    commands |= {("Optimizer", "create", name) for name in RULES}
    assert commands - succeeded == set()


def test_the_recorded_exchange_replays(samples, tmp_path):
    lines = (samples / "syft/client_exchange.jsonl").read_text().splitlines()
    exchange = [(each["request"], each["reply"]) for each in map(json.loads, lines)]
    weights = {
        request["objectIndex"]: np.float32(reply.split())
        for request, reply in exchange
        if request["functionCall"] == "to_numpy" and request["objectIndex"] in (2, 3)
    }
    for with_unitys_weights in (False, True):
        controller, differing = Controller(tmp_path), []
        for request, recorded in exchange:
            if with_unitys_weights and request["functionCall"] == "forward":
                for id, values in weights.items():
                    controller._state.floats[id].array.ravel()[:] = values
            if (reply := controller.handle(request)) != recorded:
                differing.append((request["functionCall"], request["objectIndex"], reply, recorded))
        assert ("params", 5, "2,3,", "2,3,2,3,") in differing
        rest = [each for each in differing if each[0] != "params" or each[1] != 5]
        if not with_unitys_weights:
            assert [each[:2] for each in rest] == [("to_numpy", id) for id in (7, 2, 3)]
            continue
        for function, id, reply, recorded in rest:
            assert (function, id) == ("to_numpy", 7)
            assert_close(np.float32(reply.split()), np.float32(recorded.split()), 1e-7)


def test_unitys_own_files_load(samples, syft):
    for name in ("y.tensor", "mlp_softmax.onnx"):
        (syft.root / name).write_bytes((samples / "syft" / name).read_bytes())
    loaded = syft.values("controller", "load_floattensor", "y.tensor")
    assert np.array_equal(loaded, np.arange(13, 25).reshape(3, 4))
    config = (samples / "syft/mlp_softmax.config.json").read_text()
    model = Handle("model", int(syft.call("controller", "model_from_json", config)))
    assert json.loads(syft.call(model, "config")) == json.loads(
        config.replace('"use_bias":true', '"use_bias":false')
    )
    io = json.loads((samples / "syft/mlp_softmax.io.json").read_text())
    model = Handle("model", int(syft.call("controller", "from_proto", "mlp_softmax.onnx")))
    assert_close(syft.forward(model, io["input"]), io["output"])


def test_messages_as_pysyft_and_editors_write_them(syft):
    syft.send_tensor(X)
    message = {"objectType": "FloatTensor", "functionCall": "sum", "objectIndex": 1}
    for parameters in ([0, True], ["0", "True"], [" 0", "true"]):
        for encoding in ("utf-8", "utf-8-sig"):
            text = json.dumps(message | {"tensorIndexParams": parameters}, indent=1) + "\r\n"
            reply = Controller.handle(syft.controller, text.encode(encoding))
            assert syft.call(Handle("FloatTensor", int(reply)), "to_numpy") == "8 -2.125 1.25"
    message = {"objectType": "controller", "functionCall": "num_tensors", "objectIndex": "-1"}
    assert syft.request(message) == "7"


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (b"", "not JSON"),
        (b'{"objectType": "controller"', "not JSON"),
        (b"\xff\xfe\xfd", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b"[1]", "expected a JSON object"),
        (b"{}", "expected an objectType"),
        (b'{"objectType": [], "functionCall": {}}', "expected an objectType"),
        (b'{"objectType": "model", "functionCall": "froward"}', "the nearest is 'forward'"),
        (b'{"objectType": "model", "functionCall": "add", "objectIndex": 1.5}', "an id as"),
        (b'{"objectType": "agent", "functionCall": "create", "tensorIndexParams": 1}', "a list"),
    ],
    ids=range(10),
)
def test_malformed_messages(syft, message, cause):
    reply = syft.controller.handle(message)
    assert reply.startswith("Unity Error: ")
    assert cause in reply
    assert syft.send_tensor(X).id == 1


def test_unknown_ids_and_contradictions(syft):
    x = syft.send_tensor(X)
    for kind, function in (
        ("FloatTensor", "neg"),
        ("IntTensor", "delete"),
        ("model", "params"),
        ("agent", "get_history"),
        ("Optimizer", "zero_grad"),
    ):
        syft.refuses(f"there is no {kind} with the id 9", Handle(kind, 9), function)
    syft.refuses("no FloatTensor with the id 9", x, "add_elem_", 9)
    syft.refuses("as parameter 1, found none", x, "add_scalar")
    syft.refuses("a number for the scalar, found '1,5'", x, "add_scalar", "1,5")
    syft.refuses("a property", x, "get", "colour")
    for kind in ("FloatTensor", "IntTensor"):
        syft.refuses("has 6 values, its data 5", kind, "create", data=[1] * 5, shape=[2, 3])
        syft.refuses("has 2 values, its data 5", kind, "create", data=[1] * 5, shape=[2])
        syft.refuses("1 to 16 sizes", kind, "create", data=[1], shape=[])
        syft.refuses("flat list of numbers", kind, "create", data=[[1]], shape=[1])
        syft.refuses("flat list of numbers", kind, "create", data=[True], shape=[1])
        syft.refuses("cannot hold", kind, "create", data=[0, np.nan, 1e39], shape=[3])


def test_files_stay_under_the_root(syft):
    outside, x, model = (
        syft.root.parent / "root-beside",
        syft.send_tensor(X),
        syft.sequential("relu"),
    )
    outside.mkdir()
    syft.call(x, "save", "x")
    (syft.root / "x").rename(outside / "x")
    before = (outside / "x").read_bytes()
    links = {"folder": outside, "file": outside / "x", "dangling": outside / "new", "loop": "loop"}
    for name, target in links.items():
        (syft.root / name).symlink_to(target)
    names = "../root-beside/x", outside / "x", "folder/x", "file", "dangling", "loop/../folder/x"
    for name in names:
        syft.refuses("outside the", syft.send_tensor(-X), "save", name)
        syft.refuses("outside the", "controller", "to_proto", model, x, name, "file")
        syft.refuses("outside the", "controller", "load_floattensor", name)
        syft.refuses("outside the", "controller", "from_proto", name)
    syft.refuses("it is a folder", x, "save", ".")
    syft.refuses("a file name", x, "save", "")
    assert [path.read_bytes() for path in outside.iterdir()] == [before]
    assert {path.name for path in syft.root.iterdir()} == set(links)


def test_sizes_are_refused_before_anything_is_computed(tmp_path):
    """Most would take 256 GiB, so one that is computed first fails in another way."""
    syft, n = Session(tmp_path), 1 << 18
    column, row = syft.floats("controller", "ones", n, 1), syft.floats("controller", "ones", 1, n)
    wide, indices = syft.model("linear", 1, n), syft.ints(syft.send_tensor([0]), "expand", n)
    for command in (
        (column, "add_elem", row),
        (column, "mm", row),
        (column, "expand", n, n),
        (row, "index_select", indices, 0),
        ("controller", "concatenate", 0, *[row] * 300),
        ("controller", "zeros", n, n),
        ("controller", "randn", 0, n, n),
        ("model", "create", "linear", n, n),
        ("model", "create", "embedding", n, n),
        (wide, "forward", column),
        (syft.model("embedding", 2, n), "forward", column),
        (wide, "evaluate", column, column, syft.model("mseloss"), n),
    ):
        syft.refuses("over the limit of 268,435,456 bytes", *command)


def test_keras_json_is_measured_before_its_weights_are_drawn(syft):
    def text(units):
        return test_syft_models.keras({"batch_input_shape": [None, units], "units": units})

    syft.call("controller", "model_from_json", text(2))
    tracemalloc.start()
    syft.refuses("over the limit", "controller", "model_from_json", text(20_000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6


def test_memory_counts_what_a_gradient_keeps_alive(tmp_path):
    syft = Session(tmp_path, Limits(message=1000, memory=450_000))
    syft.refuses("limit of 1,000", "FloatTensor", "create", data=[0] * 500, shape=[500])
    start = x = syft.floats("controller", "ones", 25_000)
    syft.refuses("memory limit", x, "split_by_size", 1)
    syft.call(x, "set", "autograd", 1)
    for _ in range(3):
        x, old = syft.floats(x, "tanh"), x
        syft.delete(old)
    assert syft.call("controller", "num_tensors") == "1"
    syft.refuses("memory limit of 450,000", x, "tanh")
    syft.refuses("memory limit", x, "backward")
    syft.refuses("no FloatTensor", start, "neg")
    syft.delete(x)
    assert syft.controller.memory_used == 0


def test_a_long_history_needs_no_recursion(syft):
    start = syft.variable([1])
    x = syft.floats(start, "copy")
    for _ in range(1100):
        syft.call(x, "add_elem_", start)
    syft.call(x, "backward")
    assert syft.values(start, "get", "grad") == 1101


@pytest.mark.filterwarnings("ignore:.*degrees of freedom")
def test_any_parameters_give_a_reply_or_change_nothing(syft):
    draw = random.Random(0)
    x, y = syft.variable(XOR[0]), syft.send_tensor(XOR[1])
    model = syft.sequential("linear 3 1", "dropout 0.5", "softmax 1")
    optimiser = syft.optimiser("sgd", syft.listed(model, "params"), 0.1, 0, 0)
    syft.call(model, "prepare_to_fit", x, y, syft.model("mseloss"), optimiser, 2)
    syft.call("agent", "create", model, optimiser)
    syft.send_tensor([0, 1])
    pool = [*range(-1, 4)] * 4 + [5, 2**62, 0.5, True, None, "", "NaN", "linear", "grad", [1]]
    commands = [(kind, name) for kind in COMMANDS for name in COMMANDS[kind] if name != "delete"]
    for kind, name in draw.choices(commands, k=400):
        message = {"objectType": kind, "functionCall": name, "objectIndex": draw.randint(1, 2)}
        message["tensorIndexParams"] = draw.choices(pool, k=draw.randint(0, 4))
        before = syft.snapshot()
        reply = Controller.handle(syft.controller, message)
        assert "a fault in the controller" not in reply, message
        assert not reply.startswith("Unity Error:") or syft.snapshot() == before, message
