"""The list of commands."""

from typing import Annotated

import typer

from interop.cli.buffer import buffer
from interop.cli.convert import convert
from interop.cli.demo import demo
from interop.cli.examine import check, diff, info
from interop.cli.flags import add_command
from interop.cli.new import new
from interop.cli.runtimes import doctor, verify
from interop.cli.syft import serve_syft
from interop.cli.view import view
from interop.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
add_command(app, convert, writes=True)
add_command(app, info, writes=False)
add_command(app, check, writes=False, without=("encoding", "skip_bad"))
add_command(app, diff, writes=False)
add_command(app, verify, writes=False, without=("encoding",))
add_command(app, view, writes=False)
for command in (new, buffer, doctor, demo, serve_syft):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"tensor-interop {__version__}")
        raise typer.Exit


@app.callback()
def _interop(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """Move data and models between Python, Java, C# and Go, and prove that nothing changed."""
