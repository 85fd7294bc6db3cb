"""Examples (`schemas/examples.md`), and any other table in an Arrow file or stream."""

from collections.abc import Mapping
from functools import partial

from interop.examples.dataset import Examples
from interop.examples.foreign import layout_of_table
from interop.examples.wishes import Wishes
from interop.formats.common.ipc.file import ArrowFile, ArrowStreamFile, is_stream
from interop.formats.common.ipc.sinks import write_arrow
from interop.formats.common.partitions import Partition
from interop.storage.places import Place


def read(
    paths: list[Place],
    *,
    wishes: Wishes,
    partitions: Mapping[Place, Partition],
    skip_bad: bool,
    checksums: bool,
) -> list[Examples]:
    layout_of = partial(layout_of_table, ignored=wishes.ignored)
    files = (
        (ArrowStreamFile if is_stream(path) else ArrowFile)(path, partitions.get(path), layout_of)
        for path in paths
    )
    return [Examples(file.layout, file.parts(skip_bad, checksums)) for file in files]


write = write_arrow
