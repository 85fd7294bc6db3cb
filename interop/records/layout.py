"""The columns of any table, those of records (`schemas/records.md`), and their Arrow schemas."""

import dataclasses
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from interop.errors import InteropError
from interop.limits import MAX_RANK
from interop.records.encoding import RAW, Encoding
from interop.records.trainer import Roles
from interop.storage.text import parse_json

FORMAT_VERSION = 1
ENCODED_VERSION = 2
"""It is written only for an encoding that needs it."""
SCALED_VERSION = 3
"""That of Arrow files and shards of records whose planes are scaled."""
CORE = ("planes", "policy", "outcome")
CHECKSUM = "crc32c"
PLANE_DTYPES = ("bool", "uint8", "float32")
"""From narrowest to widest."""
TEXT_DTYPES = ("string", "binary")
ARROW_TYPES = {
    name: pa.type_for_alias(name)
    for name in (
        "bool",
        *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
        *(f"float{bits}" for bits in (16, 32, 64)),
        *TEXT_DTYPES,
    )
}
DTYPE_NAMES = {arrow_type: name for name, arrow_type in ARROW_TYPES.items()}
MAX_CELL_VALUES = 1 << 24
MAX_COLUMNS = 4096
MAX_RECORD_BYTES = 1 << 30

_KIND, VERSION, _ENCODING = b"interop.kind", b"interop.version", b"interop.encoding"


@dataclass(frozen=True)
class Column:
    """One column. `shape` is that of one record's value, and empty for a scalar."""

    name: str
    dtype: str
    shape: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if not self.name or "\0" in self.name or self.name == CHECKSUM:
            raise InteropError(f"a column cannot be named {self.name!r}; rename it")
        if self.dtype not in ARROW_TYPES or (self.shape and self.dtype in TEXT_DTYPES):
            raise InteropError(
                f"column {self.name!r} has type {self.signature}; expected numbers, booleans, or "
                "one string per record. Cast it or leave it out"
            )
        if len(self.shape) > MAX_RANK:
            raise InteropError(
                f"column {self.name!r} has {len(self.shape):,} axes, over the limit of {MAX_RANK}"
            )
        if min(self.shape, default=1) < 1 or self.size > MAX_CELL_VALUES:
            raise InteropError(
                f"column {self.name!r} has shape {list(self.shape)}; "
                f"expected 1 to {MAX_CELL_VALUES:,} values per record, which is the limit"
            )

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def cell_bytes(self) -> int:
        """What one record's values take, with booleans packed. For text it is a guess."""
        bits = 256 if self.dtype in TEXT_DTYPES else ARROW_TYPES[self.dtype].bit_width
        return -(-self.size * bits // 8)

    @property
    def signature(self) -> str:
        """Such as `bool[18,19,19]`, or `float32[]` for a scalar."""
        return f"{self.dtype}[{','.join(map(str, self.shape))}]"

    @cached_property
    def field(self) -> pa.Field:
        values = ARROW_TYPES[self.dtype]
        if not self.shape:
            return pa.field(self.name, values)
        axes = (
            ["C", "H", "W"]
            if self.name in ("planes", "plane_bits") and len(self.shape) == 3
            else None
        )
        return pa.field(self.name, pa.fixed_shape_tensor(values, self.shape, axes), nullable=False)

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "dtype": self.dtype, "shape": list(self.shape)}

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        match stored:
            case {"name": str(name), "dtype": str(dtype), "shape": list(shape)} if all(
                type(size) is int for size in shape
            ):
                return cls(name, dtype, tuple(shape))
        raise InteropError(f"expected a column, found {stored!r:.120}")


