"""Having each runtime read a dataset, and judging what it saw against what Python sees."""

import shutil
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from interop.api.records import write_records
from interop.api.sources import Found
from interop.errors import InteropError, require_choice
from interop.formats.common.declaration import Shape
from interop.formats.common.ipc.file import ArrowFile
from interop.records.dataset import Records
from interop.records.digest import Digest, digest_of
from interop.records.encoding import LC0, RAW, Encoding
from interop.records.layout import Layout
from interop.records.parts import Part
from interop.records.rebatch import Cutter
from interop.records.training import Training
from interop.runtimes.languages import RUNTIMES
from interop.runtimes.process import ProgramError
from interop.runtimes.runtime import Runtime
from interop.runtimes.verdict import Verdict, obstacle_to
from interop.runtimes.verify_tasks import Trial, judge, loader_trial
from interop.storage.places import files_within, in_natural_order
from interop.threads import read_ahead

PIECE_BYTES = 1 << 27


class Piece(NamedTuple):
    """Records for a runtime to read, and what it should see in them."""

    path: Path
    digest: Digest
    trace: Path
    """The CRC of every cell, if the file exists."""


def verify(
    found: Found, records: Records, names: Sequence[str] | None, status: Callable[[str], None]
) -> Iterator[Verdict]:
    """Each runtime reads the canonical Arrow data and a fresh export, and runs its loader.

    An export is instead read as it lies by the runtime that it is for, which is then the default,
    and judged by its manifest.
    """
    for name in names or ():
        require_choice("runtime", name, tuple(RUNTIMES))
    with tempfile.TemporaryDirectory(prefix="interop-verify-") as scratch:
        dataset = _Dataset(found, records, Path(scratch))
        given = dataset.export.manifest.format if dataset.export else None
        default = [name for name, kind in RUNTIMES.items() if given in (None, kind.export)]
        for name in dict.fromkeys(names or default or RUNTIMES):
            runtime = RUNTIMES[name]()
            routes = (
                [runtime.export]
                if runtime.export == given
                else ["arrow", runtime.export, "batches"]
            )
            status(f"{name}: building the adapter (the first time takes a minute or two)")
            if obstacle := obstacle_to(runtime):
                yield from (replace(obstacle, route=route) for route in routes)
                continue
            with runtime.kept_running(Path(scratch)):
                for route in routes:
                    status(f"{name}: reading {route}")
                    if route == "batches":
                        yield from judge(runtime, [dataset.batches])
                        continue
                    if reason := dataset.obstacle_to(route):
                        yield Verdict(name, route, "skipped", detail=reason)
                        continue
                    with closing(dataset.pieces(route)) as pieces:
                        yield _try(runtime, route, pieces, Path(scratch))


