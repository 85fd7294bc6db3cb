"""python -m benchmarks SAMPLES [leela] [sources] [loader]. It needs Linux."""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.measure import Report

samples, *chosen = sys.argv[1:]
report = Report()
for name in chosen or ("leela", "sources", "loader"):
    with tempfile.TemporaryDirectory() as scratch:
        import_module(f"benchmarks.{name}").run(report, Path(samples).absolute(), Path(scratch))
sys.exit(f"\nTargets missed: {report.missed}" if report.missed else 0)
