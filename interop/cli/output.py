"""Results go to standard output; progress and notes go to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from interop.api.sources import Found
    from interop.records.table import Table


def print_json(result: Any) -> None:
    """JSON has no infinity, so one is spelled as a string."""
    print(json.dumps(json.loads(json.dumps(result), parse_constant=str), indent=2))


def print_facts(facts: Iterable[tuple[str, Any]]) -> None:
    from interop.view.text import escaped

    for name, value in facts:
        print(
            escaped(f"{name.replace('_', ' '):18}{value:{',' if isinstance(value, int) else ''}}")
        )
    print()


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A cell that starts with a known verdict is coloured on a terminal."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from interop.view.text import escaped

    colours = {"equal": "green", "different": "red", "failed": "red", "skipped": "yellow"}
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings:
        is_count = heading in ("records", "sequences", "examples", "tensors")
        table.add_column(heading, overflow="fold", justify="right" if is_count else "left")
    for row in rows:
        table.add_row(
            *(Text(escaped(cell), colours.get(cell.partition(":")[0], "")) for cell in row)
        )
    if sys.stdout.isatty():
        Console().print(table)
    else:  # A row stays on one line, for grep.
        for line in Console(width=10_000).render_lines(table, pad=False):
            print("".join(segment.text for segment in line).rstrip())


def note_omissions(found: "Found", records: "Table[Any]") -> dict[str, Any]:
    """Say what was left out of `records`, which have been read, and return it for JSON."""
    records.require_some_kept()
    print_notes(found.notes_on(records))
    return found.omitted(records)


def print_notes(notes: list[str]) -> list[str]:
    for note in notes:
        print(f"note: {note}", file=sys.stderr)
    return notes


@contextmanager
def progress_bar(doing: str) -> Iterator[Callable[[int, float], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = (doing, BarColumn(), "{task.fields[records]:,} records", TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task, records = bar.add_task(doing, total=None, records=0), 0

        def advance(added: int, finished: float) -> None:
            nonlocal records
            records += added
            bar.update(task, total=1 if finished else None, completed=finished, records=records)

        yield advance


@contextmanager
def spinner() -> Iterator[Callable[[str], None]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console

    with Console(stderr=True).status("") as status:
        yield status.update
