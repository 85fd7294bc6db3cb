"""What the three runtimes have in common: needs, a cached build, and a process per run."""

import hashlib
import json
import shutil
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

from interop.runtimes.cache import cache_folder, make_once
from interop.runtimes.process import Ask, Command, ProgramError, run, serving
from interop.runtimes.toolchains import Tool, Toolchain

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the adapters inside the package; a checkout has them beside it.
ADAPTERS = next(at for at in (_PACKAGE / "adapters", _PACKAGE.parent / "adapters") if at.is_dir())
_BUILD_OUTPUT = ("bin", "obj", "target")


class Runtime(ABC):
    name: ClassVar[str]
    """Also that of its folder in `adapters/`, and of the extra that brings its bridge."""
    sources: ClassVar[tuple[str, ...]] = ()
    """What it is built from in `adapters/`, if that is not just its own folder."""
    export: ClassVar[str]
    tensor_routes: ClassVar[tuple[str, ...]] = ("safetensors",)
    lacking_dtypes: ClassVar[tuple[str, ...]] = ()
    toolchains: ClassVar[tuple[Toolchain, ...]]
    bridge: ClassVar[tuple[str, str] | None] = None
    """The module and the distribution through which Python calls it."""
    start_cost: ClassVar[int] = 3
    """The pieces of an export that it could verify in the time that it takes to warm up."""
    _ask: Ask | None = None

    @cached_property
    def tools(self) -> dict[Toolchain, Tool]:
        return {chain: tool for chain in self.toolchains if (tool := chain.find())}

    def missing(self) -> list[str]:
        """What it lacks in order to run, each with the way to get it."""
        lacking = [
            f"no {chain}: run `interop doctor --install`"
            for chain in self.toolchains
            if chain not in self.tools
        ]
        if self.bridge and not find_spec(self.bridge[0]):
            lacking.append(f"no Python bridge: run `pip install {self.bridge[1]}`")
        return lacking

    @cached_property
    def built(self) -> Path:
        """The adapter, built on first use from a copy of its source, and then cached."""
        source = ADAPTERS if self.sources else ADAPTERS / self.name
        key = hashlib.sha256(repr([*self.tools.values(), self.build_command()]).encode())
        files = (file.relative_to(source) for file in sorted(source.rglob("*")) if file.is_file())
        names = [name for name in files if set(name.parts).isdisjoint(_BUILD_OUTPUT)]
        names = [name for name in names if not self.sources or name.parts[0] in self.sources]
        for name in names:
            content = (source / name).read_bytes()
            key.update(name.as_posix().encode() + hashlib.sha256(content).digest())

        def make(folder: Path) -> None:
            for name in names:  # `copytree` would keep the modes of a read-only install.
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source / name, folder / name)
            run(self.build_command(), self.environment(), folder)

        folder = cache_folder() / "adapters" / f"{self.name}-{key.hexdigest()[:16]}"
        make_once(folder, make, self.is_usable)
        return folder

    def read(self, route: str, path: Path, trace: Path) -> dict[str, Any]:
        """The adapter's report on `path` (`schemas/verify.md`)."""
        return self._report([route, path.resolve(), trace], trace.with_suffix(".json"))

    def perform(self, tasks: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """The adapter's result for each task (`schemas/verify.md`), all from one process."""
        with tempfile.TemporaryDirectory(prefix="interop-tasks-") as scratch:
            request = Path(scratch, "tasks.json")
            request.write_text(json.dumps(tasks, default=lambda path: str(path.resolve())), "utf-8")
            return self._report([request], Path(scratch, "report.json"))

    @contextmanager
    def kept_running(self, scratch: Path) -> Iterator[None]:
        """Have the calls inside share a process, if it is one that is slow to start."""
        with ExitStack() as stack:
            if self.bridge and not self._ask:
                # It is killed in the end, so it cannot remove its own temporary files.
                environment = self.environment() | {"TMPDIR": str(scratch)}
                self._ask = stack.enter_context(serving(self.verifier(), environment, scratch))
                stack.callback(setattr, self, "_ask", None)
            yield

    def _report(self, arguments: Command, report: Path) -> Any:
        report.unlink(missing_ok=True)
        if self._ask:
            self._ask([*arguments, report])
        else:
            run([*self.verifier(), *arguments, report], self.environment(), report.parent)
        if not report.exists():
            raise ProgramError("the adapter ended without a report")
        return json.loads(report.read_bytes())

    def is_usable(self, built: Path) -> bool:
        return True

    @abstractmethod
    def environment(self) -> dict[str, str]: ...

    @abstractmethod
    def build_command(self) -> Command: ...

    @abstractmethod
    def verifier(self) -> Command:
        """The command that takes ROUTE PATH TRACE REPORT, or TASKS REPORT."""


def python_running(module: str) -> list[str]:
    return [sys.executable, "-P", "-m", f"interop.runtimes.{module}"]
