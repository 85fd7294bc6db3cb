"""A writer to a plain file or folder keeps every write that returned, however it ends."""

import gc
import os
import subprocess
import sys

import numpy as np
import pytest
from buffer_support import game, ids
from support import ROOT, saved

from interop import InteropError, OutputExistsError, Records, RecordWriter, read_records

OUTPUTS = pytest.mark.parametrize("name", ["games.arrow", "games"])


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@OUTPUTS
@pytest.mark.parametrize("error", [KeyboardInterrupt, ConnectionError])
def test_an_exception(tmp_path, name, error):
    with pytest.raises(error), RecordWriter(tmp_path / name) as writer:
        writer.write(**game(0))
        raise error
    assert (ids(tmp_path / name), names_in(tmp_path)) == ([0, 1, 2], [name])


def test_a_refused_batch(tmp_path):
    with pytest.raises(InteropError, match="ply"), RecordWriter(tmp_path / "a.arrow") as writer:
        writer.write(**game(0))
        writer.write(**game(3), ply=[1, 2, 3])
    assert read_records(tmp_path / "a.arrow").digest() == Records.from_arrays(**game(0)).digest()


def test_a_writer_that_is_dropped(tmp_path):
    RecordWriter(tmp_path / "a.arrow").write(**game(0))
    gc.collect()
    assert (ids(tmp_path / "a.arrow"), names_in(tmp_path)) == ([0, 1, 2], ["a.arrow"])


@OUTPUTS
def test_an_overwrite_that_is_cut_short_keeps_both(tmp_path, name):
    saved(Records.from_arrays(**game(100)), tmp_path / name)
    with (
        pytest.warns(UserWarning, match=rf"safe in .*{name}\.partial"),
        pytest.raises(KeyboardInterrupt),
        RecordWriter(tmp_path / name, overwrite=True) as writer,
    ):
        writer.write(**game(0))
        raise KeyboardInterrupt
    assert ids(tmp_path / name) == ids(tmp_path) == [100, 101, 102]
    with RecordWriter(tmp_path / name, overwrite=True) as writer:
        writer.write(**game(3))
    assert (ids(tmp_path / name), ids(tmp_path / f"{name}.partial")) == ([3, 4, 5], [0, 1, 2])


def test_a_second_writer_is_stopped_before_it_has_anything_to_lose(tmp_path):
    first, second = RecordWriter(tmp_path / "run"), RecordWriter(tmp_path / "run")
    first.write(**game(0))
    for attempt in (lambda: second.write(**game(3)), lambda: RecordWriter(tmp_path / "run")):
        with pytest.raises(OutputExistsError, match="append=True"):
            attempt()
    first.close()
    assert ids(tmp_path / "run") == [0, 1, 2]


def test_an_output_that_was_taken_meanwhile(tmp_path):
    (writer := RecordWriter(tmp_path / "a.arrow")).write(**game(0))
    saved(Records.from_arrays(**game(100)), tmp_path / "a.arrow")
    with pytest.raises(OutputExistsError, match="The new records are safe in"):
        writer.close()
    assert ids(tmp_path / "a.arrow.partial") == [0, 1, 2]


_ENDINGS = """
import os, signal, sys
from buffer_support import game, interop
os.chdir(sys.argv[1])
os.mkdir("empty")
interop.Records.from_arrays(**game(0)).digest()
is_child = not (child := os.fork())
names = ["killed.arrow", "killed", "empty"] if is_child else ["unclosed.arrow", "unclosed"]
writers = list(map(interop.RecordWriter, names))
for writer in writers:
    writer.write(**game(0))
    writer.write(**game(3))
os.kill(os.getpid(), signal.SIGKILL) if is_child else os.waitpid(child, 0)
os.chdir("/")
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork and SIGKILL")
def test_a_kill_and_a_script_that_just_ends(tmp_path, cli):
    paths = os.environ | {"PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'tests'}"}
    subprocess.run([sys.executable, "-c", _ENDINGS, tmp_path], env=paths, check=True, timeout=120)
    for name in ("killed.arrow", "killed", "empty", "unclosed.arrow", "unclosed"):
        assert ids(tmp_path / name) == list(range(6))
    assert (tmp_path / "unclosed.arrow").is_file()
    assert cli("info", tmp_path / "killed.arrow", "--json").json["records"] == 6
    assert len(read_records([tmp_path / "killed", tmp_path / "unclosed"])) == 12


def test_float64_becomes_the_nearest_float32(tmp_path):
    given = {"planes": np.full((1, 1, 1, 7), 0.1), "policy": [[1 / 7] * 7], "outcome": [0.3]}
    with RecordWriter(tmp_path / "a.arrow") as writer:
        writer.write(**given, q=[0.1])
    for records in (read_records(tmp_path / "a.arrow"), Records.from_arrays(**given, q=[0.1])):
        data = records.to_numpy()
        assert all(data[name].tobytes() == np.float32(given[name]).tobytes() for name in given)
        assert data["q"].tolist() == [0.1]
