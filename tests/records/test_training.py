"""What a trainer is handed, and the exports and games that hold it."""

import shutil

import numpy as np
import pyarrow as pa
import pytest
from engine_support import katago_arrays, katago_file
from safetensors.numpy import load_file
from support import EXPORTS, FIXTURES, VECTORS, arrays, read_table, saved

import interop
from interop import InteropError, Records, Sequences, read_records
from interop.formats.dl4j import datasets
from interop.formats.lc0.fields import RECORD_TYPES
from interop.records.training import Training
from interop.testing import assert_equal

TRAINING = VECTORS / "training"
RELEASED = FIXTURES / "exports-version-1"
KATAGO, GO_NAN = FIXTURES / "katago-zero-policy-weight.npz", FIXTURES / "go-nan.arrow"
ALL_EXPORTS = [*EXPORTS, "syft"]


def vector(name):
    return read_records(TRAINING / f"{name}.arrow"), load_file(TRAINING / f"{name}.safetensors")


def assert_same_bits(found, expected):
    found = np.asarray(found).astype(expected.dtype).reshape(expected.shape)
    assert found.tobytes() == expected.tobytes()


def assert_same_records(found, expected):
    assert (found.layout, found.digest()) == (expected.layout, expected.digest())


def tensors_of(folder, format):
    """Those of an export of one batch, as a trainer finds them."""
    files = sorted(folder.iterdir())
    if format == "dl4j":
        names = ("planes", "policy", "outcome", "policy_mask", "outcome_mask")
        return dict(zip(names, datasets.load(files[0]).values(), strict=False))
    if format == "gotch":
        return dict(np.load(files[0]))
    return {file.name.split(".")[1]: interop.read_tensors(file, format)[""] for file in files}


@pytest.mark.parametrize("name", ["lc0", "weighted", "nan"])
def test_training_values_are_those_of_the_vectors(name):
    records, expected = vector(name)
    training, batch = Training(records.layout), pa.concat_batches(list(records.batches()))
    for key, values in expected.items():
        assert_same_bits(getattr(training, key)(batch), values)


@pytest.mark.parametrize("format", ALL_EXPORTS)
@pytest.mark.parametrize("name", ["lc0", "weighted", "nan"])
def test_an_export_holds_training_values(name, format, tmp_path):
    records, expected = vector(name)
    found = tensors_of(saved(records, tmp_path / "out", format), format)
    if "legal" in expected and format in ("dl4j", "syft"):
        side = read_table(tmp_path / "out.extras.arrow")
        found["legal"] = side["legal"].combine_chunks().storage.to_pylist()
    for key, values in expected.items():
        assert_same_bits(found.get(key, np.ones_like(values)), values)
    assert not any(key.startswith("withheld") for key in found)


@pytest.mark.parametrize("format", ALL_EXPORTS)
@pytest.mark.parametrize("name", ["lc0", "weighted"])
def test_an_export_converts_back_exactly(cli, name, format, tmp_path):
    records, _ = vector(name)
    fresh = saved(records, tmp_path / "out", format, batch_size=3)
    assert_same_records(read_records(fresh), records)
    assert cli("check", fresh).status == 0
    assert cli("diff", fresh, TRAINING / f"{name}.arrow").status == 0
    assert cli("info", fresh, "--json").json["digest"] == str(records.digest())
    if format != "syft":
        assert_same_records(read_records(TRAINING / f"exports/{name}-{format}"), records)


def test_real_lc0_marks_come_back_but_never_reach_the_trainer(samples, tmp_path):
    records = read_records(samples / "lc0/v4-nan-illegal.gz")
    found = tensors_of(saved(records, tmp_path / "out", "gotch"), "gotch")
    np.testing.assert_allclose((found["policy"] * found["legal"]).sum(axis=1), 1, atol=1e-5)
    assert_same_records(read_records(tmp_path / "out"), records)


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("lc0-gotch", TRAINING / "lc0.arrow"),
        ("weighted-dl4j", TRAINING / "weighted.arrow"),
        ("katago-gotch", KATAGO),
        ("go-nan-gotch", GO_NAN),
    ],
)
def test_exports_of_the_first_release_open_whole(cli, name, source):
    released, now = read_records(RELEASED / name), read_records(source)
    added = now.layout.names[10:] if source == KATAGO else []
    assert_same_records(released, now.drop(*added))
    assert cli("check", RELEASED / name).status == 0


def test_a_column_named_policy_mask_is_no_mask(tmp_path):
    records = read_records(RELEASED / "own-mask-gotch")
    assert records.to_numpy()["policy_mask"].tolist() == [0, 1]
    assert "policy_mask" not in tensors_of(saved(records, tmp_path / "out", "gotch"), "gotch")
    assert_same_records(read_records(tmp_path / "out"), records)


def derived(records):
    """As another language sees an export."""
    training = Training(records.layout)
    return Records.from_arrow(pa.Table.from_batches(map(training.derive, records.batches())))


@pytest.mark.parametrize("name", ["lc0", "weighted"])
def test_derived_records_are_not_derived_again(name, tmp_path):
    records, _ = vector(name)
    assert_same_records(read_records(saved(derived(records), tmp_path / "a", "gotch")), records)


