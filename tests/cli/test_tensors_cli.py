"""The commands on tensors and sequences."""

import subprocess
import sys

import numpy as np
import pytest
import support
from support import FIXTURES, ROOT, VECTORS
from tensor_support import assert_same

import interop
from interop import read_tensors, write_tensors

RAMP = np.arange(24, dtype=np.float32).reshape(2, 3, 4) + 0.5


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("ramp.npy", RAMP)


def test_through_every_format(cli):
    source = ["ramp.npy"]
    digest = cli("info", "ramp.npy", "--json").json["digest"]
    for name in ("npz", "safetensors", "pt", "arrow", "pb", "dat", "tensor", "json", "bin", "th"):
        to = {"bin": ["--to", "dl4j"], "th": ["--to", "thfile", "--ascii"]}.get(name, [])
        assert cli("convert", *source, "-o", f"x.{name}", *to).out.startswith("Wrote 1 tensor")
        source = [
            f"x.{name}",
            *(["--from", "thfile", "--dtype", "float32", "--shape", "2x3x4"] * (name == "th")),
        ]
        assert cli("info", *source, "--json").json["digest"] == digest
    assert cli("convert", *source, "-o", "x.gt").status == 0
    assert cli("diff", "x.gt", "ramp.npy") == (0, "equal: 1 tensor\n", "")
    assert cli("diff", "x.gt", *(word.replace("from", "from-b") for word in source)).status == 0
    assert cli("check", "x.gt", "--json").json == {"path": "x.gt", "ok": True, "tensors": 1}


def test_joining_choosing_and_casting(cli):
    np.save("count.npy", np.uint32([7]))
    assert cli("convert", "ramp.npy", "count.npy", "-o", "both.npz").status == 0
    refused = cli("convert", "both.npz", "-o", "x.dat")
    assert (refused.status, "uint32=int64" in refused.err) == (2, True)
    assert cli("convert", "both.npz", "-o", "x.dat", "--cast", "uint32=int64").status == 0
    assert_same(read_tensors("x.dat"), {"ramp": RAMP, "count": np.int64([7])})
    assert cli("convert", "x.dat", "-o", "x.npy", "--tensor", "count").status == 0
    assert np.load("x.npy").tolist() == [7]
    assert "float32[2,3,4]" in cli("info", "x.dat").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["convert", "ramp.npy", "-o", "x.parquet"], "cannot tell the format to write"),
        (["convert", "ramp.npy", "-o", "x", "--to", "leela"], "unknown tensors format 'leela'"),
        (["convert", "ramp.npy", "-o", "x.npz", "--shuffle"], "--shuffle (shuffle=) is no option"),
        (["convert", "ramp.npy", "-o", "x.npz", "--batch-size", "2"], "no option for writing npz"),
        (["convert", "ramp.npy", "-o", "x.npz", "--tensor", "w"], "no tensor 'w'"),
        (["convert", "ramp.npy", "-o", "x.npz", "--as", "records"], "cannot be written as records"),
        (["convert", VECTORS / "bool.arrow", "-o", "x.npz", "--cast", "int8"], "--cast"),
        (["info", "ramp.npy", "--kind", "pictures"], "unknown kind"),
        (["diff", "ramp.npy", VECTORS / "bool.arrow"], "holds tensors and"),
        (["diff", "ramp.npy", "ramp.npy", "--classes", "2"], "--classes"),
    ],
)
def test_errors(cli, arguments, message):
    result = cli(*arguments)
    assert (result.status, message in result.err) == (2, True), result.err


def test_diff(cli):
    write_tensors({"w": RAMP.transpose(0, 2, 1), "b": [1.0, 0.0]}, "a.npz")
    write_tensors({"w": RAMP, "b": [1.0, 0.0]}, "b.pt")
    result = cli("diff", "a.npz", "b.pt")
    expected = "different:\n  tensor 'w': shape [2,4,3] against [2,3,4]; likely cause: transposed\n"
    assert result[:2] == (1, expected)
    assert cli("diff", "a.npz", "b.pt", "--tensor", "b").status == 0
    write_tensors({"b": [1.0, 1e-9]}, "c.npz")
    [found] = cli("diff", "c.npz", "b.pt", "--tensor", "b", "--json").json["tensors"]
    assert (found["values"]["index"], found["values"]["relative"]) == ([1], "Infinity")
    assert cli("diff", "c.npz", "b.pt", "--tensor", "b", "--atol", "1e-8").status == 0


