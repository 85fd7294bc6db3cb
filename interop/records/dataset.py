"""`Records`, a lazy sequence of (planes, policy, outcome) with any extra columns."""

import operator
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, Protocol, Self, SupportsIndex, cast, overload

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from interop.errors import InteropError, attributed_to, require_positive
from interop.records import selection
from interop.records.conform import (
    batch_of_arrays,
    conform,
    copy_arrays,
    empty_batch,
    infer_layout,
    layout_of_arrow,
)
from interop.records.dense import Array, to_dense
from interop.records.digest import Digest, digest_of
from interop.records.draws import require_share
from interop.records.encoding import BUILT_IN, RAW, Encoding, as_encoding
from interop.records.layout import CORE, Layout
from interop.records.parts import Cursor, Part, nothing_kept
from interop.records.recode import recode, recoded_layout
from interop.records.rows import take
from interop.records.splitting import splitter
from interop.threads import read_ahead

Progress = Callable[[int, float], None]
"""Called after each batch with its number of records and the share of the parts finished."""


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


class WiderPlanes(InteropError):
    """Planes that were taken for `bool` are not."""


class Records:
    """Training records. Files are read when values are asked for, a batch at a time.

    Get one from `interop.read_records`, `Records.from_arrays` or `Records.from_arrow`.
    """

    def __init__(self, layout: Layout, parts: Sequence[Part], may_widen: bool = False) -> None:
        """`may_widen` is for a source whose planes might prove not to be all 0 and 1."""
        self._layout, self.parts = layout, parts
        self._may_widen = may_widen and layout.planes.dtype == "bool"
        self._cursor = Cursor(parts)
        self.reopen: Callable[[], Records] | None = None
        """Opens the same files again, which spares pickling their values."""
        self.is_share = False
        """Whether this is one share of a split, whose other shares read the same files."""
        self._sampled: tuple[Records, selection.Chooser] | None = None

    @classmethod
    def from_arrays(
        cls,
        planes: ArrayLike,
        policy: ArrayLike,
        outcome: ArrayLike,
        *,
        encoding: Encoding | str = "raw",
        **extras: ArrayLike,
    ) -> Self:
        """Copy planes [n,C,H,W], policy [n,A], outcome [n] and extra columns of n rows.

        An unknown outcome is NaN or None; other nulls are None or masked. Planes that are all
        0 or 1 are packed to bits. A value that float32 would round is refused.
        """
        arrays = copy_arrays({"planes": planes, "policy": policy, "outcome": outcome, **extras})
        layout = infer_layout([arrays], as_encoding(encoding))
        layout.require_writable()
        return cls._holding(layout, [batch_of_arrays(layout, arrays)])

    @classmethod
    def from_arrow(cls, data: ArrowStream) -> Self:
        """Take all the batches of an Arrow C stream, such as a table or a data frame.

        Columns that are already canonical are shared with `data`, which they keep alive.
        """
        with attributed_to("the Arrow stream", pa.ArrowException):
            stream = pa.RecordBatchReader.from_stream(data)
            batches = [batch for batch in stream if batch.num_rows]
            layout = layout_of_arrow(stream.schema, iter(batches))
            return cls._holding(layout, [conform(layout, batch) for batch in batches])

    @classmethod
    def _holding(cls, layout: Layout, batches: list[pa.RecordBatch]) -> Self:
        rows = layout.batch_rows
        cut = (batch[at : at + rows] for batch in batches for at in range(0, len(batch), rows))
        return cls(layout, [Part.holding(batch) for batch in cut])

    @classmethod
    def concat(cls, datasets: Sequence["Records"]) -> Self:
        """One after another, lazily. They must have the same encoding and columns."""
        if not datasets:
            raise InteropError("expected at least one dataset to join, found none")
        layout = datasets[0]._layout
        for dataset in datasets[1:]:
            if dataset._layout != layout:
                with attributed_to(
                    dataset.parts[0].source if dataset.parts else "an empty dataset"
                ):
                    layout = layout.joined(dataset._layout)
        parts = [part for dataset in datasets for part in dataset.parts]
        return cls(layout, parts, any(dataset._may_widen for dataset in datasets))

    @property
    def layout(self) -> Layout:
        if self._may_widen:
            self._settle(lambda records: all(records.batches()))
        return self._layout

    @property
    def narrowest_layout(self) -> Layout:
        """Known without reading. Reading as this may raise `WiderPlanes`."""
        return self._layout

    def run_widening(self, job: Callable[["Records"], object]) -> None:
        """Run a job that reads every record, hoping for planes of 0 and 1; start again if not.

        That spares the usual dataset a pass whose only purpose is to learn the planes' type.
        """
        if not (self._may_widen and self._settle(job)):
            job(self)

    def _settle(self, job: Callable[["Records"], object]) -> bool:
        """Learn the planes' type by running `job` on them as bool. Returns whether it finished."""
        try:
            job(Records(self._layout, self.parts))
        except WiderPlanes:
            self._layout = self._layout.with_planes("uint8")
        self._may_widen = False
        return self._layout.planes.dtype == "bool"

    @property
    def schema(self) -> pa.Schema:
        return self.layout.schema

    @property
    def encoding(self) -> Encoding:
        return self._layout.encoding

    @property
    def skipped(self) -> int:
        """How many bad records `skip_bad` dropped. Like `len`, it may have to read the files."""
        self._cursor.count()
        return sum(part.skipped for part in self.origins)

    @property
    def first_skip(self) -> str | None:
        """Why the first of them was dropped, once the records have been read."""
        return next((part.first_skip for part in self.origins if part.first_skip), None)

    @property
    def origins(self) -> list[Part]:
        """The parts that read the files, before any selection."""
        return list(dict.fromkeys(origin for part in self.parts for origin in part.origins))

    def require_some_kept(self) -> None:
        """For after they have been read: dropping every record is no success."""
        if self.first_skip and not any(part.rows for part in self.origins):
            raise nothing_kept(self.skipped, self.first_skip)

    def apart(self) -> list[Self]:
        """A dataset for each part."""
        return [type(self)(self._layout, [part], self._may_widen) for part in self.parts]

    def with_encoding(self, encoding: Encoding | str) -> Self:
        """State the encoding of `raw` records, or convert between `leela` and `minigo-agz`.

        An encoding of your own is corrected by giving another of the same name.
        """
        encoding, layout = as_encoding(encoding), self._layout
        same_name = encoding.name == self.encoding.name
        if same_name and (encoding.name in BUILT_IN or encoding == Encoding(encoding.name)):
            return self
        if same_name or RAW in (self.encoding, encoding):
            stated = replace(layout, encoding=encoding)
            stated.require_writable()
            return type(self)(stated, self.parts, self._may_widen)
        target = recoded_layout(layout, encoding)
        parts = [part.mapped(partial(recode, layout, target)) for part in self.parts]
        return type(self)(target, parts, self._may_widen)

    def drop(self, *columns: str) -> Self:
        """The same records without these extra columns."""
        extras = self._layout.names[len(CORE) :]
        for name in columns:
            if name not in extras:
                raise InteropError(
                    f"cannot drop {name!r}; the extra columns are: {', '.join(extras) or 'none'}"
                )
        kept = tuple(column for column in self._layout.columns if column.name not in columns)
        return type(self)(replace(self._layout, columns=kept), self.parts, self._may_widen)

    def sample(self, fraction: float, seed: int = 0) -> Self:
        """Each record, in order, with probability `fraction`."""
        require_share("the sample", fraction)
        keeps = selection.sampler(fraction, seed)
        sample = self._chosen("a sample", keeps)
        sample._sampled = self, keeps
        return sample

    def shuffle(self, seed: int = 0) -> Self:
        """All the records in random order. Each pass over a large result sorts on disk."""
        return self._derived(
            "a shuffle", lambda: selection.shuffle(self.layout, self.batches(), len(self), seed)
        )

    def split(
        self, fractions: Sequence[float], seed: int = 0, group: str | None = "game"
    ) -> list[Self]:
        """Random disjoint shares, each in order, that keep games whole.

        A game's share depends only on `seed` and on the game: its value in the column `group`,
        or without a `game` column, its last position. With `"none"` each record goes its own way.

            train, validation = records.split([0.9, 0.1], seed=1)
        """
        # A sample has gaps, so its games are told in the records that it was drawn from.
        whole, keeps = self._sampled or (self, None)
        is_numbered = any(part.numbers_games for part in self.origins)
        share_of = splitter(whole.layout, whole.batches, fractions, seed, group, is_numbered)

        def takes(share: int, batch: pa.RecordBatch, indices: Array) -> Array:
            return (share_of(batch, indices) == share) & (keeps(batch, indices) if keeps else True)

        shares = [whole._chosen("a split", partial(takes, at)) for at in range(len(fractions))]
        for share in shares:
            share.is_share = True
        return cast(list[Self], shares)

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
        """The records in order, as Arrow batches, decoded by `workers` threads."""
        require_positive("workers", workers)
        layout = self.layout

        def read(index: int) -> Generator[tuple[int, pa.RecordBatch], None, None]:
            for batch in self.parts[index].batches():
                if layout.planes.dtype == "bool" and batch["planes"].type.value_type != pa.bool_():
                    raise WiderPlanes(f"{self.parts[index].source}: its planes are not all 0 and 1")
                yield index, conform(layout, batch)

        with closing(read_ahead(map(read, range(len(self.parts))), workers)) as batches:
            for index, batch in batches:
                yield batch
                if progress:
                    progress(batch.num_rows, index / len(self.parts))

    def digest(self) -> Digest:
        """The fingerprint of the values, whatever their files, batches and compression."""
        return digest_of(self.layout, self.batches())

    def to_numpy(self) -> dict[str, Array]:
        """Copy every column into memory.

        Planes are uint8 or float32, and an unknown outcome is NaN. An extra column that has
        nulls is a masked array.
        """
        batches = list(self.batches()) or [empty_batch(self.schema)]
        return _to_numpy(pa.concat_batches(batches))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        reader = pa.RecordBatchReader.from_batches(self.schema, self.batches())
        return reader.__arrow_c_stream__(requested_schema)

    def __reduce__(self) -> tuple[Any, ...]:
        return (self.reopen, ()) if self.reopen else (Records.from_arrow, (pa.table(self),))

    def __len__(self) -> int:
        return self._cursor.count()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for batch in self.batches():
            arrays = _to_numpy(batch)
            for row in range(batch.num_rows):
                yield _record(arrays, row)

    @overload
    def __getitem__(self, index: slice | Sequence[int] | Array) -> Self: ...  # type: ignore[overload-overlap]
    @overload
    def __getitem__(self, index: SupportsIndex) -> dict[str, Any]: ...
    def __getitem__(self, index: Any) -> Self | dict[str, Any]:
        """A copy of one record as a dict; or `Records` for a slice, indices or a boolean mask."""
        if isinstance(index, slice):
            chosen = range(len(self))[index]
            return self._slice(chosen) if chosen.step == 1 else self._take(np.array(chosen))
        if np.ndim(index):
            return self._take(np.asarray(index))
        position = operator.index(index)
        position += len(self) if position < 0 else 0
        first, batch = self._cursor.seek(position)
        return _record(_to_numpy(conform(self.layout, batch.slice(position - first, 1))), 0)

    def _slice(self, chosen: range) -> Self:
        def read() -> Iterator[pa.RecordBatch]:
            at = chosen.start
            while at < chosen.stop:
                first, batch = self._cursor.seek(at)
                yield batch[at - first : chosen.stop - first]
                at = first + batch.num_rows

        return type(self)(self.layout, [Part("a slice", read, lambda: len(chosen), self.parts)])

    def _take(self, indices: Array) -> Self:
        if indices.dtype == bool and indices.shape == (len(self),):
            indices = np.flatnonzero(indices)
        if not indices.size:
            return self._holding(self.layout, [])
        if indices.ndim != 1 or indices.dtype.kind not in "iu":
            raise IndexError(f"expected a list of integers, or a mask of {len(self)} booleans")
        indices = indices.astype(np.int64)
        indices[indices < 0] += len(self)
        wanted, order = np.unique(indices, return_inverse=True)
        found = []
        while len(wanted):
            first, batch = self._cursor.seek(int(wanted[0]))
            here, wanted = np.split(wanted, [np.searchsorted(wanted, first + batch.num_rows)])
            found.append(take(self.layout, conform(self.layout, batch), here - first))
        return self._holding(self.layout, [take(self.layout, pa.concat_batches(found), order)])

    def __repr__(self) -> str:
        return f"<Records in the {self.encoding} encoding: {self._layout}>"


def _to_numpy(batch: pa.RecordBatch) -> dict[str, Array]:
    arrays = {name: to_dense(name, batch[name]) for name in batch.schema.names}
    if arrays["planes"].dtype == bool:
        arrays["planes"] = arrays["planes"].view(np.uint8)
    arrays["outcome"] = np.ma.filled(arrays["outcome"], np.nan)
    return {name: np.require(array, requirements="W") for name, array in arrays.items()}


def _record(arrays: dict[str, Array], row: int) -> dict[str, Any]:
    values = {name: array[row] for name, array in arrays.items()}
    return {name: None if value is np.ma.masked else value for name, value in values.items()}
