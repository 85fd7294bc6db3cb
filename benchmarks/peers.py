"""Loaders that a careful user would write: packed rows, and one symmetry for a whole batch."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import interop
from benchmarks.measure import Job

Arrays = dict[str, Any]


def packed(records: interop.Records) -> Arrays:
    arrays = records.to_numpy()
    return arrays | {"planes": np.packbits(arrays["planes"].reshape(len(records), -1), axis=1)}


def with_numpy(arrays: Arrays, shape: tuple[int, ...], size: int) -> Job:
    """All the rows are in memory already."""

    def take(rows: Any) -> Arrays:
        return {name: values[rows] for name, values in arrays.items()}

    return _epoch(take, len(arrays["outcome"]), shape, size)


def with_hugging_face(arrays: Arrays, shape: tuple[int, ...], size: int, folder: Path) -> Job:
    """From its memory-mapped Arrow files."""
    import datasets

    datasets.disable_progress_bars()
    columns = {
        name: datasets.List(datasets.Value(x.dtype.name), x.shape[1])
        if x.ndim > 1
        else datasets.Value(x.dtype.name)
        for name, x in arrays.items()
    }
    datasets.Dataset.from_dict(arrays, datasets.Features(columns)).save_to_disk(folder)
    stored = datasets.load_from_disk(folder).with_format("arrow")

    def take(rows: Any) -> Arrays:
        """Its NumPy format is slower than Arrow's own, and would widen the bytes to int64."""
        table = stored[rows].combine_chunks()
        flat = {name: table[name].chunk(0) for name in arrays}
        return {
            name: x.flatten().to_numpy().reshape(len(x), -1)
            if arrays[name].ndim > 1
            else x.to_numpy()
            for name, x in flat.items()
        }

    return _epoch(take, len(stored), shape, size)


def _epoch(take: Callable[[Any], Arrays], count: int, shape: tuple[int, ...], size: int) -> Job:
    def batches() -> Iterator[tuple[Any, Any, Any]]:
        random = np.random.default_rng()
        order = random.permutation(count)
        for at in range(0, min(count, 200 * size), size):
            yield finished(take(order[at : at + size]), shape, int(random.integers(8)))

    return lambda: sum(len(outcome) for _, _, outcome in batches())


def finished(rows: Arrays, shape: tuple[int, ...], symmetry: int) -> tuple[Any, Any, Any]:
    planes = np.unpackbits(rows["planes"], axis=1, count=math.prod(shape)).reshape(-1, *shape)
    moves = rows["policy"][:, :-1].reshape(-1, *shape[1:])
    if symmetry >= 4:
        planes, moves = planes.mT, moves.mT
    planes, moves = (np.rot90(each, symmetry, (-2, -1)) for each in (planes, moves))
    policy = np.column_stack([moves.reshape(len(moves), -1), rows["policy"][:, -1]])
    return planes.astype(np.float32, order="C"), policy, rows["outcome"]
