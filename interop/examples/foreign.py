"""The columns of other people's tables and arrays, which have no roles yet."""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

import pyarrow as pa

from interop.errors import InteropError
from interop.examples.layout import ExampleLayout, declared_roles, plain
from interop.records.conform import column_for, empty_batch
from interop.records.dense import Array, text_dtype, to_dense
from interop.records.layout import CHECKSUM, Column, column_of, declared_kind
from interop.records.trainer import Roles
from interop.storage.text import parse_json

_SUBSET = re.compile(r"(?i)(?:^|[-_.])(train|test|valid|validation|val|dev)(?:$|[-_.])")


def layout_of_table(
    schema: pa.Schema, batches: Iterable[pa.RecordBatch], ignored: Collection[str] = ()
) -> ExampleLayout:
    """The first of `batches` is read, for the shapes of lists, unless the schema is ours."""
    if (kind := declared_kind(schema)) not in (None, "examples", "records"):
        raise InteropError(f"expected examples, found data of kind {kind!r}")
    roles = declared_roles(schema)
    if roles or CHECKSUM in schema.names:
        ignored = ()  # The checksums cover them, so they are left out later.
    with suppress(InteropError):
        if roles:
            return ExampleLayout(tuple(column_of(x) for x in schema if x.name != CHECKSUM), roles)
    if len(set(schema.names)) < len(schema):
        raise InteropError("it has two columns of one name; rename one")
    first = next(filter(len, batches), None) or empty_batch(schema)
    names = [name for name in schema.names if name != CHECKSUM and name not in ignored]
    columns = tuple(_column(name, plain(first[name])) for name in names)
    if roles:
        return ExampleLayout(columns, roles)
    classes = {name: each for name, each in _class_labels(schema).items() if name in names}
    return ExampleLayout(columns, Roles(classes=classes), tuple(schema.names))


def layout_of_arrays(arrays: Mapping[str, Array]) -> ExampleLayout:
    for name in (name for name, array in arrays.items() if not array.ndim):
        raise InteropError(f"expected an entry of {name} per example, found a lone value")
    return ExampleLayout(tuple(column_for(name, array) for name, array in arrays.items()))


def _column(name: str, array: pa.Array) -> Column:
    try:
        if dtype := text_dtype(array.type):
            return Column(name, dtype)
        return column_for(name, to_dense(name, array))
    except InteropError as error:
        raise InteropError(
            f"{error}. To leave it out, give --ignore-columns {name} (ignore_columns=); to decode "
            "or pad it, give Examples.from_iterable the results"
        ) from error


def _class_labels(schema: pa.Schema) -> dict[str, tuple[str, ...]]:
    """Those that Hugging Face's `datasets` states."""
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        features = parse_json(schema.metadata[b"huggingface"])["info"]["features"]
        return {
            name: tuple(map(str, feature["names"]))
            for name, feature in features.items()
            if isinstance(feature, dict)
            and feature.get("_type") == "ClassLabel"
            and pa.types.is_integer(schema.field(name).type)
        }
    return {}


def subset_of(name: str) -> str | None:
    """`train` for `x_train` and for `train-00000.parquet`."""
    return found[1].lower() if (found := _SUBSET.search(name)) else None


def without_subset(name: str) -> str:
    return _SUBSET.sub("_", name).strip("_") or name
