"""`--sample`, `--shuffle` and `--split`."""

import numpy as np
import pytest
from support import FIXTURES, arrays, records, saved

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


def test_a_split_without_games(numbered):
    shares = [numbers(share) for share in numbered.split([0.7, 0.2, 0.1])]
    assert sorted(n for share in shares for n in share) == list(range(COUNT))
    np.testing.assert_allclose(list(map(len, shares)), [7000, 2000, 1000], atol=150)


@pytest.mark.parametrize("name", [int, str])
def test_a_split_keeps_games_whole(name):
    dataset = records(COUNT, game=[name(n % 10) for n in range(COUNT)])
    held_out = set()
    for seed in range(4):
        train, test = (
            share.to_numpy()["game"].tolist() for share in dataset.split([0.9, 0.1], seed)
        )
        assert (len(train), len(test), len(set(test))) == (9000, 1000, 1)
        held_out.add(test[0])
    assert len(held_out) > 1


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
