"""`--sample`, `--shuffle` and `--split`."""

import numpy as np
import pytest
from support import FIXTURES, ROOT, arrays, records, saved

from interop import InteropError, Loader, Records, read_records
from interop.records import selection

COUNT = 10_000


@pytest.fixture(scope="module")
def numbered():
    return records(COUNT, n=range(COUNT))


def numbers(dataset):
    data = dataset.to_numpy()
    np.testing.assert_array_equal(data["policy"], arrays(COUNT)["policy"][data["n"]])
    return data["n"].tolist()


def test_a_sample_keeps_its_share_in_order(numbered):
    kept = numbers(numbered.sample(0.2, seed=1))
    assert 1850 < len(kept) < 2150
    assert kept == numbers(Records.concat([numbered[:7], numbered[7:]]).sample(0.2, seed=1))
    assert kept == [
        n for batch in Loader(numbered, 999, shuffle=False, sample=0.2, seed=1) for n in batch.index
    ]
    assert kept != numbers(numbered.sample(0.2, seed=2))


def test_a_shuffle_is_the_same_in_memory_and_on_disk(numbered, monkeypatch):
    order = numbers(numbered.shuffle(seed=4))
    assert sorted(order) == list(range(COUNT))
    assert abs(np.corrcoef(order, range(COUNT))[0, 1]) < 0.05
    monkeypatch.setattr(selection, "_SHUFFLE_BYTES", 50_000)
    assert numbers(numbered.shuffle(seed=4)) == order != numbers(numbered.shuffle(seed=5))
    assert len(numbered[:0].shuffle()) == 0


def test_a_split_refuses_to_guess_the_games(cli, numbered, tmp_path):
    for dataset in (numbered, records(2, game=[1, None])):
        with pytest.raises(InteropError, match=r"cannot be told.*--group COLUMN.*--group none"):
            len(dataset.split([0.5, 0.5])[0])
    shares = [numbers(share) for share in numbered.split([0.7, 0.2, 0.1], group="none")]
    assert sorted(n for share in shares for n in share) == list(range(COUNT))
    np.testing.assert_allclose(list(map(len, shares)), [7000, 2000, 1000], atol=150)
    later = numbers(numbered[77:].split([0.7, 0.2, 0.1], group=None)[2])
    assert later == [n for n in shares[2] if n >= 77]


