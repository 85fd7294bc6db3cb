"""The bridge to .NET, and the C# core on batches from pyarrow, each in a process of its own."""

import hashlib
import json
import sys

import numpy as np
import pyarrow as pa
import pytest
from conftest import ready
from support import CASES, ROOT, SAMPLES, VECTORS, arrays, read_table, records, saved, write_table

import interop
from interop.records.digest import digest_of
from interop.runtimes.languages import Jvm
from interop.runtimes.process import run

BRIDGE = [
    "every_dtype_and_layout_keeps_its_bits",
    "dotnet_sees_each_value_in_its_place",
    "tensors_index_and_sum",
    "what_dotnet_cannot_hold_is_refused",
    "a_view_pins_its_array_and_then_lets_it_go",
    "torch_shares_the_memory",
    "assertions_take_dotnet_objects",
    "what_only_verify_uses_is_hidden",
]
SHARING = "both_runtimes_share_the_process"


def run_cases(folder, first, cases):
    ready("dotnet")
    run([sys.executable, ROOT / "tests/dotnet_cases.py", first, "report", *cases], {}, folder)
    report = json.loads((folder / "report").read_bytes())
    assert list(report) == cases
    if failures := [failure for failure in report.values() if failure]:
        pytest.fail("\n".join(failures), pytrace=False)


def test_the_bridge_and_then_the_jvm(tmp_path):
    real = ["files_of_real_torchsharp_are_read_and_rewritten"] if SAMPLES.is_dir() else []
    java = [] if Jvm().missing() else [SHARING, "arrays_pass_between_nd4j_and_dotnet"]
    run_cases(tmp_path, "dotnet", BRIDGE + real + java)


def test_the_jvm_and_then_a_clr_that_the_user_loaded(tmp_path):
    ready("jvm")
    run_cases(tmp_path, "jvm", [SHARING])


def fingerprint(path):
    dataset = interop.read_records(path)
    return dataset.layout, digest_of(dataset.layout, dataset.batches())


def listed_columns(export):
    return json.loads(export.with_suffix(".manifest.json").read_bytes())["columns"]


def replaced(table, name, values):
    field = table.schema.field(name)
    return table.set_column(table.schema.names.index(name), field, pa.array(values, field.type))


def rewriting(folder):
    """Every type of column, so the core's own Arrow writer of side columns is among them."""
    odd = {"Odd name": np.float16([[1, 2]] * 300), "outcome_mask": np.arange(300) % 3 == 0}
    sources = [VECTORS / case["file"] for case in CASES]
    for number, path in enumerate([*sources, saved(records(300, **odd), folder / "odd.arrow")]):
        output = folder / f"rewritten-{number}"

        def check(result, path=path, output=output):
            assert result["records"] == len(interop.read_records(path))
            assert fingerprint(output) == fingerprint(path)

        yield {"task": "rewrite", "route": "arrow", "path": path, "output": output}, check


def deriving(folder):
    """What C# exports is what Python does, and converts back exactly, as does a copy of either."""
    for name in ("lc0", "weighted"):
        source = VECTORS / f"training/{name}.arrow"
        export = VECTORS / f"training/exports/{name}-torchsharp"
        for route, path in (("arrow", source), ("torchsharp", export)):
            output = folder / f"{name}-from-{route}"

            def check(result, source=source, export=export, output=output):
                assert result["records"] == len(interop.read_records(source))
                assert listed_columns(output) == listed_columns(export)
                assert fingerprint(output) == fingerprint(export)

            yield {"task": "rewrite", "route": route, "path": path, "output": output}, check


