"""Runs the tests at the ends of the ranges of versions that the project declares."""

import argparse
import os
import re
import subprocess
import sys
import tomllib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from interop.runtimes.cache import cache_folder, make_once
from interop.runtimes.toolchains import DOTNET, JDK, Toolchain, install_package

ROOT = Path(__file__).parents[1]
PYTEST = ("-m", "pytest", "--quiet", "--numprocesses=2", "--dist=worksteal")
ADAPTER_TESTS = (
    "tests/runtimes/test_adapters.py::test_adapter",
    "tests/runtimes/test_verify.py::test_vectors",
)


def lowest_requirements() -> list[str]:
    """Users' dependencies at their lower bounds, and any version of what only the tests need."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    del extras["bench"]
    # import-linter needs a newer rich than the product does, and pytest does not run it.
    tools = [each for each in extras.pop("dev") if not each.startswith(("import-", "tensor-"))]
    groups = [project["dependencies"], *extras.values()]
    bounds = (re.match(r"([\w-]+)>=([\d.]+)", each) for group in groups for each in group)
    return [*tools, *(f"{bound[1]}=={bound[2]}" for bound in bounds if bound)]


def passes_with_lowest_packages() -> bool:
    folder = cache_folder() / "versions/python"
    python = folder / "bin/python"
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    install = ["-m", "pip", "install", "--quiet", "--editable", str(ROOT), *lowest_requirements()]
    subprocess.run([str(python), *install], check=True)
    return subprocess.run([str(python), *PYTEST], cwd=ROOT).returncode == 0


def passes_with(runtime: str, chain: Toolchain, is_oldest: bool) -> bool:
    """An installed version stays the newest until its folder is deleted."""
    wanted = f"{chain.package} {'=' if is_oldest else '>='}{chain.minimum[0]}"
    prefix = cache_folder() / "versions" / f"{chain.package}-{'oldest' if is_oldest else 'newest'}"
    make_once(prefix, partial(install_package, wanted))
    tool = chain.probe(prefix / chain.folder / chain.program)
    assert tool and chain.home_variable
    print(f"{chain.name} {tool.version}", flush=True)
    environment = os.environ | {chain.home_variable: str(tool.home)}
    command = [sys.executable, *PYTEST, *ADAPTER_TESTS, "-k", runtime]
    return subprocess.run(command, cwd=ROOT, env=environment).returncode == 0


RUNS: dict[str, Callable[[], bool]] = {
    "jdk-oldest": partial(passes_with, "jvm", JDK, True),
    "jdk-newest": partial(passes_with, "jvm", JDK, False),
    "dotnet-oldest": partial(passes_with, "dotnet", DOTNET, True),
    "dotnet-newest": partial(passes_with, "dotnet", DOTNET, False),
    "python-lowest": passes_with_lowest_packages,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", choices=RUNS)
    only = parser.parse_args().only
    if failed := [name for name, passes in RUNS.items() if only in (None, name) and not passes()]:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
