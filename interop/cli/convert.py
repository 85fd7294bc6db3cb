"""`interop convert`."""

import os
import re
import time
from typing import Annotated, Any

import typer
from typer import Option

from interop.cli.options import FORMAT_NAMES, AxisOrder, BoardSize, From, Json, SkipBad, given
from interop.cli.output import counted, note_omissions, print_json, progress_bar
from interop.errors import InteropError


def convert(
    sources: Annotated[
        list[str], typer.Argument(metavar="SRC", help="Files, folders, globs or archives.")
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
        str | None,
        Option(
            metavar="NAME",
            help="That of the result: leela, minigo-agz, minigo-mlperf07, katago, lc0 or raw.",
        ),
    ] = None,
    compression: Annotated[
        str | None,
        Option(metavar="CODEC", help="none, or one of the format's own, such as zstd or lz4."),
    ] = None,
    shard_size: Annotated[
        int | None, Option(metavar="N", help="arrow, leela: records per file of a folder.")
    ] = None,
    binary: Annotated[bool, Option("--binary", help="leela: write binary chunks.")] = False,
    layout: AxisOrder = None,
    board_size: BoardSize = None,
    unknown_outcome: Annotated[
        float | None, Option(metavar="X", help="minigo: write this for an unknown outcome.")
    ] = None,
    batch_size: Annotated[
        int | None, Option(metavar="N", help="Exports: records per batch. Default: 256.")
    ] = None,
    dtype: Annotated[
        str | None, Option(metavar="TYPE", help="Exports: planes as uint8 or float32.")
    ] = None,
    drop: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Leave out an extra column. Repeatable.")
    ] = None,
    sample: Annotated[
        float | None, Option(metavar="FRACTION", help="Keep each record with this probability.")
    ] = None,
    split: Annotated[
        str | None, Option(metavar="0.9,0.1", help="Write DEST-0, DEST-1...; games stay whole.")
    ] = None,
    shuffle: Annotated[
        bool, Option("--shuffle", help="Write the records in random order.")
    ] = False,
    seed: Annotated[int, Option(metavar="N", help="For --sample, --split and --shuffle.")] = 0,
    workers: Annotated[
        int | None, Option(metavar="N", help="Threads that decode. Default: one a core, up to 4.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing DEST.")] = False,
    skip_bad: SkipBad = False,
    as_json: Json = False,
) -> None:
    """Convert records exactly, or refuse and say why."""
    from interop.formats import api, module_of
    from interop.formats.sources import find

    started = time.perf_counter()
    to = api.output_format(output, to)
    shares = _shares(split)
    outputs = [_numbered(output, index) for index in range(len(shares))] if split else [output]
    for path in outputs:
        api.require_writable(path, to, overwrite)
    found = find(sources, source_format)

    # --layout is the source's if it has one, and the destination's too if that has one.
    readers = [module_of(source.format).read for source in found.sources]
    reads_layout = any("layout" in api.options_of(read) for read in readers)
    writes_layout = "layout" in api.options_of(api.writer_of(to)) or not reads_layout
    reading = given(skip_bad=skip_bad, board_size=board_size, layout=reads_layout and layout)
    writing = given(
        compression=compression,
        shard_size=shard_size,
        binary=binary,
        layout=writes_layout and layout,
        unknown_outcome=unknown_outcome,
        batch_size=batch_size,
        dtype=dtype,
        workers=min(4, os.cpu_count() or 1) if workers is None else workers,
    )

    source = api.read_found(found, encoding, reading)
    records = source if sample is None else source.sample(sample, seed)
    written: list[dict[str, Any]] = []
    for path, share in zip(
        outputs, records.split(shares, seed) if split else [records], strict=True
    ):
        share = share.drop(*drop) if drop else share
        share = share.shuffle(seed) if shuffle else share
        with progress_bar("Converting") as progress:
            api.write_records(share, path, to, overwrite=overwrite, progress=progress, **writing)
        written.append({"output": path, "records": len(share)})
        if not as_json:
            print(f"Wrote {counted(len(share), 'record')} to {path} ({to}).")
    omissions = note_omissions(found, source)
    if as_json:
        result = {
            "format": to,
            "records": sum(each["records"] for each in written),
            "outputs": written,
        }
        print_json(result | omissions | {"seconds": round(time.perf_counter() - started, 2)})


def _shares(split: str | None) -> list[float]:
    try:
        return [] if split is None else [float(share) for share in split.split(",")]
    except ValueError:
        raise InteropError(
            f"expected --split to be shares such as 0.9,0.1, found {split!r}"
        ) from None


def _numbered(output: str, index: int) -> str:
    """`games.tfrecord.zz` gives `games-0.tfrecord.zz`."""
    return re.sub(r"(\.[A-Za-z]\w*)*/*$", rf"-{index}\g<0>", output, count=1)
