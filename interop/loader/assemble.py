"""From rows of a window to a batch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from interop.errors import InteropError, require_choice
from interop.loader import kernel
from interop.loader.batch import NO_MOVE, Batch, joined
from interop.loader.pool import Pool
from interop.loader.symmetries import Turning
from interop.loader.window import Located, stored_rows
from interop.records.dense import Array
from interop.records.layout import Column, Layout
from interop.records.scaled import BITS
from interop.records.training import LEGAL, Training


class Picks(NamedTuple):
    """The records that one window gives to a batch."""

    window: Any
    """As the reader of the kind holds it."""
    rows: Array
    indices: Array
    symmetries: Array

    def detached(self) -> "Picks":
        """The same records in a window of their own, if the kind has such."""
        if not hasattr(self.window, "only"):
            return self
        return self._replace(window=self.window.only(self.rows), rows=np.arange(len(self.rows)))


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
        self._argmax, self._turns, self._training = argmax, turning.columns, Training(layout)
        self.dtype = np.dtype(np.dtype(dtype).name)
        self._require_room(layout.planes.dtype)
        count, height, width = layout.planes.shape
        planes, points, self.move_sources = turning.sources
        boards = points.reshape(-1, height, width)
        sources = planes[:, :, None, None] * np.uint32(height * width) + boards[:, None]
        sources = sources.transpose(0, 2, 3, 1) if axes == "nhwc" else sources
        self.shape = sources.shape[1:]
        self.plane_sources = np.ascontiguousarray(sources).reshape(len(sources), -1)
        self._plane_order, self._is_nchw, self._is_still = planes, axes == "nchw", len(planes) == 1
        self._by_words = self._is_nchw and turning.is_rigid and height == width <= kernel.MAX_SIDE
        self._plans = _plans(boards) if self._by_words else np.empty(0)
        self._bits = np.dtype(f"u{self.dtype.itemsize}")  # numba has no float16.
        self._ones = np.ones((1, count), self.dtype).view(self._bits)
        self._move_targets = np.argsort(self.move_sources, axis=1)
        self._pools = [Pool(2 * threads + 2) for _ in range(3)]

    def expanded(self, parts: Sequence[Picks]) -> Batch:
        columns, (cells, labels), symmetries = self._located(parts)
        planes, memory = self._pools[0].take((len(symmetries), *self.shape), self.dtype)
        moves, policy = cells[-1] if columns[-1].name == "policy" else None, None
        if columns[0].dtype != "bool":
            self._fill_from_numbers(cells[0], columns[0].dtype, symmetries, planes)
        elif not self._by_words:
            self._fill_from_bits(cells[0], self._scales(columns, cells), symmetries, planes)
        else:
            scales, turned = self._scales(columns, cells), None if self._is_still else moves
            policy = self._fill_boards(cells[0], scales, turned, symmetries, memory)
        if policy is None and moves is not None:
            policy = self._policy(moves, None if self._is_still else symmetries)
        return self._batch(parts, labels, symmetries, planes, policy)

    def packed(self, parts: Sequence[Picks]) -> "Packed":
        columns, (cells, labels), symmetries = self._located(parts)
        stored, planes, policy = columns[0], stored_rows(columns[0], cells[0]), None
        is_turned = self._training.has_marks  # The legal moves come of it, and must be turned.
        if columns[-1].name == "policy":
            policy = self._policy(cells[-1], symmetries if is_turned else None)
        scales = self._scales(columns, cells).view(self.dtype) if stored.name == BITS else None
        batch = self._batch(parts, labels, symmetries, planes, policy)
        return Packed(batch, stored.dtype == "bool", scales, is_turned or self._argmax)

    def _located(self, parts: Sequence[Picks]) -> tuple[Sequence[Column], Located, Array]:
        """The windows' columns, where the records lie in them, and their symmetries."""
        window, rows, _, symmetries = parts[0]
        self._require_room(window.columns[0].dtype)  # A replay buffer's planes can grow wider.
        if len(parts) == 1:
            return window.columns, window.locate(rows), symmetries
        each = zip(*(picks.window.locate(picks.rows) for picks in parts), strict=True)
        located = Located(*(np.concatenate(arrays, axis=1) for arrays in each))
        return window.columns, located, np.concatenate([picks.symmetries for picks in parts])

    def _require_room(self, stored: str) -> None:
        if stored == "float32" and self.dtype == np.uint8:
            raise InteropError("these planes are float32, which uint8 cannot hold")

    def _scales(self, columns: Sequence[Column], cells: Array) -> Array:
        """What a set bit of each plane becomes, for each record or for all."""
        if columns[0].name != BITS:
            return self._ones
        return stored_rows(columns[1], cells[1]).astype(self.dtype, copy=False).view(self._bits)

    def _fill_from_numbers(self, cells: Array, stored: str, symmetries: Array, out: Array) -> None:
        like, rows = np.empty((0, 0), stored), out.reshape(len(out), self.plane_sources.shape[1])
        values = np.empty(rows.shape, stored) if self.dtype == np.float16 else rows
        if self._is_still and self._is_nchw:
            kernel.copy(cells, like, values)
        else:
            kernel.gather(cells, like, symmetries, self.plane_sources, values)
        if values is not rows:
            rows[:] = values

    def _fill_from_bits(self, cells: Array, scales: Array, symmetries: Array, out: Array) -> None:
        words, is_scaled = out.view(self._bits), scales is not self._ones
        one = -1 if is_scaled else int(self._ones[0, 0])
        rows = words.reshape(len(out), self.plane_sources.shape[1])
        kernel.gather_bits(cells, symmetries, self.plane_sources, one, rows)
        if is_scaled:
            scales = np.take_along_axis(scales, self._plane_order[symmetries], axis=1)
            words &= scales[:, :, None, None] if self._is_nchw else scales[:, None, None]

    def _fill_boards(
        self, cells: Array, scales: Array, moves: Array | None, symmetries: Array, out: Array
    ) -> Array | None:
        """Returns the policy of the `moves`, which is turned in the same pass."""
        planes, side, _ = self.shape
        count = 0 if moves is None else self.move_sources.shape[1]
        policy, _ = self._pools[1].take((len(cells), count), np.float32)
        kernel.boards_kernel(planes, side, count)(
            cells,
            scales,
            cells if moves is None else moves,
            symmetries,
            self._plans.copy(),
            self.move_sources,
            np.empty(planes * side * side // 8 + 1 + kernel.OVERREAD, np.uint8),
            out.view(self._bits),
            policy,
        )
        return policy if count else None

    def _policy(self, cells: Array, symmetries: Array | None) -> Array:
        policy, _ = self._pools[1].take((len(cells), self.move_sources.shape[1]), np.float32)
        if symmetries is None:
            kernel.copy(cells, policy, policy)
        else:
            kernel.gather(cells, policy, symmetries, self.move_sources, policy)
        return policy

    def _batch(
        self, parts: Sequence[Picks], labels: Array, symmetries: Array, planes: Array, policy: Any
    ) -> Batch:
        """`policy` has the stored values, which become those for training here."""
        policy_mask, outcome, outcome_mask = labels
        extras = {}
        for name in parts[0].window.extras:
            values = joined([picks.window.extras[name][picks.rows] for picks in parts])
            extras[name] = turn(values, symmetries) if (turn := self._turns.get(name)) else values
        if self._training.has_marks and policy is not None:
            legal, _ = self._pools[2].take(policy.shape, bool)
            kernel.unmark(policy.reshape(-1), legal.reshape(-1))
            extras.setdefault(LEGAL, legal)
        if self._argmax:
            best = _of_all(parts, lambda picks: picks.window.best_moves[picks.rows])
            policy = np.where(policy_mask, self._move_targets[symmetries, best], NO_MOVE)
        elif self._training.policy_weights:
            policy[policy_mask == 0] = 0
        index = _of_all(parts, lambda picks: picks.indices)
        return Batch(planes, policy, policy_mask, outcome, outcome_mask, index, symmetries, extras)


@dataclass
class Packed:
    """A batch whose planes are as they are stored, for a device to finish."""

    batch: Batch
    has_bits: bool
    scales: Array | None
    """The value of each plane, if they are scaled."""
    is_policy_final: bool

    def __len__(self) -> int:
        return len(self.batch)

    def apart(self, size: int) -> Iterator["Packed"]:
        for number, batch in enumerate(self.batch.apart(size)):
            rows = slice(number * size, (number + 1) * size)
            yield replace(
                self, batch=batch, scales=None if self.scales is None else self.scales[rows]
            )


def _of_all(parts: Sequence[Picks], values_of: Callable[[Picks], Array]) -> Array:
    return values_of(parts[0]) if len(parts) == 1 else np.concatenate(list(map(values_of, parts)))


def _plans(boards: Array) -> Array:
    """What `kernel.boards_kernel` needs to know of each symmetry, told by where its corners lie."""
    side = boards.shape[1]
    rows, columns = np.divmod(boards, side)
    plans, bits = np.zeros((len(boards), 3, kernel.MAX_SIDE), np.uint32), 1 << np.arange(side)
    plans[:, 0, :side] = np.where(columns[:, 0, :1] > 0, bits[::-1], bits)
    plans[:, 2, 0], plans[:, 2, 1] = rows[:, 0, 0] > 0, rows[:, 0, 0] != rows[:, 0, -1]
    return plans
