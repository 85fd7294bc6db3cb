"""What a trainer is handed in place of the stored policy and outcome (`schemas/training.md`).

An export holds *derived* records: those values, with what they replaced in further columns.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from interop.errors import InteropError
from interop.records.conform import without_nan_outcomes
from interop.records.dense import Array, from_dense, to_dense
from interop.records.layout import TEXT_DTYPES, Column, Layout

POLICY_WEIGHT = "policy_weight"
POLICY_WEIGHTS = ("row_weight", POLICY_WEIGHT)
OUTCOME_WEIGHTS = ("row_weight", "value_weight")
LEGAL = "legal"
WITHHELD_POLICY, WITHHELD_OUTCOME = WITHHELD = ("withheld_policy", "withheld_outcome")


@dataclass(frozen=True)
class Training:
    """The training values of records of one layout. Arrays may be read-only views of the batch."""

    layout: Layout

    @cached_property
    def policy_weights(self) -> tuple[str, ...]:
        """The columns in which a 0 means that the policy is no label."""
        return self._numeric_scalars(POLICY_WEIGHTS)

    @cached_property
    def outcome_weights(self) -> tuple[str, ...]:
        """The columns in which a 0 means that the outcome is unknown."""
        return self._numeric_scalars(OUTCOME_WEIGHTS)

    @property
    def has_marks(self) -> bool:
        """Whether the stored policy marks illegal moves, so that batches have `legal`."""
        return self.layout.encoding.name == "lc0"

    @property
    def changes_policy(self) -> bool:
        return self.has_marks or bool(self.policy_weights)

    def policy_mask(self, batch: pa.RecordBatch) -> Array:
        """bool [n]: whether each policy is a label."""
        return _weighted(batch, self.policy_weights)

    def outcome_mask(self, batch: pa.RecordBatch) -> Array:
        """bool [n]: whether each outcome is known."""
        stored = np.ma.filled(to_dense("outcome", batch["outcome"]), np.nan)
        return _weighted(batch, self.outcome_weights) & ~np.isnan(stored)

    def policy(self, batch: pa.RecordBatch) -> Array:
        """float32 [n, A], with 0 for illegal moves and in policies that are no label."""
        policy = to_dense("policy", batch["policy"])
        if self.has_marks:
            policy = _kept(policy, _unmarked(policy))
        if self.policy_weights and not (labelled := self.policy_mask(batch)).all():
            policy = _kept(policy, labelled[:, None])
        return policy

    def outcome(self, batch: pa.RecordBatch) -> Array:
        """float32 [n], with 0 where unknown."""
        return _kept(np.ma.getdata(to_dense("outcome", batch["outcome"])), self.outcome_mask(batch))

    def legal(self, batch: pa.RecordBatch) -> Array:
        """bool [n, A], for a layout that `has_marks`. The records' own column comes first."""
        if LEGAL in self.layout.names:
            return to_dense(LEGAL, batch[LEGAL])
        return _unmarked(to_dense("policy", batch["policy"]))

    def applied(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """The same columns with the training values, and a null for each unknown outcome."""
        if self.changes_policy:
            batch = _with(batch, self.layout.columns[1], self.policy(batch))
        if not self.outcome_weights:
            return without_nan_outcomes(batch)
        outcome = np.ma.MaskedArray(self.outcome(batch), ~self.outcome_mask(batch))
        return _with(batch, self.layout.columns[2], outcome)

    @property
    def is_derived(self) -> bool:
        return not set(WITHHELD).isdisjoint(self.layout.names)

    @cached_property
    def derived_layout(self) -> Layout:
        """That of an export of these records."""
        if self.is_derived:
            return self.layout
        if self.has_marks and LEGAL in self.layout.names:
            raise InteropError(
                f"a trainer gets the legal moves of lc0 records as {LEGAL!r}, but these records "
                f"have a column of that name; leave it out with --drop {LEGAL}"
            )
        moves = self.layout.columns[1].shape
        wanted = {
            Column(LEGAL, "bool", moves): self.has_marks,
            Column(WITHHELD_POLICY, "float32", moves): self.changes_policy,
            Column(WITHHELD_OUTCOME, "float32"): self.outcome_weights,
        }
        return replace(self.layout, columns=(*self.layout.columns, *filter(wanted.get, wanted)))

    @classmethod
    def behind(cls, derived: Layout) -> Self | None:
        """That of the records from which `derived` came, if it came from any."""
        added = {*WITHHELD, LEGAL} if cls(derived).has_marks else set(WITHHELD)
        own = tuple(column for column in derived.columns if column.name not in added)
        training = cls(replace(derived, columns=own))
        return training if training.layout != derived == training.derived_layout else None

    def derive(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """The batch in `derived_layout`."""
        stored = without_nan_outcomes(batch)
        fit = self.applied(stored)
        if self.is_derived:
            _require_nothing_withheld(stored, fit)
        added = self.derived_layout.columns[len(self.layout.columns) :]
        arrays = [from_dense(column, self._added(column.name, stored, fit)) for column in added]
        return pa.RecordBatch.from_arrays(fit.columns + arrays, schema=self.derived_layout.schema)

    def restore(self, derived: pa.RecordBatch) -> pa.RecordBatch:
        """The reverse of `derive`."""
        batch, (_, policy, outcome, *_) = derived, self.layout.columns
        if self.changes_policy:
            shown, withheld = _bits(derived, "policy"), _bits(derived, WITHHELD_POLICY)
            batch = _with(batch, policy, np.where(shown, shown, withheld).view(np.float32))
        if self.outcome_weights:
            shown, withheld = (to_dense(x, derived[x]) for x in ("outcome", WITHHELD_OUTCOME))
            batch = _with(batch, outcome, np.ma.where(np.ma.getmaskarray(shown), withheld, shown))
        own = batch.columns[: len(self.layout.columns)]
        return pa.RecordBatch.from_arrays(own, schema=self.layout.schema)

    def _added(self, name: str, stored: pa.RecordBatch, fit: pa.RecordBatch) -> Array:
        if name == LEGAL:
            return self.legal(stored)
        if name == WITHHELD_POLICY:
            return (_bits(stored, "policy") ^ _bits(fit, "policy")).view(np.float32)
        outcome = to_dense("outcome", stored["outcome"])
        return np.ma.masked_where(_weighted(stored, self.outcome_weights), outcome)

    def _numeric_scalars(self, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(
            column.name
            for column in self.layout.extras
            if column.name in names and not column.shape and column.dtype not in TEXT_DTYPES
        )


def _weighted(batch: pa.RecordBatch, weights: tuple[str, ...]) -> Array:
    """Which records have no weight of 0. A null is not 0."""
    weighted = np.ones(len(batch), bool)
    for name in weights:
        weighted &= np.ma.filled(to_dense(name, batch[name]), 1) != 0
    return weighted


def _unmarked(policy: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return policy >= 0


def _kept(values: Array, where: Array) -> Array:
    """The bits of `values` or +0.0. Multiplying is several times as fast as `np.where`."""
    return (values.view(np.uint32) * where).view(np.float32)


def _bits(batch: pa.RecordBatch, name: str) -> Array:
    return to_dense(name, batch[name]).view(np.uint32)


def _with(batch: pa.RecordBatch, column: Column, values: Array) -> pa.RecordBatch:
    at = batch.schema.get_field_index(column.name)
    return batch.set_column(at, column.field, from_dense(column, values))


def _require_nothing_withheld(stored: pa.RecordBatch, fit: pa.RecordBatch) -> None:
    same_policy = np.array_equal(_bits(stored, "policy"), _bits(fit, "policy"))
    if not same_policy or stored["outcome"].null_count != fit["outcome"].null_count:
        names = [name for name in stored.schema.names if name in WITHHELD]
        raise InteropError(
            f"records with {' and '.join(names)} must hold training values, but these have an "
            "illegal move's mark or a target under a weight of 0; "
            f"leave that out with --drop {' --drop '.join(names)}"
        )