def test_columns_in_the_way_of_an_export_are_named(tmp_path):
    data = vector("lc0")[0].to_numpy() | {"legal": np.ones((5, 5), bool)}
    with pytest.raises(InteropError, match="--drop legal"):
        saved(Records.from_arrays(**data, encoding="lc0"), tmp_path / "a", "gotch")
    data = derived(vector("weighted")[0]).to_numpy() | {"policy_weight": np.zeros(10, "f4")}
    with pytest.raises(InteropError, match="--drop withheld_policy"):
        saved(Records.from_arrays(**data), tmp_path / "a", "gotch")


def test_a_changed_policy_mask_is_noticed(tmp_path):
    folder = saved(vector("weighted")[0], tmp_path / "out", "torchsharp")
    shutil.copy(folder / "batch-000000.outcome_mask.dat", folder / "batch-000000.policy_mask.dat")
    with pytest.raises(InteropError, match="policy_mask of batch-000000 does not agree"):
        read_records(folder).digest()


def test_dl4j_gets_masks_in_every_file_and_no_lone_record(tmp_path):
    data = arrays(5) | {"outcome": np.ones(5), "policy_weight": np.float32([1, 1, 1, 1, 0])}
    folder = saved(Records.from_arrays(**data), tmp_path / "out", "dl4j", batch_size=2)
    masks = [datasets.load(file)["labels_masks_0"].tolist() for file in sorted(folder.iterdir())]
    assert masks == [[[1], [1]], [[1], [1], [0]]]


@pytest.mark.parametrize("format", ALL_EXPORTS)
def test_a_trainers_own_policy_mask_becomes_the_weight(format, tmp_path):
    weights = np.float32([1, 1, 1, 0, 1, 1])
    records = Records.from_arrays(**arrays(6), policy_weight=weights)
    folder = saved(records, tmp_path / "out", format, batch_size=2)
    for file in tmp_path.glob("out.*"):
        file.unlink()
    for file in folder.glob("*policy_weight*"):
        file.unlink()
    found = read_records(folder, format).to_numpy()
    assert "policy_mask" not in found
    assert found["policy_weight"].tolist() == weights.tolist()


def test_a_trainers_mask_that_its_weights_contradict_is_refused(tmp_path):
    np.savez(tmp_path / "0.npz", **arrays(2), policy_mask=[0, 1], policy_weight=[1, 1])
    with pytest.raises(InteropError, match="keep only one"):
        read_records(tmp_path, "gotch")


@pytest.mark.parametrize("name", ["lc0", "weighted", "nan"])
def test_games_hold_training_values_and_convert_back(name, tmp_path):
    records, expected = vector(name)
    table = pa.table(records).append_column("game", pa.array([7] * len(records)))
    records = Records.from_arrow(table)
    interop.write_sequences(Sequences.from_records(records), tmp_path / "out", "dl4j")
    games = interop.read_sequences(tmp_path / "out")
    found = games.to_tensors()
    assert_same_bits(found["labels_0"][0].T, expected["policy"])
    assert_same_bits(found.get("labels_masks_0", [1] * len(records)), expected["policy_mask"])
    assert_same_bits(found["labels_1"], expected["outcome"])
    assert_same_bits(found["labels_masks_1"], expected["outcome_mask"])
    assert_equal(games.to_records(), records)


@pytest.mark.parametrize("format", ["arrow", "parquet", "npz", *ALL_EXPORTS])
def test_every_writer_stores_a_nan_outcome_as_null(cli, format, tmp_path):
    path = saved(read_records(GO_NAN), tmp_path / f"out.{format}", format)
    assert pa.table(read_records(path))["outcome"].to_pylist() == [None]
    assert cli("diff", GO_NAN, path).status == 0


def test_a_stored_nan_outcome_keeps_its_bits_and_is_unknown(cli, tmp_path):
    assert pa.table(read_records(GO_NAN))["outcome"].null_count == 0
    assert cli("info", GO_NAN, "--json").json["unknown_outcomes"] == 1
    assert "outcome" not in cli("check", GO_NAN).err + cli("check", GO_NAN).out
    with pytest.raises(InteropError, match="its outcome is unknown"):
        saved(read_records(GO_NAN, encoding="raw"), tmp_path / "a.tfrecord")


def test_check_does_not_doubt_what_no_trainer_gets(cli, tmp_path):
    data = arrays(2) | {"policy": np.float32([[1, 1], [0, 1]]), "policy_weight": [0, 1]}
    path = saved(Records.from_arrays(**data), tmp_path / "a.arrow")
    assert cli("check", path, "--strict").status == 0


@pytest.mark.parametrize(
    ("name", "column"), [("globalTargetsNC", 2), ("globalTargetsNC", 26), ("globalInputNC", 5)]
)
def test_a_nan_among_katagos_weights_or_inputs_is_a_bad_record(name, column, tmp_path):
    values = katago_arrays()[1][name]
    values[1, column] = np.nan
    with pytest.raises(interop.BadRecordError, match=r"record 1.*weights and inputs"):
        read_records(katago_file(tmp_path, **{name: values})).digest()


def test_a_nan_among_lc0s_other_targets_is_a_bad_record(tmp_path):
    record = np.zeros(2, RECORD_TYPES[4])
    record["version"], record["best_q"] = 4, [0.5, np.nan]
    (tmp_path / "chunk").write_bytes(record.tobytes())
    with pytest.raises(interop.BadRecordError, match=r"record 1.*best_q"):
        read_records(tmp_path / "chunk", "lc0").digest()
