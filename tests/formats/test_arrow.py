import numpy as np
import pyarrow as pa
import pytest
from support import (
    FIXTURES,
    arrays,
    assert_holds,
    read_table,
    records,
    replace_bytes,
    rows,
    saved,
    write_table,
)

from interop import BadRecordError, InteropError, Records, RecordWriter, read_records


@pytest.mark.parametrize("compression", ["zstd", "lz4", "none"])
@pytest.mark.parametrize("dtype", ["bool", "uint8", "float32"])
def test_round_trip(tmp_path, compression, dtype):
    path = saved(records(9000, dtype), tmp_path / "a.arrow", compression=compression)
    assert_holds(read_records(path), arrays(9000, dtype))


def test_plain_pyarrow_reads_it_as_a_file_and_as_a_stream(tmp_path):
    path, data = saved(records(9000), tmp_path / "a.arrow"), arrays(9000)
    table = read_table(path)
    table.validate(full=True)
    assert [len(batch) for batch in table.to_batches()] == [4096, 4096, 808]
    assert table["planes"].to_pylist() == data["planes"].reshape(9000, -1).astype(bool).tolist()
    assert table["outcome"].null_count == 1800
    assert pa.ipc.open_stream(path.read_bytes()[8:]).read_all() == table


def test_the_frozen_file_opens():
    frozen = read_records(FIXTURES / "version-1.arrow")
    assert frozen.encoding == read_records(FIXTURES / "leelaz-selfplay.gz").encoding
    assert_holds(frozen, read_records(FIXTURES / "leelaz-selfplay.gz").to_numpy())


@pytest.mark.parametrize("name", ["a.arrow", "folder"])
def test_no_records(tmp_path, name):
    assert_holds(read_records(saved(records(0), tmp_path / name)), arrays(0))


def test_shards(tmp_path):
    folder = saved(records(25), tmp_path / "shards", shard_size=10)
    assert [len(read_table(shard)) for shard in sorted(folder.iterdir())] == [10, 10, 5]
    assert_holds(read_records(folder), arrays(25))


def test_workers_do_not_change_the_bytes(tmp_path):
    source = read_records(saved(records(30_000), tmp_path / "shards", shard_size=1500))
    one, four = (saved(source, tmp_path / f"{n}.arrow", workers=n) for n in (1, 4))
    assert one.read_bytes() == four.read_bytes()


@pytest.fixture
def changed(tmp_path):
    path = saved(records(9000), tmp_path / "a.arrow", compression="none")
    policy = arrays(9000)["policy"][4100]
    replace_bytes(
        path, policy.tobytes(), np.nextafter(policy, [0, *policy[1:]], dtype="f4").tobytes()
    )
    return path


def test_a_changed_value_is_located(changed):
    with pytest.raises(BadRecordError, match="checksum") as error:
        read_records(changed).to_numpy()
    assert (error.value.source, error.value.record) == (str(changed), 4100)


def test_reading_is_lazy(changed):
    dataset = read_records(changed)
    assert len(dataset) == 9000
    assert_holds(dataset[8192:], rows(arrays(9000), slice(8192, None)))


def test_skip_bad_drops_a_changed_record(changed):
    dataset = read_records(changed, skip_bad=True)
    assert (len(dataset), dataset.skipped) == (8999, 1)
    assert_holds(dataset, rows(arrays(9000), np.arange(9000) != 4100))


def test_checksums_are_optional_and_survive_filtering(tmp_path):
    table = read_table(saved(records(), tmp_path / "a.arrow"))
    some_null = pa.array([None, *table["crc32c"].to_pylist()[1:]], pa.uint32())
    for number, variant in enumerate(
        [table.drop(["crc32c"]), table.set_column(3, "crc32c", some_null)]
    ):
        assert_holds(read_records(write_table(variant, tmp_path / f"{number}.arrow")), arrays())
    assert_holds(
        read_records(write_table(table.take([7, 2]), tmp_path / "t.arrow")), rows(arrays(), [7, 2])
    )


