"""Merging a buffer's small segments and retiring its old writes, while others go on using it."""

import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from interop.errors import BadRecordError, DamagedFileError
from interop.formats.common.buffer.index import DATA, INDEX, LOG, MERGED, entry
from interop.formats.common.buffer.reader import Reader
from interop.formats.common.buffer.segments import listed, seal
from interop.formats.common.buffer.writes import Writes
from interop.formats.common.ipc.framing import encode_batch
from interop.formats.common.ipc.sinks import write_options
from interop.formats.common.tables import with_checksums
from interop.records.conform import conform
from interop.records.layout import CHECKSUM, PLANE_DTYPES
from interop.records.rebatch import joined
from interop.storage.durable import sync, write_synced

SEGMENT_BATCHES = 32

_ABANDONED_SECONDS = 3600


class Tidied(NamedTuple):
    records: int
    """Those that the buffer kept."""
    retired: int
    damaged: int
    merged: int
    """The segments that were replaced."""


def tidy(folder: Path, keep: int | None, skip_bad: bool) -> Tidied:
    sealed = {name for name, _ in listed(folder) if name.startswith(LOG)}
    for name in sealed:
        seal(folder, name)
    copies = Writes.with_copies(folder)
    whole = copies.distinct()
    kept, staying = whole, copies
    if keep is not None and keep < whole.records:
        kept = whole.newest(keep)[:]
        staying = copies.since(*kept.entries[["time", "writer"]][0].tolist())

    replaced = _to_replace(copies, staying, sealed, skip_bad)
    # Even what another segment holds too is copied, since a second merge may be deleting that.
    moving = staying[replaced[staying.owners]].distinct()
    sound = _undamaged(moving) if skip_bad else moving
    groups = _groups(sound)
    while some := list(islice(groups, SEGMENT_BATCHES)):
        _write_segment(some)
    for number in np.flatnonzero(replaced):
        copies.segments[number].delete()
    _sweep(folder)
    damaged = moving.records - sound.records
    return Tidied(
        kept.records - damaged, whole.records - kept.records, damaged, int(replaced.sum())
    )


def _to_replace(copies: Writes, staying: Writes, sealed: set[str], all_of_them: bool) -> np.ndarray:
    """Logs that were sealed before they were read, what is being retired, and what is small."""
    names = [segment.name for segment in copies.segments]
    held, left = (
        np.bincount(each.owners, each.entries["rows"], len(names)) for each in (copies, staying)
    )
    is_log = np.array([name.startswith(LOG) for name in names], bool)
    is_sealed = np.array([name in sealed for name in names], bool)
    is_small = ~is_log & (left < SEGMENT_BATCHES // 2 * copies.layout.batch_rows)
    replaced = is_sealed | (~is_log & ((left < held) | all_of_them))
    return replaced | is_small if (replaced | is_small).sum() > 1 else replaced


def _undamaged(writes: Writes) -> Writes:
    def is_sound(some: Writes) -> bool:
        with suppress(BadRecordError, DamagedFileError):
            return bool(_batch_of(some))
        return False

    sound = []
    for group in _groups(writes):
        each = range(len(group.entries))
        whole = is_sound(group)
        sound += [whole or is_sound(group[at : at + 1]) for at in each]
    return writes[np.array(sound, bool)]


def _groups(writes: Writes) -> Iterator[Writes]:
    """The writes of each new batch: as many whole ones as fit, or a large one alone."""
    cuts, starts = [0], writes.starts
    while (at := cuts[-1]) < len(writes.entries):
        fitting = int(np.searchsorted(starts, starts[at] + writes.layout.batch_rows, "right")) - 1
        cuts.append(max(fitting, at + 1))
    return (writes[start:stop] for start, stop in pairwise(cuts))


def _batch_of(writes: Writes) -> pa.RecordBatch:
    pieces = Reader(writes, skip_bad=False, checksums=True).read(0, writes.records)
    return joined([conform(writes.layout, piece) for piece in pieces])


def _write_segment(groups: list[Writes]) -> None:
    folder, layout = groups[0].folder, groups[0].layout
    name, planes = MERGED + secrets.token_hex(12), PLANE_DTYPES.index(layout.planes.dtype)
    data, index = (folder / f".{name}{suffix}" for suffix in (DATA, INDEX))
    entries = []
    try:
        with data.open("wb") as file:
            file.write(layout.schema.append(pa.field(CHECKSUM, pa.uint32())).serialize())
            for group in groups:
                batch = with_checksums(layout, _batch_of(group))
                message = encode_batch(batch, write_options("zstd"))
                writes = group.entries[["time", "writer", "rows"]].tolist()
                firsts = group.starts[:-1].tolist()
                entries += [
                    entry(when, writer, file.tell(), len(message), row, rows, planes)
                    for (when, writer, rows), row in zip(writes, firsts, strict=True)
                ]
                file.write(message)
        sync(data)
        write_synced(index, b"".join(entries))
        for draft in (data, index):
            draft.rename(folder / draft.name[1:])
        sync(folder)
    finally:
        for draft in (data, index):
            draft.unlink(missing_ok=True)


def _sweep(folder: Path) -> None:
    """Delete what killed merges left: drafts, and indexes whose segments they had deleted."""
    for draft in folder.glob(f".{MERGED}*"):
        with suppress(FileNotFoundError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                draft.unlink()
    for start in (LOG, MERGED):
        for index in folder.glob(f"{start}*{INDEX}"):
            if not index.with_suffix(DATA).exists():
                index.unlink(missing_ok=True)
