"""One record in words and on a board, for the page and the terminal alike."""

import math
from dataclasses import dataclass

import numpy as np

from interop.records.dense import Array
from interop.records.layout import Layout
from interop.view.chess import Chess
from interop.view.game import Board, Game, Point, Record
from interop.view.go import Go, KataGo
from interop.view.own import OwnGame

TOP_MOVES = 8


@dataclass(frozen=True)
class Candidate:
    name: str
    points: tuple[Point, ...]
    index: int
    """In the policy."""
    share: float


@dataclass(frozen=True)
class Position:
    board: Board | None
    moves: list[Candidate]
    """Those with the largest shares, best first."""
    facts: dict[str, str]


def game_of(layout: Layout) -> Game:
    return next((game for game in (KataGo, Go, Chess, OwnGame) if game.fits(layout)), Game)(layout)


def top_moves(game: Game, policy: Array, board: Board | None) -> list[Candidate]:
    shares = np.where(np.isfinite(policy), policy, 0)
    best = np.argsort(-shares, kind="stable")[:TOP_MOVES].tolist()
    return [
        Candidate(**vars(game.move(index, board)), index=index, share=float(str(shares[index])))
        for index in best
        if shares[index] > 0
    ]


def position_of(game: Game, record: Record) -> Position:
    board, policy = game.board(record), record["policy"]
    facts = {}
    if board:
        facts["to move"] = board.to_move.title() + ("" if game.knows_colours else " (assumed)")
        facts["last move"] = board.last_move.name if board.last_move else "none recorded"
    facts |= _outcome_facts(game, board, float(record["outcome"]))
    facts["policy"] = _policy_text(game, policy)
    if not np.isnan(bits := entropies(game, policy[None])[0]):
        facts["entropy"] = f"{bits:.2f} bits"
    return Position(board, top_moves(game, policy, board), facts)


def entropies(game: Game, policies: Array) -> Array:
    """In bits, as if each policy summed to 1. NaN for one that is no distribution."""
    with np.errstate(all="ignore"):
        shares = np.fmax(policies, 0)
        sums = shares.sum(axis=1)
        weighted = np.einsum("ij,ij->i", shares, np.log2(np.maximum(shares, np.float32(1e-30))))
        bits = np.maximum(np.log2(sums) - weighted / sums, 0)
        is_sound = np.isfinite(bits) & (game.marks_illegal_moves or policies.min(axis=1) >= 0)
    return np.where(is_sound, bits, np.nan)


def _outcome_facts(game: Game, board: Board | None, outcome: float) -> dict[str, str]:
    if math.isnan(outcome):
        return {"outcome": "unknown"}
    view = game.layout.encoding.outcome
    whose = {"mover": " for the mover", "black": " for Black"}.get(str(view), "")
    facts = {"outcome": f"{outcome:+.4g}{whose}" if outcome else "0"}
    if game.knows_colours and board and whose and abs(outcome) == 1:
        is_blacks = view == "black" or board.to_move == "black"
        facts["winner"] = "Black" if is_blacks == (outcome > 0) else "White"
    return facts


def _policy_text(game: Game, policy: Array) -> str:
    positive = policy[policy > 0]
    words = [f"{len(positive):,} of {len(policy):,} moves"]
    if not abs((total := positive.sum(dtype=np.float64)) - 1) < 1e-3:
        words.append(f"sum {total:.6g}")
    if not game.marks_illegal_moves:
        faults = {"NaN": np.isnan(policy).sum(), "negative": (policy < 0).sum()}
        words += [f"{count:,} {fault}" for fault, count in faults.items() if count]
    return ", ".join(words)
