"""What a trainer is handed, and the exports that hold it."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from safetensors.numpy import load_file

import interop
from interop.records.training import Training

VECTORS = Path(__file__).parents[1] / "schemas/vectors/training"
EXPORTS = ("dl4j", "torchsharp", "gotch", "syft")


def assert_same_bits(found, expected):
    found = np.asarray(found).astype(expected.dtype).reshape(expected.shape)
    assert found.tobytes() == expected.tobytes()


@pytest.mark.parametrize("name", ["lc0", "weighted", "nan"])
def test_training_values_are_those_of_the_vectors(name):
    records = interop.read_records(VECTORS / f"{name}.arrow")
    training, batch = Training(records.layout), pa.concat_batches(list(records.batches()))
    for key, expected in load_file(VECTORS / f"{name}.safetensors").items():
        assert_same_bits(getattr(training, key)(batch), expected)


@pytest.mark.parametrize("format", EXPORTS)
@pytest.mark.parametrize("name", ["lc0", "weighted"])
def test_an_export_converts_back_exactly(name, format, tmp_path):
    records = interop.read_records(VECTORS / f"{name}.arrow")
    interop.write_records(records, tmp_path / "export", format, batch_size=3)
    frozen = [] if format == "syft" else [VECTORS / f"exports/{name}-{format}"]
    for export in (tmp_path / "export", *frozen):
        back = interop.read_records(export)
        assert (back.layout, back.digest()) == (records.layout, records.digest())
