"""256 MB of float32 through each binary format and each bridge."""

import math
import timeit
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np

import interop
from benchmarks.measure import Report, interop_command, peak_megabytes
from interop.formats import forms
from interop.tensors.dtypes import Array

SHAPE, ROUNDS = (64, 1000, 1000), 4


def times(jobs: Mapping[str, Callable[[], object]]) -> dict[str, float]:
    """The least seconds of each. Fresh memory can cost a virtual machine three times as much."""
    least = dict.fromkeys(jobs, math.inf)
    for _ in range(ROUNDS):
        for name, job in jobs.items():
            for _ in range(2):
                least[name] = min(least[name], timeit.timeit(job, number=1))
    return least


def compared(report: Report, title: str, seconds: dict[str, float], most: float) -> None:
    (peer, base), *others = seconds.items()
    report.section(title)
    report.figure(peer, f"{1000 * base:.0f} ms")
    for name, taken in others:
        report.at_most(name, taken / base, most)


def files(report: Report, array: Array, scratch: Path) -> None:
    """Each write is to a new file, as it would otherwise also pay for freeing the old one."""

    def fresh(write: Callable[[Path], object]) -> None:
        write(scratch / "new.npy")
        (scratch / "new.npy").unlink()

    writers: dict[str, Callable[[Path], object]] = {"numpy.save": partial(np.save, arr=array)}
    writers |= {
        name: partial(interop.write_tensors, array, format=name)
        for name in [form.format for form in forms("tensors")]
    }
    seconds = times({name: partial(fresh, write) for name, write in writers.items()})
    compared(report, "Writing 256 MB and deleting it", seconds, 1.5)

    readers: dict[str, Callable[[], object]] = {"numpy.load": partial(np.load, scratch / "npy")}
    for name in [form.format for form in forms("tensors")]:
        writers[name](scratch / name)
        known = {"dtype": "float32", "shape": SHAPE} if name == "thfile" else {}
        readers[name] = partial(interop.read_tensors, scratch / name, name, **known)
    compared(report, "Reading 256 MB", times(readers), 1.5)


def memory(report: Report, array: Array, scratch: Path) -> None:
    """Transposed tensors are the worst case, since each must be copied to be written."""
    quarters = {str(number): part.T for number, part in enumerate(np.split(array, 4))}
    np.savez(scratch / "large.npz", **quarters)  # type: ignore[arg-type]
    np.savez(scratch / "small.npz", np.zeros(1))
    report.section("Peak memory of converting four transposed tensors of 64 MB, less start-up")
    for to in ("safetensors", "torch", "torchsharp", "gotch", "npz", "arrow"):
        small, large = (
            peak_megabytes(
                interop_command(
                    "convert", scratch / name, "-o", scratch / "out", "--to", to, "--overwrite"
                )
            )
            for name in ("small.npz", "large.npz")
        )
        report.target(to, f"{large - small:.0f} MB", "five tensors, 320 MB", large - small < 330)


def larger_than_memory(report: Report, scratch: Path) -> None:
    """It needs 9 GB of disk."""
    values = np.random.default_rng(0).random((2048, 2048), np.float32)
    source, output = scratch / "4gb.safetensors", scratch / "4gb.out"
    interop.write_tensors({f"layers.{n}.weight": values for n in range(256)}, source)

    def measure(name: str, *arguments: str | Path) -> None:
        peak = peak_megabytes(interop_command(*arguments))
        report.target(name, f"{peak:.0f} MB", "500 MB", peak < 500)

    report.section("Peak memory for a 4 GB safetensors file of 16 MB tensors")
    measure("info", "info", source)
    for to in [form.format for form in forms("tensors") if not form.is_lone]:
        measure(f"convert to {to}", "convert", source, "-o", output, "--to", to)
        measure(f"diff with {to}", "diff", source, output, "--from-b", to)
        output.unlink()
    source.unlink()


def bridges(report: Report, array: Array) -> None:
    from interop.bridges import dotnet, jvm

    jvm.start()
    dotnet.start()
    indarray, theirs, tensor = (
        jvm.to_indarray(array, copy=True),
        dotnet.to_array(array),
        dotnet.to_tensor(array),
    )

    jobs: dict[str, Callable[[], object]] = {
        "numpy.copy": array.copy,
        "to an INDArray, as a view": partial(jvm.to_indarray, array),
        "to an INDArray, as a copy": partial(jvm.to_indarray, array, copy=True),
        "from an INDArray, as a view": partial(jvm.to_numpy, indarray),
        "from an INDArray, as a copy": partial(jvm.to_numpy, indarray, copy=True),
        "to a .NET array": partial(dotnet.to_array, array),
        "to a FloatTensor": partial(dotnet.to_tensor, array),
        "from a .NET array, as a view": partial(dotnet.to_numpy, theirs),
        "from a FloatTensor, as a copy": partial(dotnet.to_numpy, tensor, copy=True),
    }
    compared(report, "Bridges, 256 MB", times(jobs), 2)


def run(report: Report, samples: Path, scratch: Path) -> None:
    array = np.random.default_rng(0).random(SHAPE, np.float32)
    files(report, array, scratch)
    memory(report, array, scratch)
    larger_than_memory(report, scratch)
    bridges(report, array)
