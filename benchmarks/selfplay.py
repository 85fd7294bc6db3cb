"""Writing games of 25 records to a replay buffer, opening it, merging it and following it."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import interop
from benchmarks.measure import Report

GAMES, PLIES = 10_000, 25
SHAPES = {"Connect Four": ((2, 6, 7), 7), "9x9 Go": ((18, 9, 9), 82)}


def timed(job: Callable[..., object], *arguments: object) -> float:
    """In seconds of the processor, which a busy machine disturbs less. Nothing here waits."""
    started = time.process_time()
    job(*arguments)
    return time.process_time() - started


def write(folder: Path, shape: tuple[int, ...], moves: int, writers: int, games: int) -> None:
    random = np.random.default_rng(0)
    planes = random.integers(0, 2, (PLIES, *shape), np.uint8)
    policy, outcome = random.dirichlet(np.ones(moves), PLIES), random.choice([-1, 1], PLIES)
    each = [interop.RecordWriter(folder, append=True) for _ in range(writers)]
    for number in range(games):
        each[number % writers].write(planes, policy, outcome)
    for writer in each:
        writer.close()


def epoch(folder: Path) -> None:
    all(interop.Loader(folder, 256, follow=GAMES * PLIES))


def run(report: Report, samples: Path, scratch: Path) -> None:
    for name, (shape, moves) in SHAPES.items():
        write(scratch / f"warm {name}", shape, moves, 1, 1)
        epoch(scratch / f"warm {name}")
        report.section(f"A buffer of {GAMES:,} games of {name}, from four writers by turns")
        rate = GAMES / timed(write, folder := scratch / name, shape, moves, 4, GAMES)
        report.target("writing", f"{rate:,.0f} games/s", "2,000", rate >= 2000)
        for state in ("as written", "merged"):
            if state == "merged":
                report.figure("merging", f"{timed(interop.tidy_buffer, folder):.2f} s")
            taken = timed(lambda path: len(interop.read_records(path).newest(10**9)), folder)
            report.target(f"opening, {state}", f"{taken:.3f} s", "under 1 s", taken < 1)
            report.figure(
                f"an epoch, {state}", f"{GAMES * PLIES / timed(epoch, folder):,.0f} records/s"
            )
