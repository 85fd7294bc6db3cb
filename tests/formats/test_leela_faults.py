"""Bad records and damaged chunks: named by default, dropped and counted with `skip_bad`."""

import gzip
import io
import tarfile

import numpy as np
import pytest
from support import assert_holds, chunk_lines, chunk_text, go_arrays, rows, saved

from interop import BadRecordError, InteropError, Records, read_records
from interop.formats.common import chunks

DATA = go_arrays(5)


def assert_drops(path, kept, skipped, data=DATA):
    dataset = read_records(path, skip_bad=True)
    assert_holds(dataset, rows(data, kept))
    assert (len(dataset), dataset.skipped) == (len(kept), skipped)


def first_share(word):
    return lambda line: [f"{word} {line.partition(' ')[2]}"]


FAULTS = [
    (3, lambda line: [line[:40] + "g" + line[41:]], "plane 3 as 91 hex digits"),
    (3, lambda line: [line[:89] + "g" + line[90:]], "plane 3 as 91 hex digits"),
    (0, lambda line: [line[:-1]], "found 90 characters"),
    (15, lambda line: [line + "0"], "found 92 characters"),
    (7, lambda line: [line[:-1] + "8"], "last character of plane 7 .* found '8'"),
    (7, lambda line: [], "plane 15"),
    (7, lambda line: [line, line], "side to move"),
    (16, lambda line: ["2"], "side to move, 0 or 1, found '2'"),
    (16, lambda line: [], "side to move"),
    *(
        (17, first_share(word), rf"policy\[0\] .* found '{word}'")
        for word in ["nan", "-nan", "inf"]
    ),
    *(
        (17, first_share(word), r"policy\[0\]")
        for word in ["-0.5", "1e99", "0,5", "1_0", "0x1", ".", "1e"]
    ),
    (17, lambda line: [line + " 0"], "362 numbers .* found 363"),
    (17, lambda line: [line + " 0" * 99], "found 461"),
    (17, lambda line: [line.rpartition(" ")[0]], "found 361"),
    (17, lambda line: [line.replace(" ", ",")], "with spaces between"),
    (17, lambda line: [], "362 numbers|ends after"),
    (18, lambda line: ["0"], "outcome, 1 or -1, found '0'"),
    (18, lambda line: ["11"], "outcome"),
    (18, lambda line: [], "outcome|ends after"),
]


@pytest.mark.parametrize("record", [0, 2, 4])
@pytest.mark.parametrize(("offset", "edit", "message"), FAULTS)
def test_a_bad_record(tmp_path, record, offset, edit, message):
    lines, at, path = chunk_lines(DATA), 19 * record + offset, tmp_path / "a.txt"
    lines[at : at + 1] = edit(lines[at])
    path.write_text("\n".join(lines))
    with pytest.raises(BadRecordError, match=f"({message}).*--skip-bad") as error:
        read_records(path).to_numpy()
    assert (error.value.source, error.value.record) == (str(path), record)
    assert_drops(path, [index for index in range(5) if index != record], 1)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_record_and_line_are_counted_across_batches(tmp_path, end):
    lines = chunk_lines(go_arrays(50, side=9)) * 100
    lines[19 * 4500 + 16] = "?"
    (tmp_path / "a").write_bytes((end + end.join(lines)).encode())
    with pytest.raises(BadRecordError, match=f"record 4500 .* line {19 * 4500 + 18}:"):
        len(read_records(tmp_path / "a"))


def test_a_title_line_is_named_and_costs_no_record(tmp_path):
    (tmp_path / "a").write_bytes(b"Games of Monday\n" + chunk_text(DATA))
    with pytest.raises(BadRecordError, match=r"line 1: .*'Games of Monday'"):
        len(read_records(tmp_path / "a"))
    assert_drops(tmp_path / "a", [0, 1, 2, 3, 4], 1)


def test_text_cut_anywhere(tmp_path):
    data = go_arrays(2, side=3)
    whole, first = chunk_text(data), len(chunk_text(rows(data, slice(1))))
    for length in range(first + 1, len(whole) - 1):
        (tmp_path / "a").write_bytes(whole[:length])
        assert_drops(tmp_path / "a", [0], 1, data)


def test_an_endless_line_is_refused(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"0" * 50_000_000, 1))
    with pytest.raises(BadRecordError, match="record 0"):
        len(read_records(tmp_path / "a.gz"))


def test_utf16_is_named(tmp_path):
    (tmp_path / "a").write_text(chunk_text(DATA).decode(), "utf-16")
    with pytest.raises(InteropError, match="UTF-16"):
        len(read_records(tmp_path / "a", "leela"))


