"""`Records`, a lazy sequence of (planes, policy, outcome) with any extra columns."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from interop.errors import InteropError, attributed_to, require_positive
from interop.records import scaled
from interop.records.conform import (
    batch_of_arrays,
    conform,
    layout_of_arrow,
)
from interop.records.dense import Array
from interop.records.encoding import BUILT_IN, RAW, Encoding, as_encoding
from interop.records.layout import Layout
from interop.records.making import layout_made_of, made_arrays
from interop.records.parts import Part
from interop.records.recency import newest
from interop.records.recode import recode, recoded_layout
from interop.records.selection import Chooser
from interop.records.splitting import by_game
from interop.records.table import ArrowStream, FixedTable


class WiderPlanes(InteropError):
    """Planes that were taken for `bool` are not."""


class Records(FixedTable[Layout]):
    """Training records. Files are read when values are asked for, a batch at a time.

    Get one from `interop.read_records`, `Records.from_arrays` or `Records.from_arrow`.

        records = interop.Records.from_arrays(planes, policy, outcome, game=games)
    """

    def __init__(self, layout: Layout, parts: Sequence[Part], may_widen: bool = False) -> None:
        """`may_widen` is for a source whose planes might prove not to be all 0 and 1."""
        super().__init__(layout, parts)
        self._may_widen = may_widen and layout.planes.dtype == "bool"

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
        0 or 1 are packed to bits. Their float64 values, and those of the policy and the outcome,
        become the nearest float32.
        """
        arrays = made_arrays({"planes": planes, "policy": policy, "outcome": outcome, **extras})
        layout = layout_made_of(arrays, as_encoding(encoding))
        return cls._holding(layout, [batch_of_arrays(layout, arrays)])

    @classmethod
    def from_arrow(cls, data: ArrowStream) -> Self:
        """Take all the batches of an Arrow C stream, such as a table or a data frame.

        Columns that are already canonical are shared with `data`, which they keep alive.
        """
        with attributed_to("the Arrow stream", pa.ArrowException):
            stream = pa.RecordBatchReader.from_stream(data)
            batches = [batch for batch in stream if batch.num_rows]
            schema, is_parted = stream.schema, scaled.is_parted(stream.schema)
            if is_parted:
                schema, batches = scaled.joined_schema(schema), list(map(scaled.joined, batches))
            layout = replace(layout_of_arrow(schema, iter(batches)), is_scaled=is_parted)
            return cls._holding(layout, [conform(layout, batch) for batch in batches])

    @classmethod
    def concat(cls, datasets: Sequence[Self]) -> Self:
        """One after another, lazily. They must have the same encoding and columns."""
        joined = super().concat(datasets)
        return cls(joined._layout, joined.parts, any(each._may_widen for each in datasets))

    def _like(self, layout: Layout, parts: Sequence[Part]) -> Self:
        return type(self)(layout, parts, self._may_widen)

    @property
    def layout(self) -> Layout:
        if self._may_widen:
            self._settle(lambda records: all(records.batches()))
        return self._layout

    def run_widening(self, job: Callable[[Self], object]) -> None:
        """Run a job that reads every record, hoping for planes of 0 and 1; start again if not.

        That spares the usual dataset a pass whose only purpose is to learn the planes' type.
        """
        if not (self._may_widen and self._settle(job)):
            job(self)

    def _settle(self, job: Callable[[Self], object]) -> bool:
        """Learn the planes' type by running `job` on them as bool. Returns whether it finished."""
        try:
            job(type(self)(self._layout, self.parts))
        except WiderPlanes:
            self._layout = self._layout.with_planes("uint8")
        self._may_widen = False
        return self._layout.planes.dtype == "bool"

    @property
    def encoding(self) -> Encoding:
        return self._layout.encoding

    def newest(self, records: int) -> Self:
        """The last that were written, oldest first; or all, if there are fewer.

        A replay buffer knows when each write was made. Other files go by their time of change.

            window = interop.read_records("replay").newest(500_000)
        """
        require_positive("the number of records", records)
        return type(self)(self._layout, newest(self.parts, records), self._may_widen)

    def with_encoding(self, encoding: Encoding | str) -> Self:
        """State the encoding of `raw` records, or convert between `leela` and `minigo-agz`.

        An encoding of your own is corrected by giving another of the same name. The same name
        with nothing but `columns` adds those roles, to a built-in encoding too.
        """
        encoding, layout = as_encoding(encoding), self._layout
        same_name = encoding.name == self.encoding.name
        is_bare = encoding == Encoding(encoding.name, columns=encoding.columns)
        if same_name and (encoding.name in BUILT_IN or is_bare):
            if not encoding.columns:
                return self
            roles = {**(self.encoding.columns or {}), **encoding.columns}
            encoding = replace(self.encoding, columns=roles)
        if same_name or RAW in (self.encoding, encoding):
            stated = replace(layout, encoding=encoding)
            stated.require_writable()
            return type(self)(stated, self.parts, self._may_widen)
        target = recoded_layout(layout, encoding)
        parts = [part.mapped(partial(recode, layout, target)) for part in self.parts]
        return type(self)(target, parts, self._may_widen)

    def split(
        self, fractions: Sequence[float], seed: int = 0, group: str | None = "game"
    ) -> list[Self]:
        """Random disjoint shares, each in order, that keep games whole.

        A game's share depends only on `seed` and on the game: its value in the column `group`,
        or without a `game` column, its last position. With `"none"` each record goes its own way.

            train, validation = records.split([0.9, 0.1], seed=1)
        """
        return super().split(fractions, seed, group)

    def _identifier(self, group: str | None) -> Chooser:
        is_numbered = any(part.numbers_games for part in self.origins)
        return by_game(self.layout, self.batches, group, is_numbered)

    def _require_fit(self, batch: pa.RecordBatch, part: Part) -> None:
        if self._layout.planes.dtype == "bool" and batch["planes"].type.value_type != pa.bool_():
            raise WiderPlanes(f"{part.source}: its planes are not all 0 and 1")

    def _arrays(self, batch: pa.RecordBatch) -> dict[str, Array]:
        arrays = super()._arrays(batch)
        if arrays["planes"].dtype == bool:
            arrays["planes"] = arrays["planes"].view(np.uint8)
        return arrays | {"outcome": np.ma.filled(arrays["outcome"], np.nan)}

    def __repr__(self) -> str:
        return f"<Records in the {self.encoding} encoding: {self._layout}>"
