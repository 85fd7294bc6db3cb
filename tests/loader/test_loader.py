import copy
import gc
import hashlib
import json
import pickle
import struct
import tempfile
import threading
from itertools import islice

import numpy as np
import pytest
from support import VECTORS, arrays, go_arrays, records, saved

from interop import SYMMETRIES, Encoding, InteropError, Loader, Records, read_records
from interop.records.draws import draw

# Written out from the table in schemas/order.md; `m` is the last row or column.
TURNS = {
    "identity": lambda r, c, m: (r, c),
    "rot90": lambda r, c, m: (c, m - r),
    "rot180": lambda r, c, m: (m - r, m - c),
    "rot270": lambda r, c, m: (m - c, r),
    "flip": lambda r, c, m: (c, r),
    "fliprot90": lambda r, c, m: (m - r, c),
    "fliprot180": lambda r, c, m: (m - c, m - r),
    "fliprot270": lambda r, c, m: (r, m - c),
}


def turned(boards, symmetry):
    side = boards.shape[-1]
    return boards[..., *TURNS[SYMMETRIES[symmetry]](*np.indices((side, side)), side - 1)]


def turned_policy(policy, symmetry):
    side = int(len(policy) ** 0.5)
    return np.append(turned(policy[:-1].reshape(side, side), symmetry), policy[-1])


def boards(count, side=3, dtype="bool"):
    random = np.random.default_rng(side)
    planes = random.integers(0, 2 if dtype == "bool" else 200, (count, 3, side, side), np.uint8)
    return {
        "planes": planes / np.float32(4) if dtype == "float32" else planes,
        "policy": random.random((count, side * side + 1), np.float32),
        "outcome": np.resize(np.float32([1, -1, np.nan]), count),
    }


@pytest.fixture(scope="module")
def large():
    return Records.from_arrays(**boards(20_000), encoding=Encoding("mine", symmetries="dihedral"))


def pairs(batches):
    return [
        pair
        for batch in batches
        for pair in zip(batch.index.tolist(), batch.symmetry.tolist(), strict=True)
    ]


def contents(batches):
    return [
        (b.planes.tobytes(), b.policy.tobytes(), b.outcome.tobytes(), b.index.tolist())
        for b in batches
    ]


def test_the_generator_is_splitmix64():
    assert draw(0, [0, 1]).tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


