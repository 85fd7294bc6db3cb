"""The windows and batches of examples."""

from collections.abc import Sequence
from contextlib import closing
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from interop.errors import InteropError, require_choice
from interop.examples.dataset import Examples
from interop.loader import kernel
from interop.loader.assemble import Picks
from interop.loader.batch import ExampleBatch, joined
from interop.loader.pool import Pool
from interop.records.dense import Array, to_dense
from interop.records.layout import Column, TableLayout
from interop.threads import InOrder


class Window(NamedTuple):
    values: dict[str, Array]
    """Each input, target and mask as [examples, size], or [examples] for a scalar."""
    extras: dict[str, Array]

    def only(self, rows: Array) -> "Window":
        """A copy of these rows, which lets the others go."""
        return Window(*({name: each[rows] for name, each in group.items()} for group in self))


def trained_dtype(layout: TableLayout, column: Column, dtype: DTypeLike) -> np.dtype[Any]:
    """What a column is handed over as, with `dtype` in place of an input's float32."""
    wanted, trained = np.dtype(dtype).name, layout.roles.trained_dtype(column.name, column.dtype)
    require_choice("dtype", wanted, ("float32", "float16", "uint8"))
    if trained != "float32" or column.name not in layout.roles.inputs:
        return np.dtype(trained)
    if wanted == "uint8" and column.dtype not in ("bool", "uint8"):
        raise InteropError(f"{column.name} is {column.dtype}, which uint8 cannot hold")
    return np.dtype(wanted)


def _bits(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """numba has no float16, so that is never widened there, and is copied as its bits."""
    return np.dtype(np.uint16) if dtype == np.float16 else dtype


class ExampleFeed:
    """A window holds tensors in their stored type if that is narrower, and a batch widens them."""

    def __init__(
        self, examples: Examples, columns: Sequence[str], dtype: DTypeLike, threads: int
    ) -> None:
        layout = examples.layout
        layout.require_writable()
        for name in columns:
            require_choice("extra column", name, tuple(layout.extra_names))
        self._examples, self._extras, self._threads = examples, list(columns), threads
        self._dtypes = {each.name: trained_dtype(layout, each, dtype) for each in layout.trained}
        self._pools = {name: Pool(1) for name in self._dtypes}
        roles = layout.roles
        groups = [{name: name for name in each} for each in (roles.inputs, roles.targets)]
        self._plan = [
            (
                group,
                key,
                name,
                layout.named[name].shape,
                _bits(self._dtypes[name]),
                Pool(2 * threads + 2),
            )
            for group, names in enumerate([*groups, dict(roles.masks)])
            for key, name in names.items()
        ]
        self._whole: Window | None = None

    def read(self, blocks: Sequence[range]) -> Window:
        """A window of all the examples is read once and kept."""
        if self._whole:
            return self._whole
        count = sum(map(len, blocks))
        values = {each.name: self._room(each, count) for each in self._examples.layout.trained}

        def fill(placed: tuple[range, int]) -> list[pa.RecordBatch]:
            (block, at), extras = placed, []
            for batch in self._examples[block.start : block.stop].batches():
                for name, held in values.items():
                    with np.errstate(over="ignore"):
                        rows = held[at : at + len(batch)]
                        rows[:] = to_dense(name, batch[name]).reshape(rows.shape)
                extras.append(batch.select(self._extras))
                at += len(batch)
            return extras

        with closing(InOrder(fill, self._threads)) as pool:
            filled = pool.map(zip(blocks, accumulate(map(len, blocks), initial=0), strict=False))
            batches = [batch for each in filled for batch in each]
        extras = {n: to_dense(n, pa.concat_arrays([b[n] for b in batches])) for n in self._extras}
        tensors = {name: x.view(_bits(x.dtype)) for name, x in values.items() if x.ndim > 1}
        window = Window(values | tensors, extras)
        self._whole = window if count == len(self._examples) else None
        return window

    def _room(self, column: Column, count: int) -> Array:
        trained = self._dtypes[column.name]
        stored = np.dtype("uint8" if column.dtype == "bool" else column.dtype)
        is_narrower = stored.itemsize < trained.itemsize and np.float16 not in (stored, trained)
        if not column.shape:
            return np.empty(count, trained)
        shape = (count, column.size)
        return self._pools[column.name].take(shape, stored if is_narrower else trained)[0]

    def expanded(self, parts: Sequence[Picks]) -> ExampleBatch:
        (window, rows, index, _), *others = parts
        if others:
            window, rows = _copied(parts), np.arange(sum(len(picks.rows) for picks in parts))
            index = np.concatenate([picks.indices for picks in parts])
        batch, count = ExampleBatch({}, {}, {}, index, {}), len(rows)
        groups = batch.inputs, batch.targets, batch.masks
        for group, key, name, shape, dtype, pool in self._plan:
            if shape:
                out = pool.flat(count * window.values[name].shape[1], dtype)
                kernel.widen(window.values[name], rows, out.reshape(count, -1))
                groups[group][key] = np.ndarray((count, *shape), self._dtypes[name], out)
            else:
                groups[group][key] = window.values[name].take(rows)
        for name in self._extras:
            batch.extras[name] = joined([window.extras[name][rows]])
        return batch


def _copied(parts: Sequence[Picks]) -> Window:
    """A small window of just these examples, for a batch that straddles two."""
    first = parts[0].window
    return Window(
        {n: np.concatenate([p.window.values[n][p.rows] for p in parts]) for n in first.values},
        {n: joined([p.window.extras[n][p.rows] for p in parts]) for n in first.extras},
    )
