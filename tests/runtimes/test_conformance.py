"""Every language writes and every language reads, over the vectors in `schemas/`."""

import json
from itertools import product

import numpy as np
import pytest
from support import VECTORS, go_arrays, saved
from tensor_support import assert_same

import interop
from interop import Records, read_records, read_tensors, write_tensors
from interop.formats.dl4j.arrays import read_array
from interop.formats.torchsharp.arrays import CODES
from interop.runtimes.languages import RUNTIMES
from interop.runtimes.verify_tasks import Trial, judge, loader_trial, sequence_trials
from interop.tensors.digest import describe


def assert_all_equal(runtime, trials):
    verdicts = judge(runtime, trials)
    assert [verdict.status for verdict in verdicts] == ["equal"] * len(trials), [
        (trial.task, verdict.detail) for trial, verdict in zip(trials, verdicts, strict=True)
    ]


def test_every_language_reads_what_every_language_wrote(running, tmp_path):
    runtimes = [running(name) for name in RUNTIMES]
    tensors = read_tensors(VECTORS / "tensors/all.safetensors")
    assert describe(tensors) == json.loads((VECTORS / "tensors/all.json").read_bytes())
    del tensors["complex64"]  # ND4J has none.
    write_tensors(tensors, source := tmp_path / "python.safetensors")
    tensors = {name: tensors[name] for name in read_tensors(source)}  # In the aligned order.
    signed = {name: array for name, array in tensors.items() if array.dtype.name in CODES}
    write_tensors(signed, tmp_path / "signed", "safetensors")
    sources = {"torchsharp": tmp_path / "signed"}
    records = read_records(VECTORS / "extras.arrow")
    (shards := tmp_path / "shards").mkdir()

    for runtime in runtimes:
        copies = [
            {"task": "tensors", "route": "safetensors", "path": sources.get(route, source)}
            | {"output_route": route, "output": tmp_path / f"{runtime.name}.{route}"}
            for route in runtime.tensor_routes
        ]
        output = (
            tmp_path / "export" if runtime.name == "dotnet" else shards / f"{runtime.name}.arrow"
        )
        rewrite = {"task": "rewrite", "route": "arrow", "path": VECTORS / "extras.arrow"}
        results = runtime.perform([*copies, rewrite | {"output": output}])
        assert not any("error" in result for result in results), results
        assert_same(read_tensors(tmp_path / f"{runtime.name}.safetensors"), tensors)
        written = read_records(output)
        assert (written.digest(), written.layout) == (records.digest(), records.layout)

    assert_same(read_tensors(tmp_path / "dotnet.torchsharp", "torchsharp"), signed)
    with (tmp_path / "jvm.dl4j").open("rb") as file:
        theirs = {name: read_array(file) for name in tensors}
    interop.testing.assert_equal(theirs, tensors)  # Not by bits: ND4J rewrites a NaN's payload.

    # Only Python reads the export that C# writes, so it reaches the others as Arrow.
    saved(read_records(tmp_path / "export"), shards / "dotnet.arrow")
    expected = Records.concat([records] * 3).digest()
    for runtime in runtimes:
        tasks = (
            {"task": "tensors", "route": "safetensors", "path": path}
            for path in tmp_path.glob("*.safetensors")
        )
        assert_all_equal(runtime, [Trial("", task, [describe(tensors)], 1) for task in tasks])
        assert runtime.read("arrow", shards, tmp_path / "trace")["columns"] == expected.columns


def test_sequences(runtime, tmp_path):
    trials = []
    for path, size in product((VECTORS / "sequences").glob("*.arrow"), (2, 32)):
        (folder := tmp_path / path.stem / str(size)).mkdir(parents=True)
        trials += sequence_trials(interop.read_sequences(path), runtime, folder, size)
    assert_all_equal(runtime, trials)


@pytest.fixture(scope="module")
def loader_trials(tmp_path_factory):
    folder, trials = tmp_path_factory.mktemp("loader"), []
    data = go_arrays(9001, side=5)  # Three blocks, and a short last batch for either rank.
    data["outcome"][::7] = np.nan
    floats = data["planes"] * np.random.default_rng(0).random(data["planes"].shape, np.float32)
    for name, planes in (("bool", data["planes"]), ("float", floats)):
        records = Records.from_arrays(**data | {"planes": planes}, encoding="leela")
        path = saved(records, folder / f"{name}.arrow")
        for seed, epoch, rank in product((0, -7), (0, 1), (0, 1)):
            settings = {"seed": seed, "rank": rank, "world_size": 2, "batch_size": 1000}
            trials.append(loader_trial(path, None, epoch, **settings))
            assert trials[-1].expected[-1][0]["shape"][0] == 500
        trials.append(loader_trial(path, None, sample=0.3, drop_last=True, window=4096))
        trials.append(loader_trial(path, None, shuffle=False, batch_size=4000))
    scaled = data["planes"][:300] * floats[:300].max(axis=(2, 3), keepdims=True)
    records = Records.from_arrays(
        scaled, data["policy"][:300], data["outcome"][:300], encoding="leela"
    )
    (mixed := folder / "mixed").mkdir()
    saved(records[:101], mixed / "0.arrow", planes="scaled")
    saved(records[101:], mixed / "1.arrow")
    trials.append(loader_trial(mixed, None))
    assert len({json.dumps(trial.expected) for trial in trials}) == 21
    return trials


def test_batches(runtime, loader_trials):
    assert_all_equal(runtime, loader_trials)


def test_verify_takes_tensors(cli, runtime):
    result = cli("verify", VECTORS / "tensors/b.safetensors", "--runtimes", runtime.name, "--json")
    found = [(each["route"], each["status"]) for each in result.json["results"]]
    assert found == [(route, "equal") for route in runtime.tensor_routes], result.json
    assert result.status == 0


def test_verify_takes_sequences_and_says_what_it_left_out(cli, go, tmp_path):
    result = cli("verify", VECTORS / "sequences/several.arrow", "--runtimes", "go")
    assert (result.status, result.out.count("3   equal")) == (0, 3)
    interop.write_sequences(interop.Sequences.from_ragged([np.uint32([[1]])]), tmp_path / "x.arrow")
    result = cli("verify", tmp_path / "x.arrow", "--runtimes", "go")
    assert (result.status, "skipped: features_0 is uint32" in result.out) == (1, True)


@pytest.mark.parametrize(
    ("change", "detail"),
    [
        ({"sha256": "0"}, "w: its bits differ"),
        ({"shape": [3, 2]}, "w: expected int64[3,2], found int64[2,3]"),
        ({"name": "v"}, "v: expected int64[2,3], found nothing"),
    ],
)
def test_a_difference_is_named(go, tmp_path, change, detail):
    write_tensors(tensors := {"w": np.arange(6).reshape(2, 3)}, tmp_path / "x.safetensors")
    task = {"task": "tensors", "route": "safetensors", "path": tmp_path / "x.safetensors"}
    [verdict] = judge(go, [Trial("safetensors", task, [[describe(tensors)[0] | change]], 1)])
    assert (verdict.status, verdict.detail) == ("different", detail)
