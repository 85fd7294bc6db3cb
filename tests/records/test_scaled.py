"""Planes stored as bits and a value for each."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from engine_support import lc0_file, lc0_record
from support import VECTORS, read_table, saved, write_table

import interop
from interop import Encoding, InteropError, Loader, Records, read_records
from interop.pytorch import BatchDataset

TURNED = Encoding("mine", symmetries="dihedral")
SWAPPED = Encoding(
    "mine", symmetries=[{"points": range(25)[::-1], "moves": range(26), "planes": [2, 0, 1]}]
)


def counters(count=70, encoding=TURNED, seed=0):
    random = np.random.default_rng(seed)
    values = random.choice(np.float32([1, 0.37, -2, -0.0, np.nan, 3e-42]), (count, 3, 1, 1))
    planes = np.where(random.random((count, 3, 5, 5)) < 0.4, values, np.float32(0))
    policy = random.random((count, 26), np.float32)
    return Records.from_arrays(planes, policy, np.ones(count), encoding=encoding, ply=range(count))


def chunk(folder, name="a.gz", side=1):
    return lc0_file(folder, *(lc0_record(6, side=side, flags=n) for n in range(5)), name=name)


def stored_names(path):
    return read_table(path).column_names[:2]


def bytes_of(batches):
    return [np.asarray(x).tobytes() for b in batches for x in (b.planes, b.policy, b.index)]


def test_lc0s_planes_are_scaled_unless_asked_otherwise(cli, tmp_path):
    source = chunk(tmp_path)
    cli("convert", source, "-o", scaled := tmp_path / "scaled.arrow")
    cli("convert", source, "-o", plain := tmp_path / "plain.arrow", "--planes", "plain")
    assert read_table(scaled).schema.metadata[b"interop.version"] == b"3"
    assert read_table(plain).schema.metadata[b"interop.version"] == b"1"
    assert stored_names(scaled) == ["plane_bits", "plane_values"]
    assert read_table(scaled)["crc32c"] == read_table(plain)["crc32c"]
    for path in (scaled, plain):
        assert read_records(path).digest() == read_records(source).digest()
        assert pa.table(read_records(path)).schema.equals(read_records(source).schema, True)


def test_plain_pyarrow_gets_the_planes_by_multiplying(tmp_path):
    records = read_records(chunk(tmp_path))
    table = read_table(saved(records, tmp_path / "a.arrow")).combine_chunks()
    bits = np.reshape(table["plane_bits"].to_pylist(), (-1, 112, 8, 8))
    values = table["plane_values"].chunk(0).to_numpy_ndarray()
    np.testing.assert_array_equal(bits * values[..., None, None], records.to_numpy()["planes"])


def test_a_copy_keeps_the_form_of_its_source(tmp_path):
    old = read_records(VECTORS / "training/lc0.arrow")
    assert stored_names(saved(old, tmp_path / "same.arrow")) == ["planes", "policy"]
    new = read_records(saved(counters(), tmp_path / "new.arrow", planes="scaled"))
    assert new.digest() == counters().digest()
    assert stored_names(saved(new[5:].drop("ply"), tmp_path / "copy.arrow"))[0] == "plane_bits"


@pytest.mark.parametrize("name", ["a.parquet", "a.npz"])
def test_other_formats_hold_the_planes_whole(tmp_path, name):
    scaled = read_records(saved(counters(), tmp_path / "a.arrow", planes="scaled"))
    assert read_records(saved(scaled, tmp_path / name)).digest() == counters().digest()


def test_what_other_tools_make_of_such_a_file_is_read(tmp_path):
    path = saved(counters(), tmp_path / "a.arrow", planes="scaled")
    table, expected = read_table(path)[3:40], counters()[3:40].digest()
    pq.write_table(table, tmp_path / "a.parquet")
    assert read_records(tmp_path / "a.parquet").digest() == expected
    assert Records.from_arrow(table).digest() == expected
    assert interop.read_examples(path).digest() == counters().digest()


def test_a_plane_with_two_values_is_refused(tmp_path):
    planes = np.zeros((2, 3, 2, 2), np.float32)
    planes[1, 2] = [[0, 0.5], [2, 2]]
    records = Records.from_arrays(planes, np.ones((2, 1)), [1, 1])
    with pytest.raises(InteropError, match=r"plane 2 .* both 0.5 and 2.0.*--planes plain"):
        saved(records, tmp_path / "a.arrow", planes="scaled")
    assert not list(tmp_path.iterdir())


def test_records_joined_with_plain_ones_are_written_plain(tmp_path):
    scaled = read_records(saved(counters(), tmp_path / "a.arrow", planes="scaled"))
    data = counters(4).to_numpy() | {"planes": np.random.default_rng(0).random((4, 3, 5, 5))}
    both = Records.concat([scaled, Records.from_arrays(**data, encoding=TURNED)])
    assert read_records(saved(both, tmp_path / "b.arrow")).digest() == both.digest()


@pytest.mark.parametrize("read", [Records.digest, lambda records: list(Loader(records, 8))])
def test_a_changed_value_fails_the_checksum(tmp_path, read):
    table = read_table(saved(counters(), tmp_path / "a.arrow", planes="scaled"))
    values = pa.concat_arrays(
        [
            *table[:7]["plane_values"].chunks,
            *table[8:]["plane_values"].chunks,
            *table[:1]["plane_values"].chunks,
        ]
    )
    path = write_table(table.set_column(1, table.field(1), values), tmp_path / "b.arrow")
    with pytest.raises(InteropError, match=r"b.arrow: record 7 .*checksum"):
        read(read_records(path))


def test_a_file_without_its_values_is_refused(tmp_path):
    table = read_table(saved(counters(), tmp_path / "a.arrow", planes="scaled"))
    path = write_table(table.drop_columns(["plane_values"]), tmp_path / "b.arrow")
    with pytest.raises(InteropError, match=r"b.arrow: expected version 3 to have .*plane_values"):
        read_records(path)


@pytest.mark.parametrize("first", ["scaled", "plain"])
def test_a_folder_of_shards_keeps_its_form_as_it_grows(tmp_path, first):
    sources = [chunk(tmp_path, "a.gz"), chunk(tmp_path, "b.gz", side=0)]
    interop.convert_to_shards(sources[0], folder := tmp_path / "run", planes=first)
    interop.convert_to_shards(sources, folder)
    manifest = json.loads((tmp_path / "run.manifest.json").read_bytes())
    expected = {"scaled": (3, "plane_bits"), "plain": (1, "planes")}[first]
    found = [(manifest["version"], stored_names(each)[0]) for each in folder.iterdir()]
    assert found == [expected] * 2
    assert read_records(folder).digest() == read_records(sources).digest()
    with pytest.raises(InteropError, match=r"planes are not .*--overwrite"):
        interop.convert_to_shards(sources, folder, planes={"scaled": "plain"}.get(first, "scaled"))


@pytest.mark.parametrize("encoding", [TURNED, SWAPPED, "raw"])
@pytest.mark.parametrize("options", [{}, {"layout": "nhwc"}, {"dtype": "float16"}])
def test_the_loader_gives_the_same_batches_from_either_form(tmp_path, encoding, options):
    records = counters(encoding=encoding)
    scaled = saved(records, tmp_path / "a.arrow", planes="scaled")
    expected = bytes_of(Loader(records, 16, **options))
    assert bytes_of(Loader(scaled, 16, **options)) == expected
    assert bytes_of(Loader(read_records(scaled, checksums=False), 16, **options)) == expected
    assert bytes_of(BatchDataset(scaled, 16, device="cpu", **options)) == expected
    halves = [saved(records[:33], tmp_path / "b.arrow", planes="scaled"), tmp_path / "c.arrow"]
    saved(records[33:], halves[1])
    assert bytes_of(Loader(halves, 16, **options)) == expected


def test_a_folder_of_them_is_refused_as_a_replay_buffer_and_left_as_it_was(tmp_path):
    saved(counters(), folder := tmp_path / "run", planes="scaled")
    with pytest.raises(InteropError, match="--planes plain"):
        interop.RecordWriter(folder, encoding=TURNED, append=True).write(**counters(2).to_numpy())
    assert read_records(folder).digest() == counters().digest()
