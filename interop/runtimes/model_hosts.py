"""How the program that runs models is built and started for each library."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from interop.models.graph import Model
from interop.runtimes import gotch
from interop.runtimes.languages import Dotnet, Jvm
from interop.runtimes.libstdcxx import NativeLibraries
from interop.runtimes.nuget import Package
from interop.runtimes.process import run
from interop.runtimes.runtime import python_running
from interop.runtimes.toolchains import DOTNET, GO

_SOURCES = Path(__file__).with_name("model_programs")


class Host(ABC):
    @abstractmethod
    def missing(self) -> list[str]: ...

    @abstractmethod
    def run(self, models: Sequence[Model], folder: Path) -> None:
        """Work through the cases in `folder`, and name the library in the file `library`."""

    def options(self, case: str) -> dict[str, Any]:
        """Those for writing a model, so that several can share a program."""
        return {}


class Dl4j(Host):
    def missing(self) -> list[str]:
        return Jvm().missing()

    def run(self, models: Sequence[Model], folder: Path) -> None:
        jvm = Jvm()
        classpath = jvm.verifier()[-1]
        run([*python_running("host_dl4j"), classpath, folder], jvm.environment(), folder)


class Gotch(Host):
    def missing(self) -> list[str]:
        return gotch.missing()

    def run(self, models: Sequence[Model], folder: Path) -> None:
        go = GO.find()
        assert go, "`missing` would have said so"
        imports = "".join(f'\tcase{i} "cases/case{i}/model"\n' for i in range(len(models)))
        builders = "".join(
            f"\tfunc(p *nn.Path) any {{ return case{i}.New(p) }},\n" for i in range(len(models))
        )
        _place(folder, "main.go", "go.mod", "go.sum")
        (folder / "cases.go").write_text(
            f'package main\n\nimport (\n{imports}\n\t"{gotch.MODULE}/nn"\n)\n\n'
            f"var cases = []func(*nn.Path) any{{\n{builders}}}\n"
        )
        environment = gotch.environment()
        run([go.program, "build", "-buildvcs=false", "-o=host", "."], environment, folder)
        run([folder / "host"], environment, folder)


class TorchSharp(Host):
    """It comes from the packages that NuGet has already restored, never from a feed."""

    def __init__(self) -> None:
        self._package = package = Package("TorchSharp-cpu")
        pattern = f"torchsharp/{package.newest}/runtimes/linux-*/native/libLibTorchSharp.so"
        self.native = NativeLibraries(package.folder.glob(pattern) if package.newest else ())

    def missing(self) -> list[str]:
        lacking = [] if DOTNET.find() else [f"no {DOTNET}: run `interop doctor --install`"]
        return lacking + self._package.missing() + self.native.missing()

    def options(self, case: str) -> dict[str, Any]:
        return {"namespace": case.capitalize()}

    def run(self, models: Sequence[Model], folder: Path) -> None:
        dotnet = Dotnet()
        program = dotnet.tools[DOTNET].program
        packages, newest = self._package.folder, self._package.newest
        _place(folder, "Program.cs", "Host.csproj")
        build = ["build", f"--source={packages}", "--output=bin", "--disable-build-servers"]
        environment = dotnet.environment() | {"NUGET_PACKAGES": str(packages)}
        run([program, *build, f"-p:TorchSharpVersion={newest}"], environment, folder)
        run([program, "bin/Host.dll"], environment | self.native.environment(), folder)


def _place(folder: Path, *names: str) -> None:
    for name in names:
        (folder / name).write_bytes((_SOURCES / name).read_bytes())


HOSTS: dict[str, type[Host]] = {"dl4j": Dl4j, "gotch": Gotch, "torchsharp": TorchSharp}
