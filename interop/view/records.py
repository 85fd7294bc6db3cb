"""The page of records, and finding one record for the terminal."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import pyarrow as pa

from interop.records.dataset import Records
from interop.records.layout import Layout
from interop.records.parts import Part
from interop.records.table import Progress
from interop.view.game import Game, GameStarts, Record
from interop.view.page import MOST_BYTES, Page
from interop.view.position import game_of, position_of
from interop.view.summary import Entropies, GameLengths, Outcomes
from interop.view.text import cell_text, visible
from interop.view.window import Window, batches_near, no_such

Result = TypeVar("Result")


def page_of(records: Records, window: Window, progress: Progress | None = None) -> Page:
    return _hoping_for_bits(records, lambda each: _page(each, window, progress))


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


def _page(records: Records, window: Window, progress: Progress | None) -> Page:
    layout = records.layout
    game, (planes, policy) = game_of(layout), layout.columns[:2]
    plane_bytes = planes.size * (4 if planes.dtype == "float32" else 1)
    window.show_at_most(MOST_BYTES // (plane_bytes + 2 * policy.cell_bytes))
    positions: list[dict[str, Any]] = []
    starts = GameStarts(game)
    outcomes, lengths, entropies = Outcomes(game), GameLengths(game), Entropies(game)
    before = window.shown.start - 1  # It tells whether the first record shown begins a game.
    batches, at = batches_near(records, min(window.charted.start, max(before, 0)), progress)
    for shown, charted in window.sweep(_telling(starts, before - at, batches), at):
        for record, begins in zip(_rows(layout, shown), starts.among(shown), strict=True):
            positions.append(_entry(game, layout, record) | {"begins": bool(begins)})
        for counter in (outcomes, lengths, entropies) if charted.num_rows else ():
            counter.add(charted)
    if window.total is None and all(part.knows_its_length for part in records.parts):
        window.end_at(len(records))

    cuts = window.charted.start > 0, window.charted.stop != window.total
    content = {
        "game": game.name,
        "first": window.shown.start,
        "shape": planes.shape,
        "planeNames": list(plane_names(layout)),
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


def _entry(game: Game, layout: Layout, record: Record) -> dict[str, Any]:
    policy, position = record["policy"], position_of(game, record)
    return vars(position) | {
        "planes": game.planes(record),
        "heat": game.heat(policy, position.board),
        "policy": None if game.name else policy,
        "pass": policy[-1:] if game.name == "go" else None,
        "extras": [cell_text(record[column.name], exact=True) for column in layout.extras],
    }
