"""The real runtimes, each in a process of its own."""

import sys
import threading

import numpy as np
import pyarrow as pa
import pytest
from engine_support import katago_file, lc0_file, lc0_record
from support import CASES, FIXTURES, VECTORS, arrays, records, replace_bytes, saved, write_table

from interop import Encoding, Records
from interop.api.sources import find
from interop.runtimes.languages import Go
from interop.runtimes.process import ProgramError, serving


def verify(cli, path, *flags):
    result = cli("verify", path, "--json", *flags)
    assert result.status == (not result.json["equal"])
    return result.json["results"]


def assert_equal_by_every_route(cli, runtime, path, count):
    verdicts = verify(cli, path, "--runtimes", runtime.name)
    found = [(each["route"], each["status"], each["records"]) for each in verdicts]
    counts = {"arrow": count, runtime.export: count, "batches": min(count, 512)}
    assert found == [(route, "equal", each) for route, each in counts.items()], verdicts


@pytest.mark.parametrize(
    "case",
    [case for case in CASES if case["file"] not in ("example.arrow", "bool.arrow")],
    ids=lambda case: case["file"],
)
def test_vectors(cli, runtime, case):
    """Planes of `bool` are in the shards below."""
    assert_equal_by_every_route(cli, runtime, VECTORS / case["file"], case["records"])


def test_dotnets_file_of_no_records(runtime, tmp_path):
    report = runtime.read("arrow", FIXTURES / "csharp-empty.arrow", tmp_path / "trace")
    assert report["records"] == 0, report


@pytest.mark.parametrize("source", ["leela", "sgf", "minigo", "katago", "lc0"])
def test_every_source(cli, go, tmp_path, source):
    """A runtime sees only the canonical form, so one of them serves."""
    path, count = {
        "leela": (FIXTURES / "leelaz-*.gz", 15),
        "sgf": (FIXTURES / "corners.sgf", 12),
        "minigo": (FIXTURES / "tensorflow-written.tfrecord.zz", 3),
        "katago": (katago_file(tmp_path), 3),
        "lc0": (lc0_file(tmp_path, lc0_record(4), lc0_record(4)), 2),
    }[source]
    assert_equal_by_every_route(cli, go, path, count)


@pytest.mark.parametrize(
    ("path", "count"),
    [
        (VECTORS / "training/lc0.arrow", 5),
        (VECTORS / "training/weighted.arrow", 10),
        (FIXTURES / "katago-zero-policy-weight.npz", 1),
        (FIXTURES / "go-nan.arrow", 1),
        (FIXTURES / "java-typo.arrow", 1),
    ],
    ids=["lc0", "weighted", "katago", "nan", "unsound encoding"],
)
def test_training_values(cli, runtime, path, count):
    assert_equal_by_every_route(cli, runtime, path, count)


def test_an_export_that_cannot_be_made_is_skipped(cli, go, tmp_path):
    encoding = Encoding("lc0", variant="small")
    path = saved(records(encoding=encoding, legal=np.ones((20, 7), bool)), tmp_path / "a.arrow")
    verdicts = cli("verify", path, "--json", "--runtimes", "go").json["results"]
    assert [each["status"] for each in verdicts] == ["equal", "skipped", "equal"]
    assert "--drop legal" in verdicts[1]["detail"]


def test_shards_of_every_compression_in_natural_order(cli, runtime, tmp_path):
    whole = records(9000, ply=range(9000), game=[f"game {n // 99}" for n in range(9000)])
    for name, part, compression in [
        (2, whole[:4501], "zstd"),
        (10, whole[4501:8000], "lz4"),
        (11, whole[8000:], "none"),
    ]:
        saved(part, tmp_path / f"größe {name}.arrow", compression=compression)
    assert_equal_by_every_route(cli, runtime, tmp_path, 9000)


def test_a_file_that_is_not_canonical_is_converted_first(cli, go, tmp_path):
    table = pa.table(records()).select(["outcome", "policy", "planes"]).replace_schema_metadata()
    assert_equal_by_every_route(cli, go, write_table(table, tmp_path / "a.arrow"), 20)


