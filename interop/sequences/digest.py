"""Describing all the sequences as one padded batch, without ever holding that batch."""

import hashlib
from dataclasses import replace
from typing import Any

from interop.records.rebatch import rebatch
from interop.sequences.dataset import Sequences
from interop.sequences.padding import pad, place
from interop.tensors.dtypes import bytes_of


def describe(sequences: Sequences) -> list[dict[str, Any]]:
    """As for tensors. Masks of all ones are left out, so that equal sequences are alike."""
    layout = sequences.layout
    times = {name: each.time for name, each in place(layout, sequences.lengths).items()}
    tracks = (replace(track, time=times.get(track.name)) for track in layout.tracks)
    layout = replace(layout, tracks=tuple(tracks))
    found: dict[str, dict[str, Any]] = {}
    telling = set()
    for batch in rebatch(sequences.batches(), 32):
        for name, array in pad(layout, batch, masked=times).items():
            shape = [len(sequences), *array.shape[1:]]
            first = {
                "name": name,
                "dtype": array.dtype.name,
                "shape": shape,
                "sha256": hashlib.sha256(),
            }
            found.setdefault(name, first)["sha256"].update(bytes_of(array).data)
            if "_masks_" not in name or (array != 1).any():
                telling.add(name)
    return [
        each | {"sha256": each["sha256"].hexdigest()}
        for name, each in found.items()
        if name in telling
    ]
