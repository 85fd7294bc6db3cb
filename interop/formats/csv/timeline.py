"""Which sequence each row belongs to, and at which step."""

import unicodedata
from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from interop.errors import InteropError, require_choice
from interop.formats.common.declaration import spelled
from interop.formats.csv.table import Rows
from interop.tensors.dtypes import Array

_TOTALS = ("total", "totals", "grand total", "sum", "average")
_MAX_WINDOW = 1 << 20
_MAX_ID_BYTES = 4096  # Normalising takes quadratic time over a run of accents.


class Timeline(NamedTuple):
    """Row `rows[i]` of the table is cell `cells[i]` of all the sequences' steps, end to end."""

    ids: list[str]
    lengths: Array
    rows: Array
    cells: Array
    finals: Array
    """The cells at which a label of the last step counts."""


def owners_by_id(table: Rows, column: int, case: str | None) -> tuple[list[str], Array]:
    """The sequences' names in the order in which they first occur, and the number of each row's."""
    if case:
        require_choice("id_case", case, ("keep", "ignore"))
    for row in np.flatnonzero(np.asarray(pc.binary_length(table.columns[column])) > _MAX_ID_BYTES):
        table.refuse(
            int(row), column, f"expected an id within the limit of {_MAX_ID_BYTES:,} bytes"
        )
    encoded = table.columns[column].dictionary_encode()
    spellings = [unicodedata.normalize("NFC", name) for name in encoded.dictionary.to_pylist()]
    rows, names = np.asarray(encoded.indices), []
    firsts: dict[str, str] = {}
    for number, name in enumerate(spellings):
        first = firsts.setdefault(key := folded(name), name)
        if not name or (first != name and not case):
            expected = f"expected {first!r} as before" if name else "expected an id"
            remedy = f"use {spelled('id_case')} keep or ignore" if name else ""
            table.refuse(int((rows == number).argmax()), column, expected, remedy)
        if key in _TOTALS and rows[-1] == number and (rows == number).sum() == 1:
            table.refuse(-1, column, "expected a step and no row of totals", "delete the row")
        names.append(first if case == "ignore" else name)
    return _numbered(names, rows)


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def owners_by_file(table: Rows, by_prefix: bool) -> tuple[list[str], Array]:
    stems = [file.stem for file in table.files]
    if not by_prefix:
        return stems, table.file_of_row
    return _numbered([stem.partition("_")[0] for stem in stems], table.file_of_row)


def _numbered(names: list[str], rows: Array) -> tuple[list[str], Array]:
    """Those of `names` that are equal become one."""
    encoded = pa.array(names).dictionary_encode()
    return encoded.dictionary.to_pylist(), np.asarray(encoded.indices)[rows]


def in_order(table: Rows, names: list[str], owner: Array, times: Array | None) -> Timeline:
    """Each sequence is its rows, by time if there is one."""
    rows = (
        np.argsort(owner, kind="stable") if times is None else _sorted(table, names, owner, times)
    )
    lengths = np.bincount(owner, minlength=len(names))
    present = np.flatnonzero(lengths)
    lengths = lengths[present]
    return Timeline(
        [names[at] for at in present], lengths, rows, np.arange(len(rows)), lengths.cumsum() - 1
    )


def in_window(table: Rows, names: list[str], owner: Array, times: Array, axis: Array) -> Timeline:
    """Each sequence has every step of `axis`. Rows outside it, and then empty sequences, go."""
    rows = _sorted(table, names, owner, times)
    rows = rows[(times[rows] >= axis[0]) & (times[rows] <= axis[-1])]
    steps = np.searchsorted(axis, times[rows])
    for row in rows[axis[steps] != times[rows]]:
        table.refuse(row, None, f"{times[row]} is no date", f"use {spelled('step')} integer")
    if not rows.size:
        return Timeline([], rows, rows, rows, rows)
    present, firsts, number = np.unique(owner[rows], return_index=True, return_inverse=True)
    cells, lasts = number * len(axis) + steps, np.append(firsts[1:], len(rows)) - 1
    # Where a file is a step, one that lacks the last step has no label. A lone file has its latest.
    files = table.file_of_row[rows]
    is_lone = np.minimum.reduceat(files, firsts) == np.maximum.reduceat(files, firsts)
    finals = cells[lasts][is_lone | (steps[lasts] == len(axis) - 1)]
    lengths = np.full(len(present), len(axis))
    return Timeline([names[at] for at in present], lengths, rows, cells, finals)


def _sorted(table: Rows, names: list[str], owner: Array, times: Array) -> Array:
    is_next = owner[1:] > owner[:-1]
    if (is_next | ((owner[1:] == owner[:-1]) & (times[1:] > times[:-1]))).all():
        return np.arange(len(owner))
    rows = np.lexsort((times, owner))
    for at in np.flatnonzero((np.diff(owner[rows]) == 0) & (times[rows][1:] == times[rows][:-1])):
        earlier, row = rows[at : at + 2]
        table.refuse(
            row,
            None,
            f"sequence {names[owner[row]]!r} already has the step {times[row]}, from line "
            f"{table.lines[earlier]} of {table.files[table.file_of_row[earlier]].path}",
            f"remove one, or give {spelled('id_column')} or {spelled('time_column')}",
        )
    return rows


def times_in_names(table: Rows) -> Array:
    """The third part of `ID_ANYTHING_STEP`."""
    times = []
    for file in table.files:
        step = "".join(file.stem.split("_")[2:3])
        if not (step.removeprefix("-").isdecimal() and len(step) < 18):
            raise InteropError(
                f"{file.path}: expected a name like ID_PART_STEP with a whole number as the step; "
                f"rename it, or give {spelled('time_column')}"
            )
        times.append(int(step))
    return np.array(times)[table.file_of_row]


def axis_of(window: Sequence[int], step: str | None) -> tuple[Array, str]:
    """The steps from first to last, and their unit. Bounds like YYYYMM or YYYYMMDD are dates."""
    if len(window) != 2 or not -(2**53) < window[0] <= window[1] < 2**53:
        raise InteropError(f"expected a window to be its first and last step, found {window}")
    first, last = window
    dates = {
        "month": [_date(bound * 100 + 1) for bound in window],
        "day": list(map(_date, window)),
    }
    step = step or next((unit for unit, bounds in dates.items() if all(bounds)), "integer")
    require_choice("step", step, ("integer", *dates))
    if step == "integer":
        if last - first >= _MAX_WINDOW:
            raise InteropError(f"the window has more than the limit of {_MAX_WINDOW:,} steps")
        return np.arange(first, last + 1), step
    start, end = dates[step]
    if not (start and end):
        raise InteropError(f"expected the window's bounds to be {step}s, found {first} and {last}")
    days = (start + timedelta(count) for count in range((end - start).days + 1))
    spelling = "%Y%m" if step == "month" else "%Y%m%d"
    return np.unique([int(day.strftime(spelling)) for day in days]), step


def _date(digits: int) -> date | None:
    try:
        return date.fromisoformat(str(digits)) if 19000101 <= digits < 22000101 else None
    except ValueError:
        return None
