"""KataGo's training rows. Read only."""

import math
import shutil
import tempfile
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import BinaryIO, cast

import numpy as np
import pyarrow as pa

from interop.errors import BadRecordError, InteropError, attributed_to
from interop.formats.common.chunks import (
    Checks,
    OtherDataset,
    faults,
    recognises,
    skipped_or_raised,
)
from interop.formats.common.numpy.members import Member, in_batches, npz_in, row_count
from interop.formats.katago import FORMAT, INPUTS, PLANES, POLICIES, TARGETS
from interop.records.conform import batch_of_arrays
from interop.records.dataset import Records
from interop.records.dense import Array
from interop.records.encoding import KATAGO
from interop.records.layout import Column, Layout
from interop.records.parts import Part, Skipped
from interop.storage.inflation import DAMAGE
from interop.storage.places import Place
from interop.storage.streams import Stream, member_names, streams

_ARRAYS = {PLANES: ("u", 3), INPUTS: ("f", 2), POLICIES: ("i", 3), TARGETS: ("f", 2)}
"""The kind of number and the rank of each."""

# Columns of the targets.
_WIN, _LOSS, _NO_RESULT = 0, 1, 2
_ROW_WEIGHT, _POLICY_WEIGHT, _VALUE_DISCOUNT, _GAME_HASH, _TURN = 25, 26, 35, 41, 51


def read(paths: list[Place], *, skip_bad: bool) -> list[Records]:
    described = [_described(path, skip_bad) for path in paths]
    usual = next(filter(None, described), (_layout_for(22, 19, 19), None))
    datasets = []
    for path, each in zip(paths, described, strict=True):
        layout, rows = each or usual
        count = None if skip_bad or rows is None else partial(int, rows)
        part = Part(path, partial(_read, path, layout, skip_bad), count)
        datasets.append(Records(layout, [part]))
    return datasets


def _files(path: Place) -> Generator[tuple[str, BinaryIO], None, None]:
    """The npz file at `path`, or those in the archive there, with their names."""
    with attributed_to(path, *DAMAGE):
        if not _is_archive(path):
            with path.open("rb") as file:
                yield str(path), file
            return
        found = False
        for member in streams(path, _is_npz):
            with tempfile.SpooledTemporaryFile(1 << 26) as copy:
                shutil.copyfileobj(member.file, copy)
                found = True
                yield member.name, cast(BinaryIO, copy)
        if not found:
            raise InteropError("found no npz file in this archive")


def _is_archive(path: Place) -> bool:
    names = member_names(path)
    return not names or any(name.lower().endswith(".npz") for name in names)


def _is_npz(member: Stream) -> bool:
    return member.name.lower().endswith(".npz") or recognises(FORMAT, member)


def _described(path: Place, skip_bad: bool) -> tuple[Layout, int | None] | None:
    """The layout, and of a lone file the rows. None if it is all damage, to be counted later."""
    with _skipping(skip_bad, []), closing(_files(path)) as files:
        for name, file in files:
            with (
                _skipping(skip_bad, []),
                attributed_to(name, *DAMAGE),
                npz_in(file, _ARRAYS) as npz,
            ):
                return _layout(npz.members), row_count(npz.members) if name == str(path) else None
    return None


@contextmanager
def _skipping(skip_bad: bool, skips: list[Skipped], rows: Sequence[int] = ()) -> Iterator[None]:
    """Put damage into `skips`, as the last of `rows` if any is known by then."""
    try:
        yield
    except (BadRecordError, OtherDataset):
        raise
    except InteropError as error:
        skips.append(skipped_or_raised(error, rows[-1] if rows else 1, skip_bad))


def _read(path: Place, layout: Layout, skip_bad: bool) -> Iterator[pa.RecordBatch | Skipped]:
    skips: list[Skipped] = []
    with _skipping(skip_bad, skips), closing(_files(path)) as files:
        for name, file in files:
            if not skip_bad or _is_sound(name, file, skips):
                yield from _read_file(name, file, layout, skip_bad)
    yield from skips


