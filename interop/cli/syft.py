"""`interop serve-syft`."""

import signal
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from interop.errors import InteropError
from interop.syft.limits import MIB, Limits


def _mebibytes(of: str) -> Any:
    return typer.Option(metavar="MIB", min=1, help=f"The limit on {of}.")


def serve_syft(
    bind: Annotated[
        str, typer.Option(metavar="tcp://HOST:PORT", help="Where to listen; port * is a free one.")
    ] = "tcp://127.0.0.1:5555",
    root: Annotated[
        Path, typer.Option(metavar="DIR", help="Clients read and write files only under it.")
    ] = Path(),
    max_message: Annotated[int, _mebibytes("one message")] = Limits.message // MIB,
    max_tensor: Annotated[int, _mebibytes("one tensor")] = Limits.tensor // MIB,
    max_memory: Annotated[int, _mebibytes("all tensors and models")] = Limits.memory // MIB,
) -> None:
    """Answer Syft's clients in place of Unity, until Ctrl-C.

    The protocol has no authentication: whoever reaches the address can use the controller.
    """
    if not (find_spec("zmq") and find_spec("torch")):
        raise InteropError("it needs pyzmq and PyTorch; run `pip install pyzmq torch`")

    def ready(address: str) -> None:
        print(f"Serving Syft at {address}, with files under {root.resolve()}", flush=True)

    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            from interop.syft.server import serve

            serve(bind, root, Limits(max_message * MIB, max_tensor * MIB, max_memory * MIB), ready)
    finally:
        signal.signal(signal.SIGTERM, before)
    print("Stopped.", file=sys.stderr)
