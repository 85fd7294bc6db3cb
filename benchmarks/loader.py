"""Shuffled float32 batches of 256 with symmetries."""

import math
import subprocess
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

import interop
from benchmarks import peers
from benchmarks.inputs import sample_chunks
from benchmarks.measure import Job, Report, one_core, peak_megabytes, rates
from interop.pytorch import BatchDataset
from interop.records.scaled import FORMS

BATCH, RECORDS, ROUNDS = 256, 250_000, 9

_EPOCH = """
import sys, interop
for batch in interop.Loader(interop.read_records(sys.argv[1:]), 256): pass
"""

_IN_STEP = """
import sys, interop
loader = interop.Loader(sys.argv[1], 256)
for _ in sys.stdin:
    print(sum(map(len, loader)), flush=True)
"""


def epoch(loader: interop.Loader) -> int:
    return sum(map(len, loader))


def copier(batch: interop.Batch) -> Job:
    sources = [array.copy() for array in (batch.planes, batch.policy, batch.outcome)]
    targets = [array.copy() for array in sources]

    def copy() -> int:
        for _ in range(500):
            for source, target in zip(sources, targets, strict=True):
                np.copyto(target, source)
        return 500 * BATCH

    return copy


def require_same_batch(records: interop.Records) -> None:
    """The peers do the same job, but for turning a whole batch one way."""
    rows, shape = peers.packed(records[:BATCH]), records.layout.planes.shape
    for number, name in enumerate(interop.SYMMETRIES):
        [ours] = interop.Loader(records[:BATCH], BATCH, shuffle=False, symmetries=[name])
        theirs = peers.finished(rows, shape, number)
        for found, expected in zip(theirs, (ours.planes, ours.policy, ours.outcome), strict=True):
            np.testing.assert_array_equal(found, expected)


def speed(report: Report, plain: Path, zstd: Path, scratch: Path) -> None:
    def loader(path: Path, **options: Any) -> interop.Loader:
        return interop.Loader(path, BATCH, **options)

    require_same_batch(records := interop.read_records(plain))
    given = peers.packed(records), records.layout.planes.shape, BATCH
    jobs: dict[str, Job] = {
        "copying the finished batch": copier(next(iter(loader(plain)))),
        "uncompressed": partial(epoch, loader(plain)),
        "zstd": partial(epoch, loader(zstd)),
        "zstd, first epoch (verifies checksums)": lambda: epoch(loader(zstd)),
        "window=None, after the first epoch": partial(epoch, loader(plain, window=None)),
        "NumPy, from memory": peers.with_numpy(*given),
        "Hugging Face datasets, then NumPy": peers.with_hugging_face(*given, scratch / "theirs"),
    }
    with one_core():
        rate = rates(jobs, ROUNDS)
    report.rates(f"Loader, one core, {len(records):,} records", rate)
    copying, stored, compressed, _, whole, numpy, hugging_face = rate.values()
    report.ratio("uncompressed against copying", stored / copying, 0.7)
    report.ratio("zstd against copying", compressed / copying, 0.38)
    report.figure("window=None against copying", f"{whole / copying:.2f}x")
    for name, peer in (("NumPy", numpy), ("Hugging Face", hugging_face)):
        ratios = "; ".join(f"{ours / peer:.1f}x" for ours in (whole, stored, compressed))
        report.figure(f"window=None; uncompressed; zstd against {name}", ratios)


