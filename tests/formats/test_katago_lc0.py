"""The files here are laid out from the formats' descriptions; the public samples are real."""

import gzip
import hashlib
import json
import struct
import tarfile

import numpy as np
import pytest
from engine_support import POLICY, katago_arrays, katago_file, lc0_file, lc0_record
from support import saved

from interop import BadRecordError, InteropError, Loader, Records, read_records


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


@pytest.mark.parametrize(
    ("version", "size"), [(3, 8276), (4, 8292), (5, 8308), (6, 8356), (7, 8396)]
)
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
    with pytest.raises(InteropError, match="version 3 to 7, found version 8"):
        len(read_records(lc0_file(tmp_path, lc0_record(8)), "lc0"))


def test_lc0_fields_by_name(tmp_path):
    searched = struct.pack("<6fI2H2f", 1, 2, 3, 4, 5, 6, 800, 11, 12, 0.5, 0.25)
    seventh = struct.pack("<f2H", 0.125, 13, 14) + bytes(range(32))
    [record] = read_records(lc0_file(tmp_path, lc0_record(7)[:-80] + searched + seventh))
    expected = {"root_qdm": [9, 9, 9], "best_qdm": [0.5, 0.25, 9], "played_qdm": [1, 2, 3]}
    expected |= {"orig_qdm": [4, 5, 6], "visits": 800, "played_move": 11, "best_move": 12}
    expected |= {"policy_kld": 0.5, "qd_st": [0.25, 0.125], "reply_move": 13, "next_move": 14}
    assert {name: record[name].tolist() for name in expected} == expected


def chunks_in(path):
    if path.suffix == ".gz":
        return [gzip.decompress(path.read_bytes())]
    with tarfile.open(path) as tar:
        return [gzip.decompress(tar.extractfile(member).read()) for member in tar]


def same_arrays(one, other):
    with np.load(one) as ours, np.load(other) as theirs:
        described = [
            {name: (npz[name].dtype, npz[name].shape, npz[name].tobytes()) for name in npz}
            for npz in (ours, theirs)
        ]
    return described[0] == described[1]


def through_arrow(source, destination, format):
    stored = saved(read_records(source), destination.with_name("x.arrow"), overwrite=True)
    return saved(read_records(stored), destination, format)


def test_public_samples_are_written_back_exactly(samples, tmp_path):
    for name in json.loads((samples / "lc0/expected.json").read_bytes()):
        source = samples / "lc0" / name
        assert chunks_in(through_arrow(source, tmp_path / name, "lc0")) == chunks_in(source), name
    for name in json.loads((samples / "katago/expected.json").read_bytes()):
        source = samples / "katago" / name
        assert same_arrays(through_arrow(source, tmp_path / name, "katago"), source), name


@pytest.mark.parametrize(
    ("version", "input_format"), [(3, 1), (4, 1), (5, 2), (6, 3), (7, 1), (7, 133)]
)
def test_any_bytes_of_lc0_are_written_back(tmp_path, version, input_format):
    castling = (1, 0, 0, 1) if input_format == 1 else (1, 128, 2, 64)
    record = lc0_record(version, input_format, castling, 1 + 7 * (input_format > 2), flags=0xA5)
    free = {6: 40, 7: 80}.get(version, 0)
    noise = np.random.default_rng(0).bytes(free)
    source = lc0_file(tmp_path, record, record[: len(record) - free] + noise)
    assert chunks_in(through_arrow(source, tmp_path / "b.gz", "lc0")) == chunks_in(source)


def test_lc0_gets_a_chunk_for_each_game_and_version(tmp_path):
    ranks = bytes([255, 255, 0, 0, 0, 0, 255, 255]) + bytes(824)
    start = lc0_record(6)[:7440] + ranks + lc0_record(6)[8272:]
    games = [start + lc0_record(6) * 2, start + lc0_record(6), lc0_record(7)]
    records = read_records([lc0_file(tmp_path, g, name=f"{n}.gz") for n, g in enumerate(games)])
    assert chunks_in(saved(records, tmp_path / "a.tar", "lc0")) == games
    assert len(chunks_in(saved(records, tmp_path / "b.tar", "lc0", shard_size=2))) == 4
    with pytest.raises(InteropError, match="both versions 6 and 7; write a folder"):
        saved(records, tmp_path / "c.gz", "lc0")


