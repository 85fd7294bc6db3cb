"""Numbers as people spell them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING = ("", "nan", "-nan", "na", "n/a", "#n/a", "null", "none")

_SPACE = "[ \xa0\u2009\u202f]"
_GAP = "[ \xa0\u2009\u202f'\u2019]"
NUMBER = (
    f"(?i)^[-+\u2212]?[$€£]?(?:(?:[0-9]{{1,3}}(?:{_GAP}[0-9]{{3}})+|[.,]?[0-9])[0-9.,]*"
    f"(?:e[-+]?[0-9]+)?|inf|infinity)(?:{_SPACE}?[%$€£])?$"
)
"""What looks like one, to Python and to Arrow."""
_FLOAT = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}(\{}\d{{3}})+(\{}\d*)?$"
_WORDS = pa.array([*MISSING, "false", "true"])
_MEANINGS = pa.array(["nan"] * len(MISSING) + ["0", "1"])


def plain(cells: pa.Array) -> pa.Array:
    """With nothing but digits, signs, exponents, points and commas in what looks like a number."""
    if not pc.match_substring_regex(cells, "[^-+.,0-9eE]|^$").true_count:
        return cells
    bare = pc.replace_substring_regex(cells, f"{_GAP}|[%$€£]", "")
    bare = pc.replace_substring(bare, "\u2212", "-")
    words = _MEANINGS.take(pc.index_in(pc.utf8_lower(cells), _WORDS))
    return pc.coalesce(words, pc.if_else(pc.match_substring_regex(cells, NUMBER), bare, cells))


def marks_shown(cells: pa.Array) -> set[str]:
    """The marks that some of these `plain` cells can only have as decimal marks."""
    return {
        mark
        for mark, other in (".,", ",.")
        if has(cells, mark)
        and pc.and_not(
            pc.match_substring_regex(cells, rf"^[-+]?[\d\{other}]*\{mark}\d*([eE][-+]?\d+)?$"),
            pc.match_substring_regex(cells, _GROUPED.format(mark, other)),
        ).true_count
    }


def grouped_by(cells: pa.Array, mark: str) -> pa.Array:
    return pc.match_substring_regex(cells, _GROUPED.format(mark, "," if mark == "." else "."))


def has(cells: pa.Array, mark: str) -> bool:
    return bool(pc.match_substring(cells, mark).true_count)


def with_decimal_points(cells: pa.Array, decimal: str) -> pa.Array:
    """The other mark is removed where it groups thousands, and spoils the number elsewhere."""
    other = "," if decimal == "." else "."
    if has(cells, other):
        removed, spoiled = (pc.replace_substring(cells, other, new) for new in ("", "?"))
        cells = pc.if_else(grouped_by(cells, other), removed, spoiled)
    return pc.replace_substring(cells, ",", ".") if decimal == "," else cells


def no_numbers(cells: pa.Array) -> pa.Array:
    return pc.invert(pc.match_substring_regex(cells, _FLOAT))


def scaled(values: pa.Array, spelled: pa.Array) -> pa.Array:
    """A percentage is a hundredth."""
    percent = pc.ends_with(spelled, "%")
    return pc.divide(values, np.where(percent, 100.0, 1.0)) if percent.true_count else values
