import json
import re
import subprocess
import sys
from itertools import islice

import numpy as np
import pytest
from support import FIXTURES, ROOT, arrays, go_arrays, records, saved

from interop import Loader, Records, read_records

torch = pytest.importorskip("torch")
from torch.utils.data import DataLoader  # noqa: E402

from interop.pytorch import BatchDataset, RecordDataset  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*fork")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    dataset = Records.from_arrays(**go_arrays(500, side=5), encoding="leela", ply=range(500))
    return saved(dataset, tmp_path_factory.mktemp("torch") / "a.arrow")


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


@pytest.mark.parametrize(("workers", "start"), [(0, None), (3, "fork"), (1, "spawn")])
def test_workers_do_not_change_the_batches(path, workers, start):
    dataset, expected = BatchDataset(path, 64, seed=3), Loader(read_records(path), 64, seed=3)
    loader = DataLoader(
        dataset,
        None,
        num_workers=workers,
        persistent_workers=workers > 0,
        multiprocessing_context=start,
    )
    assert len(loader) == 8
    for epoch in range(2):
        dataset.set_epoch(epoch)
        assert_same(loader, expected)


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


RANK = """
import sys, torch
from interop.pytorch import BatchDataset
path, store, rank = sys.argv[1:]
torch.distributed.init_process_group("gloo", f"file://{store}", rank=int(rank), world_size=2)
dataset = BatchDataset(path, 64)
loader = torch.utils.data.DataLoader(dataset, None, num_workers=2, multiprocessing_context="fork")
print([index for batch in loader for index in batch.index.tolist()])
torch.distributed.barrier()
torch.distributed.destroy_process_group()
"""


def test_distributed_processes_share_an_epoch(path, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    commands = ([sys.executable, "-c", RANK, path, tmp_path / "store", rank] for rank in "01")
    ranks = [subprocess.Popen(command, stdout=subprocess.PIPE) for command in commands]
    first, second = (json.loads(rank.communicate()[0]) for rank in ranks)
    assert len(first) == len(second)
    assert sorted(first + second) == list(range(500))


def test_the_example_learns(capsys):
    from examples.train import train

    train(ROOT / "interop/demo", 2, None)
    first, last = map(float, re.findall(r"policy loss ([\d.]+)", capsys.readouterr().out))
    assert last < 0.9 * first
