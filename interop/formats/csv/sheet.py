"""One file's rows, a block at a time. pyarrow parses them, and each keeps its line's number."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from interop.errors import InteropError, attributed_to
from interop.formats.common.declaration import spelled
from interop.formats.csv.files import File
from interop.formats.csv.heading import MAX_COLUMNS, Heading, heading_of
from interop.formats.csv.lines import Block, Dialect, blocks, is_blank, is_comment
from interop.formats.csv.numbers import MISSING
from interop.tensors.dtypes import Array

_SAMPLED_LINES = 200
_MAX_PADDED = 1 << 25
_NULLS = [*MISSING, *map(str.upper, MISSING), "NaN", "None"]

Typing = Callable[[Heading, str], tuple[list[int], str]]
"""For a block's text: which kept columns may be parsed as numbers at once, and with what mark."""


class Sheet(NamedTuple):
    heading: Heading
    columns: list[pa.Array]
    """Text, or float64 where a `Typing` allowed it."""
    lines: Array
    gaps: Array
    """How many blank rows lie between each row and the one before."""


def sheets(file: File, dialect: Dialect, typing: Typing | None = None) -> Iterator[Sheet]:
    with attributed_to(file.path, pa.ArrowException):
        heading, body = _opened(file, dialect)
        if heading is None:
            return
        if dialect.is_ragged and not heading.names:
            rows = (line for block in _opened(file, dialect)[1] for line in block.lines())
            counts = (_squeezed(line, heading).count(heading.separator) + 1 for line in rows)
            if (most := max(counts)) > MAX_COLUMNS:
                raise InteropError(f"a row has more than the limit of {MAX_COLUMNS:,} columns")
            heading = heading._replace(width=most, kept=list(range(most)))
        # Blank rows above the first are no gap, except in a lone column, where they may be values.
        last = heading.start - 1 if heading.width == 1 else None
        comments = 0
        for block in body:
            columns, remarks = _all_rows(block, heading, typing), list[int]()
            lines = np.arange(block.first, block.first + block.size)
            if columns is None:
                columns, lines, remarks = _some_rows(block, heading, dialect.is_ragged)
            places = lines - comments - np.searchsorted(remarks, lines)
            comments += len(remarks)
            if len(lines):
                gaps = np.diff(places, prepend=places[0] - 1 if last is None else last) - 1
                last = places[-1]
                yield Sheet(heading, _kept(columns, lines, heading), lines, gaps)


def _opened(file: File, dialect: Dialect) -> tuple[Heading | None, Iterator[Block]]:
    """The heading, and the blocks below it."""
    rest, seen, sample = blocks(file.pieces(dialect.charset)), [], dict[int, str]()
    for block in rest:
        seen.append(block)
        for number, line in enumerate(block.lines(), block.first):
            if number > dialect.skip_rows and line.strip() and not is_comment(line):
                sample[number] = line
                if len(sample) == _SAMPLED_LINES:
                    break
        if len(sample) == _SAMPLED_LINES or sum(len(each.text) for each in seen) > 1 << 22:
            if sample:
                break
            seen.clear()
    heading = heading_of(sample, dialect)
    start = heading.start if heading else 0
    return heading, (_from(x, start) for x in chain(seen, rest) if x.first + x.size > start)


def _from(block: Block, start: int) -> Block:
    above = start - block.first
    if above <= 0:
        return block
    text = "\n".join([*block.lines()[above:], ""])
    return Block(start, block.size - above, text, text.encode())


def _all_rows(block: Block, heading: Heading, typing: Typing | None) -> list[pa.Array] | None:
    """The quick way: the columns, if every line is a plain row."""
    text = block.text
    if heading.separator == " " or ("#" in text and (text[0] == "#" or "\n#" in text)):
        return None
    if '"' in text and ' "' in text:
        return None
    numeric, mark = typing(heading, text) if typing else ([], ".")
    for typed in ([heading.kept[at] for at in numeric], [])[not numeric :]:
        with suppress(pa.ArrowInvalid):
            columns = _parse(block.content, heading, typed, mark)
            return columns if len(columns[0]) == block.size and _is_filled(columns) else None
    return None


