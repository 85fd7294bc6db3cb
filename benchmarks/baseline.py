"""The peer: a reader that handles one record at a time with NumPy, as Leela Zero's trainer does.

It validates what that reader validates, and writes nothing.
"""

import gzip
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Record = tuple[NDArray[np.uint8], NDArray[np.float32], float]


def read_lines(path: Path) -> list[str]:
    return gzip.decompress(path.read_bytes()).decode("ascii").splitlines()


def read_chunk(path: Path) -> Iterator[Record]:
    lines = read_lines(path)
    for first in range(0, len(lines), 19):
        yield read_record(*lines[first : first + 19])


def read_record(*lines: str) -> Record:
    *stones, side, shares, result = lines
    planes = [_plane(line) for line in stones]
    points = len(planes[0])
    planes += [np.full(points, side == turn, np.uint8) for turn in "01"]
    policy = np.array(shares.split()).astype(np.float32)
    outcome = float(result)
    if side not in "01" or len(policy) != points + 1 or np.isnan(policy).any() or abs(outcome) != 1:
        raise ValueError("bad record")
    return np.stack(planes), policy, outcome


def _plane(line: str) -> NDArray[np.uint8]:
    if line[-1] not in "01":
        raise ValueError("bad plane")
    bits = np.unpackbits(np.frombuffer(bytes.fromhex(line[:-1]), np.uint8))
    return np.concatenate([bits, np.array([line[-1]], np.uint8)])
