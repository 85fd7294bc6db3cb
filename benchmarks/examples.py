"""Shuffled float32 batches of 28x28 bytes, and the padding of bucketed sequences."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import interop
from benchmarks.measure import Report, one_core, peak_megabytes, rates

IMAGES, ROUNDS = 60_000, 15

_EPOCH = """
import sys, interop
for batch in interop.Loader(sys.argv[1:], 256): pass
"""
_SPOOL = """
import sys, interop, numpy
batch = numpy.ones((1000, 28, 28), "uint8"), numpy.ones(1000, int)
interop.Examples.from_iterable([batch] * int(sys.argv[1]), batched=True).digest()
"""


def by_numpy(x: Any, y: Any, size: int) -> int:
    order = np.random.default_rng().permutation(len(x))
    for at in range(0, len(x), size):
        rows = order[at : at + size]
        x[rows].astype(np.float32), y[rows]
    return len(x)


def by_loader(loader: interop.Loader) -> int:
    return sum(map(len, loader))


def speed(report: Report, x: Any, y: Any, path: Path) -> None:
    for size in (64, 256):
        jobs = {
            "NumPy's fancy indexing with a cast": partial(by_numpy, x, y, size),
            "Loader": partial(by_loader, interop.Loader(path, size)),
        }
        with one_core():
            rate = rates(jobs, ROUNDS)
        report.rates(f"{IMAGES:,} examples of 28x28 bytes in batches of {size}, one core", rate)
        peer, ours = rate.values()
        report.ratio("Loader against NumPy", ours / peer, 2)


def memory(report: Report, path: Path) -> None:
    """The loader's smaller set is two whole windows already."""
    commands = {
        ("an epoch", 12): lambda copies: [_EPOCH, *[str(path)] * copies],
        ("from_iterable", 1): lambda copies: [_SPOOL, str(copies * IMAGES // 1000)],
    }
    for (name, few), command in commands.items():
        report.section(f"Examples, peak memory of a process that runs {name}")
        peaks = {n: peak_megabytes([sys.executable, "-c", *command(n)]) for n in (few, 10 * few)}
        for copies, peak in peaks.items():
            report.figure(f"{copies * IMAGES:,} examples", f"{peak:.0f} MB")
        report.at_most("at ten times the examples", peaks[10 * few] / peaks[few], 1.1)


def padding(report: Report) -> None:
    report.section("Padded steps for each real one: lengths 3 to 39, batches of 32")
    for count in (300, 10_000):
        lengths = np.random.default_rng(0).integers(3, 40, count)
        sequences = interop.Sequences.from_ragged([np.ones((n, 1), "f4") for n in lengths])
        plain, bucketed = (
            sum(each.masks["features_0"].size for each in interop.Loader(sequences, 32, bucket=n))
            for n in (0, None)
        )
        report.figure(f"{count:,} sequences, only shuffled", f"{plain / lengths.sum():.2f}x")
        report.at_most(f"{count:,} sequences, bucketed", bucketed / lengths.sum(), 1.15)


def run(report: Report, samples: Path, scratch: Path) -> None:
    random = np.random.default_rng(0)
    x, y = random.integers(0, 256, (IMAGES, 28, 28), np.uint8), random.integers(0, 10, IMAGES)
    interop.write_examples(interop.Examples.from_arrays(x, y), path := scratch / "digits.arrow")
    speed(report, x, y, path)
    padding(report)
    memory(report, path)
