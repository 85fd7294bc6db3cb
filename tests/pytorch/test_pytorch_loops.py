"""Which batches each loop over a `BatchDataset` gives, whichever processes run it."""

import copy
import json
import multiprocessing
import pickle
import subprocess
import sys
import time
from functools import partial
from itertools import islice

import pytest
from support import records, saved

from interop import InteropError, Loader

torch = pytest.importorskip("torch")
from torch.utils.data import DataLoader, get_worker_info  # noqa: E402

from interop.pytorch import BatchDataset  # noqa: E402

pytestmark = pytest.mark.filterwarnings(
    "ignore:This DataLoader will create", "ignore:.*fork", "ignore:'set_vital' is deprecated"
)

RECORDS = records(50)
WAYS = [(0, False), (3, False), (3, True)]


def dataset(**options):
    """Seven batches an epoch, which no number of workers here divides."""
    return BatchDataset(RECORDS, 8, **options)


def through(source, workers, persistent=False, kind=DataLoader, **options):
    if workers:
        options |= {"multiprocessing_context": "fork", "persistent_workers": persistent}
    return kind(source, batch_size=None, num_workers=workers, **options)


def taken(batches, count=None):
    return [batch.index.tolist() for batch in islice(batches, count)]


def epoch(number, count=None, **options):
    loader = Loader(RECORDS, 8, **options)
    loader.set_epoch(number)
    return taken(loader, count)


@pytest.mark.parametrize(("workers", "persistent"), WAYS)
def test_every_loop_is_the_next_epoch(workers, persistent):
    source = dataset()
    loader = through(source, workers, persistent)
    for number, count in enumerate([None, 1, 7, None]):
        torch.manual_seed(0)  # Then the workers' seeds do not tell the loops apart.
        assert taken(loader, count) == epoch(number, count)
    assert taken(source, 2) == epoch(4, 2)
    assert taken(loader) == epoch(5)
    for _ in range(2):
        source.set_epoch(2)
        assert taken(loader) == epoch(2)
    assert taken(loader) == epoch(3)


def dawdle(slow, worker):
    time.sleep(0.2 * (worker in slow))


def test_a_slow_worker_joins_the_loop_that_it_was_started_for():
    source = dataset()
    loader = through(source, 2, True, worker_init_fn=partial(dawdle, [1]))
    assert taken(loader, 1) == epoch(0, 1)
    batches = iter(loader)
    first = taken(batches, 1)
    source.set_epoch(7)
    assert first + taken(batches) == epoch(1)
    assert taken(loader) == epoch(7)


def test_starting_the_workers_early_does_not_use_up_a_chosen_epoch():
    source = dataset()
    loader = through(source, 2, True, worker_init_fn=partial(dawdle, [0, 1]))
    iter(loader)
    source.set_epoch(4)
    assert [taken(loader), taken(loader)] == [epoch(4), epoch(5)]


def test_an_epoch_can_be_set_in_the_workers():
    source = dataset()
    loader = through(source, 2, worker_init_fn=lambda _: get_worker_info().dataset.set_epoch(4))
    assert [taken(loader), taken(source)] == [epoch(4), epoch(5)]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_copy_goes_on_from_the_same_place_on_its_own(clone):
    source = dataset()
    taken(through(source, 2), 1)
    other = clone(source)
    loader = through(other, 2, True)
    assert [taken(loader), taken(loader), taken(source)] == [epoch(1), epoch(2), epoch(1)]
    other.set_epoch(0)
    assert [taken(loader), taken(source)] == [epoch(0), epoch(2)]


def test_processes_that_are_not_workers_each_have_their_own_epochs():
    source, context = dataset(), multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    for _ in range(2):
        rank = context.Process(target=lambda: results.put(taken(through(source, 2))))
        rank.start()
        rank.join()
        assert rank.exitcode == 0
        assert results.get() == epoch(0)
    assert taken(source) == epoch(0)


