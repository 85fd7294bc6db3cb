"""Sound chunks, in every form."""

import gzip
import hashlib
import json
import tarfile

import numpy as np
import pytest
from sgfmill import boards, sgf
from support import FIXTURES, ROOT, assert_holds, chunk_lines, chunk_text, go_arrays, rows, saved

from interop import BadRecordError, Encoding, InteropError, Records, read_records
from interop.formats.leela import text


def read(tmp_path, content, **options):
    (tmp_path / "chunk").write_bytes(content)
    return read_records(tmp_path / "chunk", **options)


def stones(board, colour):
    return [[board.get(r, c) == colour for c in range(board.side)] for r in range(board.side)]


def test_a_chunk_from_leela_zero_matches_its_game():
    game = sgf.Sgf_game.from_bytes((FIXTURES / "corners.sgf").read_bytes())
    board, history = boards.Board(19), [boards.Board(19)] * 8
    dataset = read_records(FIXTURES / "leelaz-corners.gz")
    for record, node in zip(dataset, game.get_main_sequence()[1:], strict=True):
        mover, point = node.get_move()  # sgfmill also counts rows from the bottom.
        sides = [mover, "w" if mover == "b" else "b"]
        expected = [stones(past, side) for side in sides for past in history[:8]]
        np.testing.assert_array_equal(record["planes"][:16], expected)
        assert record["planes"][16:].mean((1, 2)).tolist() == [mover == "b", mover == "w"]
        assert np.flatnonzero(record["policy"]).tolist() == [
            point[0] * 19 + point[1] if point else 361
        ]
        assert record["outcome"] == (1 if mover == "w" else -1)
        if point:
            board.play(*point, mover)
        history.insert(0, board.copy())
    assert dataset.encoding.first_row == "bottom"


@pytest.mark.parametrize("name", ["leelaz-corners.gz", "leelaz-selfplay.gz"])
def test_text_comes_back_byte_for_byte(tmp_path, name):
    arrow = saved(read_records(FIXTURES / name), tmp_path / "a.arrow")
    chunk = saved(read_records(arrow), tmp_path / "a.gz")
    assert gzip.decompress(chunk.read_bytes()) == gzip.decompress((FIXTURES / name).read_bytes())


def test_public_samples(samples, tmp_path):
    expected = json.loads((samples / "leela/expected.json").read_bytes())
    assert len(expected) >= 9
    for name, facts in expected.items():
        path = samples / "leela" / name
        dataset = read_records(path, skip_bad=name == "edited-nan.gz")
        for column, array in dataset.to_numpy().items():
            sha256 = hashlib.sha256(array).hexdigest()
            found = {"dtype": array.dtype.name, "shape": list(array.shape), "sha256": sha256}
            assert found == facts["arrays"][column], name
        arrow = read_records(saved(dataset, tmp_path / f"{name}.arrow"))
        if name.endswith(".gz") and not dataset.skipped:
            chunk = saved(arrow, tmp_path / name, binary=name.startswith("binary"))
            assert gzip.decompress(chunk.read_bytes()) == gzip.decompress(path.read_bytes()), name
        for format in ("dl4j", "torchsharp", "gotch"):
            export = saved(arrow, tmp_path / f"{name}-{format}", format)
            assert read_records(export).digest() == dataset.digest(), name


@pytest.fixture
def compiled_only(monkeypatch):
    monkeypatch.setattr(text, "parse_record", lambda *_: pytest.fail("took the slow path"))


@pytest.mark.parametrize("side", [3, 5, 7, 9, 11, 13, 15, 17, 19, 25, 99])
def test_any_odd_board(tmp_path, side, compiled_only):
    data = go_arrays(9 if side < 99 else 2, side)
    assert_holds(read(tmp_path, chunk_text(data)), data)
    dataset = Records.from_arrays(**data)
    assert saved(dataset, tmp_path / "a.txt", "leela").read_bytes() == chunk_text(data)
    for count in (1, len(dataset)):
        binary = saved(dataset[:count], tmp_path / f"{count}.gz", binary=True)
        assert_holds(read_records(binary), rows(data, slice(count)))


