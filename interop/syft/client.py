"""A client for any Syft controller."""

import json
import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from threading import Lock
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import zmq
from numpy.typing import ArrayLike

from interop.errors import InteropError, attributed_to
from interop.formats.syft.tensors import to_message
from interop.models import layers
from interop.models.graph import Model
from interop.models.refusals import require
from interop.models.values import Array
from interop.syft import chains
from interop.syft.wire import ADDRESS, ERROR, FLOAT, from_tensor_proto, unlisted
from interop.tensors.cast import converted

if TYPE_CHECKING:
    from interop.syft.controller import Controller

_UNMARKED_ERRORS = (
    "FloatTensor.processMessage: Command not found:",
    "IntTensor.processMessage: Command not found:",
    "Model.processMessage not Implemented:",
    "Policy.processMessage not Implemented:",
    "param not found or not configured with a getter",
    "setter not recognized",
)


class ControllerError(InteropError):
    """The controller refused a command."""


class NoReplyError(InteropError, TimeoutError):
    """No reply came in time. The controller may yet carry the command out."""


class Handle(NamedTuple):
    """Something that a controller holds."""

    kind: str
    """Its `objectType`, such as `FloatTensor` or `model`."""
    id: int


class Client:
    """Talks to the controller at a ZeroMQ address, or to a `Controller` in this process.

    `timeout` is the seconds to wait for each reply. Threads may share a client.
    """

    def __init__(self, to: "str | Controller" = ADDRESS, timeout: float = 30) -> None:
        self._peer = _Connection(to, timeout) if isinstance(to, str) else to

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if isinstance(self._peer, _Connection):
            self._peer.close()

    def request(self, message: Mapping[str, Any]) -> str:
        """The reply to any message, unless it is an error."""
        reply = self._peer.handle(json.dumps(message, default=_plain).encode())
        if reply.startswith((ERROR, *_UNMARKED_ERRORS)):
            raise ControllerError(reply.removeprefix(ERROR).strip())
        return reply

    def call(self, target: Handle | str, function: str, *parameters: Any, **fields: Any) -> str:
        """Run a command on a handle, or on an `objectType`. `fields` go into the message."""
        kind, index = (target, 0) if isinstance(target, str) else target
        texts = [str(each.id if isinstance(each, Handle) else each) for each in parameters]
        command = {"objectType": kind, "objectIndex": index, "functionCall": function}
        return self.request(command | {"tensorIndexParams": texts} | fields)

    def send_tensor(self, values: ArrayLike) -> Handle:
        """Integers become an IntTensor and floats a FloatTensor, if no value changes."""
        array = np.asarray(values)
        with attributed_to("Syft holds int32 and float32"):
            require(np.can_cast(array.dtype, np.float64), f"expected numbers, found {array.dtype}")
            array = converted(array, np.dtype("int32" if array.dtype.kind in "biu" else "float32"))
        message = to_message(array)
        with _understanding():
            return Handle(message["objectType"], int(self.request(message)))

    def fetch_tensor(self, tensor: Handle) -> Array:
        with _understanding():
            return from_tensor_proto(self.call(tensor, "to_numpy_by_proto"))

    def delete(self, tensor: Handle) -> None:
        self.call(tensor, "delete")

    def send_model(self, model: Model) -> Handle:
        """Build a Sequential with the layers and weights of `model`, which must be a chain."""
        with _understanding():
            made = [self._send_layer(link) for link in chains.from_model(model)]
            sequential = Handle("model", int(self.call("model", "create", "sequential")))
        for layer in made:
            self.call(sequential, "add", layer)
        return sequential

    def fetch_model(self, model: Handle, input_shape: Sequence[int] | None = None) -> Model:
        """A Sequential. `input_shape` is one example's; by default, the first Linear's width."""
        with _understanding():
            links = chains.from_config(self.call(model, "config"))
        return chains.to_model(links, None if input_shape is None else tuple(input_shape))

    def forward(self, model: Handle, inputs: ArrayLike) -> Array:
        """Run a model on a batch, which is rounded to float32."""
        with self._lent(self.send_tensor(np.asarray(inputs, np.float32))) as sent, _understanding():
            output = Handle(FLOAT, int(self.call(model, "forward", sent)))
            values = self.fetch_tensor(output)
            if output != sent:
                self.delete(output)
        return values

    def _send_layer(self, link: chains.Link) -> Handle:
        options = [link.layer.options[option] for option in chains.KINDS[link.layer.kind]]
        if isinstance(link.layer, layers.Linear):
            options += ["Xavier", link.layer.bias]
        name = chains.name_of(link.layer)
        layer = Handle("model", int(self.call("model", "create", name, *options)))
        ids = unlisted(self.call(layer, "params"))
        require(
            len(ids) == len(link.weights),
            "this controller gives a Linear no bias; write the model with --to syft "
            "where it can read the file, and call from_proto",
        )
        for index, values in zip(ids, link.weights, strict=True):
            weight = Handle(FLOAT, index)
            with self._lent(self.send_tensor(values)) as sent:
                self.call(weight, "zero_")
                self.call(weight, "neg_")  # Only -0 leaves every value as it is, -0 included.
                self.call(weight, "add_elem_", sent)
        return layer

    @contextmanager
    def _lent(self, tensor: Handle) -> Iterator[Handle]:
        try:
            yield tensor
        except ControllerError:
            with suppress(InteropError):
                self.delete(tensor)
            raise
        self.delete(tensor)


class _Connection:
    def __init__(self, address: str, timeout: float) -> None:
        require(0 < timeout <= 2e6, f"expected a timeout from 0 to 2e6 seconds, found {timeout}")
        self._address, self._timeout, self._lock = address, timeout, Lock()
        self._socket = self._connect()

    def _connect(self) -> "zmq.Socket[bytes]":
        socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.DEALER)
        socket.identity, socket.linger = str(uuid.uuid4()).encode(), 0  # Unity needs it as text.
        socket.rcvtimeo = socket.sndtimeo = max(1, round(self._timeout * 1000))
        try:
            socket.connect(self._address)
        except zmq.ZMQError as error:
            socket.close()
            raise InteropError(
                f"cannot connect to {self._address!r}: {os.strerror(error.errno or 0)}; "
                f"an address looks like {ADDRESS}"
            ) from error
        return socket

    def handle(self, message: bytes) -> str:
        with self._lock:
            require(not self._socket.closed, "the client is closed")
            try:
                self._socket.send(message)
                return self._socket.recv().decode(errors="replace")
            except BaseException as error:
                # Replies name no request. Under a new identity, a late one can never reach us.
                self._socket.close()
                self._socket = self._connect()
                if isinstance(error, zmq.Again):
                    raise NoReplyError(
                        f"no reply from {self._address} in {self._timeout:g} s; start a controller "
                        "there with `interop serve-syft`, or give a longer timeout="
                    ) from None
                raise

    def close(self) -> None:
        with self._lock:
            self._socket.close()


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise InteropError(f"a message cannot hold a {type(value).__name__}")


@contextmanager
def _understanding() -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError) as error:
        raise InteropError(f"the controller's reply is not Syft's ({error!r:.200})") from error
