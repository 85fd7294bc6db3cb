"""`interop buffer`."""

from typing import Annotated

import typer

from interop.cli.options import Json
from interop.cli.output import print_json
from interop.wording import counted


def buffer(
    folder: Annotated[str, typer.Argument(metavar="FOLDER", help="A replay buffer.")],
    keep: Annotated[
        int | None, typer.Option(metavar="N", help="Retire all but the newest N records.")
    ] = None,
    skip_bad: Annotated[bool, typer.Option("--skip-bad", help="Delete damaged writes.")] = False,
    as_json: Json = False,
) -> None:
    """Merge a replay buffer's small files and retire its old records, while it is in use."""
    from interop.api.buffers import tidy_buffer

    done = tidy_buffer(folder, keep, skip_bad=skip_bad)
    if as_json:
        print_json({"path": folder} | done._asdict())
    else:
        damaged = f", dropped {done.damaged:,} that were damaged" * bool(done.damaged)
        print(
            f"{folder} holds {counted(done.records, 'record')}; retired {done.retired:,}{damaged}, "
            f"and merged {counted(done.merged, 'segment')}."
        )
