"""Shuffled float32 batches of 256 with symmetries."""

import math
import sys
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

import interop
from benchmarks import baseline
from benchmarks.inputs import sample_chunks
from benchmarks.measure import Job, Report, one_core, peak_megabytes, rates
from interop.pytorch import BatchDataset

BATCH, RECORDS, ROUNDS = 256, 250_000, 9

_EPOCH = """
import sys, interop
for batch in interop.Loader(interop.read_records(sys.argv[1:]), 256): pass
"""

Item = tuple[torch.Tensor, ...]


class PerItem(Dataset[Item]):
    """The usual way: keep a chunk's text in memory, and decode and turn one record per call."""

    def __init__(self, chunk: Path) -> None:
        self._lines = baseline.read_lines(chunk)

    def __len__(self) -> int:
        return len(self._lines) // 19

    def __getitem__(self, index: int) -> Item:
        flat, policy, outcome = baseline.read_record(*self._lines[19 * index : 19 * index + 19])
        side, symmetry = math.isqrt(flat.shape[1]), np.random.randint(8)
        planes, moves = flat.reshape(-1, side, side), policy[:-1].reshape(side, side)
        if symmetry >= 4:
            planes, moves = planes.mT, moves.T
        planes, moves = np.rot90(planes, symmetry, (1, 2)), np.rot90(moves, symmetry)
        arrays = planes.astype(np.float32, order="C"), np.append(moves, policy[-1])
        return *map(torch.from_numpy, arrays), torch.tensor(outcome)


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


def speed(report: Report, chunk: Path, plain: Path, zstd: Path) -> None:
    def loader(path: Path, **options: Any) -> interop.Loader:
        return interop.Loader(interop.read_records(path), BATCH, **options)

    per_item = DataLoader(PerItem(chunk), BATCH, shuffle=True)
    jobs: dict[str, Job] = {
        "copying the finished batch": copier(next(iter(loader(plain)))),
        "a per-item PyTorch Dataset": lambda: sum(len(batch[0]) for batch in islice(per_item, 8)),
        "memory-mapped": partial(epoch, loader(plain)),
        "zstd": partial(epoch, loader(zstd)),
        "zstd, first epoch (verifies checksums)": lambda: epoch(loader(zstd)),
        "window=None, after the first epoch": partial(epoch, loader(plain, window=None)),
    }
    torch.set_num_threads(1)
    with one_core():
        rate = rates(jobs, ROUNDS)
    report.rates(f"Loader, one core, {len(interop.read_records(plain)):,} records", rate)
    copying, peer, mapped, compressed, _, whole = rate.values()
    report.ratio("memory-mapped against copying", mapped / copying, 0.5)
    report.ratio("zstd against copying", compressed / copying, 0.25)
    report.figure("window=None against copying", f"{whole / copying:.2f}x")
    report.ratio("memory-mapped against the per-item Dataset", mapped / peer, 100)

    jobs = {f"zstd, {n} thread(s)": partial(epoch, loader(zstd, threads=n)) for n in (1, 2)}
    report.rates("Loader, two cores", rates(jobs, ROUNDS))


def device(report: Report, path: Path) -> None:
    if not torch.cuda.is_available():
        report.section("Loader on a GPU: skipped, since there is none")
        return
    batches = BatchDataset(path, 4096, device="cuda", window=None)

    def stream() -> int:
        records = sum(map(len, batches))
        torch.cuda.synchronize()
        return records

    title = f"Loader on {torch.cuda.get_device_name()}, batches of 4,096"
    report.rates(title, rates({"sent packed, expanded on the device": stream}, ROUNDS))


def memory(report: Report, zstd: Path) -> None:
    report.section("Loader, peak memory of a process that runs one epoch")
    peaks = [
        peak_megabytes([sys.executable, "-c", _EPOCH, *[str(zstd)] * times]) for times in (1, 10)
    ]
    for times, peak in zip((1, 10), peaks, strict=True):
        report.figure(f"{times * len(interop.read_records(zstd)):,} records", f"{peak:.0f} MB")
    growth = peaks[1] / peaks[0]
    report.target("at ten times the records", f"{growth:.2f}x", "1.1x", growth <= 1.1)


def run(report: Report, samples: Path, scratch: Path) -> None:
    chunks = sample_chunks(samples)
    records = interop.read_records(chunks * math.ceil(RECORDS / len(interop.read_records(chunks))))
    plain, zstd = scratch / "plain.arrow", scratch / "zstd.arrow"
    interop.write_records(records, plain, compression="none")
    interop.write_records(records, zstd)
    speed(report, chunks[0], plain, zstd)
    device(report, plain)
    memory(report, zstd)
