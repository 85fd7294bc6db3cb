"""KataGo's arrays as named columns, and the arrays again from those."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from interop.errors import InteropError
from interop.formats.common.chunks import Checks
from interop.formats.katago import INPUTS, PLANES, POLICIES, TARGETS
from interop.records.conform import batch_of_arrays
from interop.records.dense import Array
from interop.records.encoding import KATAGO
from interop.records.layout import Column, Layout

_BOARDS, _Q_VALUES = "valueTargetsNCHW", "qValueTargetsNCMove"
_REQUIRED = {PLANES: ("u", 3), INPUTS: ("f", 2), POLICIES: ("i", 3), TARGETS: ("f", 2)}
"""The kind of number and the rank of each."""
_RENAMED = {
    "scoreDistrN": "score_distribution",
    "metadataInputNC": "metadata_input",
    _Q_VALUES: "q_values",
    _BOARDS: "board_targets",
}
"""Any other array keeps its name."""
_BOARD_TARGETS: dict[str, Any] = {
    "ownership": 0,
    "seki": 1,
    "future_stones": [2, 3],
    "scoring": 4,
}

# Columns of the targets.
_WIN, _LOSS, _NO_RESULT = 0, 1, 2
_ROW_WEIGHT, _POLICY_WEIGHT, _VALUE_DISCOUNT, _GAME_HASH, _TURN = 25, 26, 35, 41, 51
_NAMED_TARGETS = {
    "score": 20,
    "lead": 21,
    "ownership_weight": 27,
    "reply_weight": 28,
    "lead_weight": 29,
    "future_weight": 33,
    "scoring_weight": 34,
}
_MOST_TARGETS = 80

NEEDED = ("global_input", "policy_counts", "global_targets", "target_count", "has_q_values")
"""The extra columns that the arrays cannot be made without."""


class Form(NamedTuple):
    """That of an array, with its rows."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]


