"""From ragged rows to padded tensors and masks, and back (`schemas/sequences.md`)."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from interop.errors import InteropError
from interop.sequences.layout import ALIGN_END, EQUAL_LENGTH, Layout, Track, mask_name
from interop.tensors.dtypes import Array, Tensors

MAX_PADDED_BYTES = 1 << 34
MAX_WASTEFUL_BYTES, WASTEFUL_RATIO = 1 << 30, 100


class Placement(NamedTuple):
    """Where each sequence of one stream lies on the time axis."""

    starts: Array
    lengths: Array
    time: int

    @property
    def is_full(self) -> bool:
        return bool((self.lengths == self.time).all())

    @property
    def occupied(self) -> Array:
        """[sequences, time], True at each step that a sequence has."""
        steps = np.arange(self.time)
        return (steps >= self.starts[:, None]) & (steps < (self.starts + self.lengths)[:, None])

    @property
    def places(self) -> Array:
        """The flat index in [sequences, time] of every step."""
        firsts = np.arange(len(self.lengths)) * self.time + self.starts
        before = self.lengths.cumsum() - self.lengths
        return np.repeat(firsts - before, self.lengths) + np.arange(self.lengths.sum())


@dataclass(frozen=True)
class Padded:
    """A padded tensor that holds none of its padding."""

    steps: Array
    """[steps, size]: those of every sequence, end to end."""
    placement: Placement
    has_size_axis: bool

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.steps.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        size = self.steps.shape[1:] if self.has_size_axis else ()
        return (len(self.placement.lengths), *size, self.placement.time)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def filled(self) -> Array:
        rows, time = len(self.placement.lengths), self.placement.time
        padded = np.zeros((rows, self.steps.shape[1], time), self.dtype)
        padded.swapaxes(1, 2)[self.placement.occupied] = self.steps
        return padded.reshape(self.shape)

    def split(self, rows: int) -> Iterator["Padded"]:
        """Into runs of so many sequences, each with the same time."""
        starts, lengths, time = self.placement
        bounds = np.append(0, lengths).cumsum()
        for first in range(0, len(lengths), rows):
            end = min(first + rows, len(lengths))
            placement = Placement(starts[first:end], lengths[first:end], time)
            yield Padded(self.steps[bounds[first] : bounds[end]], placement, self.has_size_axis)


def filled(tensor: Padded | Array) -> Array:
    return tensor.filled() if isinstance(tensor, Padded) else tensor


def place(layout: Layout, lengths: Mapping[str, Array]) -> dict[str, Placement]:
    """Each timed stream's placement, from the lengths of all."""
    placements = {}
    longest = np.max(list(lengths.values()), axis=0) if lengths else np.empty(0)
    for stream in layout.timed:
        own = lengths[stream.name]
        natural = (own if layout.alignment == EQUAL_LENGTH else longest).max(initial=0)
        time = int(natural) if stream.time is None else stream.time
        starts = longest - own if layout.alignment == ALIGN_END else np.zeros_like(own)
        if (starts + own > time).any():
            raise InteropError(
                f"a sequence of {stream.name} would end at step {(starts + own).max()} under "
                f"{layout.alignment}, past its stated {time} steps"
            )
        if layout.alignment == EQUAL_LENGTH and (own != time).any():
            raise InteropError(
                f"{stream.name} has sequences of {own.min()} and of {time} steps, which "
                "EQUAL_LENGTH does not pad; use --alignment ALIGN_END or ALIGN_START (alignment=)"
            )
        placements[stream.name] = Placement(starts, own, time)
    return placements


def lengths_in(layout: Layout, batch: pa.RecordBatch) -> dict[str, Array]:
    return {stream.name: stream.lengths(batch) for stream in layout.timed}


def padded_bytes(layout: Layout, placements: Mapping[str, Placement]) -> int:
    """What the timed streams and their masks take, once padded."""
    total = 0
    for name, placement in placements.items():
        stream = layout.named[name]
        mask = layout.mask_of(stream)
        step = _step_bytes(stream) + (_step_bytes(mask) if mask else 4 * (not placement.is_full))
        total += len(placement.lengths) * placement.time * step
    return total


