"""What a net makes of records: its policy and its value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from interop.errors import InteropError
from interop.models.graph import Model, require_alike
from interop.records.dense import Array
from interop.records.encoding import KATAGO
from interop.records.layout import Layout
from interop.view.game import Record

_BATCH = 64


@dataclass(frozen=True)
class Opinion:
    policy: Array
    """The shares of the moves."""
    value: float


def opinions_of(model: Model, layout: Layout, records: Sequence[Record]) -> list[Opinion]:
    require_alike("the net takes", model.encoding, "the records have", layout.encoding)
    names = list(model.outputs)
    if len(names) < 2:
        raise InteropError(f"expected the net to give a policy and a value, found only {names}")
    heads = (
        [names.index(x) for x in ("policy", "value")] if {"policy", "value"} <= {*names} else [0, 1]
    )
    columns = ["planes", *(value.name for value in model.inputs[1:])]
    if missing := [name for name in columns if name not in layout.names]:
        raise InteropError(f"the net also takes {missing[0]!r}, but no column has that name")
    if not records:
        return []
    fixed = model.inputs[0].shape[0] if model.inputs[0].shape else None
    size, outputs = 1 if fixed == 1 else _BATCH, []
    for at in range(0, len(records), size):
        batch = records[at : at + size]
        given = model.run(*([record[name] for record in batch] for name in columns))
        outputs.append([given[head].reshape(len(batch), -1) for head in heads])
    policies, values = (np.concatenate(each) for each in zip(*outputs, strict=True))
    moves = layout.columns[1].size
    if policies.shape[1] != moves or values.shape[1] not in (1, 3):
        raise InteropError(
            f"expected the net to give a policy of {moves} moves and a value of 1 or 3 numbers, "
            f"found {policies.shape[1]} and {values.shape[1]}"
        )
    if values.shape[1] == 3:
        chances, loss = _shares(values), 1 if layout.encoding.name == KATAGO.name else 2
        values = chances[:, :1] - chances[:, [loss]]
    return list(map(Opinion, _shares(policies), values[:, 0].tolist()))


def _shares(outputs: Array) -> Array:
    """Rows that are not all distributions already are logits."""
    with np.errstate(all="ignore"):
        if not ((outputs < 0).any() or (abs(outputs.sum(axis=1) - 1) > 1e-2).any()):
            return outputs
        raised = np.exp(outputs - outputs.max(axis=1, keepdims=True))
        return raised / raised.sum(axis=1, keepdims=True)
