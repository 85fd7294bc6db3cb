"""The streams, masks and extras of a dataset, and its Arrow schema (`schemas/sequences.md`)."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from interop.errors import InteropError, require_choice
from interop.records.dense import Array, from_dense, to_dense
from interop.records.encoding import Encoding
from interop.records.layout import (
    CHECKSUM,
    DTYPE_NAMES,
    TEXT_DTYPES,
    Column,
    TableLayout,
    declared_encoding,
    kind_metadata,
    require_few_columns,
)
from interop.records.trainer import Roles
from interop.storage.text import parse_json
from interop.tensors.dtypes import bytes_of

ALIGNMENTS = ALIGN_START, ALIGN_END, EQUAL_LENGTH = "ALIGN_START", "ALIGN_END", "EQUAL_LENGTH"
ROLES = ("features", "labels")
MAX_TIME = 1 << 24

_NUMBERED = re.compile(r"(features|labels)(_masks)?_(0|[1-9]\d*)")
_ALIGNMENT, _TIME, _CLASSES = b"interop.alignment", b"interop.time", b"interop.classes"


def as_alignment(name: str) -> str:
    """`end` and `align-end` stand for `ALIGN_END` too."""
    word = name.upper().replace("-", "_")
    word = next((each for each in ALIGNMENTS if word in each.split("_") and word != "ALIGN"), word)
    require_choice("alignment", word, ALIGNMENTS)
    return word


def is_tensor_name(name: str) -> bool:
    return bool(_NUMBERED.fullmatch(name))


def mask_name(stream: str) -> str:
    return stream.replace("_", "_masks_")


@dataclass(frozen=True)
class Track:
    """The column of a stream or of a mask. `cell` describes one step, or one whole row."""

    cell: Column
    timed: bool
    time: int | None = None
    classes: tuple[str, ...] = ()
    """The names of a one-hot label's classes, if they are known."""

    def __post_init__(self) -> None:
        if self.cell.dtype in TEXT_DTYPES:
            raise InteropError(f"expected numbers in {self.name}, found text")
        if not 0 <= (self.time or 0) <= MAX_TIME:
            raise InteropError(f"{self.name} has {self.time:,} steps; the limit is {MAX_TIME:,}")

    @property
    def name(self) -> str:
        return self.cell.name

    @property
    def field(self) -> pa.Field:
        cell = self.cell.field.type
        stated = {} if self.time is None else {_TIME: str(self.time)}
        stated |= {_CLASSES: json.dumps(self.classes)} if self.classes else {}
        return pa.field(self.name, pa.list_(cell) if self.timed else cell, False, stated or None)

    @classmethod
    def of(cls, field: pa.Field) -> Self:
        timed = pa.types.is_list(field.type)
        cell = field.type.value_type if timed else field.type
        is_tensor = isinstance(cell, pa.FixedShapeTensorType)
        dtype, shape = (cell.value_type, tuple(cell.shape)) if is_tensor else (cell, ())
        time = (field.metadata or {}).get(_TIME)
        if (
            isinstance(dtype, pa.BaseExtensionType)
            or dtype not in DTYPE_NAMES
            or not (time is None or re.fullmatch(rb"\d{1,18}", time))
        ):
            raise InteropError(
                f"expected {field.name} to hold numbers or tensors, or lists of either; "
                f"found {field.type}"
            )
        try:
            classes = tuple(map(str, parse_json((field.metadata or {}).get(_CLASSES, "[]"))))
        except (TypeError, ValueError):
            raise InteropError(f"expected the classes of {field.name} as a JSON list") from None
        column = Column(field.name, DTYPE_NAMES[dtype], shape)
        return cls(column, timed, time and int(time), classes)

    def values(self, batch: pa.RecordBatch) -> Array:
        """The cells of every row, one after another."""
        column = batch[self.name]
        values = to_dense(self.name, column.flatten() if self.timed else column)
        if column.null_count or np.ma.is_masked(values):
            raise InteropError(f"{self.name} has nulls; fill them in, and mark them in a mask")
        return values

    def lengths(self, batch: pa.RecordBatch) -> Array:
        return np.diff(batch[self.name].offsets).astype(np.int64)

    def column(self, values: Array, lengths: Array | None) -> pa.Array:
        """The inverse of `values` and `lengths`."""
        cells = from_dense(self.cell, values)
        return cells if lengths is None else listed(cells, lengths)

    def __str__(self) -> str:
        return self.cell.signature + (" at each step" if self.timed else " per sequence")


def listed(cells: pa.Array, lengths: Array) -> pa.ListArray:
    if len(cells) >= 2**31:
        raise InteropError(f"{len(cells):,} steps are too many at once; split the data")
    return pa.ListArray.from_arrays(np.append(0, lengths).cumsum().astype(np.int32), cells)