def change(folder, old, new, format):
    order = ">" if format == "dl4j" else "<"
    old, new = (array.astype(array.dtype.newbyteorder(order)).tobytes() for array in (old, new))
    replace_bytes(next(file for file in folder.iterdir() if old in file.read_bytes()), old, new)


@pytest.mark.parametrize(
    ("column", "edit"),
    [
        ("planes", lambda value: 1 - value),
        ("planes", lambda value: 2),
        ("policy", lambda value: np.nextafter(value, np.float32(2))),
        ("outcome", lambda value: -value),
    ],
    ids=["flipped stone", "no bit", "one ulp", "other winner"],
)
def test_one_changed_value_in_an_export_is_located(cli, runtime, tmp_path, column, edit):
    data = arrays() | {"outcome": np.linspace(0.1, 0.9, 20, dtype="f4")}
    folder = saved(Records.from_arrays(**data), tmp_path / "out", runtime.export, batch_size=8)
    old = data[column][11:12]
    new = old.copy()
    new.flat[-1] = edit(new.flat[-1])
    change(folder, old, new, runtime.export)
    [verdict] = verify(cli, folder)
    assert (
        verdict.items()
        >= {"runtime": runtime.name, "status": "different", "column": column, "record": 11}.items()
    )


def test_a_float_export_is_equal_until_a_file_is_cut(cli, runtime, tmp_path):
    folder = saved(records(), tmp_path / "out", runtime.export, dtype="float32")
    assert [each["status"] for each in verify(cli, folder)] == ["equal"]
    file = max(folder.iterdir())
    file.write_bytes(file.read_bytes()[:-300])
    [verdict] = verify(cli, folder)
    assert verdict["status"] == "failed"
    assert file.name in verdict["detail"]


def test_the_table_names_column_and_record(cli, go, tmp_path):
    ply = np.arange(1000, 1020)
    folder = saved(records(ply=ply), tmp_path / "out", "gotch")
    change(folder, ply[7:8], ply[8:9], "gotch")
    assert cli("verify", folder).out.endswith("20   different: column ply, record 7\n")
    (tmp_path / "out.checksums").unlink()
    assert "different: column ply, out.checksums would name the record" in cli("verify", folder).out


def test_a_crash_is_a_reported_failure_and_the_run_goes_on(cli, go, monkeypatch):
    commands = iter([[sys.executable, "-c", "import os; os.abort()"], *[go.verifier()] * 2])
    monkeypatch.setattr(Go, "verifier", lambda _: next(commands))
    verdicts = verify(cli, VECTORS / "bool.arrow", "--runtimes", "go")
    assert [each["status"] for each in verdicts] == ["failed", "equal", "equal"]
    assert "crashed (Aborted)" in verdicts[0]["detail"]


