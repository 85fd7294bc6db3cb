import contextlib
import functools
import io
import json
import os
import sys
import uuid
from typing import NamedTuple

import pytest
from servers import s3_settings, seaweedfs
from support import ROOT, SAMPLES

# Every kernel runs with bounds checks. numba's cache ignores that setting, so this has its own.
os.environ["NUMBA_BOUNDSCHECK"] = "1"
os.environ["NUMBA_CACHE_DIR"] = str(ROOT / ".numba_cache")
# Short runs on busy cores lose by threads that spin as they wait, and by Java's second compiler.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
# Until a test starts a server, an S3 client is refused on loopback, and asks nobody else.
os.environ.update(s3_settings(port=1))


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(monkeypatch):
    """Run the command in this process."""
    from interop.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["interop", *map(str, arguments)])
        out, err = io.StringIO(), io.StringIO()
        with (
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
            pytest.raises(SystemExit) as ended,
        ):
            main()
        assert "Traceback" not in err.getvalue(), err.getvalue()
        return Result(ended.value.code or 0, out.getvalue(), err.getvalue())

    return run


@pytest.fixture
def samples():
    if not SAMPLES.is_dir():
        pytest.skip("the public sample files are not beside the checkout")
    return SAMPLES


@pytest.fixture(scope="session")
def bucket(tmp_path_factory):
    with seaweedfs(tmp_path_factory.mktemp("s3")) as uri:
        yield uri


@pytest.fixture
def s3(bucket):
    """A new folder on a real S3 server."""
    return f"{bucket}/{uuid.uuid4().hex}"


@pytest.fixture(scope="session")
def running(tmp_path_factory):
    """Java and .NET take seconds to start, so the tests share a process of each."""

    @functools.cache
    def keep(name):
        processes.enter_context(ready(name).kept_running(tmp_path_factory.mktemp(name)))
        return ready(name)

    with contextlib.ExitStack() as processes:
        yield keep


@pytest.fixture(params=["jvm", "dotnet", "go"])
def runtime(request, running, monkeypatch):
    """Commands that the test runs use the shared process too."""
    shared = running(request.param)
    monkeypatch.setattr(type(shared), "_ask", staticmethod(shared._ask))
    return shared


@pytest.fixture
def go():
    """For tests that any one runtime can serve. Go starts fastest."""
    return ready("go")


@functools.cache
def ready(name):
    from interop.runtimes.languages import RUNTIMES

    runtime = RUNTIMES[name]()
    if missing := runtime.missing():
        pytest.skip("; ".join(missing))
    return runtime
