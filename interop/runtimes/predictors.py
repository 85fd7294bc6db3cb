"""Running a model in ONNX Runtime as Java, Go and C# programs do: through our predictors."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from interop.api.models import write_model
from interop.api.tensors import read_tensors, write_tensors
from interop.models.graph import Model
from interop.models.values import Array
from interop.runtimes.languages import Dotnet, Go, Jvm
from interop.runtimes.nuget import Package, version_key
from interop.runtimes.process import Command, run
from interop.runtimes.runtime import Runtime
from interop.runtimes.toolchains import DOTNET, JDK

_QUIET = {"ORT_DISABLE_TELEMETRY": "1"}  # It would write to the home, and report.


class Predictor(Runtime):
    """Its verifier takes the folders that `schemas/verify.md` describes."""

    def run(self, model: Model, inputs: list[Array]) -> tuple[str, list[Array]]:
        library, [outputs] = self.run_all([(model, inputs)])
        return library, outputs

    def run_all(
        self, cases: Sequence[tuple[Model, Sequence[Array]]]
    ) -> tuple[str, list[list[Array]]]:
        """The library with its version, and each model's outputs, all from one process."""
        with tempfile.TemporaryDirectory(prefix=f"interop-{self.name}-") as scratch:
            folders = [Path(scratch, str(number)) for number in range(len(cases))]
            for folder, (model, inputs) in zip(folders, cases, strict=True):
                write_model(model, folder / "model.onnx")
                typed = (x.astype(v.dtype) for x, v in zip(inputs, model.inputs, strict=True))
                numbered = {str(position): x for position, x in enumerate(typed)}
                write_tensors(numbered, folder / "inputs.safetensors")
            printed = run([*self.verifier(), *folders], self.environment() | _QUIET, Path(scratch))
            found = [read_tensors(folder / "outputs.safetensors") for folder in folders]
            outputs = [[each[str(i)].copy() for i in range(len(each))] for each in found]
        return printed.splitlines()[-1], outputs


class JvmPredictor(Predictor, Jvm):
    name = "jvm-onnx"
    sources = ("pom.xml", "jvm", "jvm-onnx")
    bridge = None

    def is_usable(self, built: Path) -> bool:
        return super().is_usable(built / "jvm-onnx")

    def verifier(self) -> Command:
        classpath = os.pathsep.join(map(str, self.classpath(self.built / "jvm-onnx")))
        options = ("--enable-native-access=ALL-UNNAMED", "-XX:TieredStopAtLevel=1")
        return [self.tools[JDK].program, *options, "-cp", classpath, "tensorinterop.onnx.Verifier"]


class GoPredictor(Predictor, Go):
    name = "go-onnx"
    sources = ("go", "go-onnx")

    _VARIABLE, _OLDEST = "ONNXRUNTIME_LIBRARY", "1.31"

    def missing(self) -> list[str]:
        lacking = super().missing()
        if not self._compiler():
            lacking.append("no C compiler: install gcc or clang")
        if not self._library():
            lacking.append(
                f"no shared library of onnxruntime {self._OLDEST} or later: "
                f"run `pip install --upgrade onnxruntime`, or set {self._VARIABLE}"
            )
        return lacking

    def environment(self) -> dict[str, str]:
        native = {"CGO_ENABLED": "1", "CC": self._compiler(), self._VARIABLE: self._library()}
        return super().environment() | native

    def build_command(self) -> Command:
        go, verb, *flags, _ = super().build_command()
        return [go, verb, "-C=go-onnx", *flags, "./cmd/interop-predict"]

    def verifier(self) -> Command:
        return [self.built / "go-onnx/bin/interop-predict"]

    @staticmethod
    def _compiler() -> str:
        return os.environ.get("CC") or next(filter(shutil.which, ("gcc", "clang")), "")

    def _library(self) -> str:
        """The user's own, or the one in Python's package, whose name holds its version."""
        if given := os.environ.get(self._VARIABLE):
            return str(Path(given).absolute()) if os.sep in given else given
        package = find_spec("onnxruntime")
        files = Path(package.origin or "").parent.glob("capi/libonnxruntime.*") if package else ()
        oldest = version_key(self._OLDEST)
        return next((str(file) for file in files if version_key(file.name) >= oldest), "")


class DotnetPredictor(Predictor, Dotnet):
    """ONNX Runtime comes from the packages that NuGet has already restored, never from a feed."""

    name = "dotnet-onnx"
    sources = ("dotnet",)
    bridge = None

    _PROJECT = "TensorInterop.OnnxRuntime.Verifier"

    def __init__(self) -> None:
        self._package = Package("Microsoft.ML.OnnxRuntime")

    def missing(self) -> list[str]:
        return super().missing() + self._package.missing()

    def environment(self) -> dict[str, str]:
        return super().environment() | {"NUGET_PACKAGES": str(self._package.folder)}

    def restore_options(self) -> list[str]:
        version = f"-p:OnnxRuntimeVersion={self._package.newest}"
        return [f"--source={self._package.folder}", version, "-p:NuGetAudit=false"]

    def build_command(self) -> Command:
        dotnet, verb, _, *flags = super().build_command()
        return [dotnet, verb, f"dotnet/{self._PROJECT}", *flags, *self.restore_options()]

    def verifier(self) -> Command:
        return [self.tools[DOTNET].program, self.built / f"bin/{self._PROJECT}.dll"]


PREDICTORS: dict[str, type[Predictor]] = {
    "onnxruntime-jvm": JvmPredictor,
    "onnxruntime-go": GoPredictor,
    "onnxruntime-dotnet": DotnetPredictor,
}
