"""Parameters that several commands share."""

from typing import Annotated

import typer

from interop.formats import FORMATS
from interop.formats.common.declaration import KINDS

Dataset = Annotated[str, typer.Argument(metavar="PATH", help="A file, folder, glob or archive.")]
From = Annotated[
    str | None,
    typer.Option(
        "--from", metavar="FORMAT", help=f"If it is not recognised: {', '.join(FORMATS)}."
    ),
]
Kind = Annotated[
    str | None, typer.Option(metavar="KIND", help=f"If it is not recognised: {', '.join(KINDS)}.")
]
Install = Annotated[
    bool, typer.Option("--install", help="Install missing toolchains into the user's cache.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Data = Annotated[
    str | None,
    typer.Option(metavar="PATH", help="Models: records or tensors to run, not seeded inputs."),
]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Models: that of the inputs.")]
