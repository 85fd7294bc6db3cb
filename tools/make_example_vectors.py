"""Write the vectors of examples, and `buckets.json` from the specification alone.

python tools/make_example_vectors.py schemas/vectors
"""

import hashlib
import json
import struct
import sys
from pathlib import Path
from typing import Any

import numpy as np
from make_order_vectors import BLOCK, BLOCKS, MASK, draw, sequence

import interop
from interop.runtimes.verify_tasks import example_export, table_batches

BUCKET = 5
USUAL: dict[str, Any] = {"records": 10_000, "seed": 0, "epoch": 0, "batch_size": 48}
USUAL |= {"bucket": 64, "window": 4096}
USUAL |= {"sample": 1.0, "rank": 0, "world_size": 1, "drop_last": False}
CHANGES: list[dict[str, Any]] = [
    {"records": 10, "batch_size": 3},
    {"records": 10, "batch_size": 3, "drop_last": True},
    {},
    {"seed": -7, "epoch": 3, "bucket": 5, "window": 65_536, "drop_last": True},
    {"sample": 0.3, "rank": 1, "world_size": 3, "bucket": 4},
    {"batch_size": 5000},
    {"bucket": 0},
]


def bucketed(case: dict[str, Any]) -> list[int]:
    share = [r for r, _ in sequence(case | {"shuffle": True, "symmetries": [0]})]
    epoch, size = draw(case["seed"] & MASK, case["epoch"]), case["batch_size"]
    blocks = sorted(range(-(-case["records"] // BLOCK)), key=lambda b: draw(draw(epoch, BLOCKS), b))
    windows = [blocks.index(r // BLOCK) // -(-case["window"] // BLOCK) for r in share]
    for window in set(windows) if case["bucket"] else ():
        a, b = windows.index(window), windows.index(window) + windows.count(window)
        a, b = (
            -(-a // size) * size,
            b if b == len(share) and not case["drop_last"] else b // size * size,
        )
        for at in range(a, b, case["bucket"] * size):
            pool = sorted(
                share[at : min(at + case["bucket"] * size, b)], key=lambda r: 7919 * r % 37
            )
            batches = [pool[first : first + size] for first in range(0, len(pool), size)]
            batches.sort(key=lambda batch: (len(batch) < size, draw(draw(epoch, BUCKET), batch[0])))
            share[at : at + len(pool)] = [r for batch in batches for r in batch]
    return share


def described(case: dict[str, Any]) -> dict[str, Any]:
    share = bucketed(case)
    sha256 = hashlib.sha256(struct.pack(f"<{len(share)}q", *share)).hexdigest()
    return case | {"count": len(share), "first": share[:10], "sha256": sha256}


def datasets() -> dict[str, Any]:
    random = np.random.default_rng(18)

    def numbers(dtype: str, *shape: int) -> Any:
        if "float" in dtype:
            return random.normal(0, 100, (10, *shape)).astype(dtype)
        low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return random.integers(low, min(high, 2**63 - 1), (10, *shape), dtype, endpoint=True)

    names = np.array(["cat", "dog", "émeu"])[np.arange(10) % 3]
    integers = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    inputs = {dtype: numbers(dtype, 3) for dtype in (*integers, "float16", "float32", "float64")}
    inputs |= {"bool": numbers("bool", 3, 5), "Day of week": np.arange(10, dtype="u1") % 7}
    targets = {"animal": names, "age": numbers("float64"), "box": numbers("float32", 4)}
    targets |= {"count": numbers("uint8"), "flags": numbers("bool", 2)}
    lengths = [3 + 7919 * row % 37 for row in range(21)]
    return {
        "images": interop.Examples.from_arrays({"image": numbers("uint8", 1, 4, 5)}, {"y": names}),
        "several": interop.Examples.from_arrays(
            inputs,
            targets,
            masks={"age": np.arange(10) % 3 > 0, "box": random.random((10, 4), "f4")},
            extras={"id": [None, *"abcdefghi"], "weight": numbers("float32")},
            classes={"Day of week": 7},
        ),
        "ragged": interop.Sequences.from_ragged(
            (
                [random.normal(size=(length, 2)) for length in lengths],
                [random.integers(0, 255, 3, "u1") for _ in lengths],
            ),
            (
                [random.random((1, 3), "f4") for _ in lengths],
                [random.integers(0, 9, (length, 1), "i4") for length in lengths],
            ),
            labels_masks=(None, [random.random(length) < 0.8 for length in lengths]),
        ),
    }


def tasks(name: str, data: Any, folder: Path) -> list[dict[str, Any]]:
    path, listed = folder / f"{name}.arrow", []
    getattr(interop, f"write_{data.layout.kind}")(data, path)
    shuffled = {"batch_size": 4, "seed": 5}
    ranked = {
        "batch_size": 2,
        "epoch": 2,
        "sample": 0.9,
        "rank": 1,
        "world_size": 2,
        "drop_last": True,
    }
    for settings in ({"batch_size": 4, "shuffle": False}, shuffled, ranked):
        plain, dl4j = (table_batches(path, is_dl4j, None, **settings) for is_dl4j in (False, True))
        results = {"result": {"batches": plain.expected}, "dl4j": {"batches": dl4j.expected}}
        listed.append({"task": plain.task} | results)
    if data.layout.kind == "examples":
        digest = {"records": len(data), "columns": data.digest().columns}
        listed.append(
            {"task": {"task": "examples", "route": "arrow", "path": path}, "result": digest}
        )
        for route in ("dl4j", "torchsharp", "gotch"):
            trial = example_export(data, route, folder / "exports" / f"{name}-{route}", 4)
            listed.append({"task": trial.task, "result": {"batches": trial.expected}})
    return listed


if __name__ == "__main__":
    vectors = Path(sys.argv[1])
    lines = [json.dumps(described(USUAL | change)) for change in CHANGES]
    (vectors / "buckets.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")
    folder = vectors / "examples"
    listed = [task for name, data in datasets().items() for task in tasks(name, data, folder)]
    lines = [
        json.dumps(x, default=lambda path: path.relative_to(folder).as_posix()) for x in listed
    ]
    (folder / "tasks.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")
