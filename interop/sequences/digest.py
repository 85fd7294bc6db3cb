"""Describing all the sequences as one padded batch, without ever holding that batch."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from interop.sequences.compare import is_implied
from interop.sequences.dataset import Sequences
from interop.sequences.padding import (
    MAX_PADDED_BYTES,
    Padded,
    padded_bytes,
    padding_ratio,
    place,
    unpadded,
)
from interop.tensors.dtypes import Array, bytes_of

MAX_PADDING_RATIO, MAX_SEQUENCE_BYTES = 1000, 1 << 28
_PIECE_BYTES = 1 << 20


def describe(sequences: Sequences, most_bytes: int = MAX_PADDED_BYTES) -> list[dict[str, Any]]:
    """As for tensors. Masks of all ones are left out, so that equal sequences are alike.

    SHA-256 cannot skip zeros, so each `sha256` is None for over `most_bytes` of little else.
    """
    layout = sequences.layout
    placements = place(layout, sequences.lengths)
    is_large = padded_bytes(layout, placements) > min(
        most_bytes, MAX_SEQUENCE_BYTES * len(sequences)
    )
    hashed = not is_large or padding_ratio(placements) <= MAX_PADDING_RATIO
    times = {name: each.time for name, each in placements.items()}
    tracks = (replace(track, time=times.get(track.name)) for track in layout.tracks)
    layout = replace(layout, tracks=tuple(tracks))
    found: dict[str, dict[str, Any]] = {}
    telling = set()
    for batch in filter(len, sequences.batches()):
        for name, tensor in unpadded(layout, batch, masked=times).items():
            shape = [len(sequences), *tensor.shape[1:]]
            first = {
                "name": name,
                "dtype": tensor.dtype.name,
                "shape": shape,
                "sha256": hashlib.sha256(),
            }
            sha256 = found.setdefault(name, first)["sha256"]
            for piece in _pieces(tensor) if hashed else ():
                sha256.update(bytes_of(piece).data)
            if not is_implied(name, tensor):
                telling.add(name)
    return [
        each | {"sha256": each["sha256"].hexdigest() if hashed else None}
        for name, each in found.items()
        if name in telling
    ]


def _pieces(tensor: Padded | Array) -> Iterator[Array]:
    """The padded values in row-major order: several short sequences at once, a long one by line."""
    if not isinstance(tensor, Padded):
        yield tensor
        return
    time, itemsize = tensor.placement.time, tensor.dtype.itemsize
    rows = _PIECE_BYTES // max(tensor.steps.shape[1] * time * itemsize, 1)
    zeros = np.zeros(time, tensor.dtype)
    for part in tensor.split(max(rows, 1)):
        start, length = int(part.placement.starts[0]), len(part.steps)
        if rows or (time - length) * itemsize < 4096:
            yield part.filled()
            continue
        for line in part.steps.T:
            yield from (zeros[:start], line, zeros[start + length :])
