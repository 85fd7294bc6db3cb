import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import CASES, FIXTURES, VECTORS, arrays, assert_holds, go_arrays, records, saved

from interop import BadRecordError, InteropError, Records, read_records

both = pytest.mark.parametrize("name", ["a.parquet", "a.npz"])


@both
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_vectors(tmp_path, name, case):
    assert (
        str(read_records(saved(read_records(VECTORS / case["file"]), tmp_path / name)).digest())
        == case["digest"]
    )
    assert [path.name for path in tmp_path.iterdir()] == [name]


@both
@pytest.mark.parametrize("options", [{}, {"compression": "none"}])
def test_many_batches_and_the_encoding(tmp_path, name, options):
    data = {key: np.tile(array.T, 100).T for key, array in go_arrays(90, side=3).items()}
    dataset = Records.from_arrays(
        **data, encoding="leela", game=["g" * (n // 4000) for n in range(9000)]
    )
    path = saved(dataset, tmp_path / name, **options).rename(tmp_path / "unnamed")
    assert (read_records(path).digest(), read_records(path).encoding) == (
        dataset.digest(),
        dataset.encoding,
    )


@pytest.mark.parametrize("suffix", ["parquet", "npz"])
def test_the_frozen_files_open(suffix):
    frozen, source = (
        read_records(FIXTURES / name) for name in (f"version-1.{suffix}", "leelaz-selfplay.gz")
    )
    assert (frozen.digest(), frozen.encoding) == (source.digest(), source.encoding)


def test_numpy_reads_ours_and_we_read_its(tmp_path):
    data = arrays(9000) | {"game": np.array(["a", "bc"] * 4500)}
    with np.load(saved(Records.from_arrays(**data), tmp_path / "ours.npz")) as ours:
        assert list(ours) == list(data)
        for name, array in data.items():
            np.testing.assert_array_equal(ours[name], array, strict=True)
    np.savez(tmp_path / "its.npz", **data | {"planes": np.asfortranarray(data["planes"], float)})
    assert (
        read_records(tmp_path / "its.npz").digest() == read_records(tmp_path / "ours.npz").digest()
    )


def test_parquet_of_plain_lists(tmp_path):
    pq.write_table(
        pa.table({name: array.tolist() for name, array in arrays().items()}),
        tmp_path / "a",
        row_group_size=7,
    )
    assert_holds(read_records(tmp_path / "a"), arrays())


def test_parquet_keeps_the_checksums(tmp_path):
    table = pq.read_table(saved(records(), tmp_path / "a.parquet"))
    outcome = pa.array([*table["outcome"].to_pylist()[:-1], 0.5], pa.float32())
    pq.write_table(
        table.set_column(2, "outcome", outcome), tmp_path / "b.parquet", row_group_size=7
    )
    with pytest.raises(BadRecordError, match=r"record 19 .*checksum"):
        read_records(tmp_path / "b.parquet").digest()


@pytest.mark.parametrize(
    ("extras", "message"), [({"id": [b"a\0"]}, "ends in NUL"), ({"outcome_mask": [1]}, "as a mask")]
)
def test_what_npz_would_lose_is_refused(tmp_path, extras, message):
    with pytest.raises(InteropError, match=message):
        saved(records(1, **extras), tmp_path / "a.npz")


def test_pickled_arrays_are_never_loaded(tmp_path):
    np.savez(tmp_path / "a.npz", **arrays(1), code=np.array([print]))
    with pytest.raises(InteropError, match="expected numbers or strings in code"):
        read_records(tmp_path / "a.npz")
