"""The windows and batches of sequences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from interop.errors import require_choice
from interop.loader.assemble import Picks
from interop.loader.batch import ExampleBatch
from interop.loader.examples import trained_dtype
from interop.records.dense import Array
from interop.sequences.dataset import Sequences
from interop.sequences.layout import Track
from interop.sequences.padding import Placement, place, require_paddable


class Window(NamedTuple):
    cells: dict[str, Array]
    """Each track's steps end to end, or its rows."""
    bounds: dict[str, Array]
    """For each track that has steps: where each sequence's start, and where the last one's end."""
    extras: dict[str, pa.ChunkedArray]


class SequenceFeed:
    def __init__(
        self, sequences: Sequences, columns: Sequence[str], dtype: DTypeLike, axes: str
    ) -> None:
        self._layout = layout = sequences.layout
        require_choice("layout", axes, ("nct", "ntc"))
        for name in columns:
            require_choice("extra column", name, tuple(layout.extra_names))
        self._sequences, self._extras, self._is_time_last = sequences, list(columns), axes == "nct"
        self._dtypes = {
            each.name: trained_dtype(layout, each.cell, dtype) for each in layout.tracks
        }
        self._whole: Window | None = None

    def read(self, blocks: Sequence[range]) -> Window:
        """A window of all the sequences is read once and kept."""
        if self._whole:
            return self._whole
        batches = [x for each in blocks for x in self._sequences[each.start : each.stop].batches()]
        tracks = self._layout.tracks
        window = Window(
            {track.name: np.concatenate(list(map(track.values, batches))) for track in tracks},
            {
                track.name: np.concatenate([[0], *map(track.lengths, batches)]).cumsum()
                for track in tracks
                if track.timed
            },
            {name: pa.chunked_array([batch[name] for batch in batches]) for name in self._extras},
        )
        self._whole = window if sum(map(len, blocks)) == len(self._sequences) else None
        return window

    def expanded(self, parts: Sequence[Picks]) -> ExampleBatch:
        layout, tensors, masks = self._layout, {}, {}
        lengths = {each.name: _lengths(each, parts) for each in layout.timed}
        placements = place(layout, lengths)
        require_paddable(layout, placements)
        for stream in layout.streams:
            placement = placements.get(stream.name)
            tensors[stream.name] = self._tensor(stream, parts, placement)
            if mask := layout.mask_of(stream):
                masks[stream.name] = self._tensor(mask, parts, placement)
            elif placement:
                masks[stream.name] = placement.occupied.astype(np.float32)
        return ExampleBatch(
            {name: tensors[name] for name in layout.roles.inputs},
            {name: tensors[name] for name in layout.roles.targets},
            masks,
            np.concatenate([picks.indices for picks in parts]),
            {
                name: [x for p in parts for x in p.window.extras[name].take(p.rows).to_pylist()]
                for name in self._extras
            },
        )

    def _tensor(self, track: Track, parts: Sequence[Picks], placement: Placement | None) -> Array:
        cells = np.concatenate([p.window.cells[track.name][_steps(track, p)] for p in parts])
        with np.errstate(over="ignore"):
            cells = cells.astype(self._dtypes[track.name], copy=False)
        if not placement:
            return cells
        rows, size, time = len(placement.lengths), track.cell.size, placement.time
        padded = np.zeros(
            (rows, size, time) if self._is_time_last else (rows, time, size), cells.dtype
        )
        by_step = padded.swapaxes(1, 2) if self._is_time_last else padded
        by_step[placement.occupied] = cells.reshape(len(cells), size)
        return padded if track.cell.shape else padded.reshape(rows, time)


def _lengths(track: Track, parts: Sequence[Picks]) -> Array:
    pairs = ((picks.window.bounds[track.name], picks.rows) for picks in parts)
    return np.concatenate([bounds[rows + 1] - bounds[rows] for bounds, rows in pairs])


def _steps(track: Track, picks: Picks) -> Array:
    """Where the picked sequences' cells lie in the window."""
    if not track.timed:
        return picks.rows
    lengths, starts = _lengths(track, [picks]), picks.window.bounds[track.name][picks.rows]
    return np.repeat(starts - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())
