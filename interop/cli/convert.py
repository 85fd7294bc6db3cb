"""`interop convert`."""

from typing import Annotated, Any

from typer import Argument, Option

from interop.cli.options import From, Json, Kind
from interop.cli.output import print_json, print_notes, progress_bar
from interop.formats import forms

_WRITABLE = ", ".join(dict.fromkeys(form.format for form in forms() if form.write))


def convert(
    sources: Annotated[
        list[str], Argument(metavar="SRC", help="Files, folders, globs, archives or URIs.")
    ],
    output: Annotated[
        str, Option("--output", "-o", metavar="DEST", help="A file, or without a suffix a folder.")
    ],
    source_format: From = None,
    to: Annotated[
        str | None, Option("--to", metavar="FORMAT", help=f"{_WRITABLE}. Default: by DEST's name.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing DEST.")] = False,
    as_json: Json = False,
    kind: Kind = None,
    as_kind: Annotated[
        str | None,
        Option(
            "--as",
            metavar="KIND",
            help="Write a table or arrays as examples, records as sequences, games as records, "
            "or a model as tensors.",
        ),
    ] = None,
    **options: Any,
) -> None:
    """Convert records, examples, tensors, sequences or a model exactly, or refuse and say why."""
    from interop.conversion import convert as conversion

    options |= {"kind": kind, "as_kind": as_kind, "overwrite": overwrite}
    with progress_bar("Converting") as progress:
        done = conversion.convert(sources, output, source_format, to, progress=progress, **options)
    print_notes(done.notes)
    if as_json:
        print_json({"format": done.format} | done.facts)
    else:
        print(done)
