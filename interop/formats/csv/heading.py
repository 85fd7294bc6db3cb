"""What the first lines of a file say: its separator, its names, and where its data starts.

The header is the first line that fills the table's width with words. Only titles stand above it,
and below it every line is a comment, blank or data.
"""

import csv
import re
from collections import Counter
from typing import NamedTuple

from interop.errors import InteropError
from interop.formats.common.declaration import spelled
from interop.formats.csv.lines import SEPARATORS, Dialect, is_blank
from interop.formats.csv.numbers import MISSING, NUMBER

MAX_COLUMNS = 1 << 16
_NUMBER = re.compile(rf"{NUMBER}|(?:true|false)$")
_TIME = re.compile(r"\d+[-/:]\d[-+/:.\d TZ]*([AP]M)?$", re.I)
_DECIMAL_COMMA = re.compile(r"[-+]?[\d.]+(,\d+)?([eE][-+]?\d+)?")
_SAY_WHICH = "say which with --header or --no-header (header=)"

Rows = dict[int, list[str]]


class Heading(NamedTuple):
    separator: str
    names: list[str] | None
    start: int
    """The lines from this on are data, blank or comments."""
    width: int
    kept: list[int]
    """The columns, without the empty ones that spreadsheets save beside those with names."""


def heading_of(lines: dict[int, str], dialect: Dialect) -> Heading | None:
    """`lines` are the first that are neither empty nor comments. None if there is no data."""
    number, line = next(iter(lines.items()), (0, ""))
    if stated := re.fullmatch(r'"?sep=([\t !#-~])"?', line):
        lines = {n: line for n, line in lines.items() if n != number}
    separator = dialect.separator or (stated[1] if stated else _separator(list(lines.values())))
    rows = {n: _cells(x, separator) for n, x in lines.items() if not is_blank(x, separator)}
    data = [cells for cells in rows.values() if _has_value(cells)]
    if not data and len(rows) > 1 and dialect.header is None:
        raise InteropError(f"found no numbers in it; check {spelled('separator')}")
    if not rows:
        return None
    data = data or list(rows.values())
    count = Counter(map(len, data)).most_common(1)[0][0]
    if dialect.is_ragged:
        count = min(map(len, data))
    header = _header(rows, count, max(_extent(x) for x in data if len(x) == count), dialect)
    if header is None:
        start = next((n for n in rows if not _is_title(rows, n, count)), next(iter(rows)))
        if dialect.header is None:
            _require_no_header(rows, start)
        return Heading(separator, None, start, len(rows[start]), list(range(len(rows[start]))))
    start = [n for n in rows if n >= header][: max(dialect.header_rows, 1)][-1] + 1
    below = [cells for number, cells in rows.items() if number >= start]
    width = max(map(len, [rows[header], *below])) if dialect.is_ragged else count
    names = (rows[header] + [""] * width)[:width]
    kept = [at for at, x in enumerate(names) if x or any(any(row[at : at + 1]) for row in below)]
    return Heading(separator, [names[at] for at in kept], start, width, kept)


def _header(rows: Rows, count: int, extent: int, dialect: Dialect) -> int | None:
    """Its line. Most rows have `count` cells, and values in the first `extent` of them."""
    if dialect.header is False:
        return None
    for number, cells in rows.items():
        fits = extent <= _extent(cells) and (_extent(cells) <= count or dialect.is_ragged)
        if fits and (dialect.header or not _has_value(cells)):
            return number
        if _has_value(cells) and (len(cells) == count or _is_number(cells[0])):
            return number if dialect.header else None
    return None


def _is_title(rows: Rows, number: int, count: int) -> bool:
    """Without a header: words of another width, or one cell of them set off above numbers."""
    cells, below = rows[number], (row for n, row in rows.items() if n > number)
    is_set_off = _extent(cells) == 1 < count and number + 1 not in rows
    is_apart = len(cells) != count or (is_set_off and all(_is_value(row[0]) for row in below))
    return is_apart and not _has_value(cells)


def _require_no_header(rows: Rows, start: int) -> None:
    first, *rest = (cells for number, cells in rows.items() if number >= start)
    above = max((number for number in rows if number < start), default=start)
    if not _has_value(rows[above]):
        names = _extent(rows[above])
        if names == len(first) - 1 > 1:
            raise InteropError(
                f"line {above} has a name fewer than the rows have values, as when row names come "
                f"first; add a name, or pass over it with {spelled('skip_rows')}"
            )
        if names > len(first):
            raise InteropError(
                f"its header has {names} names, and line {start} {len(first)} values"
            )
    for at, cell in enumerate(first if rest else ()):
        below = [row[at] for row in rest if at < len(row)]
        if not _is_value(cell) and any(map(_is_number, below)) and all(map(_is_value, below)):
            raise InteropError(
                f"line {start}, column {at + 1}: expected a number, found {cell!r:.40}; mend it, "
                f"or if the line may be a header, {_SAY_WHICH}; pass over a title with "
                f"{spelled('skip_rows')}"
            )
    if rest and _numbers_the_columns(first, rest[0]):
        raise InteropError(f"line {start} may be data or the numbers of the columns; {_SAY_WHICH}")


def _numbers_the_columns(first: list[str], second: list[str]) -> bool:
    """Whole numbers that rise evenly, above fractions."""
    skipped = not _is_number(first[0])
    names, values = first[skipped:], second[skipped:]
    if not all(x.isdecimal() and len(x) < 10 for x in names) or len(names) < 2:
        return False
    start, step = int(names[0]), int(names[1]) - int(names[0])
    rises = step > 0 and all(int(x) == start + at * step for at, x in enumerate(names))
    is_long = len(names) > 2 or (start, step) == (0, 1)
    return rises and is_long and all("." in cell or "," in cell for cell in values)


def _separator(lines: list[str]) -> str:
    """The first that cuts numbers out of most lines. A comma is last: it may be a decimal mark."""

    def splits(separator: str) -> int:
        rows = (_cells(line, separator) for line in lines[-20:] if separator in line)
        return sum(len(cells) > 1 and _has_value(cells) for cells in rows)

    counts = {separator: splits(separator) for separator in (*SEPARATORS, " ")}
    found = next(each for each, count in counts.items() if 3 * count >= 2 * max(counts.values()))
    values = [x for x in lines[1:] if x.strip('"').lower() not in MISSING]
    has_one_name = lines and "," not in lines[0] and not _has_value([lines[0].strip()])
    if found == "," and has_one_name and all(map(_DECIMAL_COMMA.fullmatch, values)):
        return ";"
    return found


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = re.sub(r"[ \t]+", " ", line.strip())
    if line.count(separator) >= MAX_COLUMNS:
        raise InteropError(f"a row has more than the limit of {MAX_COLUMNS:,} columns")
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InteropError(f"it is not CSV ({error})") from error
    return [cell.strip() for cell in cells]


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.match(cell))


def _is_value(cell: str) -> bool:
    """`Na` is sodium."""
    return _is_number(cell) or bool(_TIME.match(cell)) or (cell.lower() in MISSING and cell != "Na")


def _has_value(cells: list[str]) -> bool:
    return any(map(_is_value, filter(None, cells))) or not any(cells)


def _extent(cells: list[str]) -> int:
    return max((number for number, cell in enumerate(cells, 1) if cell), default=1)