class TableLayout(ABC):
    """What storing, selecting and loading need to know of a table of any kind."""

    kind: ClassVar[str]
    noun: ClassVar[str]
    """What one row is called."""
    if TYPE_CHECKING:  # Fields or cached properties.

        @property
        def schema(self) -> pa.Schema: ...
        @property
        def roles(self) -> Roles: ...
        @property
        def row_bytes(self) -> int: ...

    @property
    def names(self) -> list[str]:
        return self.schema.names

    @property
    def extra_names(self) -> list[str]:
        trained = set(self.roles.columns)
        return [name for name in self.names if name not in trained]

    @property
    def batch_rows(self) -> int:
        """Rows per batch: 4,096, or the power of two that keeps a batch within 32 MiB."""
        fitting = min(4096, (1 << 25) // self.row_bytes)
        return 1 << max(fitting.bit_length() - 1, 0)

    @property
    def least_row_bits(self) -> int:
        """What no stored row can take less than, before compression."""
        return 1

    def require_writable(self) -> None:
        """Some layouts can be read, but must not be written."""
        return

    def as_stored(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """The batch as every writer stores it."""
        return batch

    @abstractmethod
    def conform(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """`batch` with exactly this schema. Columns that already fit are not copied."""

    @abstractmethod
    def checksums(self, batch: pa.RecordBatch) -> NDArray[np.uint32]: ...

    @abstractmethod
    def without(self, names: Collection[str]) -> Self: ...

    @abstractmethod
    def joined(self, other: Self) -> Self:
        """The layout that holds the rows of both."""


@dataclass(frozen=True)
class FixedLayout(TableLayout):
    """That of a table whose every row has the same shapes."""

    columns: tuple[Column, ...]

    def __post_init__(self) -> None:
        require_few_columns(len(self.columns))
        if self.row_bytes > MAX_RECORD_BYTES:
            raise InteropError(
                f"a record takes {self.row_bytes:,} bytes, over the limit of "
                f"{MAX_RECORD_BYTES >> 30} GiB; leave columns out"
            )

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def named(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @property
    def trained(self) -> list[Column]:
        """The inputs, the targets and the masks."""
        return [self.named[name] for name in self.roles.columns]

    @property
    def extras(self) -> tuple[Column, ...]:
        return tuple(self.named[name] for name in self.extra_names)

    @cached_property
    def row_bytes(self) -> int:
        return sum(column.cell_bytes for column in self.columns)

    @property
    def least_row_bits(self) -> int:
        return max(1, sum(column.size for column in self.trained if column.shape))

    @property
    def version(self) -> int:
        """That of the format, as files state it."""
        return FORMAT_VERSION

    @property
    @abstractmethod
    def meaning(self) -> dict[str, Any]:
        """What a manifest says beside the columns."""

    @abstractmethod
    def contrast(self, other: Self) -> list[str]:
        """The ways in which the meanings contradict each other."""

    def checksums(self, batch: pa.RecordBatch) -> NDArray[np.uint32]:
        from interop.records.cells import record_checksums

        return record_checksums(self, batch)

    def without(self, names: Collection[str]) -> Self:
        return replace(self, columns=tuple(c for c in self.columns if c.name not in names))

    def __str__(self) -> str:
        return ", ".join(f"{column.name} {column.signature}" for column in self.columns)


@dataclass(frozen=True)
class Layout(FixedLayout):
    """Planes, policy and outcome, then any extra columns."""

    kind, noun = "records", "record"
    roles = Roles(CORE[:1], CORE[1:])

    encoding: Encoding = RAW
    is_scaled: bool = dataclasses.field(default=False, compare=False)
    """Whether each plane is known to have one value besides 0, and so is stored as bits."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_core(self.names)
        planes, policy, outcome = self.columns[:3]
        for column, name, dtypes, axes in (
            (planes, "planes", PLANE_DTYPES, "nCHW"),
            (policy, "policy", ("float32",), "nA"),
            (outcome, "outcome", ("float32",), "n"),
        ):
            if (
                column.name != name
                or column.dtype not in dtypes
                or len(column.shape) != len(axes) - 1
            ):
                raise InteropError(
                    f"expected {name} of {' or '.join(dtypes)} and shape [{', '.join(axes)}], "
                    f"found {column.name} of {column.dtype} and shape "
                    f"[{', '.join(map(str, ('n', *column.shape)))}]"
                )
        object.__setattr__(self, "encoding", self.encoding.completed(planes.shape, policy.size))

    def require_writable(self) -> None:
        """Any stored encoding is read, but only a sound one is written."""
        self.encoding.require_fit(self.columns)

    @property
    def planes(self) -> Column:
        return self.columns[0]

    @property
    def plane_names(self) -> tuple[str, ...]:
        """Empty unless the encoding has one for each plane, which a stored one may not."""
        names = self.encoding.planes or ()
        return names if len(names) == self.planes.shape[0] else ()

    @property
    def version(self) -> int:
        return self.encoding.version

    @property
    def meaning(self) -> dict[str, Any]:
        return {"encoding": self.encoding.to_json()}

    @cached_property
    def schema(self) -> pa.Schema:
        metadata = kind_metadata("records", self.encoding)
        return pa.schema([column.field for column in self.columns], metadata)

    def with_planes(self, dtype: str) -> Self:
        if dtype == self.planes.dtype:
            return self
        return replace(self, columns=(replace(self.planes, dtype=dtype), *self.columns[1:]))

    def joined(self, other: "Layout") -> Self:
        """The layout that holds the records of both. Only the type of the planes may differ."""
        if other.encoding != self.encoding:
            ours, theirs = self.encoding.contrast(other.encoding)
            raise InteropError(
                f"its encoding is {theirs}, unlike the {ours} records "
                "before it; convert them separately, or choose one with --encoding"
            )
        dtype = widest([self.planes.dtype, other.planes.dtype])
        if set(self.with_planes(dtype).columns) != set(other.with_planes(dtype).columns):
            raise InteropError(
                f"it has {other}, but the records before it have {self}; convert them separately"
            )
        return replace(self.with_planes(dtype), is_scaled=self.is_scaled and other.is_scaled)

    def contrast(self, other: "Layout") -> list[str]:
        """`raw` states nothing, so it contradicts nothing."""
        if self.encoding == other.encoding or RAW in (self.encoding, other.encoding):
            return []
        return [f"encoding: {' against '.join(self.encoding.contrast(other.encoding))}"]

    def conform(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        from interop.records.conform import conform

        return conform(self, batch)

    def as_stored(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        from interop.records.conform import without_nan_outcomes

        return without_nan_outcomes(batch)


def widest(dtypes: Iterable[str]) -> str:
    return max(dtypes, key=PLANE_DTYPES.index)


def require_few_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise InteropError(
            f"it has {count:,} columns, over the limit of {MAX_COLUMNS:,}; join some into a tensor"
        )


def require_core(names: list[str]) -> None:
    if not set(CORE) <= set(names) or len(set(names)) != len(names):
        raise InteropError(
            "expected the columns planes, policy and outcome, and no name twice; "
            f"found {', '.join(names) or 'none'}"
        )


def require_version(version: object, may_be_scaled: bool = False) -> None:
    newest = SCALED_VERSION if may_be_scaled else ENCODED_VERSION
    if str(version) not in map(str, range(FORMAT_VERSION, newest + 1)):
        raise InteropError(
            f"its format version is {version}, and this release reads up to {newest}; "
            "upgrade tensor-interop"
        )


def kind_metadata(kind: str, encoding: Encoding | None = None) -> dict[bytes, str]:
    """What the schema of every canonical file starts with."""
    metadata = {_KIND: kind, VERSION: str(encoding.version if encoding else FORMAT_VERSION)}
    return metadata | ({_ENCODING: json.dumps(encoding.to_json())} if encoding else {})


def declared_kind(schema: pa.Schema) -> str | None:
    """The kind of data in the schema's metadata, or None if it has no metadata of ours."""
    metadata = schema.metadata or {}
    if VERSION not in metadata:
        return None
    kind = metadata.get(_KIND, b"").decode(errors="replace")
    require_version(metadata[VERSION].decode(errors="replace"), may_be_scaled=kind == "records")
    return kind


def declared_encoding(schema: pa.Schema, kind: str = "records") -> Encoding | None:
    """The encoding in the schema's metadata, or None if it has none."""
    metadata, found = schema.metadata, declared_kind(schema)
    if found not in (None, kind):
        raise InteropError(f"expected {kind}, found data of kind {found!r}")
    if found is None or (kind != "records" and _ENCODING not in metadata):
        return None
    try:
        return Encoding.from_json(parse_json(metadata.get(_ENCODING, b"")))
    except ValueError as error:
        raise InteropError(f"the encoding in its metadata is not JSON ({error})") from error


def declared_layout(schema: pa.Schema) -> Layout | None:
    """The layout of a schema that is exactly canonical, or None for any other."""
    encoding = declared_encoding(schema)
    if encoding is None:
        return None
    fields = [field for field in schema if field.name != CHECKSUM]
    try:
        layout = Layout(tuple(map(column_of, fields)), encoding)
    except InteropError:
        return None
    return layout if [field.type for field in fields] == layout.schema.types else None


def column_of(field: pa.Field) -> Column:
    if isinstance(field.type, pa.FixedShapeTensorType):
        return Column(
            field.name, DTYPE_NAMES.get(field.type.value_type, ""), tuple(field.type.shape)
        )
    return Column(field.name, DTYPE_NAMES.get(field.type, ""))
