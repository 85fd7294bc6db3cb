"""A folder with a `DataSet` or a `MultiDataSet` for each batch."""

from collections.abc import Iterable
from functools import partial

import pyarrow as pa

from interop.examples.layout import ExampleLayout
from interop.formats.common.exports.reader import read_examples
from interop.formats.common.exports.writer import write_export
from interop.formats.dl4j.sequences import codec
from interop.storage.staging import Target

CODEC = codec()
read = partial(read_examples, CODEC)


def write(
    layout: ExampleLayout,
    batches: Iterable[pa.RecordBatch],
    target: Target,
    *,
    batch_size: int,
    dtype: str | None,
    multi: bool,
) -> None:
    write_export(codec(multi), layout, batches, target, batch_size=batch_size, dtype=dtype)
