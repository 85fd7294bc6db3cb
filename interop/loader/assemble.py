"""From rows of a window to a batch."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from interop.errors import InteropError, require_choice
from interop.loader import kernel
from interop.loader.batch import NO_MOVE, Batch
from interop.loader.pool import Pool
from interop.loader.symmetries import Turning
from interop.records.dense import Array
from interop.records.layout import Layout


class Picks(NamedTuple):
    """The records that one window gives to a batch."""

    window: Any
    """As the reader of the kind holds it."""
    rows: Array
    indices: Array
    symmetries: Array


class Assembler:
    def __init__(
        self,
        layout: Layout,
        turning: Turning,
        dtype: DTypeLike,
        axes: str,
        argmax: bool,
        threads: int,
    ) -> None:
        require_choice("layout", axes, ("nchw", "nhwc"))
        require_choice("dtype", np.dtype(dtype).name, ("float32", "float16", "uint8"))
        self._stored, self._argmax, self._turns = layout.planes, argmax, turning.columns
        self.dtype = np.dtype(np.dtype(dtype).name)
        self._require_room(layout.planes.dtype)
        _, height, width = layout.planes.shape
        planes, points, self.move_sources = turning.sources
        boards = points.reshape(-1, height, width)
        sources = planes[:, :, None, None] * np.uint32(height * width) + boards[:, None]
        sources = sources.transpose(0, 2, 3, 1) if axes == "nhwc" else sources
        self.shape = sources.shape[1:]
        self.plane_sources = np.ascontiguousarray(sources).reshape(len(sources), -1)
        by_words = axes == "nchw" and turning.is_rigid and height == width <= kernel.WORD_BITS
        self._plans = _plans(boards) if by_words else None
        self._move_targets = np.argsort(self.move_sources, axis=1)
        self._pools = Pool(2 * threads + 2), Pool(2 * threads + 2)

    def expanded(self, parts: Sequence[Picks]) -> Batch:
        count = sum(len(picks.rows) for picks in parts)
        planes, memory = self._pools[0].take((count, *self.shape), self.dtype)
        at = 0
        for picks in parts:
            self._fill_planes(picks, memory[at * planes[0].nbytes :])
            at += len(picks.rows)
        return self._batch(parts, planes, self._policy(parts, count))

    def packed(self, parts: Sequence[Picks]) -> Batch:
        """The planes as they are stored and the distributions unturned, for a device to finish."""
        self._require_room(parts[0].window.dtype)
        planes = np.concatenate([picks.window.planes[picks.rows] for picks in parts])
        if self._argmax:
            return self._batch(parts, planes, self._policy(parts, len(planes)))
        return self._batch(parts, planes, np.concatenate([p.window.policy[p.rows] for p in parts]))

    def _require_room(self, stored: str) -> None:
        if stored == "float32" and self.dtype == np.uint8:
            raise InteropError("these planes are float32, which uint8 cannot hold")

    def _fill_planes(self, picks: Picks, memory: Array) -> None:
        window, rows, _, symmetries = picks
        values = memory[: len(rows) * self._stored.size * self.dtype.itemsize].view(self.dtype)
        if window.dtype != "bool":
            self._require_room(window.dtype)  # A replay buffer's planes can grow wider.
            stored = window.planes.view(window.dtype)
            # numba has no float16, so that takes a second step.
            out = np.empty(values.shape, stored.dtype) if self.dtype == np.float16 else values
            kernel.gather(stored, rows, symmetries, self.plane_sources, out.reshape(len(rows), -1))
            if out is not values:
                values[:] = out
            return
        bits = f"u{self.dtype.itemsize}"
        one = int(np.ones(1, self.dtype).view(bits)[0])
        if self._plans is None:
            out = values.view(bits).reshape(len(rows), -1)
            kernel.gather_bits(window.planes, rows, symmetries, self.plane_sources, one, out)
        else:
            shape, plans = (window.cell_bytes, *self._stored.shape[:2]), self._plans.copy()
            kernel.expand_boards(
                window.plane_bytes, shape, rows, symmetries, plans, one, memory.view(bits)
            )

    def _policy(self, parts: Sequence[Picks], count: int) -> Array:
        if self._argmax:
            moves = (self._move_targets[p.symmetries, p.window.policy[p.rows]] for p in parts)
            return np.where(_policy_mask(parts), np.concatenate(list(moves)), NO_MOVE)
        policy, _ = self._pools[1].take((count, self.move_sources.shape[1]), np.float32)
        at = 0
        for window, rows, _, symmetries in parts:
            kernel.gather(
                window.policy,
                rows,
                symmetries,
                self.move_sources,
                policy[at : (at := at + len(rows))],
            )
        return policy

    def _batch(self, parts: Sequence[Picks], planes: Array, policy: Array) -> Batch:
        symmetry = np.concatenate([picks.symmetries for picks in parts])
        extras = {}
        for name in parts[0].window.extras:
            values = joined([picks.window.extras[name][picks.rows] for picks in parts])
            extras[name] = turn(values, symmetry) if (turn := self._turns.get(name)) else values
        return Batch(
            planes,
            policy,
            _policy_mask(parts),
            np.concatenate([picks.window.outcome[picks.rows] for picks in parts]),
            np.concatenate([picks.window.outcome_mask[picks.rows] for picks in parts]),
            np.concatenate([picks.indices for picks in parts]),
            symmetry,
            extras,
        )


def _policy_mask(parts: Sequence[Picks]) -> Array:
    return np.concatenate([picks.window.policy_mask[picks.rows] for picks in parts])


def joined(pieces: Sequence[Array]) -> Array:
    """A masked array only if there are nulls. Floats are NaN there, should the mask be dropped."""
    if not any(map(np.ma.is_masked, pieces)):
        return np.ma.getdata(pieces[0] if len(pieces) == 1 else np.concatenate(pieces))
    values = np.ma.concatenate(pieces)
    if values.dtype != object:
        values.data[values.mask] = np.nan if values.dtype.kind == "f" else 0
    return values


def _plans(points: Array) -> Array:
    """What `kernel.expand_boards` needs to know of each symmetry."""
    side = points.shape[1]
    plans = np.zeros((len(points), 4, kernel.WORD_BITS), np.uint32)
    for plan, (rows, columns) in zip(
        plans, (np.divmod(grid, side) for grid in points), strict=True
    ):
        transposed = rows[0, 0] != rows[0, -1]
        plan[0, :side] = rows[0] if transposed else rows[:, 0]
        plan[1, :side] = 1 << (columns[:, 0] if transposed else columns[0])
        plan[2] = transposed
    return plans
