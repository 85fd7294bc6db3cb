import os
import subprocess
import sys

import numpy as np
import pytest
from support import CASES, ROOT, VECTORS, arrays, read_table, records, saved

import interop
from interop.records.cells import Cells, batch_cells


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_vectors(case, tmp_path):
    dataset = interop.read_records(VECTORS / case["file"])
    cells = {name: [] for name in dataset.schema.names}
    for batch in dataset.batches():
        for name, (data, offsets) in zip(cells, batch_cells(dataset.layout, batch), strict=True):
            cells[name] += [cell.tobytes().hex() for cell in np.split(data, offsets[1:-1])]
    assert cells == case["cells"]
    assert dataset.digest() == interop.Digest(case["records"], case["columns"])
    assert str(dataset.digest()) == case["digest"]
    rewritten = read_table(saved(dataset, tmp_path / "again.arrow"))
    assert rewritten["crc32c"].to_pylist() == case["checksums"]


def test_the_specification_quotes_its_example():
    text, example = (ROOT / "schemas/digest.md").read_text(), CASES[0]
    for fact in [example["digest"], *example["columns"].values(), *map(str, example["checksums"])]:
        assert fact in text


def test_it_ignores_batching_and_the_order_of_columns():
    a, b = np.arange(5000), np.ones(5000, bool)
    whole = records(5000, a=a, b=b)
    pieces = interop.Records.concat([whole[:1], whole[1:4099], whole[4099:]])
    assert whole.digest() == pieces.digest() == records(5000, b=b, a=a).digest()
    assert len({whole.digest(), records(5000, b=b, a=a).digest()}) == 1


def test_it_sees_every_kind_of_change():
    data = arrays()
    changes = [
        {},
        {"planes": data["planes"].reshape(20, 2, 5, 3)},
        {"planes": data["planes"][::-1]},
        {"outcome": np.nan_to_num(data["outcome"])},
        {"outcome": np.where(data["outcome"] == 0, np.float32(-0.0), data["outcome"])},
        {"a": np.zeros(20, np.int32)},
        {"a": np.zeros(20, np.uint32)},
        {"b": np.zeros(20, np.int32)},
    ]
    digests = {str(interop.Records.from_arrays(**data | change).digest()) for change in changes}
    assert len(digests) == len(changes)


def test_crc32c_of_any_length():
    from tools.make_vectors import crc32c

    assert crc32c(b"123456789") == 0xE3069283
    random = np.random.default_rng(0)
    offsets = np.cumsum([0, *random.integers(0, 90, 200)])
    data = random.integers(0, 256, offsets[-1], np.uint8)
    expected = [crc32c(cell.tobytes()) for cell in np.split(data, offsets[1:-1])]
    assert Cells(data, offsets).crcs().tolist() == expected


@pytest.mark.parametrize("width", [1, 7, 8, 9, 63, 64, 65, 121, 200])
def test_rows_of_bits_at_any_offset(width):
    bits = np.random.default_rng(width).integers(0, 2, (19, 1, 1, width), np.uint8)
    dataset = interop.Records.from_arrays(**arrays(19) | {"planes": bits})
    cells = Cells.of(dataset.layout.planes, next(dataset.batches())["planes"][3:])
    assert cells.data.tobytes() == np.packbits(bits[3:], -1, "little").tobytes()


def test_kernels_agree_without_special_instructions(tmp_path):
    """What processors other than recent x86 run."""
    chunk = ROOT / "tests/fixtures/leelaz-selfplay.gz"
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    command = [sys.executable, "-m", "interop", "convert", chunk, "-o", tmp_path / "generic.arrow"]
    subprocess.run(command, env=environment, check=True)
    native = saved(interop.read_records(chunk), tmp_path / "native.arrow")
    assert native.read_bytes() == (tmp_path / "generic.arrow").read_bytes()
