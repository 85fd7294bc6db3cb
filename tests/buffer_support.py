"""Games that say who wrote them. As a program, it kills those who use a buffer, at random."""

import json
import os
import random
import signal
import sys
import time
import traceback
from itertools import count
from pathlib import Path

import numpy as np

import interop

MIRRORED = interop.Encoding("connect4", symmetries="mirror")


def game(first, rows=3, top=2):
    """Its records have the ids from `first` on, and values that follow from `first`."""
    values = np.random.default_rng(first)
    return {
        "planes": values.integers(0, top, (rows, 2, 6, 7), np.uint8),
        "policy": values.random((rows, 7), np.float32),
        "outcome": values.choice([-1.0, 1.0], rows),
        "id": np.arange(first, first + rows, dtype=np.float64),
    }


def appending(folder):
    return interop.RecordWriter(folder, encoding=MIRRORED, append=True)


def ids(source):
    records = source if isinstance(source, interop.Records) else interop.read_records(source)
    return records.to_numpy()["id"].astype(int).tolist()


def _write(folder, life):
    with (folder / f"{life}.acknowledged").open("wb", 0) as acknowledged:
        writer = appending(folder / "buffer")
        for number in count():
            writer.write(**game(life * 10**6 + 3 * number))
            acknowledged.write(b".")
            time.sleep(0.0005)


def _read(folder, _):
    while True:
        _require_whole(folder)


def _tidy(folder, _):
    while True:
        interop.tidy_buffer(folder / "buffer")


def _require_whole(folder):
    """Whatever was acknowledged before the buffer was opened is there, once, in whole games."""
    games = {int(file.stem): file.stat().st_size for file in folder.glob("*.acknowledged")}
    promised = {life * 10**6 + row for life in games for row in range(3 * games[life])}
    found = ids(folder / "buffer")
    assert len(found) == len(set(found)), "a record is there twice"
    assert promised <= set(found), f"lost {sorted(promised - set(found))[:9]}"
    assert len(found) % 3 == 0, "a game is there in part"
    with (folder / "reads").open("ab") as reads:
        reads.write(b".")
    return len(promised), len(found)


def _started(job, folder, life):
    if child := os.fork():
        return child
    try:
        job(folder, life)
    except BaseException:
        traceback.print_exc()
    os._exit(1)


def _kill(child):
    os.kill(child, signal.SIGKILL)
    assert os.WIFSIGNALED(os.waitpid(child, 0)[1]), "a process failed by itself"


def kill_at_random(folder, kills, mergers):
    with appending(folder / "buffer") as writer:  # The children then have everything loaded.
        writer.write(**game(0))
    interop.tidy_buffer(folder / "buffer")
    _require_whole(folder)
    jobs, lives, chance = [_write] * 3 + [_read] + [_tidy] * mergers, count(1), random.Random(19)
    children = [_started(job, folder, next(lives)) for job in jobs]
    try:
        for _ in range(kills):
            time.sleep(chance.uniform(0, 0.08))
            victim = chance.randrange(len(jobs))
            dead, children[victim] = children[victim], None
            _kill(dead)
            children[victim] = _started(jobs[victim], folder, next(lives))
    finally:
        for child in filter(None, children):
            os.kill(child, signal.SIGKILL)
    for child in children:
        _kill(child)
    acknowledged, found = _require_whole(folder)
    return {
        "acknowledged": acknowledged,
        "found": found,
        "reads": (folder / "reads").stat().st_size,
    }


if __name__ == "__main__":
    print(json.dumps(kill_at_random(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))))
