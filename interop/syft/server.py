"""A controller behind a ZeroMQ socket."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from threading import Event, Thread
from typing import NamedTuple

import zmq

from interop.errors import InteropError
from interop.syft.controller import Controller
from interop.syft.limits import Limits
from interop.syft.wire import ADDRESS, ERROR

_Root = str | os.PathLike[str]
_TICK_MS = 50


def serve(
    bind: str = ADDRESS,
    root: _Root = ".",
    limits: Limits | None = None,
    ready: Callable[[str], object] | None = None,
) -> None:
    """Answer clients until interrupted. `ready` is called with the address, once it is bound."""
    with _bound(bind, root, limits) as server:
        if ready:
            ready(server.address)
        server.run()


@contextmanager
def serving(
    bind: str = "tcp://127.0.0.1:*", root: _Root = ".", limits: Limits | None = None
) -> Iterator[str]:
    """Answer clients on a thread while the block runs. It gives the address: `*` is a free port."""
    with _bound(bind, root, limits) as server:
        thread = Thread(target=server.run, name="syft-server")
        thread.start()
        try:
            yield server.address
        finally:
            server.stop.set()
            thread.join()


class _Waiting(NamedTuple):
    envelope: list[bytes]
    message: bytes
    awaited: Future[None]


class _Server:
    def __init__(self, socket: "zmq.Socket[bytes]", controller: Controller) -> None:
        self.address, self.stop = socket.getsockopt_string(zmq.LAST_ENDPOINT), Event()
        self._socket, self._controller = socket, controller
        self._waiting: dict[bytes, _Waiting] = {}

    def run(self) -> None:
        while not self.stop.is_set():
            for identity in [key for key, each in self._waiting.items() if each.awaited.done()]:
                self._answer(*self._waiting.pop(identity)[:2])
            try:
                *envelope, message = self._socket.recv_multipart()
            except zmq.Again:
                continue
            if earlier := self._waiting.pop(envelope[0], None):
                # A client tells replies apart only by their order.
                self._answer(earlier.envelope, earlier.message, may_wait=False)
            if envelope[1:] in ([], [b""]):  # A REQ socket adds the empty frame.
                self._answer(envelope, message)
            else:
                self._send(envelope[:1], f"{ERROR} expected one frame, found {len(envelope)}")

    def _answer(self, envelope: list[bytes], message: bytes, may_wait: bool = True) -> None:
        reply, awaited = self._controller.attempt(message)
        if awaited and may_wait:
            self._waiting[envelope[0]] = _Waiting(envelope, message, awaited)
        else:
            self._send(envelope, reply)

    def _send(self, envelope: list[bytes], reply: str) -> None:
        for frame in envelope:
            self._socket.send(frame, zmq.SNDMORE)
        self._socket.send(reply.encode(errors="backslashreplace"))


@contextmanager
def _bound(bind: str, root: _Root, limits: Limits | None) -> Iterator[_Server]:
    context: zmq.Context[zmq.Socket[bytes]] = zmq.Context.instance()
    with Controller(root, limits) as controller, context.socket(zmq.ROUTER) as socket:
        socket.linger, socket.rcvtimeo, socket.rcvhwm = 0, _TICK_MS, 4
        # Past this ZeroMQ hangs up without a word. Below it, the controller can say what is wrong.
        socket.maxmsgsize = max(4 * controller.limits.message, 1 << 20)
        try:
            socket.bind(bind.replace("://localhost:", "://127.0.0.1:"))  # ZeroMQ binds no names.
        except zmq.ZMQError as error:
            raise InteropError(
                f"cannot bind {bind!r}: {zmq.strerror(error.errno or 0)}; "
                "choose another address with --bind tcp://HOST:PORT"
            ) from error
        yield _Server(socket, controller)
