"""Having each runtime read a dataset, and judging what it saw against what Python sees."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from interop.api.sources import Found
from interop.errors import require_choice
from interop.records.dataset import Records
from interop.records.digest import Digest
from interop.runtimes.languages import RUNTIMES
from interop.runtimes.pieces import Dataset, Piece
from interop.runtimes.process import ProgramError
from interop.runtimes.runtime import Runtime
from interop.runtimes.verdict import Verdict, obstacle_to
from interop.runtimes.verify_tasks import judge


def verify(
    found: Found, records: Records, names: Sequence[str] | None, status: Callable[[str], None]
) -> Iterator[Verdict]:
    """Each runtime reads the canonical Arrow data and a fresh export, and runs its loader.

    An export is instead read as it lies by the runtime that it is for, which is then the default,
    and judged by its manifest.
    """
    for name in names or ():
        require_choice("runtime", name, tuple(RUNTIMES))
    with (
        tempfile.TemporaryDirectory(prefix="interop-verify-") as scratch,
        ThreadPoolExecutor(1) as beside,
        closing(Dataset(found, records, Path(scratch))) as dataset,
    ):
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
            status(f"{name}: reading")
            is_apart = len(routes) > 1 and _is_worth_a_process(dataset, runtime)
            apart = [runtime.export] if is_apart else []
            own = [route for route in routes if route not in apart]
            later = beside.submit(_verdicts, copy(runtime), apart, dataset, Path(scratch))
            verdicts = _verdicts(runtime, own, dataset, Path(scratch)) | later.result()
            yield from (verdicts[route] for route in routes)


def _is_worth_a_process(dataset: Dataset, runtime: Runtime) -> bool:
    """Whether reading its export beside the rest saves more than starting a runtime costs."""
    return not dataset.obstacle_to(runtime.export) and dataset.piece_count > runtime.start_cost


def _verdicts(
    runtime: Runtime, routes: Sequence[str], dataset: Dataset, scratch: Path
) -> dict[str, Verdict]:
    def verdict(route: str) -> Verdict:
        if route == "batches":
            return judge(runtime, [dataset.batches])[0]
        if reason := dataset.obstacle_to(route):
            return Verdict(runtime.name, route, "skipped", detail=reason)
        with closing(dataset.pieces(route)) as pieces:
            return _try(runtime, route, pieces, scratch / f"{route}.trace")

    with runtime.kept_running(scratch):
        return {route: verdict(route) for route in routes}


def _try(runtime: Runtime, route: str, pieces: Iterable[Piece], trace: Path) -> Verdict:
    before = 0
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
        _ = piece.digest  # If Python cannot read the records either, it says why.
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
