"""Examples from CSV: a row each."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from interop.errors import InteropError, attributed_to, require_choice
from interop.examples.dataset import Examples
from interop.examples.foreign import layout_of_table
from interop.examples.wishes import Wishes
from interop.formats.common.declaration import spelled
from interop.formats.csv.files import File
from interop.formats.csv.sequences import dialect_of
from interop.formats.csv.sheet import MISSING
from interop.formats.csv.table import Table
from interop.records.dense import Array
from interop.storage.places import Place

_NUMBER = r"(?i)^[-+]?([\d.,]*\d[\d.,]*(e[-+]?\d+)?|inf|infinity)$"
_WHOLE = r"^-?\d{1,18}$"
_NO_TEXT = pa.array([word for word in MISSING if word != "none"])  # `None` may be a class.
_NO_NUMBER, _TRUTHS = pa.array(MISSING), pa.array(["false", "true"])


def read(
    paths: list[Place],
    *,
    wishes: Wishes,
    dtype: str | None,
    separator: str | None,
    decimal: str | None,
    header: bool | None,
    skip_rows: int,
) -> list[Examples]:
    require_choice("dtype", dtype or "float32", ("float16", "float32", "float64"))
    table = Table(list(map(File, paths)), dialect_of(separator, header, skip_rows))
    ignored = {table.position(name) for name in wishes.ignored}
    names = _names(table, ignored, wishes.inputs is not None)
    kept = [at for at in range(len(names)) if at not in ignored]
    numeric = [at for at in kept if _holds_numbers(table.columns[at])]
    values = dict(zip(numeric, table.numbers(numeric, decimal).T, strict=True)) if numeric else {}
    batch = pa.record_batch(
        [
            _numbers(table, at, values[at], dtype) if at in values else _words(table.columns[at])
            for at in kept
        ],
        [names[at] for at in kept],
    )
    with attributed_to(paths[0]):
        layout = replace(layout_of_table(batch.schema, [batch]), header=tuple(names))
    examples = Examples._holding(layout, [layout.conform(batch)])
    for part in examples.parts:
        part.source = str(paths[0])
    return [examples]


def _names(table: Table, ignored: Collection[int], are_inputs_named: bool) -> list[str]:
    names = table.names or [""] * len(table.columns)
    for at, name in enumerate(table.names or ()):
        if not (name or at in ignored or are_inputs_named):
            raise InteropError(
                f"{table.files[0].path}: column {at + 1} has no name, like the row numbers that "
                f"pandas and R add; name it, or leave it out with {spelled('ignore_columns')}"
            )
    return [name or f"column_{at}" for at, name in enumerate(names, 1)]


def _holds_numbers(cells: pa.Array) -> bool:
    """One slip among numbers must be reported, and not make the column text."""
    missing = pc.is_in(pc.utf8_lower(cells), _NO_NUMBER).true_count
    return 2 * pc.match_substring_regex(cells, _NUMBER).true_count >= max(len(cells) - missing, 1)


def _numbers(table: Table, at: int, values: Array, dtype: str | None) -> pa.Array:
    cells, missing = table.columns[at], np.isnan(values)
    if pc.match_substring_regex(cells, _WHOLE).true_count == len(cells) - missing.sum():
        return pc.if_else(missing, None, cells).cast(pa.int64())
    with np.errstate(over="ignore"):
        rounded = values.astype(dtype or "float32")
    is_lost = np.isinf(rounded) & np.isfinite(values)
    is_lost |= (values == np.trunc(values)) & (rounded != values) & (dtype is None)
    for row in np.flatnonzero(is_lost):
        remedy = f"give {spelled('dtype')} float64"
        table.refuse(int(row), at, f"expected what {rounded.dtype} can hold", remedy)
    return pa.array(rounded, mask=missing)


def _words(cells: pa.Array) -> pa.Array:
    lower = pc.utf8_lower(cells)
    missing = pc.is_in(lower, _NO_TEXT)
    truths = pc.index_in(lower, _TRUTHS.cast(lower.type))
    if truths.null_count == missing.true_count < len(cells):
        return truths.cast(pa.bool_())
    return pc.if_else(missing, None, cells).cast(pa.string())
