"""The main job: Leela Zero chunks to zstd Arrow, then exports and verification."""

import math
import shutil
import statistics
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from isal import igzip

import interop
from benchmarks import baseline
from benchmarks.inputs import copies, sample_chunks
from benchmarks.measure import Report, interop_command, one_core, peak_megabytes, rates, seconds
from interop.runtimes.languages import RUNTIMES

RECORDS = 100_000
ROUNDS = 15


def require_same_values(chunk: Path) -> None:
    ours = interop.read_records(chunk).to_numpy()
    theirs = zip(*baseline.read_chunk(chunk), strict=True)
    for name, column in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(np.reshape(column, ours[name].shape), ours[name])


def speed(report: Report, chunks: Path, scratch: Path, records: int) -> None:
    files = sorted(chunks.iterdir())
    outputs = (scratch / f"output-{number}.arrow" for number in count())

    def convert(workers: int) -> int:
        interop.write_records(interop.read_records(chunks), next(outputs), workers=workers)
        return records

    def inflate() -> int:
        buffer = bytearray(1 << 18)
        for file in files:
            with igzip.IGzipFile(file) as stream:
                while stream.readinto(buffer):
                    pass
        return records

    def decode() -> int:
        return sum(map(len, interop.read_records(chunks).batches()))

    def peer() -> int:
        return sum(1 for _ in baseline.read_chunk(files[0]))

    with one_core():
        rate = rates(
            {
                "per-record NumPy reader": peer,
                "chunks to zstd Arrow, with checksums": partial(convert, 1),
                "chunks to Arrow batches in memory": decode,
                "inflating alone": inflate,
            },
            ROUNDS,
        )
    report.rates(f"Leela Zero chunks, one core, {records:,} records", rate)
    theirs, ours, _, inflating = rate.values()
    report.ratio("against the NumPy reader", ours / theirs, 70)
    report.figure("against inflating alone", f"{ours / inflating:.2f}x")
    report.figure(
        "size of the Arrow file",
        f"{(scratch / 'output-0.arrow').stat().st_size / records:.0f} B/record",
    )

    def inflate_twice_at_once() -> int:
        with ThreadPoolExecutor(2) as pool:
            return sum(pool.map(lambda _: inflate(), range(2)))

    jobs = partial(convert, 1), partial(convert, 2), inflate, inflate_twice_at_once
    one, two, alone, together = rates(dict(zip("abcd", jobs, strict=True)), ROUNDS).values()
    report.section("Two cores")
    report.figure("two workers", f"{two:,.0f} records/s")
    report.ratio("against one worker", two / one, 1.7)
    report.figure("what the second core gives to inflating alone", f"{together / alone:.2f}x")


def memory(report: Report, inputs: dict[int, Path], scratch: Path) -> None:
    report.section("The whole `interop convert` command, two workers")
    peaks = []
    for records, chunks in inputs.items():
        output = scratch / f"{records}.arrow"
        command = interop_command("convert", chunks, "-o", output, "--workers", "2", "--overwrite")
        peaks.append(statistics.median(peak_megabytes(command) for _ in range(3)))
        report.target(
            f"peak memory, {records:,} records", f"{peaks[-1]:.0f} MB", "600 MB", peaks[-1] < 600
        )
        report.figure(f"time, {records:,} records", f"{seconds(command):.2f} s")
    growth = peaks[1] / peaks[0]
    report.target("memory at ten times the input", f"{growth:.2f}x", "1.1x", growth <= 1.1)
    wait = statistics.median(seconds(interop_command("--help")) for _ in range(ROUNDS))
    report.target("interop --help", f"{wait:.2f} s", "0.3 s", wait <= 0.3)


def onward(report: Report, arrow: Path, scratch: Path, records: int) -> None:
    report.section(f"From the Arrow file of {records:,} records, whole commands")
    for format in ("dl4j", "torchsharp", "gotch", "leela"):
        took = seconds(interop_command("convert", arrow, "-o", scratch / format, "--to", format))
        report.figure(f"convert --to {format}", f"{took:.1f} s")
        shutil.rmtree(scratch / format)


def verification(report: Report, arrow: Path, records: int) -> None:
    report.section(f"`verify` against `check`, {records:,} records, whole commands")
    check = interop_command("check", arrow)
    for runtime in RUNTIMES.values():
        _ = runtime().built
        before = seconds(check)
        took = seconds(interop_command("verify", arrow, "--runtimes", runtime.name))
        checking = (before + seconds(check)) / 2
        report.at_most(f"{runtime.name}: {took:.1f} s against {checking:.1f} s", took / checking, 4)


def run(report: Report, samples: Path, scratch: Path) -> None:
    chunks = sample_chunks(samples)
    require_same_values(chunks[0])
    each = len(interop.read_records(chunks))
    times = math.ceil(RECORDS / each)
    records = times * each
    inputs = {n * records: copies(chunks, n * times, scratch / f"x{n}") for n in (1, 10)}
    speed(report, inputs[records], scratch, records)
    memory(report, inputs, scratch)
    onward(report, scratch / f"{records}.arrow", scratch, records)
    for size in inputs:
        verification(report, scratch / f"{size}.arrow", size)
