"""Data for the tests. Dimensions are unequal and values distinct, so that a mix-up shows."""

import contextlib
import json
from pathlib import Path

import numpy as np
import pyarrow as pa

import interop
from interop.api.identify import identify

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests/fixtures"
VECTORS = ROOT / "schemas/vectors"
SAMPLES = ROOT.parent / "shared/samples"
CASES = json.loads((VECTORS / "digests.json").read_bytes())
EXPORTS = ["dl4j", "torchsharp", "gotch"]
# From 3.12 on, Python warns of a fork while pyarrow's idle threads exist.
QUIET_FORKS = "-Wignore:This process:DeprecationWarning"


def arrays(count=20, dtype="bool", seed=0):
    random = np.random.default_rng(seed)
    shape = (count, 2, 3, 5)
    planes = {
        "bool": random.integers(0, 2, shape, np.uint8),
        "uint8": random.integers(0, 256, shape, np.uint8),
        "float32": random.standard_normal(shape, np.float32),
    }
    return {
        "planes": planes[dtype],
        "policy": random.random((count, 7), np.float32),
        "outcome": np.resize(np.float32([1, -1, 0, np.nan, 0.25]), count),
    }


def records(count=20, dtype="bool", **extras):
    return interop.Records.from_arrays(**arrays(count, dtype), **extras)


def go_arrays(count=6, side=19, seed=0):
    """Arrays that a chunk can hold."""
    random = np.random.default_rng(seed)
    planes = random.integers(0, 2, (count, 18, side, side), np.uint8)
    planes[:, 17] = planes[:, 17, :1, :1]
    planes[:, 16] = 1 - planes[:, 17]
    shares = random.random((count, side * side + 1)) ** 8 * (
        random.random((count, side * side + 1)) < 0.2
    )
    policy = np.float32([[float(f"{share:g}") for share in row] for row in shares])
    return {
        "planes": planes,
        "policy": policy,
        "outcome": random.choice(np.float32([1, -1]), count),
    }


def chunk_lines(data):
    """The lines of a text chunk, spelled straight from the format's description."""
    lines = []
    for planes, policy, outcome in zip(*data.values(), strict=True):
        for plane in planes[:16]:
            bits = "".join(map(str, plane.ravel()))
            fours = (bits[at : at + 4] for at in range(0, len(bits) - 1, 4))
            lines.append("".join(f"{int(four, 2):x}" for four in fours) + bits[-1])
        lines += [str(planes[17, 0, 0]), " ".join(f"{share:g}" for share in policy), f"{outcome:g}"]
    return lines


def chunk_text(data):
    return "".join(line + "\n" for line in chunk_lines(data)).encode()


def rows(data, index):
    return {name: array[index] for name, array in data.items()}


def assert_holds(dataset, expected):
    """Bit for bit, dtypes included."""
    found = dataset.to_numpy()
    assert list(found) == list(expected)
    for name, array in expected.items():
        np.testing.assert_array_equal(found[name], array, name, strict=True)
        assert array.dtype == object or found[name].tobytes() == array.tobytes(), name


def read_table(path):
    with pa.OSFile(str(path)) as file:
        return pa.ipc.open_file(file).read_all()


def write_table(table, path, **options):
    with pa.ipc.new_file(str(path), table.schema) as file:
        file.write_table(table, **options)
    return path


def saved(dataset, path, format=None, **options):
    interop.write_records(dataset, path, format, **options)
    return path


def replace_bytes(path, old, new):
    content = path.read_bytes()
    assert content.count(old) == 1
    path.write_bytes(content.replace(old, new))


def model_format(path):
    """That of the model there, or None for anything else."""
    with contextlib.suppress(interop.InteropError):
        form = identify(path)
        return form.format if form.kind == "model" else None
