"""A short run of what `python -m tests.fuzzing` does at length."""

import gzip
import io
import zipfile
from collections import defaultdict
from random import Random

import pytest

from tests.fuzzing.containers import mutated
from tests.fuzzing.engine import fuzz
from tests.fuzzing.planted import SOUND
from tests.fuzzing.subject import MODULES, subjects_in

INPUTS = defaultdict(
    lambda: 30, {"tests.fuzzing.models": 20, "tests.fuzzing.nets": 15, "tests.fuzzing.tensors": 60}
)
PLANTED = {"modules": ["tests.fuzzing.planted"], "seconds": 0.2}


@pytest.mark.parametrize("module", MODULES)
def test_mutated_files_are_read_or_refused(tmp_path, module):
    counts, faults = fuzz(tmp_path, INPUTS[module], modules=[module])
    assert not faults, "\n\n".join(map(str, faults))
    assert list(counts) == list(subjects_in([module]))
    for name, count in counts.items():
        assert count["refused"] + count["read"] == INPUTS[module] and count["refused"], name


def test_planted_faults_are_found_and_can_be_replayed(tmp_path):
    counts, faults = fuzz(tmp_path / "all", 2, seed=5, **PLANTED)
    assert counts == {
        "crash": {"crash": 2},
        "hang": {"hang": 2},
        "wrong": {"wrong value": 2},
        "exception": {"exception": 2},
        "memory": {"exception": 2},
        "warning": {"warning": 2},
        "sound": {"refused": 2},
    }
    assert "planted.py" in faults[1].details and "planted.py" in faults[2].details
    assert "--only crash --seed 5 --first 1 --inputs 1" in str(faults[1])
    assert SOUND not in [fault.path.read_bytes() for fault in faults]
    _, [again] = fuzz(tmp_path / "one", 1, seed=5, only=["crash"], first=1, **PLANTED)
    assert again.path.read_bytes() == faults[1].path.read_bytes() != faults[0].path.read_bytes()


def test_mutations_reach_inside_nested_containers():
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("inner.gz", gzip.compress(SOUND, mtime=1))
    reached = 0
    for seed in range(100):
        content, repacked = mutated(packed.getvalue(), Random(seed))
        if repacked and (archive := zipfile.ZipFile(io.BytesIO(content))).namelist():
            inner = archive.read("inner.gz")
            is_sound_gzip = inner.startswith(b"\x1f\x8b\x08\0\0\0\0\0")  # It has no date.
            reached += is_sound_gzip and gzip.decompress(inner) != SOUND
    assert reached > 30
