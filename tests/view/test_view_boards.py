"""Boards, colours and move names, against what other programs wrote, and `info --record`."""

import json
from dataclasses import replace

import numpy as np
import pytest
from sgfmill import common, sgf, sgf_moves
from support import FIXTURES, go_arrays, records, saved
from view_support import CASTLED, HOSTILE, SPELLED, hostile_records, lc0_records, residual_model

import interop
from interop import Records, read_records
from interop.records.encoding import KATAGO
from interop.view.position import game_of, position_of


def positions(dataset):
    game = game_of(dataset.layout)
    return [position_of(game, record) for record in dataset]


def assert_shows_the_game(dataset, path):
    """sgfmill replays the game, and names its moves."""
    game = sgf.Sgf_game.from_bytes(path.read_bytes())
    (board, plays), last = sgf_moves.get_setup_and_moves(game), "none recorded"
    points, colours = range(board.side), {"b": "Black", "w": "White"}
    for position, (colour, point) in zip(positions(dataset), plays, strict=False):
        stones = [["XO."[["b", "w", None].index(board.get(r, c))] for c in points] for r in points]
        assert position.board.rows == ["".join(row) for row in reversed(stones)]
        assert (position.facts["to move"], position.facts["last move"]) == (colours[colour], last)
        assert position.facts["winner"] == colours[game.get_winner()]
        assert [move.name for move in position.moves] == [last := common.format_vertex(point)]
        if point:
            board.play(*point, colour)
    assert len(dataset) >= min(len(plays), 100)


@pytest.mark.parametrize("encoding", ["leela", "minigo-agz"])
def test_a_game_that_leela_zero_wrote(encoding):
    dataset = read_records(FIXTURES / "leelaz-corners.gz", encoding=encoding)
    assert_shows_the_game(dataset, FIXTURES / "corners.sgf")


@pytest.mark.parametrize(
    ("name", "game"),
    [
        ("leela/supervised-9x9.gz", "9x9-corners"),
        ("minigo/from-sgf-19x19-agz.tfrecord.zz", "full-game-katago"),
        ("minigo/cpp-features-19x19-mlperf07-nchw.tfrecord.zz", "full-game-katago"),
    ],
)
def test_public_go_samples(samples, name, game):
    dataset = read_records(samples / name)[:100]
    assert_shows_the_game(dataset, samples / f"sgf/{game}.sgf")


def test_handicap_stones_in_the_history_are_no_pass():
    planes = np.zeros((1, 17, 5, 5), np.uint8)
    planes[0, 1:16:2, 1, [1, 3]] = 1
    dataset = Records.from_arrays(planes, np.ones((1, 26), "f4"), [1], encoding="minigo-agz")
    (position,) = positions(dataset)
    assert (position.board.rows[1], position.board.last_move) == (".X.X.", None)


@pytest.mark.parametrize(
    ("name", "castlings"), [("v6-format1.gz", [16]), ("v6-format2.gz", [9, 10])]
)
def test_games_that_lc0_played(samples, name, castlings):
    facts = json.loads((samples / "lc0/expected.json").read_bytes())[name]
    played = ["O-O" if at in castlings else move for at, move in enumerate(facts["moves"].split())]
    dataset = read_records(samples / "lc0" / name)
    found, game = positions(dataset), game_of(dataset.layout)
    assert [each.board.last_move.name for each in found[1:]] == played[:-1]
    assert [each.board.to_move for each in found[:2]] == ["white", "black"]
    assert {each.facts["winner"].lower() + "won" for each in found} == {facts["result"]}
    for position, record, move in zip(found, dataset, played, strict=True):
        legal = np.flatnonzero(record["policy"] >= 0)
        assert move in [game.move(index, position.board).name for index in legal]


def test_a_game_that_lc0_stored_turned(samples):
    played = json.loads((samples / "lc0/expected.json").read_bytes())["v6-format5.gz"]["moves"]
    dataset = read_records(samples / "lc0/v6-format5.gz")
    found, game = positions(dataset), game_of(dataset.layout)
    assert [each.facts["to move"] for each in found] == ["White", "Black"] * 130 + ["White"]
    for position, record, move in zip(found, dataset, played.split(), strict=True):
        named = game.move(record["played_move"], position.board).name
        assert named == {"e8h8": "O-O"}.get(move, move)
        for row, column in (each.points[0] for each in position.moves):
            is_own = str.isupper if position.board.to_move == "white" else str.islower
            assert is_own(position.board.rows[row][column])


def test_katago_moves_are_on_empty_points_of_the_real_board(samples):
    found = positions(read_records(samples / "katago/selfplay-9.npz"))
    assert {(len(p.board.rows), len(p.board.rows[0])) for p in found} == {(9, 9), (7, 9), (9, 7)}
    for position in found:
        rows, opponent = position.board.rows, "XO"[position.board.to_move == "black"]
        assert {rows[r][c] for move in position.moves for r, c in move.points} <= {"."}
        if last := position.board.last_move:
            assert {rows[r][c] for r, c in last.points} <= {opponent}
    assert sum(bool(position.board.last_move) for position in found) > 40