def _is_filled(columns: list[pa.Array]) -> bool:
    """Whether every row has something in it."""
    empty = np.ones(len(columns[0]), bool)
    for column in columns:
        empty &= np.asarray(pc.equal(column, "") if column.type == "string" else column.is_null())
        if not empty.any():
            return True
    return False


def _some_rows(
    block: Block, heading: Heading, is_ragged: bool
) -> tuple[list[pa.Array], Array, list[int]]:
    """The columns as text, the lines of their rows, and those of the comments."""
    rows, comments, delimiter = {}, [], heading.separator
    if is_ragged and block.size * heading.width > _MAX_PADDED:
        raise InteropError(
            f"from line {block.first} on, rows are far shorter than the longest, of "
            f"{heading.width:,} values; save them as one long table"
        )
    for number, line in enumerate(block.lines(), block.first):
        if is_comment(line):
            comments.append(number)
        elif not is_blank(line, heading.separator):
            row = _squeezed(line, heading)
            rows[number] = row + delimiter * (heading.width - 1 - row.count(delimiter)) * is_ragged
    lines, uneven = np.array(list(rows), np.int64), []
    if not rows:
        return [], lines, comments

    def refuse(row: Any) -> str:
        uneven.append(row)
        return "error"

    text = re.sub(rf'{re.escape(delimiter)} +"', f'{delimiter}"', "\n".join([*rows.values(), ""]))
    try:
        columns = _parse(text.encode(), heading, [], ".", refuse)
    except pa.ArrowInvalid as error:
        if not uneven:
            raise InteropError(f"it is not CSV ({error})") from error
        model = "most rows" if heading.names else f"line {heading.start}"
        raise InteropError(
            f"line {lines[uneven[0].number - 1]}: expected {heading.width} values, as in {model}, "
            f"found {uneven[0].actual_columns} in {uneven[0].text!r:.60}; mend it, or pass over "
            f"titles with {spelled('skip_rows')}"
        ) from error
    if len(columns[0]) != len(lines) or "\n" in columns[-1][-1].as_py():
        number = next((n for n, row in rows.items() if row.count('"') % 2), lines[0])
        raise InteropError(f"line {number}: a quote is never closed; mend it")
    return columns, lines, comments


def _squeezed(line: str, heading: Heading) -> str:
    return re.sub(r"[ \t]+", " ", line.strip()) if heading.separator == " " else line


def _parse(
    content: bytes, heading: Heading, numeric: list[int], mark: str, on_uneven: Any = None
) -> list[pa.Array]:
    """With `on_uneven` it takes one thread, as only then pyarrow counts the rows."""
    names = list(map(str, range(heading.width)))
    types = dict.fromkeys(names, pa.string()) | {names[at]: pa.float64() for at in numeric}
    table = pyarrow.csv.read_csv(
        pa.py_buffer(content),
        pyarrow.csv.ReadOptions(
            use_threads=not on_uneven and len(content) > 1 << 20,
            block_size=len(content) + 1 if on_uneven else 1 << 20,
            column_names=names,
        ),
        pyarrow.csv.ParseOptions(delimiter=heading.separator, invalid_row_handler=on_uneven),
        pyarrow.csv.ConvertOptions(
            column_types=types, null_values=_NULLS, decimal_point=mark, check_utf8=False
        ),
    )
    columns = (each.combine_chunks() for each in table.columns)
    return [pc.utf8_trim_whitespace(x) if x.type == "string" else x for x in columns]


def _kept(columns: list[pa.Array], lines: Array, heading: Heading) -> list[pa.Array]:
    for at in sorted(set(range(heading.width)) - set(heading.kept)):
        for line in lines[np.asarray(pc.not_equal(columns[at], ""))]:
            raise InteropError(f"line {line} has a value in column {at + 1}, which has no name")
    return [columns[at] for at in heading.kept]
