"""The flags that the kinds and the formats declare, and their part of `--help`."""

import inspect
from collections.abc import Callable, Collection
from functools import wraps
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from interop.api.options import Group, groups
from interop.formats.common.declaration import Option


def command_of(command: Callable[..., None], writes: bool, without: Collection[str]) -> Any:
    """Those of the declared flags that the user gives reach `command` as its `**options`."""
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    *own, last = inspect.signature(command).parameters.values()
    if last.kind is not last.VAR_KEYWORD:
        app.command()(command)
        return typer.main.get_command(app)
    taken, declared = {*without, *(each.name for each in own)}, groups(writes)
    flags: dict[str, Option] = {}
    for option in (option for group in declared for _, option in group.options):
        if option.type and option.name not in taken:
            flags[option.name] = max(flags.get(option.name, option), option, key=lambda o: o.flag)

    @wraps(command)
    def run(**values: Any) -> None:
        command(**{k: v for k, v in values.items() if v is not None or k not in flags})

    class Grouped(TyperCommand):
        def format_options(self, context: Any, formatter: Any) -> None:
            super().format_options(context, formatter)
            for group in declared:
                if rows := _rows(group, flags):
                    with formatter.section(group.title):
                        formatter.write_dl(rows)

    vars(run)["__signature__"] = inspect.Signature([*own, *map(_parameter, flags.values())])
    app.command(cls=Grouped)(run)
    return typer.main.get_command(app)


def _parameter(option: Option) -> inspect.Parameter:
    is_plain = isinstance(option.type, type)
    kind: Any = option.type if is_plain else object
    flag = typer.Option(option.flag, hidden=True, parser=None if is_plain else option.type)
    annotation = Annotated[(list[kind] if option.repeatable else kind) | None, flag]  # type: ignore[valid-type]
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(option.name, keyword, default=None, annotation=annotation)


def _rows(group: Group, flags: Collection[str]) -> list[tuple[str, str]]:
    return [
        (f"{option.flag} {option.placeholder}", f"{use}{': ' if use else ''}{option.description}")
        for use, option in group.options
        if option.name in flags
    ]
