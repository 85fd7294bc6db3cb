"""A long CSV table as sequences and as examples: speed beside `pyarrow.csv`, and memory."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.csv

import interop
from benchmarks.measure import Report, interop_command, one_core, peak_megabytes
from benchmarks.tensors import times

ROWS, STEPS = 400_000, 50


def write_table(path: Path, rows: int) -> Path:
    """An id, a step and 14 numbers in each row, sorted by id."""
    values = np.random.default_rng(0).standard_normal((STEPS, 14))
    steps = [f"@,{at},{','.join(f'{x:.6g}' for x in row)}\n" for at, row in enumerate(values)]
    with path.open("w") as file:
        file.write(f"id,t,{','.join(f'x{at}' for at in range(13))},y\n")
        file.writelines("".join(steps).replace("@", str(each)) for each in range(rows // STEPS))
    return path


def run(report: Report, samples: Path, scratch: Path) -> None:
    path = write_table(scratch / "long.csv", ROWS)
    long: dict[str, Any] = {"id_column": "id", "time_column": "t", "num_labels": 1}
    jobs: dict[str, Callable[[], object]] = {
        "pyarrow.csv": partial(pyarrow.csv.read_csv, path),
        "sequences": lambda: list(interop.read_sequences(path, **long).batches()),
        "examples": lambda: list(interop.read_examples(path, targets="y").batches()),
    }
    cores = pyarrow.cpu_count()
    pyarrow.set_cpu_count(1)  # Threads that it has already started would keep their cores.
    with one_core():
        seconds = times(jobs)
    pyarrow.set_cpu_count(cores)
    report.section("A CSV table of 16 columns, on one core")
    for name, taken in seconds.items():
        report.figure(name, f"{ROWS / taken:,.0f} rows/s")
    larger = write_table(scratch / "longer.csv", 4 * ROWS)
    for name, flags in (("sequences", "--id-column"), ("examples", "--targets")):
        report.ratio(f"{name} against pyarrow.csv", seconds["pyarrow.csv"] / seconds[name], 0.5)
        output = ("-o", scratch / f"{name}.arrow", "--overwrite", flags, "id")
        small, large = (
            peak_megabytes(interop_command("convert", each, *output)) for each in (path, larger)
        )
        report.figure(f"{name}, peak memory", f"{small:.0f} MB, and {large:.0f} MB at four times")
        report.at_most(f"{name}, its growth", large / small, 1.25)
