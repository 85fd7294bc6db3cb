import io
import json
import shutil
import zipfile

import numpy as np
import pytest
from support import (
    CASES,
    EXPORTS,
    FIXTURES,
    VECTORS,
    arrays,
    assert_holds,
    go_arrays,
    records,
    replace_bytes,
    saved,
)

from interop import BadRecordError, InteropError, Records, read_records
from interop.formats.dl4j import arrays as dl4j_arrays
from interop.formats.torchsharp import arrays as torchsharp_arrays

every_export = pytest.mark.parametrize("format", [*EXPORTS, "syft"])


@every_export
@pytest.mark.parametrize("dtype", [None, "float32"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_an_export_imports_to_the_same_digest(tmp_path, format, dtype, case):
    export = saved(
        read_records(VECTORS / case["file"]), tmp_path / "out", format, batch_size=2, dtype=dtype
    )
    assert str(read_records(export).digest()) == case["digest"]


@every_export
def test_the_encoding_survives(tmp_path, format):
    dataset = Records.from_arrays(**go_arrays(), encoding="leela")
    saved(dataset, tmp_path / "v1.2", format)
    assert read_records(tmp_path / "v1.2.manifest.json").encoding == dataset.encoding


@every_export
def test_columns_with_awkward_names_survive(tmp_path, format):
    names = ["../up", "Ply", "ply", "ply_mask", "outcome_mask", "legal_mask", "a.b", "policy_mask"]
    dataset = records(**{name: np.arange(20) + number for number, name in enumerate(names)})
    assert read_records(saved(dataset, tmp_path / "out", format)).digest() == dataset.digest()
    assert all(path.name.startswith("out") for path in tmp_path.iterdir())


@every_export
def test_frozen_exports_open_and_are_what_is_written_today(tmp_path, format):
    """The adapters' own tests train on these files and read them."""
    frozen = VECTORS / "exports" / format
    source = next(case for case in CASES if case["file"] == "extras.arrow")
    assert read_records(frozen).digest().columns.items() <= source["columns"].items()
    fresh = saved(read_records(frozen), tmp_path / format, format, batch_size=2)
    assert {f.name: f.read_bytes() for f in fresh.iterdir()} == {
        f.name: f.read_bytes() for f in frozen.iterdir()
    }


@pytest.mark.parametrize(("outcome", "masks"), [([1, -1, 0], 0), ([1, None, 0], 2)])
def test_dl4j_files_all_have_masks_or_none_has(tmp_path, outcome, masks):
    folder = saved(
        Records.from_arrays(**arrays(3) | {"outcome": outcome}),
        tmp_path / "out",
        "dl4j",
        batch_size=1,
    )
    assert [np.fromfile(file, ">i4", 4).tolist() for file in folder.iterdir()] == [
        [1, 2, 0, masks]
    ] * 3


@pytest.mark.parametrize(("last", "sizes"), [(1, [2, 2, 1]), (None, [2, 3])])
def test_dl4j_gets_no_masked_batch_of_one(tmp_path, last, sizes):
    dataset = Records.from_arrays(**arrays(5) | {"outcome": [1, 1, 1, 1, last]})
    export = read_records(saved(dataset, tmp_path / "out", "dl4j", batch_size=2))
    assert [len(batch) for batch in export.batches()] == sizes


def test_gotch_batches_are_npz_with_its_spelling_of_uint8(tmp_path):
    file = saved(records(5, ply=range(5)), tmp_path / "out", "gotch") / "batch-000000.npz"
    with np.load(file) as batch, zipfile.ZipFile(file) as archive:
        np.testing.assert_array_equal(batch["planes"], arrays(5)["planes"], strict=True)
        assert batch["outcome"].tolist() == [[1], [-1], [0], [0], [0.25]]
        assert batch["outcome_mask"].tolist() == [[1], [1], [1], [0], [1]]
        assert batch["ply"].tolist() == [0, 1, 2, 3, 4]
        assert b"'descr': '<u1'" in archive.read("planes.npy")


TRAINERS_VALUES = {
    "planes": np.uint8([(np.arange(60) + k) % 3 == 0 for k in (0, 1)]).reshape(4, 2, 3, 5),
    "policy": np.arange(16, dtype="f4").reshape(4, 4) / 16,
    "outcome": np.float32([1, -1, 0.5, np.nan]),
}


@pytest.mark.parametrize("format", ["dl4j", "torchsharp"])
def test_a_folder_that_the_real_framework_wrote(format):
    folder = FIXTURES / f"{format}-written"
    assert_holds(read_records(folder, format), TRAINERS_VALUES)
    with pytest.raises(InteropError, match="--from"):
        read_records(folder)


def test_a_folder_that_numpy_wrote(tmp_path):
    planes, policy, outcome = TRAINERS_VALUES.values()
    np.savez(
        tmp_path / "2.npz",
        planes=planes[:2],
        policy=np.asfortranarray(policy[:2]),
        outcome=outcome[:2],
    )
    np.savez_compressed(
        tmp_path / "10.npz", planes=planes[2:] == 1, policy=policy[2:], outcome=outcome[2:]
    )
    assert_holds(read_records(tmp_path, "gotch"), TRAINERS_VALUES)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"outcome_mask": [1, 0.5]}, "mask of 0 and 1"),
        ({"outcome_mask": [1, 0]}, "expected 0 where outcome is masked"),
        ({"outcome_mask": [1]}, "its mask has 1"),
        ({"policy": np.array([{}, {}])}, "expected numbers"),
        ({"planes": np.zeros((2, 3))}, "expected planes"),
        ({"policy": 1}, "lone value"),
    ],
)
def test_batches_that_do_not_fit_are_refused(tmp_path, change, message):
    np.savez(tmp_path / "a.npz", **arrays(2) | change)
    with pytest.raises(InteropError, match=f"a.npz: .*{message}"):
        read_records(tmp_path, "gotch").to_numpy()


