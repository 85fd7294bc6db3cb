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
from interop.loader.assemble import Picks, joined
from interop.loader.batch import ExampleBatch
from interop.loader.pool import Pool
from interop.records.dense import Array, to_dense
from interop.records.layout import Column, TableLayout
from interop.threads import InOrder


class Window(NamedTuple):
    values: dict[str, Array]
    """Each input, target and mask as [examples, size], or [examples] for a scalar."""
    extras: dict[str, Array]


def trained_dtype(layout: TableLayout, column: Column, dtype: DTypeLike) -> np.dtype[Any]:
    """What a column is handed over as, with `dtype` in place of an input's float32."""
    wanted, trained = np.dtype(dtype).name, layout.roles.trained_dtype(column.name, column.dtype)
    require_choice("dtype", wanted, ("float32", "float16", "uint8"))
    if trained != "float32" or column.name not in layout.roles.inputs:
        return np.dtype(trained)
    if wanted == "uint8" and column.dtype not in ("bool", "uint8"):
        raise InteropError(f"{column.name} is {column.dtype}, which uint8 cannot hold")
    return np.dtype(wanted)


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
        self._roles = layout.roles
        self._dtypes = {each.name: trained_dtype(layout, each, dtype) for each in layout.trained}
        self._shapes = {each.name: each.shape for each in layout.trained}
        self._pools = {name: (Pool(1), Pool(2 * threads + 2)) for name in self._dtypes}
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
        window = Window(values, extras)
        self._whole = window if count == len(self._examples) else None
        return window

    def _room(self, column: Column, count: int) -> Array:
        trained = self._dtypes[column.name]
        stored = np.dtype("uint8" if column.dtype == "bool" else column.dtype)
        # numba has no float16.
        is_narrower = stored.itemsize < trained.itemsize and np.float16 not in (stored, trained)
        if not column.shape:
            return np.empty(count, trained)
        shape = (count, column.size)
        return self._pools[column.name][0].take(shape, stored if is_narrower else trained)[0]

    def expanded(self, parts: Sequence[Picks]) -> ExampleBatch:
        roles, gathered = self._roles, self._gathered
        return ExampleBatch(
            {name: gathered(name, parts) for name in roles.inputs},
            {name: gathered(name, parts) for name in roles.targets},
            {name: gathered(mask, parts) for name, mask in roles.masks.items()},
            np.concatenate([picks.indices for picks in parts]),
            {n: joined([p.window.extras[n][p.rows] for p in parts]) for n in self._extras},
        )

    def _gathered(self, name: str, parts: Sequence[Picks]) -> Array:
        if not (shape := self._shapes[name]):
            pieces = [picks.window.values[name].take(picks.rows) for picks in parts]
            return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
        count = sum([len(picks.rows) for picks in parts])
        out, at = self._pools[name][1].take((count, *shape), self._dtypes[name])[0], 0
        flat = out.reshape(count, -1)
        for window, rows, _, _ in parts:
            values, target = window.values[name], flat[at : (at := at + len(rows))]
            if out.dtype.char == "e":
                values, target = values.view(np.uint16), target.view(np.uint16)
            kernel.widen(values, rows, target)
        return out
