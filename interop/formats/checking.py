"""Full validation: every record is decoded, and every stored checksum and digest compared."""

from interop.errors import InteropError
from interop.formats.api import read_found
from interop.formats.arrow.reader import ArrowFile
from interop.formats.exports.reader import Export
from interop.formats.sources import Found
from interop.records.dataset import Progress, Records
from interop.records.digest import digest_of


def check_all(found: Found, progress: Progress | None = None) -> tuple[Records, bool]:
    """The records, and whether all had checksums. The first fault raises an `InteropError`."""
    datasets, checksummed = [], True
    for source in found.sources:
        records = read_found(Found([source]), None, {})
        datasets.append(records)
        if export := Export.of(source):
            _check_digest(export, records, progress)
            continue
        for _ in records.batches(progress=progress):
            pass
        checksummed &= source.format == "arrow" and all(
            ArrowFile(path).has_checksums for path in source.paths
        )
    return Records.concat(datasets), checksummed


def _check_digest(export: Export, records: Records, progress: Progress | None) -> None:
    found = digest_of(records.layout, records.batches(progress=progress))
    for name, expected in export.manifest.digest.columns.items():
        if found.columns[name] != expected:
            raise InteropError(
                f"{export.folder}: {name} no longer has the digest in the manifest; export again"
            )
