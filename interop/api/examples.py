"""`read_examples` and `write_examples`."""

from typing import Any

from interop.api.tables import open_table, write_table
from interop.examples.dataset import Examples
from interop.examples.wishes import Named
from interop.records.table import ArrowStream, Progress
from interop.storage.listing import Paths
from interop.storage.places import StrPath


def read_examples(
    paths: Paths,
    format: str | None = None,
    inputs: Named | None = None,
    targets: Named | None = None,
    **options: Any,
) -> Examples:
    """Open a file, folder or glob, or a list of them. Values are read when asked for.

    `inputs` and `targets` name columns or arrays. `docs/options.md` lists the `options`.

        data = interop.read_examples("iris.csv", targets="species")
    """
    return open_table("examples", paths, format, inputs=inputs, targets=targets, **options)[1]


def write_examples(
    data: Examples | ArrowStream,
    path: StrPath,
    format: str | None = None,
    *,
    overwrite: bool = False,
    workers: int = 1,
    progress: Progress | None = None,
    **options: Any,
) -> None:
    """Write `data` to `path`, which appears whole or not at all.

    The format follows from the suffix; a path without one becomes a folder of Arrow shards.
    `docs/options.md` lists each format's `options`.

        interop.write_examples(data.shuffle(), "for-java", "dl4j", batch_size=64)
    """
    table = data if isinstance(data, Examples) else Examples.from_arrow(data)
    options |= {"overwrite": overwrite, "workers": workers, "progress": progress}
    write_table(table, path, format, **options)
