"""Examples from CSV: a row each."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from interop.errors import InteropError, attributed_to, require_choice
from interop.examples.dataset import Examples
from interop.examples.foreign import layout_of_table
from interop.examples.spool import kept
from interop.examples.wishes import Wishes
from interop.formats.common.declaration import spelled
from interop.formats.csv.files import File
from interop.formats.csv.lines import Dialect
from interop.formats.csv.numbers import MISSING, NUMBER
from interop.formats.csv.table import Rows, Table
from interop.storage.places import Place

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
    header_rows: int,
    skip_rows: int,
    charset: str | None,
) -> list[Examples]:
    require_choice("dtype", dtype or "float32", ("float16", "float32", "float64"))
    dialect = Dialect(separator, decimal, header, header_rows, skip_rows, charset)
    table = Table(list(map(File, paths)), dialect)
    ignored = {table.position(name) for name in wishes.ignored}
    names = _names(table, ignored, wishes.inputs is not None)
    wanted = [at for at in range(len(names)) if at not in ignored]
    # The first block nearly always shows the types. Where it did not, all the rows are asked.
    guess = _kinds(islice(table.read(), 1), wanted)
    with suppress(InteropError):
        return [_examples(table, names, guess, dtype, is_guess=True)]
    return [_examples(table, names, _kinds(table.read(), wanted), dtype, is_guess=False)]


def _examples(
    table: Table, names: list[str], kinds: dict[int, str], dtype: str | None, is_guess: bool
) -> Examples:
    def batches() -> Iterator[pa.RecordBatch]:
        for rows in table.read([at for at, kind in kinds.items() if kind == "number"]):
            texts = [at for at, kind in kinds.items() if kind == "text" and is_guess]
            if {"number", "whole"} & set(_kinds([rows], texts).values()):
                raise InteropError("a column of text goes on in numbers")
            columns = [_column(rows, at, kind, dtype) for at, kind in kinds.items()]
            yield pa.record_batch(columns, [names[at] for at in kinds])

    first = next(rest := batches())
    with attributed_to(table.files[0].path):
        layout = replace(layout_of_table(first.schema, [first]), header=tuple(names))
    parts = kept(map(layout.conform, chain([first], rest)))
    for part in parts:
        part.source = str(table.files[0].path)
    return Examples(layout, parts)


def _names(table: Table, ignored: Collection[int], are_inputs_named: bool) -> list[str]:
    names = table.names or [""] * table.width
    for at, name in enumerate(table.names or ()):
        if not (name or at in ignored or are_inputs_named):
            raise InteropError(
                f"{table.files[0].path}: column {at + 1} has no name, like the row numbers that "
                f"pandas and R add; name it, or leave it out with {spelled('ignore_columns')}"
            )
    return [name or f"column_{at}" for at, name in enumerate(names, 1)]


def _kinds(blocks: Iterable[Rows], positions: list[int]) -> dict[int, str]:
    counts = {at: Counter[str]() for at in positions}
    for rows in blocks:
        for at, count in counts.items():
            cells = rows.columns[at]
            lower = pc.utf8_lower(cells)
            count.update(
                values=pc.is_in(lower, _NO_NUMBER).false_count,
                words=pc.is_in(lower, _NO_TEXT).false_count,
                truths=pc.is_in(lower, _TRUTHS).true_count,
                numbers=pc.match_substring_regex(cells, NUMBER).true_count,
                wholes=pc.match_substring_regex(cells, _WHOLE).true_count,
            )
    return {at: _kind(count) for at, count in counts.items()}


def _kind(count: Counter[str]) -> str:
    """One slip among numbers must be reported, and not make the column text."""
    if 2 * count["numbers"] >= max(count["values"], 1):
        return "whole" if count["wholes"] == count["values"] else "number"
    if not count["words"]:
        return "empty"
    return "truth" if count["truths"] == count["words"] else "text"


def _column(rows: Rows, at: int, kind: str, dtype: str | None) -> pa.Array:
    if kind == "number":
        return _rounded(rows, at, dtype)
    cells = rows.columns[at]
    if kind == "whole":
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.int64())
    lower = pc.utf8_lower(cells)
    cells = pc.if_else(pc.is_in(lower, _NO_NUMBER if kind == "whole" else _NO_TEXT), None, cells)
    truths = pc.index_in(lower, _TRUTHS)
    with suppress(pa.ArrowInvalid):
        if kind == "whole":
            return cells.cast(pa.int64())
        if kind == "truth" and truths.null_count == cells.null_count:
            return truths.cast(pa.bool_())
        if kind == "text" or (kind == "empty" and cells.null_count == len(cells)):
            return cells
    raise InteropError(f"column {at + 1} changes its type")


def _rounded(rows: Rows, at: int, dtype: str | None) -> pa.Array:
    values = rows.columns[at].to_numpy(zero_copy_only=False)
    with np.errstate(over="ignore"):
        rounded = values.astype(dtype or "float32")
    if (np.abs(rounded) >= np.float32(2**24)).any():
        is_lost = np.isinf(rounded) & np.isfinite(values)
        is_lost |= (values == np.trunc(values)) & (rounded != values) & (dtype is None)
        for row in np.flatnonzero(is_lost):
            remedy = f"give {spelled('dtype')} float64"
            rows.refuse(int(row), at, f"expected what {rounded.dtype} can hold", remedy)
    missing = np.isnan(rounded)
    return pa.array(rounded, mask=missing if missing.any() else None)
