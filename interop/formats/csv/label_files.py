"""Files of labels, one for each file of features. In them, a blank row can be a missing label."""

import re

import numpy as np

from interop.errors import InteropError
from interop.formats.csv.files import File
from interop.formats.csv.lines import SEPARATORS, Dialect, is_blank
from interop.formats.csv.table import Rows, Table
from interop.formats.csv.timeline import Timeline


def read_label_files(files: list[File], dialect: Dialect, features: Rows) -> tuple[Rows, Timeline]:
    table = Rows.joined(list(Table(files, dialect).read()))
    if len(features.files) != len(files):
        raise InteropError(
            f"found {len(features.files):,} files of features, {len(files):,} of labels"
        )
    counts = np.bincount(features.file_of_row, minlength=len(files)).tolist()
    bounds = np.searchsorted(table.file_of_row, np.arange(1, len(files)))
    ids, lengths, present = [], [], []
    for own, file, count, lines in zip(
        features.files, files, counts, np.split(table.lines, bounds), strict=True
    ):
        blanks = _blank_rows(file, dialect) if len(lines) < count else {}
        steps = _steps(file, lines.tolist(), blanks, count)
        left, right = (list(map(int, re.findall(r"\d+", each.stem)))[-1:] for each in (own, file))
        if (left and right and left != right) or bool(count) != bool(steps):
            raise InteropError(
                f"{own.path} would be paired with {file.path}, but their numbers differ or "
                "one is empty; add what is missing"
            )
        if steps:
            ids.append(file.stem)
            lengths.append(len(steps))
            present += [line not in blanks for line in steps]
    rows, ends = np.arange(len(table.lines)), np.cumsum(lengths)
    return table, Timeline(ids, np.array(lengths), rows, np.flatnonzero(present), ends - 1)


def _blank_rows(file: File, dialect: Dialect) -> dict[int, bool]:
    """The number of each line whose cells are all empty, and whether it spells them out."""
    lines = re.split(r"\r+\n?|\n", "".join(file.pieces(dialect.charset)).removeprefix("\ufeff"))
    return {
        number: bool(line.strip(" "))
        for number, line in enumerate(lines if lines[-1] else lines[:-1], 1)
        if number > dialect.skip_rows and is_blank(line, dialect.separator or "".join(SEPARATORS))
    }


def _steps(file: File, lines: list[int], blanks: dict[int, bool], count: int) -> list[int]:
    """The lines that are steps, beside `count` steps of features.

    Blank ones are if they make up just that number. Leaving them out would move the labels.
    """
    if not lines:
        return list(blanks)[:1]
    first = lines[0]
    while first - 1 in blanks:
        first -= 1
    every = sorted([*lines, *(line for line in blanks if line >= first)])
    if every[0] == lines[0] and len(lines) == 1 and not any(blanks.values()):
        return lines  # One label, and empty lines at the end of its file.
    while len(every) > count and blanks.get(every[-1]) is False:
        every.pop()
    if len(every) == count:
        return every
    for line in (n for n in every if n in blanks and (blanks[n] or lines[0] < n < lines[-1])):
        raise InteropError(
            f"{file.path}: line {line} is blank, and there are {len(lines):,} labels for {count:,} "
            "steps; write NA there if a label is missing, or else delete the line"
        )
    return lines
