import os
import subprocess
import sys
import zipfile

from support import ROOT

import interop
from interop.runtimes.languages import RUNTIMES


def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        names = wheel.namelist()
    assert "interop/schemas/records.md" in names
    assert not [name for name in names if {"target", "obj", "bin"} & set(name.split("/"))]

    program = "import interop.cli; print(interop.__file__); interop.cli.main()"
    printed = subprocess.check_output(
        [sys.executable, "-c", program, "demo"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site"), "NUMBA_CACHE_DIR": ""},
        text=True,
    )
    assert printed.startswith(str(tmp_path / "site"))
    ready = [kind for kind in RUNTIMES.values() if not kind().missing()]
    assert printed.count("3,559   equal\n") == 2 * len(ready)
    assert printed.count("512   equal\n") == len(ready)
    assert printed.count("equal: 3,559 records") == 3


def test_each_public_call_has_an_example():
    calls = [getattr(interop, name) for name in interop.__all__ if not name.endswith("Error")]
    assert not [call for call in calls if callable(call) and "interop." not in call.__doc__]
