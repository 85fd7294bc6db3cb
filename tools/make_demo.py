"""Generate the demo data: legal 9x9 games between two copies of a simple random player.

The player likes captures, contact and the third line, so a network has something to learn. Each
policy is 100 draws from its preferences. Games are scored by area, with a komi of 7.5.

    python tools/make_demo.py interop/demo
"""

import sys

import numpy as np
from numpy.typing import NDArray
from sgfmill.boards import Board

import interop

SIDE, GAMES, VISITS, KOMI, HISTORY = 9, 32, 100, 7.5, 8
POINTS = [(row, column) for row in range(SIDE) for column in range(SIDE)]
PASS = len(POINTS)
LINE_APPEAL = [0.0, 1.0, 2.5, 2.0, 1.5]

Stones = NDArray[np.int8]
"""Black is 1 and White is -1."""


def stones_of(board: Board) -> Stones:
    values = {"b": 1, "w": -1, None: 0}
    return np.array([values[board.get(*point)] for point in POINTS], np.int8)


def played(board: Board, move: int, mover: int) -> Board:
    after = board.copy()
    if move != PASS:
        after.play(*POINTS[move], "b" if mover == 1 else "w")
    return after


def preferences(board: Board, mover: int, seen: set[bytes], last: int) -> NDArray[np.float64]:
    """Zero for illegal moves and for filling one's own eye. Pass only when nothing else is left."""
    stones, weights = stones_of(board), np.zeros(PASS + 1)
    for move in np.flatnonzero(stones == 0).tolist():
        row, column = POINTS[move]
        around = [(row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)]
        if all(stones[r * SIDE + c] == mover for r, c in around if 0 <= r < SIDE and 0 <= c < SIDE):
            continue
        after = stones_of(played(board, move, mover))
        if after[move] == mover and after.tobytes() not in seen:
            captured = np.sum(stones == -mover) - np.sum(after == -mover)
            near = last != PASS and np.abs(np.subtract(POINTS[last], POINTS[move])).max() <= 1
            line = min(row, column, SIDE - 1 - row, SIDE - 1 - column)
            weights[move] = np.exp(LINE_APPEAL[line] + 2 * near + 3 * min(captured, 2))
    weights[PASS] = not weights.any()
    return weights / weights.sum()


def play_game(random: np.random.Generator) -> interop.Records:
    board, mover, last, passes = Board(SIDE), 1, PASS, 0
    history = [stones_of(board)] * HISTORY
    seen = {history[0].tobytes()}
    planes, policies, movers = [], [], []
    while passes < 2:
        visits = random.multinomial(VISITS, preferences(board, mover, seen, last))
        recent = np.array(history[: -HISTORY - 1 : -1])
        turn = np.repeat([[mover == 1], [mover == -1]], PASS, axis=1)
        planes.append(np.concatenate([recent == mover, recent == -mover, turn]))
        policies.append(visits / VISITS)
        movers.append(mover)

        last = int(random.choice(PASS + 1, p=visits / VISITS))
        board, mover = played(board, last, mover), -mover
        passes = passes + 1 if last == PASS else 0
        history.append(stones_of(board))
        seen.add(history[-1].tobytes())
    winner = 1 if board.area_score() > KOMI else -1
    return interop.Records.from_arrays(
        np.reshape(planes, (len(planes), -1, SIDE, SIDE)),
        np.array(policies, np.float32),
        np.multiply(movers, winner),
        encoding="leela",
    )


def main(folder: str) -> None:
    random = np.random.default_rng(0)
    for chunk in range(2):
        games = interop.Records.concat([play_game(random) for _ in range(GAMES // 2)])
        interop.write_records(games, f"{folder}/generated.{chunk}.gz", overwrite=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
