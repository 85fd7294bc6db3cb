"""`interop convert`."""

import os
import time
from typing import Annotated

import typer
from typer import Option

from interop.cli.options import FORMAT_NAMES, From, Json, SkipBad, given
from interop.cli.output import counted, note_omissions, print_json, progress_bar


def convert(
    sources: Annotated[
        list[str], typer.Argument(metavar="SRC", help="Files, folders, globs or tars.")
    ],
    output: Annotated[
        str, Option("--output", "-o", metavar="DEST", help="A file, or without a suffix a folder.")
    ],
    source_format: From = None,
    to: Annotated[
        str | None,
        Option("--to", metavar="FORMAT", help=f"{FORMAT_NAMES}. Default: by DEST's name."),
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="State the encoding of raw records: leela.")
    ] = None,
    compression: Annotated[
        str | None, Option(metavar="CODEC", help="arrow: zstd, lz4 or none. leela: gzip or none.")
    ] = None,
    shard_size: Annotated[
        int | None, Option(metavar="N", help="arrow, leela: records per file of a folder.")
    ] = None,
    binary: Annotated[bool, Option("--binary", help="leela: write binary chunks.")] = False,
    batch_size: Annotated[
        int | None, Option(metavar="N", help="Exports: records per batch. Default: 256.")
    ] = None,
    dtype: Annotated[
        str | None, Option(metavar="TYPE", help="Exports: planes as uint8 or float32.")
    ] = None,
    drop: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Leave out an extra column. Repeatable.")
    ] = None,
    workers: Annotated[
        int | None, Option(metavar="N", help="Threads that decode. Default: one a core, up to 4.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing DEST.")] = False,
    skip_bad: SkipBad = False,
    as_json: Json = False,
) -> None:
    """Convert records exactly, or refuse and say why."""
    from interop.formats.api import output_format, read_found, write_records
    from interop.formats.sources import find

    started = time.perf_counter()
    to = output_format(output, to)
    found = find(sources, source_format)
    records = read_found(found, encoding, given(skip_bad=skip_bad)).drop(*drop or ())
    options = given(
        compression=compression,
        shard_size=shard_size,
        binary=binary,
        batch_size=batch_size,
        dtype=dtype,
        workers=min(4, os.cpu_count() or 1) if workers is None else workers,
    )
    with progress_bar("Converting") as progress:
        write_records(records, output, to, overwrite=overwrite, progress=progress, **options)
    seconds = round(time.perf_counter() - started, 2)
    omissions = note_omissions(found, records)
    if as_json:
        result = {"output": output, "format": to, "records": len(records), "seconds": seconds}
        print_json(result | omissions)
    else:
        skipped = f", and skipped {records.skipped:,}" if records.skipped else ""
        print(
            f"Wrote {counted(len(records), 'record')} to {output} ({to}) in {seconds} s{skipped}."
        )