def test_a_failed_build_is_reported_and_not_cached(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("INTEROP_CACHE", str(tmp_path))
    monkeypatch.setattr(Go, "tools", {})
    monkeypatch.setattr(Go, "missing", lambda _: [])
    monkeypatch.setattr(Go, "build_command", lambda _: [sys.executable, "-c", "exit('no luck')"])
    result = cli("verify", VECTORS / "bool.arrow", "--runtimes", "go")
    assert result.status == 1
    assert "no luck" in result.err
    assert not list(tmp_path.rglob(".complete"))


@pytest.fixture
def bare_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("INTEROP_CACHE", str(tmp_path))
    for name in ("JAVA_HOME", "DOTNET_ROOT"):
        monkeypatch.delenv(name, raising=False)


def test_a_missing_runtime_is_skipped_and_never_equal(cli, bare_machine):
    verdicts = verify(cli, VECTORS / "bool.arrow")
    assert [each["status"] for each in verdicts] == ["skipped"] * 9
    assert all("interop doctor --install" in each["detail"] for each in verdicts)
    assert cli("doctor", "--json").json["ready"] == {"jvm": False, "dotnet": False, "go": False}
    demo = cli("demo").out
    assert "go was skipped: no Go" in demo
    assert "all equal" not in demo


def test_a_toolchain_that_is_too_old_counts_as_missing(cli, bare_machine, tmp_path):
    for version, ready in [("1.9.7", False), ("1.100.0", True)]:
        (tmp_path / "go").write_text(f"#!/bin/sh\necho go{version}; echo /opt/go\n")
        (tmp_path / "go").chmod(0o755)
        assert cli("doctor", "--json").json["ready"]["go"] is ready


def test_an_unknown_runtime_is_an_error(cli):
    result = cli("verify", VECTORS / "bool.arrow", "--runtimes", "java")
    assert (result.status, result.err) == (
        2,
        "error: unknown runtime 'java'; choose from jvm, dotnet, go\n",
    )


def test_an_export_for_no_runtime_goes_to_all_of_them(cli, bare_machine):
    assert [each["status"] for each in verify(cli, VECTORS / "exports/syft")] == ["skipped"] * 9


def test_a_fresh_export_is_made_and_deleted_piece_by_piece(runtime, tmp_path, monkeypatch):
    from interop.runtimes import pieces, verify

    data = arrays(50) | {"outcome": np.linspace(0.1, 0.9, 50, dtype="f4")}
    folders, most = [], 0

    def write_and_spoil_the_last(piece, folder, route, **options):
        nonlocal most
        folders.append(saved(piece, folder, route, **options))
        most = max(most, sum(each.exists() for each in folders))
        if len(piece) == 2:
            change(folder, data["policy"][49], data["policy"][49][::-1], route)

    monkeypatch.setattr(pieces, "PIECE_BYTES", 6 * (36 + 30))
    monkeypatch.setattr(pieces, "write_records", write_and_spoil_the_last)
    dataset = Records.from_arrays(**data)
    found = pieces.Dataset(find(saved(dataset, tmp_path / "a.arrow")), dataset, tmp_path)
    with runtime.kept_running(tmp_path):
        verdict = verify._try(
            runtime, runtime.export, found.pieces(runtime.export), tmp_path / "trace"
        )
    assert (verdict.status, verdict.column, verdict.record) == ("different", "policy", 49)
    assert (len(folders), verdict.records) == (9, 50)
    assert most <= 3


def test_a_large_export_is_read_beside_the_other_routes(cli, go, tmp_path, monkeypatch):
    from interop.runtimes import pieces

    data, threads, read = (
        arrays(50) | {"outcome": np.linspace(0.1, 0.9, 50, dtype="f4")},
        {},
        Go.read,
    )

    def write_and_spoil_the_last(piece, folder, route, **options):
        saved(piece, folder, route, **options)
        if len(piece) == 2:
            change(folder, data["policy"][49], data["policy"][49][::-1], route)

    def noting(runtime, route, *paths):
        threads[route] = threading.get_ident()
        return read(runtime, route, *paths)

    monkeypatch.setattr(pieces, "PIECE_BYTES", 6 * (36 + 30))
    monkeypatch.setattr(pieces, "write_records", write_and_spoil_the_last)
    monkeypatch.setattr(Go, "read", noting)
    path = saved(Records.from_arrays(**data), tmp_path / "a.arrow")
    results = cli("verify", path, "--runtimes", "go", "--json").json["results"]
    assert [(each["route"], each["status"], each["record"]) for each in results] == [
        ("arrow", "equal", None),
        ("gotch", "different", 49),
        ("batches", "equal", None),
    ]
    assert threads["arrow"] != threads["gotch"]


def test_a_shared_process_is_started_again_after_it_fails(tmp_path):
    program = """if True:
        import os, sys
        from interop.runtimes.serving import requests
        for word, in requests(()):
            if word == "fail":
                sys.exit("no luck")
            open(word, "w").write(str(os.getpid()))
    """
    with serving([sys.executable, "-c", program], {}, tmp_path) as ask:
        ask(["a"])
        ask(["b"])
        with pytest.raises(ProgramError, match="exited with 1\nno luck"):
            ask(["fail"])
        ask(["c"])
    a, b, c = ((tmp_path / name).read_text() for name in "abc")
    assert a == b != c
