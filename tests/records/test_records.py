import numpy as np
import pyarrow as pa
import pytest
from support import arrays, assert_holds, go_arrays, records, rows, saved

import interop
from interop import InteropError, Records


def test_public_names():
    released = "BadRecordError Batch Digest Encoding InteropError Loader RecordWriter Records"
    released += " SYMMETRIES read_records write_records"
    released += " Scalars from_iterable read_tensors write_tensors"
    released += " Sequences read_sequences write_sequences Model read_model write_model"
    released += " convert_to_shards convert DamagedFileError OutputExistsError RefusedError"
    released += " UnknownFormatError UnreachableError tidy_buffer"
    released += " Examples ExampleBatch read_examples write_examples"
    assert set(interop.__all__) == set(released.split())
    assert all(getattr(interop, name) for name in interop.__all__)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "float32"])
@pytest.mark.parametrize("count", [1, 20, 9000])
def test_arrays_come_back(dtype, count):
    dataset = records(count, dtype)
    assert len(dataset) == count
    assert dataset.layout.planes.dtype == dtype
    assert_holds(dataset, arrays(count, dtype))


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        (np.float64([0, 1]), "bool"),
        (np.array([True, False]), "bool"),
        (np.int64([0, 255]), "uint8"),
        (np.int64([0, 256]), "float32"),
        (np.int8([0, -1]), "float32"),
        (np.float32([-0.0, 1]), "float32"),
        (np.array([0, 0.5], ">f4"), "float32"),
    ],
)
def test_planes_take_the_type_that_holds_them(values, dtype):
    dataset = Records.from_arrays(values.reshape(1, 1, 1, 2), [[1]], [0])
    assert dataset.layout.planes.dtype == dtype
    assert dataset[0]["planes"].ravel().tolist() == values.tolist()


def test_strided_and_fortran_input():
    data = arrays(dtype="float32")
    odd = {
        "planes": np.asfortranarray(data["planes"]),
        "policy": data["policy"].repeat(2, 1)[:, ::2],
    }
    assert_holds(Records.from_arrays(**data | odd), data)


def test_input_and_output_are_copies():
    data = arrays(dtype="float32")
    dataset = Records.from_arrays(**data)
    for array in [*data.values(), *dataset.to_numpy().values(), dataset[0]["policy"]]:
        array[:] = 9
    assert_holds(dataset, arrays(dtype="float32"))


@pytest.mark.parametrize(
    "outcome", [[1, None], [1, np.nan], [[1], [np.nan]], np.ma.array([1, 5], mask=[0, 1])]
)
def test_unknown_outcomes_are_null(outcome):
    table = pa.table(Records.from_arrays(**arrays(2) | {"outcome": outcome}))
    assert table["outcome"].to_pylist() == [1, None]


