"""Following a replay buffer, and the window in bytes."""

import json
from itertools import islice

import numpy as np
import pytest
from buffer_support import appending, game
from support import VECTORS

from interop import InteropError, Loader, Records, read_records, tidy_buffer


@pytest.fixture
def writer(tmp_path):
    with appending(tmp_path) as writer:
        for first in range(0, 30, 3):
            writer.write(**game(first))
        yield writer


def following(source, records=20, **options):
    return Loader(source, 4, follow=records, columns=["id"], **options)


def seen(batches):
    return [
        (int(id), int(s)) for b in batches for id, s in zip(b.extras["id"], b.symmetry, strict=True)
    ]


def ids_in(batches):
    return sorted(id for id, _ in seen(batches))


def test_each_epoch_takes_up_the_newest(tmp_path, writer):
    loader = following(read_records(tmp_path), 32)
    fixed = Loader(read_records(tmp_path).newest(32), 4, columns=["id"])
    assert (len(loader), seen(loader)) == (8, seen(fixed))
    writer.write(**game(30, 9, top=9))
    first = next(loop := iter(loader))
    writer.write(**game(39, 32))
    tidy_buffer(tmp_path, keep=1)
    assert ids_in([first, *loop]) == list(range(7, 39))
    [batch] = islice(following(tmp_path, 32, shuffle=False, symmetries=False), 1)
    np.testing.assert_array_equal(batch.planes, game(39, 32)["planes"][:4])
    assert ids_in(loader) == list(range(39, 71))


def test_planes_that_grow_wider_between_epochs(tmp_path, writer):
    loader = following(tmp_path, 3, shuffle=False, symmetries=False)
    writer.write(**game(30) | {"planes": np.full((3, 2, 6, 7), 0.5)})
    assert [np.unique(batch.planes).tolist() for batch in loader] == [[0.5]]


@pytest.mark.parametrize("repeats", [1, None])
def test_a_state_resumes_after_growth_and_merging(tmp_path, writer, repeats):
    loop = iter(loader := following(tmp_path, repeats=repeats))
    list(islice(loop, 2 if repeats else 7))
    state = json.loads(json.dumps(loader.state_dict()))
    writer.write(**game(30))
    tidy_buffer(tmp_path, keep=25)
    (resumed := following(tmp_path, repeats=repeats)).load_state_dict(state)
    assert resumed.state_dict() == state
    rest = seen(islice(loop, 8))
    assert (seen(islice(resumed, 8)), len(rest)) == (rest, 12 if repeats else 32)
    assert max(rest[:12])[0] < 30


def test_a_state_whose_records_were_retired_goes_on_with_the_next_epoch(tmp_path, writer):
    next(iter(loader := following(tmp_path, repeats=2)))
    writer.write(**game(30, 20))
    tidy_buffer(tmp_path, keep=25)
    (resumed := following(tmp_path, repeats=2)).load_state_dict(loader.state_dict())
    (later := following(tmp_path)).set_epoch(1)
    assert seen(resumed) == seen(later)


def test_what_cannot_be_followed_or_resumed(tmp_path, writer):
    for other in (following(tmp_path, 21), Loader(tmp_path, 4)):
        for saving, loading in ((other, following(tmp_path)), (following(tmp_path), other)):
            with pytest.raises(InteropError, match="saved with follow"):
                loading.load_state_dict(saving.state_dict())
    with pytest.raises(InteropError, match="give its folder"):
        following(read_records(tmp_path).newest(9))
    with pytest.raises(InteropError, match="expected a local replay buffer"):
        following(tmp_path / "none")


def test_ranks_get_equal_shares_or_none(tmp_path, writer):
    shares = [ids_in(following(tmp_path, rank=rank, world_size=2)) for rank in range(2)]
    assert (len(shares[0]), sorted(shares[0] + shares[1])) == (10, list(range(10, 30)))
    with pytest.raises(InteropError, match="has 30 records, and ranks get equal shares only"):
        list(following(tmp_path, 31, world_size=2))


@pytest.mark.parametrize("device", [None, "cpu"])
def test_pytorch_follows_too(tmp_path, writer, device):
    pytest.importorskip("torch")
    from interop.pytorch import BatchDataset, RecordDataset

    def dataset():
        return BatchDataset(tmp_path, 4, follow=20, columns=["id"], repeats=3, device=device)

    loop = iter(batches := dataset())
    assert seen(islice(loop, 7)) == seen(islice(following(tmp_path, repeats=3), 7))
    writer.write(**game(30, top=9))
    (resumed := dataset()).load_state_dict(batches.state_dict())
    rest = list(resumed)
    assert seen(rest) == seen(loop)
    assert (ids_in(rest[3:]), max(b.planes.max() for b in rest)) == (list(range(13, 33)), 8)
    *_, id = RecordDataset(tmp_path, columns=["game", "id"])[5]
    assert id.item() == 5


def test_the_default_window_is_a_number_of_bytes():
    for case in json.loads((VECTORS / "symmetries.json").read_bytes())["windows"]:
        top = {"bool": 1, "uint8": 2, "float32": 0.5}[case["planes"]]
        records = Records.from_arrays(
            np.full((1, *case["shape"]), top), np.ones((1, case["moves"])), [1]
        )
        assert Loader(records, 1).state_dict()["order"]["window_blocks"] == -(
            -case["window"] // 4096
        )


def test_a_state_of_the_first_release_resumes():
    records = Records.from_arrays(
        np.zeros((70_000, 1, 1, 1)), np.ones((70_000, 1)), np.ones(70_000)
    )
    order = {"records": 70_000, "seed": 0, "shuffle": True, "sample": 1.0, "window_blocks": 16}
    order |= {"world_size": 1, "batch_size": 4, "symmetries": [0]}
    state = {"epoch": 1, "batch": 5, "order": order}
    (loader := Loader(records, 4)).load_state_dict(state)
    assert next(iter(loader)).index.tolist() == [
        36597,
        68389,
        19093,
        3461,
    ]  # As that release gave them.
    with pytest.raises(InteropError, match="window_blocks 16, but this loader has 1,"):
        Loader(records, 4, window=4096).load_state_dict(state)
