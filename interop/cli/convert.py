"""`interop convert`."""

from importlib import import_module
from typing import Annotated, Any

import typer
from typer import Option

from interop.cli.options import (
    FORMAT_NAMES,
    AxisOrder,
    BoardSize,
    From,
    Json,
    Kind,
    SkipBad,
    given,
    reading_options,
    stated,
)
from interop.errors import InteropError
from interop.formats import KINDS, format_of_suffix
from interop.storage.places import place_of

_CONVERSIONS = {  # From one kind to another: the module and the function.
    ("records", "records"): ("records", "convert"),
    ("records", "sequences"): ("records", "convert_to_sequences"),
    ("sequences", "sequences"): ("sequences", "convert"),
    ("sequences", "tensors"): ("tensors", "convert_from_sequences"),
    ("sequences", "records"): ("records", "convert_from_sequences"),
    ("tensors", "tensors"): ("tensors", "convert"),
    ("model", "tensors"): ("tensors", "convert_from_model"),
}


@reading_options
def convert(
    sources: Annotated[
        list[str], typer.Argument(metavar="SRC", help="Files, folders, globs, archives or URIs.")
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
        int | None, Option(metavar="N", help="Exports: 256 records or 32 sequences by default.")
    ] = None,
    multi: Annotated[
        bool, Option("--multi", help="dl4j: a MultiDataSet even where a DataSet would do.")
    ] = False,
    cast: Annotated[
        str | None,
        Option(metavar="TYPE|OLD=NEW,...", help="Tensors, sequences: write other types."),
    ] = None,
    dropout: Annotated[
        bool, Option("--dropout", help="syft: keep Dropout, which there is always on.")
    ] = False,
    package: Annotated[
        str | None, Option(metavar="NAME", help="gotch: that of a model's source.")
    ] = None,
    namespace: Annotated[
        str | None, Option(metavar="NAME", help="torchsharp: that of a model's source.")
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
    group: Annotated[
        str | None,
        Option(metavar="COLUMN|none", help="What stays together in a split. Default: the games."),
    ] = None,
    shuffle: Annotated[
        bool, Option("--shuffle", help="Write the records in random order.")
    ] = False,
    seed: Annotated[
        int | None,
        Option(metavar="N", help="For --sample, --split, --shuffle and untrained weights."),
    ] = None,
    workers: Annotated[
        int | None, Option(metavar="N", help="Threads that decode. Default: one a core, up to 4.")
    ] = None,
    executor: Annotated[
        str | None, Option(metavar="local|ray", help="Where the shards of a folder are made.")
    ] = None,
    address: Annotated[
        str | None, Option(metavar="HOST:PORT", help="ray: a cluster, in place of this machine.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing DEST.")] = False,
    skip_bad: SkipBad = False,
    as_json: Json = False,
    kind: Kind = None,
    as_kind: Annotated[
        str | None,
        Option(
            "--as",
            metavar="KIND",
            help="Write records as sequences, games as records, or a model as tensors.",
        ),
    ] = None,
    **options: Any,
) -> None:
    """Convert records, tensors, sequences or a model exactly, or refuse and say why."""
    from interop.formats.kinds import kind_of

    options = stated(options) | given(
        encoding=encoding,
        compression=compression,
        shard_size=shard_size,
        binary=binary,
        multi=multi,
        layout=layout,
        board_size=board_size,
        unknown_outcome=unknown_outcome,
        batch_size=batch_size,
        cast=cast,
        dropout=dropout,
        package=package,
        namespace=namespace,
        drop=drop,
        sample=sample,
        split=split,
        group=group,
        shuffle=shuffle,
        seed=seed,
        workers=workers,
        executor=executor,
        address=address,
        skip_bad=skip_bad,
    )
    found = kind_of(sources[0], source_format, kind)
    wanted = as_kind or _kind_to_write(found, output, to)
    if found == "model" and len(sources) > 1:
        raise InteropError("a model converts alone; give its weights with --weights")
    if found == wanted == "model":
        from interop.cli import models

        models.convert(sources[0], output, source_format, to, overwrite, as_json, **options)
        return
    if (found, wanted) not in _CONVERSIONS:
        raise InteropError(f"{sources[0]} holds {found}, which cannot be written as {wanted}")
    module, name = _CONVERSIONS[found, wanted]
    run = getattr(import_module(f"interop.cli.{module}"), name)
    run(sources, output, source_format, to, as_json, overwrite=overwrite, **options)


def _kind_to_write(found: str, output: str, to: str | None) -> str:
    """The source's own kind, unless the destination can only hold one that it converts to."""
    for kind in (found, *(wanted for source, wanted in _CONVERSIONS if source == found)):
        if to in KINDS[kind] if to else format_of_suffix(place_of(output).name, kind=kind):
            return kind
    return found
