import contextlib
import shutil

import numpy as np
import pyarrow as pa
import pytest
from support import EXPORTS, VECTORS, replace_bytes, write_table
from tensor_support import assert_same

import interop
from interop import InteropError, Sequences, read_sequences, read_tensors, write_sequences
from interop.formats.dl4j import datasets
from interop.sequences.digest import describe
from interop.tensors import digest

FOLDER = VECTORS / "sequences"
NAMES = sorted(path.stem for path in FOLDER.glob("*.arrow"))
LONE = {"x.npz": "npz", "x.bin": "dl4j", "x.dat": "torchsharp", "x.gt": "gotch"}


def ramps(lengths, size, start=1):
    return [np.float32(np.arange(n * size).reshape(n, size) + start + 100 * n) for n in lengths]


def by_name(tensors):
    return dict(sorted(tensors.items()))


def masks(sequences):
    arrays = sequences.to_numpy()
    groups = arrays["features_masks"] + arrays["labels_masks"]
    return [m if m is None else ["".join(f"{v:g}" for v in row) for row in m] for m in groups]


def test_one_label_lands_on_its_own_last_step():
    sequences = Sequences.from_ragged(ramps([5, 3], 2), [[[7, 8]], [[9, 10]]])
    assert masks(sequences) == [["11111", "11100"], ["00001", "00100"]]
    arrays = sequences.to_numpy()
    assert arrays["features"][0][1].tolist() == [[301, 303, 305, 0, 0], [302, 304, 306, 0, 0]]
    assert arrays["labels"][0][1].tolist() == [[0, 0, 9, 0, 0], [0, 0, 10, 0, 0]]
    assert masks(sequences.with_alignment("start")) == [["11111", "11100"], ["10000", "10000"]]
    with pytest.raises(InteropError, match="of 3 and of 5 steps, which EQUAL_LENGTH"):
        sequences.with_alignment("EQUAL_LENGTH").to_numpy()


def test_labels_at_every_step_or_one_row():
    features = ramps([2, 4], 3)
    assert masks(Sequences.from_ragged(features, ramps([2, 4], 1))) == [["1100", "1111"]] * 2
    assert masks(Sequences.from_ragged(features, ramps([3, 4], 1)))[0] == ["0110", "1111"]
    rows = Sequences.from_ragged(features, ([[1, 2], [3, 4]], [0.5, 1.5])).to_numpy()
    assert [labels.tolist() for labels in rows["labels"]] == [[[1, 2], [3, 4]], [[0.5], [1.5]]]
    assert rows["labels_masks"] == [None, None]


def test_each_batch_is_padded_to_its_own_longest():
    batches = list(Sequences.from_ragged(ramps([2, 2, 5, 1, 3], 3)).padded(2))
    assert [batch["features_0"].shape for batch in batches] == [(2, 3, 2), (2, 3, 5), (1, 3, 3)]
    assert ["features_masks_0" in batch for batch in batches] == [False, True, False]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([np.ones(3), np.ones(2)],), r"give each as \[steps, size\]"),
        (([np.ones((3, 2)), np.ones((3, 4))],), "sequence 1 of features_0"),
        ((ramps([2, 3], 2), [[1]]), "2 of features_0, 1 of labels_0"),
        ((ramps([2], 2), None, [np.ones(3)]), "another number in its mask"),
        ((ramps([2], 2), None, [np.ones((2, 3))]), "does not fit"),
        ((ramps([2], 2), None, None, [np.ones(2)]), "labels_masks_0"),
        (([],), "at least one sequence"),
    ],
)
def test_bad_arrays(arguments, message):
    with pytest.raises(InteropError, match=message):
        Sequences.from_ragged(*arguments)


@pytest.mark.parametrize("name", NAMES)
def test_frozen_vectors(tmp_path, name):
    sequences = read_sequences(FOLDER / f"{name}.arrow")
    padded = read_tensors(FOLDER / f"{name}.safetensors")
    assert_same(sequences.to_tensors(), padded)
    assert describe(sequences) == digest.describe(padded)
    assert pa.table(Sequences.from_arrow(sequences)).equals(pa.table(sequences), True)


@pytest.mark.parametrize("format", EXPORTS)
def test_exports_lose_nothing(tmp_path, format):
    frozen = read_sequences(FOLDER / "exports" / format)
    assert pa.table(frozen).equals(pa.table(read_sequences(FOLDER / "align_end.arrow")), True)
    for name in NAMES:
        sequences = read_sequences(FOLDER / f"{name}.arrow")
        write_sequences(sequences, tmp_path / name, format, batch_size=2)
        assert pa.table(read_sequences(tmp_path / name)).equals(pa.table(sequences), True)


