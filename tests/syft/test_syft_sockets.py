"""The client, the server and the command, over sockets that each test binds for itself."""

import json
import os
import signal
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
import typer
import zmq
from model_support import op
from syft_support import XOR, X, assert_close

from interop import InteropError
from interop.cli.syft import serve_syft
from interop.models import layers
from interop.models.builder import Builder
from interop.syft import Client, Controller, ControllerError, Handle, Limits, NoReplyError, serving

COUNT = b'{"objectType": "controller", "functionCall": "num_tensors"}'


@pytest.fixture
def address(tmp_path):
    with serving(root=tmp_path) as bound:
        yield bound


@pytest.fixture
def client(address):
    with Client(address) as connected:
        yield connected


@contextmanager
def opened(kind):
    with zmq.Context.instance().socket(kind) as socket:
        socket.linger, socket.rcvtimeo = 0, 20_000
        yield socket


@contextmanager
def scripted(script, timeout=20):
    """A client of a peer whose part `script` plays, given its socket."""
    with opened(zmq.ROUTER) as socket, ThreadPoolExecutor(1) as pool:
        socket.bind(address := f"inproc://{uuid.uuid4()}")
        playing = pool.submit(script, socket)
        with Client(address, timeout) as client:
            yield client
        playing.result()


def replying(*replies):
    def script(socket):
        for reply in replies:
            socket.send_multipart([socket.recv_multipart()[0], reply.encode()])

    return scripted(script)


def chain(shape, *kinds):
    builder, random = Builder(), np.random.default_rng(0)
    value = builder.input("x", ("N", *shape))
    for layer in kinds:
        shapes = layer.weight_shapes()
        weights = {key: random.standard_normal(shapes[key], np.float32) for key in shapes}
        for each in weights.values():
            each.flat[1] = -0.0
        value = builder.add("", layer, value, weights=weights)
    return builder.finish({"y": value})


def test_tensors_come_back_bit_for_bit(client):
    bits = np.random.default_rng(0).integers(0, 2**32, 3000, np.uint32).view(np.float32)
    twice_rounded = np.uint32([0x15AE43FD]).view(np.float32)  # 7.038531e-26, by way of a double.
    for values in (
        bits[np.isfinite(bits)],
        np.float32([-0.0, 1e-45, 3.4028235e38, *twice_rounded]),
        np.asfortranarray(X),
        np.int32([[2**24, -(2**24)]]),
        np.zeros((2, 0), np.float32),
    ):
        found = client.fetch_tensor(client.send_tensor(values))
        assert (found.dtype, found.shape) == (values.dtype, values.shape)
        assert found.tobytes() == values.tobytes()
    for cause, values in {
        "0.1, which float32": [0.1],
        "would round": [2**24 + 1],
        "NaN": [np.nan],
        "rank 0": 1,
        "expected numbers": ["a"],
    }.items():
        with pytest.raises(InteropError, match=cause):
            client.send_tensor(values)


def test_models_come_back_bit_for_bit(client):
    dense = (
        layers.Linear(3, 4),
        layers.Activation("Tanh"),
        layers.Dropout(0.0),
        layers.Linear(4, 2, False),
    )
    for model, inputs, shape in (
        (chain((3,), *dense, op("LogSoftmax", axis=1)), X, None),
        (chain((2,), layers.Embedding(5, 3), *dense, op("Softmax", axis=2)), [[4.0, 0.0]], [2]),
    ):
        sent = client.send_model(model)
        assert_close(client.forward(sent, inputs), model.run(inputs)[0])
        for ours, theirs in zip(model.nodes, client.fetch_model(sent, shape).nodes, strict=True):
            assert ours.layer == theirs.layer
            assert all(w.tobytes() == theirs.weights[k].tobytes() for k, w in ours.weights.items())
    with pytest.raises(InteropError, match="give input_shape"):
        client.fetch_model(sent)
    count = client.call("controller", "num_models")
    with pytest.raises(InteropError, match=r"(?s)Flatten.*BatchNorm"):
        client.send_model(chain((2, 2), op("Flatten"), layers.BatchNorm(4)))
    assert client.call("controller", "num_models") == count


def test_the_client_reads_unitys_config(samples):
    with replying((samples / "syft/mlp_softmax.config.json").read_text()) as client:
        model = client.fetch_model(Handle("model", 1))
    io = json.loads((samples / "syft/mlp_softmax.io.json").read_text())
    assert_close(model.run(io["input"])[0], io["output"])


def test_every_kind_of_error_reply_is_raised():
    replies = (
        "Unity Error: System.NullReferenceException",
        "FloatTensor.processMessage: Command not found:x",
        "IntTensor.processMessage: Command not found:x",
        "Model.processMessage not Implemented:x",
        "Policy.processMessage not Implemented:x",
        "param not found or not configured with a getter",
        "setter not recognized",
    )
    with replying(*replies) as client:
        for reply in replies:
            with pytest.raises(ControllerError, match=reply[-20:]):
                client.call("model", "x")


