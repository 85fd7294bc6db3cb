import gzip
import hashlib
import json
import tarfile
import zipfile

import numpy as np
import pytest
from sgfmill import boards
from support import FIXTURES, saved

from interop import BadRecordError, InteropError, read_records
from interop.formats.sgf import collection

GAME = "(;GM[1]SZ[5]RE[B+R];B[ba];W[cd];B[ee])"
KO = "(;SZ[5]AB[ba][ab][bc]AW[ca][db][cc][bb];B[cb]"


@pytest.fixture
def read(tmp_path):
    def read(content, encoding="minigo-agz", **options):
        (tmp_path / "a.sgf").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_records(tmp_path / "a.sgf", encoding=encoding, **options)

    return read


def drawn(record, age=0):
    """X is the mover and O the opponent, in Minigo's encodings."""
    mover, opponent = record["planes"][2 * age : 2 * age + 2]
    return " ".join("".join(".XO"[point] for point in row) for row in mover + 2 * opponent)


def test_two_moves(read):
    data = read("(;SZ[9]RE[W+1.5];B[fd];W[cf])").to_numpy()
    np.testing.assert_array_equal(data["policy"], np.eye(82)[[3 * 9 + 5, 5 * 9 + 2]])
    assert data["outcome"].tolist() == [-1, -1]
    assert data["planes"][:, 16].mean((1, 2)).tolist() == [1, 0]
    assert np.argwhere(data["planes"][:, :16]).tolist() == [[1, 1, 3, 5]]


def test_it_makes_what_leela_zero_makes():
    ours = read_records(FIXTURES / "corners.sgf").drop("game", "ply")
    assert ours.digest() == read_records(FIXTURES / "leelaz-corners.gz").digest()


def test_public_samples(samples):
    compared = 0
    for name, results in json.loads((samples / "sgf/expected.json").read_bytes()).items():
        for program, encoding in [("leela", "leela"), ("minigo", "minigo-agz")]:
            if results[program].get("verdict") == "complete":
                data = read_records(samples / "sgf" / name, encoding=encoding).to_numpy()
                data |= {"x": data["planes"].transpose(0, 2, 3, 1), "pi": data["policy"]}
                data["outcome"] = np.nan_to_num(data["outcome"])
                for column, facts in results[program]["arrays"].items():
                    assert hashlib.sha256(data[column].tobytes()).hexdigest() == facts["sha256"], (
                        name
                    )
                compared += 1
    assert compared >= 40
    ours = read_records(samples / "sgf/full-game-katago.sgf", encoding="minigo-mlperf07")
    theirs = read_records(samples / "minigo/cpp-features-19x19-mlperf07-nchw.tfrecord.zz")
    assert ours.digest().columns["planes"] == theirs.digest().columns["planes"]


@pytest.mark.parametrize("side", [2, 4, 7])
def test_random_games_agree_with_sgfmills_board(read, side):
    random, board, positions, text = np.random.default_rng(side), boards.Board(side), [], ""
    for colour in "bw" * 150:
        row, column = random.integers(side, size=2).tolist()
        before, move = board.copy(), ""
        if not board.get(row, column):
            board.play(row, column, colour)
            repeats = positions and board.board == positions[-1].board
            board, move = (
                (before, "")
                if repeats or not board.get(row, column)
                else (board, chr(97 + column) + chr(97 + row))
            )
        positions.append(before.copy())
        text += f";{colour.upper()}[{move}]"
    for record, position, mover in zip(
        read(f"(;SZ[{side}]{text})"), positions, "bw" * 150, strict=True
    ):
        rows = (
            "".join("." if not s else "X" if s == mover else "O" for s in row)
            for row in position.board
        )
        assert drawn(record) == " ".join(rows)


