"""Packs the C# libraries for NuGet."""

import argparse
from pathlib import Path

from interop.runtimes.languages import Dotnet
from interop.runtimes.process import run
from interop.runtimes.runtime import ADAPTERS
from interop.runtimes.toolchains import DOTNET

PACKAGES = ("", ".Arrow", ".TorchSharp", ".OnnxRuntime")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--repository", default="")
    settings, dotnet = parser.parse_args(), Dotnet()
    options = ("--output", str(settings.output.resolve()), "--disable-build-servers")
    environment = dotnet.environment() | {"RepositoryUrl": settings.repository}
    for suffix in PACKAGES:
        pack = ("pack", f"TensorInterop{suffix}", *options)
        run([dotnet.tools[DOTNET].program, *pack], environment, ADAPTERS / "dotnet")


if __name__ == "__main__":
    main()
