"""The gotch module, and our files, against real gotch. `make test-gotch` sets that up."""

import os
import re

import numpy as np
import pytest
from support import ROOT, VECTORS, records, saved

import interop
from interop.runtimes import gotch
from interop.runtimes.process import run
from interop.runtimes.toolchains import GO

MODULE = ROOT / "adapters/gotch"
GOTCH_TYPES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64"


@pytest.fixture(scope="module")
def call():
    if os.environ.get("INTEROP_TEST_GOTCH") != "1":
        pytest.skip("real gotch needs libtorch and takes minutes to build: run `make test-gotch`")
    assert gotch.missing() == []
    return lambda *command: run(command, gotch.environment(), MODULE)


@pytest.fixture(scope="module")
def programs(call, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gotch")
    call(GO.find().program, "build", "-buildvcs=false", f"-o={folder}/", "./...")
    return folder


@pytest.fixture
def by_gotch(call, programs, tmp_path):
    """Have one of gotch's functions load a file or save tensors, and read what came of it."""

    def perform(verb, source, variables=None):
        target = tmp_path / "result"
        if isinstance(source, dict):
            source = written(source, tmp_path / "source", "safetensors")
        if variables:
            written(variables, target, "safetensors")
        call(programs / "files", verb, source, target)
        return interop.read_tensors(target, "gotch" if "Save" in verb else "safetensors")

    return perform


@pytest.fixture
def tensors():
    """Every type that gotch has, with extremes, NaN payloads, scalars and empty shapes."""
    every = interop.read_tensors(VECTORS / "tensors/all.safetensors")
    chosen = {name: each for name, each in every.items() if each.dtype.name in GOTCH_TYPES.split()}
    assert {each.dtype.name for each in chosen.values()} == set(GOTCH_TYPES.split())
    return chosen | {"block.0.weight": np.arange(24, dtype="f4").reshape(2, 3, 4).T}


def written(tensors, path, format):
    interop.write_tensors(tensors, path, format, overwrite=True)
    return path


def bits(tensors):
    return {name: (each.dtype.name, each.shape, each.tobytes()) for name, each in tensors.items()}


def test_the_module_is_formatted(go):
    assert run([go.tools[GO].home / "bin/gofmt", "-l", MODULE], {}) == ""


def test_the_modules_own_checks_pass(call):
    go = GO.find().program
    call(go, "vet", "./...")
    assert re.search(r"ok\s+gotchinterop", call(go, "test", "-count=1", "./..."))


def test_the_examples_loss_falls(call, programs, tmp_path):
    demo = saved(interop.read_records(ROOT / "interop/demo"), tmp_path / "demo.arrow")
    printed = call(programs / "train", demo)
    losses = np.float64(re.findall(r"policy loss (\S+), value loss (\S+)", printed))
    assert losses.shape == (5, 2), printed
    assert losses[-1].sum() < losses[0].sum(), printed
    # The weights are not seeded, but runs end near 2.7 and 0.65. Guessing scores 4.4 and 1.
    assert (losses[-1] < [3.1, 0.8]).all(), printed


def test_gotch_loads_a_lone_tensor_and_python_reads_one(by_gotch, tensors, tmp_path):
    for tensor in (tensors["int64"], tensors["block.0.weight"], np.array(-0.0)):
        lone = {"": tensor}
        assert bits(by_gotch("ts.Load", written(lone, tmp_path / "a.gt", "gotch"))) == bits(lone)
        [found] = bits(by_gotch("Tensor.Save", lone)).values()
        assert found == bits(lone)[""]


def test_gotch_loads_every_type(by_gotch, tensors, tmp_path):
    archive = written(tensors, tmp_path / "a.gt", "gotch")
    assert bits(by_gotch("ts.LoadMulti", archive)) == bits(tensors)
    zeros = {name: np.zeros_like(each) for name, each in tensors.items()}
    assert bits(by_gotch("VarStore.Load", archive, zeros)) == bits(tensors)


@pytest.mark.parametrize("verb", ["ts.SaveMultiNew", "VarStore.Save"])
def test_python_reads_every_type(by_gotch, tensors, verb):
    assert bits(by_gotch(verb, tensors)) == bits(tensors)


def test_gotch_reads_an_export_of_records(by_gotch, tmp_path):
    dataset = records(ply=np.arange(20, dtype="i1"))
    data, folder = dataset.to_numpy(), saved(dataset, tmp_path / "out", "gotch", batch_size=16)
    outcome = data["outcome"][:, None]
    data |= {"outcome": np.nan_to_num(outcome), "outcome_mask": np.float32(~np.isnan(outcome))}
    batches = [by_gotch("ts.ReadNpz", file) for file in sorted(folder.iterdir())]
    joined = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    assert bits(joined) == bits(data)


@pytest.mark.parametrize("name", ["align_end", "games"])
def test_gotch_reads_an_export_of_sequences(by_gotch, tmp_path, name):
    source = VECTORS / "sequences" / name
    sequences = interop.read_sequences(source.with_suffix(".arrow"))
    interop.write_sequences(sequences, tmp_path / "out", "gotch", batch_size=len(sequences))
    padded = interop.read_tensors(source.with_suffix(".safetensors"))
    expected = {key: np.uint8(each) if each.dtype == bool else each for key, each in padded.items()}
    assert bits(by_gotch("ts.ReadNpz", tmp_path / "out/batch-000000.npz")) == bits(expected)
