"""One file's cells as text, with its separator, header and title rows found."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from interop.errors import InteropError
from interop.formats.common.declaration import spelled
from interop.tensors.dtypes import Array

MISSING = ("", "nan", "-nan", "na", "n/a", "#n/a", "null", "none")
_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf|infinity)", re.I)
_WRAPPED = re.compile(r'(?<![^,;\t|\n])"(?:[^"\n]|"")*+\n(?:[^"]|"")*+"(?![^,;\t|\n])')
"""A quoted cell of several lines."""
_NOTHING = re.compile(r"^(?:[ \t]+|#(?!N/A|\S+[!?]$|.*[,;\t|] *\"?[-+.]?\d).*)$", re.M)
"""Spaces or a comment. A row of data can start with `#` too, in an id or a spreadsheet's error."""
_SEPARATORS = ("\t", ";", "|", ",")
_SAMPLED_LINES = 200
_MAX_COLUMNS = 1 << 16
MAX_LINE_BYTES = 1 << 24


@dataclass(frozen=True)
class Dialect:
    """What the user stated. The rest is found in each file."""

    separator: str | None = None
    header: bool | None = None
    skip_rows: int = 0


class Sheet(NamedTuple):
    names: list[str] | None
    columns: list[pa.Array]
    lines: Array
    """The line of each row, counting from 1."""
    separator: str


def read_sheet(text: str, dialect: Dialect) -> Sheet | None:
    """None for a file without data."""
    if "\0" in text[:1000]:
        raise InteropError("it is not text; save it as CSV")
    # Lines that hold nothing are emptied and not removed, so that all keep their numbers.
    *skipped, text = _in_lines(text).split("\n", dialect.skip_rows)
    if len(skipped) < dialect.skip_rows:
        return None
    text = _NOTHING.sub("", "\n" * len(skipped) + text)
    head = _first_lines(text)
    separator = dialect.separator or _separator(list(head.values()))
    if separator == " ":
        text, separator = re.sub(r"[ \t]+", "\t", text), "\t"
        head = _first_lines(text := re.sub(r"(?m)^\t|\t$", "", text))
    rows = {number: _cells(line, separator) for number, line in head.items()}
    rows = {number: cells for number, cells in rows.items() if any(cells)}
    names, first = _start(rows, dialect.header)
    if first is None:
        return None
    columns, lines = _parse(text, separator, first, len(rows[first]))
    return Sheet(names, *_without_blanks(columns, lines, names), separator)


def blank_rows(text: str, dialect: Dialect) -> dict[int, bool]:
    """The number of each line whose cells are all empty, and whether it spells them out."""
    lines = _in_lines(text).removesuffix("\n").split("\n") if text else []
    marks = ' \t"' + (dialect.separator or "".join(_SEPARATORS))
    return {
        number: bool(line.strip(" "))
        for number, line in enumerate(lines, 1)
        if number > dialect.skip_rows and not line.strip(marks)
    }


def _in_lines(text: str) -> str:
    """A line for each row."""
    text = re.sub(r"\r+\n?", "\n", text).rstrip("\x1a")
    return _WRAPPED.sub(lambda cell: cell[0].replace("\n", " "), text) if '"' in text else text


def _first_lines(text: str) -> dict[int, str]:
    lines, number, position = {}, 1, 0
    for _, match in zip(range(_SAMPLED_LINES), re.finditer(r".+", text), strict=False):
        number, position = number + text.count("\n", position, match.start()), match.start()
        _require_short(number, match.end() - match.start())
        lines[number] = match[0]
    return lines


def _require_short(line: int, length: int) -> None:
    if length >= MAX_LINE_BYTES:
        raise InteropError(f"line {line} is over the limit of {MAX_LINE_BYTES >> 20} MiB")


def _cells(line: str, separator: str) -> list[str]:
    if line.count(separator) >= _MAX_COLUMNS:
        raise InteropError(f"a row has more than the limit of {_MAX_COLUMNS:,} columns")
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InteropError(f"it is not CSV ({error})") from error
    return [cell.strip() for cell in cells]


def _is_data(cells: list[str]) -> bool:
    numbers = any(_NUMBER.fullmatch(cell) for cell in cells)
    return numbers or all(cell.lower() in MISSING for cell in cells)


def _separator(lines: list[str]) -> str:
    """The first that cuts numbers out of most lines. A comma is last: it may be a decimal mark."""
    if lines and (stated := re.fullmatch(r'"?sep=([\t !#-~])"?', lines[0])):
        return stated[1]

    def splits(separator: str) -> int:
        if separator == " ":
            rows = [line.split(None, _MAX_COLUMNS) for line in sample]
        else:
            rows = [_cells(line, separator) for line in sample if separator in line]
        return sum(len(cells) > 1 and _is_data(cells) for cells in rows)

    sample = lines[-20:]
    return max((*_SEPARATORS, " "), key=splits)


