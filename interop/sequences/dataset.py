"""`Sequences`: ragged inputs and outputs over time, with their masks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, Self

import numpy as np
import pyarrow as pa

from interop.errors import attributed_to, require_positive
from interop.records.conform import empty_batch
from interop.records.dataset import Records
from interop.records.parts import Part
from interop.records.rebatch import rebatch
from interop.records.table import ArrowStream, Table
from interop.records.training import Training
from interop.sequences import games
from interop.sequences.inference import infer
from interop.sequences.layout import ROLES, Layout, as_alignment, mask_name
from interop.sequences.padding import Padded, lengths_in, pad, require_little_waste, unpadded
from interop.sequences.ragged import Ragged, with_nan_masked
from interop.tensors.cast import Cast, converted, new_types
from interop.tensors.dtypes import Array, Tensors
from interop.tensors.live import as_tensors

_GROUPS = (*ROLES, *(f"{role}_masks" for role in ROLES))


class Sequences(Table[Layout]):
    """Sequences of unequal lengths. They are padded only when tensors are asked for.

    Get them from `interop.read_sequences`, or from one of the `from_` methods.

        sequences = interop.Sequences.from_ragged([np.ones((3, 2)), np.ones((5, 2))])
    """

    def __init__(self, layout: Layout, parts: Sequence[Part]) -> None:
        super().__init__(layout, parts)
        self.counts: dict[str, int] = {}
        """What an import changed or left out, such as `nan_values` for CSV."""

    @classmethod
    def from_ragged(
        cls,
        features: Any,
        labels: Any = None,
        features_masks: Any = None,
        labels_masks: Any = None,
        *,
        alignment: str = "ALIGN_END",
        ids: Sequence[object] | None = None,
    ) -> Self:
        """Copy a list with an array per sequence, or a tuple of such lists for several inputs.

        An array is [steps, size]; a label of one step lands on the last under `ALIGN_END`. Arrays
        of [size] are one row per sequence. A mask is [steps], or [steps, size] to be per output.
        A label that is NaN becomes 0, and is masked.
        """
        given = _by_name((features, labels, features_masks, labels_masks), tuple)
        found: dict[str, Ragged] = {}
        for name, rows in given.items():
            stream = found.get(name.replace("_masks_", "_"))
            found[name] = Ragged.of(name, rows, stream.track.timed if stream else None)
        sequences = cls._of_ragged(found, alignment, ids)  # It checks that the masks fit.
        for name in (stream.name for stream in sequences.layout.of_role("labels")):
            if changed := with_nan_masked(found[name], found.get(mask_name(name))):
                found[name], found[mask_name(name)] = changed
                sequences = cls._of_ragged(found, alignment, ids)
        return sequences

    @classmethod
    def _of_ragged(
        cls, found: dict[str, Ragged], alignment: str, ids: Sequence[object] | None
    ) -> Self:
        layout = Layout(tuple(each.track for each in found.values()), as_alignment(alignment))
        columns = {name: x.track.column(x.cells, x.lengths) for name, x in found.items()}
        return cls.holding(layout, [columns], ids)

    @classmethod
    def from_padded(
        cls,
        features: Any,
        labels: Any = None,
        features_masks: Any = None,
        labels_masks: Any = None,
        *,
        ids: Sequence[object] | None = None,
    ) -> Self:
        """Copy what `to_numpy` gives: each argument is an array, or a list of them.

        The lengths and the alignment are found, such that `to_numpy` returns the same arrays.
        """
        given = _by_name((features, labels, features_masks, labels_masks), list | tuple)
        return cls.holding(*infer([("the arrays", as_tensors(given))]), ids)

    @classmethod
    def from_records(cls, records: Records) -> Self:
        """A sequence per game, lazily. Without a `game` column, history planes part them."""
        layout = games.layout_of_games(records.layout)
        read = partial(games.games, records, layout)
        return cls(layout, [Part("the games", read, made_from=records.parts)])

    @classmethod
    def from_arrow(cls, data: ArrowStream) -> Self:
        """Take all of an Arrow C stream with canonical columns, which are shared and not copied."""
        with attributed_to("the Arrow stream", pa.ArrowException):
            stream = pa.RecordBatchReader.from_stream(data)
            layout = Layout.of(stream.schema)
            batches = list(map(layout.conform, stream))
        return cls._holding(layout, batches)

    @classmethod
    def holding(
        cls,
        layout: Layout,
        pieces: list[dict[str, pa.Array]],
        ids: Sequence[object] | None = None,
    ) -> Self:
        """From the columns of consecutive batches."""
        batches = list(map(layout.batch, pieces))
        if ids is not None:
            joined, names = pa.concat_batches(batches), pa.array(list(map(str, ids)), pa.string())
            layout = replace(layout, extras=(pa.field("id", pa.string()),))
            columns = dict(zip(joined.column_names, joined.columns, strict=True))
            batches = [layout.batch(columns | {"id": names})]
        return cls._holding(layout, batches)

    @property
    def alignment(self) -> str:
        return self.layout.alignment

    @property
    def classes(self) -> dict[str, tuple[str, ...]]:
        """The names of the classes of each one-hot label that has them."""
        return {track.name: track.classes for track in self.layout.tracks if track.classes}

    @property
    def ids(self) -> list[Any] | None:
        if "id" not in self.layout.schema.names:
            return None
        return [name for batch in self.batches() for name in batch["id"].to_pylist()]

    @cached_property
    def lengths(self) -> dict[str, Array]:
        """Every sequence's number of steps, in each stream that has steps."""
        found = [
            lengths_in(self.layout, batch)
            for batch in chain([empty_batch(self.schema)], self.batches())
        ]
        return {name: np.concatenate([each[name] for each in found]) for name in found[0]}

    @property
    def longest(self) -> Array:
        """Every sequence's greatest number of steps in any stream."""
        return np.max([np.zeros(len(self), np.int64), *self.lengths.values()], axis=0)

    def with_alignment(self, alignment: str) -> Self:
        return self._like(replace(self.layout, alignment=as_alignment(alignment)), self.parts)

    @cached_property
    def row_bytes(self) -> int:
        """That of a sequence of the mean length."""
        lengths = self.lengths
        steps = {name: each.sum() / max(len(each), 1) for name, each in lengths.items()}
        tracks = self.layout.tracks
        sizes = (t.cell.cell_bytes * steps.get(t.name.replace("_masks_", "_"), 1) for t in tracks)
        return max(1, round(sum(sizes)))

    def cast(self, cast: Cast) -> Self:
        """Streams and stored masks in other types, as `write_tensors` would cast them."""
        old = self.layout.tracks
        types = new_types(cast, {track.cell.dtype for track in old})
        new = [replace(t, cell=replace(t.cell, dtype=types[t.cell.dtype].name)) for t in old]

        layout = replace(self.layout, tracks=tuple(new))

        def change(batch: pa.RecordBatch) -> pa.RecordBatch:
            columns = {name: batch[name] for name in layout.extra_names}
            for before, after in zip(old, new, strict=True):
                with attributed_to(before.name):
                    values = converted(before.values(batch), types[before.cell.dtype], True)
                lengths = before.lengths(batch) if before.timed else None
                columns[after.name] = after.column(values, lengths)
            return layout.batch(columns)

        return self._like(layout, [part.mapped(change) for part in self.parts])

    def _like(self, layout: Layout, parts: Sequence[Part]) -> Self:
        like = type(self)(layout, parts)
        like.counts, like.is_share = self.counts, self.is_share
        return like

    def to_records(self) -> Records:
        """The records that `from_records` made these games from, lazily."""
        layout = games.layout_of_records(self.layout)
        convert = partial(games.as_records, self.layout, layout)
        part = Part("the games", lambda: map(convert, self.batches()), made_from=self.parts)
        if training := Training.behind(layout):
            return Records(training.layout, [part.mapped(training.restore)])
        return Records(layout, [part])

    def padded(self, batch_size: int) -> Iterator[Tensors]:
        """Batches of new arrays by name, each padded to its own longest sequence."""
        require_positive("batch_size", batch_size)
        return (pad(self.layout, batch) for batch in rebatch(self.batches(), batch_size))

    def to_tensors(self) -> Tensors:
        """All the sequences as one padded batch: `features_0`, `labels_masks_0` and so on."""
        require_little_waste(self.layout, whole := self._whole())
        return pad(self.layout, whole)

    def unpadded(self) -> dict[str, Padded | Array]:
        """The same, but taking only the memory of the real values."""
        return unpadded(self.layout, self._whole())

    def to_numpy(self) -> dict[str, list[Array | None]]:
        """The same as lists under `features`, `labels`, `features_masks` and `labels_masks`.

        An array is [n, size, time], or [n, size] for one row per sequence. An absent mask is None.
        """
        tensors = self.to_tensors()
        names = {role: [stream.name for stream in self.layout.of_role(role)] for role in ROLES}
        names |= {f"{role}_masks": list(map(mask_name, names[role])) for role in ROLES}
        return {group: list(map(tensors.get, names[group])) for group in _GROUPS}

    def _rows(self, batch: pa.RecordBatch) -> Iterator[dict[str, Any]]:
        """A stream that has steps is [steps, ...], unpadded."""
        columns = {name: batch[name].to_pylist() for name in self.layout.extra_names}
        for track in self.layout.tracks:
            values = np.array(track.values(batch))
            ends = track.lengths(batch).cumsum()[:-1] if track.timed else None
            columns[track.name] = list(values) if ends is None else np.split(values, ends)
        for row in range(batch.num_rows):
            yield {name: columns[name][row] for name in self.layout.names}

    def __repr__(self) -> str:
        tracks = ", ".join(f"{track.name} {track}" for track in self.layout.tracks)
        return f"<Sequences under {self.alignment}: {tracks}>"


def _by_name(groups: tuple[Any, ...], several: Any) -> dict[str, Any]:
    return {
        f"{group}_{number}": value
        for group, values in zip(_GROUPS, groups, strict=True)
        for number, value in enumerate(values if isinstance(values, several) else [values])
        if value is not None
    }