@pytest.mark.parametrize(
    ("folder", "read", "write", "names"),
    [
        (
            "dl4j",
            dl4j_arrays.read_array,
            dl4j_arrays.write_array,
            "float32.bin uint8.bin int64.bin permuted.bin f_order.bin",
        ),
        (
            "torchsharp",
            torchsharp_arrays.read_tensor,
            torchsharp_arrays.write_tensor,
            "float32.dat bool.dat dim300_int16.dat",
        ),
    ],
)
def test_public_tensor_samples(samples, folder, read, write, names):
    expected = json.loads((samples / folder / "tensors/expected.json").read_bytes())
    for name in names.split():
        path, facts = samples / folder / "tensors" / name, expected[name]
        with path.open("rb") as file:
            array = read(file)
        np.testing.assert_array_equal(
            array, np.array(facts["values"], object).astype(array.dtype).reshape(facts["shape"])
        )
        write(rewritten := io.BytesIO(), array)
        assert name in ("permuted.bin", "f_order.bin") or rewritten.getvalue() == path.read_bytes()


@pytest.mark.parametrize("format", ["dl4j", "torchsharp"])
def test_import_locates_a_changed_value(tmp_path, format, cli):
    folder = saved(records(), tmp_path / "out", format, batch_size=8)
    value = arrays()["policy"][11, 2:3].astype(">f4" if format == "dl4j" else "<f4").tobytes()
    replace_bytes(next(f for f in folder.iterdir() if value in f.read_bytes()), value, bytes(4))
    with pytest.raises(BadRecordError, match=r"record 11 .* its policy has changed"):
        read_records(folder).to_numpy()
    (tmp_path / "out.checksums").unlink()
    assert read_records(folder)[11]["policy"][2] == 0
    assert "policy no longer has the digest" in cli("check", folder).err


@every_export
def test_stray_and_missing_files(tmp_path, format):
    folder = saved(records(game=["a"] * 20), tmp_path / "out", format)
    (tmp_path / "out.extras.arrow").unlink()
    with pytest.raises(InteropError, match=r"out\.extras\.arrow"):
        read_records(folder).to_numpy()
    (folder / "notes").touch()
    with pytest.raises(InteropError, match="notes is not in the manifest"):
        read_records(folder)
    min(folder.iterdir()).unlink()
    with pytest.raises(InteropError, match=r"batch-000000\S* is missing"):
        read_records(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "format version is 3"),
        ({"format": "leela"}, "expected the manifest"),
        ({"records": 4}, "states 4 records"),
        ({"columns": [1]}, "expected a column"),
        ({"batches": [{"records": 3, "files": ["../secret"]}]}, "within the folder"),
    ],
)
def test_a_bad_manifest(tmp_path, change, message):
    shutil.copytree(VECTORS / "exports", tmp_path, dirs_exist_ok=True)
    manifest = tmp_path / "gotch.manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | change))
    with pytest.raises(InteropError, match=message):
        read_records(tmp_path / "gotch")


def test_a_huge_declared_size_is_refused_before_allocating(tmp_path):
    (tmp_path / "a.planes.dat").write_bytes(b"\6\2" + b"\xff\xff\x7f" * 2)
    with pytest.raises(InteropError, match=r"declares the shape \[2097151, 2097151\]"):
        read_records(tmp_path, "torchsharp")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dtype": "uint8"}, "cannot hold"),
        ({"batch_size": 0}, "at least 1"),
        ({"batch_size": 10**8}, "2 GiB"),
    ],
)
def test_options_that_cannot_be_met(tmp_path, options, message):
    with pytest.raises(InteropError, match=message):
        saved(records(dtype="float32"), tmp_path / "out", "dl4j", **options)
