"""Write the test vectors in `schemas/vectors/` from the specification alone.

This uses plain pyarrow, `struct` and `hashlib`, and no code of the package, so that the vectors
are a second opinion. Released vectors are frozen: add cases, and never change one.

    python tools/make_vectors.py schemas/vectors
"""

import hashlib
import json
import math
import struct
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa


class Column(NamedTuple):
    name: str
    dtype: str
    shape: list[int]
    rows: list[Any]
    """A flat list for each tensor; a value or None for each scalar."""


def core(dtype: str, shape: list[int], planes: list[Any], outcome: list[Any]) -> list[Column]:
    policy = [[(row + 1) / 8, 0.5, (3 - row) / 8] for row in range(len(outcome))]
    return [
        Column("planes", dtype, shape, planes),
        Column("policy", "float32", [3], policy),
        Column("outcome", "float32", [], outcome),
    ]


def extremes(dtype: str) -> Column:
    limits = np.iinfo(dtype)
    return Column(dtype, dtype, [], [limits.min, None, limits.max])


NAN_WITH_PAYLOAD = struct.unpack("<f", bytes.fromhex("3412c0ff"))[0]
PATTERNS = [[(row + 2) * at % 5 < 2 for at in range(30)] for row in range(3)]
SCALES = [[1, 0.25, -0.0], [NAN_WITH_PAYLOAD, 0.0, -3], [2**-149, math.inf, 1]]
CASES = {
    "example": core("bool", [1, 3, 3], [[1, 0, 0, 0, 1, 1, 0, 0, 1], [0, 1, *[0] * 7]], [-1, None]),
    "empty": core("bool", [2, 3, 5], [], []),
    "bool": core("bool", [2, 3, 5], PATTERNS, [1, 0, None]),
    "uint8": core("uint8", [1, 2, 3], [[0, 1, 2, 127, 128, 255], [9, 8, 7, 6, 5, 4]], [0.25, -0.0]),
    "float32": core(
        "float32",
        [1, 2, 3],
        [[0.0, -0.0, 2**-149, math.inf, -math.inf, NAN_WITH_PAYLOAD], [1, 2, 3, 4, 5, 0.1]],
        [None, None],
    ),
    "scaled": core(
        "float32",
        [3, 2, 5],
        [
            [values[at // 10] if bit else 0.0 for at, bit in enumerate(pattern)]
            for pattern, values in zip(PATTERNS, SCALES, strict=True)
        ],
        [1, None, -1],
    ),
    "extras": [
        *core("bool", [2, 3, 5], PATTERNS, [1, None, -1]),
        *(extremes(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)),
        Column("half", "float16", [], [65504.0, -0.0, None]),
        Column("weight", "float64", [], [0.1, 5e-324, -1.0]),
        Column("resigned", "bool", [], [True, None, False]),
        Column("legal", "bool", [2, 5], [pattern[3:13] for pattern in PATTERNS]),
        Column("wdl", "float32", [3], [[1, 0, 0], [0.25, 0.5, 0.25], [0, 0, 1]]),
        Column("game", "string", [], ["本因坊", "", None]),
        Column("Größe / id", "binary", [], [None, b"\0\xff", b""]),
    ],
}


def crc32c(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def cell(column: Column, value: Any) -> bytes:
    if value is None:
        return b"\0"
    if column.dtype in ("string", "binary"):
        text = value.encode() if column.dtype == "string" else value
        return b"\1" + struct.pack("<I", len(text)) + text
    values = value if column.shape else [value]
    if column.dtype == "bool":
        number = sum(bit << at for at, bit in enumerate(values))
        data = number.to_bytes((len(values) + 7) // 8, "little")
    else:
        data = np.array(values, np.dtype(column.dtype).newbyteorder("<")).tobytes()
    return data if column.shape else b"\1" + data


def arrow_array(column: Column) -> pa.Array:
    values = pa.type_for_alias(column.dtype)
    if not column.shape:
        return pa.array(column.rows, values)
    flat = pa.array(np.array(column.rows, column.dtype).reshape(-1))
    tensor = pa.fixed_shape_tensor(
        values, column.shape, list("CHW") if column.name in ("planes", "plane_bits") else None
    )
    storage = pa.FixedSizeListArray.from_arrays(flat, math.prod(column.shape))
    return pa.ExtensionArray.from_storage(tensor, storage)


def write_case(path: Path, columns: list[Column], encoding: str = "raw") -> dict[str, Any]:
    cells = {column.name: [cell(column, value) for value in column.rows] for column in columns}
    digests = {}
    for column in columns:
        header = f"{column.dtype}[{','.join(map(str, column.shape))}] {column.name}\0".encode()
        digests[column.name] = hashlib.sha256(header + b"".join(cells[column.name])).hexdigest()
    checksums = [sum(map(crc32c, record)) % 2**32 for record in zip(*cells.values(), strict=True)]

    is_scaled = path.stem == "scaled"
    if is_scaled:
        bits = Column("plane_bits", "bool", columns[0].shape, PATTERNS)
        columns = [bits, Column("plane_values", "float32", bits.shape[:1], SCALES), *columns[1:]]
    table = pa.table(
        {column.name: arrow_array(column) for column in columns}
        | {"crc32c": pa.array(checksums, pa.uint32())},
        metadata={
            "interop.kind": "records",
            "interop.version": "3" if is_scaled else "1",
            "interop.encoding": json.dumps({"name": encoding}),
        },
    )
    with pa.ipc.new_file(str(path), table.schema) as file:
        file.write_table(table, max_chunksize=2)
    return {
        "file": path.name,
        "records": len(checksums),
        "cells": {name: [each.hex() for each in column] for name, column in cells.items()},
        "checksums": checksums,
        "columns": digests,
        "digest": hashlib.sha256("".join(sorted(digests.values())).encode()).hexdigest(),
    }


def main(folder: Path) -> None:
    cases = [write_case(folder / f"{name}.arrow", columns) for name, columns in CASES.items()]
    text = json.dumps(cases, indent=1, ensure_ascii=False)
    (folder / "digests.json").write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
