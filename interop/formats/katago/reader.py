"""Reading KataGo's npz files, alone or as they pass by in an archive."""

import shutil
import tempfile
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import BinaryIO, cast

import pyarrow as pa

from interop.errors import BadRecordError, InteropError, attributed_to
from interop.formats.common.chunks import (
    OtherDataset,
    faults,
    recognises,
    skipped_or_raised,
)
from interop.formats.common.numpy.members import in_batches, npz_in, row_count
from interop.formats.katago import FORMAT
from interop.formats.katago.rows import batch_of, checks, layout_of, usual_layout
from interop.records.dataset import Records
from interop.records.layout import Layout
from interop.records.parts import Part, Skipped
from interop.storage.inflation import DAMAGE
from interop.storage.places import Place
from interop.storage.streams import Stream, member_names, streams


def read(paths: list[Place], *, skip_bad: bool) -> list[Records]:
    described = [_described(path, skip_bad) for path in paths]
    usual = next(filter(None, described), (usual_layout(), None))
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
                npz_in(file) as npz,
            ):
                return layout_of(npz.members), row_count(npz.members) if name == str(path) else None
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
    with _skipping(True, skips, rows), attributed_to(name, *DAMAGE), npz_in(file) as npz:
        layout_of(npz.members)
        rows.append(row_count(npz.members))
        return all(in_batches(npz.members))
    return False


def _read_file(
    name: str, file: BinaryIO, layout: Layout, skip_bad: bool
) -> Iterator[pa.RecordBatch | Skipped]:
    first = 0
    with attributed_to(name, *DAMAGE), npz_in(file) as npz:
        if (own := layout_of(npz.members)) != layout:
            raise OtherDataset(
                f"it has {own}, but the files before it have {layout}; convert them separately"
            )
        for arrays in in_batches(npz.members):
            found, sound = faults(checks(arrays), first)
            yield from (fault.skip_or_raise(name, skip_bad) for fault in found)
            yield batch_of(layout, {k: v[sound] for k, v in arrays.items()} if found else arrays)
            first += len(sound)
