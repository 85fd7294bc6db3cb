"""Parameters that several commands share."""

from typing import Annotated, Any

import typer

from interop.formats import FORMATS

FORMAT_NAMES = ", ".join(FORMATS)

Dataset = Annotated[str, typer.Argument(metavar="PATH", help="A file, folder, glob or archive.")]
From = Annotated[
    str | None,
    typer.Option("--from", metavar="FORMAT", help=f"If it is not recognised: {FORMAT_NAMES}."),
]
SkipBad = Annotated[bool, typer.Option("--skip-bad", help="Drop bad records and count them.")]
AxisOrder = Annotated[
    str | None, typer.Option("--layout", metavar="nhwc|nchw", help="minigo: the order of the axes.")
]
BoardSize = Annotated[
    int | None, typer.Option(metavar="N", help="sgf: read only games of this size.")
]
Install = Annotated[
    bool, typer.Option("--install", help="Install missing toolchains into the user's cache.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def given(**options: Any) -> dict[str, Any]:
    """Those that the user set. A format has its own defaults, and refuses options it lacks."""
    return {
        name: value for name, value in options.items() if value is not None and value is not False
    }
