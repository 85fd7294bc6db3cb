"""The page of sequences: where each lies in time, its masks, and the first of its values."""

from typing import Any

import numpy as np
import pyarrow as pa

from interop.sequences.dataset import Sequences
from interop.sequences.layout import Layout, Track
from interop.sequences.padding import lengths_in, place
from interop.view.charts import Lengths
from interop.view.page import MOST_BYTES, Page
from interop.view.text import visible
from interop.view.window import Window

MOST_STEPS, MOST_VALUES = 16_384, 32
_ARRAYS = ("mask", "weights", "values")


def page_of(sequences: Sequences, window: Window) -> Page:
    layout, size = sequences.layout, 0
    lengths = {stream.name: Lengths() for stream in layout.timed}
    entries: list[dict[str, Any]] = []
    for shown, charted in window.sweep(sequences.batches()):
        for name, found in lengths_in(layout, charted).items():
            lengths[name].add(found)
        for row in range(shown.num_rows):
            entries.append(_entry(layout, shown.slice(row, 1)))
            size += sum(each[key].nbytes for each in entries[-1]["streams"] for key in _ARRAYS)
            if size > MOST_BYTES:
                window.show_at_most(len(entries))
                break

    streams = [
        {
            "name": stream.name,
            "type": str(stream),
            "timed": stream.timed,
            "size": stream.cell.size,
            "kept": min(stream.cell.size, MOST_VALUES),
            "time": max((entry["streams"][at]["time"] for entry in entries), default=0),
        }
        for at, stream in enumerate(layout.streams)
    ]
    content = {
        "first": window.shown.start,
        "mostSteps": MOST_STEPS,
        "streams": streams,
        "sequences": entries,
        "charts": [
            each.chart(f"Lengths of {name}", each.summary("steps") + ".")
            for name, each in lengths.items()
            if each.counts
        ],
    }
    facts = {"alignment": sequences.alignment}
    return Page("sequences", content, facts, window.scope(charts=bool(lengths)))


def _entry(layout: Layout, row: pa.RecordBatch) -> dict[str, Any]:
    placements, streams = place(layout, lengths_in(layout, row)), []
    for stream in layout.streams:
        starts, lengths, time = placements.get(stream.name, ([0], [1], 1))
        start, length = int(starts[0]), int(lengths[0])
        steps = min(max(MOST_STEPS - start, 0), length)
        mask = layout.mask_of(stream)
        weights = _cells(mask, row) if mask else np.ones((length, 1), bool)
        values = _cells(stream, row)
        faults = np.flatnonzero(~np.isfinite(values))
        streams.append(
            {
                "start": start,
                "length": length,
                "time": time,
                "counted": int((weights != 0).any(axis=1).sum()),
                "mask": weights[:steps].mean(axis=1, dtype=np.float64).astype(np.float32),
                "weights": weights[:steps, :MOST_VALUES].copy(),
                "values": values[:steps, :MOST_VALUES].copy(),
                "notFinite": len(faults),
                "firstNotFinite": faults[:1].tolist(),
            }
        )
    name = visible(row["id"][0].as_py()) if "id" in row.schema.names else None
    return {"id": name, "streams": streams}


def _cells(track: Track, row: pa.RecordBatch) -> Any:
    """As [steps, values]."""
    return track.values(row).reshape(-1, track.cell.size)