class _Dataset:
    """The records to verify, with the forms of them that all the runtimes share."""

    def __init__(self, found: Found, records: Records, scratch: Path) -> None:
        self._found, self._records, self._scratch = found, _writable(records), scratch
        self._training = Training(self._records.layout)
        self.export = found.sources[0].export if len(found.sources) == 1 else None

    def obstacle_to(self, route: str) -> str | None:
        """Why the route would need an export that cannot be made."""
        if route == "arrow" or (self.export and self.export.manifest.format == route):
            return None
        try:
            _ = self._training.derived_layout
        except InteropError as error:
            return str(error)
        return None

    def pieces(self, route: str) -> Generator[Piece, None, None]:
        """A fresh export is dense, so each piece of it is deleted when the next is drawn."""
        if self.export and self.export.manifest.format == route:
            yield Piece(self.export.folder, self.export.manifest.digest, self.export.trace)
        elif route == "arrow":
            yield self._whole
        else:
            with (
                tempfile.TemporaryDirectory(dir=self._scratch) as folder,
                closing(read_ahead([self._exports(route, Path(folder))], 2, items=1)) as pieces,
            ):
                for piece in pieces:
                    yield piece
                    shutil.rmtree(piece.path.parent)

    def _exports(self, route: str, scratch: Path) -> Generator[Piece, None, None]:
        layout, derived = self._records.layout, self._training.derived_layout
        dense = derived.row_bytes + (layout.planes.size if layout.planes.dtype == "bool" else 0)
        with closing(self._records.batches()) as batches:
            cutter = Cutter(batches)
            for number in count():
                held = list(cutter.take(max(1, PIECE_BYTES // dense)))
                if number and not held:
                    return
                piece, folder = (
                    Records(layout, list(map(Part.holding, held))),
                    scratch / str(number),
                )
                write_records(piece, folder / "export", route)
                expected = map(self._training.derive, held)
                yield _piece(derived, expected, folder / "export", folder / "reference")

    @cached_property
    def _whole(self) -> Piece:
        expected = map(self._training.applied, self._records.batches())
        return _piece(self._records.layout, expected, self._canonical, self._scratch / "reference")

    @cached_property
    def batches(self) -> Trial:
        return loader_trial(self._canonical)

    @cached_property
    def _canonical(self) -> Path:
        """The user's own file or folder if the adapters can open it, and otherwise a copy."""
        source, *others = self._found.sources
        files = [path for path in source.paths if isinstance(path, Path) and path.is_file()]
        if (
            source.form.shape is Shape.SHARDS
            and files == source.paths
            and not (others or self._records.skipped)
        ):
            shards = [ArrowFile(file) for file in files]
            if all(shard.is_canonical and shard.schema == shards[0].schema for shard in shards):
                if len(files) == 1:
                    return files[0]
                folder = files[0].parent
                if files == files_within(folder) == in_natural_order(folder.glob("*.arrow")):
                    return folder
        write_records(self._records, self._scratch / "records.arrow")
        return self._scratch / "records.arrow"


def _writable(records: Records) -> Records:
    """Writers refuse an unsound stored encoding. Of that, only the name lc0 bears on values."""
    layout = records.layout
    try:
        layout.require_writable()
    except InteropError:
        plain = Encoding(LC0.name, variant="unsound") if Training(layout).has_marks else RAW
        return Records(replace(layout, encoding=plain), records.parts)
    return records


def _piece(layout: Layout, expected: Iterable[pa.RecordBatch], path: Path, trace: Path) -> Piece:
    with trace.open("wb") as file:
        return Piece(path, digest_of(layout, expected, file), trace)


def _try(runtime: Runtime, route: str, pieces: Iterable[Piece], scratch: Path) -> Verdict:
    trace, before = scratch / "trace", 0
    try:
        for piece in pieces:
            trace.unlink(missing_ok=True)
            verdict = _judged(runtime, route, runtime.read(route, piece.path, trace), piece, trace)
            if verdict.record is not None:
                verdict = replace(verdict, record=before + verdict.record)
            if verdict.records is not None:
                verdict = replace(verdict, records=before + verdict.records)
            if verdict.status != "equal":
                break
            before += piece.digest.records
    except ProgramError as error:
        return Verdict(runtime.name, route, "failed", detail=str(error))
    return verdict


def _judged(
    runtime: Runtime, route: str, report: dict[str, Any], reference: Piece, trace: Path
) -> Verdict:
    library = f"{report['runtime']}, {report['library']}"
    inexact = report.get("inexact")
    records = None if inexact else report["records"]
    verdict = Verdict(runtime.name, route, "different", library, records)
    expected = reference.digest
    if not inexact and Digest(report["records"], report["columns"]) == expected:
        return replace(verdict, status="equal")

    names = list(expected.columns)
    if (cell := _first_difference(reference.trace, trace)) is not None:
        record, column = divmod(cell, len(names))
        return replace(verdict, column=names[column], record=record)
    if inexact:
        return replace(verdict, **inexact, detail="a value there does not fit the column's type")
    if records != expected.records:
        return replace(verdict, detail=f"expected {expected.records:,} records")
    differing = (name for name in names if report["columns"].get(name) != expected.columns[name])
    detail = None if reference.trace.exists() else f"{reference.trace.name} would name the record"
    return replace(verdict, column=next(differing, None), detail=detail)


def _first_difference(expected: Path, found: Path) -> int | None:
    """The index of the first cell whose CRCs differ, as far as both traces go."""
    cells = min(trace.stat().st_size // 4 if trace.exists() else 0 for trace in (expected, found))
    step = 1 << 20
    for start in range(0, cells, step):
        size = min(step, cells - start)
        a, b = (np.fromfile(trace, "<u4", size, offset=4 * start) for trace in (expected, found))
        if (a != b).any():
            return start + int((a != b).argmax())
    return None
