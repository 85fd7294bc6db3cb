"""Java, C# and Go write to and follow Python's replay buffers, and turn any game as Python does."""

import json
import os
import subprocess
import time
from itertools import islice

import numpy as np
import pytest
from buffer_support import MIRRORED, appending, game, ids
from support import VECTORS, saved

from interop import Loader, Records, read_records, tidy_buffer
from interop.runtimes.verify_tasks import describe, judge, loader_trial

FROZEN = json.loads((VECTORS / "buffer.json").read_bytes())


def assert_equal(runtime, trials):
    verdicts = judge(runtime, trials)
    assert [(each.status, each.detail) for each in verdicts] == [("equal", None)] * len(trials)


def append_task(folder, rows, count=12, **extras):
    records = Records.from_arrays(**game(100, count), encoding=MIRRORED, **extras)
    path = saved(records, folder / f"source-{rows}.arrow")
    task = {"task": "append", "route": "arrow", "path": path, "output": folder / "replay"}
    return records, task | {"rows": rows}


def test_every_symmetry_and_role(runtime):
    paths = sorted((VECTORS / "symmetries").glob("*.arrow"))
    trials = [
        loader_trial(path, epoch=epoch, columns=read_records(path).layout.extra_names)
        for path in paths
        for epoch in (0, 1)
    ]
    for trial in trials:
        del trial.task["symmetries"], trial.task["window"]
    assert_equal(runtime, trials)


def test_the_default_window(runtime, tmp_path):
    path = saved(Records.from_arrays(**game(0, 70_000)), tmp_path / "a.arrow")
    trial = loader_trial(path, 1, window="auto")
    del trial.task["window"]
    assert_equal(runtime, [trial])


def test_appending_beside_python(runtime, tmp_path):
    with appending(folder := tmp_path / "replay") as writer:
        writer.write(**game(0))
        (records, unnamed), (_, named) = (
            append_task(tmp_path, 5),
            append_task(tmp_path, 12, game=np.arange(12) // 6),
        )
        assert [each.get("error") for each in runtime.perform([unnamed, named])] == [None] * 2
        writer.write(**game(3))
    buffer = read_records(folder)
    assert ids(buffer) == [0, 1, 2, *range(100, 112), *range(100, 112), 3, 4, 5]
    assert buffer[3:15].drop("game").digest() == records.digest()
    _, firsts = np.unique(buffer.to_numpy()["game"], return_index=True)
    assert sorted(firsts.tolist()) == [0, 3, 8, 13, 15, 21, 27]
    assert not list(folder.glob("*.open"))


def test_following_and_resuming(runtime, tmp_path):
    with appending(folder := tmp_path / "replay") as writer:
        writer.write(**game(0, 5000))
        tidy_buffer(folder)
        writer.write(**game(5000, 30, top=9))
    settings = {"batch_size": 8, "columns": ["id"]}
    trials = [loader_trial(folder, follow=4500, **settings), loader_trial(folder, **settings)]
    frozen = [loader_trial(VECTORS / "buffer", follow=c["n"], **settings) for c in FROZEN["newest"]]
    assert_equal(runtime, trials + frozen)
    views = [result["view"] for result in runtime.perform([trial.task for trial in frozen])]
    assert views == [case["view"] for case in FROZEN["newest"]]

    view = FROZEN["resumed"][0]["view"]
    trial = loader_trial(VECTORS / "buffer", follow=9, batch_size=2, columns=["id"])
    loader = Loader(VECTORS / "buffer", 2, seed=1, window=8192, follow=9, columns=["id"])
    loader.load_state_dict(loader.state_dict() | {"batch": 2, "view": view})
    names = ("planes", "policy", "policy_mask", "outcome", "outcome_mask")
    rest = [describe({n: getattr(b, n) for n in names} | b.extras) for b in islice(loader, 8)]
    task = trial.task | {"view": view, "skip": 2}
    assert_equal(runtime, [trial._replace(task=task, expected=rest)])


@pytest.mark.skipif(not os.environ.get("INTEROP_TEST_LONG"), reason="needs INTEROP_TEST_LONG=1")
def test_a_writer_that_is_killed_while_its_logs_are_merged(runtime, tmp_path):
    _, task = append_task(tmp_path, 3, count=3)
    acknowledged, request = tmp_path / "acknowledged", tmp_path / "tasks.json"
    task |= {"repeats": 10**6, "acknowledged": acknowledged}
    request.write_text(json.dumps([task], default=str))
    command = [*runtime.verifier(), request, tmp_path / "report.json"]
    with subprocess.Popen(command, env=runtime.environment()) as writer:
        try:
            while not (acknowledged.exists() and acknowledged.stat().st_size):
                assert writer.poll() is None
                time.sleep(0.01)
            for _ in range(3):
                tidy_buffer(tmp_path / "replay")
        finally:
            writer.kill()
    games = read_records(tmp_path / "replay").to_numpy()["game"]
    assert len(games) == 3 * len(set(games))
    assert len(set(games)) - acknowledged.stat().st_size in (0, 1)
