"""python -m benchmarks SAMPLES [PART...]. It needs Linux."""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.measure import Report

PARTS = (
    "leela",
    "sources",
    "loader",
    "examples",
    "selfplay",
    "adapters",
    "tensors",
    "tables",
    "models",
    "nets",
    "syft",
)
# The part "scale" takes twenty minutes, so it runs only when it is named.

samples, *chosen = sys.argv[1:]
report = Report()
for name in chosen or PARTS:
    with tempfile.TemporaryDirectory() as scratch:
        import_module(f"benchmarks.{name}").run(report, Path(samples).absolute(), Path(scratch))
sys.exit(f"\nTargets missed: {report.missed}" if report.missed else 0)
