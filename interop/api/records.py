"""`read_records` and `write_records`."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from interop.api.destinations import require_apart
from interop.api.identify import destination_of
from interop.api.sources import Found, find
from interop.errors import InteropError, require_positive
from interop.formats.common.declaration import require_known, require_readable
from interop.records.dataset import ArrowStream, Progress, Records
from interop.records.encoding import Encoding, as_encoding
from interop.storage.listing import Paths
from interop.storage.places import Place, StrPath, place_of
from interop.storage.staging import Target, staged_together


def read_records(
    paths: Paths,
    format: str | None = None,
    *,
    encoding: Encoding | str | None = None,
    **options: Any,
) -> Records:
    """Open a file, folder, glob or archive, or a list of them. Values are read when asked for.

    `encoding` is that of the result: games are replayed into it, raw records are stated to have
    it, and others are converted if that is exact. `docs/options.md` lists each format's `options`.

        records = interop.read_records("chunks/", skip_bad=True)
    """
    return open_records(paths, format, encoding=encoding, **options)[1]


def open_records(paths: Paths, format: str | None, **options: Any) -> tuple[Found, Records]:
    """As `read_records`, with the files that were found."""
    found = find(paths, format)
    return found, read_found(found, options.pop("encoding", None), options)


def read_found(
    found: Found, encoding: Encoding | str | None, options: Mapping[str, Any], strict: bool = True
) -> Records:
    """Each format takes the options that it has. If `strict`, one that none has is an error."""
    if strict:
        require_readable(options, [source.form for source in found.sources])
    wanted = as_encoding(encoding) if encoding else None
    options = {**options, "encoding": wanted} if wanted else options
    datasets = []
    for source in found.sources:
        for records in source.form.read(source.paths, partitions=source.partitions, **options):
            datasets.append(records.with_encoding(wanted) if wanted else records)
    joined = Records.concat(datasets)
    places = found.places
    for part in joined.parts:
        part.opened_with = places
    joined.reopen = partial(read_found, found, encoding, options, strict=False)
    return joined


def write_records(
    records: Records | ArrowStream,
    path: StrPath,
    format: str | None = None,
    *,
    overwrite: bool = False,
    workers: int = 1,
    progress: Progress | None = None,
    **options: Any,
) -> None:
    """Write `records` to `path`, which appears whole or not at all.

    The format follows from the suffix; a path without one becomes a folder of Arrow shards.
    `docs/options.md` lists each format's `options`.

        interop.write_records(records, "for-java", "dl4j", batch_size=128)
    """
    if not isinstance(records, Records):
        records = Records.from_arrow(records)
    place = place_of(path)
    for sources in {id(part.opened_with): part.opened_with for part in records.origins}.values():
        if require_apart(sources, [place]) and records.is_share:
            raise InteropError(
                f"{place}: the other shares of this split still have to read it; "
                "write somewhere else"
            )
    write_shares(
        [records],
        [path],
        format,
        overwrite=overwrite,
        workers=workers,
        progress=progress,
        **options,
    )


def write_shares(
    shares: Sequence[Records],
    paths: Sequence[StrPath],
    format: str | None = None,
    *,
    obsolete: Sequence[Place] = (),
    overwrite: bool = False,
    workers: int = 1,
    progress: Progress | None = None,
    **options: Any,
) -> list[int]:
    """Write each share to its path. They appear together. Returns their counts of records."""
    form, write, is_folder = destination_of(paths[0], format, "records")
    require_known(options, write.names, f"writing {form.format}")
    require_positive("workers", workers)

    def attempt(target: Target, settled: Records) -> None:
        target.clear()
        with closing(settled.batches(workers, progress)) as batches:
            write(settled.layout, batches, target, workers=workers, **options)

    counts = []
    with staged_together(list(map(place_of, paths)), is_folder, overwrite, obsolete) as targets:
        for share, target in zip(shares, targets, strict=True):
            share.run_widening(partial(attempt, target))
            share.require_some_kept()
            counts.append(len(share))  # Now, since the sources may be about to be replaced.
    return counts
