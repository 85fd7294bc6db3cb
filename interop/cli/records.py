"""The commands, for records. `check` and `diff` serve examples too."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from interop.api.checking import check_all
from interop.api.records import open_records
from interop.api.sources import Found, find
from interop.api.tables import read_found
from interop.cli.output import (
    note_omissions,
    print_facts,
    print_json,
    print_table,
    progress_bar,
    spinner,
)
from interop.errors import InteropError
from interop.examples.wishes import Wishes
from interop.records.audit import Finding
from interop.records.compare import compare
from interop.records.conform import without_nan_outcomes
from interop.records.digest import Digester
from interop.runtimes.verdict import Verdict
from interop.wording import counted


def info(path: str, format: str | None, as_json: bool, **options: Any) -> None:
    found, records = open_records(path, format, **options)
    digester, unknown = Digester(records.layout), 0
    with progress_bar("Reading") as progress:
        for batch in records.batches(progress=progress):
            digester.add(batch)
            unknown += without_nan_outcomes(batch)["outcome"].null_count
    digest, columns = digester.finish(), records.layout.columns
    facts = {
        "path": path,
        "kind": "records",
        "format": found.formats,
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
    print_facts(facts.items())
    rows = ([each.name, each.signature, digest.columns[each.name][:16]] for each in columns)
    print_table(["column", "type", "SHA-256"], rows)


def check(
    path: str, format: str | None, as_json: bool, kind: str = "records", **options: Any
) -> list[Finding]:
    found, noun = find(path, format, kind=kind), kind.removesuffix("s")
    with progress_bar("Checking") as progress:
        records, checksummed, findings = check_all(found, options, progress)
    omissions = note_omissions(found, records)
    if as_json:
        result = {"path": path, "ok": True, kind: len(records), "checksums": checksummed}
        print_json(result | omissions | {"warnings": list(map(asdict, findings))})
    else:
        proof = "every checksum matches" if checksummed else f"{noun} checksums are absent"
        print(f"{path}: {counted(len(records), noun)}, all well formed; {proof}.")
        for finding in findings:
            print(_warning(finding, noun))
    return findings


def _warning(finding: Finding, noun: str) -> str:
    batch = "" if finding.batch is None else f", batch {finding.batch}"
    where = f" ({finding.file}{batch})" if finding.file else ""
    value = f", with {finding.value:.6g}" if math.isfinite(finding.value) else ""
    return (
        f"warning: {finding.column} has {finding.problem} in {counted(finding.records, noun)}; "
        f"first in {noun} {finding.record}{where}{value}"
    )


def diff(
    sides: Sequence[tuple[str, str | None]],
    atol: float,
    rtol: float,
    as_json: bool,
    kind: str = "records",
    **options: Any,
) -> bool:
    # A damaged copy is worth comparing with its original, so checksums do not stop the run.
    encoding, wishes = options.pop("encoding", None), {"checksums": "skip_bad" in options} | options
    found = [find(*side, kind=kind) for side in sides]
    left, right = (_read(each, encoding, wishes) for each in found)
    with progress_bar("Comparing") as progress:
        result = compare(left, right, atol, rtol, progress)
    for each, records in zip(found, (left, right), strict=True):
        note_omissions(each, records)
    if as_json:
        print_json({"equal": result.equal} | asdict(result))
    elif result.equal:
        print(f"equal: {counted(len(left), left.layout.noun)}")
    else:
        print("different:", *result.structure, *result.values, sep="\n  ")
    return result.equal


def _read(found: Found, encoding: str | None, wishes: dict[str, Any]) -> Any:
    """Roles are asked for the side that lacks them. Examples of ours keep their own."""
    if found.kind == "examples":
        own = {name: value for name, value in wishes.items() if name not in Wishes._fields}
        with suppress(InteropError):
            if (examples := read_found(found, None, own, strict=False)).states_roles:
                return examples
    return read_found(found, encoding, wishes, strict=False)


def verify(
    path: str, format: str | None, runtimes: list[str] | None, **options: Any
) -> tuple[list[Verdict], dict[str, Any]]:
    """The verdicts, and what reading left out."""
    from interop.runtimes.verify import verify as verify_records

    found, records = open_records(path, format, **options)
    with spinner() as status:
        verdicts = list(verify_records(found, records, runtimes, status))
    return verdicts, note_omissions(found, records)