@pytest.mark.parametrize("name", [int, str, float, lambda n: [n, 1]])
@pytest.mark.parametrize("column", ["game", "match"])
def test_a_game_keeps_its_side_when_the_window_slides(name, column):
    dataset = records(COUNT, n=range(COUNT), **{column: [name(n // 10) for n in range(COUNT)]})

    def held_out(window, seed=0):
        return numbers(window.split([0.9, 0.1], seed, group=column)[1])

    whole = held_out(dataset)
    assert whole == [10 * game + n for game in sorted({n // 10 for n in whole}) for n in range(10)]
    assert 750 < len(whole) < 1250
    assert held_out(dataset[1234:]) == [n for n in whole if n >= 1234]
    assert sorted(held_out(dataset.shuffle())) == whole != held_out(dataset, seed=1)


def test_equal_numbers_are_one_game_whatever_their_type():
    games = (np.arange(-50, 50).astype(dtype) for dtype in ("i1", "i8", "f4"))
    assert len({len(records(100, game=each).split([0.5, 0.5])[0]) for each in games}) == 1


@pytest.fixture(scope="module")
def demo():
    """Its records with their numbers, and the game of each."""
    data = read_records(ROOT / "interop/demo").to_numpy()
    count, planes = len(data["outcome"]), data["planes"]
    games = np.cumsum(~planes[:, :16].any(axis=(1, 2, 3)))
    assert games[-1] == 32
    return Records.from_arrays(**data, n=range(count), encoding="leela"), games


@pytest.mark.parametrize("encoding", ["leela", "minigo-agz"])
def test_games_are_found_by_their_history(demo, encoding):
    dataset, games = demo[0].with_encoding(encoding), demo[1]

    def held_out(window):
        return window.split([0.7, 0.3])[1].to_numpy()["n"].tolist()

    whole = held_out(dataset)
    assert whole == np.flatnonzero(np.isin(games, games[whole])).tolist()
    assert 3 < len(set(games[whole])) < 17
    assert held_out(Records.concat([dataset[1001:2000], dataset[2000:]])) == [
        n for n in whole if n > 1000
    ]
    with_gaps = Records.concat([dataset[: whole[40]], dataset[whole[40] + 1 :]])
    assert held_out(with_gaps) == whole[:40] + whole[41:]
    sample = dataset.sample(0.1)
    assert held_out(sample) == [n for n in sample.to_numpy()["n"].tolist() if n in whole]
    with pytest.raises(InteropError, match="after sampling or shuffling"):
        held_out(dataset.shuffle())


def test_a_game_of_sgf_is_not_known_by_its_place_among_the_files(tmp_path):
    for number, move in enumerate("abcdefghi"):
        (tmp_path / f"{number}.sgf").write_text(f"(;SZ[9];B[a{move}];W[cc])")

    def held_out(paths):
        policy = read_records(paths).split([0.5, 0.5])[1].to_numpy()["policy"]
        return set(policy[::2].argmax(axis=1).tolist())

    files = sorted(tmp_path.iterdir())
    assert held_out(files) == held_out(files[::-1]) == held_out(files[:3]) | held_out(files[3:])
    assert 0 < len(held_out(files)) < 9


@pytest.mark.parametrize(
    "call", [lambda r: r.split([0.5, 0.4]), lambda r: r.split([1.5, -0.5]), lambda r: r.sample(5)]
)
def test_impossible_shares(numbered, call):
    with pytest.raises(InteropError, match="must"):
        call(numbered)


def test_convert_samples_splits_and_shuffles(cli, tmp_path):
    dataset = records(COUNT, n=range(COUNT), game=np.arange(COUNT) // 100)
    flags = [
        "--sample",
        0.5,
        "--split",
        "0.9,0.1",
        "--shuffle",
        "--seed",
        3,
        "--drop",
        "game",
        "--json",
    ]
    source = saved(dataset, tmp_path / "a.arrow")
    outputs = cli("convert", source, "-o", tmp_path / "b.v2.parquet", *flags).json["outputs"]
    assert [each["output"] for each in outputs] == [f"{tmp_path}/b-{n}.v2.parquet" for n in (0, 1)]
    for output, share in zip(outputs, dataset.sample(0.5, 3).split([0.9, 0.1], 3), strict=True):
        assert numbers(read_records(output["output"])) == numbers(share.shuffle(3))

    (tmp_path / "b-0.v2.parquet").unlink()
    assert (
        "b-1.v2.parquet: it already exists"
        in cli("convert", source, "-o", tmp_path / "b.v2.parquet", *flags).err
    )
    assert not (tmp_path / "b-0.v2.parquet").exists()
    assert "such as 0.9,0.1" in cli("convert", source, "-o", tmp_path / "c", "--split", "90/10").err


def test_convert_between_programs(cli, tmp_path):
    chunk, tfrecord = FIXTURES / "leelaz-corners.gz", tmp_path / "a.tfrecord.zz"
    assert (
        cli("convert", chunk, "-o", tfrecord, "--encoding", "minigo-agz", "--layout", "nchw").status
        == 0
    )
    assert cli("check", tfrecord, "--layout", "nchw").status == 0
    assert cli("diff", chunk, tfrecord).status == 1
    assert cli("diff", chunk, tfrecord, "--encoding", "leela").status == 0
    assert (
        "no option for writing arrow"
        in cli("convert", chunk, "-o", tmp_path / "b", "--layout", "nchw").err
    )
