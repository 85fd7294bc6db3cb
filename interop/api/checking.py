"""Full validation: every record is decoded, and every stored checksum and digest compared."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

import pyarrow as pa

from interop.api.sources import Found, Source
from interop.api.tables import read_found
from interop.errors import InteropError
from interop.formats.common.exports.reader import Export
from interop.records.audit import Audit, Finding
from interop.records.digest import digest_of
from interop.records.table import FixedTable, Progress


class Checked(NamedTuple):
    records: FixedTable[Any]
    has_checksums: bool
    """Whether every source had."""
    findings: list[Finding]


def check_all(found: Found, options: Mapping[str, Any], progress: Progress | None) -> Checked:
    """The first fault raises an `InteropError`."""
    datasets, checksummed, audit = [], True, Audit()
    for source in found.sources:
        records = read_found(Found([source]), None, options, strict=False)
        datasets.append(records)
        batches = _audited(source, records, audit, progress)
        if export := source.export:
            _check_digest(export, batches)
        else:
            all(batches)
            checksummed &= all(part.has_checksums for part in records.parts)
    # This comes last, since the records' own checksums can say where in a shard the change is.
    for folder, manifest in found.sharded.items():
        manifest.require_intact(folder)
    return Checked(type(records).concat(datasets), checksummed, audit.findings)


def _audited(
    source: Source, records: FixedTable[Any], audit: Audit, progress: Progress | None
) -> Iterator[pa.RecordBatch]:
    layout, parts = records.layout, list(enumerate(records.parts))
    knows_files = len(parts) > 1 or len(source.paths) == 1  # Games of many files are one part.
    for file, within in groupby(parts, lambda pair: pair[1].source):
        for number, (index, part) in enumerate(within):
            for batch in type(records)(layout, [part]).batches():
                audit.add(
                    layout,
                    batch,
                    file if knows_files else None,
                    number if part.is_stored_batch or source.form.is_export else None,
                )
                yield batch
                if progress:
                    progress(len(batch), index / len(parts))


def _check_digest(export: Export, batches: Iterator[pa.RecordBatch]) -> None:
    if export.derivation:
        batches = map(export.derivation.derive, batches)
    found = digest_of(export.manifest.layout, batches)
    for name, expected in export.manifest.digest.columns.items():
        if found.columns[name] != expected:
            raise InteropError(
                f"{export.folder}: {name} no longer has the digest in the manifest; export again"
            )