@pytest.mark.parametrize(
    ("moves", "last"),
    [
        ("AB[aa][cc];W[bb];B[]", "X.. .O. ..X"),
        (";AB[aa][cc];W[bb];B[]", "X.. .O. ..X"),
        (";B[aa];B[cc];W[bb];B[]", "X.. .O. ..X"),
        ("B[aa];W[bb];C[a break];B[cc];W[tt];B[];", "X.. .O. ..X"),
        ("AB[aa:bb]AW[cc]PL[B];W[]", "OO. OO. ..X"),
        (";B[aa];W[bb];AB[ca]AE[bb];B[]", "X.X ... ..."),
        (";Black[aa];White[BB](;B[cc];W[])(;B[ca];W[];B[])", "O.. .X. ..O"),
        (r"C[a \] (;B[cc\]) \\];B[ aa ];W[]", "O.. ... ..."),
        ("RU[NZ]AB[ca][ab][bb]AW[aa];W[ba];B[]", "..X XX. ..."),
    ],
)
def test_the_position_before_the_last_move(read, moves, last):
    dataset = read(f"(;SZ[3]{moves})")
    assert drawn(dataset[-1]) == last
    assert dataset[-1]["policy"][9] == 1
    assert dataset.to_numpy()["ply"].tolist() == list(range(len(dataset)))


def test_history_before_the_start_is_each_programs_own(read):
    game = "(;SZ[3]AB[aa];W[bb])"
    assert [drawn(read(game)[0], age) for age in (0, 7)] == ["O.. ... ..."] * 2
    assert drawn(read(game, "minigo-mlperf07")[0], 1) == "... ... ..."
    assert np.argwhere(read(game, "leela")[0]["planes"][:16]).tolist() == [[8, 2, 0]]


def test_liberties_and_captures_with_a_ko(read):
    before, banned, _, free = read(KO + ";W[ee];B[];W[])", "minigo-mlperf07")
    assert drawn(before) == ".XO.. XO.O. .XO.. ..... ....."
    liberties = np.tensordot([1, 2, 3], before["planes"][9:12], 1)
    assert liberties[:3].tolist() == [[0, 1, 2, 0, 0], [2, 1, 0, 3, 0], [0, 2, 3, 0, 0]]
    assert np.argwhere(before["planes"][12]).tolist() == [[1, 2]]
    assert [record["planes"][12, 1, 1] for record in (banned, free)] == [0, 1]


@pytest.mark.parametrize(
    ("result", "black"),
    [
        *((text, 1) for text in ["B+R", "b+3.5", "B+", "B", "Black wins"]),
        *((text, -1) for text in ["W+T", "W+Time", " white+0.5"]),
        *((text, 0) for text in ["0", "Draw", "jigo"]),
        *((text, np.nan) for text in ["Void", "?", "", "Both lose"]),
    ],
)
def test_results(read, result, black):
    game = f"(;SZ[3]RE[{result}];B[aa];W[bb])"
    for encoding, expected in [("minigo-agz", [black, black]), ("leela", [black, 0 - black])]:
        found = read(game, encoding).to_numpy()["outcome"]
        np.testing.assert_array_equal(found, expected)
        assert not np.signbit(found[found == 0]).any()


@pytest.mark.parametrize(
    ("size", "move", "shape", "point"),
    [("4:2", "db", (2, 4), 7), ("25", "tt", (25, 25), 494), ("52", "Za", (52, 52), 51)],
)
def test_other_boards(read, size, move, shape, point):
    dataset = read(f"(;SZ[{size}];B[{move}];W[])")
    assert dataset[0]["policy"].argmax() == point
    np.testing.assert_array_equal(
        dataset[1]["planes"][1], np.eye(np.prod(shape))[point].reshape(shape)
    )


@pytest.mark.parametrize(
    "content",
    [
        GAME.replace(";", "\r\n;").encode(),
        b"\xef\xbb\xbf" + GAME.encode(),
        f"Round 2 (of 5)\n\n{GAME}\nThe end".encode(),
        GAME.replace("RE", "CA[ISO-8859-1]PB[José]RE").encode("latin-1"),
        GAME.replace("RE", "CA[Shift_JIS]PB[能]RE").encode("shift_jis"),
        GAME.replace("RE", "PB[能]CA[sjis]C[" + "十" * 9000 + "]RE").encode("shift_jis"),
        GAME.replace("RE", "CA[Big5]PB[許]RE").encode("big5"),
        GAME.replace("RE", "CA[gb2312]PB[誠]RE").encode("gbk"),
        *(
            GAME.replace("SZ", f"PB[{name}]SZ").encode(charset)
            for charset, names in [("sjis", "能 江戸 江"), ("gbk", "誠 誡子"), ("big5", "許 也好")]
            for name in names.split()
        ),
        GAME.replace("RE", "C[(see [黒\\])]RE").encode(),
        GAME.replace("SZ", ";SZ").encode(),
        GAME.replace("(;", "(").encode(),
        GAME.replace("RE", "CA[no-such]PB[黒\\]]RE").encode(),
    ],
)
def test_games_as_people_save_them(read, content):
    expected = read(GAME * 2).digest()
    assert read(content + b"\n" + GAME.encode()).digest() == expected


