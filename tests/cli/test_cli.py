import contextlib
import os
import pty
import subprocess
import sys

import numpy as np
import pytest
from support import CASES, VECTORS, arrays, chunk_lines, go_arrays, records, replace_bytes, saved

from interop import Encoding, Records, read_records


@pytest.fixture
def chunks(tmp_path, monkeypatch):
    """Six records, of which record 2 is bad."""
    monkeypatch.chdir(tmp_path)
    lines = chunk_lines(go_arrays())
    lines[2 * 19 + 18] = "[bold]0"
    (tmp_path / "chunks").mkdir()
    (tmp_path / "chunks/a.txt").write_text("\n".join(lines))
    (tmp_path / "chunks/notes").write_text("hello")
    return "chunks"


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "interop", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert imported.isdisjoint({"numpy", "pyarrow", "numba", "rich.console"})
    assert "convert" in done.stdout


def test_a_bad_record_stops_convert(cli, chunks, tmp_path):
    status, out, err = cli("convert", chunks, "-o", "a.arrow")
    assert (status, out) == (2, "")
    assert err.startswith(
        f"error: {tmp_path}/chunks/a.txt: record 2 (counting from 0): line 57: expected the outcome"
    )
    assert [path.name for path in tmp_path.iterdir()] == ["chunks"]


def test_convert_reports_what_it_left_out(cli, chunks):
    result = cli("convert", chunks, "-o", "a.arrow", "--skip-bad", "--json")
    assert (
        result.json.items()
        >= {"records": 5, "skipped": 1, "ignored_files": ["chunks/notes"]}.items()
    )
    assert "'[bold]0'" in result.err
    assert cli("convert", chunks, "-o", "a.arrow", "--skip-bad").status == 2
    again = cli("convert", chunks, "-o", "a.arrow", "--skip-bad", "--overwrite")
    assert again.out.startswith("Wrote 5 records to a.arrow")
    assert cli("diff", chunks, "a.arrow", "--skip-bad").out == "equal: 5 records\n"


def test_convert_passes_options_on(cli, tmp_path):
    source = saved(Records.from_arrays(**go_arrays(), ply=range(6)), tmp_path / "a.arrow")
    flags = ["--to", "gotch", "--batch-size", 4, "--dtype", "float32", "--encoding", "leela"]
    assert cli("convert", source, "-o", tmp_path / "go", *flags).status == 0
    with np.load(tmp_path / "go/batch-000001.npz") as batch:
        assert (batch["planes"].dtype, len(batch["planes"])) == (np.float32, 2)
    assert read_records(tmp_path / "go").encoding.name == "leela"
    flags = [
        "--to",
        "leela",
        "--binary",
        "--compression",
        "none",
        "--shard-size",
        5,
        "--drop",
        "ply",
    ]
    assert cli("convert", tmp_path / "go", "-o", tmp_path / "lz", *flags).status == 0
    assert (tmp_path / "lz/chunk-000001").stat().st_size == 2176


def test_info(cli):
    case = CASES[0]
    facts = cli("info", VECTORS / case["file"], "--json").json
    assert (
        facts.items()
        >= {
            "format": "arrow",
            "records": 2,
            "unknown_outcomes": 1,
            "digest": case["digest"],
        }.items()
    )
    assert facts["columns"][0] == {
        "name": "planes",
        "dtype": "bool",
        "shape": [1, 3, 3],
        "sha256": case["columns"]["planes"],
    }
    printed = cli("info", VECTORS / case["file"]).out
    assert case["digest"] in printed
    assert "bool[1,3,3]" in printed


def test_check_and_diff_on_a_damaged_copy(cli, tmp_path):
    sound, damaged = (saved(records(), tmp_path / f"{n}.arrow", compression="none") for n in "ab")
    replace_bytes(damaged, arrays()["policy"][13, 4].tobytes(), bytes(4))
    assert (
        cli("check", sound, "--json").json.items()
        >= {"ok": True, "records": 20, "checksums": True}.items()
    )
    result = cli("check", damaged, "--json")
    assert result.status == 2
    assert result.json.items() >= {"ok": False, "file": str(damaged), "record": 13}.items()
    assert "first in record 13 at [4]" in cli("diff", sound, damaged).out


def diff(cli, tmp_path, a, b, *flags):
    paths = (saved(each, tmp_path / f"{n}.arrow", overwrite=True) for n, each in enumerate((a, b)))
    return cli("diff", *paths, *flags)


def test_diff_reports_every_difference(cli, tmp_path):
    data = arrays(5000)
    data["planes"][[4200, 4999], 1, 2, 3] ^= 1
    data["outcome"][3] = 0
    other = Records.from_arrays(**data, ply=range(5000))
    result = diff(cli, tmp_path, records(5000)[:4999], other, "--json")
    assert (result.status, result.json["equal"]) == (1, False)
    assert result.json["structure"] == [
        "ply: no such column against int64[]",
        "records: 4,999 against 5,000",
    ]
    outcome, planes = result.json["values"]
    assert outcome == {
        "column": "outcome",
        "records": 1,
        "record": 3,
        "index": [],
        "a": "null",
        "b": "0.0",
    }
    assert (planes["records"], planes["record"], planes["index"]) == (1, 4200, [1, 2, 3])


@pytest.mark.parametrize(
    ("a", "b", "flags", "status"),
    [
        (0.0, -0.0, [], 1),
        (0.0, -0.0, ["--atol", 1e-9], 0),
        (np.nan, np.nan, [], 0),
        (np.nan, 1.0, ["--atol", 9], 1),
        (100.0, 101.0, ["--rtol", 0.01], 0),
        (100.0, 102.0, ["--rtol", 0.01], 1),
        (2**62, 2**62 + 1, [], 1),
        (1, 1.0, [], 1),
        ("a", "b", ["--atol", 1], 1),
        (1.0, 1.0, ["--atol", -1], 2),
    ],
)
def test_what_equal_means(cli, tmp_path, a, b, flags, status):
    assert diff(cli, tmp_path, records(1, x=[a]), records(1, x=[b]), *flags).status == status


def test_diff_compares_stated_encodings(cli, tmp_path):
    one, two = (records().with_encoding(Encoding(name)) for name in ("one", "two"))
    assert "encoding: one against two" in diff(cli, tmp_path, one, two).out
    assert diff(cli, tmp_path, one, records()).status == 0


def test_progress_is_drawn_on_a_terminal(tmp_path):
    source = saved(records(9000), tmp_path / "a.arrow")
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "interop", "convert", source, "-o", tmp_path / "b.arrow"]
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        drawn = b""
        # It is read as it comes, since a full terminal would block the command for good.
        with os.fdopen(screen, "rb", 0) as output, contextlib.suppress(OSError):
            while piece := output.read(4096):
                drawn += piece
    assert (process.returncode, b"9,000 records" in drawn) == (0, True)


def test_a_name_cannot_steer_the_terminal(cli, tmp_path):
    path = saved(records(**{"\x1b[2J": range(20)}), tmp_path / "\x1b[31m.arrow")
    printed = cli("info", path).out
    assert "\x1b" not in printed
    assert printed.count(r"\x1b[") == 2
