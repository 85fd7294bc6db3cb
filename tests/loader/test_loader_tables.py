"""The loader over examples and sequences."""

import hashlib
import json
import pickle
from itertools import islice

import numpy as np
import pytest
from support import VECTORS, records

import interop
from interop import Examples, InteropError, Loader, Sequences
from interop.loader.buckets import Buckets
from interop.loader.order import BLOCK, Order
from interop.loader.shuffle import shuffled
from interop.records.draws import draw

RAGGED = VECTORS / "examples/ragged.arrow"


def indices(batches):
    return [batch.index.tolist() for batch in batches]


def numbered(count):
    """Sorted by class, with lengths from 3 to 39. Every value is its sequence's number."""
    lengths = np.random.default_rng(0).integers(3, 40, count)
    features = [np.full((length, 2), row, "f4") for row, length in enumerate(lengths)]
    return Sequences.from_ragged(features, np.arange(count) * 2 // count), lengths


@pytest.mark.parametrize(
    "settings", [{}, {"sample": 0.5, "rank": 1, "world_size": 2, "threads": 2}]
)
def test_examples_come_in_the_order_of_records(settings):
    x = np.random.default_rng(0).integers(0, 256, (9000, 10, 15), np.uint8)
    data = Examples.from_arrays({"x": x, "tokens": x.astype("i4")}, {"y": x[:, 0, 0]})
    batches = list(Loader(data, 1000, seed=3, window=4096, **settings))
    assert indices(batches) == indices(Loader(records(9000), 1000, seed=3, window=4096, **settings))
    for batch in batches:
        rows = x[batch.index]
        np.testing.assert_array_equal(batch.inputs["x"], rows.astype("f4"), strict=True)
        np.testing.assert_array_equal(batch.inputs["tokens"], rows.astype("i8"), strict=True)
        np.testing.assert_array_equal(batch.targets["y"], rows[:, 0, 0].astype("i8"), strict=True)


def test_every_kind_has_inputs_targets_and_masks(tmp_path):
    batch = next(iter(Loader(VECTORS / "example.arrow", 2)))
    assert batch.inputs["planes"] is batch.planes and batch.masks["outcome"] is batch.outcome_mask
    np.savez(tmp_path / "a.npz", x=np.full((3, 2), 0.5), y=[0, 1, 1])
    [batch] = Loader(tmp_path / "a.npz", 3, dtype="float16")
    np.testing.assert_array_equal(batch.inputs["x"], np.full((3, 2), 0.5, "f2"), strict=True)
    for wrong in ({"symmetries": True}, {"dtype": "uint8"}, {"bucket": 2}, {"layout": "nhwc"}):
        with pytest.raises(InteropError):
            Loader(tmp_path / "a.npz", 3, **wrong)


@pytest.mark.parametrize("case", json.loads((VECTORS / "buckets.json").read_bytes()))
def test_buckets_follow_the_specification_from_any_start(case):
    settings = case["sample"], -(-case["window"] // BLOCK), case["rank"], case["world_size"]
    order, epoch = Order(case["records"], case["seed"], True, *settings), case["epoch"]
    lengths = 3 + 7919 * np.arange(case["records"]) % 37
    buckets = Buckets(lengths, case["bucket"], case["batch_size"], case["drop_last"])

    def share(skip):
        stretches = order.stretches(epoch, order.share(epoch), skip, case["bucket"] and buckets)
        return np.concatenate([each.indices for each in stretches]).astype("<i8")

    assert hashlib.sha256(share(0)).hexdigest() == case["sha256"]
    for skip in (case["count"] // 3, case["count"] * 2 // 3):
        np.testing.assert_array_equal(share(skip), share(0)[skip:])


def test_buckets_waste_little_and_differ_each_epoch():
    sequences, lengths = numbered(1000)
    loader = Loader(sequences, 32)
    first, second = list(loader), list(loader)
    assert sorted(np.concatenate(indices(first))) == list(range(1000))
    assert sum(batch.masks["features_0"].size for batch in first) <= 1.15 * lengths.sum()
    assert not {*map(frozenset, indices(first))} & {*map(frozenset, indices(second))}
    assert all(batch.targets["labels_0"].std() for batch in first if len(batch) == 32)
    for batch in first:
        mask = batch.masks["features_0"]
        np.testing.assert_array_equal(mask.sum(axis=1), lengths[batch.index])
        np.testing.assert_array_equal(batch.inputs["features_0"][:, 1], mask * batch.index[:, None])


def test_sequences_resume_and_are_padded_as_the_specification_says():
    loader, again = Loader(RAGGED, 4), Loader(RAGGED, 4, layout="ntc")
    batches = iter(loader)
    assert len(list(islice(batches, 2))) == 2
    again.load_state_dict(state := json.loads(json.dumps(loader.state_dict())))
    for batch, resumed in zip(batches, pickle.loads(pickle.dumps(again)), strict=True):
        found = batch.inputs | batch.targets
        np.testing.assert_array_equal(resumed.inputs["features_0"].mT, found["features_0"])
        found |= {name.replace("_", "_masks_"): mask for name, mask in batch.masks.items()}
        for name, padded in loader.data[batch.index].to_tensors().items():
            np.testing.assert_array_equal(found[name], padded.astype(found[name].dtype))
    for other in ({"bucket": 0}, {"drop_last": True}):
        with pytest.raises(InteropError, match="its order differs"):
            Loader(RAGGED, 4, **other).load_state_dict(state)


def test_sequences_are_indexed_sampled_and_split():
    sequences, lengths = numbered(200)

    def of(selection):
        return [int(row["features_0"][0, 0]) for row in selection]

    assert sequences[-1]["features_0"].shape == (lengths[-1], 2)
    assert of(sequences[[5, 2]]) == [5, 2] and of(sequences[3:5]) == [3, 4]
    train, test = sequences.split([0.7, 0.3])
    assert sorted(of(train) + of(test)) == sorted(of(sequences.shuffle())) == list(range(200))
    assert 40 < len(test) < 80 and 80 < len(sequences.sample(0.5)) < 120
    assert sum(map(len, Loader(test, 8))) == len(test)


@pytest.mark.parametrize("name", ["several", "ragged"])
def test_torch_gets_the_same_batches(name):
    torch, path = pytest.importorskip("torch"), VECTORS / f"examples/{name}.arrow"
    dataset = interop.pytorch.BatchDataset(path, 4, device="cpu")
    theirs = torch.utils.data.DataLoader(dataset, batch_size=None)
    for ours, batch in zip(Loader(path, 4), theirs, strict=True):
        for group in ("inputs", "targets", "masks"):
            for key, values in getattr(ours, group).items():
                assert torch.equal(getattr(batch, group)[key], torch.from_numpy(values))


def test_draws_that_differ_only_in_their_lowest_bits_are_still_sorted():
    indices = np.arange(3, 12_000_003, 3)  # Of so many, some share their highest 42 bits.
    drawn = draw(5, indices)
    order = shuffled(5, indices)
    assert (np.diff(drawn[order] >> 22) == 0).any()
    assert (drawn[order][1:] > drawn[order][:-1]).all() and not len(shuffled(5, indices[:0]))