def test_csv_to_a_trainer(cli, tmp_path):
    (tmp_path / "t.csv").write_text("id;t;x;y\na;1;NaN;0\na;3;2,5;1\nb;2;4;1\nb;9;5;0\n")
    flags = ["--id-column", "id", "--time-column", "t", "--window", "1..3", "--num-labels", "1"]
    result = cli("convert", "t.csv", "-o", "out", "--to", "dl4j", *flags)
    assert result.out == "Wrote 2 sequences to out (dl4j).\n"
    assert result.err.splitlines() == [
        "note: 1 NaN or empty value became 0",
        "note: 3 missing steps masked",
        "note: 1 row outside the window left out",
    ]
    assert cli("diff", "t.csv", "out/batch-000000.bin", *flags).status == 0
    assert cli("convert", "out", "-o", "x.safetensors").status == 0
    assert read_tensors("x.safetensors")["features_0"].tolist() == [[[0, 0, 2.5]], [[0, 4, 0]]]
    assert cli("diff", "out", "x.safetensors").status == 0
    lone, folder = (cli("info", path, "--json").json for path in ("out/batch-000000.bin", "out"))
    assert (lone["kind"], lone["sequences"], lone["digest"]) == ("sequences", 2, folder["digest"])
    assert cli("check", "out").out.startswith("out: 2 sequences")


def test_games_and_back(cli):
    chunk = ROOT / "interop/demo/generated.0.gz"
    assert cli("convert", chunk, "-o", "games.arrow", "--as", "sequences").status == 0
    assert cli("info", "games.arrow", "--json").json["kind"] == "sequences"
    assert cli("convert", "games.arrow", "-o", "back.gz").status == 0
    assert cli("convert", "games.arrow", "-o", "back.arrow", "--as", "records").status == 0
    assert cli("diff", chunk, "back.gz").status == cli("diff", chunk, "back.arrow").status == 0


def test_records_stay_records_among_other_files(cli, tmp_path):
    support.saved(support.records(), tmp_path / "run/a.arrow")
    (tmp_path / "run/a.csv").write_text("1,2\n")
    assert cli("info", "run", "--json").json["records"] == 20
    interop.write_records(support.records(), "export", "dl4j")
    assert cli("info", "export/batch-000000.bin", "--from", "dl4j", "--json").json["records"] == 20


def test_a_slow_import_waits_until_it_is_needed():
    script = (
        "import sys, interop; interop.write_tensors([1.5], 'x.dat'); interop.read_tensors('x.dat');"
        "import interop.formats.dl4j.records; sys.exit('ml_dtypes' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_chunk_is_records_whatever_its_name(cli, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/chunk.dat").write_bytes(support.chunk_text(support.go_arrays()))
    (tmp_path / "run/a.csv").write_text("1,2\n")
    for path in ("run", "run/chunk.dat"):
        assert cli("info", path, "--json").json["records"] == 6


def test_tensors_and_models_share_formats(cli):
    assert cli("convert", "ramp.npy", "-o", "ramp.onnx").status == 0
    assert cli("diff", "ramp.npy", "ramp.onnx").status == 0
    model = min(FIXTURES.glob("onnx/*.onnx"))
    assert cli("convert", model, "-o", "weights.safetensors").status == 0
    assert_same(read_tensors("weights.safetensors"), interop.read_model(model).state_dict())
    interop.testing.assert_equal(model, interop.read_model(model, "weights.safetensors"))
    changed = {name: weight * 2 for name, weight in read_tensors("weights.safetensors").items()}
    with pytest.raises(AssertionError, match="largest error"):
        interop.testing.assert_equal(model, interop.read_model(model, changed))
