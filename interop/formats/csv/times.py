"""A column of steps: numbers, dates or times, in a spelling that is settled over all of it."""

import re
from contextlib import suppress
from datetime import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from interop.formats.common.declaration import spelled
from interop.formats.csv.numbers import NUMBER
from interop.formats.csv.table import Rows
from interop.tensors.dtypes import Array

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = re.compile(
    r"(?:^|(?<=[ t]))(\d{1,6}):([0-5]\d)(?::([0-5]\d))?(?:[.,](\d{1,9}))?\s?(?:([ap])\.?m\.?)?"
    r" ?(z|utc|gmt|([-+])(\d\d):?(\d\d)?)?$"
)
_DATE = re.compile(
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/. ]+(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
    r"(?:[-/., ]+(\d{1,4}))?[.,]?"
)
_DOTTED_MONTH = r"^((0?[1-9]|1[0-2])\.(19|20)\d\d|(19|20)\d\d\.(0?[1-9]|1[0-2]))$"
_DOTTED_DAY = r"^(0[1-9]|[12]\d|3[01])\.(0[1-9]|1[0-2])\.?$"
_EPOCH, _SECOND = datetime(1970, 1, 1), 10**9

Readings = dict[str, int]
"""Nanoseconds, by each spelling that a cell can have."""


class Times:
    """`unit` is what a window counts, if there is one. Its steps are whole numbers."""

    def __init__(self, column: int, order: str | None, unit: str | None) -> None:
        self._column, self._order, self._unit = column, order, unit
        self._spellings: set[str] | None = None
        self._is_surveyed = False

    def of(self, rows: Rows, owner: Array) -> Array:
        cells = rows.columns[self._column]
        with suppress(pa.ArrowInvalid):
            return np.asarray(cells.cast(pa.int64()))
        if not self._order and self._are_numbers(rows):
            return self._numbers(rows)
        for kind in () if self._unit else (pa.timestamp("ns"), pa.timestamp("ns", "UTC")):
            with suppress(pa.ArrowInvalid):
                return np.asarray(cells.cast(kind))
        readings, index = self._narrow(rows)
        if len(self._spellings or ()) > 1 and not self._is_surveyed:
            self._is_surveyed = True
            for block in rows.table.read():
                if len(self._spellings or ()) > 1:
                    self._narrow(block)
        spellings = sorted(self._spellings or ())
        times, *others = (np.array([x[each] for x in readings])[index] for each in spellings)
        for other in others:  # Doubt matters only where it changes the result.
            one, two = (x if self._unit else np.lexsort((x, owner)) for x in (times, other))
            for row in np.flatnonzero(one != two):
                remedy = f"give {spelled('date_order')}"
                remedy += f", or for numbers {spelled('decimal')}" * ("number" in spellings)
                expected = f"expected one way to read the column, not {' and '.join(spellings)}"
                rows.refuse(int(row), self._column, expected, remedy)
        if spellings == ["number"]:
            return self._numbers(rows)
        if spellings[0].startswith("clock"):
            return self._numbers(rows) if self._unit else times / _SECOND
        return self._steps(times.astype("datetime64[ns]"))

    def _are_numbers(self, rows: Rows) -> bool:
        """`11.2020` may be a month, and `15.03.2021` has the digits and marks of a number."""
        cells = rows.columns[self._column]
        if not pc.match_substring_regex(cells[:1], NUMBER).true_count:
            return False
        if pc.match_substring_regex(cells[:1], r"^\d+\.\d\d?\.").true_count:
            return False
        days = pc.match_substring_regex(cells, _DOTTED_DAY).true_count
        if days == len(cells) and pc.starts_with(cells, "0").true_count:
            return rows.table.dialect.decimal == "."
        months = pc.match_substring_regex(cells, _DOTTED_MONTH).true_count
        return months < len(cells) or bool(rows.table.dialect.decimal == ".")

    def _numbers(self, rows: Rows) -> Array:
        times, is_whole = rows.numbers([self._column])[:, 0], bool(self._unit)
        expected = f"expected {'a whole number' if is_whole else 'a number or a date'} as the step"
        for row in np.flatnonzero(~(abs(times) < 2**53) | (is_whole & (times != times.round()))):
            rows.refuse(int(row), self._column, expected)
        return times.astype(np.int64) if is_whole else times

    def _narrow(self, rows: Rows) -> tuple[list[Readings], Array]:
        """The readings of the distinct cells, and which is each row's. Only shared ones stay."""
        encoded, found = rows.columns[self._column].dictionary_encode(), []
        index = np.asarray(encoded.indices)
        for number, cell in enumerate(encoded.dictionary.to_pylist()):
            found.append(readings := _readings(cell.lower(), self._order, not self._unit))
            self._spellings = readings.keys() & (self._spellings or readings.keys())
            if not self._spellings:
                expected = "a step spelled like the others" if readings else "a number or a date"
                row = int((index == number).argmax())
                rows.refuse(row, self._column, f"expected {expected}", "write it in ISO 8601")
        return found, index

    def _steps(self, times: Array) -> Array:
        """In a window, YYYYMM or YYYYMMDD."""
        if not self._unit:
            return times
        months = times.astype("datetime64[M]")
        years, month = np.divmod(months.astype(np.int64), 12)
        steps = (years + 1970) * 100 + month + 1
        days = (times.astype("datetime64[D]") - months).astype(np.int64) + 1
        return steps if self._unit == "month" else steps * 100 + days


