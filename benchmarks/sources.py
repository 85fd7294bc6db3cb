"""SGF and Minigo to zstd Arrow, and the first conversion after installing."""

import os
import shutil
import statistics
import subprocess
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from isal import igzip_lib

import interop
from benchmarks.inputs import copies, sample_chunks
from benchmarks.measure import Job, Report, interop_command, one_core, rates, seconds

ROUNDS = 7


def converter(source: Path, scratch: Path, workers: int = 1) -> Job:
    def convert() -> int:
        records = interop.read_records(source)
        interop.write_records(records, scratch / "output.arrow", overwrite=True, workers=workers)
        return len(records)

    return convert


def idle_network(path: Path) -> Path:
    """Leela Zero needs weights to start, though not to dump games: one block of four filters."""
    filters, points = 4, 361
    sizes = [18 * 9 * filters, *[filters] * 3, *[9 * filters**2, *[filters] * 3] * 2]
    sizes += [2 * filters, 2, 2, 2, 2 * points * (points + 1), points + 1]
    sizes += [filters, 1, 1, 1, points * 256, 256, 256, 1]
    path.write_text("1\n" + "".join(" ".join(["0.1"] * size) + "\n" for size in sizes))
    return path


def sgf(report: Report, samples: Path, scratch: Path) -> None:
    games = sorted(samples.glob("sgf/full-game-*.sgf"))
    if not games:
        report.section(f"SGF: skipped, since there are no games in {samples}/sgf")
        return
    collection = scratch / "games.sgf"
    collection.write_bytes(b"\n".join(game.read_bytes() for game in games) * 50)
    records = len(interop.read_records(collection))
    jobs = {
        "one collection to zstd Arrow": converter(collection, scratch),
        "one file a game to zstd Arrow": converter(copies(games, 50, scratch / "games"), scratch),
    }
    leelaz = shutil.which("leelaz", path=f"{os.environ['PATH']}:/usr/games")
    if leelaz:
        command = [
            leelaz,
            "--cpu-only",
            "-q",
            "-g",
            "-t1",
            "-w",
            str(idle_network(scratch / "net")),
        ]

        def dump() -> int:
            script = f"dump_supervised {collection.name} dumped\nquit\n".encode()
            subprocess.run(command, input=script, cwd=scratch, check=True, capture_output=True)
            return records

        jobs["leelaz dump_supervised"] = dump
    with one_core():
        rate = rates(jobs, 3)
    report.rates(f"SGF, one core, {records:,} records", rate)
    one, two = rates({str(n): converter(collection, scratch, n) for n in (1, 2)}, ROUNDS).values()
    report.ratio("two workers against one", two / one, 1.05)
    if not leelaz:
        report.figure("against leelaz", "skipped: not installed")
        return
    if len(interop.read_records(f"{scratch}/dumped*")) != records:
        raise RuntimeError("leelaz did not dump every move")
    ours, _, theirs = rate.values()
    starting = min(seconds(command) for _ in range(3))
    report.ratio("against leelaz, less its start-up", ours * (1 / theirs - starting / records), 30)


def minigo(report: Report, samples: Path, scratch: Path) -> None:
    """Our writer lays the samples out; zlib packs them at its default level, like TensorFlow."""
    records = interop.read_records(sample_chunks(samples), encoding="minigo-agz")
    for layout in ("nhwc", "nchw"):
        plain, packed = scratch / f"{layout}.tfrecord", scratch / f"{layout}.tfrecord.zz"
        interop.write_records(records, plain, layout=layout)
        packed.write_bytes(zlib.compress(plain.read_bytes()))
        folder = copies([packed], 7, scratch / layout)

        def inflate(start: Callable[[], Callable[[bytes], bytes]], folder: Path = folder) -> int:
            for file in folder.iterdir():
                decompress = start()
                with file.open("rb") as stream:
                    while piece := stream.read(1 << 13):
                        decompress(piece)
            return 7 * len(records)

        jobs: dict[str, Job] = {
            "to zstd Arrow, with both formats' checksums": converter(folder, scratch),
            "inflating alone, with ISA-L as we do": partial(
                inflate, lambda: igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_ZLIB).decompress
            ),
            "inflating alone, with zlib": partial(inflate, lambda: zlib.decompressobj().decompress),
        }
        with one_core():
            rate = rates(jobs, ROUNDS)
        report.rates(f"Minigo, {layout}, one core, {7 * len(records):,} records", rate)
        ours, with_isal, with_zlib = rate.values()
        report.figure("against ISA-L", f"{ours / with_isal:.2f}x")
        report.figure("against zlib", f"{ours / with_zlib:.2f}x")


def first_run(report: Report, samples: Path, scratch: Path) -> None:
    """An empty cache of compiled kernels is what a new installation has."""
    report.section("The first `convert` after installing, against the next")
    sources = {"chunks": sample_chunks(samples)[0], "Minigo": scratch / "nhwc.tfrecord.zz"}
    if games := sorted(samples.glob("sgf/full-game-*.sgf")):
        sources["SGF"] = games[0]
    for name, source in sources.items():
        command = interop_command("convert", source, "-o", scratch / "first.arrow", "--overwrite")
        waits = []
        for attempt in range(3):
            cold = ["env", f"NUMBA_CACHE_DIR={scratch}/{name}-{attempt}", *command]
            waits.append(seconds(cold) - seconds(cold))
        wait = statistics.median(waits)
        report.target(name, f"{wait:.1f} s more", "at most 2 s", wait <= 2)


def run(report: Report, samples: Path, scratch: Path) -> None:
    sgf(report, samples, scratch)
    minigo(report, samples, scratch)
    first_run(report, samples, scratch)