@pytest.mark.parametrize(
    ("game", "message", "skipped"),
    [
        ("(;SZ[5];B[aa];W[aa];B[bb])", r"move 2: W\[aa\] is illegal: the point is occupied", 3),
        (KO + ";W[bb])", r"move 2: W\[bb\] is illegal: it retakes a ko", 2),
        ("(;SZ[5]AB[ba][ab];W[aa])", "move 1: .* suicide", 1),
        ("(;SZ[5]AB[ca][ab][bb]AW[aa];W[ba])", "move 1: .* suicide", 1),
        ("(;SZ[5];B[af])", r"move 1: .* 5x5 board, found B\[af\]", 1),
        ("(;SZ[5]AB[aa:af];B[ee])", r"move 1: .* found AB\[aa:af\]", 1),
        ("(;SZ[5];B[aa]W[bb])", "both colours", 1),
        ("(;SZ[5];b[aa];w[bb])", "no capital letter", 1),
        ("(;Sz[5];B[aa])", r"found S\[5\]", 1),
        ("(;GM[3];B[aa])", "a game of Go", 1),
        ("(;SZ[99];B[aa])", "board size from 1 to 52", 1),
        ("(;SZ[5];B[aa];W", "not well-formed", 1),
        (";SZ[5];B[aa](;W[bb])(;W[cc]))", "outside the parentheses", 1),
        ("(;SZ[5]HA[2];W[aa])", "no stones; add them with AB", 1),
        ("(;SZ[5];B[aa];SZ[9]W[bb])", "comes after moves", 2),
    ],
)
@pytest.mark.parametrize("encoding", ["leela", "minigo-agz"])
def test_a_bad_game(read, game, message, skipped, encoding):
    content = (GAME + game + GAME).encode("shift_jis")
    with pytest.raises(BadRecordError, match=f"a.sgf: .*game 2.*{message}"):
        len(read(content, encoding))
    dataset = read(content, encoding, skip_bad=True)
    assert (dataset.to_numpy()["game"].tolist(), dataset.skipped) == ([0, 0, 0, 1, 1, 1], skipped)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"hello", "found no game"), (b"", "found no game")],
)
def test_a_file_without_games(read, content, message):
    with pytest.raises(InteropError, match=message):
        len(read(content))


@pytest.mark.parametrize(
    ("name", "outcomes", "size"),
    [
        ("utf16", [1, -1], 19),
        ("root-lost", [1, -1, 1], 9),
        ("no-first-semicolon", [np.nan] * 3, 19),
        ("asian-text-without-ca", [1, -1, 1], 19),
        ("fox-literal-newlines", [1, -1], 19),
    ],
)
def test_games_as_servers_write_them(name, outcomes, size):
    records = list(read_records(FIXTURES / f"text/sgf-{name}.sgf"))
    np.testing.assert_array_equal([record["outcome"] for record in records], outcomes)
    assert records[0]["planes"].shape == (18, size, size)


def test_a_handicap_without_stones_gets_the_usual_ones(read):
    planes = read_records(FIXTURES / "text/sgf-handicap-without-stones.sgf")[0]["planes"]
    assert np.argwhere(planes[8]).tolist() == [[3, 3], [3, 15], [15, 3], [15, 15]]
    assert planes[17].all()
    assert read("(;HA[2];W[aa])").digest() == read("(;AB[pd][dp];W[aa])").digest()
    for even in ("(;HA[7.5];W[aa])", "(;HA[2];B[dd];B[pp];W[aa])"):
        assert not read(even)[0]["planes"][:16].any()


