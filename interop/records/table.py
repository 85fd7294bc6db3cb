"""`Table`: lazy rows and the ways to select from them, for records, examples and sequences."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any, Generic, Protocol, Self, SupportsIndex, TypeVar, overload

import numpy as np
import pyarrow as pa

from interop.errors import InteropError, attributed_to, require_positive
from interop.records import selection
from interop.records.conform import empty_batch
from interop.records.dense import Array, to_dense
from interop.records.digest import Digest, digest_of
from interop.records.draws import require_share
from interop.records.layout import FixedLayout, TableLayout
from interop.records.parts import Cursor, Part, nothing_kept
from interop.records.rows import take
from interop.records.scaled import is_scaled
from interop.records.splitting import by_group, splitter
from interop.threads import read_ahead

Progress = Callable[[int, float], None]
"""Called after each batch with its number of rows and the share of the parts finished."""

L = TypeVar("L", bound=TableLayout, covariant=True)
F = TypeVar("F", bound=FixedLayout, covariant=True)


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


class Table(ABC, Generic[L]):
    """Files are read when values are asked for, a batch at a time."""

    def __init__(self, layout: L, parts: Sequence[Part]) -> None:
        self._layout, self.parts = layout, parts
        self._cursor = Cursor(parts)
        self.reopen: Callable[[], Any] | None = None
        """Opens the same files again, which spares pickling their values."""
        self.is_share = False
        """Whether this is one share of a split, whose other shares read the same files."""
        self._sampled: tuple[Self, selection.Chooser] | None = None

    @classmethod
    @abstractmethod
    def from_arrow(cls, data: ArrowStream) -> Self: ...

    @abstractmethod
    def _rows(self, batch: pa.RecordBatch) -> Iterator[dict[str, Any]]:
        """A copy of each, by column."""

    @classmethod
    def _holding(cls, layout: Any, batches: Sequence[pa.RecordBatch]) -> Self:
        rows = layout.batch_rows
        cut = (batch[at : at + rows] for batch in batches for at in range(0, len(batch), rows))
        return cls(layout, [Part.holding(batch) for batch in cut])

    @classmethod
    def concat(cls, datasets: Sequence[Self]) -> Self:
        """One after another, lazily. They must have the same columns, with the same meaning."""
        if not datasets:
            raise InteropError("expected at least one dataset to join, found none")
        layout = datasets[0]._layout
        for dataset in datasets[1:]:
            if dataset._layout != layout or is_scaled(layout) > is_scaled(dataset._layout):
                with attributed_to(dataset.source):
                    layout = layout.joined(dataset._layout)
        return cls(layout, [part for dataset in datasets for part in dataset.parts])

    def _like(self, layout: Any, parts: Sequence[Part]) -> Self:
        """A table of the same rows, or some of them, which is known to be no more than this one."""
        return type(self)(layout, parts)

    @property
    def layout(self) -> L:
        return self._layout

    @property
    def narrowest_layout(self) -> L:
        """Known without reading. Reading records as this may raise `WiderPlanes`."""
        return self._layout

    def run_widening(self, job: Callable[[Self], object]) -> None:
        """Run a job that reads every row, and again if that shows the layout to be too narrow."""
        job(self)

    @property
    def schema(self) -> pa.Schema:
        return self.layout.schema

    @property
    def row_bytes(self) -> int:
        """About what a row takes in memory."""
        return self.layout.row_bytes

    @property
    def source(self) -> str:
        return self.parts[0].source if self.parts else "an empty dataset"

    @property
    def skipped(self) -> int:
        """How many bad rows `skip_bad` dropped. Like `len`, it may have to read the files."""
        self._cursor.count()
        return sum(part.skipped for part in self.origins)

    @property
    def first_skip(self) -> str | None:
        """Why the first of them was dropped, once the rows have been read."""
        return next((part.first_skip for part in self.origins if part.first_skip), None)

    @property
    def origins(self) -> list[Part]:
        """The parts that read the files, before any selection."""
        return list(dict.fromkeys(origin for part in self.parts for origin in part.origins))

    def require_some_kept(self) -> None:
        """For after they have been read: dropping every row is no success."""
        if self.first_skip and not any(part.rows for part in self.origins):
            raise nothing_kept(self.skipped, self.first_skip)

    def apart(self) -> list[Self]:
        """A dataset for each part."""
        return [self._like(self._layout, [part]) for part in self.parts]

    def drop(self, *columns: str) -> Self:
        """The same rows without these extra columns."""
        extras = self._layout.extra_names
        for name in columns:
            if name not in extras:
                raise InteropError(
                    f"cannot drop {name!r}; the extra columns are: {', '.join(extras) or 'none'}"
                )
        return self._like(self._layout.without(columns), self.parts)

    def sample(self, fraction: float, seed: int = 0) -> Self:
        """Each row, in order, with probability `fraction`."""
        require_share("the sample", fraction)
        keeps = selection.sampler(fraction, seed)
        sample = self._chosen("a sample", keeps)
        sample._sampled = self, keeps
        return sample

    def shuffle(self, seed: int = 0) -> Self:
        """All the rows in random order. Each pass over a large result sorts on disk."""

        def read() -> Iterator[pa.RecordBatch]:
            return selection.shuffle(self.layout, self.batches(), len(self), self.row_bytes, seed)

        return self._derived("a shuffle", read)

    def split(
        self, fractions: Sequence[float], seed: int = 0, group: str | None = None
    ) -> list[Self]:
        """Random disjoint shares, each in order.

        A row's share depends only on `seed` and on its values, so equal rows stay together; or on
        its value in the extra column `group`.

            train, validation = data.split([0.9, 0.1], seed=1)
        """
        # A sample has gaps, so its games are told in the records that it was drawn from.
        whole, keeps = self._sampled or (self, None)
        share_of = splitter(fractions, seed, partial(whole._identifier, group))

        def takes(share: int, batch: pa.RecordBatch, indices: Array) -> Array:
            return (share_of(batch, indices) == share) & (keeps(batch, indices) if keeps else True)

        shares = [whole._chosen("a split", partial(takes, at)) for at in range(len(fractions))]
        for share in shares:
            share.is_share = True
        return shares

    def _identifier(self, group: str | None) -> selection.Chooser:
        """Gives each row a number, which those that must stay together share."""
        return by_group(self.layout, group)

    def _chosen(self, name: str, takes: selection.Chooser) -> Self:
        def read() -> Iterator[pa.RecordBatch]:
            for batch, indices in selection.numbered(self.batches()):
                yield take(self.layout, batch, takes(batch, indices))

        return self._derived(name, read)

    def _derived(self, name: str, read: Callable[[], Iterator[pa.RecordBatch]]) -> Self:
        derived = type(self)(self.layout, [Part(name, read, made_from=self.parts)])
        derived.is_share = self.is_share
        return derived

    def batches(
        self, workers: int = 1, progress: Progress | None = None
    ) -> Generator[pa.RecordBatch, None, None]:
        """The rows in order, as Arrow batches, decoded by `workers` threads."""
        require_positive("workers", workers)
        layout = self.layout

        def read(index: int) -> Generator[tuple[int, pa.RecordBatch], None, None]:
            for batch in self.parts[index].batches():
                self._require_fit(batch, self.parts[index])
                yield index, layout.conform(batch)

        with closing(read_ahead(map(read, range(len(self.parts))), workers)) as batches:
            for index, batch in batches:
                yield batch
                if progress:
                    progress(batch.num_rows, index / len(self.parts))

    def spans(self, blocks: Sequence[range]) -> dict[int, list[slice]]:
        """For the number of each part that holds some of these ascending rows, which they are."""
        return self._cursor.spans(blocks)

    def _require_fit(self, batch: pa.RecordBatch, part: Part) -> None:
        """For a layout that was settled before every value had been seen."""
        return

    def _whole(self) -> pa.RecordBatch:
        return pa.concat_batches(list(self.batches()) or [empty_batch(self.schema)])

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        reader = pa.RecordBatchReader.from_batches(self.schema, self.batches())
        return reader.__arrow_c_stream__(requested_schema)

    def __reduce__(self) -> tuple[Any, ...]:
        return (self.reopen, ()) if self.reopen else (type(self).from_arrow, (pa.table(self),))

    def __len__(self) -> int:
        return self._cursor.count()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for batch in self.batches():
            yield from self._rows(batch)

    @overload
    def __getitem__(self, index: slice | Sequence[int] | Array) -> Self: ...  # type: ignore[overload-overlap]
    @overload
    def __getitem__(self, index: SupportsIndex) -> dict[str, Any]: ...
    def __getitem__(self, index: Any) -> Self | dict[str, Any]:
        """A copy of one row as a dict; or a dataset for a slice, indices or a boolean mask."""
        if isinstance(index, slice):
            chosen = range(len(self))[index]
            return self._slice(chosen) if chosen.step == 1 else self._take(np.array(chosen))
        if np.ndim(index):
            return self._take(np.asarray(index))
        position = operator.index(index)
        position += len(self) if position < 0 else 0
        first, batch = self._cursor.seek(position)
        return next(self._rows(self.layout.conform(batch.slice(position - first, 1))))

    def _slice(self, chosen: range) -> Self:
        def read() -> Iterator[pa.RecordBatch]:
            at = chosen.start
            while at < chosen.stop:
                first, batch = self._cursor.seek(at)
                yield batch[at - first : chosen.stop - first]
                at = first + batch.num_rows

        return type(self)(self.layout, [Part("a slice", read, lambda: len(chosen), self.parts)])

    def _take(self, indices: Array) -> Self:
        layout = self.layout
        if indices.dtype == bool and indices.shape == (len(self),):
            indices = np.flatnonzero(indices)
        if not indices.size:
            return self._holding(layout, [])
        if indices.ndim != 1 or indices.dtype.kind not in "iu":
            raise IndexError(f"expected a list of integers, or a mask of {len(self)} booleans")
        indices = indices.astype(np.int64)
        indices[indices < 0] += len(self)
        wanted, order = np.unique(indices, return_inverse=True)
        found = []
        while len(wanted):
            first, batch = self._cursor.seek(int(wanted[0]))
            here, wanted = np.split(wanted, [np.searchsorted(wanted, first + batch.num_rows)])
            found.append(take(layout, layout.conform(batch), here - first))
        return self._holding(layout, [take(layout, pa.concat_batches(found), order)])


class FixedTable(Table[F]):
    """One whose every row has the same shapes."""

    def digest(self) -> Digest:
        """The fingerprint of the values, whatever their files, batches and compression."""
        return digest_of(self.layout, self.batches())

    def to_numpy(self) -> dict[str, Array]:
        """Copy every column into memory. An extra column that has nulls is a masked array.

        Of records, the planes are uint8 or float32, and an unknown outcome is NaN.
        """
        return self._arrays(self._whole())

    def _arrays(self, batch: pa.RecordBatch) -> dict[str, Array]:
        arrays = {name: to_dense(name, batch[name]) for name in batch.schema.names}
        return {name: np.require(array, requirements="W") for name, array in arrays.items()}

    def _rows(self, batch: pa.RecordBatch) -> Iterator[dict[str, Any]]:
        arrays = self._arrays(batch)
        for row in range(batch.num_rows):
            values = {name: array[row] for name, array in arrays.items()}
            yield {name: None if each is np.ma.masked else each for name, each in values.items()}
