"""Examples in every format, and through the commands."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import VECTORS

import interop
from interop import BadRecordError, InteropError, read_examples, write_examples
from interop.formats.dl4j import datasets

X = np.arange(120, dtype=np.uint8).reshape(10, 3, 4)
Y = np.arange(10, dtype=np.uint8) % 3
TABLE = "Length,width,species\n5.1,3,setosa\n7,3.25,virginica\n4.5,2,setosa\n"


def assert_same(found, expected):
    assert (found.layout, found.digest()) == (expected.layout, expected.digest())


@pytest.mark.parametrize(
    "name", ["a.arrow", "shards", "a.parquet", "a.npz", "dl4j", "torchsharp", "gotch", "syft"]
)
def test_what_is_written_reads_back_whole(name, tmp_path, cli):
    source = VECTORS / f"examples/{'images' if name == 'syft' else 'several'}.arrow"
    export = ["--to", name, "--batch-size", 3] * (name in interop.formats.FORMATS)
    assert cli("convert", source, "-o", tmp_path / name, *export).status == 0
    assert_same(read_examples(tmp_path / name), read_examples(source))
    assert cli("diff", source, tmp_path / name).out == "equal: 10 examples\n"
    assert cli("check", tmp_path / name, "--json").json["examples"] == 10
    assert cli("info", tmp_path / name, "--json").json["classes"] == read_examples(source).classes


@pytest.mark.parametrize(
    "export", sorted(VECTORS.glob("examples/exports/*/")), ids=lambda p: p.name
)
def test_the_frozen_exports_hold_the_frozen_examples(export):
    stored = read_examples(VECTORS / f"examples/{export.name.partition('-')[0]}.arrow")
    assert_same(read_examples(export), stored)


def test_an_export_refuses_to_round_and_notices_a_change(tmp_path):
    with pytest.raises(InteropError, match="float32 cannot hold exactly"):
        write_examples(interop.Examples.from_arrays(X / 10), tmp_path / "a", "syft")
    write_examples(interop.Examples.from_arrays(X, Y), tmp_path / "b", "torchsharp")
    file = tmp_path / "b/batch-000000.x.dat"
    file.write_bytes(file.read_bytes()[:-1] + b"\0")
    with pytest.raises(BadRecordError, match=r"example 9 .* its x has changed"):
        read_examples(tmp_path / "b").digest()


def test_mnists_file_gives_one_subset_as_one_hot_batches(tmp_path, cli):
    np.savez(path := tmp_path / "mnist.npz", x_train=X, y_train=Y, x_test=X[::-1], y_test=Y[::-1])
    asked = cli("convert", path, "-o", tmp_path / "out", "--to", "dl4j", "--batch-size", 4)
    assert asked.status == 2 and "--subset" in asked.err
    flags = ["--targets", "y_train", "--classes", 3, "--to", "dl4j"]
    assert cli("convert", path, "-o", tmp_path / "out", "--as", "examples", *flags).status == 0
    batch = datasets.load(tmp_path / "out/batch-000000.bin")
    assert list(batch) == ["features_0", "labels_0"]
    np.testing.assert_array_equal(batch["features_0"], X)
    np.testing.assert_array_equal(batch["labels_0"], np.eye(3, dtype="f4")[Y], strict=True)
    assert_same(read_examples(path, subset="test"), interop.Examples.from_arrays(X[::-1], Y[::-1]))


def test_arrays_of_any_file_are_the_same_examples(tmp_path):
    np.save(tmp_path / "x.npy", np.asfortranarray(X))
    np.save(tmp_path / "y.npy", Y)
    np.savez(tmp_path / "a.npz", x=X, y=Y, names=["a", "b", "c"], version=1)
    interop.write_tensors({"x": X, "y": Y}, tmp_path / "a.safetensors")
    for name in ("*.npy", "a.npz", "a.safetensors"):
        assert_same(read_examples(tmp_path / name, targets="y"), interop.Examples.from_arrays(X, Y))
    with pytest.raises(InteropError, match="as many rows"):
        np.save(tmp_path / "z.npy", Y[:4])
        read_examples(tmp_path / "*.npy")


def test_a_stream_keeps_its_class_labels_and_subsets_are_not_mixed(tmp_path):
    features = {"label": {"_type": "ClassLabel", "names": ["z", "y", "x"]}}
    table = pa.table({"image": X.tolist(), "label": Y}).replace_schema_metadata(
        {"huggingface": json.dumps({"info": {"features": features}})}
    )
    for subset in ("train", "test"):
        (tmp_path / subset).mkdir()
        (tmp_path / subset / "state.json").write_text("{}")
        with pa.ipc.new_stream(path := tmp_path / subset / "data-0.arrow", table.schema) as file:
            file.write_table(table, 4)
    data = read_examples(tmp_path / "train")
    assert (len(data), data.classes) == (10, {"label": ["z", "y", "x"]})
    np.testing.assert_array_equal(data.to_numpy()["image"], X)
    with pytest.raises(InteropError, match="subsets test and train"):
        read_examples(tmp_path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(interop.DamagedFileError):
        read_examples(path)


def test_classes_are_numbered_over_all_the_files_of_a_table(tmp_path, cli):
    (folder := tmp_path / "table").mkdir()
    for number, kind in enumerate("ba"):
        columns = {"p": [number], "q": [2.5], "kind": [kind], "tags": [{"k": 1}]}
        pq.write_table(pa.table(columns), folder / f"{number}.parquet")
    assert "--ignore-columns tags" in cli("info", folder).err
    flags = ["--ignore-columns", "tags", "-o", tmp_path / "shards"]
    assert "--targets" in cli("convert", folder, *flags).err
    assert cli("convert", folder, "--targets", "kind", *flags).status == 0
    assert "up to date" in cli("convert", folder, "--targets", "kind", *flags).out
    found = read_examples(tmp_path / "shards").to_numpy()
    assert (found["features"].tolist(), found["kind"].tolist()) == ([[0, 2.5], [1, 2.5]], [1, 0])


@pytest.mark.parametrize(
    "text", [TABLE, TABLE.replace(",", ";").replace(".", ","), "\ufeff" + TABLE]
)
@pytest.mark.parametrize("target", ["species", "SPECIES", "-1", "3"])
def test_a_row_of_csv_is_an_example(text, target, tmp_path):
    (path := tmp_path / "iris.csv").write_text(text)
    features = np.float32([[5.1, 3], [7, 3.25], [4.5, 2]])
    species = ["setosa", "virginica", "setosa"]
    expected = interop.Examples.from_arrays({"features": features}, {"species": species})
    assert_same(read_examples(path, targets=target), expected)


def test_a_slip_in_csv_does_not_make_a_column_text(tmp_path):
    (path := tmp_path / "iris.csv").write_text(TABLE.replace("3.25", "3.2S"))
    with pytest.raises(InteropError, match=r"line 3, column 2 \(width\): expected a number"):
        read_examples(path, targets="species")


def test_a_lone_table_is_asked_about(tmp_path, cli):
    (path := tmp_path / "a.csv").write_text("a,b,c\n1,2,0\n3,4,1\n")
    asked = cli("convert", path, "-o", tmp_path / "a.arrow", "--label-columns", "c")
    assert asked.status == 2 and "example, or a step" in asked.err
    with pytest.raises(InteropError, match="example, or a step"):
        interop.Loader(path, 2)
    assert "1 sequence" in cli("convert", path, "-o", tmp_path / "a.arrow", "--as", "sequences").out
    assert "2 examples" in cli("convert", path, "-o", tmp_path / "b.arrow", "--targets", "c").out
    apart = cli("diff", path, tmp_path / "b.arrow", "--targets", "b")
    assert apart.status == 1 and "targets: ['b'] against ['c']" in apart.out


@pytest.mark.parametrize("name", ["images", "ragged"])
@pytest.mark.parametrize("output", ["a.arrow", "b"])
def test_convert_splits_and_shuffles(name, output, tmp_path, cli):
    source, flags = VECTORS / f"examples/{name}.arrow", ["--split", "0.5,0.5", "--shuffle"]
    flags += ["--to", "gotch"] * (name == "ragged" and output == "b")
    done = cli("convert", source, "-o", tmp_path / output, *flags, "--json").json
    whole = interop.Loader(source, 1).data
    shares = [interop.Loader(each["output"], 1).data for each in done["outputs"]]
    assert all(shares) and sorted(str(row) for x in shares for row in x) == sorted(map(str, whole))
