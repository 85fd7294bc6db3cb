"""An install that cannot be written, for a user whose home cannot be either."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

from interop.runtimes import cache, runtime
from interop.runtimes.languages import Go

PROGRAM = """
import os, pwd, sys
import numpy as np
assert not os.access(sys.argv[1], os.W_OK)
if "HOME" not in os.environ:
    pwd.getpwuid = {}.__getitem__  # As for a container's user, who is not listed.
from interop.kernels.crc32c import crc32c
print(crc32c(np.frombuffer(b"123456789", "u1"), np.array([0]), np.array([9]))[0])
"""


@pytest.mark.parametrize("home", [{"HOME": "/dev/null/home"}, {}], ids=["unwritable", "none"])
def test_kernels_run_and_write_nowhere(tmp_path, home):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-Urm", "true"]).returncode:
        pytest.skip("there are no user namespaces here")
    package = ROOT / "interop"
    script = 'mount --bind "$1" "$1" && mount -o remount,bind,ro "$1" && exec "$2" -c "$3" "$1"'
    printed = subprocess.check_output(
        ["unshare", "-Urm", "sh", "-c", script, "-", package, sys.executable, PROGRAM],
        env={"PATH": os.environ["PATH"], "PYTHONPATH": ROOT, "TMPDIR": tmp_path} | home,
        cwd=tmp_path,
    )
    assert int(printed) == 0xE3069283 and not list(tmp_path.iterdir())


@pytest.fixture
def homeless(monkeypatch):
    monkeypatch.setenv("HOME", "/dev/null/home")
    for variable in ("INTEROP_CACHE", "XDG_CACHE_HOME", "GOCACHE", "GOPATH"):
        monkeypatch.delenv(variable, raising=False)


def test_a_build_without_a_cache_names_the_way_out(cli, go, tmp_path, monkeypatch, homeless):
    monkeypatch.setattr(Go, "tools", go.tools)
    (tmp_path / "a.csv").write_text("1,2\n")
    result = cli("verify", tmp_path / "a.csv", "--runtimes", "go")
    assert result.status == 1 and "set INTEROP_CACHE to a folder" in result.err


def test_toolchains_keep_their_files_in_the_cache(tmp_path, monkeypatch, homeless):
    monkeypatch.setenv("INTEROP_CACHE", str(tmp_path))
    monkeypatch.setenv("GOPATH", "theirs")
    found = Go().environment()
    assert found["GOCACHE"].startswith(str(tmp_path)) and "GOPATH" not in found


def test_nd4j_is_never_unpacked_under_a_name_that_others_can_take(homeless):
    host_jvm = pytest.importorskip("interop.runtimes.host_jvm")
    [option] = host_jvm._native_options()
    assert Path(option.partition("=")[2]).stat().st_mode & 0o777 == 0o700


def test_a_build_does_not_inherit_the_modes_of_the_install(tmp_path, monkeypatch):
    (source := tmp_path / "adapters/go").mkdir(parents=True)
    (source / "go.mod").touch(0o444)
    source.chmod(0o555)
    monkeypatch.setattr(runtime, "ADAPTERS", source.parent)
    monkeypatch.setattr(Go, "build_command", lambda _: ["true"])
    monkeypatch.setenv("INTEROP_CACHE", str(tmp_path / "cache"))
    built = Go().built
    assert all(each.stat().st_mode & 0o200 for each in (built, built / "go.mod"))


def test_a_finished_cache_is_not_written_to(tmp_path):
    (tmp_path / "done").mkdir()
    (tmp_path / "done/.complete").touch()
    (tmp_path / "done.lock").mkdir()  # So that not even root can take the lock.
    cache.make_once(tmp_path / "done", pytest.fail)