def test_a_foreign_file_is_read_far_enough_to_know_its_planes(tmp_path):
    data = arrays()
    data["planes"][19, 0, 0, 0] = 2
    tensors = {
        name: pa.FixedShapeTensorArray.from_numpy_ndarray(data[name])
        for name in ("planes", "policy")
    }
    path = write_table(pa.table(data | tensors), tmp_path / "a.feather", max_chunksize=3)
    assert read_records(path).digest() == Records.from_arrays(**data).digest()


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({b"interop.version": b"4"}, "format version is 4.*upgrade"),
        ({b"interop.version": b"3"}, "expected version 3 to have plane_bits"),
        ({b"interop.kind": b"sequences"}, "expected records"),
        ({b"interop.encoding": b"{"}, "not JSON"),
        ({b"interop.encoding": b"[]"}, "expected an encoding"),
    ],
)
def test_metadata_that_this_release_cannot_read(tmp_path, metadata, message):
    table = pa.table(records())
    path = write_table(
        table.replace_schema_metadata(table.schema.metadata | metadata), tmp_path / "a.arrow"
    )
    with pytest.raises(InteropError, match=f"a.arrow: .*{message}"):
        read_records(path)


def test_a_footer_that_lost_a_batch_is_noticed(tmp_path):
    path = saved(records(9000), tmp_path / "a.arrow")
    content = bytearray(path.read_bytes())
    count = len(content) - 10 - 3 * 24 - 4
    assert content[count] == 3
    content[count] = 2
    path.write_bytes(content)
    with pytest.raises(InteropError, match="footer and its body disagree"):
        read_records(path)


def test_a_footer_that_lost_every_batch_is_noticed(tmp_path):
    path = saved(records(9000), tmp_path / "a.arrow")
    content = bytearray(path.read_bytes())
    content[len(content) - 10 - 3 * 24 - 4] = 0
    path.write_bytes(content)
    with pytest.raises(InteropError, match="footer and its body disagree"):
        read_records(path)


def test_dotnets_file_of_no_records_opens_alone_and_in_a_folder(tmp_path):
    path = tmp_path / "empty.arrow"
    path.write_bytes((FIXTURES / "csharp-empty.arrow").read_bytes())
    empty = read_records(path)
    assert len(empty) == 0
    rows = {name: np.zeros((3, *x.shape[1:]), x.dtype) for name, x in empty.to_numpy().items()}
    saved(Records.from_arrays(**rows, encoding=empty.encoding), tmp_path / "full.arrow")
    assert len(read_records(tmp_path)) == 3


def test_a_file_replaced_while_open_is_not_mixed_in(tmp_path):
    dataset = read_records(saved(records(), tmp_path / "a.arrow"))
    saved(records()[::-1], tmp_path / "a.arrow", overwrite=True)
    with pytest.raises(InteropError, match="changed since it was opened"):
        dataset.to_numpy()


@pytest.mark.parametrize("name", ["a.arrow", "folder"])
def test_the_streaming_writer_starts_again_wider(tmp_path, name):
    batches = [
        arrays(3000, dtype) for dtype in ("bool", "bool", "uint8", "bool", "float32", "uint8")
    ]
    with RecordWriter(tmp_path / name) as writer:
        for batch in batches:
            writer.write(**batch)
        assert not (tmp_path / name).exists()
    expected = {key: np.concatenate([batch[key] for batch in batches]) for key in batches[0]}
    assert_holds(read_records(tmp_path / name), expected)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_the_streaming_writer_lets_buffers_be_reused(tmp_path):
    data, buffer = arrays(), arrays(1)
    with RecordWriter(tmp_path / "a.arrow") as writer:
        for row in range(20):
            for name in buffer:
                buffer[name][:] = data[name][row]
            writer.write(**buffer)
    assert_holds(read_records(tmp_path / "a.arrow"), data)
    with pytest.raises(ValueError, match="closed"):
        writer.write(**buffer)


def test_the_streaming_writer_leaves_nothing_if_it_was_given_nothing(tmp_path):
    with pytest.raises(InteropError, match="nothing was written"):
        RecordWriter(tmp_path / "a.arrow").close()
    assert not list(tmp_path.iterdir())
