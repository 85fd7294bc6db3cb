"""Records as sequences with a step per record, and back. The steps hold training values."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from interop.errors import InteropError
from interop.records import layout as record
from interop.records.dataset import Records
from interop.records.dense import Array, to_dense
from interop.records.games import has_history, names_games, within_a_game
from interop.records.layout import Column
from interop.records.training import Training
from interop.sequences.layout import Layout, Track, listed

_PLANES, _POLICY, _OUTCOME, _KNOWN = "features_0", "labels_0", "labels_1", "labels_masks_1"
_LABELLED = "labels_masks_0"


def layout_of_games(records: record.Layout) -> Layout:
    if not (names_games(records) or has_history(records)):
        raise InteropError(
            f"these {records.encoding} records have neither a game column nor planes of earlier "
            "positions, so their games cannot be found; add the column, or state --encoding"
        )
    training = Training(records)
    planes, policy, _, *others = training.derived_layout.columns
    cells = (
        Column(_PLANES, planes.dtype, planes.shape),
        Column(_POLICY, policy.dtype, policy.shape),
        Column(_OUTCOME, "float32", (1,)),
        *([Column(_LABELLED, "float32")] if training.policy_weights else []),
        Column(_KNOWN, "float32"),
    )
    extras = tuple(pa.field(each.name, pa.list_(each.field.type)) for each in others)
    return Layout(
        tuple(Track(cell, True) for cell in cells), extras=extras, encoding=records.encoding
    )


def games(records: Records, layout: Layout) -> Iterator[pa.RecordBatch]:
    """Batches of whole games. The last game seen is held back, since it may go on."""
    training = Training(records.layout)
    held: list[pa.RecordBatch] = []
    for batch in map(training.derive, records.batches()):
        overlapping = pa.concat_batches([held[-1][-1:], batch]) if held else batch
        starts = np.flatnonzero(~within_a_game(records.layout, overlapping)) + (not held)
        if not starts.size:
            held.append(batch)
            continue
        before = sum(map(len, held))
        whole = pa.concat_batches([*held, batch[: starts[-1]]])
        yield _as_games(layout, training, whole, np.diff(before + starts, prepend=0))
        held = [batch[starts[-1] :]]
    if held:
        yield _as_games(layout, training, pa.concat_batches(held), np.array([sum(map(len, held))]))


def _as_games(
    layout: Layout, training: Training, batch: pa.RecordBatch, lengths: Array
) -> pa.RecordBatch:
    outcome = to_dense("outcome", batch["outcome"])
    planes = layout.named[_PLANES].cell.field.type
    columns = {
        _PLANES: listed(pa.ExtensionArray.from_storage(planes, batch["planes"].storage), lengths),
        _POLICY: listed(batch["policy"], lengths),
        _OUTCOME: layout.named[_OUTCOME].column(np.ma.filled(outcome, 0)[:, None], lengths),
        _KNOWN: layout.named[_KNOWN].column(~np.ma.getmaskarray(outcome), lengths),
    }
    if labelled := layout.named.get(_LABELLED):
        columns[_LABELLED] = labelled.column(training.policy_mask(batch), lengths)
    return layout.batch(columns | {f.name: listed(batch[f.name], lengths) for f in layout.extras})


def layout_of_records(layout: Layout) -> record.Layout:
    tracks = layout.named
    if not (
        tracks.keys() - {_LABELLED} == {_PLANES, _POLICY, _OUTCOME, _KNOWN}
        and layout.encoding
        and all(track.timed for track in layout.tracks)
        and all(pa.types.is_list(field.type) for field in layout.extras)
    ):
        raise InteropError(
            "these sequences were not made from records, or have been through a lone file that "
            "keeps only tensors; keep games as Arrow or as an export"
        )
    core = (
        Column("planes", tracks[_PLANES].cell.dtype, tracks[_PLANES].cell.shape),
        Column("policy", tracks[_POLICY].cell.dtype, tracks[_POLICY].cell.shape),
        Column("outcome", "float32"),
    )
    extras = (record.column_of(pa.field(each.name, each.type.value_type)) for each in layout.extras)
    return record.Layout((*core, *extras), layout.encoding)


def as_records(layout: Layout, records: record.Layout, batch: pa.RecordBatch) -> pa.RecordBatch:
    first = batch[_PLANES].value_lengths()
    if not all(column.value_lengths().equals(first) for column in batch.columns):
        raise InteropError("expected every column of a game to have as many steps as its planes")
    outcome, known = (layout.named[name].values(batch).reshape(-1) for name in (_OUTCOME, _KNOWN))
    planes = batch[_PLANES].flatten().storage
    columns = [
        pa.ExtensionArray.from_storage(records.planes.field.type, planes),
        batch[_POLICY].flatten(),
        pa.array(outcome, pa.float32(), mask=known == 0),
        *(batch[field.name].flatten() for field in layout.extras),
    ]
    return pa.record_batch(columns, schema=records.schema)
