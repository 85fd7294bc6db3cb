"""`--executor ray`, on real Ray on loopback."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

from servers import RAY_SETTINGS, free_ports, ray_cluster, wait_for
from shard_support import add_chunks, contents

from interop import convert_to_shards


def converting(source, out, *flags):
    command = [sys.executable, "-m", "interop", "convert", source, "-o", out, "--executor", "ray"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*command, *flags], env=os.environ | RAY_SETTINGS, text=True, **pipes)


def writer_into(folder):
    """A process that has a shard open there."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if any(
                each.readlink().match(f"{folder}/shard-*") for each in (process / "fd").iterdir()
            ):
                return int(process.name)
    return None


def test_a_cluster_outlives_a_killed_worker_and_gives_the_same_bytes(tmp_path):
    source, out = add_chunks(tmp_path / "chunks", range(12), times=20), tmp_path / "out"
    convert_to_shards(source, tmp_path / "plain", shard_size=7)
    with (
        ray_cluster(tmp_path) as address,
        converting(source, out, "--shard-size", "7", "--address", address) as driver,
    ):
        worker = wait_for(
            lambda: driver.poll() or writer_into(tmp_path / ".out.partial"), "a shard"
        )
        assert driver.poll() is None, driver.communicate()
        assert worker != driver.pid
        os.kill(worker, signal.SIGKILL)
        assert driver.communicate()[0] == f"Wrote 2,040 records to {out} (arrow).\n"
    assert contents(out) == contents(tmp_path / "plain")
    manifests = [(tmp_path / f"{name}.manifest.json").read_bytes() for name in ("out", "plain")]
    assert manifests[0] == manifests[1]


def test_a_local_instance_reports_a_bad_source_and_its_work_is_resumed(cli, tmp_path):
    source, out = add_chunks(tmp_path / "chunks", range(4)), tmp_path / "out"
    (source / "train.3.gz").write_bytes((source / "train.3.gz").read_bytes()[:-30])
    with converting(source, out, "--workers", "1") as driver:
        printed = driver.communicate()[1]
    assert (driver.returncode, printed) == (2, cli("convert", source, "-o", out).err)
    assert "train.3.gz" in printed
    assert list(tmp_path.glob(".out.partial/note.*"))


def test_a_wrong_address_is_refused_at_once(tmp_path):
    source, address = add_chunks(tmp_path / "chunks", [0]), f"127.0.0.1:{free_ports(1)[0]}"
    with converting(source, tmp_path / "out", "--address", address) as driver:
        assert f"cannot reach Ray at {address}" in driver.communicate(timeout=120)[1]
    assert [path.name for path in tmp_path.iterdir()] == ["chunks"]
