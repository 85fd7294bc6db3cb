"""Reading and writing that records, examples and sequences share."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, nullcontext
from functools import cache, partial
from typing import Any

from interop.api.destinations import require_apart
from interop.api.identify import destination_of
from interop.api.options import READING
from interop.api.sources import Found, find
from interop.errors import InteropError, attributed_to, refusing, require_positive
from interop.examples.dataset import Examples
from interop.examples.wishes import Wishes
from interop.formats.common.declaration import require_known, require_readable
from interop.records.dataset import Records
from interop.records.encoding import Encoding, as_encoding
from interop.records.table import Progress, Table
from interop.storage.listing import Paths, times_written
from interop.storage.places import Place, StrPath, place_of
from interop.storage.staging import Target, staged_together


def open_table(kind: str, paths: Paths, format: str | None, **options: Any) -> tuple[Found, Any]:
    """Records or examples, with the files that were found."""
    found = find(paths, format, kind=kind)
    encoding = options.pop("encoding", None) if kind == "records" else None
    return found, read_found(found, encoding, options)


def require_options(found: Found, options: Mapping[str, Any]) -> None:
    of_kind = {option.name for option in READING[found.kind]} - {"encoding"}
    own = {name: value for name, value in options.items() if name not in of_kind}
    require_readable(own, [source.form for source in found.sources])


def read_found(
    found: Found, encoding: Encoding | str | None, options: Mapping[str, Any], strict: bool = True
) -> Any:
    """Each format takes the options that it has. If `strict`, one that none has is an error."""
    if strict:
        require_options(found, options)
    reopen = partial(read_found, found, encoding, options, strict=False)
    if found.kind == "examples":
        joined: Table[Any] = _examples(found, options)
        joined.reopen = reopen
    else:
        joined = _records(found, as_encoding(encoding) if encoding else None, options, reopen)
    places = found.places
    times = cache(lambda: {str(file): ns for file, ns in times_written(places).items()})
    for part in joined.parts:
        part.opened_with = places
        part.written_ns = part.written_ns or partial(_time_of, times, part.source)
    return joined


def _time_of(times: Callable[[], Mapping[str, int]], source: str) -> int:
    """A part that is made of several files is as new as the last of them all."""
    return times().get(source) or max(times().values())


def _records(
    found: Found, wanted: Encoding | None, options: Mapping[str, Any], reopen: Callable[[], Records]
) -> Records:
    options = {**options, "encoding": wanted} if wanted else options
    datasets, is_live = [], False
    for source in found.sources:
        for records in source.form.read(source.paths, partitions=source.partitions, **options):
            is_live |= bool(records.reopen)
            datasets.append(records.with_encoding(wanted) if wanted else records)
    joined = Records.concat(datasets)
    if not is_live:
        joined.reopen = reopen
    elif len(datasets) == 1:  # A source that grows knows best how to find the same records again.
        joined.reopen = datasets[0].reopen
    return joined


def _examples(found: Found, options: Mapping[str, Any]) -> Examples:
    wishes = Wishes(**{name: options[name] for name in Wishes._fields if name in options})
    datasets: list[Examples] = []
    for source in found.sources:
        datasets += source.form.read(
            source.paths, wishes=wishes, partitions=source.partitions, **options
        )
    joined = Examples.concat(datasets)
    try:
        return joined.with_roles(**wishes._asdict())
    except InteropError as error:
        is_named = any(str(error).startswith(part.source) for part in joined.parts)
        with nullcontext() if is_named else attributed_to(found.places[0]):
            raise


def write_table(table: Table[Any], path: StrPath, format: str | None, **options: Any) -> None:
    place = place_of(path)
    for sources in {id(part.opened_with): part.opened_with for part in table.origins}.values():
        if require_apart(sources, [place]) and table.is_share:
            raise InteropError(
                f"{place}: the other shares of this split still have to read it; "
                "write somewhere else"
            )
    write_shares([table], [path], format, **options)


def write_shares(
    shares: Sequence[Table[Any]],
    paths: Sequence[StrPath],
    format: str | None = None,
    *,
    obsolete: Sequence[Place] = (),
    overwrite: bool = False,
    workers: int = 1,
    progress: Progress | None = None,
    **options: Any,
) -> list[int]:
    """Write each share to its path. They appear together. Returns their counts of rows."""
    form, write, is_folder = destination_of(paths[0], format, shares[0].narrowest_layout.kind)
    require_known(options, write.names, f"writing {form.format}")
    require_positive("workers", workers)
    if form.kind == "examples":
        shares[0].layout.require_writable()

    def attempt(target: Target, settled: Table[Any]) -> None:
        target.clear()
        if form.kind == "sequences":  # Their writers need to know every length first.
            with refusing(paths[len(counts)]):
                write(settled, target, **options)
            return
        with closing(settled.batches(workers, progress)) as batches:
            write(settled.layout, batches, target, workers=workers, **options)

    counts: list[int] = []
    with staged_together(list(map(place_of, paths)), is_folder, overwrite, obsolete) as targets:
        for share, target in zip(shares, targets, strict=True):
            share.run_widening(partial(attempt, target))
            share.require_some_kept()
            counts.append(len(share))  # Now, since the sources may be about to be replaced.
    return counts