@pytest.mark.parametrize("format", EXPORTS)
def test_a_trainers_own_folder(tmp_path, format):
    sequences = Sequences.from_ragged(ramps([2, 2, 5, 1, 3], 3), ramps([1] * 5, 2))
    write_sequences(sequences, tmp_path / "ours", format, batch_size=2)
    shutil.copytree(tmp_path / "ours", tmp_path / "theirs")
    found = read_sequences(tmp_path / "theirs", format)
    assert (found.alignment, found.lengths["labels_0"].tolist()) == ("ALIGN_END", [1] * 5)
    assert_same(found.to_tensors(), sequences.to_tensors())


def test_batches_with_and_without_masks_join(tmp_path):
    full = Sequences.from_ragged(ramps([2, 2], 3))
    gaps = Sequences.from_ragged(ramps([3], 3), features_masks=[np.float32([1, 0, 1])])
    for number, part in enumerate((full, gaps)):
        write_sequences(part, tmp_path / f"dataset-{number}.bin", "dl4j")
    assert masks(read_sequences(tmp_path)) == [["110", "110", "101"]]
    write_sequences(Sequences.from_ragged(ramps([2], 4)), tmp_path / "dataset-2.bin", "dl4j")
    with pytest.raises(InteropError, match=r"dataset-2.bin: its features_0 is float32\[4\]"):
        read_sequences(tmp_path)


def test_every_file_of_an_export_has_masks_or_none(tmp_path):
    inputs = (ramps([2, 2, 3, 1], 3), ramps([2, 2, 3, 3], 1))
    write_sequences(Sequences.from_ragged(inputs), tmp_path / "x", "dl4j", batch_size=2)
    for path in (tmp_path / "x").iterdir():
        assert datasets.GROUP_COUNTS.unpack(path.read_bytes()[:16]) == (2, 0, 2, 0)
        assert (datasets.load(path)["features_masks_1"] == 1).all()


def random_padded(random):
    """Anything that DL4J could hold: odd times, gaps, weights, and values under a mask."""
    rows, tensors = random.integers(1, 4), {}
    time = random.integers(1, 6)
    for name in ["features_0", "features_1", "labels_0"][: random.integers(1, 4)]:
        time = time if random.random() < 0.7 else random.integers(1, 6)
        size = random.integers(1, 4)
        shape = (rows, size, time) if random.random() < 0.8 else (rows, size)
        usual = (rows, time) if len(shape) == 3 else (rows, 1)
        mask = random.choice([0, 0, 1, 1, 0.5][: random.integers(3, 6)], usual)
        values = random.integers(1, 99, shape).astype(random.choice(["f4", "f8", "i4"]))
        if random.random() < 0.7:
            values *= (mask[:, None] if len(shape) == 3 else mask) != 0
        tensors[name] = values
        match random.integers(5):
            case 0:
                tensors[name.replace("_", "_masks_")] = random.integers(0, 2, shape).astype("f8")
            case 1 | 2 | 3:
                tensors[name.replace("_", "_masks_")] = mask.astype("f4")
    return tensors


def test_any_padded_batch_comes_back(tmp_path):
    random = np.random.default_rng(0)
    for case in range(200):
        tensors = random_padded(random)
        np.savez(tmp_path / "in.npz", **tensors)
        sequences = read_sequences(tmp_path / "in.npz")
        assert_same(by_name(sequences.to_tensors()), by_name(tensors))
        if case % 10 == 0:
            assert_same(
                by_name(Sequences.from_padded(**sequences.to_numpy()).to_tensors()),
                by_name(tensors),
            )
            for name, format in (LONE | {"x.arrow": "arrow"}).items():
                write_sequences(sequences, tmp_path / name, format, overwrite=True)
                found = read_sequences(tmp_path / name).to_tensors()
                assert_same({name: found[name] for name in tensors}, tensors)
                assert all((found[name] == 1).all() for name in found.keys() - tensors.keys())


