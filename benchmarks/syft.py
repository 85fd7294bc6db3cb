"""Round trips to a Syft controller in another process, beside a bare ZeroMQ echo."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import zmq

from benchmarks.measure import Job, Report, interop_command, rates
from interop.syft import Client

_TRIPS = 200
_ECHO = """
import zmq
socket = zmq.Context().socket(zmq.ROUTER)
socket.bind("tcp://127.0.0.1:*")
print(socket.getsockopt_string(zmq.LAST_ENDPOINT), flush=True)
while True:
    socket.send_multipart(socket.recv_multipart())
"""


def run(report: Report, samples: Path, scratch: Path) -> None:
    command = interop_command("serve-syft", "--bind", "tcp://127.0.0.1:*", "--root", scratch)
    with ExitStack() as stack:
        echo = stack.enter_context(_started([sys.executable, "-c", _ECHO]))
        address = stack.enter_context(_started(command))
        client = stack.enter_context(Client(address))
        small = client.send_tensor(np.arange(6, dtype=np.float32).reshape(2, 3) / 7)
        subject = {"objectType": small.kind, "objectIndex": small.id}
        messages = {
            "get shape": subject | {"functionCall": "get", "tensorIndexParams": ["shape"]},
            "to_numpy": subject | {"functionCall": "to_numpy"},
            "add_elem": subject | {"functionCall": "add_elem", "tensorIndexParams": [small.id]},
            "create": subject | {"functionCall": "create", "data": [0.5] * 6, "shape": [2, 3]},
        }
        jobs = {"echo": stack.enter_context(_trips(echo, messages["get shape"]))}
        jobs |= {name: stack.enter_context(_trips(address, m)) for name, m in messages.items()}
        found = rates(jobs, rounds=25)
        report.section("Syft: a round trip on loopback, on a tensor of 6 values")
        for name, rate in found.items():
            report.figure(name, f"{1e6 / rate:,.0f} µs")
        for name in messages:
            ratio = found["echo"] / found[name]
            report.target(f"{name}, against the echo", f"{ratio:.2f}x", "at most 3x", ratio <= 3)
        _large(report, client)


def _large(report: Report, client: Client) -> None:
    values = np.random.default_rng(0).standard_normal((1000, 1000), np.float32)
    held = client.send_tensor(values)

    def send() -> int:
        client.delete(client.send_tensor(values))
        return values.size

    report.section("Syft: a tensor of a million values, through `Client`")
    jobs: dict[str, Job] = {"send": send, "fetch": lambda: client.fetch_tensor(held).size}
    for name, rate in rates(jobs, rounds=3).items():
        report.figure(name, f"{rate:,.0f} values/s")


@contextmanager
def _started(command: list[str]) -> Iterator[str]:
    """A server, by the address that it prints."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            [address] = (word for word in process.stdout.readline().split() if "://" in word)
            yield address.rstrip(",")
        finally:
            process.terminate()


@contextmanager
def _trips(address: str, message: object) -> Iterator[Job]:
    context: zmq.Context[zmq.Socket[bytes]] = zmq.Context.instance()
    with context.socket(zmq.DEALER) as socket:
        socket.linger, socket.rcvtimeo = 0, 30_000
        socket.connect(address)
        yield partial(_repeat, socket, json.dumps(message).encode())


def _repeat(socket: "zmq.Socket[bytes]", message: bytes) -> int:
    for _ in range(_TRIPS):
        socket.send(message)
        reply = socket.recv()
    assert not reply.startswith(b"Unity Error:"), reply
    return _TRIPS
