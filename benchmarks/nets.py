"""A Leela Zero network of 40 blocks and 256 filters to ONNX, beside NumPy's parsing of it."""

import sys
from pathlib import Path

import numpy as np

from benchmarks.measure import Report, cost_of, interop_command

BLOCKS, FILTERS = 40, 256
OURS, PEER = "interop convert", "numpy.loadtxt of each line"

_PEER = """
import sys, numpy
with open(sys.argv[1]) as lines:
    tensors = [numpy.loadtxt([line], numpy.float32) for line in lines]
"""


def write_net(path: Path) -> int:
    """With six digits, as the engine's trainer writes them. Gives the number of weights."""

    def unit(inputs: int, outputs: int, cells: int) -> list[int]:
        return [inputs * outputs * cells, outputs, outputs, -outputs]  # Variances are positive.

    sizes = unit(18, FILTERS, 9) + 2 * BLOCKS * unit(FILTERS, FILTERS, 9)
    sizes += [*unit(FILTERS, 2, 1), 722 * 362, 362, *unit(FILTERS, 1, 1), 361 * 256, 256, 256, 1]
    random, lines = np.random.default_rng(0), {}
    for size in sorted(set(sizes)):
        values = random.normal(0, 0.02, size) if size > 0 else random.uniform(0.5, 2, -size)
        lines[size] = " ".join(f"{value:.6g}" for value in values.tolist()) + "\n"
    with path.open("w") as file:
        file.writelines(["1\n", *map(lines.__getitem__, sizes)])
    return sum(map(abs, sizes))


def run(report: Report, samples: Path, scratch: Path) -> None:
    weights = write_net(net := scratch / "net.txt")
    costs = {
        OURS: cost_of(interop_command("convert", net, "-o", scratch / "net.onnx")),
        PEER: cost_of([sys.executable, "-c", _PEER, str(net)]),
    }
    report.section(f"A Leela Zero network of {weights:,} weights, whole process")
    for name, cost in costs.items():
        report.figure(f"{name}, CPU time", f"{cost.cpu_seconds:.2f} s")
        report.figure(f"{name}, peak memory", f"{cost.megabytes:.0f} MB")
    report.at_most("CPU time against NumPy's", costs[OURS].cpu_seconds / costs[PEER].cpu_seconds, 1)
    report.at_most("memory against the weights", costs[OURS].megabytes * 1e6 / (4 * weights), 3)
