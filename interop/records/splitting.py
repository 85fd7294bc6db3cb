"""Which share of a split each record belongs to.

A share is drawn from the seed and a number that stands for the game, and from nothing else. So a
game keeps its side when others are added, removed or reordered.
"""

import hashlib
import math
from collections.abc import Callable, Sequence
from itertools import starmap

import numpy as np
import pyarrow as pa

from interop.errors import InteropError, require_choice
from interop.records.cells import Cells
from interop.records.dense import Array, to_dense
from interop.records.draws import Purpose, draws, require_share, unit
from interop.records.games import are_first_positions, has_history, names_games, within_a_game
from interop.records.layout import Column, Layout, TableLayout, column_of
from interop.records.rows import take
from interop.records.selection import Batches, Chooser, numbered

_WAYS_OUT = (
    "name the column that tells them apart with --group COLUMN (group=), "
    'or let positions of one game fall on both sides with --group none (group="none")'
)


def splitter(fractions: Sequence[float], seed: int, identifier: Callable[[], Chooser]) -> Chooser:
    """`identifier` may have to read the rows, so it is called only once the shares are sound."""
    for fraction in fractions:
        require_share("each share of a split", fraction)
    if not math.isclose(sum(fractions), 1, abs_tol=1e-3):
        raise InteropError(f"the shares of a split must add up to 1, not {sum(fractions):g}")
    edges, identify = np.cumsum(fractions)[:-1], identifier()
    return lambda batch, indices: np.searchsorted(
        edges, unit(draws(seed, 0, Purpose.SPLIT, identify(batch, indices))), "right"
    )


def by_group(layout: TableLayout, group: str | None) -> Chooser:
    if group is None or group == "none":
        return lambda batch, _: layout.checksums(batch)
    require_choice("column to group by", group, tuple(layout.names))
    column = column_of(layout.schema.field(group))
    return lambda batch, indices: _by_value(layout, column, batch[group], indices)


def by_game(
    layout: Layout, read: Callable[[], Batches], group: str | None, is_numbered: bool
) -> Chooser:
    """`is_numbered` says that the `game` column only counts the games as they come."""
    extras = layout.extra_names
    if group in (None, "none") or (group in extras and not (group == "game" and is_numbered)):
        return by_group(layout, group)
    if group == "game" and (has_history(layout) or names_games(layout)):
        ends, identities = _games(layout, read())
        return lambda _, indices: identities[np.searchsorted(ends, indices)]
    lack = f"have no column {group!r}" + " and no planes of earlier positions" * (group == "game")
    raise InteropError(
        f"the games cannot be told, since these records {lack} "
        f"(their extra columns: {', '.join(extras) or 'none'}); {_WAYS_OUT}"
    )


def _by_value(layout: TableLayout, column: Column, array: pa.Array, indices: Array) -> Array:
    """Equal numbers are one game, whatever their types."""
    values = to_dense(column.name, array)
    if np.ma.is_masked(values):
        record = indices[np.ma.getmaskarray(values).argmax()]
        lack = f"{column.name} is null in {layout.noun} {record}"
        if isinstance(layout, Layout):
            raise InteropError(f"the games cannot be told, since {lack}; {_WAYS_OUT}")
        raise InteropError(f"the groups cannot be told, since {lack}; fill it in")
    if column.shape or values.dtype == object:
        return _hashes(Cells.of(column, array))
    if values.dtype.kind != "f":
        return values.astype(np.int64).view(np.uint64)
    values = values.astype(np.float64)
    is_whole = (values == np.trunc(values)) & (abs(values) < 2**63)
    whole = np.where(is_whole, values, 0).astype(np.int64)
    return np.where(is_whole, whole, values.view(np.int64)).view(np.uint64)


def _hashes(cells: Cells) -> Array:
    spans = starmap(slice, zip(cells.offsets[:-1], cells.offsets[1:], strict=True))
    digests = (hashlib.sha256(cells.data[span].data).digest()[:8] for span in spans)
    return np.frombuffer(b"".join(digests), "<u8")


def _games(layout: Layout, batches: Batches) -> tuple[Array, Array]:
    """The index of each game's last record, and the hash of its planes.

    The last stays the same when a window of the newest records has cut off the game's start.
    """
    ends, hashes, opens = [], [], []
    last = None

    def close(batch: pa.RecordBatch, rows: Array, indices: Array) -> None:
        ends.append(indices[rows])
        hashes.append(_hashes(Cells.of(layout.planes, take(layout, batch, rows)["planes"])))

    for batch, indices in numbered(batches):
        if last:
            batch, indices = pa.concat_batches([last[0], batch]), np.append(last[1], indices)
        breaks = np.flatnonzero(~within_a_game(layout, batch))
        close(batch, breaks, indices)
        opens.append(_open_games(layout, take(layout, batch, breaks + 1)))
        last = batch[-1:], indices[-1:]
    if not last:
        return np.empty(0, np.int64), np.empty(0, np.uint64)
    close(last[0], np.array([0]), last[1])
    # A run that starts in mid-game follows a dropped record, and stays with the run before it.
    is_end = np.concatenate([*opens, [True]])
    if (strays := np.count_nonzero(~is_end)) > 1 + np.count_nonzero(is_end) // 4:
        raise InteropError(
            f"the games cannot be told, since {strays:,} records neither start one nor follow "
            f"the record before them, as after sampling or shuffling. Split first, or {_WAYS_OUT}"
        )
    return np.concatenate(ends)[is_end], np.concatenate(hashes)[is_end]


def _open_games(layout: Layout, firsts: pa.RecordBatch) -> Array:
    if names_games(layout):
        return np.ones(len(firsts), bool)
    return are_first_positions(layout, to_dense("planes", firsts["planes"]))
