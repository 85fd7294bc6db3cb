"""Writing one TFRecord file."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from isal import isal_zlib

from interop.errors import BadRecordError, InteropError
from interop.formats.common.varints import varint
from interop.formats.minigo import wire
from interop.records.conform import without_nan_outcomes
from interop.records.dense import Array, cast_exactly, to_dense
from interop.records.encoding import MINIGO_AGZ, MINIGO_MLPERF07, RAW
from interop.records.layout import Column, Layout
from interop.records.rebatch import rebatch
from interop.storage.staging import Target

_ROWS_AT_ONCE = 1024


def write(
    dataset: Layout,
    batches: Iterable[pa.RecordBatch],
    target: Target,
    *,
    layout: str,
    compression: str | None,
    unknown_outcome: float | None,
) -> None:
    compression = compression or ("none" if target.path.suffix.lower() == ".tfrecord" else "zlib")
    _require_fit(dataset)
    deflate = isal_zlib.compressobj() if compression == "zlib" else None
    with target.path.open("wb") as file:
        for number, batch in enumerate(rebatch(batches, _ROWS_AT_ONCE)):
            outcome = _outcomes(batch, unknown_outcome, number * _ROWS_AT_ONCE)
            data = _frames(_examples(dataset, batch, outcome, layout))
            file.write(deflate.compress(data) if deflate else data)
        file.write(deflate.flush() if deflate else b"")


def _require_fit(dataset: Layout) -> None:
    if dataset.encoding not in (MINIGO_AGZ, MINIGO_MLPERF07, RAW):
        raise InteropError(
            f"Minigo's files cannot say that these records are {dataset.encoding}; "
            "leela records convert with --encoding minigo-agz"
        )
    dataset.require_writable()
    _, height, width = dataset.planes.shape
    if (height, dataset.columns[1].size) != (width, width**2 + 1):
        raise InteropError(f"Minigo needs planes [C,N,N] and a policy [N*N+1], found {dataset}")
    for column in dataset.extras:
        fits = column.dtype in ("float32", "int64", "binary") and len(column.shape) <= 1
        if not fits or column.shape == (1,) or column.name in ("x", "pi"):
            raise InteropError(
                f"an Example could not give back {column.name} as {column.signature}, since it "
                f"holds only bytes, float32 and int64; cast it, or use --drop {column.name}"
            )


def _outcomes(batch: pa.RecordBatch, unknown: float | None, first: int) -> Array:
    outcome = to_dense("outcome", without_nan_outcomes(batch)["outcome"])
    if unknown is None and np.ma.is_masked(outcome):
        raise BadRecordError(
            "cannot write a TFRecord",
            first + int(np.ma.getmaskarray(outcome).argmax()),
            "its outcome is unknown, which the format cannot say. Minigo itself writes 0, as for "
            "a draw; to do the same, use --unknown-outcome 0 (unknown_outcome=0)",
        )
    return np.ma.filled(outcome, unknown or 0)


def _examples(dataset: Layout, batch: pa.RecordBatch, outcome: Array, axes: str) -> list[bytes]:
    planes = cast_exactly("planes", to_dense("planes", batch["planes"]), "uint8")
    x = planes.transpose(0, 2, 3, 1) if axes == "nhwc" else planes
    entries = [
        _fixed_entries("x", wire.BYTES_LIST, x),
        _fixed_entries("pi", wire.BYTES_LIST, to_dense("policy", batch["policy"])),
        _fixed_entries("outcome", wire.FLOAT_LIST, outcome),
        *(
            _extra_entries(column, to_dense(column.name, batch[column.name]))
            for column in dataset.extras
        ),
    ]
    return [wire.field(1, b"".join(record)) for record in zip(*entries, strict=True)]


def _fixed_entries(key: str, kind: int, values: Array) -> list[bytes]:
    rows = np.ascontiguousarray(values).reshape(len(values), -1)
    prefix = wire.entry(key, wire.feature(kind, rows[0].tobytes()))[: -rows[0].nbytes]
    return [prefix + row.tobytes() for row in rows]


def _extra_entries(column: Column, values: Array) -> list[bytes]:
    def feature(value: Any) -> bytes:
        if column.dtype == "binary":
            return wire.field(wire.BYTES_LIST, b"" if value is None else wire.field(1, value))
        kind = wire.FLOAT_LIST if column.dtype == "float32" else wire.INT64_LIST
        if value is None:  # An empty list, which keeps the column's type.
            return wire.field(kind, b"")
        numbers = np.ravel(value)
        varints = map(varint, numbers.tolist())
        return wire.feature(
            kind, numbers.tobytes() if kind == wire.FLOAT_LIST else b"".join(varints)
        )

    rows = (None if value is np.ma.masked else value for value in values)
    return [wire.entry(column.name, feature(value)) for value in rows]


def _frames(payloads: list[bytes]) -> bytes:
    pieces = [
        piece for payload in payloads for piece in (len(payload).to_bytes(8, "little"), payload)
    ]
    offsets = np.cumsum([0, *map(len, pieces)])
    checks = wire.checksums(np.frombuffer(b"".join(pieces), np.uint8), offsets[:-1], offsets[1:])
    return b"".join(piece + check.tobytes() for piece, check in zip(pieces, checks, strict=True))
