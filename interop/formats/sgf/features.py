"""From a game to records, as Leela Zero or Minigo would make them."""

from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa

from interop.formats.sgf.collection import BadGame
from interop.formats.sgf.game import BLACK, SETUP, WHITE, Game, Size, spell
from interop.records.dense import Array, tensor_array
from interop.records.encoding import LEELA, MINIGO_AGZ, MINIGO_MLPERF07, Encoding
from interop.records.layout import Column, Layout
from interop.records.recode import upside_down

ENCODINGS = (LEELA, MINIGO_AGZ, MINIGO_MLPERF07)
MAX_MOVES = 10_000


def layout_for(encoding: Encoding, size: Size, komi: bool) -> Layout:
    columns = (
        Column("planes", "bool", (len(encoding.planes or ()), *size)),
        Column("policy", "float32", (size.points + 1,)),
        Column("outcome", "float32"),
        Column("game", "int64"),
        Column("ply", "int64"),
        *[Column("komi", "float32")] * komi,
    )
    square = size.rows == size.columns
    return Layout(columns, encoding if square else replace(encoding, symmetries="none"))


def records_of(game: Game, number: int, layout: Layout) -> pa.RecordBatch:
    from interop.kernels.bits import join_rows

    encoding, size = layout.encoding, game.size
    steps = game.steps
    if encoding.first_row == "bottom":
        steps = np.column_stack([steps[:, 0], upside_down(*size)[steps[:, 1]]])
    movers, moves = steps[steps[:, 0] < SETUP].T
    count = len(moves)
    if count > MAX_MOVES:
        raise BadGame(f"it has {count:,} moves, over the limit of {MAX_MOVES:,}")
    boards, marks = _replay(game, steps, movers, encoding.name == MINIGO_MLPERF07.name)
    planes, order = _planes(encoding.name, boards, marks, movers == WHITE)

    policy = np.zeros((count, size.points + 1), np.float32)
    policy[np.arange(count), moves] = 1
    outcome = np.full(count, game.result or 0, np.float32)
    if encoding.outcome == "mover" and game.result:
        outcome[movers == WHITE] *= -1
    columns = [
        tensor_array(layout.planes, count, join_rows(planes, size.points, order)),
        tensor_array(layout.columns[1], count, policy),
        pa.nulls(count, pa.float32()) if game.result is None else pa.array(outcome),
        pa.array(np.full(count, number, np.int64)),
        pa.array(np.arange(count, dtype=np.int64)),
    ]
    if "komi" in layout.names:
        columns.append(pa.repeat(pa.scalar(game.komi, pa.float32()), count))
    return pa.RecordBatch.from_arrays(columns, schema=layout.schema)


def _replay(game: Game, steps: Array, movers: Array, with_marks: bool) -> tuple[Array, Array]:
    from interop.formats.sgf import kernel

    points, count, around = game.size.points, len(movers), _neighbours(game.size)
    boards, banned = np.zeros((count + 1, points), np.uint8), np.empty(count, np.int64)
    stones, seen = np.zeros((2, points + 1), np.int64)
    played, verdict = kernel.replay(
        steps, around, game.allows_suicide, stones, seen, boards, banned
    )
    if verdict != kernel.LEGAL:
        reasons = {
            kernel.OCCUPIED: "the point is occupied",
            kernel.KO: "it retakes a ko at once",
            kernel.SUICIDE: "it is suicide",
        }
        move = spell(game.size, *game.steps[game.steps[:, 0] < SETUP][played])
        raise BadGame(f"{move} is illegal: {reasons[verdict]}", played + 1)
    marks = np.zeros((count if with_marks else 0, points), np.uint8)
    if with_marks:
        kernel.mark(boards, around, movers.copy(), banned, stones, seen, marks)
    return boards[:count], marks


def _planes(name: str, boards: Array, marks: Array, white: Array) -> tuple[Array, Array]:
    """Every plane that occurs, packed; and the numbers of each record's planes among them."""
    (count, points), depth = boards.shape, 4 if name == MINIGO_MLPERF07.name else 8
    # Before the start Minigo's Python code repeats the first position; the others see no stones.
    shown = np.concatenate([boards[:1] * (name == MINIGO_AGZ.name), boards])
    turns = np.repeat([[True], [False]], points, axis=1)
    groups = [turns, shown == BLACK, shown == WHITE, *(marks == each for each in range(1, 5))]
    past = np.maximum(np.arange(1, count + 1)[:, None] - np.arange(depth), 0)
    sides = np.column_stack([white, ~white]).astype(np.int64)
    firsts = len(turns) + sides * len(shown)

    if name == LEELA.name:
        history, others = firsts[:, :, None] + past[:, None, :], [sides]
    else:
        history, others = firsts[:, None, :] + past[:, :, None], [sides[:, :1]]
    if len(marks):
        others.append(len(turns) + 2 * len(shown) + np.arange(4 * count).reshape(4, count).T)
    order = np.concatenate([history.reshape(count, -1), *others], axis=1)
    return np.concatenate(list(map(_pack, groups))), order.reshape(-1)


def _pack(points: Array) -> Array:
    return np.packbits(points, axis=-1, bitorder="little")


@cache
def _neighbours(size: Size) -> Array:
    """[points, 4], with -1 beyond the edge."""
    grid = np.pad(np.arange(size.points).reshape(size), 1, constant_values=-1)
    sides = grid[:-2, 1:-1], grid[2:, 1:-1], grid[1:-1, :-2], grid[1:-1, 2:]
    return np.stack(sides, axis=-1).reshape(-1, 4)
