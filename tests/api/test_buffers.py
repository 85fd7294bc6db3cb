"""Replay buffers: appending, reading, merging and retiring."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import buffer_support
import numpy as np
import pyarrow as pa
import pytest
from buffer_support import MIRRORED, appending, game, ids
from support import QUIET_FORKS, VECTORS, saved

import interop
from interop import BadRecordError, InteropError, Records, RecordWriter, read_records, tidy_buffer
from interop.formats.common.buffer import appender, segments, tidying
from interop.formats.common.buffer.reader import records_of
from interop.formats.common.buffer.writes import Writes

FROZEN = json.loads((VECTORS / "buffer.json").read_bytes())


def filled(folder, games=6, writers=2):
    """The writers take turns, and the ids count up."""
    each = [appending(folder) for _ in range(writers)]
    for number in range(games):
        each[number % writers].write(**game(3 * number))
    for writer in each:
        writer.close()
    return folder


def the(folder, pattern):
    [file] = folder.glob(pattern)
    return file


def test_the_frozen_buffer():
    writes, records = Writes.of(VECTORS / "buffer"), read_records(VECTORS / "buffer")
    listed = writes.entries[["time", "writer", "rows"]].tolist()
    assert [[time, f"{writer:016x}", rows] for time, writer, rows in listed] == FROZEN["writes"]
    assert (records.layout.planes.dtype, str(records.digest())) == ("uint8", FROZEN["digest"])
    for case in FROZEN["newest"]:
        assert ids(records.newest(case["n"])) == case["ids"]
        assert writes.newest(case["n"]).view() == case["view"]
    for case in FROZEN["newest"] + FROZEN["resumed"]:
        viewed = writes.viewed(case["view"])
        assert (viewed and ids(records_of(viewed))) == case["ids"]


def test_records_come_in_the_order_of_writing_and_as_they_were_given(tmp_path, cli):
    records = read_records(filled(tmp_path, 9, 3))
    games = [Records.from_arrays(**game(3 * number), encoding=MIRRORED) for number in range(9)]
    assert records.drop("game").digest() == Records.concat(games).digest()
    assert (records.encoding, ids(records.newest(4))) == (MIRRORED, [23, 24, 25, 26])
    assert cli("check", tmp_path, "--json").json["checksums"]
    for output in ("a.parquet", "shards"):
        interop.convert(tmp_path, copy := tmp_path.with_name(tmp_path.name + output))
        assert read_records(copy).digest() == records.digest()


def test_a_segment_is_a_plain_arrow_stream(tmp_path):
    table = pa.ipc.open_stream(the(filled(tmp_path, 2, 1), "*.arrows").read_bytes()).read_all()
    assert table["id"].to_pylist() == list(range(6))


def test_games_of_different_writers_differ(tmp_path):
    with appending(tmp_path) as one, appending(tmp_path) as other:
        for writer in (one, other):
            writer.write(**game(0), game=np.int32([0, 0, 1]))
            writer.write(**game(0), game=[2**40, -1, None])
    games = read_records(tmp_path).to_numpy()["game"].reshape(2, 6)
    assert (games[:, :3] - games[:, :1]).tolist() == [[0, 0, 1]] * 2
    assert games[:, 3:].tolist() == [[2**40, -1, None]] * 2
    assert abs(games[0, 0] - games[1, 0]) > 2**32
    unnamed = read_records(filled(tmp_path / "unnamed")).to_numpy()["game"].reshape(6, 3)
    assert (len(set(unnamed.flat)), np.ptp(unnamed, axis=1).any()) == (6, False)


@pytest.mark.parametrize(
    "extras",
    [
        {"won": [True, False, True], "n": np.uint16([1, 2, 3]), "owner": np.eye(3, 42) > 0},
        {"name": ["a", None, "é"], "q": np.ma.array([1.0, 2, 3], mask=[0, 1, 0])},
        {"outcome": [np.nan, 1, None]},
        {"outcome": np.ones((3, 1)), "policy": np.eye(3, 7, dtype=int)},
        {"planes": np.asfortranarray(game(0)["planes"], ">f4") / 3, "n": np.arange(3, dtype=">i4")},
    ],
)
def test_any_arrays_are_stored_as_from_arrays_takes_them(tmp_path, extras):
    with appending(tmp_path) as writer:
        writer.write(**game(0) | extras)
    expected = Records.from_arrays(**game(0) | extras)
    assert read_records(tmp_path).drop("game").digest() == expected.digest()


def test_planes_widen_to_what_any_writer_needs(tmp_path):
    games = [game(0), game(3, top=9), game(6) | {"planes": np.full((3, 2, 6, 7), 0.5)}, game(9)]
    with appending(tmp_path) as writer:
        for each in games:
            writer.write(**each)
    for _ in range(2):
        planes = read_records(tmp_path).to_numpy()["planes"]
        np.testing.assert_array_equal(planes, np.concatenate([each["planes"] for each in games]))
        tidy_buffer(tmp_path)


def test_a_refused_write_costs_only_itself(tmp_path):
    with appending(tmp_path) as writer:
        with pytest.raises(InteropError, match="as many rows"):
            writer.write(**game(0), ply=[1])
        writer.write(**game(0))
        for change, message in [
            ({"ply": [1, 2, 3]}, "ply int64"),
            ({"policy": np.ones((3, 8))}, r"policy float32\[8\]"),
            ({"id": ["a"] * 3}, "numbers in id"),
            ({"outcome": [1]}, "as many rows"),
        ]:
            with pytest.raises(InteropError, match=message):
                writer.write(**game(3) | change)
        writer.write(**game(3, rows=0))
        writer.write(**game(3))
    with pytest.raises(InteropError, match="its encoding is raw, but the records there are conn"):
        RecordWriter(tmp_path, append=True).write(**game(6))
    assert ids(tmp_path) == list(range(6))


@pytest.mark.parametrize("failing", [1, 2])
def test_a_write_that_fails_halfway_costs_only_itself(tmp_path, monkeypatch, failing):
    def full_disk(file, content):
        calls.append(content)
        file.write(bytes(content)[: 20 if len(calls) == failing else None])
        if len(calls) == failing:
            raise OSError(28, "")

    with appending(tmp_path) as writer:
        writer.write(**game(0))
        calls = []
        monkeypatch.setattr(appender, "_write_all", full_disk)
        with pytest.raises(InteropError, match="No space left"):
            writer.write(**game(100))
        writer.write(**game(3))
    assert ids(tmp_path) == list(range(6))


def test_threads_share_a_writer_and_logs_are_left_when_full(tmp_path, monkeypatch):
    monkeypatch.setattr(appender, "LOG_BYTES", 5000)
    with appending(tmp_path) as writer, ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda number: writer.write(**game(3 * number)), range(30)))
    assert sorted(ids(tmp_path)) == list(range(90))
    assert len(list(tmp_path.glob("*.index"))) > 3
    assert not list(tmp_path.glob("*.open"))


def test_a_clock_that_goes_back_keeps_a_writers_order(tmp_path, monkeypatch):
    times = iter([9_000_000, 5_000_000, 5_000_000])
    monkeypatch.setattr(appender.time, "time_ns", lambda: next(times))
    assert ids(filled(tmp_path, 3, 1)) == list(range(9))


def test_merging_and_retiring_disturb_neither_writers_nor_readers(tmp_path, cli):
    with appending(filled(tmp_path)) as writer:
        writer.write(**game(18))
        before = read_records(tmp_path)
        assert tidy_buffer(tmp_path) == (21, 0, 0, 3)
        assert tidy_buffer(tmp_path).merged == 0
        writer.write(**game(21))
        assert ids(pickle.loads(pickle.dumps(before))) == list(range(21))
        assert cli("buffer", tmp_path, "--keep", 7, "--json").json["retired"] == 15
        writer.write(**game(24))
    assert (ids(before), ids(tmp_path)) == (list(range(21)), list(range(15, 27)))
    with pytest.raises(InteropError, match="have been retired"):
        pickle.loads(pickle.dumps(before))
    assert "holds 12 records; retired 0" in cli("buffer", tmp_path).out
    assert len(list(tmp_path.iterdir())) == 3


def test_full_segments_stay_and_large_writes_are_read_in_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(tidying, "SEGMENT_BATCHES", 2)
    with appending(tmp_path) as writer:
        for first, rows in [(0, 3000), (3000, 1000), (4000, 9000), (13_000, 5)]:
            writer.write(**game(first, rows))
    assert [tidy_buffer(tmp_path).merged for _ in range(2)] == [1, 0]
    records = read_records(tmp_path)
    assert max(part.rows for part in records.parts) == 4096
    assert (ids(records), ids(records.newest(6000))[0]) == (list(range(13_005)), 7005)
    assert tidy_buffer(tmp_path, keep=5)[:2] == (5, 13_000)


def test_a_write_that_a_merge_has_caught_is_there_once(tmp_path, monkeypatch):
    def merge_first(path, mode):
        monkeypatch.undo()
        tidy_buffer(tmp_path)
        return os.access(path, mode)

    with appending(tmp_path) as writer:
        monkeypatch.setattr(os, "access", merge_first)
        writer.write(**game(0))
    assert (len(Writes.with_copies(tmp_path).entries), ids(tmp_path)) == (2, [0, 1, 2])


def test_a_merge_while_the_folder_is_listed_hides_nothing(tmp_path, monkeypatch):
    def merge_after(folder):
        monkeypatch.undo()
        names = list(segments.listed(folder))
        tidy_buffer(tmp_path)
        return names

    filled(tmp_path)
    monkeypatch.setattr(segments, "listed", merge_after)
    assert ids(tmp_path) == list(range(18))


@pytest.mark.parametrize("suffix", [".arrows", ".index"])
def test_a_log_may_be_cut_anywhere(tmp_path, suffix):
    file = the(filled(tmp_path, 3, 1), f"*{suffix}")
    content, lengths = file.read_bytes(), set()
    for size in range(0, len(content), len(content) // 20):
        file.write_bytes(content[:size])
        found = ids(tmp_path)
        assert found == list(range(len(found)))
        lengths.add(len(found))
    assert lengths == {0, 3, 6}


def test_damage_is_reported_and_can_be_dropped(tmp_path):
    log = the(filled(tmp_path, 4, 1), "*.arrows")
    content, (_, second, third, _) = bytearray(log.read_bytes()), Writes.of(tmp_path).entries
    content[content.index(game(3)["policy"].tobytes(), second["position"])] ^= 1
    log.write_bytes(content)
    for call in (ids, tidy_buffer):
        with pytest.raises(BadRecordError, match=r"record 3 .* checksum.*--skip-bad"):
            call(tmp_path)
    content[third["position"] : third["position"] + third["size"]] = bytes(int(third["size"]))
    log.write_bytes(content)
    with pytest.raises(interop.DamagedFileError, match=r"arrows: the batch at byte .*--skip-bad"):
        ids(tmp_path)
    assert ids(read_records(tmp_path, skip_bad=True)) == [0, 1, 2, 4, 5, 9, 10, 11]
    assert tidy_buffer(tmp_path, skip_bad=True).damaged == 6
    assert ids(tmp_path) == [0, 1, 2, 9, 10, 11]


@pytest.mark.parametrize("is_merged", [False, True])
def test_a_damaged_index_is_no_torn_write(tmp_path, is_merged):
    filled(tmp_path, 3, 1)
    if is_merged:
        tidy_buffer(tmp_path)
    index = the(tmp_path, "*.index")
    content = bytearray(index.read_bytes())
    content[-1 if is_merged else 50] ^= 1
    index.write_bytes(content)
    with pytest.raises(interop.DamagedFileError, match=rf"{index.name} is damaged"):
        read_records(tmp_path)


def test_a_folder_of_shards_becomes_a_buffer_and_keeps_its_files(tmp_path):
    old = Records.from_arrays(**game(0, 12), encoding=MIRRORED)
    interop.convert(saved(old, tmp_path / "a.arrow"), folder := tmp_path / "run", shard_size=1)
    shards = {file: file.read_bytes() for file in folder.iterdir()}
    with appending(folder) as writer:
        writer.write(**game(12))
    assert ids(folder) == list(range(15))
    assert {file: file.read_bytes() for file in shards} == shards
    saved(Records.from_arrays(**game(15), encoding=MIRRORED), tmp_path / "b.arrow")
    shutil.copy(tmp_path / "b.arrow", folder)
    with pytest.raises(InteropError, match=r"b\.arrow lies in this buffer without being part"):
        read_records(folder)
    assert tidy_buffer(folder, keep=9).records == 9
    assert ids(folder) == list(range(9, 18))


def test_what_is_no_buffer(tmp_path):
    saved(Records.from_arrays(**game(0)), tmp_path / "buffer.arrow")
    assert ids(tmp_path) == [0, 1, 2]
    with pytest.raises(InteropError, match="expected a local replay buffer"):
        tidy_buffer(tmp_path)
    with pytest.raises(InteropError, match="rename this one"):
        appending(tmp_path).write(**game(0))
    with pytest.raises(InteropError, match="only a local folder"):
        appending(tmp_path / "new.arrow")
    with pytest.raises(InteropError, match="add to it with append=True"):
        RecordWriter(filled(tmp_path / "run"), overwrite=True)


def test_the_newest_of_plain_files_go_by_time_and_shards_by_number(tmp_path):
    for name, first, time in [("a", 6, 30), ("b", 0, 10), ("c", 3, 20)]:
        os.utime(saved(Records.from_arrays(**game(first)), tmp_path / f"{name}.arrow"), (0, time))
    assert ids(read_records(tmp_path).newest(5)) == [4, 5, 6, 7, 8]
    assert ids(read_records(tmp_path).newest(99)) == list(range(9))
    shards = saved(Records.from_arrays(**game(0, 6)), tmp_path / "shards", shard_size=2)
    os.utime(shards / "shard-000002.arrow", (0, 1))
    assert ids(read_records(shards).newest(3)) == [3, 4, 5]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork and SIGKILL")
@pytest.mark.parametrize("mergers", [0, 2])
def test_fifty_kills_lose_nothing_and_double_nothing(tmp_path, mergers):
    if not (mergers or os.environ.get("INTEROP_TEST_LONG")):
        pytest.skip("the same without merges runs with INTEROP_TEST_LONG=1")
    command = [sys.executable, QUIET_FORKS, buffer_support.__file__, tmp_path, "50", str(mergers)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    counts = json.loads(done.stdout)
    assert 0 < counts["acknowledged"] < counts["found"] <= counts["acknowledged"] + 3 * 54
