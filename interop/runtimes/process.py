"""Running another program, and saying why it failed."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from interop.errors import InteropError

Command = Sequence[str | Path]


class ProgramError(InteropError):
    """A toolchain or an adapter failed or crashed."""


def run(command: Command, environment: Mapping[str, str], folder: Path | None = None) -> str:
    """Everything that the command printed. `environment` adds to that of this process."""
    name = Path(command[0]).name
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env={**os.environ, **environment},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise ProgramError(f"cannot start {command[0]}: {error.strerror}") from error
    status = done.returncode
    if status:
        ending = f"crashed ({signal.strsignal(-status)})" if status < 0 else f"exited with {status}"
        last_lines = done.stdout.strip().splitlines()[-30:]
        raise ProgramError("\n".join([f"{name} {ending}", *last_lines]))
    return done.stdout
