"""The commands, for records."""

import math
import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from interop.api import records as api
from interop.api.checking import check_all
from interop.api.destinations import part_name, require_apart, stale_parts
from interop.api.selection import Selection
from interop.api.sources import find
from interop.cli import shards
from interop.cli.options import default_workers, divided, given
from interop.cli.output import (
    counted,
    note_omissions,
    print_facts,
    print_json,
    print_table,
    progress_bar,
    spinner,
)
from interop.errors import InteropError
from interop.formats import module_of
from interop.formats.common.options import options_of
from interop.records.audit import Finding
from interop.records.compare import compare
from interop.records.conform import without_nan_outcomes
from interop.records.dataset import Records
from interop.records.digest import Digester
from interop.runtimes.verdict import Verdict
from interop.shards.conversion import growing, prepare
from interop.storage.places import Place, place_of
from interop.storage.staging import names_folder

_RUNNING = ("address", "executor", "overwrite", "workers")


def convert(
    sources: list[str],
    output: str,
    format: str | None,
    to: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    started = time.perf_counter()
    layout, encoding = options.pop("layout", None), options.pop("encoding", None)
    to, selection = api.output_format(output, to), _selection(options)
    is_sharded = to == "arrow" and names_folder(output)
    outputs = _outputs(output, selection)
    places, overwrite = list(map(place_of, outputs)), options.get("overwrite", False)
    for path, place in zip(outputs, places, strict=True):
        if is_sharded:
            prepare(place, overwrite)
        else:
            _require_writable(path, to, options)
    found = find(sources, format, growing(places, overwrite) if is_sharded else ())
    obsolete = _obsolete(output, to, selection, found.places, overwrite)
    reading, writing = divided(options, None, "dtype", *_RUNNING)

    # --layout is the source's if it has one, and the destination's too if that has one.
    readers = [module_of(source.format).read for source in found.sources]
    reads_layout = any("layout" in options_of(read) for read in readers)
    writes_layout = "layout" in options_of(api.writer_of(to)) or not reads_layout
    reading |= given(layout=reads_layout and layout)
    writing |= given(layout=writes_layout and layout)

    if is_sharded:
        result = shards.convert(
            found, outputs, obsolete, encoding, reading, selection, as_json, **writing
        )
    else:
        source = api.read_found(found, encoding, reading)
        result = _save(selection.shares(source), outputs, to, as_json, obsolete=obsolete, **writing)
        result |= note_omissions(found, source)
    if as_json:
        print_json(result | {"seconds": round(time.perf_counter() - started, 2)})


def convert_to_sequences(
    sources: list[str],
    output: str,
    format: str | None,
    to: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    from interop.cli import sequences
    from interop.sequences.dataset import Sequences

    reading, writing = sequences.writing_options(output, to, options)
    found = find(sources, format)
    require_apart(found.places, [place_of(output)])
    records = api.read_found(found, reading.pop("encoding", None), reading)
    sequences.save(Sequences.from_records(records), output, to, as_json, **writing)
    note_omissions(found, records)


def convert_from_sequences(
    sources: list[str],
    output: str,
    format: str | None,
    to: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    from interop.api.sequences import read_sequences

    to, selection = api.output_format(output, to), _selection(options)
    outputs = _outputs(output, selection)
    for path in outputs:
        _require_writable(path, to, options)
    sequences = read_sequences(sources, format)
    options["obsolete"] = _obsolete(output, to, selection, sequences.places, options["overwrite"])
    records = sequences.to_records()
    records = records.with_encoding(options.pop("encoding", records.encoding))
    result = _save(selection.shares(records), outputs, to, as_json, **options)
    if as_json:
        print_json(result)


def _selection(options: dict[str, Any]) -> Selection:
    """Takes its flags out of `options`."""
    stated = {name: options.pop(name) for name in Selection._fields if name in options}
    if "group" in stated and "split" not in stated:
        raise InteropError("--group says what stays together in a split; add --split")
    return Selection(**stated)._replace(split=_shares(stated.get("split")))


def _outputs(output: str, selection: Selection) -> list[str]:
    return [part_name(output, index) for index in range(len(selection.split))] or [output]


def _obsolete(
    output: str, to: str, selection: Selection, sources: Sequence[Place], overwrite: bool
) -> list[Place]:
    """The parts of an earlier split that must go. A collision with the sources is refused."""
    obsolete = stale_parts(output, len(selection.split), sources)
    for index in range(len(obsolete)):
        api.require_writable(part_name(output, len(selection.split) + index), to, overwrite)
    require_apart(sources, [*map(place_of, _outputs(output, selection)), *obsolete])
    return obsolete


def _require_writable(path: str, to: str, options: dict[str, Any]) -> None:
    """Refuse now what writing would refuse later."""
    if options.pop("executor", "local") != "local" or "address" in options:
        raise InteropError(
            "--executor and --address are for converting records into a folder of Arrow shards; "
            "give a destination without a suffix"
        )
    api.require_writable(path, to, options.get("overwrite", False))


def _save(
    shares: list[Records], outputs: list[str], to: str, as_json: bool, **options: Any
) -> dict[str, Any]:
    options.setdefault("workers", default_workers())
    written: list[dict[str, Any]] = []
    with progress_bar("Converting") as progress:
        counts = api.write_shares(shares, outputs, to, progress=progress, **options)
    for path, count in zip(outputs, counts, strict=True):
        written.append({"output": path, "records": count})
        if not as_json:
            print(f"Wrote {counted(count, 'record')} to {path} ({to}).")
    return {"format": to, "records": sum(each["records"] for each in written), "outputs": written}


def _shares(split: str | None) -> list[float]:
    try:
        return [] if split is None else [float(share) for share in split.split(",")]
    except ValueError:
        raise InteropError(
            f"expected --split to be shares such as 0.9,0.1, found {split!r}"
        ) from None


def info(path: str, format: str | None, as_json: bool, **options: Any) -> None:
    found = find(path, format)
    records = api.read_found(found, None, options)
    digester, unknown = Digester(records.layout), 0
    with progress_bar("Reading") as progress:
        for batch in records.batches(progress=progress):
            digester.add(batch)
            unknown += without_nan_outcomes(batch)["outcome"].null_count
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
    print_facts(facts.items())
    rows = ([each.name, each.signature, digest.columns[each.name][:16]] for each in columns)
    print_table(["column", "type", "SHA-256"], rows)


def check(path: str, format: str | None, as_json: bool, **options: Any) -> list[Finding]:
    found = find(path, format)
    with progress_bar("Checking") as progress:
        records, checksummed, findings = check_all(found, options, progress)
    omissions = note_omissions(found, records)
    if as_json:
        result = {"path": path, "ok": True, "records": len(records), "checksums": checksummed}
        print_json(result | omissions | {"warnings": list(map(asdict, findings))})
    else:
        proof = "every checksum matches" if checksummed else "record checksums are absent"
        print(f"{path}: {counted(len(records), 'record')}, all well formed; {proof}.")
        for finding in findings:
            print(_warning(finding))
    return findings


def _warning(finding: Finding) -> str:
    batch = "" if finding.batch is None else f", batch {finding.batch}"
    where = f" ({finding.file}{batch})" if finding.file else ""
    value = f", with {finding.value:.6g}" if math.isfinite(finding.value) else ""
    return (
        f"warning: {finding.column} has {finding.problem} in {counted(finding.records, 'record')}; "
        f"first in record {finding.record}{where}{value}"
    )


def diff(
    sides: Sequence[tuple[str, str | None]], atol: float, rtol: float, as_json: bool, **options: Any
) -> bool:
    # A damaged copy is worth comparing with its original, so checksums do not stop the run.
    encoding, wishes = options.pop("encoding", None), {"checksums": "skip_bad" in options} | options
    found = [find(*side) for side in sides]
    left, right = (api.read_found(each, encoding, wishes, strict=False) for each in found)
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
    return result.equal


def verify(
    path: str, format: str | None, runtimes: list[str] | None, **options: Any
) -> tuple[list[Verdict], dict[str, Any]]:
    """The verdicts, and what reading left out."""
    from interop.runtimes.verify import verify as verify_records

    found = find(path, format)
    records = api.read_found(found, None, options)
    with spinner() as status:
        verdicts = list(verify_records(found, records, runtimes, status))
    return verdicts, note_omissions(found, records)