def test_replies_that_cannot_be_used_are_errors():
    expanded = '{"dims": ["2", "2"], "dataType": "FLOAT", "floatData": [1, 2]}'
    nameless = (
        '{"class_name": "Sequential", "config": [{"class_name": "LogSoftmax", "config": {}}]}'
    )
    with replying("<html>", expanded, nameless, "1", "4,") as client:
        with pytest.raises(InteropError, match="not Syft's"):
            client.send_tensor(X)
        with pytest.raises(InteropError, match=r"2 values for the shape \[2, 2\]"):
            client.fetch_tensor(Handle("FloatTensor", 1))
        with pytest.raises(InteropError, match="does not tell the dim"):
            client.fetch_model(Handle("model", 1))
        with pytest.raises(InteropError, match="no bias"):
            client.send_model(chain((3,), layers.Linear(3, 2)))


def test_a_late_reply_is_not_taken_for_the_next():
    def script(socket):
        first, second = (socket.recv_multipart()[0] for _ in range(2))
        socket.send_multipart([first, b"late"])
        socket.send_multipart([second, b"right"])

    with scripted(script, timeout=0.05) as client:
        with pytest.raises(NoReplyError, match=r"in 0\.05 s"):
            client.call("controller", "first")
        client._peer._socket.rcvtimeo = 20_000
        assert client.call("controller", "second") == "right"
    with pytest.raises(InteropError, match="closed"):
        client.call("controller", "third")


def test_two_clients_at_once(address, client):
    def work(own, start):
        total = own.send_tensor([start])
        for step in range(1, 101):
            own.call(total, "add_scalar_", 1)
            assert own.call(total, "to_numpy") == str(start + step)
        return total

    with Client(address) as other, ThreadPoolExecutor(3) as pool:
        totals = list(pool.map(work, (client, other, other), (0, 1000, 2000)))
    assert [client.fetch_tensor(each)[0] for each in totals] == [100, 1100, 2100]


def test_others_are_answered_while_one_waits_for_grid(address, client):
    model = client.send_model(chain((3,), layers.Linear(3, 2), layers.Linear(2, 1, False)))
    x, y = map(client.send_tensor, XOR)
    short, endless = (
        client.call("Grid", "learn", x, y, configurations=[configuration | {"iters": count}])
        for configuration in [{"model": model.id, "lr": 0.01, "criterion": "mseloss"}]
        for count in (30, 10**6)
    )
    assert len(json.loads(client.call("Grid", "getResults", experimentId=short))) == 1
    with opened(zmq.DEALER) as waiter:
        waiter.connect(address)
        waiter.send_json(
            {"objectType": "Grid", "functionCall": "getResults", "experimentId": endless}
        )
        assert not waiter.poll(50)
        status = client.call("Grid", "checkStatus", experimentId=endless)
        assert status == "In progress (0/1 models are done)"
        waiter.send(COUNT)
        assert b"still training" in waiter.recv()
        assert waiter.recv().isdigit()


def test_odd_frames_get_replies(tmp_path):
    with (
        serving("tcp://localhost:*", tmp_path, Limits(message=200)) as address,
        opened(zmq.DEALER) as dealer,
        opened(zmq.REQ) as requester,
    ):
        dealer.connect(address)
        lone = '{"objectType": "controller", "functionCall": "from_proto", "tensorIndexParams": '
        for frames in ([b" " * 201], [b"\xff"], [b"a", COUNT], [lone.encode() + b'["\\udc80"]}']):
            dealer.send_multipart(frames)
            assert dealer.recv_string().startswith("Unity Error:")
        requester.connect(address)
        requester.send(COUNT)
        assert requester.recv() == b"0"


def test_bad_settings_are_explained(address, tmp_path):
    with pytest.raises(InteropError, match="already in use"):
        serve_syft(address, tmp_path)
    with pytest.raises(InteropError, match="no such folder"):
        Controller(tmp_path / "absent")
    with pytest.raises(InteropError, match="an address looks like"):
        Client("nowhere")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_command_serves_until_it_is_interrupted(tmp_path, monkeypatch, capsys, stop):
    def use(address):
        try:
            with Client(address) as client:
                client.call(client.send_tensor(X), "save", "x.tensor")
                with pytest.raises(ControllerError, match="limit of 1,048,576"):
                    client.call("controller", "ones", 1024, 1024)
        finally:
            os.kill(os.getpid(), stop)

    app, address = typer.Typer(), f"inproc://{uuid.uuid4()}"
    app.command()(serve_syft)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with ThreadPoolExecutor(1) as pool:
        using = pool.submit(use, address)
        app(
            ["--bind", address, "--root", str(tmp_path), "--max-tensor", "1"], standalone_mode=False
        )
    signal.signal(signal.SIGINT, before)
    using.result()
    assert capsys.readouterr() == (
        f"Serving Syft at {address}, with files under {tmp_path}\n",
        "Stopped.\n",
    )
    assert (tmp_path / "x.tensor").is_file()


def test_the_client_does_without_pytorch():
    program = "import sys; from interop.syft import Client; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