def two_threads(report: Report, zstd: Path) -> None:
    """What a second core can give at all is told by two processes that share nothing."""
    command = [sys.executable, "-c", _IN_STEP, str(zstd)]
    with ExitStack() as stack:
        start = partial(subprocess.Popen, command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        others: list[Any] = [stack.enter_context(start()) for _ in range(2)]

        def side_by_side() -> int:
            for process in others:
                process.stdin.write(b"\n")
            return sum(int(process.stdout.readline()) for process in others)

        jobs: dict[str, Job] = {
            f"threads={n}": partial(epoch, interop.Loader(zstd, BATCH, threads=n)) for n in (1, 2)
        }
        rate = rates(jobs | {"two processes, together": side_by_side}, ROUNDS)
    report.rates("Loader on zstd, two cores", rate)
    _, threads, processes = rate.values()
    report.ratio("two threads against two processes", threads / processes, 0.9)


def lc0(report: Report, samples: Path, scratch: Path) -> None:
    """Copies would flatter the size, so that is of the samples once, less an empty file's."""
    files = sorted(samples.glob("lc0/*.gz"))
    sources = {file: interop.read_records(file) for file in files}
    if not sources:
        report.section(f"Lc0: skipped, since there are no chunks in {samples}/lc0")
        return

    def stored(records: interop.Records, **options: Any) -> int:
        interop.write_records(records, path := scratch / "lc0.arrow", overwrite=True, **options)
        return path.stat().st_size

    report.section("Lc0's records: bytes of each in the source; in Arrow; with --planes plain")
    kinds = {str(each.encoding): each.encoding for each in sources.values()}
    groups = [[f for f in files if sources[f].encoding == each] for each in kinds.values()]
    for name, group in zip(kinds, groups, strict=True):
        records, source = interop.read_records(group), sum(f.stat().st_size for f in group)
        sizes = [stored(records, planes=x) - stored(records[:0], planes=x) for x in FORMS]
        each = "; ".join(f"{size / len(records):.0f}" for size in (source, *sizes))
        report.figure(f"{name}, {len(records)} records", each)
        if len(records) >= 200:  # In fewer, the batch's own header counts for much.
            report.at_most("against the source", sizes[0] / source, 1.3)

    stored(
        records := interop.read_records(
            groups[0] * (50_000 // len(interop.read_records(groups[0])))
        )
    )
    loader = interop.Loader(scratch / "lc0.arrow", BATCH)
    jobs: dict[str, Job] = {
        "copying the finished batch": copier(next(iter(loader))),
        "zstd": partial(epoch, loader),
        "zstd, first epoch": lambda: epoch(interop.Loader(scratch / "lc0.arrow", BATCH)),
    }
    with one_core():
        rate = rates(jobs, ROUNDS)
    report.rates(f"Loader on Lc0's records, one core, {len(records):,} records", rate)
    copying, ours, _ = rate.values()
    report.ratio("against copying", ours / copying, 0.2)


def device(report: Report, path: Path) -> None:
    if not torch.cuda.is_available():
        report.section("Loader on a GPU: skipped, since there is none")
        return

    def run_through(batches: Iterable[Any]) -> int:
        records = sum(map(len, batches))
        torch.cuda.synchronize()
        return records

    streamed = BatchDataset(path, 4096, device="cuda", window=None, threads=2)
    dense = next(iter(interop.Loader(path, 4096))).pin_memory()
    jobs: dict[str, Job] = {
        "sent packed, expanded on the device": partial(run_through, streamed),
        "copying a finished, pinned batch": lambda: run_through(
            dense.to("cuda", True) for _ in range(50)
        ),
    }
    rate = rates(jobs, ROUNDS)
    report.rates(f"Loader on {torch.cuda.get_device_name()}, batches of 4,096", rate)
    ours = next(iter(rate.values()))
    report.target("streamed", f"{ours:,.0f} records/s", "2,000,000", ours >= 2e6)


def memory(report: Report, zstd: Path) -> None:
    """The smaller set is four windows, by when the allocator has what it will keep."""
    report.section("Loader, peak memory of a process that runs one epoch")
    peaks = [
        peak_megabytes([sys.executable, "-c", _EPOCH, *[str(zstd)] * times]) for times in (2, 20)
    ]
    for times, peak in zip((2, 20), peaks, strict=True):
        report.figure(f"{times * len(interop.read_records(zstd)):,} records", f"{peak:.0f} MB")
    growth = peaks[1] / peaks[0]
    report.target("at ten times the records", f"{growth:.2f}x", "1.1x", growth <= 1.1)


def run(report: Report, samples: Path, scratch: Path) -> None:
    chunks = sample_chunks(samples)
    records = interop.read_records(chunks * math.ceil(RECORDS / len(interop.read_records(chunks))))
    plain, zstd = scratch / "plain.arrow", scratch / "zstd.arrow"
    interop.write_records(records, plain, compression="none")
    interop.write_records(records, zstd)
    speed(report, plain, zstd, scratch)
    two_threads(report, zstd)
    lc0(report, samples, scratch)
    device(report, plain)
    memory(report, zstd)
