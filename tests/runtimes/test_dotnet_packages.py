"""The C# projects that need Apache.Arrow and TorchSharp from NuGet."""

import os
import re
from itertools import product

import pytest
from conftest import ready
from filelock import FileLock
from support import CASES, ROOT, VECTORS, read_table, saved

import interop
from interop.records.digest import digest_of
from interop.runtimes.cache import cache_folder
from interop.runtimes.process import run
from interop.runtimes.toolchains import DOTNET

pytestmark = pytest.mark.skipif(
    os.environ.get("INTEROP_TEST_NUGET") != "1",
    reason="they need packages from NuGet; set INTEROP_TEST_NUGET=1 where it can be reached",
)


def dotnet_run(project, *arguments):
    runtime = ready("dotnet")
    # The projects share their build folders, and their tests may run side by side.
    with FileLock(cache_folder() / "dotnet-packages.lock"):
        command = ["run", "-c", "Release", "--project", project, "--disable-build-servers"]
        return run(
            [runtime.tools[DOTNET].program, *command, "--", *arguments],
            runtime.environment(),
            ROOT / "adapters/dotnet",
        )


def test_the_projects_own_tests_and_the_files_that_they_leave(tmp_path):
    printed = dotnet_run("TensorInterop.TorchSharp.Tests", tmp_path)
    assert re.search(r"[1-9]\d* passed, 0 failed", printed)

    for case, compression in product(CASES, ("", "Zstd", "Lz4Frame")):
        path = (
            tmp_path / "TheVectorsKeepTheirDigestsThroughTheWriter" / (compression + case["file"])
        )
        written = interop.read_records(path)
        assert written.layout == interop.read_records(VECTORS / case["file"]).layout
        assert digest_of(written.layout, written.batches()).columns == case["columns"]
        assert read_table(path)["crc32c"].to_pylist() == case["checksums"]

    for name, array in interop.read_tensors(VECTORS / "tensors/all.safetensors").items():
        if name not in ("uint16", "uint32", "uint64"):
            interop.write_tensors({"": array}, ours := tmp_path / f"{name}.dat", "torchsharp")
            theirs = tmp_path / "TorchSharpAndTheCoreReadEachOthersTensors" / ours.name
            assert ours.read_bytes() == theirs.read_bytes()
    theirs, ours = tmp_path / "AStateDictGoesBothWays/theirs", tmp_path / "state.dat"
    interop.write_tensors(interop.read_tensors(theirs, "torchsharp"), ours, "torchsharp")
    assert ours.read_bytes() == theirs.read_bytes()


def test_the_example_learns(tmp_path):
    demo = saved(interop.read_records(ROOT / "interop/demo/*.gz"), tmp_path / "demo.arrow")
    first, _, last = map(float, re.findall(r"policy loss ([\d.]+)", dotnet_run("Example", demo)))
    assert last < first - 0.3