def _step_bytes(track: Track) -> int:
    return track.cell.size * np.dtype(track.cell.dtype).itemsize


def padding_ratio(placements: Mapping[str, Placement]) -> float:
    """How many steps padding makes of each real one."""
    padded = sum(len(each.lengths) * each.time for each in placements.values())
    return padded / max(sum(int(each.lengths.sum()) for each in placements.values()), 1)


def require_little_waste(layout: Layout, batch: pa.RecordBatch) -> None:
    """One long sequence among many short ones makes gigabytes of megabytes. `pad` refuses more."""
    placements = place(layout, lengths_in(layout, batch))
    size, ratio = padded_bytes(layout, placements), padding_ratio(placements)
    if MAX_WASTEFUL_BYTES < size <= MAX_PADDED_BYTES and ratio > WASTEFUL_RATIO:
        raise InteropError(
            f"as one batch, {batch.num_rows:,} sequences would be padded to {ratio:,.0f} times "
            f"their steps, and {size:,} bytes. Past {WASTEFUL_RATIO} times, the limit is "
            f"{MAX_WASTEFUL_BYTES >> 30} GiB; write Arrow or a folder of batches, or use padded(n)"
        )


def require_paddable(layout: Layout, placements: Mapping[str, Placement]) -> None:
    if (size := padded_bytes(layout, placements)) > MAX_PADDED_BYTES:
        rows = len(next(iter(placements.values())).lengths)
        raise InteropError(
            f"{rows:,} sequences would be padded to {size:,} bytes, over the limit of "
            f"{MAX_PADDED_BYTES >> 30} GiB; take smaller batches"
        )


def pad(layout: Layout, batch: pa.RecordBatch, masked: Collection[str] = ()) -> Tensors:
    """New arrays: the streams, then the masks. Those in `masked` get one even if it is all ones."""
    require_paddable(layout, place(layout, lengths_in(layout, batch)))
    tensors = unpadded(layout, batch, masked)
    return {name: x.filled() if isinstance(x, Padded) else x.copy() for name, x in tensors.items()}


def unpadded(
    layout: Layout, batch: pa.RecordBatch, masked: Collection[str] = ()
) -> dict[str, Padded | Array]:
    """What `pad` gives, as views of `batch`."""
    placements = place(layout, lengths_in(layout, batch))
    streams, masks = {}, {}
    for stream in layout.streams:
        placement = placements.get(stream.name)
        streams[stream.name] = _placed(stream, batch, placement)
        if mask := layout.mask_of(stream):
            masks[mask.name] = _placed(mask, batch, placement)
        elif placement and (stream.name in masked or not placement.is_full):
            ones = np.broadcast_to(np.float32(1), (int(placement.lengths.sum()), 1))
            masks[mask_name(stream.name)] = Padded(ones, placement, False)
    return streams | masks


def _placed(track: Track, batch: pa.RecordBatch, placement: Placement | None) -> Padded | Array:
    values = track.values(batch)
    if not placement:
        return values
    return Padded(values.reshape(len(values), track.cell.size), placement, bool(track.cell.shape))


def unpad(layout: Layout, padded: Tensors, lengths: Mapping[str, Array]) -> dict[str, pa.Array]:
    """The columns of the layout's tracks, of which the timed streams have these lengths."""
    placements, columns = place(layout, lengths), {}
    for stream in layout.streams:
        placement = placements.get(stream.name)
        for track in filter(None, (stream, layout.mask_of(stream))):
            values = padded[track.name]
            if placement:
                steps = np.moveaxis(values, -1, 1)
                values = steps[placement._replace(time=steps.shape[1]).occupied]
            cells = np.array(values).reshape(len(values), *track.cell.shape)
            columns[track.name] = track.column(cells, placement and placement.lengths)
    return columns
