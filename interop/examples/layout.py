"""The columns of examples, with their roles."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import pyarrow as pa

from interop.errors import InteropError
from interop.records.conform import conformed
from interop.records.dense import Array, from_dense, to_dense
from interop.records.encoding import Encoding
from interop.records.layout import (
    TEXT_DTYPES,
    Column,
    FixedLayout,
    Layout,
    declared_kind,
    kind_metadata,
)
from interop.records.trainer import MAX_CLASSES, Roles
from interop.storage.text import parse_json

_ROLES = b"interop.roles"


@dataclass(frozen=True)
class ExampleLayout(FixedLayout):
    """Someone else's table has no inputs until `Examples.with_roles` has given it some."""

    kind, noun = "examples", "example"

    roles: Roles = field(default_factory=Roles)
    header: tuple[str, ...] = field(default=(), compare=False)
    """Of such a table, all the columns that its file has. Loose arrays have none."""

    def __post_init__(self) -> None:
        super().__post_init__()
        roles = self.roles
        if len(self.named) < len(self.columns) or not self.columns:
            raise InteropError(f"expected columns, and no name twice; found {self or 'none'}")
        for name in (*roles.columns, *roles.classes):
            if name not in self.named or self.named[name].dtype in TEXT_DTYPES:
                raise InteropError(f"expected a column of numbers named {name!r}, found {self}")
            if roles.columns.count(name) > 1:
                raise InteropError(f"column {name!r} has two roles; give it one")
        for target, mask in roles.masks.items():
            if target not in roles.targets:
                raise InteropError(f"{mask} masks {target!r}, which is no target")
            if self.named[mask].shape not in ((), self.named[target].shape):
                raise InteropError(
                    f"expected {mask} to be a scalar or have the shape of {target}, "
                    f"{self.named[target].signature}; found {self.named[mask].signature}"
                )
        for name, classes in roles.classes.items():
            column = self.named[name]
            if column.shape or "int" not in column.dtype:
                raise InteropError(f"a class is one integer, but {name} is {column.signature}")
            if not 1 <= len(set(classes)) == len(classes) <= MAX_CLASSES:
                raise InteropError(f"expected 1 to {MAX_CLASSES:,} distinct classes of {name}")

    def require_writable(self) -> None:
        if not self.roles.inputs:
            raise InteropError(
                "say which columns a model should learn to give with --targets (targets=), or "
                f"that none is a target with --targets none; the columns are {self!s:.400}"
            )

    @property
    def meaning(self) -> dict[str, Any]:
        return {"roles": self.roles.to_json()}

    @cached_property
    def schema(self) -> pa.Schema:
        metadata = kind_metadata(self.kind) | {_ROLES: json.dumps(self.roles.to_json())}
        return pa.schema([column.field for column in self.columns], metadata)

    def without(self, names: Collection[str]) -> Self:
        classes = {name: each for name, each in self.roles.classes.items() if name not in names}
        columns = tuple(column for column in self.columns if column.name not in names)
        return replace(self, columns=columns, roles=replace(self.roles, classes=classes))

    def joined(self, other: Self) -> Self:
        if set(self.columns) != set(other.columns):
            raise InteropError(
                f"it has {other}, but the examples before it have {self}; convert them separately"
            )
        if differences := self.contrast(other):
            raise InteropError(
                f"it differs from the examples before it in {differences[0]}; convert them "
                "separately, or make them all again with the same --targets and --classes"
            )
        return self

    def contrast(self, other: Self) -> list[str]:
        ours, theirs = self.roles.to_json(), other.roles.to_json()
        return [
            f"{key}: {ours[key]!s:.200} against {theirs[key]!s:.200}"
            for key in ours
            if ours[key] != theirs[key]
        ]

    def conform(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        arrays = [conformed(column, plain(batch[column.name])) for column in self.columns]
        batch = pa.RecordBatch.from_arrays(arrays, schema=self.schema)
        for name in self.roles.columns:
            if batch[name].null_count:
                raise InteropError(f"{name} has nulls, which no {self.roles.of(name)} may")
            if count := len(self.roles.classes.get(name, ())):
                require_classes(name, to_dense(name, batch[name]), count)
        return batch

    def batch(self, arrays: Mapping[str, Array]) -> pa.RecordBatch:
        if set(arrays) != set(self.names):
            raise InteropError(f"expected {', '.join(self.names)}, found {', '.join(arrays)}")
        if len({len(array) for array in arrays.values()}) > 1:
            counts = ", ".join(f"{len(array)} of {name}" for name, array in arrays.items())
            raise InteropError(f"expected as many rows in every column, found {counts}")
        columns = [from_dense(column, arrays[column.name]) for column in self.columns]
        return pa.RecordBatch.from_arrays(columns, schema=self.schema)


def declared_roles(schema: pa.Schema) -> Roles | None:
    """Those of a schema which says that it holds examples."""
    if declared_kind(schema) != ExampleLayout.kind:
        return None
    try:
        return Roles.from_json(parse_json(schema.metadata.get(_ROLES, b"")))
    except ValueError as error:
        raise InteropError(f"the roles in its metadata are not JSON ({error})") from error


def require_classes(name: str, values: Array, count: int) -> None:
    if (wrong := (values < 0) | (values >= count)).any():
        raise InteropError(
            f"expected {name} to be a class from 0 to {count - 1}, found {values[wrong][0]}; "
            "mend it, or give the right number with --classes (classes=)"
        )


def plain(array: pa.Array) -> pa.Array:
    """Another library's own type as what it is stored as; dates, times and the like as text."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType) and not isinstance(kind, pa.FixedShapeTensorType):
        return plain(array.storage)
    if pa.types.is_decimal(kind):
        return array.cast(pa.float64())
    return array.cast(pa.string()) if pa.types.is_temporal(kind) or kind == pa.null() else array


def described_layout(stated: Mapping[str, Any]) -> FixedLayout:
    """That in a manifest or the like: its `columns`, and their `roles` or `encoding`."""
    columns = tuple(map(Column.from_json, stated["columns"]))
    if "roles" in stated:
        return ExampleLayout(columns, Roles.from_json(stated["roles"]))
    return Layout(columns, Encoding.from_json(stated.get("encoding")))