def layout_of(forms: Mapping[str, Any]) -> Layout:
    """Files with and without q-values, and with 64 or 80 targets, get the same one."""
    for name, (kind, rank) in _REQUIRED.items():
        if name not in forms or (forms[name].dtype.kind, len(forms[name].shape)) != (kind, rank):
            raise InteropError(f"expected KataGo's array {name}, with {rank} axes")
    (_, planes, plane_bytes), (_, inputs), (_, policies, moves), (_, targets) = (
        forms[name].shape for name in _REQUIRED
    )
    side = math.isqrt(max(moves - 1, 0))
    fits = moves == side**2 + 1 and plane_bytes == -(-(side**2) // 8) and targets > _TURN
    if not (fits and policies in (1, 2)) or forms[PLANES].dtype != np.uint8:
        found = ", ".join(f"{name} {list(form.shape)}" for name, form in forms.items())
        raise InteropError(f"expected arrays that fit one square board, found {found}")

    counts = forms[POLICIES].dtype.name
    columns = [
        Column("planes", "bool", (planes, side, side)),
        Column("policy", "float32", (moves,)),
        Column("outcome", "float32"),
        Column("global_input", "float32", (inputs,)),
        Column("win_loss_noresult", "float32", (3,)),
        *(Column(f"{name}_weight", "float32") for name in ("row", "policy", "value")),
        Column("game", "int64"),
        Column("ply", "int64"),
        *(Column(name, "float32") for name in _NAMED_TARGETS),
        Column("policy_counts", counts, (moves,)),
        *[Column("reply_counts", counts, (moves,)), Column("reply_policy", "float32", (moves,))]
        * (policies - 1),
        Column("global_targets", "float32", (max(targets, _MOST_TARGETS),)),
        Column("target_count", "float32"),
        Column("has_q_values", "bool"),
    ]
    others = {_Q_VALUES: Form(np.dtype("i2"), (0, 3, moves)), **forms}
    for name in sorted(others.keys() - _REQUIRED.keys()):
        dtype, shape = others[name].dtype.name, others[name].shape[1:]
        if (name, shape) == (_BOARDS, (5, side, side)):
            for part, channels in _BOARD_TARGETS.items():
                count = () if isinstance(channels, int) else (len(channels),)
                columns.append(Column(part, dtype, (*count, side, side)))
        else:
            columns.append(Column(_RENAMED.get(name, name), dtype, shape))
    older = replace(KATAGO, planes=None, variant=f"{planes} planes, {inputs} global inputs")
    return Layout(tuple(columns), KATAGO if (planes, inputs) == (22, 19) else older)


def usual_layout() -> Layout:
    shapes = {PLANES: (22, 46), INPUTS: (19,), POLICIES: (2, 362), TARGETS: (64,)}
    types = {PLANES: "u1", INPUTS: "f4", POLICIES: "i2", TARGETS: "f4"}
    return layout_of({name: np.empty((0, *shapes[name]), types[name]) for name in shapes})


def checks(arrays: Mapping[str, Array]) -> Checks:
    counts, targets = arrays[POLICIES][:, 0], arrays[TARGETS]
    used = targets[:, [_WIN, _LOSS, _TURN, *range(_GAME_HASH, _GAME_HASH + 3)]]
    rest = targets[:, [_NO_RESULT, _ROW_WEIGHT, _POLICY_WEIGHT, _VALUE_DISCOUNT]]
    others = np.column_stack([rest, arrays[INPUTS]])
    return [
        (
            (counts < 0).any(axis=1) | ~counts.any(axis=1),
            lambda row: f"expected visit counts, found {counts[row].min()} to {counts[row].max()}",
        ),
        (
            ~(abs(used) < 2**24).all(axis=1),
            lambda row: f"expected a result, a turn and a game's hash, found {used[row].tolist()}",
        ),
        (
            ~np.isfinite(others).all(axis=1),
            lambda row: f"expected numbers for weights and inputs, found {others[row].tolist()}",
        ),
    ]


def batch_of(layout: Layout, arrays: Mapping[str, Array]) -> pa.RecordBatch:
    counts, targets = arrays[POLICIES], arrays[TARGETS]
    rows, width = targets.shape
    planes = np.unpackbits(arrays[PLANES], axis=2, count=counts.shape[2] - 1)
    low, middle, high = targets[:, _GAME_HASH : _GAME_HASH + 3].astype(np.int64).T
    columns = {
        "planes": planes.view(bool).reshape(rows, *layout.planes.shape),
        "policy": _shares(counts[:, 0]),
        "outcome": targets[:, _WIN] - targets[:, _LOSS],
        "global_input": arrays[INPUTS],
        "win_loss_noresult": targets[:, :3],
        "row_weight": targets[:, _ROW_WEIGHT],
        "policy_weight": targets[:, _POLICY_WEIGHT],
        "value_weight": 1 - targets[:, _VALUE_DISCOUNT],
        "game": low | middle << 22 | high << 44,
        "ply": targets[:, _TURN],
        **{name: targets[:, at] for name, at in _NAMED_TARGETS.items()},
        "policy_counts": counts[:, 0],
        "global_targets": np.pad(targets, [(0, 0), (0, max(_MOST_TARGETS - width, 0))]),
        "target_count": np.full(rows, width, np.float32),
        "has_q_values": np.full(rows, _Q_VALUES in arrays),
        "q_values": np.zeros((rows, 3, counts.shape[2]), np.int16),
    }
    if counts.shape[1] == 2:
        columns |= {"reply_counts": counts[:, 1], "reply_policy": _shares(counts[:, 1])}
    for name in arrays.keys() - _REQUIRED.keys():
        if name == _BOARDS and "ownership" in layout.names:
            columns |= {part: arrays[name][:, at] for part, at in _BOARD_TARGETS.items()}
        else:
            columns[_RENAMED.get(name, name)] = arrays[name]
    return batch_of_arrays(layout, columns)


def _shares(counts: Array) -> Array:
    shares = counts.astype(np.float32)
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1)
    return shares


def arrays_of(columns: Mapping[str, Array], targets: int, has_q_values: bool) -> dict[str, Array]:
    """In the order in which KataGo writes them."""
    planes = columns["planes"]
    counts = [columns[name] for name in ("policy_counts", "reply_counts") if name in columns]
    arrays = {
        PLANES: np.packbits(planes.reshape(*planes.shape[:2], math.prod(planes.shape[2:])), axis=2),
        INPUTS: columns["global_input"],
        POLICIES: np.stack(counts, axis=1),
        TARGETS: columns["global_targets"][:, :targets],
    }
    if columns.keys() >= _BOARD_TARGETS.keys():
        parts = (columns[name] for name in _BOARD_TARGETS)
        boards = [part if part.ndim == 4 else part[:, None] for part in parts]
        columns = {**columns, "board_targets": np.concatenate(boards, axis=1)}
    order = ("scoreDistrN", _BOARDS, *[_Q_VALUES] * has_q_values, "metadataInputNC")
    arrays |= {name: columns[_RENAMED[name]] for name in order if _RENAMED[name] in columns}
    # KataGo's own names are in camel case, and ours are not.
    return arrays | {name: array for name, array in columns.items() if name != name.lower()}
