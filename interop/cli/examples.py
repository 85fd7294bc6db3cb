"""The commands, for examples."""

from functools import partial
from typing import Any

from interop.api.tables import open_table
from interop.cli import records
from interop.cli.output import (
    note_omissions,
    print_facts,
    print_json,
    print_notes,
    print_table,
    progress_bar,
    spinner,
)
from interop.records.digest import digest_of
from interop.runtimes.verdict import Verdict

check = partial(records.check, kind="examples")
diff = partial(records.diff, kind="examples")


def info(path: str, format: str | None, as_json: bool, **options: Any) -> None:
    found, examples = open_table("examples", path, format, **options)
    layout, roles = examples.layout, examples.layout.roles
    with progress_bar("Reading") as progress:
        digest = digest_of(layout, examples.batches(progress=progress))
    facts: dict[str, Any] = {"path": path, "kind": "examples", "format": found.formats}
    facts |= {"examples": digest.records, "digest": str(digest)}
    print_notes(examples.notes)
    omissions = note_omissions(found, examples)
    if as_json:
        described = [
            each.to_json() | {"role": roles.of(each.name), "sha256": digest.columns[each.name]}
            for each in layout.columns
        ]
        print_json(facts | roles.to_json() | omissions | {"columns": described})
        return
    classes = {f"classes of {name}": _some(names) for name, names in roles.classes.items()}
    print_facts((facts | classes).items())
    rows = (
        [each.name, roles.of(each.name), each.signature, digest.columns[each.name][:16]]
        for each in layout.columns
    )
    print_table(["column", "role", "type", "SHA-256"], rows)


def _some(names: tuple[str, ...]) -> str:
    return ", ".join(names[:12]) + (f" and {len(names) - 12:,} more" if len(names) > 12 else "")


def verify(
    path: str, format: str | None, runtimes: list[str] | None, **options: Any
) -> tuple[list[Verdict], dict[str, Any]]:
    """The verdicts, and what reading left out."""
    from interop.runtimes.verify_tasks import verify_examples

    found, examples = open_table("examples", path, format, **options)
    with spinner() as status:
        verdicts = list(verify_examples(examples, runtimes, status))
    return verdicts, note_omissions(found, examples)
