"""Symmetries of any game, and the columns that turn with the board."""

import json

import numpy as np
import pytest
from support import EXPORTS, FIXTURES, VECTORS, read_table, saved

import interop
from interop import Encoding, InteropError, Loader, Records, read_records
from interop.records.encoding import geometry_of
from interop.records.layout import Column
from interop.records.turning import role_of

RULES = json.loads((VECTORS / "symmetries.json").read_bytes())
FILES = sorted((VECTORS / "symmetries").glob("*.arrow"))


def one_stone(height, width, moves, encoding, count=64, **extras):
    """Each record has a stone on a point of its own, which its policy and its columns name."""
    points = np.arange(count) % (height * width)
    flat, played = np.eye(height * width, dtype="f4")[points], points % moves
    columns = {"flat": flat, "last": flat.reshape(-1, height, width, 1), "ko": points}
    columns |= {"played": played, "visits": np.eye(moves, dtype="i2")[played]}
    planes, policy = flat.reshape(-1, 1, height, width), columns["visits"]
    return Records.from_arrays(
        planes, policy, np.ones(count), encoding=encoding, **columns | extras
    )


ROLES = {"flat": "board", "last": "board", "ko": "point", "played": "move", "visits": "policy"}


@pytest.mark.parametrize(
    ("name", "shape", "moves", "flips"),
    [
        ("mirror", (6, 7), 7, [np.fliplr]),
        ("mirror", (3, 4), 13, [np.fliplr]),
        ("mirror", (5, 5), 25, [np.fliplr]),
        ("half-turn", (5, 5), 26, [np.flip]),
        ("half-turn", (6, 7), 7, [np.flip]),
        ("dihedral", (8, 8), 64, [np.fliplr, np.flipud, np.flip, np.transpose, np.rot90]),
    ],
)
def test_everything_turns_with_the_stone(name, shape, moves, flips):
    records = one_stone(*shape, moves, Encoding("game", symmetries=name, columns=ROLES))
    [batch], stored = Loader(records, 64, columns=list(ROLES)), records.to_numpy()["planes"][:, 0]
    stones = batch.planes.reshape(64, -1).argmax(axis=1)
    assert len(set(batch.symmetry)) == (8 if name == "dihedral" else 2)
    for column in ("flat", "last"):
        np.testing.assert_array_equal(batch.extras[column].ravel(), batch.planes.ravel())
    assert batch.extras["ko"].tolist() == stones.tolist()
    for found in (batch.policy.argmax(1), batch.extras["visits"].argmax(1), batch.extras["played"]):
        assert found.tolist() == (stones % moves).tolist()
    numbers = {np.fliplr: 7, np.flipud: 5, np.flip: 2, np.transpose: 4, np.rot90: 1}
    for flip in flips:
        [batch] = Loader(records, 64, shuffle=False, symmetries=[numbers[flip]])
        np.testing.assert_array_equal(batch.planes[:, 0], list(map(flip, stored)))


def test_a_table_by_hand():
    table = {"points": [1, 2, 0], "moves": [1, 0], "planes": [1, 0]}
    encoding = Encoding("game", symmetries=[([0, 1, 2], [0, 1]), table], columns={"ko": "point"})
    planes = [[[[1, 2, 3]], [[4, 5, 6]]]] * 3
    records = Records.from_arrays(
        planes, [[0.25, 0.75]] * 3, [1] * 3, encoding=encoding, ko=[0, None, -1]
    )
    [batch] = Loader(records, 3, shuffle=False, symmetries=[1], columns=["ko"])
    assert batch.planes[0].tolist() == [[[5, 6, 4]], [[2, 3, 1]]]
    assert (batch.policy[0].tolist(), batch.extras["ko"].tolist()) == ([0.75, 0.25], [2, None, -1])
    assert Loader(records, 3).state_dict()["order"]["symmetries"] == [0, 1]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_the_frozen_turns(path):
    records, expected = read_records(path), interop.read_tensors(path.with_suffix(".safetensors"))
    names = records.layout.extra_names
    numbers = Loader(records, 1).state_dict()["order"]["symmetries"]
    assert set(numbers) == {int(key.partition(".")[0]) for key in expected}
    for number in numbers:
        [batch] = Loader(records, 9, shuffle=False, symmetries=[number], columns=names)
        for name, values in {
            "planes": batch.planes,
            "policy": batch.policy,
            **batch.extras,
        }.items():
            np.testing.assert_array_equal(values, expected[f"{number}.{name}"], strict=True)
        [last] = Loader(records, 9, False, [number], layout="nhwc", policy="argmax")
        np.testing.assert_array_equal(last.planes, batch.planes.transpose(0, 2, 3, 1))
        assert batch.policy[range(5), last.policy].tolist() == batch.policy.max(axis=1).tolist()


