"""`interop info`, `check` and `diff`."""

from dataclasses import asdict
from importlib import import_module
from types import ModuleType
from typing import Annotated, Any

import typer

from interop.api.options import READING
from interop.cli.options import (
    Data,
    Dataset,
    From,
    Json,
    Kind,
    Seed,
)
from interop.cli.output import print_json, print_notes
from interop.cli.view import show_record
from interop.errors import InteropError
from interop.formats.common.declaration import Form, spelled
from interop.wording import counted


def commands_for(kind: str) -> ModuleType:
    return import_module(f"interop.cli.{'models' if kind == 'model' else kind}")


def form_of(path: str, format: str | None, kind: str | None, options: dict[str, Any]) -> Form:
    """These commands write nothing and show what they read, so a doubt is only noted."""
    from interop.api.identify import doubt_about, identify_for

    form = identify_for(options, path, format, kind)
    if not kind and doubt_about(form, [path], options):
        print_notes([f"{path} is read as one sequence; if each row is an example, give --targets"])
    return form


def info(
    path: Dataset,
    source_format: From = None,
    as_json: Json = False,
    kind: Kind = None,
    record: Annotated[
        int | None, typer.Option(metavar="N", help="Draw this record instead, counting from 0.")
    ] = None,
    **options: Any,
) -> None:
    """Show the format, shapes, counts and digest, or draw one record."""
    kind = form_of(path, source_format, kind, options).kind
    if record is None:
        commands_for(kind).info(path, source_format, as_json, **options)
    else:
        show_record(path, source_format, kind, record, as_json, **options)


def check(
    path: Dataset,
    source_format: From = None,
    as_json: Json = False,
    kind: Kind = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with status 1 after a warning.")
    ] = False,
    **options: Any,
) -> None:
    """Validate every record and checksum, and warn of NaN, odd policies and odd outcomes.

    The first fault is named by file, batch and record, with exit status 2.
    """
    try:
        kind = form_of(path, source_format, kind, options).kind
        warnings = commands_for(kind).check(path, source_format, as_json, **options)
    except InteropError as error:
        if as_json and kind != "model":
            place = {
                "file": getattr(error, "source", None),
                "record": getattr(error, "record", None),
                "batch": getattr(error, "batch", None),
            }
            print_json({"path": path, "ok": False, "error": str(error)} | place)
        raise
    raise typer.Exit(1 if strict and warnings else 0)


def diff(
    a: Annotated[str, typer.Argument(metavar="A")],
    b: Annotated[str, typer.Argument(metavar="B")],
    atol: Annotated[float | None, typer.Option(help="Absolute tolerance.")] = None,
    rtol: Annotated[float | None, typer.Option(help="Tolerance relative to B's value.")] = None,
    from_a: Annotated[str | None, typer.Option(metavar="FORMAT", help="A's format.")] = None,
    from_b: Annotated[str | None, typer.Option(metavar="FORMAT", help="B's format.")] = None,
    as_json: Json = False,
    kind: Kind = None,
    seed: Seed = None,
    data: Data = None,
    **options: Any,
) -> None:
    """Compare records, examples, tensors, sequences or models, in any formats.

    The exit status is 0 if they are equal, 1 if they differ, and 2 after an error.
    """
    options |= {} if seed is None else {"seed": seed}
    options |= {} if data is None else {"data": data}
    sides = [(a, from_a), (b, from_b)]
    found = [form_of(*side, kind, options) for side in sides]
    if {form.kind for form in found} == {"examples", "tensors"}:
        found = [form_of(*side, "examples", options) for side in sides]
    kinds = [form.kind for form in found]
    if set(kinds) == {"model"}:
        equal = commands_for("model").diff(a, b, from_a, from_b, atol, rtol, as_json, **options)
    elif set(kinds) in ({"records"}, {"examples"}):
        equal = commands_for(kinds[0]).diff(sides, atol or 0, rtol or 0, as_json, **options)
    elif set(kinds) <= {"tensors", "sequences"}:
        equal = _diff_tensors(sides, found, atol or 0, rtol or 0, as_json, options)
    else:
        raise InteropError(
            f"{a} holds {kinds[0]} and {b} {kinds[1]}; to read both alike, use --kind"
        )
    raise typer.Exit(0 if equal else 1)


def _diff_tensors(
    sides: list[tuple[str, str | None]],
    forms: list[Form],
    atol: float,
    rtol: float,
    as_json: bool,
    options: dict[str, Any],
) -> bool:
    """Sequences count as their padded tensors. Each side takes the options that it has."""
    from interop.sequences import compare as sequences
    from interop.tensors import compare as tensors

    read, unused = [], set(options)
    for (path, format), form in zip(sides, forms, strict=True):
        known = form.read.names | {option.name for option in READING[form.kind]}
        wishes = {
            name: value for name, value in (options | {"checksums": False}).items() if name in known
        }
        data = commands_for(form.kind).read([path], format, **wishes)
        read.append(data if form.kind == "tensors" else data.unpadded())
        unused -= known
    for name in unused:
        raise InteropError(f"{spelled(name)} is no option for reading either of these")
    left, right = read
    has_sequences = any(form.kind == "sequences" for form in forms)
    found = (sequences if has_sequences else tensors).compare(left, right, atol, rtol)
    if as_json:
        print_json({"equal": not found, "tensors": list(map(asdict, found))})
    elif found:
        print("different:", *found, sep="\n  ")
    else:
        shared = len(left.keys() & right.keys()) or min(len(left), len(right))
        print(f"equal: {counted(shared, 'tensor')}")
    return not found
