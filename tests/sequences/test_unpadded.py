"""Sequences are compared, checked and described without their padding."""

import numpy as np
import pyarrow as pa
import pytest

from interop import Sequences, write_sequences
from interop.sequences import compare, digest
from interop.sequences.layout import listed
from interop.tensors import compare as tensors
from interop.tensors.digest import describe
from interop.testing import assert_equal
from tests.fuzzing.caps import capped


def lopsided(count=5000, longest=100_000, changed=None, moved=0):
    """`count` short sequences and a long one, from which `moved` steps go to the one before."""
    lengths = np.array([*[10] * (count - 1), 10 + moved, longest - moved])
    values = np.arange(lengths.sum() * 4, dtype="f4").reshape(-1, 4)
    if changed:
        values[changed] = -1
    layout = Sequences.from_ragged([values[:1]]).layout
    column = layout.named["features_0"].column(values, None)
    return Sequences.from_arrow(pa.table([listed(column, lengths)], schema=layout.schema))


@pytest.fixture
def path(tmp_path):
    write_sequences(lopsided(50_000), tmp_path / "a.arrow")
    return tmp_path / "a.arrow"


def test_one_long_sequence_among_many_costs_only_its_values(cli, path):
    with capped():
        assert cli("diff", path, path) == (0, "equal: 2 tensors\n", "")
        assert cli("check", path).status == 0
        facts = cli("info", path, "--json").json
        assert (facts["digest"], facts["tensors"][0]["shape"]) == (None, [50_001, 4, 100_000])
        assert_equal(path, lopsided(50_000))


def test_their_differences_are_located_in_the_padded_tensors(cli, path, tmp_path):
    write_sequences(lopsided(50_000, changed=(-1, 2)), tmp_path / "b.arrow")
    write_sequences(lopsided(50_000, moved=3), tmp_path / "c.arrow")
    np.savez(tmp_path / "d.npz", weight=np.ones(3))
    with capped():
        found = cli("diff", path, tmp_path / "b.arrow").out
        assert "1 of 20,000,400,000 values differ, first at [50000, 2, 99999]" in found
        assert (
            "shape [50001,4,100000] against [50001,4,99997]"
            in cli("diff", path, tmp_path / "c.arrow").out
        )
        assert cli("diff", path, tmp_path / "d.npz").status == 1


def test_padding_them_is_refused_before_it_is_allocated(cli, tmp_path):
    write_sequences(lopsided(), path := tmp_path / "a.arrow")
    with capped():
        assert "left out, since it hashes the padding" in cli("info", path).out
        assert "the limit is 1 GiB" in cli("convert", path, "-o", tmp_path / "a.npz").err
        batches = ("--to", "dl4j", "--batch-size", 6000)
        assert "lower --batch-size" in cli("convert", path, "-o", tmp_path / "b", *batches).err


def drawn(random):
    """Few values and lengths, so that two often have one shape and much in common."""
    lengths = random.integers(0, 4, (2, 3))
    dtype = random.choice(["f4", "f4", "f8"])
    features, labels = (
        [random.choice([0, 0, 0, -0.0, 1, 0.1], (n, 2)).astype(dtype) for n in each]
        for each in lengths
    )
    masks = [random.choice([1, 1, 1, 0], n).astype("f4") for n in lengths[1]]
    alignment = random.choice(["start", "end"])
    return Sequences.from_ragged(
        features, labels, None, masks if random.random() < 0.5 else None, alignment=alignment
    )


@pytest.mark.parametrize("small", [0, 1 << 20])
def test_the_report_is_that_for_the_padded_tensors(monkeypatch, small):
    monkeypatch.setattr(compare, "_SMALL", small)
    random = np.random.default_rng(0)
    for trial in range(150):
        a, b, atol = drawn(random), drawn(random), trial % 2 / 2
        left, right = a.to_tensors(), b.to_tensors()
        wanted = tensors.compare(
            compare.without_implied_masks(left, right),
            compare.without_implied_masks(right, left),
            atol,
        )
        for other in (b.unpadded(), right):
            found = compare.compare(a.unpadded(), other, atol)
            assert [(x.name, x.a, x.b, x.values) for x in found] == [
                (x.name, x.a, x.b, x.values) for x in wanted
            ]
            assert not small or found == wanted


@pytest.mark.parametrize("alignment", ["start", "end"])
def test_the_digest_is_that_of_the_padded_tensors(monkeypatch, alignment):
    monkeypatch.setattr(digest, "_PIECE_BYTES", 16_000)
    random = np.random.default_rng(1)
    features, labels = (
        [random.normal(size=(n, size)) for n in lengths]
        for size, lengths in ((3, [4, 1500, 0, 900, 7]), (1, [1, 2, 5, 900, 1]))
    )
    sequences = Sequences.from_ragged(features, labels, alignment=alignment)
    assert digest.describe(sequences) == describe(sequences.to_tensors())


@pytest.mark.parametrize(
    ("labels", "masks", "wanted"),
    [
        ([[[1.0], [np.nan]]], None, [[1, 0]]),
        ([[[1.0, np.nan], [2, 3]]], [[0.5, 0]], [[[0.5, 0], [0, 0]]]),
        ([[[np.nan, np.nan], [2, 3]]], [[[1, 1], [0, 1]]], [[[0, 0], [0, 1]]]),
        ([np.nan], None, [[0]]),
    ],
)
def test_a_label_of_nan_is_masked(labels, masks, wanted):
    found = Sequences.from_ragged([np.ones((2, 1))], labels, None, masks).to_tensors()
    assert found["labels_masks_0"].tolist() == wanted and np.isfinite(found["labels_0"]).all()


def test_check_warns_of_nan_that_a_file_holds(cli, tmp_path):
    sequences = Sequences.from_padded(np.ones((1, 1, 2)), np.array([[[1, np.nan]]]))
    write_sequences(sequences, tmp_path / "a.arrow")
    result = cli("check", tmp_path / "a.arrow", "--strict")
    assert result.status == 1 and "warning: labels_0 has 1 value of NaN" in result.out
