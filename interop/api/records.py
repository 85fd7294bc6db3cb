"""`read_records` and `write_records`."""

from typing import Any

from interop.api.sources import Found
from interop.api.tables import open_table, write_table
from interop.records.dataset import Records
from interop.records.encoding import Encoding
from interop.records.table import ArrowStream, Progress
from interop.storage.listing import Paths
from interop.storage.places import StrPath


def read_records(
    paths: Paths,
    format: str | None = None,
    *,
    encoding: Encoding | str | None = None,
    **options: Any,
) -> Records:
    """Open a file, folder, glob or archive, or a list of them. Values are read when asked for.

    `encoding` is that of the result: games are replayed into it, raw records are stated to have
    it, and others are converted if that is exact. `docs/options.md` lists each format's `options`.

        records = interop.read_records("chunks/", skip_bad=True)
    """
    return open_records(paths, format, encoding=encoding, **options)[1]


def open_records(paths: Paths, format: str | None, **options: Any) -> tuple[Found, Records]:
    """As `read_records`, with the files that were found."""
    return open_table("records", paths, format, **options)


def write_records(
    records: Records | ArrowStream,
    path: StrPath,
    format: str | None = None,
    *,
    overwrite: bool = False,
    workers: int = 1,
    progress: Progress | None = None,
    **options: Any,
) -> None:
    """Write `records` to `path`, which appears whole or not at all.

    The format follows from the suffix; a path without one becomes a folder of Arrow shards.
    `docs/options.md` lists each format's `options`.

        interop.write_records(records, "for-java", "dl4j", batch_size=128)
    """
    if not isinstance(records, Records):
        records = Records.from_arrow(records)
    options |= {"overwrite": overwrite, "workers": workers, "progress": progress}
    write_table(records, path, format, **options)
