"""Each adapter's own checks and tests, with the toolchains that `interop doctor` finds."""

import re

from support import ROOT

from interop.runtimes.process import run
from interop.runtimes.toolchains import DOTNET, GO, MAVEN


def check_jvm(tools, call):
    printed = call(tools[MAVEN].program, "--batch-mode", "test")
    assert re.search(r"Tests run: [1-9]\d*, Failures: 0, Errors: 0, Skipped: 0\n", printed)


def check_dotnet(tools, call):
    arguments = ["run", "--project", "TensorInterop.Tests", "--disable-build-servers"]
    assert re.search(r"[1-9]\d* passed, 0 failed", call(tools[DOTNET].program, *arguments))


def check_go(tools, call):
    assert call(tools[GO].home / "bin/gofmt", "-l", ".") == ""
    call(tools[GO].program, "vet", "./...")
    assert re.search(r"ok\s+tensorinterop", call(tools[GO].program, "test", "-count=1", "./..."))


def test_adapter(runtime):
    check = {"jvm": check_jvm, "dotnet": check_dotnet, "go": check_go}[runtime.name]
    check(
        runtime.tools,
        lambda *command: run(command, runtime.environment(), ROOT / "adapters" / runtime.name),
    )