def full_katago_arrays(targets=64, q_values=True):
    random, arrays = np.random.default_rng(1), katago_arrays()[1]
    arrays["globalTargetsNC"] = np.pad(arrays["globalTargetsNC"], [(0, 0), (0, targets - 64)])
    arrays["globalTargetsNC"][:, [20, -1]] = 6.5, 2
    arrays["scoreDistrN"] = random.integers(0, 100, (3, 170), np.int8)
    arrays["valueTargetsNCHW"] = random.integers(-120, 120, (3, 5, 5, 5), np.int8)
    q = {"qValueTargetsNCMove": random.integers(-999, 999, (3, 3, 26), np.int16)}
    return arrays | (q if q_values else {})


def test_a_daily_archive_of_several_versions_of_katago(tmp_path):
    (day := tmp_path / "2024-05-19npzs/kata1-b18").mkdir(parents=True)
    versions = [full_katago_arrays(64, False), full_katago_arrays(), full_katago_arrays(80)]
    for number, arrays in enumerate(versions):
        np.savez_compressed(day / f"{number}.npz", **arrays)
    with tarfile.open(tmp_path / "day.tgz", "w:gz") as tar:
        tar.add(day.parent, day.parent.name)
    records = read_records(tmp_path / "day.tgz")
    data, boards = records.to_numpy(), versions[0]["valueTargetsNCHW"]
    assert data["has_q_values"].tolist() == [False] * 3 + [True] * 6
    assert (data["score"].tolist(), data["reply_policy"][0, 0]) == ([6.5] * 9, np.float32(1 / 26))
    np.testing.assert_array_equal(data["ownership"][:3], boards[:, 0])
    np.testing.assert_array_equal(data["future_stones"][:3], boards[:, 2:4])
    written = sorted(saved(records, tmp_path / "back", "katago").iterdir())
    assert list(map(same_arrays, written, sorted(day.iterdir()))) == [True] * 3
    assert read_records(saved(records, tmp_path / "b.tgz", "katago")).digest() == records.digest()
    with pytest.raises(InteropError, match="write a folder or a tar"):
        saved(records, tmp_path / "one.npz", "katago")
    assert not len(read_records(saved(records[:0], tmp_path / "none.npz", "katago")))


def test_katago_arrays_that_we_do_not_know_are_kept(tmp_path):
    others = {
        "selfBonusScoreN": np.eye(3, 61, dtype="i1"),
        "metadataInputNC": np.eye(3, dtype="f4"),
    }
    source = katago_file(tmp_path, valueTargetsNCHW=np.ones((3, 1, 5, 5), "i1"), **others)
    assert same_arrays(through_arrow(source, tmp_path / "b.npz", "katago"), source)


@pytest.mark.parametrize("format", ["katago", "lc0"])
def test_what_an_engine_would_not_give_back_is_refused(tmp_path, format):
    source = katago_file(tmp_path) if format == "katago" else lc0_file(tmp_path, lc0_record(5))
    records = read_records(source)
    data = records.to_numpy()
    for change, message in [
        ({"outcome": data["outcome"] / 2}, "record 0 .* its outcome would not be read back"),
        ({"mine": data["outcome"]}, "--drop mine"),
    ]:
        edited = Records.from_arrays(**data | change, encoding=records.encoding)
        with pytest.raises(InteropError, match=message):
            saved(edited, tmp_path / "out", format)
    with pytest.raises(InteropError, match="convert the engine's own files again"):
        saved(records.drop(*records.layout.names[6:]), tmp_path / "out", format)
    with pytest.raises(InteropError, match=f"hold the {format} encoding"):
        saved(records.with_encoding("raw"), tmp_path / "out", format)
