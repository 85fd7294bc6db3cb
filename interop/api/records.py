"""`read_records` and `write_records`: choose the format, check its options, and call it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from interop.api.destinations import require_apart
from interop.api.sources import Found, Paths, StrPath, find
from interop.errors import InteropError, require_positive
from interop.formats import FORMATS, format_of_suffix, module_of
from interop.formats.common.options import options_of as options_of
from interop.formats.common.options import require_known, taken_by
from interop.records.dataset import ArrowStream, Progress, Records
from interop.records.encoding import Encoding, as_encoding
from interop.storage.places import Place, place_of
from interop.storage.staging import Target, names_folder, require_free, staged_together


def read_records(
    paths: Paths,
    format: str | None = None,
    *,
    encoding: Encoding | str | None = None,
    **options: Any,
) -> Records:
    """Open a file, folder, glob or archive, or a list of them. Values are read when asked for.

    `encoding` is that of the result: games are replayed into it, raw records are stated to have
    it, and others are converted if that is exact. `docs/formats.md` lists each format's `options`.
    """
    return read_found(find(paths, format), encoding, options)


def read_found(
    found: Found, encoding: Encoding | str | None, options: Mapping[str, Any], strict: bool = True
) -> Records:
    """Each format takes the options that it has. If `strict`, one that none has is an error."""
    readers = {source.format: module_of(source.format).read for source in found.sources}
    if strict:
        require_known(options, readers, "reading")
    wanted = as_encoding(encoding) if encoding else None
    options = {**options, "encoding": wanted} if wanted else options
    datasets = []
    for source in found.sources:
        read = readers[source.format]
        given = {**options, "partitions": source.partitions}
        for records in read(source.paths, **taken_by(read, given)):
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
    `docs/formats.md` lists each format's `options`.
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
    format = output_format(paths[0], format)
    write = writer_of(format)
    require_known(options, {format: write}, "writing")
    require_positive("workers", workers)
    options, counts = taken_by(write, {**options, "workers": workers}), []

    def attempt(target: Target, settled: Records) -> None:
        target.clear()
        with closing(settled.batches(workers, progress)) as batches:
            write(settled.layout, batches, target, **options)

    places, is_folder = list(map(place_of, paths)), _is_folder(paths[0], format)
    with staged_together(places, is_folder, overwrite, obsolete) as targets:
        for share, target in zip(shares, targets, strict=True):
            share.run_widening(partial(attempt, target))
            share.require_some_kept()
            counts.append(len(share))  # Now, since the sources may be about to be replaced.
    return counts


def writer_of(format: str) -> Callable[..., None]:
    if not hasattr(module := module_of(format), "write"):
        raise InteropError(f"the {format} format can be read, but not written")
    return module.write


def require_writable(path: StrPath, format: str, overwrite: bool) -> None:
    """Fail now, where `write_records` would fail after other work."""
    writer_of(format)
    require_free(place_of(path), _is_folder(path, format), overwrite)


def _is_folder(path: StrPath, format: str) -> bool:
    return FORMATS[format].export or (FORMATS[format].folder and names_folder(path))


def output_format(path: StrPath, format: str | None) -> str:
    if chosen := format or (
        "arrow" if names_folder(path) else format_of_suffix(place_of(path).name)
    ):
        return chosen
    raise InteropError(
        f"{path}: cannot tell the format to write from this name; "
        f"choose one of {', '.join(FORMATS)} with --to (format=)"
    )
