"""The controller: a message in, a reply out."""

import json
import logging
import os
from collections.abc import Mapping
from concurrent.futures import Future, wait
from difflib import get_close_matches
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple, Self

from interop.errors import InteropError
from interop.models.refusals import require
from interop.syft.call import Call, Command
from interop.syft.commands import COMMANDS
from interop.syft.grid import Grid, StillTrainingError
from interop.syft.limits import Limits
from interop.syft.state import State
from interop.syft.wire import ERROR

# How PyTorch and NumPy refuse shapes, axes and values.
_REFUSALS = (InteropError, RuntimeError, IndexError, ValueError, ArithmeticError, MemoryError)


class Answer(NamedTuple):
    reply: str
    awaited: Future[None] | None = None
    """If there is one, the reply is a refusal, and asking again after it gives the real one."""


class Controller:
    """Holds tensors and models, and runs Syft's commands on them, one at a time.

    It reads and writes files only under `root`. `close` stops Grid's training.
    """

    def __init__(self, root: str | os.PathLike[str] = ".", limits: Limits | None = None) -> None:
        self.root, self.limits = Path(root).resolve(), limits or Limits()
        require(self.root.is_dir(), f"{root}: there is no such folder to serve as the root")
        self._state, self._lock = State(self.root, self.limits, Grid()), Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._state.grid.close()

    @property
    def memory_used(self) -> int:
        """The bytes that count towards `limits.memory`."""
        with self._lock:
            return self._state.memory.used

    def handle(self, message: bytes | str | Mapping[str, Any]) -> str:
        """The reply. A bad command changes nothing, and its reply starts with `Unity Error:`."""
        while (answer := self.attempt(message)).awaited:
            wait([answer.awaited])
        return answer.reply

    def attempt(self, message: bytes | str | Mapping[str, Any]) -> Answer:
        """As `handle`, but it does not wait for Grid."""
        with self._lock:
            doing = ""
            try:
                fields = self._parse(message)
                command = _find(fields)
                doing = f" {fields['objectType']} {fields['functionCall']}:"
                reply = str(command(Call(self._state, fields)))
                self._state.undo.clear()
                return Answer(reply)
            except _REFUSALS as error:
                awaited = error.job if isinstance(error, StillTrainingError) else None
                return Answer(f"{ERROR}{doing} {str(error) or 'out of memory':.4000}", awaited)
            except Exception as error:
                logging.getLogger(__name__).exception("a command met a fault in the controller")
                return Answer(f"{ERROR}{doing} a fault in the controller: {error!r:.200}")
            finally:
                self._state.roll_back()

    def _parse(self, message: bytes | str | Mapping[str, Any]) -> dict[str, Any]:
        text = message if isinstance(message, bytes | str) else json.dumps(dict(message))
        if len(text) > self.limits.message:
            raise InteropError(
                f"a message of {len(text):,} bytes is over the limit of {self.limits.message:,}; "
                "send it in parts, or raise --max-message"
            )
        try:
            fields = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InteropError(f"the message is not JSON: {error}") from None
        if not isinstance(fields, dict):
            raise InteropError(f"expected a JSON object, found {text[:60]!r}")
        return fields


def _find(fields: dict[str, Any]) -> Command:
    kind, function = fields.get("objectType"), fields.get("functionCall")
    if not isinstance(kind, str) or kind not in COMMANDS:
        raise InteropError(f"expected an objectType ({', '.join(COMMANDS)}), found {kind!r:.60}")
    if not isinstance(function, str) or function not in COMMANDS[kind]:
        near = get_close_matches(str(function)[:60], COMMANDS[kind], 1)
        hint = f"; the nearest is {near[0]!r}" if near else ""
        raise InteropError(f"Command not found: {kind} has no functionCall {function!r:.60}{hint}")
    return COMMANDS[kind][function]