def test_binary_records_are_as_described(tmp_path):
    data = go_arrays(3)
    content = b"".join(
        b"\1\0\0\0"
        + policy.tobytes()
        + np.packbits(planes[:16]).tobytes()
        + bytes([planes[17, 0, 0], int(won > 0)])
        for planes, policy, won in zip(*data.values(), strict=True)
    )
    assert len(content) == 3 * 2176
    assert_holds(read(tmp_path, content), data)
    assert (
        saved(Records.from_arrays(**data), tmp_path / "a.v2", "leela", binary=True).read_bytes()
        == content
    )


@pytest.mark.parametrize(
    "vary",
    [
        lambda t: t.replace(b"\n", b"\r\n"),
        lambda t: t.replace(b"\n", b"\r"),
        lambda t: t.replace(b"\n", b"\n\n"),
        lambda t: t.replace(b"\n", b" \t\n "),
        lambda t: t.replace(b" ", b"\t"),
        lambda t: t.replace(b" ", b"  "),
        lambda t: t.upper(),
        lambda t: t.rstrip(),
        lambda t: b"\xef\xbb\xbf" + t,
        lambda t: b"\n\n" + t + b"\n" * 2_000_000,
        gzip.compress,
        lambda t: (
            gzip.compress(t[:1000]) + gzip.compress(b"") + gzip.compress(t[1000:]) + bytes(99)
        ),
    ],
)
def test_text_as_people_save_it(tmp_path, vary, compiled_only):
    data = go_arrays()
    assert_holds(read(tmp_path, vary(chunk_text(data))), data)


def test_a_chunk_longer_than_the_buffers(tmp_path, compiled_only):
    data = go_arrays(101)
    dataset = read(tmp_path, gzip.compress(chunk_text(data) * 90, 1))
    assert_holds(dataset, rows(data, np.arange(9090) % 101))


def test_numbers_round_as_in_python(tmp_path):
    random = np.random.default_rng(0)
    words = [
        "0",
        "1",
        "0.0",
        "00.50",
        ".5",
        "5.",
        "-0",
        "+1",
        "1E-3",
        "1e0",
        "1e+2",
        "1e-45",
        "1e-400",
    ]
    words += ["8.00064e-05", "0.1234567890123456789012345", "9007199254740993", "7.038531e-26"]
    words += ["16777217", "16777217.0000001", "0.500000029802322387695312", "0.5000000298023224"]
    for share in 10.0 ** random.uniform([-46, -6], 1, (1500, 2)).ravel():
        words.append(format(share, f".{random.integers(1, 19)}{random.choice(list('efg'))}"))
    lines = chunk_lines(go_arrays(len(words), side=3))
    lines[17::19] = [f"0 0 {word} 0 0 0 0 0 0 {word}" for word in words]
    policy = read(tmp_path, "\n".join(lines).encode()).to_numpy()["policy"]
    expected = np.float32([float(word) for word in words]).tobytes()
    assert policy[:, 2].tobytes() == policy[:, 9].tobytes() == expected


def test_the_slow_path_agrees_with_the_compiled_one(tmp_path):
    data = go_arrays(20, side=9)
    lines = chunk_lines(data)
    lines[18::38] = [f"{outcome}.0" for outcome in lines[18::38]]
    assert_holds(read(tmp_path, "\n".join(lines).encode()), data)


def test_text_keeps_every_float(tmp_path):
    data = go_arrays(50, side=9)
    data["policy"] = (
        np.random.default_rng(0).integers(0, 0x7F800000, (50, 82), np.uint32).view("f4")
    )
    assert_holds(read_records(saved(Records.from_arrays(**data), tmp_path / "a.gz")), data)


