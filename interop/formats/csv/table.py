"""The rows of many files as one table, whose cells become numbers or say where they could not."""

from collections.abc import Iterable, Sequence
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from interop.errors import InteropError, attributed_to, require_choice
from interop.formats.common.declaration import spelled
from interop.formats.csv.files import File
from interop.formats.csv.sheet import MISSING, Dialect, Sheet, read_sheet
from interop.tensors.dtypes import Array

ColumnName = int | str
"""A name in the header, or a position from 1, or from -1 at the end."""

_FLOAT = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}(\{}\d{{3}})+(\{}\d*)?$"


class Table:
    def __init__(self, files: list[File], dialect: Dialect, texts: Iterable[str] = ()) -> None:
        """`texts` are those of the files, if they have been read."""
        self.files = files
        sheets = {}
        for number, text in enumerate(texts or map(File.text, files)):
            with attributed_to(files[number].path):
                if sheet := read_sheet(text, dialect):
                    sheets[number] = sheet
        if not sheets:
            raise InteropError(f"{files[0].path}: found no rows of data")
        model = next((n for n, sheet in sheets.items() if sheet.names), next(iter(sheets)))
        self.names, self._model = sheets[model].names, files[model]
        ordered = [self._ordered(files[n], sheet, sheets[model]) for n, sheet in sheets.items()]
        self.columns = [pa.concat_arrays(list(pieces)) for pieces in zip(*ordered, strict=True)]
        self.lines = np.concatenate([sheet.lines for sheet in sheets.values()])
        self.file_of_row = np.repeat(list(sheets), [len(each.lines) for each in sheets.values()])
        self._has_semicolons = any(sheet.separator == ";" for sheet in sheets.values())
        # A separator at the end of every row leaves a last column with nothing in it.
        while not self.names and not pc.max(pc.binary_length(self.columns[-1])).as_py():
            self.columns.pop()
        self.ends_empty = len(self.columns) < len(sheets[model].columns)

    def _ordered(self, file: File, sheet: Sheet, model: Sheet) -> list[pa.Array]:
        """The sheet's columns in the model's order."""
        own, wanted = ([name.casefold() for name in each.names or ()] for each in (sheet, model))
        if len(sheet.columns) != len(model.columns) or (own and sorted(own) != sorted(wanted)):
            found, expected = (", ".join(s.names or ()) or len(s.columns) for s in (sheet, model))
            raise InteropError(
                f"{file.path}: expected the columns of {self._model.path} ({expected}), found "
                f"{found}; give files of labels with {spelled('label_files')}"
            )
        if not own or own == wanted:
            return sheet.columns
        if len(named := dict(zip(own, sheet.columns, strict=True))) < len(own):
            raise InteropError(
                f"{file.path}: its columns are in another order than those of {self._model.path}, "
                "and two have one name; rename one"
            )
        return [named[name] for name in wanted]

    def position(self, column: ColumnName) -> int:
        wanted, width = str(column).strip().casefold(), len(self.columns)
        named = [at for at, name in enumerate(self.names or ()) if name.casefold() == wanted]
        if isinstance(column, str) and len(named) == 1:
            return named[0]
        if wanted.removeprefix("-").isdecimal() and 0 < abs(int(wanted)) <= width:
            return int(wanted) - 1 if int(wanted) > 0 else width + int(wanted)
        choices = f"one of {', '.join(self.names)}, or " if self.names else ""
        raise InteropError(
            f"{self._model.path}: expected {choices}a number from 1 to {width} as a column, "
            f"found {column!r}"
        )

    def refuse(self, row: int, column: int | None, expected: str, remedy: str = "") -> NoReturn:
        place = f"{self.files[self.file_of_row[row]].path}: line {self.lines[row]}"
        if column is not None:
            name = f" ({self.names[column]})" if self.names else ""
            found = self.columns[column][row].as_py()
            place, expected = (
                f"{place}, column {column + 1}{name}",
                f"{expected}, found {found!r:.40}",
            )
        raise InteropError(f"{place}: {expected}{'; ' * bool(remedy)}{remedy}")

    def numbers(self, positions: Sequence[int], decimal: str | None) -> Array:
        """[rows, positions] as float64, with NaN for what is missing."""
        cells = pa.concat_arrays([self.columns[at] for at in positions])

        def refuse(wrong: pa.Array, expected: str, remedy: str) -> NoReturn:
            flags = np.asarray(wrong.fill_null(False)).reshape(len(positions), -1).T
            row, column = np.unravel_index(flags.argmax(), flags.shape)
            self.refuse(int(row), positions[int(column)], expected, remedy)

        decimal = decimal or _mark_beside_thousands(cells)
        if unclear := None if decimal else self._unclear_marks(cells):
            refuse(
                unclear, "its mark may be decimal or for thousands", f"give {spelled('decimal')}"
            )
        cells = _with_decimal_points(cells, decimal or ("," if _any(cells, ",") else "."))
        try:
            values = cells.cast(pa.float64())
        except pa.ArrowInvalid:
            cells = pc.if_else(pc.is_in(pc.utf8_lower(cells), pa.array(MISSING)), "nan", cells)
            wrong = pc.invert(pc.match_substring_regex(cells, _FLOAT))
            if pc.any(wrong).as_py():
                refuse(wrong, "expected a number", f"mend it, or use {spelled('ignore_columns')}")
            values = cells.cast(pa.float64())
        return np.asarray(values).reshape(len(positions), -1).T

    def _unclear_marks(self, cells: pa.Array) -> pa.Array | None:
        """The cells like 1,234, if no other settles what the mark means."""
        if _any(cells, ",") and _any(cells, "."):
            return pc.match_substring(cells, ",")
        mark = "," if _any(cells, ",") else "." if self._has_semicolons else None
        if mark and (marked := pc.match_substring(cells, mark)).true_count:
            grouped = pc.match_substring_regex(cells, _GROUPED.format(mark, "|"))
            return marked if grouped.true_count == marked.true_count else None
        return None


def _any(cells: pa.Array, mark: str) -> bool:
    return bool(pc.any(pc.match_substring(cells, mark)).as_py())


def _mark_beside_thousands(cells: pa.Array) -> str | None:
    """A number with both marks, such as 1,234.5, shows which is which."""
    if _any(cells, ",") and _any(cells, "."):
        for other, decimal in (",.", ".,"):
            if pc.match_substring_regex(cells, rf"\d\{other}\d{{3}}\{decimal}\d").true_count:
                return decimal
    return None


def _with_decimal_points(cells: pa.Array, decimal: str) -> pa.Array:
    """The other mark is removed where it groups thousands, and spoils the number elsewhere."""
    require_choice("decimal mark", decimal, (".", ","))
    other = "," if decimal == "." else "."
    if _any(cells, other):
        grouped = pc.match_substring_regex(cells, _GROUPED.format(other, decimal))
        removed, spoiled = (pc.replace_substring(cells, other, new) for new in ("", "?"))
        cells = pc.if_else(grouped, removed, spoiled)
    return pc.replace_substring(cells, ",", ".") if decimal == "," else cells
