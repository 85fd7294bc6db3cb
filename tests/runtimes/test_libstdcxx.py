"""TorchSharp's native library may need a newer libstdc++ than the system has."""

import shutil
import subprocess
import sys

import pytest
from support import FIXTURES

from interop.runtimes import libstdcxx
from interop.runtimes.model_hosts import TorchSharp
from interop.runtimes.process import ProgramError, run

pytestmark = pytest.mark.skipif(
    not (sys.platform == "linux" and shutil.which("cc")), reason="they need Linux and a C compiler"
)


def build(library, source, *flags):
    library.parent.mkdir(parents=True, exist_ok=True)
    command = ["cc", "-shared", "-fPIC", "-o", library, "-xc", "-", "-xnone", *flags]
    subprocess.run(command, input=source, text=True, check=True)
    return library


@pytest.fixture
def restored(tmp_path, monkeypatch):
    """Where NuGet would keep TorchSharp, a library that needs a version which no system has."""

    def restore(provider, version):
        (script := tmp_path / "versions").write_text(f"{version} {{ global: newer; }};")
        flags = f"-Wl,-soname,{provider},--version-script={script}"
        newer = build(tmp_path / "newer/lib" / provider, "int newer(void) { return 7; }", flags)
        (package := tmp_path / "nuget/torchsharp-cpu/1.0").mkdir(parents=True)
        (package / "torchsharp-cpu.nuspec").touch()
        native = tmp_path / "nuget/torchsharp/1.0/runtimes/linux-x64/native/libLibTorchSharp.so"
        return build(native, "int newer(void); int f(void) { return newer(); }", newer)

    monkeypatch.setenv("NUGET_PACKAGES", str(tmp_path / "nuget"))
    monkeypatch.setattr(libstdcxx, "prefix", lambda: tmp_path / "cache/libstdcxx")
    monkeypatch.setattr(
        libstdcxx, "install_package", lambda _, to: shutil.copytree(tmp_path / "newer", to)
    )
    return restore


def test_the_cause_is_named_and_installing_mends_it(cli, restored):
    library = restored("libstdc++.so.6", "GLIBCXX_99")
    cause = (
        "no libstdc++.so.6 with GLIBCXX_99, which libLibTorchSharp.so needs: run `interop doctor"
    )
    assert cause in cli("doctor").out
    verdict = cli("verify", FIXTURES / "predictors/net.onnx", "--runtimes", "torchsharp", "--json")
    assert verdict.status == 1 and cause in verdict.out and "failed" not in verdict.out
    call = [
        sys.executable,
        "-c",
        "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).f())",
        library,
    ]
    with pytest.raises(ProgramError, match="GLIBCXX_99"):
        run(call, TorchSharp().native.environment())

    assert f"LD_LIBRARY_PATH={libstdcxx.prefix()}/lib" in cli("doctor", "--install").out
    assert TorchSharp().native.missing() == []
    assert run(call, TorchSharp().native.environment()) == "7\n"


def test_what_cannot_be_installed_is_not_promised(restored):
    restored("libm.so.6", "GLIBC_99")
    assert not TorchSharp().native.need_newer()
    assert TorchSharp().native.missing() == [
        "no libm.so.6 with GLIBC_99, which libLibTorchSharp.so needs: use a newer system"
    ]
