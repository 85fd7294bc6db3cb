"""Real kills, a real Ctrl-C, and disks that are really full or read-only."""

import json
import shutil
import signal
import subprocess
import sys

import pytest
from servers import wait_for
from shard_support import add_chunks, digest
from support import QUIET_FORKS, ROOT

from interop import convert_to_shards


def script(name, *arguments, within=()):
    command = [*within, sys.executable, QUIET_FORKS, ROOT / "tests" / name, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_a_kill_at_every_step_and_at_twenty_random_moments(tmp_path):
    results = json.loads(script("killing.py", tmp_path))
    assert set(results["fresh"]["states"]) == {"refused", "new"}
    assert set(results["append"]["states"]) == {"old", "refused", "new"}
    assert set(results["overwrite"]["states"]) == {"old", "refused", "new"}
    assert [results[start]["kept"] for start in ("fresh", "append", "overwrite")] == [4, 3, 4]
    assert sum(results["random"]["states"].values()) == 20


@pytest.mark.parametrize("output", ["out", "out.arrow"])
def test_ctrl_c_is_quiet_and_loses_nothing(tmp_path, output):
    chunk = add_chunks(tmp_path / "chunks", [0], times=300) / "train.0.gz"
    out, begun = tmp_path / output, "shard-000001.*" if output == "out" else "new/out.arrow"
    flags = ["--shard-size", "3000"] if output == "out" else []
    command = [sys.executable, "-m", "interop", "convert", *[chunk] * 2000, "-o", out, *flags]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_for(lambda: list(tmp_path.glob(f".out*.partial/{begun}")), "the output")
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1].strip(), process.returncode) == ("", 130)
    left = {path.name for path in tmp_path.iterdir()} - {"chunks"}
    assert left == ({".out.partial"} if flags else set())
    if flags:
        assert convert_to_shards([chunk] * 2, out, shard_size=3000).resumed == 1
        assert digest(out) == digest([chunk] * 2)


def test_every_writer_on_a_full_and_on_a_read_only_disk(tmp_path):
    apart = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*apart, "true"]).returncode:
        pytest.skip("a small disk of our own needs Linux's user namespaces")
    results = list(map(json.loads, script("cramped.py", tmp_path, within=apart).splitlines()))
    assert len(results) == 68
    reasons = {"full": "No space left on device", "read-only": "Read-only file system"}
    for name, state, message, is_unchanged in results:
        assert f"{tmp_path}/disk/out" in message, name
        assert reasons[state] in message, name
        assert is_unchanged, name
