"""`--data`, and a model's encoding."""

from dataclasses import replace

import net_support as nets
import numpy as np
import pytest
from support import FIXTURES, ROOT

import interop
from interop.records.encoding import KATAGO

DEMO = ROOT / "interop/demo/generated.0.gz"


@pytest.fixture
def net(tmp_path):
    return nets.zipped(tmp_path / "net.gz", nets.leela(side=9, blocks=1))


def test_records_find_what_only_real_positions_show(cli, tmp_path, net):
    assert cli("convert", net, "-o", tmp_path / "a.onnx").status == 0
    assert cli("info", tmp_path / "a.onnx", "--json").json["encoding"]["name"] == "leela"
    same = cli("diff", net, tmp_path / "a.onnx", "--data", DEMO)
    assert (same.status, same.out) == (0, f"equal: largest error 0 on 32 records of {DEMO}\n")
    blacks = nets.zipped(tmp_path / "blacks.gz", nets.leela(2, side=9, blocks=1))
    assert "output value" in cli("diff", net, blacks, "--data", DEMO).out

    planes = interop.read_records(DEMO).to_numpy()["planes"]
    np.save(tmp_path / "black.npy", planes[planes[:, 16, 0, 0] == 1][:5])
    assert "on 5 examples" in cli("diff", net, blacks, "--data", tmp_path / "black.npy").out
    examples = interop.Examples.from_arrays({"x": planes[:7]}, {"y": np.arange(7)})
    interop.write_examples(examples, tmp_path / "seven.arrow")
    assert "on 7 examples" in cli("diff", net, net, "--data", tmp_path / "seven.arrow").out


def test_verify_runs_on_them(cli, net):
    result = cli("verify", net, "--data", DEMO, "--runtimes", "reference", "--json").json
    assert result["equal"] and f"it ran on 32 records of {DEMO}" in result["notes"]


def test_encodings_must_agree(cli, tmp_path, net):
    interop.convert(DEMO, other := tmp_path / "other.arrow", encoding="minigo-agz")
    for command in (["verify", net], ["diff", net, net]):
        result = cli(*command, "--data", other)
        assert result.status == 2
        assert f"takes the leela encoding, but {other} holds minigo-agz" in result.err
    one, three = (nets.zipped(tmp_path / f"{n}.gz", nets.lc0(n)) for n in (1, 3))
    assert "format 1) encoding, but B takes lc0 (input format 3)" in cli("diff", one, three).err
    assert "holds lc0" in cli("verify", one, "--data", FIXTURES / "nets/lc0-selfplay-3.gz").err
    assert "expected shape [N,18,9,9]" in (
        cli("verify", net, "--data", FIXTURES / "leelaz-corners.gz").err
    )


def test_an_encoding_can_be_stated(cli, tmp_path, net):
    interop.write_model(replace(interop.read_model(net), encoding=None), bare := tmp_path / "a.zip")
    assert "states no encoding" in cli("convert", bare, "-o", tmp_path / "a.txt").err
    assert cli("convert", bare, "-o", tmp_path / "a.onnx", "--encoding", "leela").status == 0
    assert interop.read_model(tmp_path / "a.onnx").encoding.name == "leela"
    assert "has 22 planes" in cli("info", bare, "--encoding", "katago").err
    assert "said to take katago" in cli("info", net, "--encoding", "katago").err


def test_katago_takes_its_second_input_and_only_whole_boards(cli, tmp_path):
    net, random = nets.zipped(tmp_path / "net.gz", nets.katago(8)), np.random.default_rng(0)
    planes = random.random((6, 22, 5, 5)) < 0.3
    planes[:4, 0] = True
    records = interop.Records.from_arrays(
        planes=planes,
        policy=np.full((6, 26), 1 / 26, np.float32),
        outcome=np.ones(6, np.float32),
        global_input=random.random((6, 19), np.float32),
        encoding=KATAGO,
    )
    interop.write_records(records, data := tmp_path / "a.arrow")
    result = cli("diff", net, net, "--board-size", 5, "--data", data)
    assert "on 4 records" in result.out and "smaller than their planes" in result.err