def test_komi_is_kept_on_request(read):
    path = FIXTURES / "text/sgf-komi.sgf"
    assert [record["komi"] for record in read_records(path, komi=True)] == [7.5, 7.5]
    assert "komi" not in read_records(path)[0]
    games = "".join(f"(;KM[{komi}];B[aa])" for komi in ("", "6,5", "-3", "650", "0"))
    assert [record["komi"] for record in read(games, komi=True)] == [None, 6.5, -3, 6.5, 0]


def test_a_stated_character_set(read):
    expected, content = read(GAME).digest(), GAME.replace("SZ", "C[(江)]SZ").encode("sjis")
    assert read(content, charset="shift_jis").digest() == expected
    with pytest.raises(InteropError, match="expected a character set"):
        len(read(content, charset="no-such"))


def test_board_sizes_are_never_mixed(read):
    with pytest.raises(InteropError, match=r"game 2 is 19x19, .* 5x5; .*--board-size"):
        len(read(GAME + "(;B[pd])", skip_bad=True))
    dataset = read(GAME + "(;B[pd])", board_size=19)
    assert (len(dataset), dataset.skipped) == (1, 3)


def test_a_collection_longer_than_the_buffer(read, monkeypatch):
    expected = read(GAME * 40).digest()
    monkeypatch.setattr(collection, "MAX_GAME_BYTES", 50)
    assert read("".join(GAME + " " * (7 * n) for n in range(40))).digest() == expected


def test_an_unclosed_game_does_not_drag_the_rest_through_the_parser(read, monkeypatch):
    parse, sizes = collection._parse_first, []
    monkeypatch.setattr(
        collection, "_parse_first", lambda text: sizes.append(len(text)) or parse(text)
    )
    long = GAME.replace("RE", f"C[{'x' * 200_000}]RE")
    dataset = read(GAME[:-1] + (GAME + " " * 999) * 300 + long, skip_bad=True)
    assert (len(dataset), dataset.skipped) == (3 * 301, 1)
    assert len([size for size in sizes if size > 1 << 15]) == 1


def test_the_scanner_changes_no_result(read, monkeypatch):
    """Games with forks, comments, passes and slips, with the scanner and with sgfmill alone."""
    random, scan, scanned = np.random.default_rng(0), collection._scan, []
    slips = [*"()[];\\ \nBWa", ";", "(;", ")(;B[ea]", "C[\\]);B[aa]", "C[)]", "AB[de]", "RE[W+1]"]
    slips += ["B[]", ";W[]", ";B[tt]", ";W[ff]", ";B[AB]", "SZ[5]", "LONGNAME[]", "[cc]", "\x95"]

    def result(text):
        try:
            return read(text).digest()
        except InteropError as error:
            return str(error)

    for _ in range(400):
        text = "(;SZ[5]KM[7];B[ba]C[x];W[cd]BL[3];B[ee](;W[aa];B[dd])(;W[ab]))(;SZ[5];B[ab];W[bb])"
        for at in random.integers(1, len(text), random.integers(1, 3)):
            text = text[:at] + random.choice(slips) + text[at + random.integers(2) :]
        monkeypatch.setattr(collection, "_scan", lambda *_: (-1, 0, None))
        expected = result(text.encode("latin-1"))
        monkeypatch.setattr(collection, "_scan", scan)
        assert result(text.encode("latin-1")) == expected, text
        scanned.append(scan(text.encode("latin-1"), 0, len(text))[0] > 0)
    assert 100 < sum(scanned) < 300


def test_folders_and_archives(tmp_path):
    folder = tmp_path / "games"
    (folder / "b").mkdir(parents=True)
    (folder / "a.SGF").write_text(GAME * 2)
    (folder / "b/c.sgf.gz").write_bytes(gzip.compress(GAME.encode()))
    (folder / "notes.txt").write_text("Three games.")
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as tar:
        tar.add(folder)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for file in sorted(folder.rglob("*")):
            archive.write(file)
    for source in ("games", "a.tar.gz", "a.zip"):
        assert (
            read_records(tmp_path / source).to_numpy()["game"].tolist()
            == [0] * 3 + [1] * 3 + [2] * 3
        )


def test_it_is_read_only_and_has_three_encodings(read, tmp_path):
    with pytest.raises(InteropError, match="read, but not written"):
        saved(read(GAME), tmp_path / "b.sgf")
    with pytest.raises(InteropError, match="but not of lc0"):
        read(GAME, "lc0")
