"""Write `schemas/vectors/order.json` from the specification alone, in plain Python.

python tools/make_order_vectors.py schemas/vectors/order.json
"""

import hashlib
import json
import struct
import sys
from pathlib import Path
from typing import Any

BLOCK, MASK = 4096, 2**64 - 1
BLOCKS, SAMPLE, SHUFFLE, SYMMETRY = range(4)
USUAL = {
    "records": 20_000,
    "seed": 0,
    "epoch": 0,
    "shuffle": True,
    "sample": 1.0,
    "window": 8192,
    "symmetries": list(range(8)),
    "rank": 0,
    "world_size": 1,
}
CHANGES: list[dict[str, Any]] = [
    {"records": 10},
    {},
    {"seed": -7, "epoch": 3},
    {"window": 1},
    {"window": 1_000_000, "symmetries": [0, 2, 5]},
    {"shuffle": False, "symmetries": [0], "sample": 0.5},
    {"sample": 0.3, "rank": 1, "world_size": 3},
    {"rank": 6, "world_size": 7},
]


def draw(key: int, index: int) -> int:
    z = (key + (index + 1) * 0x9E3779B97F4A7C15) & MASK
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & MASK
    z = (z ^ z >> 27) * 0x94D049BB133111EB & MASK
    return z ^ z >> 31


def sequence(case: dict[str, Any]) -> list[tuple[int, int]]:
    keys = [draw(draw(case["seed"] & MASK, case["epoch"]), purpose) for purpose in range(4)]
    blocks = list(range(-(-case["records"] // BLOCK)))
    if case["shuffle"]:
        blocks.sort(key=lambda block: draw(keys[BLOCKS], block))
    step, epoch = -(-case["window"] // BLOCK), []
    for at in range(0, len(blocks), step):
        window = [
            record
            for block in blocks[at : at + step]
            for record in range(block * BLOCK, min((block + 1) * BLOCK, case["records"]))
            if (draw(keys[SAMPLE], record) >> 11) / 2**53 < case["sample"]
        ]
        if case["shuffle"]:
            window.sort(key=lambda record: draw(keys[SHUFFLE], record))
        epoch += window
    share, allowed = len(epoch) // case["world_size"], case["symmetries"]
    return [
        (record, allowed[(draw(keys[SYMMETRY], record) >> 32) * len(allowed) >> 32])
        for record in epoch[case["rank"] * share : (case["rank"] + 1) * share]
    ]


def described(case: dict[str, Any]) -> dict[str, Any]:
    pairs = sequence(case)
    sha256 = hashlib.sha256(b"".join(struct.pack("<qB", *pair) for pair in pairs)).hexdigest()
    return case | {"count": len(pairs), "first": pairs[:10], "sha256": sha256}


if __name__ == "__main__":
    lines = (json.dumps(described(USUAL | change)) for change in CHANGES)
    Path(sys.argv[1]).write_text("[\n" + ",\n".join(lines) + "\n]\n")
