"""Full validation: every record is decoded, and every stored checksum and digest compared."""

from collections.abc import Mapping
from typing import Any

from interop.errors import InteropError
from interop.formats.api import read_found
from interop.formats.arrow.reader import ArrowFile
from interop.formats.exports.reader import Export
from interop.formats.parquet import ParquetFile
from interop.formats.sources import Found
from interop.records.dataset import Progress, Records
from interop.records.digest import digest_of


def check_all(
    found: Found, options: Mapping[str, Any], progress: Progress | None
) -> tuple[Records, bool]:
    """The records, and whether all had checksums. The first fault raises an `InteropError`."""
    datasets, checksummed = [], True
    for source in found.sources:
        records = read_found(Found([source]), None, options, strict=False)
        datasets.append(records)
        if export := Export.of(source):
            _check_digest(export, records, progress)
            continue
        for _ in records.batches(progress=progress):
            pass
        table = {"arrow": ArrowFile, "parquet": ParquetFile}.get(source.format)
        stored = table is not None and all(table(path).has_checksums for path in source.paths)
        checksummed &= stored or source.format == "minigo"
    return Records.concat(datasets), checksummed


def _check_digest(export: Export, records: Records, progress: Progress | None) -> None:
    found = digest_of(records.layout, records.batches(progress=progress))
    for name, expected in export.manifest.digest.columns.items():
        if found.columns[name] != expected:
            raise InteropError(
                f"{export.folder}: {name} no longer has the digest in the manifest; export again"
            )
