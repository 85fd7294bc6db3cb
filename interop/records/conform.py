"""Turning other people's arrays and Arrow batches into canonical ones, without changing a value."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from interop.errors import InteropError
from interop.records.dense import Array, from_dense, text_dtype, to_dense
from interop.records.encoding import RAW, Encoding
from interop.records.layout import (
    CHECKSUM,
    CORE,
    Column,
    Layout,
    declared_encoding,
    declared_kind,
    declared_layout,
    require_core,
    widest,
)


def copy_arrays(columns: Mapping[str, ArrayLike]) -> dict[str, Array]:
    """Private copies of a caller's arrays, so that the caller may reuse them."""
    arrays = {}
    for name, given in columns.items():
        try:
            array = np.asanyarray(given).copy()
            if array.dtype.kind in "SU" and not isinstance(given, np.ndarray):
                array = np.array(given, object)  # NumPy's own strings drop trailing NULs.
        except ValueError as error:
            raise InteropError(f"{name} is not a rectangular array: {error}") from error
        if array.ndim == 0:
            raise InteropError(f"expected one entry of {name} per record, found {given!r:.40}")
        if array.dtype.kind in "OSUT" and array.ndim == 1:
            try:
                objects = pa.array(array.tolist(), None if len(array) else pa.string())
            except (pa.ArrowException, OverflowError) as error:
                raise InteropError(f"{name} does not hold values of one type: {error}") from error
            unknown = pa.types.is_null(objects.type)
            array = to_dense(name, objects.cast(pa.float32()) if unknown else objects)
        arrays[name] = array
    return arrays


def plane_dtype(planes: Array) -> str:
    """bool if every value is 0 or 1, uint8 for other small integers, and otherwise float32."""
    if planes.dtype == bool or planes.size == 0:
        return "bool"
    if planes.dtype.kind in "iu" and planes.min() >= 0 and (top := planes.max()) <= 255:
        return "bool" if top <= 1 else "uint8"
    if planes.dtype.kind == "f" and (((planes == 0) & ~np.signbit(planes)) | (planes == 1)).all():
        return "bool"
    return "float32"


def infer_layout(batches: Iterable[Mapping[str, Array]], encoding: Encoding) -> Layout:
    """The layout of one or more batches of arrays. Reads on until the planes' type is certain."""
    remaining = iter(batches)
    first = next(remaining)
    require_core(list(first))
    dtype = "bool"
    for batch in chain([first], remaining):
        dtype = widest([dtype, plane_dtype(batch["planes"])])
        if dtype in ("float32", batch["planes"].dtype.name):
            break
    core = (
        Column("planes", dtype, first["planes"].shape[1:]),
        Column("policy", "float32", first["policy"].shape[1:]),
        Column("outcome", "float32", _outcome(first["outcome"]).shape[1:]),
    )
    extras = (column_for(name, array) for name, array in first.items() if name not in CORE)
    return Layout((*core, *extras), encoding)


def column_for(name: str, array: Array) -> Column:
    dtype = array.dtype.name
    if array.dtype == object:
        dtype = "binary" if any(isinstance(value, bytes) for value in array.flat) else "string"
    return Column(name, dtype, array.shape[1:])


def _outcome(outcome: Array, keep_nan: bool = False) -> Array:
    """Accept [n, 1] for [n], and NaN for an unknown outcome."""
    if outcome.shape[1:] == (1,):
        outcome = outcome[:, 0]
    if keep_nan or outcome.dtype.kind != "f":
        return outcome
    return np.ma.MaskedArray(outcome, np.isnan(np.ma.filled(outcome, np.nan)))


def without_nan_outcomes(batch: pa.RecordBatch) -> pa.RecordBatch:
    """The batch as every writer stores it, with a null for an outcome of NaN."""
    outcome = to_dense("outcome", batch["outcome"])
    if not np.isnan(np.ma.filled(outcome, 0)).any():
        return batch
    at = batch.schema.get_field_index("outcome")
    nulled = from_dense(Column("outcome", "float32"), _outcome(outcome))
    return batch.set_column(at, batch.schema.field(at), nulled)


def batch_of_arrays(
    layout: Layout, arrays: Mapping[str, Array], keep_nan: bool = False
) -> pa.RecordBatch:
    """An outcome of NaN becomes null, except with `keep_nan`, which is for stored bits."""
    if set(arrays) != set(layout.names):
        raise InteropError(f"expected {', '.join(layout.names)}, found {', '.join(arrays)}")
    if len({len(array) for array in arrays.values()}) > 1:
        counts = ", ".join(f"{len(array)} of {name}" for name, array in arrays.items())
        raise InteropError(f"expected as many rows in every column, found {counts}")
    arrays = {**arrays, "outcome": _outcome(arrays["outcome"], keep_nan)}
    columns = [from_dense(column, arrays[column.name]) for column in layout.columns]
    return pa.RecordBatch.from_arrays(columns, schema=layout.schema)


def empty_batch(schema: pa.Schema) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([pa.nulls(0, each) for each in schema.types], schema=schema)


def layout_of_arrow(schema: pa.Schema, batches: Iterator[pa.RecordBatch]) -> Layout:
    """The layout for Arrow data. `batches` is read only if the schema is not canonical."""
    if layout := declared_layout(schema):
        return layout
    require_core(schema.names)
    filled = (batch for batch in batches if batch.num_rows)
    first = next(filled, None) or empty_batch(schema)
    names = [name for name in schema.names if name != CHECKSUM]
    arrays = {name: to_dense(name, first[name]) for name in names}
    later = ({"planes": to_dense("planes", batch["planes"])} for batch in filled)
    inferred = infer_layout(chain([arrays], later), declared_encoding(schema) or RAW)
    extras = (
        Column(extra.name, text_dtype(schema.field(extra.name).type) or extra.dtype, extra.shape)
        for extra in inferred.extras
    )
    return Layout((*inferred.columns[:3], *extras), inferred.encoding)


def conform(layout: Layout, batch: pa.RecordBatch) -> pa.RecordBatch:
    """`batch` with exactly the schema of `layout`. Columns that already fit are not copied."""
    canonical = declared_kind(batch.schema) is not None
    arrays = []
    for column in layout.columns:
        array = batch[column.name]
        if column.name == "outcome" and not (canonical and array.type == column.field.type):
            array = from_dense(column, _outcome(to_dense(column.name, array)))
        arrays.append(conformed(column, array))
    return pa.RecordBatch.from_arrays(arrays, schema=layout.schema)


def conformed(column: Column, array: pa.Array) -> pa.Array:
    if array.type != column.field.type or (column.shape and _has_nulls(array.storage)):
        return from_dense(column, to_dense(column.name, array))
    return array


def _has_nulls(tensors: pa.FixedSizeListArray) -> bool:
    return bool(tensors.null_count or tensors.values.null_count)
