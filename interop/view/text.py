"""Values and users' names as short, visible text."""

from typing import Any

import numpy as np

_MOST_CHARACTERS, _MOST_VALUES = 300, 24


def escaped(text: str) -> str:
    """With control characters spelled out, so that none can steer a terminal or reverse a line."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def visible(name: object) -> str:
    text = str(name)
    return escaped(text[:_MOST_CHARACTERS]) + ("..." if len(text) > _MOST_CHARACTERS else "")


def cell_text(value: Any, exact: bool = False) -> str:
    """One record's value in a column. A tensor gives its first values.

    Floats have six digits, or if `exact` as many as tell them from their neighbours.
    """
    if value is None:
        return "null"
    if isinstance(value, bytes):
        return visible(f"0x{value[:_MOST_CHARACTERS].hex()}")
    if isinstance(value, np.ndarray):
        more = f", ... {value.size:,} in all" if value.size > _MOST_VALUES else ""
        return f"[{', '.join(cell_text(each, exact) for each in value.flat[:_MOST_VALUES])}{more}]"
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0") if exact else f"{value:.6g}"
    return visible(value)


def span(noun: str, numbers: range, total: int | None) -> str:
    """Such as `records 0 to 999 of 3,559`. The total is None if it was not counted."""
    if len(numbers) == total:
        return f"the only {noun}" if total == 1 else f"all {total:,} {noun}s"
    whole = "" if total is None else f" of {total:,}"
    if len(numbers) == 1:
        return f"{noun} {numbers[0]:,}{whole}"
    return f"{noun}s {numbers[0]:,} to {numbers[-1]:,}{whole}"
