"""Syft's protocol: a client, and a controller that needs no Unity.

All of it needs the extra `syft`. The client alone does without PyTorch.
"""

from typing import TYPE_CHECKING

from interop.lazy import lazily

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

_HOMES = {
    "client": ["Client", "ControllerError", "Handle", "NoReplyError"],
    "controller": ["Controller"],
    "limits": ["Limits"],
    "server": ["serve", "serving"],
}
__getattr__ = lazily(__name__, _HOMES)
