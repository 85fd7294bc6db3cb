"""The pickles here are laid out as alpha-zero-general's `Coach` lays out its own."""

import os
import pickle
from collections import deque

import numpy as np
import pytest

from interop import BadRecordError, InteropError, read_records

BOARD = np.array([[1, 0, -1], [0, -1, 1]])
EXAMPLE = BOARD, [1 / 7, 6 / 7, 0], 1


def pickled(folder, history, protocol=4, name="checkpoint_0.pth.tar.examples"):
    (folder / name).write_bytes(pickle.dumps(history, protocol))
    return folder / name


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_examples(tmp_path, protocol):
    boards = [BOARD, BOARD[:, ::-1], np.asfortranarray(BOARD), BOARD.astype(">i2"), -BOARD * 1.0]
    policies = [EXAMPLE[1], [0, 1, 0], list(np.array([0.5, 0, 0.5])), np.eye(3)[2], (1, 0, 0)]
    values = [1, -1, 1e-4, np.int64(-1), np.float32(0.5)]
    examples = list(zip(boards, policies, values, strict=True))
    history = [deque(examples[:2], 200_000), deque(), deque(examples[2:], 200_000)]
    data = read_records(pickled(tmp_path, history, protocol, "unnamed")).to_numpy()
    assert data["planes"].tolist() == [[board.tolist()] for board in boards]
    assert data["policy"].tobytes() == np.array(policies, "f4").tobytes()
    assert data["outcome"].tobytes() == np.array(values, "f4").tobytes()
    assert data["iteration"].tolist() == [0, 0, 2, 2, 2]


@pytest.mark.parametrize("protocol", [4, 5])
def test_boards_of_three_axes_in_any_order(tmp_path, protocol):
    board = np.arange(24).reshape(2, 3, 4).transpose(1, 0, 2)
    [record] = read_records(pickled(tmp_path, [deque([(board, [1], 1)])], protocol))
    assert record["planes"].tolist() == board.tolist()


def test_no_code_is_run(tmp_path):
    class Board:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(InteropError, match=r"names \w+\.mkdir, and no code is ever run"):
        read_records(pickled(tmp_path, [deque([(Board(), [1], 1)])]))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    "bad", [(BOARD.T, [1, 0, 0], 1), (BOARD, ["a"] * 3, 1), (BOARD, [1, 0, 0], None), (BOARD, 1)]
)
def test_a_bad_example_is_named(tmp_path, bad):
    with pytest.raises(BadRecordError, match=r"record 1 .* expected"):
        read_records(pickled(tmp_path, [deque([EXAMPLE, bad])]))


def test_what_is_no_history(tmp_path):
    for history, message in [
        ([deque()], "no example"),
        ([EXAMPLE], "a list of iterations"),
        ([deque([EXAMPLE] * 1000)] * 1000, "over the limit of 16 values a byte"),
        ([deque([(np.array([None]), [1], 1)])], "arrays of numbers"),
    ]:
        with pytest.raises(InteropError, match=message):
            read_records(pickled(tmp_path, history))
    path = pickled(tmp_path, [deque([EXAMPLE])])
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InteropError, match="damaged or cut short"):
        read_records(path)
