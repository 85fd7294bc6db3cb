"""`interop view`, and the drawing for `interop info --record`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from interop.cli.options import (
    Dataset,
    From,
    Json,
    Kind,
)
from interop.cli.output import print_facts, print_json, print_notes, progress_bar
from interop.errors import InteropError
from interop.storage.places import place_of
from interop.uris import without_keys

if TYPE_CHECKING:
    from interop.api.sources import Found
    from interop.records.dataset import Records
    from interop.view.page import Page
    from interop.view.window import Window

COUNT, MOST, CHARTS = 1_000, 10_000, 250_000


def _number(help: str) -> Any:
    return typer.Option(metavar="N", help=help, show_default=False)


def view(
    path: Dataset,
    output: Annotated[str, typer.Option("--output", "-o", metavar="PAGE.html", help="The page.")],
    start: Annotated[int | None, _number("The first record or other item to show.")] = None,
    count: Annotated[int | None, _number(f"How many: {COUNT:,}, and at most {MOST:,}.")] = None,
    charts: Annotated[int | None, _number(f"How many to chart: {CHARTS:,}; 0 is all.")] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NET",
            help="A net whose policy and value to show beside each record's.",
            show_default=False,
        ),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the page.")] = False,
    source_format: From = None,
    as_json: Json = False,
    kind: Kind = None,
    **options: Any,
) -> None:
    """Write one HTML page of boards, images, masks, tensors or a model's graph."""
    from interop.api.identify import identify_for
    from interop.storage.staging import require_free, staged
    from interop.view.text import visible

    # With --overwrite, a slip such as `-o games.arrow` would otherwise cost the data.
    if (destination := place_of(output)).suffix.lower() not in (".html", ".htm"):
        raise InteropError(f"{destination}: expected the name of the page to end in .html")
    require_free(destination, False, overwrite)
    kind = identify_for(options, path, source_format, kind).kind
    numbers = {"start": start, "count": count, "charts": charts}
    window = _window(path, kind, {name: n for name, n in numbers.items() if n is not None})
    if kind == "records":
        page = _page_of_records(path, source_format, window, model, options)
    elif model is not None:
        raise InteropError(f"--model is no option for viewing this kind of data ({kind})")
    else:
        page = _page(kind, path, source_format, window, options)
    with staged(destination, False, overwrite) as target:
        target.path.write_bytes(page.html(visible(_title(window.source))).encode())
    if as_json:
        print_json({"output": output, "kind": kind, "scope": page.scope, "notes": page.notes})
    else:
        print(f"Wrote {output}. {page.scope}")


def _title(source: str) -> str:
    """Without its folders, since a page is sent to other people."""
    path = Path(source)
    return path.resolve().name if path.name in ("", "..") else path.name


def _window(path: str, kind: str, numbers: dict[str, int]) -> "Window":
    from interop.view.window import Window

    for name, number in numbers.items():
        if kind == "model" or (kind, name) == ("tensors", "charts"):
            raise InteropError(f"--{name} is no option for viewing this kind of data ({kind})")
        if name == "count" and not 1 <= number <= MOST:
            raise InteropError(f"expected --count from 1 to {MOST:,}, found {number}")
        if number < 0:
            raise InteropError(f"expected --{name} to be 0 or more, found {number}")
    numbers = {"start": 0, "count": COUNT, "charts": CHARTS} | numbers
    return Window(without_keys(path), kind.removesuffix("s"), **numbers)


def _page(
    kind: str, path: str, format: str | None, window: "Window", options: dict[str, Any]
) -> "Page":
    from interop.cli.examine import commands_for

    if kind == "examples":
        from interop.api.tables import open_table
        from interop.view import examples

        return examples.page_of(open_table("examples", path, format, **options)[1], window)
    if kind == "model":
        from interop.api.models import read_model
        from interop.view import model

        return model.page_of(read_model(path, format=format, **options))
    from interop.view import sequences, tensors

    data = commands_for(kind).read([path], format, **options)
    return (tensors if kind == "tensors" else sequences).page_of(data, window)


def _page_of_records(
    path: str, format: str | None, window: "Window", net: str | None, options: dict[str, Any]
) -> "Page":
    from interop.api.models import read_model
    from interop.api.records import open_records
    from interop.view.records import page_of
    from interop.view.text import visible

    found, records = open_records(path, format, **options)
    model = None if net is None else read_model(net)
    with progress_bar("Reading") as progress:
        page = page_of(records, window, progress, model)
    if net is not None:
        page.facts["net"] = visible(_title(without_keys(net)))
    page.facts = {"format": found.formats} | page.facts
    if skipped := _omissions(found, records)["skipped"]:
        page.notes.append(f"Bad records skipped in the files that were read whole: {skipped:,}.")
    if options.get("skip_bad"):
        page.notes.append("Records are numbered without any bad ones.")
    return page


def show_record(
    path: str, format: str | None, kind: str, number: int, as_json: bool, **options: Any
) -> None:
    from interop.api.records import open_records
    from interop.view import terminal
    from interop.view.position import position_of
    from interop.view.records import record_at
    from interop.view.text import cell_text, visible

    if kind != "records":
        held = "a model" if kind == "model" else kind
        raise InteropError(f"--record is for records, but {path} holds {held}; try `interop view`")
    if number < 0:
        raise InteropError(f"expected --record to be 0 or more, found {number}")
    found, records = open_records(path, format, **options)
    game, record = record_at(records, number, path)
    position, omissions = position_of(game, record), _omissions(found, records)
    facts = {"path": path, "kind": kind, "format": found.formats}
    facts["encoding"] = records.encoding.name
    extras = list(record.items())[3:]
    if as_json:
        print_json(
            facts
            | {"record": number}
            | terminal.as_json(game, record, position)
            | {"extras": {column: _plain(value) for column, value in extras}}
            | omissions
        )
        return
    lines = [*facts.items(), ("record", f"{number:,}"), *position.facts.items()]
    print_facts((fact, visible(value)) for fact, value in lines)
    terminal.draw(game, record, position)
    if extras:
        print()
    for column, value in extras:
        print(f"{visible(column):17} {cell_text(value)}")
    if game.note:
        print(f"note: {game.note}", file=sys.stderr)


def _omissions(found: "Found", records: "Records") -> dict[str, Any]:
    """Of the parts that were read to their end; to ask the others would read them too."""
    read = [part for part in records.parts if part.skipped]
    skips = type(records)(records.layout, read)
    print_notes(found.notes_on(skips))
    return found.omitted(skips)


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.hex()
    return value.tolist() if hasattr(value, "tolist") else value