@pytest.mark.parametrize("options", [{"repeats": 3}, {"repeats": None, "sample": 0.3}])
def test_workers_do_not_change_repeated_epochs(options):
    loader, expected = through(dataset(**options), 3), Loader(RECORDS, 8, **options)
    for count in (30, 4, 30):
        assert taken(loader, count) == taken(expected, count)


@pytest.mark.parametrize("workers", [0, 2])
def test_the_length_is_that_of_the_loop_to_come(workers):
    loader = through(dataset(sample=0.5), workers, True)
    lengths = [(len(loader), len(taken(loader))) for _ in range(5)]
    assert all(stated == found for stated, found in lengths)
    assert len(set(lengths)) > 1


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("repeats", [3, None])
def test_resuming_by_count_is_exact(workers, repeats):
    source, found = dataset(repeats=repeats), []
    for count in (9, 6, 6):
        found += taken(through(source, workers), count)
        state = json.loads(json.dumps(source.state_dict())) | {"batch": len(found)}
        source = dataset(repeats=repeats)
        source.load_state_dict(state)
    assert found == epoch(0, 21, repeats=repeats)


def test_a_state_without_a_count_goes_on_with_the_next_loop():
    source, resumed = dataset(), dataset()
    taken(through(source, 2))
    resumed.load_state_dict(source.state_dict())
    assert taken(resumed) == epoch(1)


def test_a_state_of_more_ranks_waits_for_their_group():
    source = dataset()
    source.load_state_dict(dataset(world_size=2).state_dict())
    assert source.state_dict()["order"]["world_size"] == 2
    with pytest.raises(InteropError, match="saved with world_size 2, but this loader has 1"):
        taken(source)
    with pytest.raises(InteropError, match="saved with seed 1, but this loader has 0"):
        source.load_state_dict(dataset(seed=1).state_dict())


@pytest.mark.parametrize(("workers", "persistent"), [(0, False), (2, False), (2, True)])
def test_torchdata_resumes_exactly(workers, persistent):
    kind = pytest.importorskip("torchdata.stateful_dataloader").StatefulDataLoader
    make = partial(through, workers=workers, persistent=persistent, kind=kind)
    second, third = epoch(2, repeats=2), epoch(4, repeats=2)
    loader = make(dataset(repeats=2))
    taken(loader, 3)
    batches = iter(loader)
    states = [copy.deepcopy(loader.state_dict())]
    states += [copy.deepcopy(loader.state_dict()) for _ in batches]
    for count in (0, 9, 14):
        resumed = make(dataset(repeats=2))
        resumed.load_state_dict(states[count])
        assert [taken(resumed), taken(resumed)] == [second[count:], third]
    resumed = make(dataset(repeats=2))
    resumed.load_state_dict(loader.state_dict())
    assert taken(resumed) == third


RANK = """
import itertools, json, sys, torch
from interop.pytorch import BatchDataset
path, store, rank, start = sys.argv[1:]
dataset = BatchDataset(path, 8)
torch.distributed.init_process_group("gloo", f"file://{store}", rank=int(rank), world_size=2)
loader = torch.utils.data.DataLoader(
    dataset, None, num_workers=1, multiprocessing_context=start, persistent_workers=start == "spawn"
)
loops = [[b.index.tolist() for b in itertools.islice(loader, count)] for count in (1, None)]
dataset.set_epoch(5)
print(json.dumps([len(loader), *loops, [b.index.tolist() for b in loader]]))
torch.distributed.barrier()
torch.distributed.destroy_process_group()
"""


def test_ranks_share_each_epoch_of_a_dataset_made_before_their_group(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    command = [sys.executable, "-c", RANK, saved(RECORDS, tmp_path / "a.arrow"), tmp_path / "store"]
    ranks = [
        subprocess.Popen([*command, str(rank), start], stdout=subprocess.PIPE)
        for rank, start in enumerate(["fork", "spawn"])
    ]
    for rank, printed in enumerate([each.communicate()[0] for each in ranks]):
        share = partial(epoch, rank=rank, world_size=2)
        last = printed.splitlines()[-1]  # Some versions of Gloo greet first.
        assert json.loads(last) == [4, share(0, 1), share(1), share(5)]
