"""`interop info`, `check` and `diff`."""

from dataclasses import asdict
from typing import Annotated

import typer

from interop.cli.options import AxisOrder, BoardSize, Dataset, From, Json, SkipBad, given
from interop.cli.output import counted, note_omissions, print_json, print_table, progress_bar
from interop.errors import InteropError


def info(
    path: Dataset,
    source_format: From = None,
    skip_bad: SkipBad = False,
    layout: AxisOrder = None,
    board_size: BoardSize = None,
    as_json: Json = False,
) -> None:
    """Show the format, shapes, counts and digest."""
    from interop.formats.api import read_found
    from interop.formats.sources import find
    from interop.records.digest import Digester

    found = find(path, source_format)
    records = read_found(
        found, None, given(skip_bad=skip_bad, layout=layout, board_size=board_size)
    )
    digester, unknown = Digester(records.layout), 0
    with progress_bar("Reading") as progress:
        for batch in records.batches(progress=progress):
            digester.add(batch)
            unknown += batch["outcome"].null_count
    digest, columns = digester.finish(), records.layout.columns
    facts = {
        "path": path,
        "kind": "records",
        "format": ", ".join(dict.fromkeys(source.format for source in found.sources)),
        "encoding": records.encoding.name,
        "records": digest.records,
        "unknown_outcomes": unknown,
        "digest": str(digest),
    }
    omissions = note_omissions(found, records)
    if as_json:
        described = [each.to_json() | {"sha256": digest.columns[each.name]} for each in columns]
        print_json(facts | omissions | {"columns": described})
        return
    for name, value in facts.items():
        print(f"{name.replace('_', ' '):18}{value:{',' if isinstance(value, int) else ''}}")
    print()
    rows = ([each.name, each.signature, digest.columns[each.name][:16]] for each in columns)
    print_table(["column", "type", "SHA-256"], rows)


def check(
    path: Dataset,
    source_format: From = None,
    layout: AxisOrder = None,
    board_size: BoardSize = None,
    as_json: Json = False,
) -> None:
    """Validate every record and checksum.

    The first fault is named by file and record, with exit status 2.
    """
    from interop.formats.checking import check_all
    from interop.formats.sources import find

    try:
        found = find(path, source_format)
        with progress_bar("Checking") as progress:
            records, checksummed = check_all(
                found, given(layout=layout, board_size=board_size), progress
            )
    except InteropError as error:
        if as_json:
            place = {
                "file": getattr(error, "source", None),
                "record": getattr(error, "record", None),
            }
            print_json({"path": path, "ok": False, "error": str(error)} | place)
        raise
    omissions = note_omissions(found, records)
    if as_json:
        result = {"path": path, "ok": True, "records": len(records), "checksums": checksummed}
        print_json(result | omissions)
    else:
        proof = "every checksum matches" if checksummed else "record checksums are absent"
        print(f"{path}: {counted(len(records), 'record')}, all well formed; {proof}.")


def diff(
    a: Annotated[str, typer.Argument(metavar="A")],
    b: Annotated[str, typer.Argument(metavar="B")],
    atol: Annotated[float, typer.Option(help="Absolute tolerance.")] = 0,
    rtol: Annotated[float, typer.Option(help="Tolerance relative to B's value.")] = 0,
    from_a: Annotated[str | None, typer.Option(metavar="FORMAT", help="A's format.")] = None,
    from_b: Annotated[str | None, typer.Option(metavar="FORMAT", help="B's format.")] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="Read both in this encoding.")
    ] = None,
    skip_bad: SkipBad = False,
    layout: AxisOrder = None,
    board_size: BoardSize = None,
    as_json: Json = False,
) -> None:
    """Compare two datasets, in any formats.

    The exit status is 0 if they are equal, 1 if they differ, and 2 after an error.
    """
    from interop.formats.api import read_found
    from interop.formats.sources import find
    from interop.records.compare import compare

    # A damaged copy is worth comparing with its original, so checksums do not stop the run.
    wishes = {"skip_bad": skip_bad, "checksums": skip_bad} | given(
        layout=layout, board_size=board_size
    )
    found = find(a, from_a), find(b, from_b)
    left, right = (read_found(each, encoding, wishes, strict=False) for each in found)
    with progress_bar("Comparing") as progress:
        result = compare(left, right, atol, rtol, progress)
    for each, records in zip(found, (left, right), strict=True):
        note_omissions(each, records)
    if as_json:
        print_json({"equal": result.equal} | asdict(result))
    elif result.equal:
        print(f"equal: {counted(len(left), 'record')}")
    else:
        print("different:", *result.structure, *result.values, sep="\n  ")
    raise typer.Exit(0 if result.equal else 1)
