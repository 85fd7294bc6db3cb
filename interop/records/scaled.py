"""Scaled planes: float32 stored as bits and a value for each plane (`schemas/records.md`).

Only files and the loader hold them parted. Everything else sees the column `planes`.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pyarrow as pa

from interop.errors import InteropError, require_choice
from interop.records.dense import Array, from_dense, tensor_array, to_dense, uninitialised
from interop.records.layout import (
    ENCODED_VERSION,
    SCALED_VERSION,
    VERSION,
    Column,
    Layout,
    TableLayout,
    column_of,
    declared_kind,
)

BITS, VALUES = PARTS = ("plane_bits", "plane_values")
FORMS = ("scaled", "plain")
_JOINED_VALUES = 1 << 22

L = TypeVar("L", bound=TableLayout)


def in_form(layout: L, form: str | None) -> L:
    """With any planes of float32 to be stored so. None leaves that to their source."""
    if form is None or not isinstance(layout, Layout):
        return layout
    require_choice("planes", form, FORMS)
    return replace(layout, is_scaled=form == "scaled" and layout.planes.dtype == "float32")


def is_scaled(layout: TableLayout) -> bool:
    return isinstance(layout, Layout) and layout.is_scaled and set(PARTS).isdisjoint(layout.names)


def is_parted(schema: pa.Schema) -> bool:
    return declared_kind(schema) == "records" and int(schema.metadata[VERSION]) == SCALED_VERSION


def columns_of(shape: tuple[int, ...]) -> tuple[Column, Column]:
    return Column(BITS, "bool", shape), Column(VALUES, "float32", shape[:1])


def parted_schema(schema: pa.Schema) -> pa.Schema:
    """Of one that starts with the planes."""
    planes, *others = schema
    parts = [column.field for column in columns_of(column_of(planes).shape)]
    return pa.schema(parts + others, schema.metadata | {VERSION: str(SCALED_VERSION)})


def joined_schema(schema: pa.Schema) -> pa.Schema:
    found = [column_of(field) for field in schema if field.name in (*PARTS, "planes")]
    if len(found) != 2 or len(shape := found[0].shape) != 3 or tuple(found) != columns_of(shape):
        raise InteropError(
            f"expected version {SCALED_VERSION} to have {BITS} bool[C,H,W] and then {VALUES} "
            f"float32[C], found {', '.join(f'{c.name} {c.signature}' for c in found) or 'neither'}"
        )
    others = [field for field in schema if field.name not in PARTS]
    planes = Column("planes", "float32", shape).field
    return pa.schema([planes, *others], schema.metadata | {VERSION: str(ENCODED_VERSION)})


def parted(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Of one that starts with planes of float32."""
    from interop.kernels.scaling import part

    planes = to_dense("planes", batch["planes"])
    words = planes.view(np.uint32).reshape(-1, planes.shape[2] * planes.shape[3])
    flags, values = uninitialised(words.shape, np.uint8), np.empty(len(words), np.uint32)
    if (mixed := part(words, flags, values)) >= 0:
        found = np.unique(words[mixed][words[mixed] != 0]).view(np.float32)
        raise InteropError(
            f"plane {mixed % planes.shape[1]} of a record holds both {found[0]} and {found[1]}, "
            "but a scaled plane has one value besides 0; write with --planes plain"
        )
    bits, scales = columns_of(planes.shape[1:])
    parts = [
        from_dense(bits, flags.view(bool).reshape(planes.shape)),
        tensor_array(scales, len(batch), values),
    ]
    return pa.RecordBatch.from_arrays(parts + batch.columns[1:], schema=parted_schema(batch.schema))


def joined(batch: pa.RecordBatch) -> pa.RecordBatch:
    from interop.kernels.scaling import join

    schema = joined_schema(batch.schema)
    column, flags = column_of(schema[0]), to_dense(BITS, batch[BITS]).view(np.uint8)
    values: Array = to_dense(VALUES, batch[VALUES]).view(np.uint32).reshape(-1)
    words = uninitialised((len(values), column.shape[1] * column.shape[2]), np.uint32)
    join(flags.reshape(words.shape), values, words)
    arrays = [tensor_array(column, len(batch), words), *map(batch.column, schema.names[1:])]
    return pa.RecordBatch.from_arrays(arrays, schema=schema)


def joined_in_pieces(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    """The planes grow 32-fold, so a batch that is within the limits might not be once joined."""
    rows = max(1, _JOINED_VALUES // batch.schema.field(BITS).type.storage_type.list_size)
    return (joined(batch[at : at + rows]) for at in range(0, len(batch), rows))
