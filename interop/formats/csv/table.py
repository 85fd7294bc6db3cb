"""The rows of many files as one table, whose cells become numbers or say where they could not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NoReturn, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from interop.errors import InteropError
from interop.formats.common.declaration import spelled
from interop.formats.csv import numbers
from interop.formats.csv.files import File
from interop.formats.csv.heading import Heading
from interop.formats.csv.lines import Dialect
from interop.formats.csv.sheet import sheets
from interop.tensors.dtypes import Array

ColumnName = int | str
"""A name in the header, or a position from 1, or from -1 at the end."""


@dataclass(frozen=True)
class Rows:
    """Some consecutive rows of a table."""

    table: "Table"
    columns: list[pa.Array]
    lines: Array
    file_of_row: Array
    gaps: Array
    """How many blank rows lie between each row and the one before it in its file."""

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice | Array) -> Self:
        columns = [x[rows] if isinstance(rows, slice) else x.take(rows) for x in self.columns]
        numbered = (each[rows] for each in (self.lines, self.file_of_row, self.gaps))
        return type(self)(self.table, columns, *numbered)

    @classmethod
    def joined(cls, pieces: list[Self]) -> Self:
        if len(pieces) == 1:
            return pieces[0]
        columns = zip(*(piece.columns for piece in pieces), strict=True)
        numbered = zip(*((x.lines, x.file_of_row, x.gaps) for x in pieces), strict=True)
        arrays = [pa.concat_arrays(list(each)) for each in columns]
        return cls(pieces[0].table, arrays, *map(np.concatenate, numbered))

    @property
    def files(self) -> list[File]:
        return self.table.files

    def refuse(self, row: int, column: int | None, expected: str, remedy: str = "") -> NoReturn:
        place = f"{self.files[self.file_of_row[row]].path}: line {self.lines[row]}"
        if column is not None:
            name = f" ({self.table.names[column]})" if self.table.names else ""
            found = self.columns[column][row].as_py()
            found = f"{found:.16g}" if isinstance(found, float) else found
            place = f"{place}, column {column + 1}{name}"
            expected = f"{expected}, found {found!r:.40}"
        raise InteropError(f"{place}: {expected}{'; ' * bool(remedy)}{remedy}")

    def with_numbers(self, positions: Sequence[int]) -> Self:
        """Those columns become float64, with NaN or null for what is missing."""
        texts = [at for at in positions if self.columns[at].type == pa.string()]
        if not texts:
            return self
        written = pa.concat_arrays([self.columns[at] for at in texts])

        def refuse(wrong: pa.Array, expected: str, remedy: str) -> NoReturn:
            flags = np.asarray(wrong).reshape(len(texts), -1).T
            row, column = np.unravel_index(flags.argmax(), flags.shape)
            if row == 0 and 2 * flags[0].sum() >= len(texts) and self.table.names:
                remedy += f"; a header of several rows needs {spelled('header_rows')}"
                remedy += f", and a title as wide as the table {spelled('skip_rows')}"
            self.refuse(int(row), texts[int(column)], expected, remedy)

        cells = numbers.plain(written)
        if (doubt := self.table.settle_mark(cells, positions)) is not None:
            refuse(doubt, "its mark may be decimal or for thousands", f"give {spelled('decimal')}")
        cells = numbers.with_decimal_points(cells, self.table.mark or ".")
        try:
            values = numbers.scaled(cells.cast(pa.float64()), written)
        except pa.ArrowInvalid:
            remedy = f"mend it, or use {spelled('ignore_columns')}"
            refuse(numbers.no_numbers(cells), "expected a number", remedy)
        made = {at: values[n * len(self) :][: len(self)] for n, at in enumerate(texts)}
        return replace(self, columns=[made.get(at, x) for at, x in enumerate(self.columns)])

    def numbers(self, positions: Sequence[int]) -> Array:
        """[rows, positions] as float64, with NaN for what is missing."""
        columns = self.with_numbers(positions).columns
        return np.stack([columns[at].to_numpy(zero_copy_only=False) for at in positions]).T


class Table:
    """Each pass reads the files again. What a block leaves in doubt takes a pass of its own."""

    def __init__(self, files: list[File], dialect: Dialect) -> None:
        self.files, self.dialect, self.mark = files, dialect, dialect.decimal
        firsts = ((file, sheet.heading) for file in files for sheet in sheets(file, dialect))
        if (first := next(firsts, None)) is None:
            raise InteropError(f"{files[0].path}: found no rows of data")
        self._file, self._model = first
        self.names, self.width = self._model.names, len(self._model.kept)
        self.ends_empty = False
        if dialect.is_ragged and not self.names:
            headings = (next(sheets(file, dialect), None) for file in files)
            self.width = max(sheet.heading.width for sheet in headings if sheet)
        elif not self.names:
            self._drop_empty_end()

    def _drop_empty_end(self) -> None:
        """A separator at the end of every row leaves a last column with nothing in it."""
        filled = 1
        for rows in self.read():
            ends = (n for n, x in enumerate(rows.columns, 1) if pc.not_equal(x, "").true_count)
            if (filled := max([filled, *ends])) == self.width:
                return
        self.width, self.ends_empty = filled, True

    def read(self, numeric: Sequence[int] = ()) -> Iterator[Rows]:
        """The `numeric` columns are float64, and the others text."""

        def typing(heading: Heading, text: str) -> tuple[list[int], str]:
            if not numeric or (self.mark is None and "." in text):
                return [], "."
            order = self._order(file, heading)
            return [order[at] for at in numeric if order[at] < len(heading.kept)], self.mark or "."

        for number, file in enumerate(self.files):
            for heading, columns, lines, gaps in sheets(file, self.dialect, typing):
                try:
                    order = self._order(file, heading)[: self.width]
                except InteropError as error:
                    raise InteropError(f"{file.path}: {error}") from error
                columns += [pa.repeat("", len(lines))] * (len(order) - len(columns))
                ordered, owner = [columns[at] for at in order], np.full(len(lines), number)
                yield Rows(self, ordered, lines, owner, gaps).with_numbers(numeric)

    def _order(self, file: File, heading: Heading) -> Sequence[int]:
        """Where a file has each of the table's columns."""
        if self.dialect.is_ragged and not (heading.names or self.names):
            return range(self.width)
        if heading.names and not self._model.names and len(heading.kept) == self.width:
            self._file, self._model = file, heading
        pair = heading, self._model
        own, wanted = ([name.casefold() for name in each.names or ()] for each in pair)
        widths = (self.width, len(self._model.kept))
        if len(heading.kept) not in widths or (own and sorted(own) != sorted(wanted)):
            found, expected = (", ".join(x.names or ()) or len(x.kept) for x in pair)
            raise InteropError(
                f"expected the columns of {self._file.path} ({expected}), found {found}; "
                f"give files of labels with {spelled('label_files')}"
            )
        if not own or own == wanted:
            return range(len(heading.kept))
        if len(places := {name: at for at, name in enumerate(own)}) < len(own):
            raise InteropError(
                f"its columns are in another order than those of {self._file.path}, "
                "and two have one name; rename one"
            )
        return [places[name] for name in wanted]

    def settle_mark(self, cells: pa.Array, positions: Sequence[int]) -> pa.Array | None:
        """The cells like 1,234, if nothing in the table shows what their mark means."""
        if self.mark:
            return None
        shown = numbers.marks_shown(cells)
        doubt = numbers.grouped_by(cells, ",")
        if self._model.separator == ";":
            doubt = pc.or_(doubt, numbers.grouped_by(cells, "."))
        for rows in self.read() if doubt.true_count and not shown else ():
            others = pa.concat_arrays([rows.columns[at] for at in positions])
            if shown := numbers.marks_shown(numbers.plain(others)):
                break
        if len(shown) > 1:
            return pc.match_substring(cells, ",")
        if doubt.true_count and not shown:
            return doubt
        self.mark = next(iter(shown), "." if numbers.has(cells, ".") else None)
        return None

    def position(self, column: ColumnName) -> int:
        wanted, width = str(column).strip().casefold(), self.width
        named = [at for at, name in enumerate(self.names or ()) if name.casefold() == wanted]
        if isinstance(column, str) and len(named) == 1:
            return named[0]
        if wanted.removeprefix("-").isdecimal() and 0 < abs(int(wanted)) <= width:
            return int(wanted) - 1 if int(wanted) > 0 else width + int(wanted)
        choices = f"one of {', '.join(self.names)}, or " if self.names else ""
        hint = f"; if the names are garbled, give {spelled('charset')}" * (not choices.isascii())
        raise InteropError(
            f"{self._file.path}: expected {choices}a number from 1 to {width} as a column, "
            f"found {column!r}{hint if self.names else '; to have names, give --header'}"
        )
