"""`interop new`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer


def new(
    language: Annotated[str, typer.Argument(metavar="LANGUAGE", help="java, go or csharp.")],
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new or empty folder.")],
    data: Annotated[str, typer.Option(metavar="PATH", help="Records, examples or sequences.")],
    model: Annotated[
        str | None, typer.Option(metavar="PATH", help="To train in place of a small network.")
    ] = None,
    targets: Annotated[
        str | None, typer.Option(metavar="A,B", help="The columns of a table to learn.")
    ] = None,
    inputs: Annotated[
        str | None, typer.Option(metavar="A,B", help="The columns to learn them from.")
    ] = None,
    classes: Annotated[
        int | None, typer.Option(metavar="N", help="How many classes an integer target has.")
    ] = None,
) -> None:
    """Write a project in Java, Go or C# that trains on a copy of your data."""
    from interop.projects.creation import create

    given = {"targets": targets, "inputs": inputs, "classes": classes}
    roles = {name: value for name, value in given.items() if value is not None}
    command = create(language, folder, data, model, **roles)
    print(f"Wrote {folder}. To train:\n  cd {shlex.quote(str(folder))}\n  {command}")
