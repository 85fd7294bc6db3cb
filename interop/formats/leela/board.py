"""The sizes that follow from the side of the board, which no chunk states."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from interop.formats.leela import SIDES
from interop.records.dense import Array, tensor_array
from interop.records.encoding import LEELA
from interop.records.layout import Column, Layout

STONE_PLANES = 16
PLANES = 18


@dataclass(frozen=True)
class Board:
    side: int

    @property
    def points(self) -> int:
        return self.side**2

    @property
    def line_length(self) -> int:
        """A hex digit for every four points, then the last point alone as 0 or 1."""
        return self.points // 4 + 1

    @cached_property
    def layout(self) -> Layout:
        planes = Column("planes", "bool", (PLANES, self.side, self.side))
        policy = Column("policy", "float32", (self.points + 1,))
        return Layout((planes, policy, Column("outcome", "float32")), LEELA)

    def planes(self, stones: Array, white_to_move: Array) -> Array:
        """All the planes, [n, 18, points], from the stones, [n, 16, points], and the side, [n]."""
        planes = np.empty((len(stones), PLANES, self.points), np.uint8)
        planes[:, :STONE_PLANES] = stones
        planes[:, STONE_PLANES] = 1 - white_to_move[:, None]
        planes[:, STONE_PLANES + 1] = white_to_move[:, None]
        return planes

    def batch(self, bits: Array, policy: Array, outcome: Array) -> pa.RecordBatch:
        """A batch that views the arrays. `bits` are the planes, packed as Arrow packs booleans."""
        planes_column, policy_column, _ = self.layout.columns
        columns = [
            tensor_array(planes_column, len(outcome), bits),
            tensor_array(policy_column, len(outcome), policy),
            pa.array(outcome, pa.float32()),
        ]
        return pa.RecordBatch.from_arrays(columns, schema=self.layout.schema)

    def __str__(self) -> str:
        return f"{self.side}x{self.side}"


BOARDS = {side: Board(side) for side in SIDES}
USUAL_BOARD = BOARDS[19]


def invalid_shares(policy: Array) -> Array:
    """A policy holds visit shares: never NaN, infinite or negative."""
    return ~((policy >= 0) & (policy < np.inf))
