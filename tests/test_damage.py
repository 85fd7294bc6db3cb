"""Whatever happens to a file, reading it gives the right values or an `InteropError`."""

import contextlib

import numpy as np
import pytest
from support import go_arrays, saved

from interop import InteropError, Records, read_records


@pytest.mark.parametrize(
    ("name", "format", "options"),
    [
        ("a.arrow", "arrow", {}),
        ("a.arrow", "arrow", {"compression": "none"}),
        ("a.gz", "leela", {}),
        ("a.gz", "leela", {"binary": True}),
        ("a.tgz", "leela", {}),
        ("a.parquet", "parquet", {"compression": "none"}),
        ("a.npz", "npz", {}),
        ("a.tfrecord", "minigo", {}),
        ("a.tfrecord.zz", "minigo", {}),
        ("a", "dl4j", {}),
        ("a", "torchsharp", {}),
        ("a", "gotch", {}),
    ],
)
def test_cut_and_flipped_files(tmp_path, name, format, options):
    extras = {} if format == "leela" else {"game": [b"a", b"b", b"c"] * 2, "ply": range(6)}
    dataset = Records.from_arrays(**go_arrays(side=3), **extras)
    path = saved(dataset, tmp_path / name, format, **options)
    expected = sorted(repr(array.tolist()) for array in dataset.to_numpy().values())
    files = sorted(file for file in tmp_path.rglob("*") if file.is_file())
    random, refused = np.random.default_rng(0), 0
    for _ in range(300):
        file = random.choice(files)
        sound = file.read_bytes()
        content, at = bytearray(sound), random.integers(1, len(sound))
        if random.random() < 0.2:
            del content[at:]
        else:
            content[at] ^= 1 << random.integers(8)
        file.write_bytes(content)
        refused += 1
        with contextlib.suppress(InteropError):
            found = read_records(
                path, **({"layout": "nhwc"} if format == "minigo" else {})
            ).to_numpy()
            assert sorted(repr(array.tolist()) for array in found.values()) == expected, (file, at)
            refused -= 1
        file.write_bytes(sound)
    assert refused > 100