@pytest.mark.parametrize(("komi", "ply", "row"), [(0.3, 0, "O.X"), (-0.3, 1, "X.O"), (0, 1, "O.X")])
def test_katago_has_smaller_boards_and_assumed_colours(komi, ply, row):
    planes, policy = np.zeros((1, 22, 5, 5), np.uint8), np.zeros((1, 26), "f4")
    planes[0, 0, :4, :3] = planes[0, 1, 0, 0] = planes[0, [2, 9], 0, 2] = 1
    policy[0, [16, 25, 24]] = 0.5, 0.375, 0.125
    inputs = np.float32([[0, 0, 0, 0, 0, komi]])
    dataset = Records.from_arrays(
        planes, policy, [1], encoding=KATAGO, global_input=inputs, ply=[ply]
    )
    (position,) = positions(dataset)
    assert position.board.rows == [row, "...", "...", "..."]
    assert [move.name for move in position.moves] == ["B1", "pass", "off board"]
    assert position.facts["to move"].endswith("(assumed)")
    assert (position.facts["last move"], position.facts["outcome"]) == ("C4", "+1 for the mover")
    encoding = replace(KATAGO, planes=None, variant="13 planes")
    older = Records.from_arrays(planes[:, :13], policy, [1], encoding=encoding)
    assert positions(older)[0].board.rows[0] == "X.O"


def test_a_go_board_in_the_terminal(cli):
    status, out, _ = cli("info", FIXTURES / "leelaz-corners.gz", "--record", 8)
    assert status == 0
    assert "to move           Black\nlast move         A2\n" in out
    assert "outcome           -1 for the mover\nwinner            White\n" in out
    assert "\n19  O . . . . . . . . . . . . . . . . . O  19" in out
    assert (
        " 3  . . . 1 . . . . . . . . . . . . . . .  3\n"
        " 2 (O). . . . . . . . . . . . . . . . . .  2\n"
        " 1  . O . . . . . . . . . . . . . . . . X  1\n"
        "    A B C D E F G H J K L M N O P Q R S T\n"
    ) in out
    assert "1  D3  100.0%" in out


def test_a_colour_terminal_gets_stones(cli, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.delenv("COLORTERM", raising=False)
    monkeypatch.delenv("NO_COLOR", raising=False)
    out = cli("info", FIXTURES / "leelaz-corners.gz", "--record", 3).out
    black, white = "\x1b[38;5;16;48;5;179m●", "\x1b[38;5;231;48;5;179m●"
    assert (out.count(black), out.count(white)) == (2, 1)


def test_a_chess_board_in_the_terminal(cli, tmp_path):
    path = saved(lc0_records(), tmp_path / "a.arrow")
    assert " 1  .  . [K] R [.] .  .  R  1" in cli("info", path, "--record", 0).out
    found = cli("info", path, "--record", 0, "--json").json
    assert (found["board"], found["to_move"], found["last_move"]) == (CASTLED, "black", "O-O-O")
    assert [each["move"] for each in found["top_moves"]] == [
        "O-O",
        "b7b5",
        "g2h1q",
        "a8b8",
        "g2h1n",
    ]
    assert (found["entropy_bits"], found["colours_assumed"]) == (1.875, False)

    result = cli("info", saved(lc0_records(5), tmp_path / "b.arrow"), "--record", 0, "--json")
    assert result.json["board"] == [row.swapcase() for row in reversed(CASTLED)]
    assert result.json["colours_assumed"]


def test_raw_records_with_hostile_text_in_the_terminal(cli, tmp_path):
    path = saved(hostile_records(), tmp_path / "a\x1b.arrow")
    out = cli("info", path, "--record", 0).out
    assert out.replace("\n", "").isprintable()
    assert f"\n{SPELLED}\nnan   1   2\n  3   4   5\n" in out
    assert f"\n{SPELLED} {SPELLED}\narray             0x00ff\n" in out
    assert "outcome           unknown" in out
    assert "1 of 3 moves, sum inf, 1 NaN, 1 negative" in cli("info", path, "--record", 1).out
    found = cli("info", path, "--record", 0, "--json").json
    assert found["extras"] == {HOSTILE: HOSTILE, "array": "00ff"}
    assert (found["board"], found["outcome"]) == (None, None)


@pytest.mark.parametrize("suffix", ["gz", "tfrecord"])
def test_a_record_is_found_without_reading_on(cli, tmp_path, suffix):
    dataset = Records.from_arrays(**go_arrays(side=9), encoding="leela")
    dataset = dataset if suffix == "gz" else dataset.with_encoding("minigo-agz")
    saved(dataset, tmp_path / f"0.{suffix}")
    cut = saved(dataset, tmp_path / f"1.{suffix}")
    cut.write_bytes(cut.read_bytes()[:-40])
    found = cli("info", tmp_path, "--record", 5, "--json").json
    assert found["top_moves"][0]["index"] == dataset[5]["policy"].argmax()
    assert cli("info", tmp_path).status == 2


def test_a_bad_number_or_another_kind(cli, tmp_path):
    path = saved(records(20), tmp_path / "a.arrow")
    interop.write_model(residual_model(), tmp_path / "net.onnx")
    for source, number, message in [
        (path, 20, "a.arrow: there is no record 20; they are numbered from 0 to 19"),
        (path, -1, "expected --record to be 0 or more, found -1"),
        (path, "x", "'x' is not a valid int"),
        (saved(records(0), tmp_path / "b.arrow"), 0, "there is no record 0; it has no records"),
        (tmp_path / "net.onnx", 0, "net.onnx holds a model; try `interop view`"),
    ]:
        status, out, err = cli("info", source, "--record", number)
        assert (status, out) == (2, "")
        assert message in err
