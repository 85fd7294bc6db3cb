"""The Java, C# and Go loaders beside Python's, on the same file and the same core."""

import math
import statistics
from pathlib import Path

import interop
from benchmarks.inputs import sample_chunks
from benchmarks.measure import Report, one_core, rates
from interop.runtimes.languages import RUNTIMES
from interop.runtimes.runtime import Runtime
from interop.runtimes.verify_tasks import loader_trial

BATCH, RECORDS, WINDOW, ROUNDS, EPOCHS = 256, 250_000, 65_536, 3, 3
_EXPORTED = 10_000  # A float export takes 27 kB a record.


def run(report: Report, samples: Path, scratch: Path) -> None:
    chunks = sample_chunks(samples)
    records = interop.read_records(chunks * math.ceil(RECORDS / len(interop.read_records(chunks))))
    interop.write_records(records, path := scratch / "zstd.arrow")
    interop.write_records(records[:_EXPORTED], scratch / "export", "dl4j", dtype="float32")
    task = loader_trial(path, 0, batch_size=BATCH, window=WINDOW).task
    task |= {"task": "time", "count": None, "epochs": EPOCHS}
    runtimes = {name: kind() for name, kind in RUNTIMES.items()}
    for runtime in runtimes.values():
        _ = runtime.built

    def native(runtime: Runtime, **changes: object) -> float:
        [result] = runtime.perform([task | changes])
        return result["records"] / result["seconds"]

    loader = interop.Loader(interop.read_records(path), BATCH, window=WINDOW)
    rounds = []
    with one_core():
        for _round in range(ROUNDS):
            taken = rates({"Python": lambda: sum(map(len, loader))}, EPOCHS)
            taken |= {name: native(runtime) for name, runtime in runtimes.items()}
            own = native(runtimes["jvm"], route="dl4j", path=scratch / "export")
            rounds.append(taken | {"DL4J's file iterator on a float export": own})
    rate = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
    report.rates(f"Loaders on zstd, one core, {len(records):,} records", rate)
    for name in runtimes:
        report.ratio(
            f"{name} against Python", rate[name] / rate["Python"], 0.85 if name == "jvm" else 0.5
        )
    report.ratio("jvm against DL4J's file iterator", rate["jvm"] / list(rate.values())[-1], 15)
