"""The `interop` command. Commands import the library when they run, so that `--help` is quick."""

import sys
import traceback
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from typing import Any, TextIO

from interop.cli.app import app
from interop.errors import InteropError
from interop.uris import without_keys


def main() -> None:
    with ExitStack() as filters:
        if any(without_keys(argument) != argument for argument in sys.argv):
            filters.enter_context(redirect_stdout(_WithoutKeys(sys.stdout)))
            filters.enter_context(redirect_stderr(_WithoutKeys(sys.stderr)))
        try:
            app(prog_name="interop")
        except (InteropError, OSError, MemoryError) as error:
            print(f"error: {str(error) or 'out of memory'}", file=sys.stderr)
            sys.exit(2)
        except Exception:  # A fault of ours. Python's own status, 1, would mean "different".
            traceback.print_exc()
            sys.exit(2)


class _WithoutKeys:
    """Results, usage errors and tracebacks all repeat arguments, so the streams are filtered."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        return self._stream.write(without_keys(text))

    def flush(self) -> None:
        self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        if name == "buffer":  # It would be a way round the filter.
            raise AttributeError(name)
        return getattr(self._stream, name)