def test_lone_files_hold_the_same_tensors(tmp_path):
    sequences = read_sequences(FOLDER / "align_end.arrow")
    for name, format in LONE.items():
        write_sequences(sequences, tmp_path / name, format)
    for name in ("x.dat", "x.gt"):
        assert_same(read_tensors(tmp_path / name), sequences.to_tensors())
    with np.load(tmp_path / "x.npz") as loaded:
        assert_same(dict(loaded), sequences.to_tensors() | {"id": np.array(sequences.ids)})
    assert read_sequences(tmp_path / "x.npz").ids == ["a", "b", "größe"]
    assert (tmp_path / "x.bin").read_bytes()[0] == 1 + 2 + 8 + 16
    write_sequences(sequences, tmp_path / "multi.bin", "dl4j", multi=True)
    assert datasets.GROUP_COUNTS.unpack((tmp_path / "multi.bin").read_bytes()[:16]) == (1, 1, 1, 1)
    with pytest.raises(InteropError, match="no room for the column 'game'"):
        write_sequences(read_sequences(FOLDER / "games.arrow"), tmp_path / "games.npz")


def test_a_type_that_the_trainer_lacks(tmp_path):
    sequences = Sequences.from_ragged([np.uint32([[1], [2**32 - 1]])])
    with pytest.raises(InteropError, match=r"uint32, which torchsharp cannot hold.*--cast"):
        write_sequences(sequences, tmp_path / "x", "torchsharp")
    write_sequences(sequences, tmp_path / "x", "torchsharp", cast="uint32=int64")
    expected = {"features_0": np.int64([[[1, 2**32 - 1]]])}
    assert_same(read_sequences(tmp_path / "x").to_tensors(), expected)


def test_no_sequences(tmp_path):
    empty = Sequences.from_arrow(pa.table(read_sequences(FOLDER / "several.arrow"))[:0])
    for name, format in {"x.arrow": "arrow", "x": "dl4j", "x.npz": "npz"}.items():
        write_sequences(empty, tmp_path / name, format)
        found = read_sequences(tmp_path / name)
        assert (len(found), found.to_numpy()["features"][0].shape) == (0, (0, 2, 0))


def test_changed_values_are_found(tmp_path):
    sequences = Sequences.from_ragged(ramps([2, 3], 2))
    write_sequences(sequences, tmp_path / "x.arrow", compression="none")
    write_sequences(sequences, tmp_path / "x", "torchsharp")
    for path in (tmp_path / "x.arrow", tmp_path / "x/batch-000000.features_0.dat"):
        replace_bytes(path, np.float32(304).tobytes(), np.float32(305).tobytes())
    with pytest.raises(InteropError, match=r"sequence 1 \(counting from 0\) does not match"):
        read_sequences(tmp_path / "x.arrow").to_numpy()
    with pytest.raises(InteropError, match="features_0 has changed since it was exported"):
        read_sequences(tmp_path / "x").to_numpy()


def test_damaged_files_are_errors(tmp_path):
    random, sequences = np.random.default_rng(0), read_sequences(FOLDER / "several.arrow")
    for name, format in {"x.arrow": "arrow", "x.bin": "dl4j"}.items():
        write_sequences(sequences, path := tmp_path / name, format)
        whole = path.read_bytes()
        path.write_bytes(whole[:-9])
        with pytest.raises(InteropError, match=name):
            read_sequences(path, format).to_numpy()
        for at in random.integers(0, len(whole), 150):
            path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x11]) + whole[at + 1 :])
            with contextlib.suppress(InteropError):
                read_sequences(path, format).to_numpy()


def test_a_stated_time_cannot_ask_for_much(tmp_path):
    table = pa.table(Sequences.from_ragged(ramps([1] * 200, 200)))
    for time, message in (
        (2**24, "over the limit of 16 GiB"),
        (2**40, "the limit is"),
        (0, "past"),
    ):
        field = table.schema.field(0).with_metadata({"interop.time": str(time)})
        write_table(table.set_column(0, field, table[0]), tmp_path / "x.arrow")
        with pytest.raises(InteropError, match=message):
            read_sequences(tmp_path / "x.arrow").to_numpy()


@pytest.mark.parametrize("name", ["align_start", "align_end", "equal_length", "multi_null_mask"])
def test_dl4j_samples(samples, tmp_path, name):
    path = samples / f"dl4j/sequences/{name}.bin"
    sequences = read_sequences(path)
    with np.load(path.with_suffix(".expected.npz")) as expected:
        assert_same(by_name(sequences.to_tensors()), by_name(dict(expected)))
    if name != "multi_null_mask":
        assert sequences.alignment == name.upper()
    write_sequences(sequences, tmp_path / "x.bin", "dl4j")
    interop.testing.assert_equal(tmp_path / "x.bin", path)
    if name.startswith("align"):
        ours = read_sequences(
            path.parent / "csv/features_*",
            label_files=path.parent / "csv/labels_*",
            classes=3,
            alignment=name,
        )
        assert_same(ours.to_tensors(), sequences.to_tensors())
