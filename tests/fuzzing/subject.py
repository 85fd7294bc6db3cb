"""What is fuzzed. Each of `MODULES` has a list `SUBJECTS`."""

import contextlib
import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import typer

from interop.errors import InteropError

MODULES = [
    module
    for kind in ("records", "sequences", "tensors", "models", "nets")
    if find_spec(module := f"tests.fuzzing.{kind}")
]


class Seed(NamedTuple):
    """A sound file or folder, and the options for reading it."""

    path: Path
    options: Mapping[str, Any] = {}
    checksummed: bool = False
    """Whether a mutation that repairs no checksum must be refused or change no value."""

    def files(self):
        """Those at the path or in an option, and those named after the path, such as a manifest."""
        roots = [self.path, *self.path.parent.glob(f"{self.path.name}.*")]
        roots += [value for value in self.options.values() if isinstance(value, Path)]
        return sorted(
            {path for root in roots for path in (root, *root.rglob("*")) if path.is_file()}
        )


class Subject(NamedTuple):
    name: str
    seeds: Callable[[Path], Iterable[Seed]]
    """Writes them into an empty folder, with the same bytes each time."""
    read: Callable[..., object]
    """`read(path, **options)` reads everything, and gives something that `==` can compare."""
    repackers: Sequence[Callable] = ()
    """For the format's own framing, like those in `containers.py`."""
    megabytes: int = 1024
    """The cap on memory for one input."""


def subjects_in(modules):
    return {each.name: each for module in modules for each in import_module(module).SUBJECTS}


def detected(path, kind):
    """Whether the commands take `path` for this kind. If not, `check` has its go at it."""
    from interop.api.identify import identify
    from interop.cli.examine import check

    with contextlib.suppress(InteropError, typer.Exit):
        if identify(path).kind == kind:
            return True
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            check(str(path))
    return False
