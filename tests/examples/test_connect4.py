"""The self-play example: its rules, and a short form of its loop."""

import importlib

import numpy as np
import pytest
from support import ROOT

import interop
from interop.runtimes.predictors import GoPredictor


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/connect4")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    return importlib.import_module


@pytest.mark.parametrize(
    ("moves", "result"),
    [("0101010", -1), ("0011223", -1), ("01122323363", -1), ("65544343303", -1), ("001122", None)],
)
def test_the_rules(example, moves, result):
    position = example("play").Position()
    for move in moves:
        assert position.result() is None
        position = position.after(int(move))
    assert position.result() == result


def test_a_short_run_beats_its_first_net(example, tmp_path):
    torch = pytest.importorskip("torch")
    if lacking := GoPredictor().missing():
        pytest.skip("; ".join(lacking))
    threads = torch.get_num_threads()
    try:
        results = example("loop").train(tmp_path / "run", 2, 40, ["python", "go"])
    finally:
        torch.set_num_threads(threads)
    assert results.count(1) > results.count(-1)
    records = interop.read_records(tmp_path / "run/replay")
    assert (records.encoding.symmetries, len(set(records.to_numpy()["game"]))) == ("mirror", 160)
    data = records.to_numpy()
    stones = data["planes"].sum(axis=1)
    assert (stones[:, :-1] <= stones[:, 1:]).all()  # No stone floats.
    is_last = np.append(np.diff(data["game"]) != 0, True)
    assert (data["outcome"][is_last] >= 0).all()  # Whoever moves last has not lost.