def test_extra_columns():
    wdl = np.float16([[1, 0, 0], [0, 0.5, 0.5]])
    dataset = records(
        2, game=["a", None], ply=np.ma.array([3, 4], mask=[1, 0]), wdl=wdl, id=[b"x", b""]
    )
    assert [dataset[0][name] for name in ("game", "ply", "id")] == ["a", None, b"x"]
    assert [dataset[1][name] for name in ("game", "ply", "id")] == [None, 4, b""]
    np.testing.assert_array_equal(dataset.to_numpy()["wdl"], wdl, strict=True)
    assert dataset.drop("game", "id").schema.names[3:] == ["ply", "wdl"]
    with pytest.raises(InteropError, match="cannot drop 'policy'"):
        dataset.drop("policy")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"policy": np.full((2, 7), 1e39)}, r"policy\[0, 0\] is 1e\+39, too large for float32"),
        ({"outcome": np.int64([1, 2**24 + 1])}, r"outcome\[1\] is 16777217"),
        ({"planes": np.zeros((2, 3, 5))}, r"shape \[n, C, H, W\], found .* \[n, 3, 5\]"),
        ({"planes": np.zeros((2, 0, 3, 5))}, "expected 1 to"),
        ({"planes": np.zeros((2, 1, 1, 1), complex)}, "expected numbers in planes"),
        ({"outcome": [1, 1, 1]}, "2 of planes, 2 of policy, 3 of outcome"),
        ({"outcome": 1}, "one entry of outcome per record"),
        ({"outcome": ["win", "loss"]}, "expected numbers in outcome"),
        ({"policy": [[1], [1, 0]]}, "not a rectangular array"),
        ({"game": np.array([1, "a"], object)}, "one type"),
        ({"when": np.zeros(2, "M8[s]")}, "column 'when' has type"),
        ({"crc32c": [1, 2]}, "cannot be named"),
        ({"encoding": "leela"}, "has 18 planes"),
        ({"encoding": "other"}, "unknown encoding"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(change, message):
    with pytest.raises(InteropError, match=message):
        Records.from_arrays(**arrays(2) | change)


@pytest.fixture(scope="module", params=["memory", "shards", "chunks", "gotch"])
def indexed(request, tmp_path_factory):
    data = go_arrays(9000, side=3)
    dataset = Records.from_arrays(**data)
    path = tmp_path_factory.mktemp("indexed") / "data"
    options = {
        "shards": {"format": "arrow", "shard_size": 5000},
        "chunks": {"format": "leela", "shard_size": 5000},
        "gotch": {"format": "gotch", "batch_size": 1000},
    }
    if request.param in options:
        dataset = interop.read_records(saved(dataset, path, **options[request.param]))
    return dataset, data


def test_one_record(indexed):
    dataset, data = indexed
    for index in [0, 4095, 4096, 8999, 5000, 4999, -1, -9000, np.int32(7)]:
        np.testing.assert_equal(dataset[index], rows(data, index))
    for index in [9000, -9001]:
        with pytest.raises(IndexError):
            dataset[index]


@pytest.mark.parametrize(
    "index",
    [
        slice(4090, 5003),
        slice(None, None, -7),
        slice(5, 5),
        [8999, 3, 3, -2],
        [],
        np.arange(9000) % 3 == 1,
    ],
)
def test_several_records(indexed, index):
    dataset, data = indexed
    assert_holds(dataset[index], rows(data, index))


def test_iteration(indexed):
    dataset, data = indexed
    np.testing.assert_array_equal([record["policy"] for record in dataset], data["policy"])


class OnlyTheProtocol:
    def __init__(self, source):
        self.__arrow_c_stream__ = source.__arrow_c_stream__


def test_arrow_stream_both_ways():
    dataset = Records.from_arrays(**go_arrays(), encoding="leela", ply=range(6))
    table = pa.RecordBatchReader.from_stream(OnlyTheProtocol(dataset)).read_all()
    assert table.schema.field("planes").type == pa.fixed_shape_tensor(
        pa.bool_(), [18, 19, 19], list("CHW")
    )
    back = Records.from_arrow(OnlyTheProtocol(table.slice(1)))
    assert back.encoding.name == "leela"
    assert back.digest() == dataset[1:].digest()


def test_a_plain_table_becomes_canonical():
    data = arrays()
    table = pa.table(
        {
            "game": pa.array(["a", "b"] * 10).dictionary_encode(),
            "outcome": data["outcome"].astype(float),
            "policy": data["policy"].tolist(),
            "planes": pa.FixedShapeTensorArray.from_numpy_ndarray(data["planes"]),
        }
    )
    assert Records.from_arrow(table).digest() == records(game=["a", "b"] * 10).digest()


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ([[1.0], [0.5, 0.5]], "lists of one length"),
        ([[1.0], None], "has nulls"),
        ([[1.0], [None]], "has nulls"),
        (["a", "b"], "expected policy"),
    ],
)
def test_tables_that_do_not_fit_are_refused(policy, message):
    with pytest.raises(InteropError, match=message):
        Records.from_arrow(pa.table(records(2)).set_column(1, "policy", pa.array(policy)))


@pytest.mark.parametrize("axes", [{"dim_names": list("HWC")}, {"permutation": [2, 0, 1]}])
def test_planes_with_other_axes_are_refused(axes):
    table = pa.table(records())
    tensor = pa.fixed_shape_tensor(pa.bool_(), [2, 3, 5], **axes)
    planes = pa.ExtensionArray.from_storage(tensor, table["planes"].chunk(0).storage)
    with pytest.raises(InteropError, match="reordered axes"):
        Records.from_arrow(table.set_column(0, "planes", planes))


def test_joining_widens_the_planes():
    narrow, wide = arrays(), arrays(dtype="float32")
    joined = Records.concat([records(), records(dtype="float32")])
    assert_holds(joined, {name: np.concatenate([narrow[name], wide[name]]) for name in wide})


def test_encodings_and_columns_are_never_mixed_silently():
    raw = Records.from_arrays(**go_arrays())
    leela = raw.with_encoding("leela")
    with pytest.raises(InteropError, match="its encoding is raw, unlike the leela"):
        Records.concat([leela, raw])
    with pytest.raises(InteropError, match="no exact way"):
        leela.with_encoding(interop.Encoding("mine"))
    with pytest.raises(InteropError, match=r"ply int64\[\], but the records before"):
        Records.concat([records(2), records(2, ply=[0, 1])])