@dataclass(frozen=True)
class Layout(TableLayout):
    kind, noun = "sequences", "sequence"

    tracks: tuple[Track, ...]
    alignment: str = ALIGN_END
    extras: tuple[pa.Field, ...] = ()
    encoding: Encoding | None = None
    """That of the records, if the sequences are games."""

    def __post_init__(self) -> None:
        require_choice("alignment", self.alignment, ALIGNMENTS)
        names = [each.name for each in (*self.tracks, *self.extras)]
        require_few_columns(len(names))
        known = {name for each in self.streams for name in (each.name, mask_name(each.name))}
        strays = [name for name in names if (name in known) != is_tensor_name(name)]
        if strays or "features_0" not in self.named or len(set(names)) != len(names):
            raise InteropError(
                "expected features_0, then any features_N and labels_N without gaps, their masks, "
                f"and no name twice; found {', '.join(names) or 'nothing'}"
            )
        for stream in self.streams:
            mask = self.mask_of(stream)
            if mask and (
                mask.timed != stream.timed
                or (mask.timed and mask.cell.size not in (1, stream.cell.size))
            ):
                raise InteropError(f"{mask.name}, {mask}, does not fit {stream.name}, {stream}")

    @cached_property
    def named(self) -> dict[str, Track]:
        return {track.name: track for track in self.tracks}

    def of_role(self, role: str) -> Iterator[Track]:
        number = 0
        while stream := self.named.get(f"{role}_{number}"):
            yield stream
            number += 1

    @cached_property
    def streams(self) -> list[Track]:
        return [stream for role in ROLES for stream in self.of_role(role)]

    @cached_property
    def timed(self) -> list[Track]:
        return [stream for stream in self.streams if stream.timed]

    def mask_of(self, stream: Track) -> Track | None:
        return self.named.get(mask_name(stream.name))

    @cached_property
    def roles(self) -> Roles:
        inputs, targets = (tuple(each.name for each in self.of_role(role)) for role in ROLES)
        masks = {each.name: mask.name for each in self.streams if (mask := self.mask_of(each))}
        return Roles(inputs, targets, masks)

    @property
    def row_bytes(self) -> int:
        """Those of a sequence of one step."""
        return sum(track.cell.cell_bytes for track in self.tracks)

    def without(self, names: Collection[str]) -> Self:
        return replace(self, extras=tuple(each for each in self.extras if each.name not in names))

    def joined(self, other: Self) -> Self:
        if other != self:
            raise InteropError("its columns or alignment differ from those of the files before it")
        return self

    def checksums(self, batch: pa.RecordBatch) -> Array:
        from interop.kernels.crc32c import crc32c

        total = np.zeros(batch.num_rows, np.uint32)
        for track in self.tracks:
            values = track.values(batch)
            cells = track.lengths(batch) if track.timed else np.ones(batch.num_rows, np.int64)
            offsets = np.append(0, cells).cumsum() * track.cell.size * values.itemsize
            total += crc32c(bytes_of(values), offsets[:-1], offsets[1:])
        return total

    @cached_property
    def schema(self) -> pa.Schema:
        metadata = kind_metadata("sequences", self.encoding) | {_ALIGNMENT: self.alignment}
        return pa.schema([*(track.field for track in self.tracks), *self.extras], metadata)

    @classmethod
    def of(cls, schema: pa.Schema) -> Self:
        encoding = declared_encoding(schema, "sequences")
        fields = [field for field in schema if field.name != CHECKSUM]
        return cls(
            tuple(Track.of(field) for field in fields if is_tensor_name(field.name)),
            (schema.metadata or {}).get(_ALIGNMENT, ALIGN_END.encode()).decode(errors="replace"),
            tuple(field for field in fields if not is_tensor_name(field.name)),
            encoding,
        )

    def batch(self, columns: dict[str, pa.Array]) -> pa.RecordBatch:
        counts = {name: len(column) for name, column in columns.items()}
        if len(set(counts.values())) > 1:
            found = ", ".join(f"{count} of {name}" for name, count in counts.items())
            raise InteropError(f"expected as many sequences in every column, found {found}")
        return self.conform(pa.record_batch(columns))

    def conform(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """`batch` with this schema, if every mask is as long as its stream."""
        for stream in self.timed:
            mask = self.mask_of(stream)
            for row in np.flatnonzero(mask.lengths(batch) != stream.lengths(batch)) if mask else ():
                raise InteropError(
                    f"a sequence has {stream.lengths(batch)[row]} steps in {stream.name}, "
                    "and another number in its mask"
                )
        return pa.record_batch([batch[name] for name in self.schema.names], schema=self.schema)