@pytest.mark.parametrize("case", json.loads((VECTORS / "order.json").read_bytes()))
def test_order_vectors(large, case):
    options = {
        name: case[name] for name in ("seed", "shuffle", "sample", "window", "rank", "world_size")
    }
    loader = Loader(
        large[: case["records"]],
        300,
        symmetries=[SYMMETRIES[s] for s in case["symmetries"]],
        **options,
    )
    loader.set_epoch(case["epoch"])
    assert len(loader) == -(-case["count"] // 300)
    found = pairs(loader)
    assert list(map(list, found[:10])) == case["first"]
    assert (
        hashlib.sha256(b"".join(struct.pack("<qB", *pair) for pair in found)).hexdigest()
        == case["sha256"]
    )


@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
@pytest.mark.parametrize(
    ("stored", "dtype", "side"),
    [
        *(("bool", "float32", side) for side in (1, 2, 8, 9, 19, 32, 33)),
        *((stored, dtype, 5) for stored in ("bool", "uint8") for dtype in ("float16", "uint8")),
        ("uint8", "float32", 5),
        ("float32", "float32", 5),
        ("float32", "float16", 5),
    ],
)
def test_each_symmetry_turns_planes_and_policy_alike(stored, dtype, side, layout):
    data, seen = boards(90, side, stored), set()
    for batch in Loader(
        Records.from_arrays(**data), 32, symmetries=True, dtype=dtype, layout=layout
    ):
        assert batch.planes.dtype == dtype
        planes = batch.planes if layout == "nchw" else batch.planes.transpose(0, 3, 1, 2)
        for row, (index, symmetry) in enumerate(pairs([batch])):
            np.testing.assert_array_equal(planes[row], turned(data["planes"][index], symmetry))
            np.testing.assert_array_equal(
                batch.policy[row], turned_policy(data["policy"][index], symmetry)
            )
            seen.add(symmetry)
        np.testing.assert_array_equal(
            batch.outcome, np.nan_to_num(data["outcome"][batch.index]), strict=True
        )
        np.testing.assert_array_equal(batch.outcome_mask, batch.index % 3 != 2)
    assert len(seen) == 8


def test_symmetries_are_minigos(samples):
    with np.load(samples / "minigo/symmetries-9x9.npz") as expected:
        names, x, pi = expected["names"].tolist(), expected["x"], expected["pi"]
    dataset = Records.from_arrays(x[:1].transpose(0, 3, 1, 2), pi[:1], [1])
    assert tuple(names) == SYMMETRIES
    for number, name in enumerate(names):
        [batch] = Loader(dataset, 1, symmetries=[name], layout="nhwc")
        np.testing.assert_array_equal(batch.planes[0], x[number])
        np.testing.assert_array_equal(batch.policy[0], pi[number])


def test_symmetries_only_where_the_encoding_allows():
    def used(dataset, **options):
        return len({symmetry for _, symmetry in pairs(Loader(dataset, 16, **options))})

    raw = Records.from_arrays(**go_arrays(99, side=3))
    chess = raw.with_encoding(Encoding("chess", symmetries="none"))
    assert [used(raw.with_encoding("leela")), used(raw), used(chess), used(records())] == [
        8,
        1,
        1,
        1,
    ]
    assert used(raw.with_encoding("leela"), symmetries=False) == 1
    with pytest.raises(InteropError, match="do not hold in the chess encoding"):
        used(chess, symmetries=True)
    with pytest.raises(InteropError, match="need an N x N board"):
        used(records(), symmetries=True)


def test_boards_that_are_not_square_come_as_they_are():
    [batch] = Loader(records(), 99, shuffle=False)
    np.testing.assert_array_equal(batch.planes, arrays()["planes"])
    np.testing.assert_array_equal(batch.policy, arrays()["policy"])


def test_the_best_move_turns_too_and_is_never_an_illegal_one():
    data = boards(90)
    data["policy"][:, 0] = np.nan
    dataset = Records.from_arrays(**data)
    [whole], [best] = (
        Loader(dataset, 90, symmetries=True, policy=form) for form in ("distribution", "argmax")
    )
    np.testing.assert_array_equal(best.policy, np.nanargmax(whole.policy, axis=1), strict=True)


def test_extra_columns():
    data = boards(9000)
    ply = np.ma.array(np.arange(9000), mask=np.arange(9000) % 2)
    extras = {
        "ply": ply,
        "game": list(map(str, range(9000))),
        "reply": data["policy"],
        "owner": data["planes"][:, 1],
    }
    dataset = Records.from_arrays(**data, **extras, unused=ply)
    for batch in Loader(dataset, 1000, symmetries=True, columns=list(extras), window=1):
        assert list(batch.extras) == list(extras)
        assert batch.extras["ply"].tolist() == ply[batch.index].tolist()
        assert batch.extras["game"].tolist() == list(map(str, batch.index))
        np.testing.assert_array_equal(batch.extras["reply"], batch.policy)
        np.testing.assert_array_equal(batch.extras["owner"], batch.planes[:, 1])


def test_an_epoch_holds_every_record_once_and_the_next_is_new(large):
    loader = Loader(large, 300, window=8192)
    first, second = ([index for index, _ in pairs(loader)] for _ in range(2))
    assert sorted(first) == sorted(second) == list(range(20_000))
    assert first != second
    assert [
        index for index, _ in pairs(Loader(large, 300, window=8192, repeats=2))
    ] == first + second
    assert [index for index, _ in pairs(Loader(large, 300, window=8192, seed=1))] != first


def epoch_of(dataset, epoch, **options):
    loader = Loader(dataset, 8, **options)
    loader.set_epoch(epoch)
    return pairs(loader)


@pytest.mark.parametrize("taken", [0, 1, 6, 7, 8])
@pytest.mark.parametrize("repeats", [1, 3])
def test_a_loop_that_took_anything_is_not_repeated(taken, repeats):
    dataset, threads = records(50), threading.active_count()
    loader = Loader(dataset, 8, threads=2, repeats=repeats)
    list(islice(loader, taken))
    assert threading.active_count() == threads
    expected = epoch_of(dataset, repeats if taken else 0, repeats=repeats)
    assert pairs(pickle.loads(pickle.dumps(loader))) == pairs(loader) == expected


def test_a_loop_that_stops_at_its_length_gives_whole_new_epochs():
    dataset = records(200)
    loader = Loader(dataset, 8, sample=0.3)
    for epoch in range(6):
        batches = [(b, len(loader)) for _, b in zip(range(len(loader)), loader, strict=False)]
        assert pairs(batch for batch, _ in batches) == epoch_of(dataset, epoch, sample=0.3)
        assert {length for _, length in batches} == {len(batches)}


def test_an_endless_loop_is_not_repeated():
    loader = Loader(records(50), 50, repeats=None)
    assert len({tuple(b.index) for _ in range(3) for b in islice(loader, 4)}) == 12


def test_an_older_loop_does_not_undo_what_came_after_it():
    dataset = records(50)
    loader = Loader(dataset, 8)
    both = list(zip(loader, loader, strict=True))
    assert [pairs(each) for each in zip(*both, strict=True)] == [
        epoch_of(dataset, epoch) for epoch in (0, 1)
    ]
    for _ in loader:
        loader.set_epoch(9)
    assert pairs(loader) == epoch_of(dataset, 9)


def test_a_state_of_the_first_release_resumes():
    dataset = records(50)
    loader = Loader(dataset, 8, repeats=2)
    order = {"records": 50, "seed": 0, "shuffle": True, "sample": 1.0, "window_blocks": 16}
    order |= {"world_size": 1, "batch_size": 8, "symmetries": [0]}
    loader.load_state_dict({"epoch": 3, "batch": 2, "order": order})
    loader.set_epoch(3)
    assert pairs(loader) == epoch_of(dataset, 3)[16:]
    with pytest.raises(InteropError, match="batch must be a whole number from 0, found -1"):
        loader.load_state_dict({"epoch": 3, "batch": -1, "order": order})


@pytest.mark.parametrize(("repeats", "sample"), [(4, 1), (4, 0.7), (None, 0.7)])
def test_a_count_of_batches_runs_on_through_the_epochs(repeats, sample):
    loader = Loader(records(50), 8, repeats=repeats, sample=sample)
    start, whole = loader.state_dict(), contents(islice(loader, 28))
    for count in range(len(whole) + 1):
        loader.load_state_dict(start | {"batch": count})
        assert contents(islice(loader, 28 - count)) == whole[count:]


def test_sampling_keeps_about_its_share_afresh_each_epoch(large):
    loader = Loader(large, 300, sample=0.1)
    first, second = ({index for index, _ in pairs(loader)} for _ in range(2))
    assert 1850 < len(first) < 2150
    assert 140 < len(first & second) < 260


def test_drop_last_and_endless_repeats():
    assert list(map(len, Loader(records(50), 8, drop_last=True))) == [8] * 6
    assert list(map(len, islice(Loader(records(10), 8, repeats=None), 5))) == [8, 2, 8, 2, 8]
    assert list(Loader(records(0), 8)) == []
    with pytest.raises(InteropError, match="never end"):
        next(iter(Loader(records(5), 8, repeats=None, drop_last=True)))
    with pytest.raises(InteropError, match="never end"):
        next(iter(Loader(records(99), 90, repeats=None, drop_last=True, sample=0.1)))


def test_files_and_threads_do_not_change_the_batches(tmp_path):
    dataset = Records.from_arrays(
        **{k: np.tile(v.T, 150).T for k, v in go_arrays(99, side=3).items()}, encoding="leela"
    )
    expected = contents(Loader(dataset, 700, window=8192))
    for threads, name, format, options in [
        (1, "shards", "arrow", {"shard_size": 3000, "compression": "none"}),
        (2, "a.arrow", "arrow", {}),
        (3, "chunks", "leela", {}),
        (4, "a.parquet", "parquet", {}),
    ]:
        source = read_records(saved(dataset, tmp_path / name, format, **options))
        loader = Loader(source, 700, window=8192, threads=threads)
        assert contents(pickle.loads(pickle.dumps(loader))) == contents(loader) == expected


def test_the_temporary_copy_goes_with_the_loader(tmp_path, monkeypatch):
    chunk = saved(Records.from_arrays(**go_arrays()), tmp_path / "a.gz")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    loader = Loader(read_records(chunk), 4)
    assert len(pairs(loader)) == 6
    assert len(list(tmp_path.iterdir())) == 2
    stored, other, expected = pickle.dumps(loader), copy.deepcopy(loader), pairs(loader)
    del loader
    gc.collect()
    assert len(list(tmp_path.iterdir())) == 2
    assert pairs(other) == expected
    del other
    gc.collect()
    assert list(tmp_path.iterdir()) == [chunk]
    assert pairs(pickle.loads(stored)) == expected
    gc.collect()
    assert list(tmp_path.iterdir()) == [chunk]


@pytest.mark.parametrize("sample", [1, 0.4])
def test_ranks_get_disjoint_and_equal_shares(large, sample):
    whole = pairs(Loader(large, 300, sample=sample, window=8192))
    shares = [
        pairs(Loader(large, 300, sample=sample, window=8192, rank=r, world_size=3))
        for r in range(3)
    ]
    assert list(map(len, shares)) == [len(whole) // 3] * 3
    assert [pair for share in shares for pair in share] == whole[: len(whole) // 3 * 3]


@pytest.mark.parametrize("stop", [1, 5, 6, 9, 12])
def test_a_saved_state_resumes_where_it_stopped(large, stop):
    options = {"sample": 0.6, "window": 4096, "repeats": 2, "rank": 1, "world_size": 2, "seed": 5}
    whole = contents(Loader(large, 1100, **options))
    assert len(whole) == 12
    loader = Loader(large, 1100, threads=3, **options)
    list(islice(loader, stop))
    resumed = Loader(large, 1100, **options)
    resumed.load_state_dict(json.loads(json.dumps(loader.state_dict())))
    assert contents(resumed) == whole[stop:]
    with pytest.raises(InteropError, match="saved with batch_size 1100, but this loader has 9"):
        Loader(large, 9, **options).load_state_dict(loader.state_dict())


def test_memory_is_reused_only_when_nothing_refers_to_it(large):
    views = [(batch.planes[1:].T, batch.planes[1:].T.copy()) for batch in Loader(large, 500)]
    assert all((view == copy).all() for view, copy in views)
    assert len({batch.planes.base.ctypes.data for batch in Loader(large, 500)}) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch_size": 0}, "batch_size must be at least 1"),
        ({"sample": 0}, "above 0 and at most 1"),
        ({"rank": 2, "world_size": 2}, "rank must be from 0 to 1"),
        ({"dtype": "uint8"}, "uint8 cannot hold"),
        ({"dtype": "int64"}, "float32, float16, uint8"),
        ({"layout": "hwc"}, "nchw, nhwc"),
        ({"columns": ["ply"]}, "unknown extra column 'ply'"),
        ({"symmetries": ["rot45"]}, "rot90"),
    ],
)
def test_mistakes_are_explained(options, message):
    with pytest.raises(InteropError, match=message):
        Loader(records(dtype="float32"), **{"batch_size": 4} | options)
