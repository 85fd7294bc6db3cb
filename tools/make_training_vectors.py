"""Write `schemas/vectors/encodings.json` and `schemas/vectors/training/`.

The expected values are spelled out here, so that they are a second opinion. The package gives
only the table of built-in encodings, and the exports. Released vectors are frozen.

    python tools/make_training_vectors.py schemas/vectors
"""

import json
import math
import sys
from pathlib import Path
from typing import Any

import numpy as np
from make_vectors import NAN_WITH_PAYLOAD, Column, write_case
from safetensors.numpy import save_file

import interop
from interop.records.encoding import BUILT_IN

Json = dict[str, Any]
NAN = math.nan


def planes(shape: list[int], records: int) -> Column:
    rows = [[(row + 2) * at % 7 < 3 for at in range(math.prod(shape))] for row in range(records)]
    return Column("planes", "bool", shape, rows)


def lc0() -> tuple[list[Column], Json]:
    stored = [
        [0.5, -1, 0.25, 0, 0.25],
        [NAN, 1, NAN_WITH_PAYLOAD, -0.0, -1],
        [0.125, 0.125, 0.25, 0.25, 0.25],
        [-1, -0.5, -math.inf, 2**-149, 1],
        [-1, -1, 1, -1, -1],
    ]
    columns = [
        planes([112, 1, 2], 5),
        Column("policy", "float32", [5], stored),
        Column("outcome", "float32", [], [1, -1, 0, 0.5, -0.25]),
        Column("plies_left", "float32", [], [40, 39, 38, 37, 36]),
    ]
    return columns, {
        "policy": [
            [0.5, 0, 0.25, 0, 0.25],
            [0, 1, 0, -0.0, 0],
            [0.125, 0.125, 0.25, 0.25, 0.25],
            [0, 0, 0, 2**-149, 1],
            [0, 0, 1, 0, 0],
        ],
        "policy_mask": [1, 1, 1, 1, 1],
        "outcome": [1, -1, 0, 0.5, -0.25],
        "outcome_mask": [1, 1, 1, 1, 1],
        "legal": [[1, 0, 1, 1, 1], [0, 1, 0, 1, 0], [1] * 5, [0, 0, 0, 1, 1], [0, 0, 1, 0, 0]],
    }


def weighted() -> tuple[list[Column], Json]:
    rows = [
        # The row's, the policy's and the value's weight; the outcome; the two masks.
        (1, 1, 1, 1, 1, 1),
        (0.5, 2, 3, -1, 1, 1),
        (5e-324, 2**-149, 256, 0.25, 1, 1),
        (1, 0, 1, -0.5, 0, 1),
        (1, 1, 0, 0.75, 1, 0),
        (0, 1, 1, -0.0, 0, 0),
        (None, None, None, 0.5, 1, 1),
        (1, -0.0, 0, None, 0, 0),
        (NAN, NAN, -1, -0.75, 1, 1),
        (1, 1, 1, None, 1, 0),
    ]
    row, policy, value, outcome, policy_mask, outcome_mask = map(list, zip(*rows, strict=True))
    stored = [[(at + 1) / 16, -0.0, 0.25, (11 - at) / 16, 0] for at in range(len(rows))]
    columns = [
        planes([3, 2, 2], len(rows)),
        Column("policy", "float32", [5], stored),
        Column("outcome", "float32", [], outcome),
        Column("row_weight", "float64", [], row),
        Column("policy_weight", "float32", [], policy),
        Column("value_weight", "int16", [], value),
    ]
    return columns, {
        "policy": [x if kept else [0] * 5 for x, kept in zip(stored, policy_mask, strict=True)],
        "policy_mask": policy_mask,
        "outcome": [x if kept else 0 for x, kept in zip(outcome, outcome_mask, strict=True)],
        "outcome_mask": outcome_mask,
    }


def nan() -> tuple[list[Column], Json]:
    """Outside lc0, a negative share is no mark."""
    policy = [[0.5, 0.25, 0.25], [1, 0, 0], [0, 1, 0], [0, 0, 1], [2, -1, 0]]
    columns = [
        planes([2, 3, 5], 5),
        Column("policy", "float32", [3], policy),
        Column("outcome", "float32", [], [1, NAN, None, NAN_WITH_PAYLOAD, -0.0]),
    ]
    return columns, {
        "policy": policy,
        "policy_mask": [1, 1, 1, 1, 1],
        "outcome": [1, 0, 0, 0, -0.0],
        "outcome_mask": [1, 0, 0, 0, 1],
    }


