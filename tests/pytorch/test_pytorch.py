import re
from itertools import islice

import numpy as np
import pytest
from support import FIXTURES, ROOT, arrays, go_arrays, records, saved

from interop import Loader, Records, read_records

torch = pytest.importorskip("torch")
from torch.utils.data import DataLoader  # noqa: E402
from torch.utils.data._utils.pin_memory import pin_memory  # noqa: E402

from interop.pytorch import BatchDataset, RecordDataset  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*fork")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    dataset = Records.from_arrays(**go_arrays(500, side=5), encoding="leela", ply=range(500))
    return saved(dataset, tmp_path_factory.mktemp("torch") / "a.arrow")


def tensors(batch):
    values = (*vars(batch).values(), *batch.extras.values())
    found = [each for each in values if isinstance(each, torch.Tensor)]
    assert len(found) == 8
    return found


def assert_same(batches, expected):
    for batch, wanted in zip(batches, expected, strict=True):
        for name in ("planes", "policy", "outcome", "outcome_mask", "index", "symmetry"):
            np.testing.assert_array_equal(
                getattr(batch, name).numpy(), getattr(wanted, name), name, strict=True
            )


def test_map_style_straight_from_chunks():
    source = f"{FIXTURES}/leelaz-*.gz"
    data, dataset = read_records(source).to_numpy(), RecordDataset(source)
    [batch] = DataLoader(dataset, 15)
    for tensor, array in zip(batch, data.values(), strict=True):
        np.testing.assert_array_equal(tensor, array.astype(np.float32), strict=True)
    planes, move, outcome = RecordDataset(source, policy="argmax", dtype="uint8")[-15]
    assert (planes.dtype, move.dtype, move.item(), outcome.item()) == (
        torch.uint8,
        torch.int64,
        0,
        -1,
    )
    with pytest.raises(IndexError):
        dataset[15]


def test_map_style_shows_unknown_outcomes():
    assert RecordDataset(records())[3][2].isnan()
    assert [value.item() for value in RecordDataset(records(), mask=True)[3][2:]] == [0, 0]
    assert len(RecordDataset(records(0))) == 0


def test_it_resumes_and_then_moves_on(path):
    first, expected = BatchDataset(path, 64), Loader(read_records(path), 64)
    list(islice(first, 3))
    second = BatchDataset(path, 64)
    second.load_state_dict(first.state_dict())
    second.set_epoch(0)
    assert_same(
        DataLoader(second, None, num_workers=2, multiprocessing_context="fork"), list(expected)[3:]
    )
    second.set_epoch(1)
    assert_same(second, expected)


@pytest.mark.parametrize(
    "options",
    [{}, {"layout": "nhwc", "dtype": "float16"}, {"dtype": "uint8", "policy": "argmax"}],
)
def test_expanding_on_a_device_gives_the_same(path, options):
    assert_same(
        BatchDataset(path, 64, device="cpu", **options), Loader(read_records(path), 64, **options)
    )


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_wider_planes_and_extra_columns_on_a_device(dtype):
    dataset = records(dtype=dtype, ply=range(20), game=["a"] * 20)
    [batch] = BatchDataset(dataset, 20, device="cpu", shuffle=False, columns=["ply", "game"])
    np.testing.assert_array_equal(batch.planes, arrays(dtype=dtype)["planes"])
    assert (batch.extras["ply"].tolist(), batch.extras["game"]) == (list(range(20)), ["a"] * 20)


def test_a_batch_moves_to_a_device():
    dataset = records(ply=range(20), game=["a"] * 20)
    for kind in (Loader, BatchDataset):
        [batch] = kind(dataset, 20, columns=["ply", "game"])
        moved = batch.to("meta")
        assert all(each.is_meta for each in tensors(moved))
        assert (moved.index.dtype, moved.extras["game"]) == (torch.int64, ["a"] * 20)
        assert_same([batch.to("cpu")], Loader(dataset, 20))


def test_pytorchs_pinning_reaches_every_tensor(monkeypatch):
    """Pinning itself needs an accelerator, so this only sees what is asked to be pinned."""
    asked = []
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda each: asked.append(each) or each)
    [batch] = BatchDataset(records(ply=range(20)), 20, columns=["ply"])
    pin_memory(batch)
    assert list(map(id, asked)) == list(map(id, tensors(batch)))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="pinning memory needs a GPU")
def test_a_data_loader_pins_batches():
    dataset = BatchDataset(records(ply=range(20)), 20, columns=["ply"])
    [batch] = DataLoader(dataset, None, pin_memory=True)
    assert all(each.is_pinned() for each in tensors(batch))


@pytest.mark.filterwarnings("ignore:::lightning")
def test_lightning_moves_batches_and_fits_on_new_epochs(path):
    lightning = pytest.importorskip("lightning")
    from lightning.fabric.utilities import move_data_to_device

    [batch] = BatchDataset(path, 500, columns=["ply"])
    assert all(each.is_meta for each in tensors(move_data_to_device(batch, "meta")))
    seen = []

    class Net(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.value = torch.nn.Linear(18 * 25, 1)

        def training_step(self, batch):
            seen.append(batch.index.tolist())
            assert batch.planes.dtype == torch.float64
            return (self.value(batch.planes.flatten(1))[:, 0] - batch.outcome).square().mean()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 1e-3)

    trainer = lightning.Trainer(
        accelerator="cpu", precision="64-true", max_epochs=3, barebones=True
    )
    dataset = BatchDataset(path, 200)
    trainer.fit(Net(), DataLoader(dataset, None, num_workers=2, multiprocessing_context="fork"))
    assert seen == [batch.index.tolist() for batch in Loader(read_records(path), 200, repeats=3)]


def test_the_example_learns(capsys):
    from examples.train import train

    train(ROOT / "interop/demo", 2, None)
    first, last = map(float, re.findall(r"policy loss ([\d.]+)", capsys.readouterr().out))
    assert last < 0.9 * first


def test_the_example_learns_chess(samples, capsys):
    from examples.train import train

    train(samples / "lc0/v4-nan-illegal.gz", 6, None)
    losses = list(map(float, re.findall(r"policy loss (\S+),", capsys.readouterr().out)))
    assert 0 < losses[-1] < losses[0] < np.log(218)  # No position has more legal moves.