@pytest.fixture
def folder(tmp_path):
    """Six records in chunks of every kind, with empty ones between, and other files."""
    data, folder = go_arrays(side=9), tmp_path / "chunks"
    (folder / "z/deep").mkdir(parents=True)
    (folder / "train.0.gz").write_bytes(b"")
    (folder / "train.1.GZ").write_bytes(gzip.compress(chunk_text(rows(data, slice(2)))))
    (folder / "train.2.txt").write_bytes(chunk_text(rows(data, slice(2, 3))))
    (folder / "train.3.gz").write_bytes(gzip.compress(b""))
    saved(Records.from_arrays(**rows(data, slice(3, 5))), folder / "train.10.gz", binary=True)
    (folder / "z/deep/last.gz").write_bytes(gzip.compress(chunk_text(rows(data, slice(5, 6)))))
    (folder / "README.md").write_text("Some games.\n")
    (folder / "._train.1.gz").write_bytes(b"\0\5\x16\7")
    return folder, data


@pytest.mark.parametrize("workers", [1, 3])
def test_folders_globs_and_lists(folder, workers):
    path, data = folder
    for source in (path, f"{path}/**", [f"{path}/train.*", path / "z"]):
        batches = read_records(source).batches(workers)
        assert [value for batch in batches for value in batch["policy"].to_pylist()] == data[
            "policy"
        ].tolist()


@pytest.mark.parametrize(("name", "mode"), [("a.tar", "w"), ("a.tgz", "w:gz"), ("download", "w")])
def test_tars(folder, tmp_path, name, mode):
    path, data = folder
    with tarfile.open(tmp_path / name, mode) as tar:
        tar.add(path, "chunks")
    assert_holds(read_records(tmp_path / name), rows(data, [0, 1, 3, 4, 2, 5]))


@pytest.mark.parametrize("name", ["folder", "a.tar", "a.tar.gz"])
@pytest.mark.parametrize("compression", ["gzip", "none"])
def test_writing_several_chunks(tmp_path, name, compression):
    data = go_arrays(7, side=9)
    path = saved(
        Records.from_arrays(**data), tmp_path / name, "leela", shard_size=3, compression=compression
    )
    if path.is_dir():
        assert [len(read_records(chunk)) for chunk in sorted(path.iterdir())] == [3, 3, 1]
    assert_holds(read_records(path), data)


@pytest.mark.parametrize("name", ["folder", "a.tar", "a.gz"])
def test_writing_no_records(tmp_path, name):
    assert (
        len(read_records(saved(Records.from_arrays(**go_arrays())[:0], tmp_path / name, "leela")))
        == 0
    )


@pytest.mark.parametrize(
    ("column", "index", "value", "message"),
    [
        ("outcome", 4, 0, "no draw"),
        ("outcome", 4, np.nan, "no unknown result"),
        ("policy", (4, 3), np.nan, "without NaN"),
        ("planes", (4, 0, 1, 1), 2, "planes of 0 and 1"),
        ("planes", (4, slice(16, 18), 1, 1), 1, "side to move"),
    ],
)
def test_records_that_a_chunk_cannot_hold(tmp_path, column, index, value, message):
    data = go_arrays()
    data[column][index] = value
    with pytest.raises(BadRecordError, match=f"record 4 .*{message}"):
        saved(Records.from_arrays(**data), tmp_path / "chunks", "leela", shard_size=3)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ply": range(6)}, "--drop ply"),
        ({"encoding": Encoding("mine")}, "these records are mine"),
        ({"planes": np.zeros((6, 17, 19, 19))}, r"planes \[18,N,N\]"),
    ],
)
def test_datasets_that_a_chunk_cannot_hold(tmp_path, change, message):
    with pytest.raises(InteropError, match=message):
        saved(Records.from_arrays(**go_arrays() | change), tmp_path / "a.gz")


def test_the_demo_games_are_legal():
    games, board, seen = 0, None, set()
    for record in read_records(ROOT / "interop/demo"):
        planes = record["planes"]
        mover, other = ("b", "w") if planes[16, 0, 0] else ("w", "b")
        if not planes[:16].any():
            games, board, seen = games + 1, boards.Board(9), set()
        elif (placed := np.argwhere(planes[8] > planes[9])).size:
            [(row, column)] = placed.tolist()
            board.play(row, column, other)
            position = frozenset(board.list_occupied_points())
            assert position not in seen
            seen.add(position)
        assert [planes[0].tolist(), planes[8].tolist()] == [
            stones(board, mover),
            stones(board, other),
        ]
    assert games == 32