def encodings() -> Json:
    known = {
        name: {key: fact for key, fact in each.to_json().items() if fact is not None}
        for name, each in BUILT_IN.items()
    }
    leela, go, oblong = known["leela"], ([18, 9, 9], 82), ([18, 7, 9], 64)
    small, chess = ([2, 3, 3], 10), ([112, 8, 8], 1858)
    unnamed = {key: fact for key, fact in leela.items() if key != "planes"}
    own = {"name": "mine", "planes": ["x", "o"], "first_row": "top", "outcome": "black"}
    own |= {"symmetries": "dihedral", "variant": "two"}
    sound: list[tuple[Json, Any, Json]] = [
        ({"name": "raw"}, small, {"name": "raw"}),
        ({"name": "mine"}, small, {"name": "mine"}),
        (own, small, own),
        (leela, go, leela),
        ({"name": "leela"}, go, leela),
        ({"name": "minigo-agz"}, ([17, 9, 9], 82), known["minigo-agz"]),
        ({"name": "minigo-mlperf07"}, ([13, 9, 9], 82), known["minigo-mlperf07"]),
        ({"name": "katago"}, ([22, 9, 9], 82), known["katago"]),
        ({"name": "lc0"}, chess, known["lc0"]),
        ({"name": "lc0", "variant": "one"}, chess, known["lc0"] | {"variant": "one"}),
        ({"name": "leela"}, oblong, leela | {"symmetries": "none"}),
        ({"name": "leela"}, ([18, 9, 9], 81), leela | {"symmetries": "none"}),
        ({"name": "leela", "symmetries": "none"}, go, leela | {"symmetries": "none"}),
        ({"name": "leela", "first_row": "top"}, go, leela | {"first_row": "top"}),
        ({"name": "leela", "variant": "two"}, go, unnamed | {"variant": "two"}),
        ({"name": "leela", "variant": "two"}, small, unnamed | {"variant": "two"}),
    ]
    # Writers refuse these. The last item is what one means if it was stored, unless just itself.
    unsound: list[tuple[Json, Any, Json | None]] = [
        ({"name": ""}, small, None),
        ({"name": "Leela"}, go, None),
        ({"name": "RAW"}, small, None),
        (own | {"symmetries": "Dihedral"}, small, own),
        (own | {"symmetries": "NONE"}, small, own | {"symmetries": "none"}),
        (own | {"first_row": " Top "}, small, own),
        (own | {"outcome": "Black"}, small, own),
        (own | {"symmetries": "Mirror"}, small, None),
        (own | {"first_row": "left"}, small, None),
        (own | {"outcome": "white"}, small, None),
        (own | {"planes": ["x"]}, small, None),
        (own, ([2, 3, 4], 13), None),
        (own, ([2, 3, 3], 9), None),
        (leela, oblong, None),
        ({"name": "leela"}, small, unnamed),
        ({"name": "leela", "planes": ["x", "o"]}, small, leela | {"planes": ["x", "o"]}),
    ]

    def case(encoding: Json, shapes: Any, **result: Json | None) -> Json:
        return {"encoding": encoding, "planes": shapes[0], "moves": shapes[1], **result}

    return {
        "built_in": known,
        "written": [case(given, shapes, stored=meant) for given, shapes, meant in sound]
        + [case(given, shapes, stored=None) for given, shapes, _ in unsound],
        "read": [
            case(given, shapes, means=meant or given) for given, shapes, meant in sound + unsound
        ],
    }


def main(vectors: Path) -> None:
    (vectors / "encodings.json").write_text(json.dumps(encodings(), indent=1) + "\n", "utf-8")
    folder = vectors / "training"
    folder.mkdir(exist_ok=True)
    for case in (lc0, weighted, nan):
        name, (columns, expected) = case.__name__, case()
        write_case(folder / f"{name}.arrow", columns, "lc0" if case is lc0 else "raw")
        arrays = {
            key: np.array(values, bool if key == "legal" else np.float32)
            for key, values in expected.items()
        }
        save_file(arrays, folder / f"{name}.safetensors")
    for name in ("lc0", "weighted"):
        records = interop.read_records(folder / f"{name}.arrow")
        for format in ("dl4j", "torchsharp", "gotch"):
            export = folder / "exports" / f"{name}-{format}"
            interop.write_records(records, export, format, batch_size=3, overwrite=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
