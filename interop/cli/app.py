"""The list of commands. Only the one that runs is imported and given its flags."""

from importlib import import_module
from typing import Annotated, Any, NamedTuple

import typer
from typer.core import TyperCommand, TyperGroup

from interop.version import __version__


class _Entry(NamedTuple):
    module: str
    summary: str
    writes: bool = False
    """Whether it has the flags for writing. One with `**options` has those for reading."""
    without: tuple[str, ...] = ()


_COMMANDS = {
    "convert": _Entry("convert", "Convert data or a model exactly, or say why not.", writes=True),
    "info": _Entry("examine", "Show the format, shapes, counts and digest."),
    "check": _Entry(
        "examine", "Validate every value and checksum.", without=("encoding", "skip_bad")
    ),
    "diff": _Entry("examine", "Compare two sources, in any formats."),
    "verify": _Entry(
        "runtimes", "Have the real runtimes confirm the values.", without=("encoding",)
    ),
    "view": _Entry("view", "Draw data or a model as one HTML page."),
    "new": _Entry("new", "Write a Java, Go or C# project that trains."),
    "buffer": _Entry("buffer", "Merge and trim a replay buffer."),
    "doctor": _Entry("runtimes", "Say which toolchains are present, or install them."),
    "demo": _Entry("demo", "Try the commands on a few generated games."),
    "serve-syft": _Entry("syft", "Answer Syft's clients in place of Unity."),
}


class _Commands(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for name, entry in _COMMANDS.items():
            self.add_command(TyperCommand(name, short_help=entry.summary))

    def resolve_command(self, context: Any, arguments: list[str]) -> Any:
        name, listed, rest = super().resolve_command(context, arguments)
        if not name:
            return name, listed, rest
        from interop.cli.flags import command_of

        entry = _COMMANDS[name]
        function = getattr(import_module(f"interop.cli.{entry.module}"), name.replace("-", "_"))
        return name, command_of(function, entry.writes, entry.without), rest


app = typer.Typer(
    cls=_Commands,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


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