def _start(rows: dict[int, list[str]], header: bool | None) -> tuple[list[str] | None, int | None]:
    """The names, if there are any, and the first line of data. What is above both is a title."""
    data = [number for number, cells in rows.items() if _is_data(cells)]
    if header is False or not rows:
        return None, next(iter(data or rows), None)
    if not data and len(rows) > 1:
        raise InteropError(f"found no numbers in it; check {spelled('separator')}")
    width = Counter(_width(rows[number]) for number in data or rows).most_common(1)[0][0]
    above = [number for number in rows if not data or number < data[0]]
    full = [number for number in above if _width(rows[number]) >= width]
    if full:
        names = full[0] if width > 1 else full[-1]
        # Below the names, a row of an id, a date and no values has no number, but is a step.
        bare = (n for n in above if n > names and _lacks_values(rows[n], rows[names]))
        return rows[names], next(bare, next(iter(data), None))
    if header:
        return rows[data[0]], next((number for number in rows if number > data[0]), None)
    if above and _width(rows[above[-1]]) == width - 1 > 1:
        raise InteropError(
            f"line {above[-1]} has a name fewer than the rows have values, as when row names come "
            f"first; add a name, or pass over it with {spelled('skip_rows')}"
        )
    if len(data) > 1 and _numbers_the_columns(rows[data[0]], rows[data[1]]):
        raise InteropError(
            f"line {data[0]} may be data or the numbers of the columns; "
            "say which with --header or --no-header (header=)"
        )
    return None, data[0]


def _lacks_values(cells: list[str], names: list[str]) -> bool:
    dated = any(cell[:1].isdecimal() for cell in cells)
    missing = [cell.lower() in MISSING for cell in cells[: _width(names)]]
    return len(missing) == _width(names) and missing[-1] and (dated or all(missing[1:]))


def _width(cells: list[str]) -> int:
    return max(number for number, cell in enumerate(cells, 1) if cell)


def _numbers_the_columns(first: list[str], second: list[str]) -> bool:
    counted = [str(number) for number in range(len(first))]
    return (
        first in (counted, ["", *counted[:-1]])
        and len(first) > 1
        and all("." in cell for cell, name in zip(second, first, strict=False) if name)
    )


def _parse(text: str, separator: str, first: int, width: int) -> tuple[list[pa.Array], Array]:
    blank: list[int] = []
    uneven: list[Any] = []

    def judge(row: Any) -> str:
        if row.text.strip(f'{separator} "'):
            uneven.append(row)
        blank.append(row.number - 1)
        return "error" if uneven else "skip"

    names = [str(number) for number in range(width)]
    body = re.sub(rf'(?<={re.escape(separator)}) +(?=")', "", text.split("\n", first - 1)[-1])
    content, numbers = _filled_lines(body, first)
    block = min(len(content) + 1, MAX_LINE_BYTES)
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(content),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=block, column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=separator, ignore_empty_lines=False, invalid_row_handler=judge
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid as error:
        if not uneven:
            raise InteropError(f"it is not CSV ({error})") from error
        raise InteropError(
            f"line {numbers[uneven[0].number - 1]}: expected {width} values, as in line {first}, "
            f"found {uneven[0].actual_columns} in {uneven[0].text!r:.60}; mend it, or if line "
            f"{first} is a title, pass over it with {spelled('skip_rows')}"
        ) from error
    lines = np.delete(numbers[: table.num_rows + len(blank)], blank)
    return [pc.utf8_trim_whitespace(each.combine_chunks()) for each in table.columns], lines


def _filled_lines(text: str, first: int) -> tuple[Array, Array]:
    """The bytes and numbers of the lines that are not empty. One that is would fill a whole row."""
    content = np.frombuffer(f"\n{text}\n".encode(), np.uint8)
    is_end = content == ord("\n")
    starts, ends = np.flatnonzero(is_end[1:] != is_end[:-1]).reshape(-1, 2).T
    lengths = ends - starts
    numbers = first + starts - (lengths.cumsum() - lengths)
    _require_short(numbers[lengths.argmax()], lengths.max())
    return content[1:][~(is_end[1:] & is_end[:-1])], numbers


def _without_blanks(
    columns: list[pa.Array], lines: Array, names: list[str] | None
) -> tuple[list[pa.Array], Array]:
    """Spreadsheets save rows, and under a header also columns, that hold nothing."""
    filled = np.array([np.asarray(pc.binary_length(column)) > 0 for column in columns])
    if names is not None:
        if filled[len(names) :].any() or any(names[len(columns) :]):
            raise InteropError(
                f"its header has {_width(names)} names, and line {lines[0]} {len(columns)} values"
            )
        kept = [at for at, name in enumerate(names[: len(columns)]) if name or filled[at].any()]
        names[:], columns = [names[at] for at in kept], [columns[at] for at in kept]
    rows = filled.any(axis=0)
    return [column.filter(rows) for column in columns], lines[rows]
