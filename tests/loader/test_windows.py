"""Windows that stay where they were read, and batches that are made several at a time."""

import pickle
import shutil
from itertools import islice

import numpy as np
import pyarrow as pa
import pytest
from support import read_table, saved, write_table

from interop import Encoding, Examples, InteropError, Loader, Records, read_records
from interop.loader.order import BLOCK

COUNT = 3 * BLOCK + 50


def numbered(count=COUNT, encoding="raw", **extras):
    """The planes spell each record's number, and the policy starts with it."""
    numbers = np.arange(count)
    planes = (numbers[:, None] >> np.arange(18) & 1).reshape(-1, 2, 3, 3)
    policy = numbers[:, None] + np.arange(10, dtype=np.float32) / 16
    return Records.from_arrays(planes, policy, np.ones(count), encoding=encoding, **extras)


def assert_true_to_their_numbers(batches, count=COUNT):
    batches = list(batches)
    for batch in batches:
        assert (batch.planes.reshape(-1, 18) @ 2 ** np.arange(18) == batch.index).all()
        assert (batch.policy[:, 0] == batch.index).all()
    assert sum(map(len, batches)) == count


@pytest.mark.parametrize("rows", [999, BLOCK, 3 * BLOCK])
@pytest.mark.parametrize("compression", [None, "zstd"])
@pytest.mark.parametrize("batch_size", [100, 2 * BLOCK + 1])
def test_any_cut_of_the_file_and_of_the_batches(tmp_path, rows, compression, batch_size):
    table = read_table(saved(numbered(), tmp_path / "a.arrow")).combine_chunks()
    options = pa.ipc.IpcWriteOptions(compression=compression)
    with pa.ipc.new_file(tmp_path / "b.arrow", table.schema, options=options) as file:
        file.write_table(table, rows)
    loader = Loader(tmp_path / "b.arrow", batch_size, window=BLOCK)
    for _epoch in range(2):
        assert_true_to_their_numbers(loader)


def test_a_file_that_is_overwritten_in_place_does_not_reach_the_window(tmp_path):
    path = saved(numbered(), tmp_path / "a.arrow", compression="none")
    other = saved(numbered(5), tmp_path / "b.arrow", compression="none")
    batches = iter(Loader(path, 64, window=2 * BLOCK))
    next(batches)
    shutil.copyfile(other, path)
    assert_true_to_their_numbers(islice(batches, 20), 20 * 64)
    with pytest.raises(InteropError, match="changed since it was opened"):
        list(batches)


def test_a_loader_that_holds_its_window_can_be_pickled(tmp_path):
    loader = Loader(saved(numbered(), tmp_path / "a.arrow"), 500, window=None)
    next(iter(loader))
    stored = pickle.dumps(loader)
    del loader
    assert_true_to_their_numbers(pickle.loads(stored))


@pytest.mark.parametrize("compression", ["none", "zstd"])
def test_one_window_is_held_and_no_column_that_was_not_asked_for(tmp_path, compression):
    records = numbered(6 * BLOCK + 9, bulk=np.ones((6 * BLOCK + 9, 500), np.uint8))
    path = saved(records, tmp_path / "a.arrow", compression=compression)
    before = pa.total_allocated_bytes()
    held = max(pa.total_allocated_bytes() for _ in Loader(path, 1000, window=2 * BLOCK)) - before
    assert held < 2 * BLOCK * 1.9 * (3 + 40)


def test_nulls_in_planes_are_refused(tmp_path):
    table = pa.table(numbered(4))
    planes = pa.concat_arrays([table["planes"].chunk(0)[:3], pa.nulls(1, table.field(0).type)])
    nullable = table.field(0).with_nullable(True)
    path = write_table(table.set_column(0, nullable, planes), tmp_path / "a.arrow")
    with pytest.raises(InteropError, match=r"a.arrow.*nulls"):
        list(Loader(read_records(path), 2))


def test_only_the_batches_that_have_nulls_are_masked():
    weights = np.ma.MaskedArray(np.ones(64), np.arange(64) == 20)
    examples = Examples.from_arrays(np.ones((64, 2)), np.ones(64), extras={"weight": weights})
    batches = Loader(examples, 8, shuffle=False, columns=["weight"])
    assert [np.ma.isMA(each.extras["weight"]) for each in batches] == [n == 2 for n in range(8)]


def test_legal_moves_turn_with_the_policy():
    policy = np.resize(np.float32([0.5, -1, 0.5, np.nan]), (40, 4))
    tables = [{"points": [1, 0], "moves": [1, 0, 3, 2]}]
    encoding = Encoding("lc0", variant="mine", symmetries=tables)
    records = Records.from_arrays(np.ones((40, 1, 1, 2)), policy, np.ones(40), encoding=encoding)
    [batch] = Loader(records, 40)
    assert set(batch.symmetry) == {0, 1}
    np.testing.assert_array_equal(batch.extras["legal"], batch.policy > 0)


def test_in_order_each_stored_batch_is_read_once(tmp_path):
    table = read_table(saved(numbered(), tmp_path / "a.arrow")).combine_chunks()
    records, read = read_records(write_table(table, tmp_path / "b.arrow", max_chunksize=10_000)), []
    for part in records.parts:
        part.fetch = lambda names, fetch=part.fetch: read.append(fetch) or fetch(names)
    assert_true_to_their_numbers(Loader(records, 100, shuffle=False))
    assert len(read) == len(records.parts) == 2
