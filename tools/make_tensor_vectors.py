"""Write `schemas/vectors/tensors`. Released vectors are frozen: run this only to add a file."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

import interop
from interop.tensors.compare import compare
from interop.tensors.digest import describe
from interop.tensors.dtypes import DTYPES, FLOATS, INTEGERS, Array, Tensors


def every_type() -> Tensors:
    tensors = {"bool": np.array([[1, 0, 0], [1, 1, 0]], bool)}
    for name in INTEGERS:
        limits = np.iinfo(name)
        tensors[name] = np.array([[limits.min, 1, 2], [100, limits.max - 1, limits.max]], name)
    for name in FLOATS:
        values = np.array([[0.1, -0.0, np.inf, -np.inf], [-2.5, 0, np.nan, np.nan]], DTYPES[name])
        bits = values.view(f"u{values.itemsize}")
        bits[1, 1] = 1  # The least subnormal.
        tensors[name] = values[:, :3].copy()
        bits[1, 3] |= 5 | 1 << (8 * values.itemsize - 1)
        tensors[f"{name}_payload"] = values[:, 3].copy()
    return tensors | {
        "complex64": np.array([1 + 2j, complex(-0.0, np.inf), -3.5], np.complex64),
        "scalar": np.array(3.25, np.float32),
        "empty": np.zeros((2, 0, 3), np.int32),
        "größe.0": np.arange(120, dtype=np.float32).reshape(2, 3, 4, 5),
    }


def pairs() -> dict[str, tuple[Array, Array, float, float]]:
    """Each name's a, b, atol and rtol."""
    ramp = (np.arange(120, dtype=np.float32).reshape(2, 3, 4, 5) + 1) / 7
    wide, square, cube = ramp[0, 0], ramp[0, 0, :, :4], ramp[0]
    nudged = wide.copy()
    nudged[1, 2], nudged[3, 0] = np.nextafter(wide[1, 2], np.float32(9)), wide[3, 0] + 0.5

    def of(dtype: str, *values: Any) -> Array:
        return np.array(values, DTYPES[dtype])

    exact = {
        "same": (ramp, ramp),
        "nans": (of("float32", np.nan, 1), of("float32", -np.nan, 1)),
        "zeros": (of("float32", 1, 0.0), of("float32", 1, -0.0)),
        "values": (nudged, wide),
        "across_zero": (of("float64", -5e-324, 1), of("float64", 1e-323, 1)),
        "against_zero": (of("float16", 1, 2), of("float16", 1, 0)),
        "bfloat16": (of("bfloat16", 1, 2), of("bfloat16", 1, 2.5)),
        "not_finite": (of("float32", np.inf, np.nan, 3), of("float32", -np.inf, 1, 3)),
        "int64": (of("int64", 2**53 + 1, 7), of("int64", 2**53, 7)),
        "uint64": (of("uint64", 7, 2**64 - 1), of("uint64", 7, 1)),
        "bool": (of("bool", 1, 0, 1), of("bool", 1, 1, 1)),
        "scalar": (np.array(1, np.int8), np.array(-128, np.int8)),
        "dtype": (of("int32", 1, 2), of("int64", 1, 2)),
        "shape": (wide, wide[:2]),
        "transposed": (wide, wide.T),
        "transposed_square": (square, square.T),
        "reversed_axes": (cube, cube.T),
        "nhwc": (ramp, ramp.transpose(0, 2, 3, 1)),
        "nchw": (ramp.transpose(0, 2, 3, 1), ramp),
        "f_order": (wide, wide.reshape(-1).reshape(wide.shape, order="F")),
        "c_order": (cube.reshape(-1).reshape(cube.shape, order="F"), cube),
        "byte_swapped": (of("int32", 1, 2, 300).byteswap(), of("int32", 1, 2, 300)),
        "rounded": (wide.astype(np.float16).astype(np.float32), wide),
    }
    return {name: (a, b, 0, 0) for name, (a, b) in exact.items()} | {
        "within_atol": (nudged, wide, 0.6, 0),
        "past_atol": (nudged, wide, 0.1, 0),
        "within_rtol": (of("float64", 101, -0.0, np.inf), of("float64", 100, 0, np.inf), 0, 0.02),
        "past_rtol": (of("float64", 1, 5), of("float64", 0.5, np.inf), 0, 0.5),
        "integers_within": (of("int64", 2**62 + 1), of("int64", 2**62), 1, 0),
        "integers_past": (of("int64", 2**62 + 2), of("int64", 2**62), 1, 0),
    }


def expectation(name: str, a: Array, b: Array, atol: float, rtol: float) -> dict[str, Any]:
    found = next(iter(compare({name: a}, {name: b}, atol, rtol)), None)
    values = asdict(found.values) if found and found.values else {}
    if values.get("relative") == np.inf:
        values["relative"] = "inf"
    facts = {key: values.get(key) for key in ("count", "index", "absolute", "relative", "ulp")}
    stated = {"name": name, "atol": atol, "rtol": rtol, "equal": not found}
    return stated | facts | {"cause": found and found.cause}


def write_json(path: Path, entries: list[dict[str, Any]]) -> None:
    with path.open("x", encoding="utf-8") as file:
        file.write("[\n" + ",\n".join(map(json.dumps, entries)) + "\n]\n")


def main(folder: Path) -> None:
    tensors, cases = every_type(), pairs()
    for name in ("all.safetensors", "all.arrow"):
        interop.write_tensors(tensors, folder / name)
    write_json(folder / "all.json", describe(interop.read_tensors(folder / "all.safetensors")))
    interop.write_tensors({name: case[0] for name, case in cases.items()}, folder / "a.safetensors")
    interop.write_tensors({name: case[1] for name, case in cases.items()}, folder / "b.safetensors")
    write_json(folder / "differences.json", [expectation(n, *case) for n, case in cases.items()])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