@pytest.mark.parametrize("binary", [False, True])
def test_a_cut_gzip_keeps_what_came_before(tmp_path, binary):
    path = saved(Records.from_arrays(**DATA), tmp_path / "a.gz", binary=binary, compression="none")
    content = path.read_bytes()
    path.write_bytes(gzip.compress(content, 0)[: len(content) * 7 // 10])
    with pytest.raises(InteropError, match=r"a\.gz: .*cut short"):
        len(read_records(path))
    assert_drops(path, [0, 1, 2], 1)


@pytest.fixture
def altered(tmp_path):
    """A chunk with one changed stone, which only gzip's checksum can reveal, and a sound one."""
    content = bytearray(gzip.compress(chunk_text(DATA) * 3, 0))
    content[40] = ord("0") if content[40] != ord("0") else ord("1")
    (tmp_path / "0.gz").write_bytes(content)
    (tmp_path / "1.gz").write_bytes(gzip.compress(chunk_text(DATA)))
    return tmp_path


def test_a_gzip_that_fails_its_checksum_is_dropped_whole(altered):
    with pytest.raises(InteropError, match=r"0\.gz: .*damaged"):
        len(read_records(altered))
    dataset = read_records(altered, skip_bad=True)
    assert_holds(dataset, DATA)
    assert dataset.skipped


def test_damage_too_late_to_take_back_stops_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "_HELD_BYTES", 0)
    content = gzip.compress(chunk_text(go_arrays(50, side=9)) * 200, 1)
    (tmp_path / "a.gz").write_bytes(content[:-8] + bytes(4) + content[-4:])
    with pytest.raises(InteropError, match="too long to take back"):
        len(read_records(tmp_path / "a.gz", skip_bad=True))


@pytest.mark.parametrize(
    ("at", "new", "message"),
    [
        (0, b"\2", "number 1, found 2"),
        (4, b"\xff" * 4, "found nan"),
        (2174, b"\2", "side"),
        (2175, b"\7", "outcome"),
    ],
)
def test_a_bad_binary_record(tmp_path, at, new, message):
    path = saved(Records.from_arrays(**DATA), tmp_path / "a.v2", "leela", binary=True)
    content = bytearray(path.read_bytes())
    content[2 * 2176 + at : 2 * 2176 + at + len(new)] = new
    path.write_bytes(content)
    with pytest.raises(BadRecordError, match=f"record 2 .*{message}"):
        len(read_records(path))
    assert_drops(path, [0, 1, 3, 4], 1)


def test_binary_chunks_that_lost_bytes(tmp_path):
    path = saved(Records.from_arrays(**DATA), tmp_path / "a.v2", "leela", binary=True)
    content = path.read_bytes()
    path.write_bytes(content[:-1])
    assert_drops(path, [0, 1, 2, 3], 1)
    path.write_bytes(content[:4000] + content[4001:])
    with pytest.raises(InteropError, match="bytes were lost or added"):
        len(read_records(path))


def test_board_sizes_are_never_mixed(tmp_path):
    for side in (9, 19):
        (tmp_path / f"{side}.txt").write_bytes(chunk_text(go_arrays(2, side)))
    with pytest.raises(InteropError, match=r"19\.txt: its board is 19x19, but .* is 9x9"):
        len(read_records(tmp_path, skip_bad=True))


def tar_of(*contents):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for number, content in enumerate(contents):
            member = tarfile.TarInfo(f"games/{number}.gz")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def test_a_bad_member_of_a_tar(tmp_path):
    good = gzip.compress(chunk_text(DATA))
    (tmp_path / "a.tar").write_bytes(tar_of(good[:20] + bytes(500), b"no chunk", good))
    with pytest.raises(InteropError, match=r"a\.tar/games/0\.gz"):
        len(read_records(tmp_path / "a.tar"))
    assert_drops(tmp_path / "a.tar", [0, 1, 2, 3, 4], 2)


@pytest.mark.parametrize(
    "harm", [lambda rest: b"", lambda rest: rest[:100], lambda rest: b"?" + rest[1:]]
)
def test_a_tar_that_breaks_between_members(tmp_path, harm):
    content = tar_of(*[gzip.compress(chunk_text(DATA))] * 2)
    second = content.index(b"games/1.gz")
    (tmp_path / "a.tar").write_bytes(content[:second] + harm(content[second:]))
    with pytest.raises(InteropError, match="no proper end"):
        len(read_records(tmp_path / "a.tar"))
    assert_drops(tmp_path / "a.tar", [0, 1, 2, 3, 4], 1)


def test_mutated_text_is_judged_as_the_slow_reader_judges_it(tmp_path):
    from interop.formats.leela.board import BOARDS
    from interop.formats.leela.lines import BadLine, parse_record

    random, data = np.random.default_rng(0), go_arrays(1, side=9)
    sound, accepted = chunk_text(data), 0
    for _ in range(1500):
        content = bytearray(sound)
        at = random.integers(len(content))
        content[at : at + random.integers(2)] = (
            random.choice(list(b"019aFg .-+e\n\t\0\x0b\xfa"), random.integers(3))
            .astype("u1")
            .tobytes()
        )
        (tmp_path / "a").write_bytes(content)
        lines = [line.strip(b" \t") for line in bytes(content).split(b"\n") if line.strip(b" \t")]
        try:
            expected = parse_record(lines, BOARDS[9]) if len(lines) == 19 else None
        except BadLine:
            expected = None
        if expected is None:
            with pytest.raises(BadRecordError):
                len(read_records(tmp_path / "a"))
        else:
            accepted += 1
            [record] = read_records(tmp_path / "a")
            for found, value in zip(record.values(), expected, strict=True):
                np.testing.assert_array_equal(np.ravel(found), np.ravel(value))
    assert 200 < accepted < 1300