def inflating(folder):
    """Side files with every kind of zstd block, from a real encoder, and with other codecs."""
    rng = np.random.default_rng(0)
    words = np.array((ROOT / "README.md").read_text("utf-8").split())
    source = records(
        300,
        prose=[" ".join(rng.choice(words, 150)) for _ in range(300)],
        noise=rng.integers(0, 2**32, (300, 120), "uint32"),
        skewed=rng.geometric(0.4, (300, 300)).astype("uint16"),
        constant=np.full((300, 200), 0x07070707, "uint32"),
        Bits=rng.random((300, 11)) < 0.1,
    )
    expected = fingerprint(saved(source, folder / "texts.arrow"))
    codecs = [None, "lz4", *(pa.Codec("zstd", level) for level in (-5, 1, 19))]
    for number, codec in enumerate(codecs):
        path, output = folder / f"side-{number}", folder / f"side-{number}-copy"
        interop.write_records(source, path, "torchsharp", batch_size=297)
        side = pa.ipc.open_file((file := folder / f"{path.name}.extras.arrow").read_bytes())
        options = pa.ipc.IpcWriteOptions(compression=codec)
        with pa.ipc.new_file(file, side.schema, options=options) as writer:
            writer.write_table(side.read_all())

        def check(result, output=output):
            assert (result.get("error"), fingerprint(output)) == (None, expected)

        yield {"task": "rewrite", "route": "torchsharp", "path": path, "output": output}, check


def sharding(folder):
    """Shards in natural order, whose batches are no blocks and whose rows start on no byte."""
    table = read_table(saved(records(9000), folder / "whole.arrow")).combine_chunks()
    (shards := folder / "shards").mkdir()
    for name, rows in {
        "s9": table[:5001],
        "s10": table[5001:],
        "s": table[:0],
        ".s": table,
    }.items():
        write_table(rows, shards / f"{name}.arrow", max_chunksize=4500)
    loader = interop.Loader(interop.read_records(shards), 4000, window=1)
    expected = [hashlib.sha256(batch.planes).hexdigest() for batch in loader]

    def check(result):
        assert [batch[0]["sha256"] for batch in result["batches"]] == expected

    yield {"task": "batches", "path": shards, "batch_size": 4000, "window": 1}, check


def refusing(folder):
    table = read_table(saved(records(), folder / "sound.arrow"))
    ragged = read_table(VECTORS / "sequences/align_end.arrow")
    metadata = ragged.schema.metadata
    (cut := folder / "cut.arrow").write_bytes((folder / "sound.arrow").read_bytes()[:-20])
    outcomes = np.where(np.arange(20) == 3, 1, arrays()["outcome"])
    for number, (task, source, message) in enumerate(
        [
            ("batches", replaced(table, "outcome", outcomes), "record 3 (counting from 0): its"),
            ("batches", table.drop_columns("policy"), "expected planes, policy and outcome"),
            ("rewrite", ragged, "expected records version 1, 2 or 3, found 'sequences'"),
            ("batches", cut, "Not an Arrow file"),
            ("sequences", replaced(ragged, "crc32c", [None, 1, 1]), "sequence 1 (counting from 0)"),
            ("sequences", ragged.drop_columns("features_0"), "numbered from features_0"),
            (
                "sequences",
                ragged.replace_schema_metadata(metadata | {b"interop.alignment": b"EQUAL_LENGTH"}),
                "features_0 has 5 steps, but this one ends at 3",
            ),
        ]
    ):
        path = source if source is cut else write_table(source, folder / f"bad-{number}.arrow")

        def check(result, path=path, message=message):
            assert result["error"].startswith(f"{path}: ") and message in result["error"]

        yield {"task": task, "path": path, "batch_size": 8}, check


def padding(folder):
    for path in sorted(VECTORS.glob("sequences/*.arrow")):
        expected = {
            name: (array.dtype.name, list(array.shape), hashlib.sha256(array.tobytes()).hexdigest())
            for name, array in interop.read_tensors(path.with_suffix(".safetensors")).items()
        }

        def check(result, expected=expected):
            (batch,) = result["batches"]
            assert {x["name"]: (x["dtype"], x["shape"], x["sha256"]) for x in batch} == expected

        # One row to a batch, so that padding has to join them.
        rows = write_table(read_table(path), folder / path.name, max_chunksize=1)
        yield {"task": "sequences", "path": rows, "batch_size": 1000}, check


def test_the_core_on_batches_from_pyarrow(tmp_path):
    runtime = ready("dotnet")
    kinds = (rewriting, deriving, inflating, sharding, refusing, padding)
    cases = [case for kind in kinds for case in kind(tmp_path)]
    results = runtime.perform([{"route": "arrow", **task} for task, _ in cases])
    for (_, check), result in zip(cases, results, strict=True):
        check(result)
