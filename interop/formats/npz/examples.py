"""An array for each column. Our own archives state the roles in their comment."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial

import pyarrow as pa

from interop.errors import InteropError
from interop.examples.dataset import Examples
from interop.examples.foreign import layout_of_arrays
from interop.examples.layout import ExampleLayout
from interop.examples.wishes import Wishes
from interop.formats.common.arrays import chosen
from interop.formats.common.masks import mask_name, masked
from interop.formats.common.numpy.members import in_batches, open_npz, row_count
from interop.formats.npz.records import declared_layout
from interop.formats.npz.records import write as write
from interop.records.conform import copy_arrays
from interop.records.dense import Array
from interop.records.parts import Part
from interop.storage.places import Place


def read(paths: list[Place], *, wishes: Wishes, subset: str | None) -> list[Examples]:
    return [_open(path, wishes, subset) for path in paths]


def _open(path: Place, wishes: Wishes, subset: str | None) -> Examples:
    with open_npz(path, ()) as archive:
        declared, names = declared_layout(archive.comment), archive.names
        columns = {name: name for name in names}
        if not isinstance(declared, ExampleLayout):
            columns = chosen({name: _rows(path, name) for name in names}, wishes, subset)
    with open_npz(path, columns.values()) as archive:
        rows = row_count(archive.members)
        if isinstance(declared, ExampleLayout):
            layout = declared
        else:
            layout = layout_of_arrays(_columns(columns, next(in_batches(archive.members))))

    def batches() -> Iterator[pa.RecordBatch]:
        with open_npz(path, columns.values()) as archive:
            for arrays in map(partial(_columns, columns), in_batches(archive.members)):
                for name in layout.extra_names:
                    if mask_name(name) in arrays.keys() - layout.named.keys() and name in arrays:
                        arrays[name] = masked(name, arrays[name], arrays.pop(mask_name(name)))
                yield layout.batch(arrays)

    return Examples(layout, [Part(path, batches, lambda: rows)])


def _rows(path: Place, name: str) -> int | None:
    """An array that is no column is refused later, if it is taken."""
    with suppress(InteropError), open_npz(path, [name]) as archive:
        return archive.members[name].shape[0]
    return None


def _columns(columns: Mapping[str, str], stored: Mapping[str, Array]) -> dict[str, Array]:
    arrays = {column: stored[name] for column, name in columns.items()}
    return arrays | copy_arrays({k: v for k, v in arrays.items() if v.dtype.kind in "SU"})
