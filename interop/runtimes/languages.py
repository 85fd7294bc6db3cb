"""How each adapter is built and started."""

import os
from pathlib import Path
from typing import ClassVar

from interop.runtimes.cache import moved_from_home, unless_set
from interop.runtimes.process import Command
from interop.runtimes.runtime import Runtime, python_running
from interop.runtimes.toolchains import DOTNET, DOTNET_SETTINGS, GO, GO_SETTINGS, JDK, MAVEN

# The builds below let warnings pass, since a user's compiler may be newer than the ones we test.


class Jvm(Runtime):
    name = "jvm"
    export = "dl4j"
    tensor_routes = ("safetensors", "dl4j")
    lacking_dtypes = ("complex64",)
    toolchains = (JDK, MAVEN)
    bridge: ClassVar[tuple[str, str] | None] = ("jpype", "jpype1")
    start_cost = 20

    def environment(self) -> dict[str, str]:
        return {"JAVA_HOME": str(self.tools[JDK].home)}

    def build_command(self) -> Command:
        repository = moved_from_home(".m2/repository", downloads=True)
        return [
            self.tools[MAVEN].program,
            "--batch-mode",
            "--quiet",
            "compile",
            "dependency:build-classpath",
            "-Dmaven.compiler.failOnWarning=false",
            "-DincludeScope=runtime",
            "-Dmdep.outputFile=target/classpath",
            *([f"-Dmaven.repo.local={repository}"] if repository else []),
        ]

    def is_usable(self, built: Path) -> bool:
        """The jars stay in Maven's repository, which the user may have emptied."""
        return all(jar.exists() for jar in self.classpath(built))

    def verifier(self) -> Command:
        return [*python_running("host_jvm"), os.pathsep.join(map(str, self.classpath(self.built)))]

    @staticmethod
    def classpath(built: Path) -> list[Path]:
        jars = (built / "target/classpath").read_text("utf-8").split(os.pathsep)
        return [built / "target/classes", *map(Path, jars)]


class Dotnet(Runtime):
    name = "dotnet"
    export = "torchsharp"
    tensor_routes = ("safetensors", "torchsharp")
    toolchains = (DOTNET,)
    bridge: ClassVar[tuple[str, str] | None] = ("pythonnet", "pythonnet")

    def environment(self) -> dict[str, str]:
        moved = unless_set(
            DOTNET_CLI_HOME=moved_from_home(""), XDG_DATA_HOME=moved_from_home(".local/share")
        )
        return {**DOTNET_SETTINGS, **moved, "DOTNET_ROOT": str(self.tools[DOTNET].home)}

    def build_command(self) -> Command:
        return [
            self.tools[DOTNET].program,
            "build",
            "TensorInterop",
            "--configuration=Release",
            "--output=bin",
            "--disable-build-servers",
            "-p:TreatWarningsAsErrors=false",
        ]

    def verifier(self) -> Command:
        return [*python_running("host_dotnet"), self.built / "bin/TensorInterop.dll"]


class Go(Runtime):
    name = "go"
    export = "gotch"
    toolchains = (GO,)

    def environment(self) -> dict[str, str]:
        return GO_SETTINGS | unless_set(
            GOCACHE=moved_from_home(".cache/go-build"), GOPATH=moved_from_home("go", downloads=True)
        )

    def build_command(self) -> Command:
        return [
            self.tools[GO].program,
            "build",
            "-buildvcs=false",
            "-o=bin/",
            "./cmd/interop-verify",
        ]

    def verifier(self) -> Command:
        return [self.built / "bin/interop-verify"]


RUNTIMES: dict[str, type[Runtime]] = {runtime.name: runtime for runtime in (Jvm, Dotnet, Go)}
