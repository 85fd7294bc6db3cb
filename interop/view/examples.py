"""The page of examples: their inputs as pictures, with their labels."""

from typing import Any

import numpy as np

from interop.examples.dataset import Examples
from interop.examples.layout import ExampleLayout
from interop.records.dense import to_dense
from interop.records.layout import Column
from interop.records.parts import Part
from interop.view.charts import MOST_BINS, Bar, Chart
from interop.view.page import MOST_BYTES, Page
from interop.view.text import cell_text, visible
from interop.view.window import Window


def page_of(examples: Examples, window: Window) -> Page:
    layout, roles = examples.layout, examples.layout.roles
    drawn = [layout.named[name] for name in (*roles.inputs, *roles.targets)]
    drawn = [column for column in drawn if column.size > 1]
    window.show_at_most(MOST_BYTES // max(sum(4 * column.cell_bytes for column in drawn), 1))
    counts = {name: np.zeros(len(names), np.int64) for name, names in roles.classes.items()}
    entries: list[dict[str, Any]] = []
    for shown, charted in window.sweep(examples.batches()):
        entries += (_entry(layout, drawn, row) for row in Examples(layout, [Part.holding(shown)]))
        for name, counted in counts.items() if charted.num_rows else ():
            classes = to_dense(name, charted[name])
            if mask := roles.masks.get(name):
                classes = classes[to_dense(mask, charted[mask]) != 0]
            counted += np.bincount(classes.astype(np.intp), minlength=len(counted))
    content = {
        "first": window.shown.start,
        "pictures": [_picture(column) for column in drawn],
        "names": [visible(name) for name in layout.names],
        "examples": entries,
        "charts": [
            _chart(name, roles.classes[name], each.tolist()) for name, each in counts.items()
        ],
    }
    facts = {
        role: visible(", ".join(names) or "none")
        for role, names in (("inputs", roles.inputs), ("targets", roles.targets))
    }
    notes = list(map(visible, examples.notes))
    return Page("examples", content, facts, window.scope(charts=bool(counts)), notes)


def _picture(column: Column) -> dict[str, Any]:
    """How far apart a picture's rows, columns and colours lie among the column's flat values."""
    match column.shape:
        case (1 | 3 as channels, rows, columns):
            strides = columns, 1, rows * columns
        case (rows, columns, 1 | 3 | 4 as channels):
            strides = columns * channels, channels, 1
        case _:
            channels, columns = 1, column.shape[-1]
            rows, strides = column.size // columns, (columns, 1, 0)
    return {
        "name": visible(column.name),
        "type": column.signature,
        "shape": column.shape,
        "rows": rows,
        "columns": columns,
        "channels": channels,
        "strides": strides,
    }


def _entry(layout: ExampleLayout, drawn: list[Column], row: dict[str, Any]) -> dict[str, Any]:
    roles, texts = layout.roles, {}
    for name in layout.names:
        classes, mask = roles.classes.get(name), roles.masks.get(name)
        text = visible(classes[row[name]]) if classes else cell_text(row[name], exact=True)
        texts[name] = "masked" if mask and not np.any(row[mask]) else text
    return {
        "values": [row[column.name] for column in drawn],
        "label": ", ".join(
            texts[name] for name in roles.targets if layout.named[name] not in drawn
        ),
        "cells": list(texts.values()),
    }


def _chart(name: str, classes: tuple[str, ...], counts: list[int]) -> Chart:
    bars = list(map(Bar, map(visible, classes), counts))
    if len(bars) > MOST_BINS:
        bars.sort(key=lambda bar: -bar.count)
        rest = bars[MOST_BINS - 1 :]
        bars[MOST_BINS - 1 :] = [Bar(f"{len(rest):,} others", sum(x.count for x in rest), "plain")]
    return Chart(
        f"Classes of {visible(name)}", "Masked examples are left out.", bars if any(counts) else []
    )
