"""Finding the ragged sequences in padded batches, such that padding them gives the same batches."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from interop.errors import InteropError, attributed_to
from interop.records.layout import Column
from interop.sequences.layout import ALIGN_END, ALIGN_START, EQUAL_LENGTH, Layout, Track, mask_name
from interop.sequences.padding import place, unpad
from interop.tensors.dtypes import Array, Tensors, plain, signature

MAX_EMPTY_AXIS = 1 << 20

Extents = dict[str, tuple[Array, Array]]
"""For each timed stream, where every row's sequence starts and ends."""


def infer(batches: Sequence[tuple[object, Tensors]]) -> tuple[Layout, list[dict[str, pa.Array]]]:
    """The layout of (source, tensors) pairs, and the columns of each."""
    layout = _joint_layout(batches)
    padded = [_with_every_mask(layout, tensors) for _, tensors in batches]
    extents = [_extents(layout, tensors) for tensors in padded]
    layout = replace(layout, alignment=_alignment(layout, extents))
    lengths = [
        {
            name: end - start if layout.alignment == ALIGN_END else end
            for name, (start, end) in each.items()
        }
        for each in extents
    ]
    layout = _with_stated_times(layout, padded, lengths)
    layout = _without_implied_masks(layout, padded, lengths)
    return layout, [unpad(layout, *each) for each in zip(padded, lengths, strict=True)]


def _joint_layout(batches: Sequence[tuple[object, Tensors]]) -> Layout:
    """Every batch has the same streams, but DL4J leaves out masks that are all ones."""
    tracks: dict[str, Track] = {}
    first = None
    for source, tensors in batches:
        with attributed_to(source):
            layout = _layout_of(tensors)
            first = first or layout
            for name in {*layout.named, *(stream.name for stream in first.streams)}:
                found = layout.named.get(name)
                expected = tracks.setdefault(name, found) if "masks" in name and found else None
                if found != (expected or first.named.get(name)):
                    raise InteropError(
                        f"its {name} is {found or 'absent'}, unlike that of the batches before it"
                    )
    assert first
    return Layout((*first.streams, *(tracks[name] for name in sorted(tracks))))


def _layout_of(tensors: Tensors) -> Layout:
    tracks = []
    for name, array in tensors.items():
        stream = tensors.get(name.replace("_masks_", "_"), array)
        timed = stream.ndim == 3
        rows = tensors.get("features_0", array).shape[:1]
        if not array.ndim or array.shape[:1] != rows:
            raise InteropError(f"expected a row of {name} per sequence, found {signature(array)}")
        if not array.size and max(array.shape) > MAX_EMPTY_AXIS:
            raise InteropError(
                f"{name} is {signature(array)}, and the limit for an axis of an empty tensor is "
                f"{MAX_EMPTY_AXIS:,}"
            )
        if timed and array.shape not in (stream.shape, stream.shape[::2]):
            raise InteropError(f"{name}, {signature(array)}, is no mask for {signature(stream)}")
        cell = array.shape[1:-1] if timed else array.shape[1:]
        tracks.append(Track(Column(name, array.dtype.name, cell), timed))
    layout = Layout(tuple(tracks))
    known = {name for stream in layout.streams for name in (stream.name, mask_name(stream.name))}
    for name in tensors.keys() - known:
        raise InteropError(f"{name} is none of features_N, labels_N and their masks; leave it out")
    return layout


def _with_every_mask(layout: Layout, tensors: Tensors) -> Tensors:
    tensors = {name: plain(array) for name, array in tensors.items()}
    for stream in layout.streams:
        if (mask := layout.mask_of(stream)) and mask.name not in tensors:
            if mask.cell.size > stream.cell.size:
                raise InteropError(
                    f"{mask.name} is larger than {stream.name}, and some batches lack it"
                )
            shape = tensors[stream.name].shape
            time = shape[-1:] if stream.timed else ()
            tensors[mask.name] = np.ones((shape[0], *mask.cell.shape, *time), mask.cell.dtype)
    return tensors


def _extents(layout: Layout, tensors: Tensors) -> Extents:
    """A step is padding only if neither its values nor its mask have a bit set."""
    extents = {}
    for stream in layout.timed:
        values, mask = tensors[stream.name], tensors.get(mask_name(stream.name))
        rows, _, time = values.shape
        used = np.ones((rows, time), bool) if mask is None else _is_set(values) | _is_set(mask)
        steps = np.broadcast_to(np.arange(time), used.shape)
        end = (steps + 1).max(axis=1, where=used, initial=0)
        extents[stream.name] = np.minimum(steps.min(axis=1, where=used, initial=time), end), end
    return extents


def _is_set(array: Array) -> Array:
    bits = array.view(f"u{array.itemsize}")
    return (bits.max(axis=1) if bits.ndim == 3 else bits) != 0


def _alignment(layout: Layout, extents: list[Extents]) -> str:
    if not layout.timed:
        return EQUAL_LENGTH
    bounds = np.concatenate([np.array(list(each.values())) for each in extents], axis=2)
    starts, ends = bounds[:, 0], bounds[:, 1]  # Each is [streams, sequences].
    if not any(map(layout.mask_of, layout.timed)) and (ends == ends[:, :1]).all():
        return EQUAL_LENGTH
    end_together = (ends == ends[0]).all()
    one_starts_at_0 = (starts == 0).any(axis=0).all()
    return ALIGN_END if end_together and one_starts_at_0 and starts.any() else ALIGN_START


def _with_stated_times(
    layout: Layout, padded: list[Tensors], lengths: list[dict[str, Array]]
) -> Layout:
    """A stream states its time if that is the same throughout, and is not what padding gives."""
    placed, tracks = [place(layout, each) for each in lengths], dict(layout.named)
    for stream in layout.timed:
        times = [tensors[stream.name].shape[-1] for tensors in padded]
        if len(set(times)) == 1 and times != [each[stream.name].time for each in placed]:
            tracks[stream.name] = replace(stream, time=times[0])
    return replace(layout, tracks=tuple(tracks.values()))


def _without_implied_masks(
    layout: Layout, padded: list[Tensors], lengths: list[dict[str, Array]]
) -> Layout:
    """A mask that only tells steps from padding is not stored, since padding makes it again."""
    placed, tracks = [place(layout, each) for each in lengths], dict(layout.named)
    for stream in layout.timed:
        name = mask_name(stream.name)
        placements = [each[stream.name] for each in placed]
        if name in tracks and not all(each.is_full for each in placements):
            implied = (each.occupied.astype(np.float32) for each in placements)
            if all(_same(mask, each[name]) for mask, each in zip(implied, padded, strict=True)):
                del tracks[name]
    return replace(layout, tracks=tuple(tracks.values()))


def _same(a: Array, b: Array) -> bool:
    return signature(a) == signature(b) and a.tobytes() == b.tobytes()