def _readings(cell: str, order: str | None, in_utc: bool) -> Readings:
    date, time, zone = cell, 0, ""
    if clock := _CLOCK.search(cell):
        date = re.sub(r"(?<=\d)t$", "", cell[: clock.start()]).strip()
        hours, minutes, seconds = (int(clock[group] or 0) for group in (1, 2, 3))
        if clock[5]:
            hours = hours % 12 + 12 * (clock[5] == "p")
        if clock[7] and in_utc:
            minutes -= int(f"{clock[7]}1") * (60 * int(clock[8]) + int(clock[9] or 0))
        time = (3600 * hours + 60 * minutes + seconds) * _SECOND
        time += int((clock[4] or "").ljust(9, "0"))
        zone = " with a zone" * bool(clock[6])
        if not date:  # 25:37 may count minutes or hours, so it cannot be placed beside 1:02:03.
            return {f"clock{' with seconds' * bool(clock[3])}{zone}": time}
    found = {f"{each}{zone}": day + time for each, day in _days(date, order).items()}
    if not order and re.match(_DOTTED_MONTH, cell) and cell[0] != "0":
        found["number"] = int(Decimal(cell) * _SECOND)
    return found


def _days(text: str, stated: str | None) -> Readings:
    """By the order of day, month and year. A month without a day is its first."""
    if not (date := _DATE.fullmatch(text)):
        return {}
    parts, found = list(filter(None, date.groups())), {}
    for order in [stated] if stated else ["ymd", "dmy", "mdy"]:
        letters = order if len(parts) == 3 else order.replace("d", "")
        named = dict(zip(letters, parts, strict=True))
        year, month, day = named["y"], named["m"], named.get("d", "1")
        if order == "ymd":  # Where dots or names are used, a short year comes last.
            may_be_short = len(parts) == 3 and month.isdecimal() and "." not in text
        else:
            may_be_short = len(parts) == 3 or month.isalpha()
        is_short = len(year) == 2 and (stated or may_be_short)
        with suppress(ValueError):
            number = _MONTHS.index(month[:3]) + 1 if month.isalpha() else int(month)
            full = (int(year) + 31) % 100 + 1969 if is_short else int(year)
            if 1678 <= full < 2262:  # What nanoseconds can count.
                found[order] = (datetime(full, number, int(day)) - _EPOCH).days * 86400 * _SECOND
            if is_short and len(parts) == 2 and not stated and full % 100 <= 31:
                found["a day without a year"] = (31 * number + int(year)) * 86400 * _SECOND
    return found
