"""Syft's protocol: a client, and a controller that needs no Unity.

All of it needs the extra `syft`. The client alone does without PyTorch.
"""

from typing import TYPE_CHECKING

from interop.formats import lazily

if TYPE_CHECKING:
    from interop.syft.client import Client, ControllerError, Handle, NoReplyError
    from interop.syft.controller import Controller
    from interop.syft.limits import Limits
    from interop.syft.server import serve, serving

__all__ = [
    "Client",
    "Controller",
    "ControllerError",
    "Handle",
    "Limits",
    "NoReplyError",
    "serve",
    "serving",
]

__getattr__ = lazily(
    __name__,
    **dict.fromkeys(("Client", "ControllerError", "Handle", "NoReplyError"), "client"),
    **dict.fromkeys(("serve", "serving"), "server"),
    Controller="controller",
    Limits="limits",
)
