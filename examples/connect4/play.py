"""A self-play worker for Connect Four. It evaluates an ONNX net, and appends to a replay buffer.

python play.py NET.onnx BUFFER GAMES SEED
"""

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray

import interop

ROWS, COLUMNS = 6, 7
ENCODING = interop.Encoding("connect4", first_row="top", outcome="mover", symmetries="mirror")
SIMULATIONS = 32
EXPLORATION = 1.5
DRAWN_PLIES = 8
"""So many moves are drawn by their visits. After them, the most visited one is played."""

Array = NDArray[Any]

# A column has seven bits, from the bottom up. The seventh stays empty, so that no line wraps.
_BITS = np.arange(ROWS, dtype=np.uint64)[::-1, None] + 7 * np.arange(COLUMNS, dtype=np.uint64)


class Position(NamedTuple):
    mover: int = 0
    opponent: int = 0

    def moves(self) -> list[int]:
        taken = self.mover | self.opponent
        return [column for column in range(COLUMNS) if not taken >> 7 * column + ROWS - 1 & 1]

    def after(self, column: int) -> "Position":
        taken = self.mover | self.opponent
        return Position(self.opponent, self.mover | (taken + (1 << 7 * column)) & ~taken)

    def result(self) -> float | None:
        """For the mover, or None while the game goes on."""
        for step in (1, 6, 7, 8):
            pairs = self.opponent & self.opponent >> step
            if pairs & pairs >> 2 * step:
                return -1.0
        return 0.0 if (self.mover | self.opponent).bit_count() == ROWS * COLUMNS else None


def planes_of(positions: Sequence[Position]) -> Array:
    """[n, 2, 6, 7]: the mover's stones and the opponent's, with row 0 at the top."""
    return (np.array(positions, np.uint64)[..., None, None] >> _BITS & 1).astype(np.float32)


class Net:
    def __init__(self, path: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(path, options)

    def __call__(self, positions: Sequence[Position]) -> tuple[Array, Array]:
        logits, values = self._session.run(["policy", "value"], {"planes": planes_of(positions)})
        return np.exp(logits - logits.max(axis=1, keepdims=True), dtype=float), values[:, 0]


@dataclass(slots=True)
class Node:
    position: Position
    prior: float = 1.0
    visits: int = 0
    total: float = 0.0
    """The sum of the values found below it, for the player who moved here."""
    children: dict[int, "Node"] = field(default_factory=dict)

    def path_to_leaf(self) -> list["Node"]:
        path = [self]
        while (node := path[-1]).children:
            path.append(max(node.children.values(), key=node.urgency))
        return path

    def urgency(self, child: "Node") -> float:
        unexplored = EXPLORATION * child.prior * math.sqrt(self.visits) / (1 + child.visits)
        return child.total / max(child.visits, 1) + unexplored

    def expand(self, weights: list[float]) -> None:
        moves = self.position.moves()
        total = sum(weights[move] for move in moves)
        self.children = {m: Node(self.position.after(m), weights[m] / total) for m in moves}


def search(net: Net, positions: Sequence[Position], noise: np.random.Generator | None) -> Array:
    """Each position's shares of visits. The searches go in step, so that the net gets batches."""
    roots = list(map(Node, positions))
    for simulation in range(1 + SIMULATIONS):
        paths = [root.path_to_leaf() for root in roots]
        weights, values = net([path[-1].position for path in paths])
        if noise and not simulation:
            weights /= weights.sum(axis=1, keepdims=True)
            weights += noise.dirichlet(np.ones(COLUMNS), len(roots)) / 3
        for path, priors, guess in zip(paths, weights.tolist(), values.tolist(), strict=True):
            if (value := path[-1].position.result()) is None:
                path[-1].expand(priors)
                value = guess
            for node in reversed(path):
                value = -value
                node.visits, node.total = node.visits + 1, node.total + value
    shares = np.zeros((len(roots), COLUMNS))
    for row, root in zip(shares, roots, strict=True):
        row[list(root.children)] = [child.visits / SIMULATIONS for child in root.children.values()]
    return shares


class Game(NamedTuple):
    planes: Array
    policy: Array
    outcome: Array


def play(nets: Sequence[Net], games: int, seed: int, explore: bool) -> Iterator[Game]:
    """The nets move by turns. Each game comes as soon as it ends."""
    random = np.random.default_rng(seed)
    running: list[tuple[list[Position], list[Array]]] = [([Position()], []) for _ in range(games)]
    for ply in range(ROWS * COLUMNS):
        if not running:
            return
        now = [positions[-1] for positions, _ in running]
        found = search(nets[ply % len(nets)], now, random if explore else None)
        for (positions, policies), shares in zip(running, found, strict=True):
            move = random.choice(COLUMNS, p=shares) if ply < DRAWN_PLIES else shares.argmax()
            positions.append(positions[-1].after(int(move)))
            policies.append(shares)
            if (result := positions[-1].result()) is not None:
                outcome = result * (-1) ** np.arange(len(policies), 0, -1) + 0.0  # Never -0.0.
                yield Game(planes_of(positions[:-1]), np.array(policies), outcome)
        running = [game for game in running if game[0][-1].result() is None]


def work(net: str, buffer: str, games: int, seed: int) -> None:
    with interop.RecordWriter(buffer, encoding=ENCODING, append=True) as writer:
        for game in play([Net(net)], games, seed, explore=True):
            writer.write(game.planes, game.policy, game.outcome)


if __name__ == "__main__":
    net, buffer, games, seed = sys.argv[1:]
    work(net, buffer, int(games), int(seed))
