"""The files here are laid out from the formats' descriptions; the public samples are real."""

import hashlib
import json
import tarfile

import numpy as np
import pytest
from engine_support import POLICY, katago_arrays, katago_file, lc0_file, lc0_record
from support import saved

from interop import BadRecordError, InteropError, Loader, read_records


@pytest.mark.parametrize(("folder", "files"), [("katago", 2), ("lc0", 7)])
def test_public_samples(samples, folder, files):
    expected = json.loads((samples / folder / "expected.json").read_bytes())
    assert len(expected) >= files
    for name, facts in expected.items():
        data = read_records(samples / folder / name).to_numpy()
        for column, array in facts["arrays"].items():
            assert hashlib.sha256(data[column]).hexdigest() == array["sha256"], (name, column)


def test_katago(tmp_path):
    planes, arrays = katago_arrays()
    dataset = read_records(katago_file(tmp_path))
    data = dataset.to_numpy()
    assert dataset.encoding.name == "katago"
    np.testing.assert_array_equal(data["planes"], planes.reshape(3, 22, 5, 5))
    np.testing.assert_array_equal(data["global_input"], arrays["globalInputNC"])
    assert data["policy"][:, [3, 25]].tolist() == [[0.75, 0.25]] * 3
    assert data["outcome"].tolist() == [1, -0.5, 0]
    assert data["win_loss_noresult"][1].tolist() == [0.25, 0.75, 0]
    assert [data[f"{name}_weight"][1] for name in ("row", "policy", "value")] == [0.5, 0, 0]
    assert (data["game"].tolist(), data["ply"].tolist()) == ([5 + 2**22] * 2 + [6], [7, 8, 0])


def test_damaged_katago_files_are_skipped_whole(cli, tmp_path):
    (run := tmp_path / "run").mkdir()
    np.savez(run / "2.npz", **katago_arrays()[1])
    sound, seven = (run / "2.npz").read_bytes(), np.float32(7).tobytes()
    (run / "0.npz").write_bytes(sound[:900])
    (run / "1.npz").write_bytes(sound.replace(seven, np.float32(9).tobytes()))
    assert "--skip-bad" in cli("convert", run, "-o", tmp_path / "out").err
    result = cli("convert", run, "-o", tmp_path / "out", "--skip-bad", "--json").json
    assert (result["records"], result["skipped"]) == (3, 2)
    assert read_records(tmp_path / "out").digest() == read_records(run / "2.npz").digest()
    assert read_records(run / "0.npz", "katago", skip_bad=True).skipped == 1


def test_a_katago_row_without_visits(tmp_path):
    counts = katago_arrays()[1]["policyTargetsNCMove"]
    counts[1, 0] = 0
    path = katago_file(tmp_path, policyTargetsNCMove=counts)
    with pytest.raises(BadRecordError, match=r"record 1 .* visit counts"):
        read_records(path).digest()
    dataset = read_records(path, skip_bad=True)
    assert (dataset.to_numpy()["ply"].tolist(), dataset.skipped) == ([7, 0], 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"policyTargetsNCMove": np.ones((3, 2, 82), "i2")}, "one square board"),
        ({"globalInputNC": np.ones((2, 19), "f4")}, "as many rows"),
        ({"globalTargetsNC": np.ones(3, "f4")}, "globalTargetsNC, with 2 axes"),
    ],
)
def test_katago_arrays_that_do_not_fit(tmp_path, change, message):
    with pytest.raises(InteropError, match=f"rows.npz: .*{message}"):
        read_records(katago_file(tmp_path, **change))


@pytest.mark.parametrize(("version", "size"), [(3, 8276), (4, 8292), (5, 8308), (6, 8356)])
def test_lc0_versions(tmp_path, version, size):
    assert len(lc0_record(version)) == size
    [record] = read_records(lc0_file(tmp_path, lc0_record(version)))
    assert np.argwhere(record["planes"][:104]).tolist() == [[0, 1, 0], [103, 7, 7]]
    assert (
        record["planes"][104:].reshape(8, 64).T.tolist()
        == [np.float32([1, 0, 0, 1, 1, 33 / 99, 0, 1]).tolist()] * 64
    )
    assert record["policy"].tobytes() == POLICY
    assert (record["outcome"], record["wdl"].tolist()) == (-1, [0, 0, 1])
    assert record["best_wdl"].tolist() == ([0.625, 0.25, 0.125] if version >= 4 else [0.5, 0, 0.5])
    assert record["plies_left"] == (40 if version >= 5 else 0)


def test_lc0_newer_input_formats(tmp_path):
    [record] = read_records(
        lc0_file(tmp_path, lc0_record(6, 133, (1, 128, 2, 64), side=8, flags=128))
    )
    marks = [[0, 0, 0], [0, 7, 1], [1, 0, 7], [1, 7, 6], [4, 7, 3]]
    assert np.argwhere(record["planes"][104:109]).tolist() == marks
    assert record["planes"][109:, 0, 0].tolist() == [np.float32(0.33), 1, 1]


def test_lc0_folders_and_tars_with_empty_chunks(tmp_path):
    (folder := tmp_path / "games").mkdir()
    files = [
        lc0_file(folder, name="0.gz"),
        *(lc0_file(folder, lc0_record(v), name=f"{v}.gz") for v in (4, 6)),
    ]
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.add(folder)
    assert [len(read_records(source)) for source in (folder, files, tmp_path / "a.tar")] == [2] * 3
    [batch] = Loader(read_records(folder), 2, policy="argmax")
    assert (batch.policy.tolist(), batch.symmetry.tolist()) == ([2, 2], [0, 0])


def test_lc0_input_formats_are_never_mixed(tmp_path):
    files = [lc0_file(tmp_path, lc0_record(6, format), name=f"{format}.gz") for format in (1, 3)]
    with pytest.raises(InteropError, match=r"3\.gz: .* input format 3, but those before it in 1"):
        len(read_records(files, skip_bad=True))
    converted = [saved(read_records(file), file.with_suffix(".arrow")) for file in files]
    with pytest.raises(
        InteropError, match=r"lc0 \(input format 3\), unlike the lc0 \(input format 1\)"
    ):
        read_records(converted)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (lc0_record(5, result=3), "a result"),
        (lc0_record(5, side=9), "flags"),
        (lc0_record(5, 2), "input format 1"),
        (lc0_record(5)[:-1], "ends after"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_lc0_record(tmp_path, bad, message):
    path = lc0_file(tmp_path, lc0_record(5), bad)
    with pytest.raises(BadRecordError, match=f"record 1 .*{message}"):
        len(read_records(path))
    assert len(read_records(path, skip_bad=True)) == 1


def test_an_unknown_lc0_version_is_named(tmp_path):
    with pytest.raises(InteropError, match="version 3 to 6, found version 7"):
        len(read_records(lc0_file(tmp_path, lc0_record(7))))