def test_the_frozen_roles():
    for case in RULES["roles"]:
        sizes = tuple(case["shape"]), case["moves"]
        encoding, column = Encoding.from_json(case["encoding"]), Column.from_json(case["column"])
        assert role_of(column, encoding.completed(*sizes), geometry_of(*sizes)) == case["role"]


@pytest.mark.parametrize("name", ["flat", "last", "played"])
def test_a_column_with_no_role_is_refused_until_it_has_one(name):
    records = one_stone(8, 8, 65, Encoding("othello", symmetries="dihedral"))
    with pytest.raises(InteropError, match=f"'{name}' .* could be a board or a move.*columns="):
        Loader(records, 64, columns=[name])
    assert len(Loader(records, 64)) == len(Loader(records, 64, symmetries=False, columns=[name]))
    [given] = Loader(records, 64, columns={name: ROLES[name]})
    [stated] = Loader(records.with_encoding(Encoding("othello", columns=ROLES)), 64, columns=name)
    np.testing.assert_array_equal(given.extras[name], stated.extras[name])
    assert (given.extras[name] != records.to_numpy()[name][given.index]).any()


def test_the_built_in_encodings_bring_their_roles():
    played = np.arange(26)
    arrays = np.zeros((26, 17, 5, 5)), np.eye(26), np.ones(26)
    records = Records.from_arrays(*arrays, encoding="minigo-agz", c=played, n=played)
    [batch] = Loader(records, 26, columns=["c", "n"])
    assert (
        batch.extras["c"].tolist() == batch.policy.argmax(axis=1).tolist() != batch.index.tolist()
    )
    assert batch.extras["n"].tolist() == batch.index.tolist()

    released = read_records(FIXTURES / "exports-version-1/katago-gotch")
    for records in (released, read_records(FIXTURES / "katago-zero-policy-weight.npz")):
        [batch] = Loader(records, 999, symmetries=["flip"], columns=records.layout.extra_names)
        stored = records[batch.index].to_numpy()
        np.testing.assert_array_equal(batch.extras["global_input"], stored["global_input"])
    np.testing.assert_array_equal(batch.extras["ownership"], stored["ownership"].swapaxes(1, 2))
    replies = stored["reply_policy"][:, :-1].reshape(-1, 9, 9).swapaxes(1, 2)
    np.testing.assert_array_equal(batch.extras["reply_policy"][:, :-1].reshape(-1, 9, 9), replies)


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"symmetries": "dihedral"}, "an N x N board"),
        ({"symmetries": "mirror"}, "a move for each point or each column"),
        ({"symmetries": "tables"}, "expected one of"),
        ({"symmetries": [(range(12), [0, 1, 1])]}, "moves that hold each number from 0 to 2 once"),
        ({"symmetries": [(range(12), [1, 0, 2])] * 256}, "over the limit of 255"),
        ({"symmetries": [{"points": range(12)}]}, "the lists of integers"),
        ({"columns": {"flat": "Board"}}, "role of flat is 'Board'"),
        ({"columns": {"flat": "move"}}, "needs integers"),
        ({"columns": {"visits": "board"}}, "starts or ends with 3,4 or 12"),
        ({"columns": {"policy": "fixed"}}, "only extra columns"),
    ],
)
def test_what_does_not_suit_the_records_is_not_written(facts, message):
    with pytest.raises(InteropError, match=message):
        one_stone(3, 4, 3, Encoding("game", **facts))


def test_choosing_among_the_symmetries():
    records = one_stone(6, 7, 7, Encoding("game", symmetries="mirror"))
    with pytest.raises(InteropError, match="choose among identity, fliprot270"):
        Loader(records, 1, symmetries=["rot180"])
    [stated], [asked] = (
        Loader(records, 64),
        Loader(records.with_encoding("raw"), 64, True, "mirror"),
    )
    np.testing.assert_array_equal(stated.planes, asked.planes)


@pytest.mark.parametrize("format", ["arrow", "parquet", "npz", *EXPORTS])
def test_they_travel_under_a_version_that_older_readers_refuse(tmp_path, format):
    records = read_records(VECTORS / "symmetries/tables.arrow")
    path = saved(records, tmp_path / f"a.{format}", format)
    assert read_records(path).encoding == records.encoding
    if format in EXPORTS:
        assert json.loads(path.with_name(f"{path.name}.manifest.json").read_bytes())["version"] == 2
    elif format == "arrow":
        assert read_table(path).schema.metadata[b"interop.version"] == b"2"
        assert records.with_encoding("raw").schema.metadata[b"interop.version"] == b"1"
