"""The page of records, and finding one record for the terminal."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import pyarrow as pa

from interop.records.dataset import Records
from interop.records.dense import Array
from interop.records.layout import Column, Layout
from interop.records.parts import Part
from interop.records.table import Progress
from interop.view.game import Board, Game, GameStarts, Record
from interop.view.page import MOST_BYTES, Page
from interop.view.position import game_of, position_of, top_moves
from interop.view.roles import extra_text, overlay, overlays_of, role_of
from interop.view.summary import Entropies, GameLengths, Outcomes
from interop.view.text import visible
from interop.view.window import Window, batches_near, no_such

if TYPE_CHECKING:
    from interop.models.graph import Model
    from interop.view.net import Opinion

Result = TypeVar("Result")


def page_of(
    records: Records, window: Window, progress: Progress | None = None, model: "Model | None" = None
) -> Page:
    return _hoping_for_bits(records, lambda each: _page(each, window, progress, model))


def record_at(records: Records, number: int, source: str) -> tuple[Game, Record]:
    """Unlike `records[number]`, it reads no further than the batch of that record."""

    def find(records: Records) -> tuple[Game, Record]:
        batches, at = batches_near(records, number)
        for batch in batches:
            if number < at + batch.num_rows:
                (record,) = _rows(records.layout, batch.slice(number - at, 1))
                return game_of(records.layout), record
            at += batch.num_rows
        raise no_such(source, "record", number, at)

    return _hoping_for_bits(records, find)


def plane_names(layout: Layout) -> Iterator[str]:
    names = layout.plane_names or (f"plane_{at}" for at in range(layout.planes.shape[0]))
    return map(visible, names)


def _hoping_for_bits(records: Records, job: Callable[[Records], Result]) -> Result:
    """Asking some sources for their layout would read them to the end."""
    results = []
    records.run_widening(lambda settled: results.append(job(settled)))
    return results[-1]


def _rows(layout: Layout, batch: pa.RecordBatch) -> list[Record]:
    return list(Records(layout, [Part.holding(batch)]))


def _page(
    records: Records, window: Window, progress: Progress | None, model: "Model | None"
) -> Page:
    layout = records.layout
    game, (planes, policy) = game_of(layout), layout.columns[:2]
    plane_bytes = planes.size * (4 if planes.dtype == "float32" else 1)
    overlays = overlays_of(game)
    others = (4 if model else 2) * policy.cell_bytes + sum(each.cell_bytes for each in overlays)
    window.show_at_most(MOST_BYTES // (plane_bytes + others))
    rows: list[Record] = []
    begins: list[bool] = []
    starts = GameStarts(game)
    outcomes, lengths, entropies = Outcomes(game), GameLengths(game), Entropies(game)
    before = window.shown.start - 1  # It tells whether the first record shown begins a game.
    batches, at = batches_near(records, min(window.charted.start, max(before, 0)), progress)
    for shown, charted in window.sweep(_telling(starts, before - at, batches), at):
        rows += _rows(layout, shown)
        begins += starts.among(shown).tolist()
        for counter in (outcomes, lengths, entropies) if charted.num_rows else ():
            counter.add(charted)
    if window.total is None and all(part.knows_its_length for part in records.parts):
        window.end_at(len(records))

    positions: list[dict[str, Any]] = [
        _entry(game, overlays, record) | {"begins": is_first}
        for record, is_first in zip(rows, begins, strict=True)
    ]
    if model:
        from interop.view.net import opinions_of

        for entry, opinion in zip(positions, opinions_of(model, layout, rows), strict=True):
            entry["net"] = _net_entry(game, opinion, entry["board"])
    cuts = window.charted.start > 0, window.charted.stop != window.total
    content = {
        "game": game.name,
        "first": window.shown.start,
        "shape": planes.shape,
        "planeNames": list(plane_names(layout)),
        "overlays": [
            {"name": visible(each.name), "isPolicy": role_of(game, each) == "policy"}
            for each in overlays
        ],
        "extraNames": [visible(column.name) for column in layout.extras],
        "positions": positions,
        "charts": [outcomes.chart(), lengths.chart(*cuts), entropies.chart()] if positions else [],
    }
    facts = {"encoding": visible(layout.encoding), "planes": planes.signature}
    facts["policy"] = policy.signature
    return Page("records", content, facts, window.scope(), [game.note] if game.note else [])


def _telling(
    starts: GameStarts, row: int, batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """The same batches. `starts` is shown that one row of them as it passes."""
    for batch in batches:
        if 0 <= row < batch.num_rows:
            starts.among(batch.slice(row, 1))
        row -= batch.num_rows
        yield batch


def _entry(game: Game, overlays: list[Column], record: Record) -> dict[str, Any]:
    position = position_of(game, record)
    board = position.board
    return {
        **vars(position),
        **_policy_entry(game, record["policy"], board),
        "planes": game.planes(record),
        "overlays": [overlay(game, column, record, board) for column in overlays],
        "extras": [extra_text(game, column, record, board) for column in game.layout.extras],
    }


def _net_entry(game: Game, opinion: "Opinion", board: Board | None) -> dict[str, Any]:
    moves, value = top_moves(game, opinion.policy, board), f"{opinion.value:+.4g}"
    return _policy_entry(game, opinion.policy, board) | {"moves": moves, "value": value}


def _policy_entry(game: Game, policy: Array, board: Board | None) -> dict[str, Any]:
    return {
        "heat": game.heat(policy, board),
        "policy": None if board else policy,
        "pass": policy[-1:] if game.has_pass else None,
    }
