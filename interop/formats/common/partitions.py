"""The columns that Hive's layout keeps in the names of folders, such as `generation=3/`."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from urllib.parse import unquote

import pyarrow as pa

from interop.storage.places import Place

Partition = Mapping[str, pa.Scalar]
"""The value of each such column for all the rows of one file."""

_NULL = "__HIVE_DEFAULT_PARTITION__"
# Leading zeros make a name, since a number would lose them.
_TYPES: dict[str, tuple[pa.DataType, Callable[[str], object]]] = {
    r"-?(0|[1-9]\d{0,17})": (pa.int64(), int),
    r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?": (pa.float64(), float),
    r"true|false": (pa.bool_(), "true".__eq__),
    r"(?s).*": (pa.string(), str),
}


def partitions_of(folders: Mapping[Place, Sequence[str]]) -> dict[Place, Partition]:
    """`folders` has the names on the way to each file. A column's type suits all its values."""
    texts = {file: dict(_pairs(names)) for file, names in folders.items()}
    partitions: dict[Place, dict[str, pa.Scalar]] = {file: {} for file in texts}
    for key in dict.fromkeys(key for each in texts.values() for key in each):
        distinct = {each.get(key, _NULL) for each in texts.values()} - {_NULL}
        dtype, parse = next(
            found
            for pattern, found in _TYPES.items()
            if all(re.fullmatch(pattern, text) for text in distinct)
        )
        for file, each in texts.items():
            text = each.get(key, _NULL)
            partitions[file][key] = pa.scalar(None if text == _NULL else parse(text), dtype)
    return {file: partition for file, partition in partitions.items() if partition}


def _pairs(names: Sequence[str]) -> Iterator[tuple[str, str]]:
    for key, equals, value in (name.partition("=") for name in names):
        if key and equals:
            yield unquote(key), unquote(value)
