"""The `interop` command. Commands import the library when they run, so that `--help` is quick."""

import sys
import traceback

from interop.cli.app import app
from interop.errors import InteropError


def main() -> None:
    try:
        app(prog_name="interop")
    except (InteropError, OSError, MemoryError) as error:
        print(f"error: {str(error) or 'out of memory'}", file=sys.stderr)
        sys.exit(2)
    except Exception:  # A fault of ours. Python's own status, 1, would mean "different".
        traceback.print_exc()
        sys.exit(2)
