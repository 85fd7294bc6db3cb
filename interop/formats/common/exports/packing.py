"""How the rows of each kind become the tensors of an export's batch, and come back from them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import pyarrow as pa

from interop.errors import InteropError, require_choice
from interop.examples.layout import ExampleLayout
from interop.formats.common.exports.codec import Codec
from interop.formats.common.masks import POLICY_MASK, mask_name
from interop.records.dense import Array, cast_exactly, to_dense
from interop.records.layout import Column, FixedLayout, Layout
from interop.records.trainer import as_matrix, by_position
from interop.records.training import WITHHELD, Training

_PLAIN_NAME = re.compile("[a-z0-9_]{1,64}")
"""A column's name becomes that of a file or a tensor."""


class Packing(Protocol):
    @property
    def layout(self) -> FixedLayout:
        """That of the rows which the export holds."""

    @property
    def names(self) -> Mapping[str, str]:
        """For each column that is no side column, its tensor."""

    @property
    def widest_bytes(self) -> int:
        """The most that a row takes in any one tensor."""

    def derive(self, batch: pa.RecordBatch) -> pa.RecordBatch: ...

    def has_masks(self, batch: pa.RecordBatch) -> bool: ...

    def tensors(self, batch: pa.RecordBatch) -> dict[str, Array]: ...


class RecordPacking:
    def __init__(self, codec: Codec, records: Layout, dtype: str | None) -> None:
        self._training = Training(records)
        self.layout = layout = self._training.derived_layout
        narrowest = "float32" if layout.planes.dtype == "float32" else codec.plane_dtypes[0]
        if dtype:
            require_choice("dtype", dtype, codec.plane_dtypes)
        if (dtype, narrowest) == ("uint8", "float32"):
            raise InteropError(
                "these planes are float32, which uint8 cannot hold; leave --dtype out"
            )
        self._plane_dtype = dtype or narrowest
        masks = {mask_name(column.name) for column in layout.columns if not column.shape}
        extras = (
            column
            for column in layout.extras
            if column.name not in {*masks, POLICY_MASK, *WITHHELD}
            if _PLAIN_NAME.fullmatch(column.name) and column.dtype in codec.dtypes
        )
        self.names = {column.name: column.name for column in (*layout.trained, *extras)}
        sizes = [4 * each.size for each in layout.trained] + [8 * x.size for x in layout.extras]
        self.widest_bytes = max(sizes)

    def derive(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        return self._training.derive(batch)

    def has_masks(self, batch: pa.RecordBatch) -> bool:
        return bool(batch["outcome"].null_count or not self._training.policy_mask(batch).all())

    def tensors(self, batch: pa.RecordBatch) -> dict[str, Array]:
        tensors = {}
        for name in self.names:
            dense = to_dense(name, batch[name])
            if name == "outcome":
                dense = dense[:, None]
            tensors[name] = np.ma.filled(dense, 0)
            if name == "outcome" or np.ma.is_masked(dense):
                tensors[mask_name(name)] = (~np.ma.getmaskarray(dense)).astype(np.float32)
        planes = tensors["planes"]
        planes = planes.view(np.uint8) if planes.dtype == bool else planes
        tensors["planes"] = planes.astype(self._plane_dtype, copy=False)
        if self._training.policy_weights:
            tensors[POLICY_MASK] = self._training.policy_mask(batch).astype(np.float32)[:, None]
        return tensors


@dataclass(frozen=True)
class ExamplePacking:
    codec: Codec
    layout: ExampleLayout
    dtype: str | None = None
    """What inputs that are no classes are widened to."""

    @cached_property
    def names(self) -> dict[str, str]:
        if self.codec.goes_by_position:
            return by_position(self.layout.roles)
        names = {}
        for number, name in enumerate(self.layout.roles.columns):
            names[name] = name if _PLAIN_NAME.fullmatch(name) else f"column_{number}"
            while names[name] != name and names[name] in self.layout.named:
                names[name] += "_"
        return names

    @property
    def widest_bytes(self) -> int:
        return max(
            4 * self._one_hot(each.name) or each.size * np.dtype(self._dtype(each)).itemsize
            for each in self.layout.trained
        )

    def derive(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        return batch

    def has_masks(self, batch: pa.RecordBatch) -> bool:
        return bool(self.layout.roles.masks)

    def tensors(self, batch: pa.RecordBatch) -> dict[str, Array]:
        tensors = {}
        for column in self.layout.trained:
            name = column.name
            values = cast_exactly(name, to_dense(name, batch[name]), self._dtype(column))
            is_shaped = self.codec.wants_matrices
            tensors[self.names[name]] = (
                as_matrix(values, self._one_hot(name)) if is_shaped else values
            )
        return tensors

    def arrays(self, tensors: Mapping[str, Array], names: Mapping[str, str]) -> dict[str, Array]:
        """The reverse of `tensors`, which the manifest's `names` name."""
        for tensor in tensors.keys() - set(names.values()):
            if not (self.codec.goes_by_position and (tensors[tensor] == 1).all()):
                raise InteropError(f"its {tensor} is not in the manifest; export again")
        arrays = {}
        for name, tensor in names.items():
            if (values := tensors.get(tensor)) is None or not values.ndim:
                raise InteropError(f"it lacks the rows of {tensor}; restore it or export again")
            if (count := self._one_hot(name)) and values.shape[1:] == (count,):
                if not np.array_equal(values, as_matrix(values.argmax(axis=1), count)):
                    raise InteropError(f"its {tensor} is no longer one-hot; export again")
                values = values.argmax(axis=1)
            is_column = values.shape[1:] == (1,) and not self.layout.named[name].shape
            arrays[name] = values[:, 0] if is_column else values
        return arrays

    def _one_hot(self, name: str) -> int:
        """The width that the column is spread over, if it is."""
        roles = self.layout.roles
        is_spread = self.codec.wants_matrices and name in roles.targets
        return len(roles.classes.get(name, ())) if is_spread else 0

    def _dtype(self, column: Column) -> str:
        roles, stored = self.layout.roles, column.dtype
        role, trained = roles.of(column.name), roles.trained_dtype(column.name, stored)
        if role == "input" and column.name not in roles.classes:
            is_packed = stored == "bool" and self.codec.goes_by_position
            wanted = self.dtype or ("uint8" if is_packed else stored)
        else:
            wanted = trained if np.can_cast(stored, trained) and stored != "float16" else stored
        whole = ("int64",) if "int" in stored else ()
        return next(each for each in (wanted, *whole, "float32") if each in self.codec.dtypes)
