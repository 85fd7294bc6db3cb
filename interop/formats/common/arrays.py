"""Named arrays as the columns of examples."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from interop.errors import InteropError, attributed_to, require_choice
from interop.examples.dataset import Examples
from interop.examples.foreign import layout_of_arrays, subset_of, without_subset
from interop.examples.items import owned
from interop.examples.wishes import Wishes
from interop.formats.common.binary import checked
from interop.formats.common.declaration import spelled
from interop.records.parts import Part
from interop.storage.places import identity_of
from interop.tensors.dtypes import Array, DType


def chosen(rows: Mapping[str, int | None], wishes: Wishes, subset: str | None) -> dict[str, str]:
    """For each column, its array's name. `rows` has their lengths, or None for what is no column.

    A file may hold several subsets, such as `x_train` and `x_test`, of which one is taken.
    """
    names = [name for name in rows if name not in wishes.ignored]
    subsets = tuple(dict.fromkeys(filter(None, map(subset_of, names))))
    named = [name for name in wishes.named if name in rows]
    implied = {each for name in named if (each := subset_of(name))}
    if subset:
        require_choice("subset", subset, subsets or ("none, in this file",))
    if len(wanted := implied | ({subset} if subset else set())) > 1:
        raise InteropError(f"expected arrays of one subset, found {' and '.join(sorted(wanted))}")
    if len(subsets) > 1 and not wanted:
        raise InteropError(
            f"it holds the subsets {' and '.join(subsets)} ({', '.join(names):.200}); "
            f"choose one with {spelled('subset')}"
        )
    names = [name for name in names if not wanted or subset_of(name) in (None, *wanted)]
    spell = str if implied or not subset else without_subset
    columns = {spell(name): name for name in names}
    if len(columns) < len(names):
        raise InteropError(f"without their subset, two of {', '.join(names)} have one name")
    if count := next((rows[columns[name]] for name in wishes.named if name in columns), None):
        # Arrays of another length, such as the names of the classes, are about no example.
        return {c: name for c, name in columns.items() if rows[name] == count or c in wishes.named}
    return columns


class Stored(NamedTuple):
    """An array that lies in a file as it would in memory."""

    path: Path
    offset: int
    dtype: DType
    shape: tuple[int, ...]
    fortran: bool = False

    def rows(self, start: int, stop: int) -> Array:
        """A copy, so that the map is closed again and memory stays flat."""
        if not all(self.shape):
            return np.empty(self.shape, self.dtype)[start:stop]
        order = "F" if self.fortran else "C"
        mapped = np.memmap(self.path, np.uint8, "r", self.offset)
        return checked(np.ndarray(self.shape, self.dtype, mapped, order=order)[start:stop].copy())  # type: ignore[arg-type]


def examples_of(
    source: object, arrays: Mapping[str, Stored], wishes: Wishes, subset: str | None
) -> Examples:
    """With a part for each batch, so that any row can be reached at once."""
    with attributed_to(source):
        rows = {name: each.shape[0] if each.shape else None for name, each in arrays.items()}
        columns = {column: arrays[name] for column, name in chosen(rows, wishes, subset).items()}
        if len(counts := {each.shape[:1] for each in columns.values()}) != 1 or () in counts:
            found = ", ".join(f"{name} {list(each.shape)}" for name, each in columns.items())
            raise InteropError(
                f"expected as many rows in every array, found {found or 'none':.400}; name the "
                f"right ones with {spelled('inputs')} and {spelled('targets')}"
            )
        identities = {each.path: identity_of(each.path) for each in columns.values()}
        layout = layout_of_arrays(_slices(columns, 0, 1))

    def read(start: int, stop: int) -> Iterator[pa.RecordBatch]:
        with attributed_to(source):
            if any(identity_of(path) != before for path, before in identities.items()):
                raise InteropError("it has changed since it was opened; open it again")
            yield layout.batch(_slices(columns, start, stop))

    def part(start: int, stop: int) -> Part:
        count: Callable[[], int] = partial(int, stop - start)
        return Part(source, partial(read, start, stop), count)

    [count], step = counts.pop(), layout.batch_rows
    return Examples(layout, [part(at, min(at + step, count)) for at in range(0, count, step)])


def _slices(columns: Mapping[str, Stored], start: int, stop: int) -> dict[str, Array]:
    return {name: owned(name, each.rows(start, stop)) for name, each in columns.items()}
