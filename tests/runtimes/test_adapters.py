"""Each adapter's own checks and tests, with the toolchains that `interop doctor` finds."""

import re
import shutil

import pytest
from support import ROOT

from interop.runtimes.predictors import DotnetPredictor, GoPredictor
from interop.runtimes.process import run
from interop.runtimes.toolchains import DOTNET, GO, MAVEN


def check_jvm(tools, call):
    """Both the library and the predictor."""
    printed = call(tools[MAVEN].program, "--batch-mode", "--file=../pom.xml", "test")
    passed = r"Tests run: [1-9]\d*, Failures: 0, Errors: 0, Skipped: 0\n"
    assert len(re.findall(passed, printed)) == 2


def check_dotnet(tools, call, project="TensorInterop.Tests", *options):
    arguments = ["run", "--project", project, "--disable-build-servers", *options]
    assert re.search(r"[1-9]\d* passed, 0 failed", call(tools[DOTNET].program, *arguments))


def check_go(tools, call):
    assert call(tools[GO].home / "bin/gofmt", "-l", ".") == ""
    call(tools[GO].program, "vet", "./...")
    assert re.search(r"ok\s+\w+interop", call(tools[GO].program, "test", "-count=1", "./..."))


def test_adapter(runtime):
    check = {"jvm": check_jvm, "dotnet": check_dotnet, "go": check_go}[runtime.name]
    check(
        runtime.tools,
        lambda *command: run(command, runtime.environment(), ROOT / "adapters" / runtime.name),
    )


def caller(predictor, folder):
    if missing := predictor.missing():
        pytest.skip("; ".join(missing))
    environment = predictor.environment() | {"ORT_DISABLE_TELEMETRY": "1"}
    return lambda *command: run(command, environment, folder)


def test_go_predictor():
    go = GoPredictor()
    check_go(go.tools, caller(go, ROOT / "adapters/go-onnx"))


def test_dotnet_predictor(tmp_path):
    """In a copy, since the core's tests may be building beside it."""
    dotnet = DotnetPredictor()
    call = caller(dotnet, tmp_path / "adapters/dotnet")
    for part in ("adapters/dotnet", "tests/fixtures/predictors"):
        shutil.copytree(ROOT / part, tmp_path / part, ignore=shutil.ignore_patterns("bin", "obj"))
    project = "TensorInterop.OnnxRuntime.Tests"
    call(dotnet.tools[DOTNET].program, "restore", project, *dotnet.restore_options())
    check_dotnet(dotnet.tools, call, project, "--no-restore")