def _is_sound(name: str, file: BinaryIO, skips: list[Skipped]) -> bool:
    """A zip reveals changed bytes only at a member's end, so the file is first read through."""
    rows: list[int] = []
    with _skipping(True, skips, rows), attributed_to(name, *DAMAGE), npz_in(file, _ARRAYS) as npz:
        _layout(npz.members)
        rows.append(row_count(npz.members))
        return all(in_batches(npz.members))
    return False


def _layout(members: Mapping[str, Member]) -> Layout:
    for name, (kind, rank) in _ARRAYS.items():
        if name not in members or (members[name].dtype.kind, len(members[name].shape)) != (
            kind,
            rank,
        ):
            raise InteropError(f"expected KataGo's array {name}, with {rank} axes")
    (_, planes, plane_bytes), (_, inputs), (_, policies, moves), (_, targets) = (
        members[name].shape for name in _ARRAYS
    )
    side = math.isqrt(max(moves - 1, 0))
    fits = (
        moves == side**2 + 1 and plane_bytes == -(-(side**2) // 8) and policies and targets > _TURN
    )
    if not fits or members[PLANES].dtype != np.uint8:
        found = ", ".join(f"{name} {list(member.shape)}" for name, member in members.items())
        raise InteropError(f"expected arrays that fit one square board, found {found}")
    return _layout_for(planes, side, inputs)


def _layout_for(planes: int, side: int, inputs: int) -> Layout:
    columns = (
        Column("planes", "bool", (planes, side, side)),
        Column("policy", "float32", (side**2 + 1,)),
        Column("outcome", "float32"),
        Column("global_input", "float32", (inputs,)),
        Column("win_loss_noresult", "float32", (3,)),
        *(Column(f"{name}_weight", "float32") for name in ("row", "policy", "value")),
        Column("game", "int64"),
        Column("ply", "int64"),
    )
    older = replace(KATAGO, planes=None, variant=f"{planes} planes, {inputs} global inputs")
    return Layout(columns, KATAGO if (planes, inputs) == (22, 19) else older)


def _read_file(
    name: str, file: BinaryIO, layout: Layout, skip_bad: bool
) -> Iterator[pa.RecordBatch | Skipped]:
    first = 0
    with attributed_to(name, *DAMAGE), npz_in(file, _ARRAYS) as npz:
        if (own := _layout(npz.members)) != layout:
            raise OtherDataset(
                f"it has {own}, but the files before it have {layout}; convert them separately"
            )
        for arrays in in_batches(npz.members):
            found, sound = faults(_checks(arrays), first)
            yield from (fault.skip_or_raise(name, skip_bad) for fault in found)
            yield _batch(layout, {key: array[sound] for key, array in arrays.items()})
            first += len(sound)


def _checks(arrays: Mapping[str, Array]) -> Checks:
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


def _batch(layout: Layout, arrays: Mapping[str, Array]) -> pa.RecordBatch:
    counts, targets = arrays[POLICIES][:, 0].astype(np.float32), arrays[TARGETS]
    planes = np.unpackbits(arrays[PLANES], axis=2, count=counts.shape[1] - 1)
    low, middle, high = targets[:, _GAME_HASH : _GAME_HASH + 3].astype(np.int64).T
    columns = {
        "planes": planes.view(bool).reshape(len(planes), *layout.planes.shape),
        "policy": counts / counts.sum(axis=1, keepdims=True),
        "outcome": targets[:, _WIN] - targets[:, _LOSS],
        "global_input": arrays[INPUTS],
        "win_loss_noresult": targets[:, :3],
        "row_weight": targets[:, _ROW_WEIGHT],
        "policy_weight": targets[:, _POLICY_WEIGHT],
        "value_weight": 1 - targets[:, _VALUE_DISCOUNT],
        "game": low | middle << 22 | high << 44,
        "ply": targets[:, _TURN],
    }
    return batch_of_arrays(layout, columns)
