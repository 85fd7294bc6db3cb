"""Records as sequences and back, and as Syft tensors."""

import numpy as np
import pyarrow as pa
import pytest
import support
from support import ROOT, VECTORS, assert_holds

import interop
from interop import InteropError, Records, Sequences, read_records

GAMES = b"""(;SZ[9]RE[B+1];B[aa];W[bb];B[cc];W[];B[])(;SZ[9]RE[W+1];B[ee])
(;SZ[9]RE[W+1];B[ee];W[dd];B[];W[ab];B[ba])(;SZ[9]RE[B+1];B[ee];W[dd])"""


def lengths(records):
    return Sequences.from_records(records).lengths["features_0"].tolist()


@pytest.mark.parametrize("encoding", ["leela", "minigo-agz", "minigo-mlperf07"])
def test_games_are_found_from_the_history(tmp_path, encoding):
    (tmp_path / "games.sgf").write_bytes(GAMES)
    records = read_records(tmp_path / "games.sgf", encoding=encoding)
    assert lengths(records) == lengths(records.drop(*records.layout.names[3:])) == [5, 1, 5, 2]


def test_chunks_of_the_demo():
    records = read_records(ROOT / "interop/demo/generated.0.gz")
    planes = records.to_numpy()["planes"]
    starts = np.flatnonzero(~planes[:, :16].any(axis=(1, 2, 3)) & planes[:, 16, 0, 0].astype(bool))
    assert lengths(records) == np.diff([*starts, len(planes)]).tolist()
    assert Sequences.from_records(records).to_records().digest() == records.digest()


def test_sample_chunks(samples):
    assert lengths(read_records(samples / "leela/supervised-two-games.gz")) == [365, 224]
    assert lengths(read_records(samples / "leela/selfplay-100-visits.gz")) == [110]


def test_games_across_batches():
    game = [1] * 7 + [2, 3, 3, None, None, 1, 1, 1]
    whole = support.records(15, game=game, ply=[*range(7), 0, 0, 1, 0, 1, 5, 0, 1])
    for rows in (1, 2, 4, 15):
        pieces = Records.concat([whole[at : at + rows] for at in range(0, 15, rows)])
        assert lengths(pieces) == [7, 1, 2, 2, 1, 2]
    assert lengths(whole[:0]) == []


def test_the_tensors_of_a_game():
    data = support.arrays(5)
    games = Sequences.from_records(Records.from_arrays(**data, game=[0, 0, 1, 1, 1])).to_numpy()
    assert (games["features"][0][1, :, 2] == data["planes"][4].ravel()).all()
    assert (games["labels"][0][0, :, 1] == data["policy"][1]).all()
    assert games["labels"][1][:, 0].tolist() == [[1, -1, 0], [0, 0, 0.25]]
    assert games["labels_masks"][1].tolist() == [[1, 1, 0], [1, 0, 1]]


@pytest.mark.parametrize(("name", "format"), [("x.arrow", None), ("x", "dl4j"), ("x", "gotch")])
def test_games_come_back_with_every_column(tmp_path, name, format):
    table = pa.table(read_records(VECTORS / "extras.arrow"))
    if "game" not in table.column_names:
        table = table.append_column("game", pa.array(np.arange(table.num_rows) // 2))
    records = Records.from_arrow(table)
    interop.write_sequences(Sequences.from_records(records), tmp_path / name, format)
    back = interop.read_sequences(tmp_path / name).to_records()
    assert (back.digest(), back.layout) == (records.digest(), records.layout)


def test_what_is_no_game():
    with pytest.raises(InteropError, match="neither a game column nor planes"):
        Sequences.from_records(support.records())
    with pytest.raises(InteropError, match="not made from records"):
        Sequences.from_ragged([np.ones((2, 3))]).to_records()


def test_an_id_at_every_step_is_no_name_of_a_sequence(tmp_path):
    games = Sequences.from_records(support.records(3, game=[0, 0, 1], id=[4, 5, 6])).drop("game")
    with pytest.raises(InteropError, match="no room for the column 'id'"):
        interop.write_sequences(games, tmp_path / "x.npz")


def test_syft_export(tmp_path):
    records = read_records(VECTORS / "extras.arrow")
    interop.write_records(records, tmp_path / "all", "syft", batch_size=2)
    assert read_records(tmp_path / "all").digest() == records.digest()

    data = support.arrays(5)
    interop.write_records(Records.from_arrays(**data), tmp_path / "x", "syft")
    planes = interop.read_tensors(tmp_path / "x/batch-000000.planes.tensor")[""]
    assert (planes.dtype, planes.tolist()) == (np.float32, data["planes"].tolist())
    (tmp_path / "x.manifest.json").unlink()
    assert_holds(read_records(tmp_path / "x", "syft"), data)
