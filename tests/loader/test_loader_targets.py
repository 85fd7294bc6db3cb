"""What the loader and the PyTorch datasets hand to a loss."""

import numpy as np
import pyarrow as pa
import pytest
from support import VECTORS, go_arrays, records, write_table

from interop import InteropError, Loader, Records, read_records, read_tensors

TRAINING = VECTORS / "training"
SOURCES = [
    *(f"{name}.arrow" for name in ("lc0", "weighted", "nan")),
    *(f"exports/{name}-dl4j" for name in ("lc0", "weighted")),
]


def expected_of(source):
    name = source.removeprefix("exports/").removesuffix(".arrow").removesuffix("-dl4j")
    return dict(read_tensors(TRAINING / f"{name}.safetensors"))


@pytest.fixture(params=["Loader", "BatchDataset", "on a device"])
def batches(request):
    if request.param == "Loader":
        return Loader
    pytest.importorskip("torch")
    from interop.pytorch import BatchDataset

    device = "cpu" if request.param == "on a device" else None
    return lambda *arguments, **options: BatchDataset(*arguments, device=device, **options)


@pytest.mark.parametrize("source", SOURCES)
def test_batches_hold_the_training_values(batches, source):
    expected = expected_of(source)
    for batch in batches(read_records(TRAINING / source), 3, symmetries=False):
        assert list(batch.extras) == (["legal"] if "lc0" in source else [])
        for name, values in expected.items():
            found, wanted = (vars(batch) | batch.extras)[name], values[np.asarray(batch.index)]
            np.testing.assert_array_equal(np.asarray(found), wanted, name, strict=True)
            assert np.asarray(found).tobytes() == wanted.tobytes()


@pytest.mark.parametrize("source", SOURCES)
def test_a_best_move_that_is_no_label_is_the_class_that_losses_ignore(batches, source):
    expected = expected_of(source)
    scores = np.where(expected.get("legal", True), expected["policy"], -1)
    moves = np.where(expected["policy_mask"], scores.argmax(axis=1), -100)
    [batch] = batches(read_records(TRAINING / source), 999, symmetries=False, policy="argmax")
    assert batch.policy.tolist() == moves[np.asarray(batch.index)].tolist()


@pytest.mark.parametrize("source", SOURCES[:3])
def test_map_style_items_hold_the_training_values(source):
    torch = pytest.importorskip("torch")
    from interop.pytorch import RecordDataset

    expected, has_marks = expected_of(source), "lc0" in source
    dataset = RecordDataset(TRAINING / source, mask=True, policy_mask=True, legal=has_marks)
    [(_, *found)] = torch.utils.data.DataLoader(dataset, 999)
    names = ["policy", "outcome", "outcome_mask", "policy_mask", *["legal"] * has_marks]
    for name, tensor in zip(names, found, strict=True):
        np.testing.assert_array_equal(tensor, expected[name], name)
    unknown = [outcome.isnan().item() for _, _, outcome in RecordDataset(TRAINING / source)]
    assert unknown == (expected["outcome_mask"] == 0).tolist()
    if not has_marks:
        with pytest.raises(InteropError, match="only the lc0 encoding"):
            RecordDataset(TRAINING / source, legal=True)


def test_legal_moves_may_be_asked_for_and_may_be_the_records_own():
    marked, legal = read_records(TRAINING / "lc0.arrow"), expected_of("lc0")["legal"]
    [batch] = Loader(marked, 999, shuffle=False, columns=["legal"])
    np.testing.assert_array_equal(batch.extras["legal"], legal)
    data = marked.to_numpy() | {"policy": np.zeros(legal.shape), "legal": ~legal}
    own = Records.from_arrays(**data, encoding=marked.encoding)
    [batch] = Loader(own, 999, shuffle=False, policy="argmax")
    np.testing.assert_array_equal(batch.extras["legal"], ~legal)
    np.testing.assert_array_equal(batch.policy, (~legal).argmax(axis=1))


def test_unknown_symmetries_are_refused_unless_the_caller_chooses(batches, tmp_path):
    table = pa.table(Records.from_arrays(**go_arrays(99, side=3), encoding="leela"))
    stated = {k: v.replace(b"dihedral", b"d4") for k, v in table.schema.metadata.items()}
    dataset = read_records(write_table(table.replace_schema_metadata(stated), tmp_path / "b.arrow"))
    with pytest.raises(InteropError, match="symmetries is 'd4'; expected one of dihedral"):
        batches(dataset, 99)
    for wanted, count in ((True, 8), (False, 1)):
        [batch] = batches(dataset, 99, symmetries=wanted)
        assert len(set(batch.symmetry.tolist())) == count


def test_a_null_extra_never_passes_for_a_number():
    torch = pytest.importorskip("torch")
    nulls = np.arange(20) == 3
    score, ply = np.ma.array(np.full(20, 0.5), mask=nulls), np.ma.array(range(20), mask=nulls)
    first, second = Loader(records(score=score, ply=ply), 10, False, columns=["score", "ply"])
    assert first.extras["score"].tolist() == score[:10].tolist()
    assert torch.from_numpy(first.extras["score"]).isnan().tolist() == nulls[:10].tolist()
    first, second = first.to("cpu").extras, second.to("cpu").extras
    assert torch.cat([first["score"], second["score"]]).isnan().tolist() == nulls.tolist()
    assert first["ply"] == ply[:10].tolist()
